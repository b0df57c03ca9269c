//! A server on the official Rust SDK: over stdio, or with a port (0 for any) over Streamable HTTP.

use std::error::Error;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpService, stdio};
use rmcp::{ServiceExt, tool, tool_router};
use tokio::net::TcpListener;

static CALLS: AtomicU32 = AtomicU32::new(0);

#[derive(Clone)]
struct Counter;

#[tool_router(server_handler)]
impl Counter {
    #[tool(description = "Counts its calls in this process")]
    fn count(&self) -> String {
        (CALLS.fetch_add(1, Ordering::SeqCst) + 1).to_string()
    }

    #[tool(description = "Ends this process without a reply")]
    fn crash(&self) -> String {
        std::process::exit(1)
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let Some(port) = std::env::args().nth(1) else {
        Counter.serve(stdio()).await?.waiting().await?;
        return Ok(());
    };
    let sessions = Arc::new(LocalSessionManager::default());
    let service = StreamableHttpService::new(|| Ok(Counter), sessions, Default::default());
    let listener = TcpListener::bind(format!("127.0.0.1:{port}")).await?;
    println!("port {}", listener.local_addr()?.port());
    Ok(axum::serve(listener, axum::Router::new().nest_service("/mcp", service)).await?)
}

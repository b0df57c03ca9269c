//! A keep-alive HTTP/1.1 server on loopback, with one thread for each connection.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    /// With the query, if any.
    pub path: String,
    /// Names are in lower case.
    pub headers: Vec<(String, String)>,
    pub body: String,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    /// Null when the body is not JSON.
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.body).unwrap_or_default()
    }

    fn read(reader: &mut impl BufRead) -> Option<Request> {
        let mut lines = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let first = lines.next()?;
        let mut words = first.split(' ').map(str::to_owned);
        let header =
            |line: String| line.split_once(':').map(|(k, v)| (k.to_lowercase(), v.trim().to_owned()));
        let headers = lines.filter_map(header).collect();
        let mut request =
            Request { method: words.next()?, path: words.next()?, headers, body: String::new() };
        let length = request.header("content-length").map_or(Some(0), |text| text.parse().ok())?;
        let read = reader.take(length).read_to_string(&mut request.body).ok()?;
        (read as u64 == length).then_some(request)
    }
}

/// The way back to the client. Failed writes are ignored: a client may hang up whenever it likes.
pub struct Response<'a> {
    socket: &'a TcpStream,
    headers: String,
    streaming: bool,
    answered: bool,
}

impl Response<'_> {
    pub fn header(&mut self, name: &str, value: &str) -> &mut Self {
        self.headers += &format!("{name}: {value}\r\n");
        self
    }

    pub fn send(&mut self, status: u16, content_type: &str, body: &str) {
        let (headers, length) = (&self.headers, body.len());
        self.write(&format!(
            "HTTP/1.1 {status} X\r\n{headers}Content-Type: {content_type}\r\nContent-Length: {length}\r\n\r\n{body}"
        ));
    }

    pub fn json(&mut self, body: &str) {
        self.send(200, "application/json", body);
    }

    pub fn status(&mut self, status: u16) {
        self.send(status, "text/plain", "");
    }

    /// Sends a piece of an event stream, which ends when the handler returns. False once the client is gone.
    pub fn stream(&mut self, piece: &str) -> bool {
        let mut bytes = String::new();
        if !std::mem::replace(&mut self.streaming, true) {
            let kind = "Content-Type: text/event-stream\r\nTransfer-Encoding: chunked";
            bytes = format!("HTTP/1.1 200 OK\r\n{}{kind}\r\n\r\n", self.headers);
        }
        self.write(&format!("{bytes}{:x}\r\n{piece}\r\n", piece.len()))
    }

    pub fn event(&mut self, data: &str) -> bool {
        self.stream(&format!("event: message\ndata: {data}\n\n"))
    }

    /// Drops the connection, even in the middle of a stream.
    pub fn hang_up(&mut self) {
        let _ = self.socket.shutdown(Shutdown::Both);
    }

    fn write(&mut self, bytes: &str) -> bool {
        self.answered = true;
        self.socket.write_all(bytes.as_bytes()).is_ok()
    }
}

pub struct Server {
    address: SocketAddr,
    stopped: Arc<AtomicBool>,
}

impl Server {
    /// A handler that returns without answering drops the connection.
    pub fn start(handler: impl Fn(&Request, &mut Response) + Send + Sync + 'static) -> Server {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Server { address: listener.local_addr().unwrap(), stopped: Arc::default() };
        let (handler, stopped) = (Arc::new(handler), Arc::clone(&server.stopped));
        thread::spawn(move || {
            for socket in listener.incoming().take_while(|_| !stopped.load(Ordering::SeqCst)).flatten() {
                let handler = Arc::clone(&handler);
                thread::spawn(move || serve(&socket, &*handler));
            }
        });
        server
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stopped.store(true, Ordering::SeqCst);
        // Wakes the blocked accept.
        let _ = TcpStream::connect(self.address);
    }
}

fn serve(socket: &TcpStream, handler: &impl Fn(&Request, &mut Response)) {
    let _ = socket.set_nodelay(true);
    let mut reader = BufReader::new(socket);
    while let Some(request) = Request::read(&mut reader) {
        let mut response = Response { socket, headers: String::new(), streaming: false, answered: false };
        handler(&request, &mut response);
        if response.streaming {
            response.write("0\r\n\r\n");
        }
        if !response.answered {
            return;
        }
    }
}

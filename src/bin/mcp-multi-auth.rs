fn main() -> std::process::ExitCode {
    mcp_multi_bridge::auth::run()
}

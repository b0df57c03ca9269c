fn main() -> std::process::ExitCode {
    mcp_multi_bridge::cli::run()
}

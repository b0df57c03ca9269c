//! Tokens, index and ranking. Knows nothing of MCP.

//! How other programs call `mcp-multi-auth`, and tell a person to.

use std::path::Path;

use crate::sha256;

pub const PROGRAM: &str = "mcp-multi-auth";
pub const EXIT_LOGIN_NEEDED: u8 = 3;

/// Names a value of the `Authorization` header for `token --refused`. Any user can read arguments.
pub fn fingerprint(authorization: &str) -> String {
    sha256::hex(authorization.as_bytes())
}

/// The command that logs in, to paste into a POSIX shell or PowerShell.
pub fn login(program: &str, config: &Path, server: &str, scopes: &[String]) -> String {
    let config = config.to_string_lossy();
    let mut words = vec![program, "--config", &config, "login"];
    if server.starts_with('-') {
        words.push("--");
    }
    words.push(server);
    words.splice(4..4, scopes.iter().flat_map(|scope| ["--scope", scope]));
    let line = words.into_iter().map(quote).collect::<Vec<_>>().join(" ");
    // PowerShell takes a quoted first word for a string, not a program.
    if cfg!(windows) && line.starts_with('\'') { format!("& {line}") } else { line }
}

fn quote(word: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "-_./:".contains(c) || cfg!(windows) && c == '\\';
    if !word.is_empty() && word.chars().all(is_plain) {
        return word.to_owned();
    }
    format!("'{}'", word.replace('\'', if cfg!(windows) { "''" } else { r"'\''" }))
}

#[cfg(all(test, unix))]
mod tests {
    #[test]
    fn names_and_scopes_stay_text() {
        let scopes = ["files:read".into(), "$(x)'".into()];
        assert_eq!(
            super::login("auth", "/my configs/a.json".as_ref(), "-wiki", &scopes),
            r"auth --config '/my configs/a.json' login --scope files:read --scope '$(x)'\''' -- -wiki"
        );
    }
}

//! How other programs call `mcp-multi-auth`, and tell a person to.

use std::env;
use std::path::{Path, PathBuf};

use crate::os::shell::{self, Shell};
use crate::sha256;

pub const PROGRAM: &str = "mcp-multi-auth";
pub const EXIT_LOGIN_NEEDED: u8 = 3;

/// Where the program is installed, given the bridge's own path.
pub fn path_beside(bridge: &Path) -> PathBuf {
    bridge.with_file_name([PROGRAM, env::consts::EXE_SUFFIX].concat())
}

/// Names a value of the `Authorization` header for `token --refused`. Any user can read arguments.
pub fn fingerprint(authorization: &str) -> String {
    sha256::hex(authorization.as_bytes())
}

/// The command that logs in, to paste into a shell.
pub fn login(program: &str, config: &Path, server: &str, scopes: &[String]) -> String {
    let config = config.to_string_lossy();
    let mut words = vec![program, "--config", &config, "login"];
    // A server chooses its scopes. One that is quoted for cmd alone could run a program when pasted into
    // PowerShell, and the other way round.
    for scope in scopes.iter().filter(|scope| !cfg!(windows) || shell::suits_both(scope)) {
        words.extend(["--scope", scope]);
    }
    if server.starts_with('-') {
        words.push("--");
    }
    words.push(server);
    if cfg!(windows) {
        shell::for_windows(&words, |shell| shell.line(&words))
    } else {
        Shell::Posix.line(&words)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_and_scopes_stay_text() {
        let scopes = ["files:read".into(), "$(x)'".into(), "a&b".into()];
        let expected = match cfg!(windows) {
            true => r#"auth --config "/my configs/a.json" login --scope files:read --scope "a&b" -- -wiki"#,
            false => {
                r"auth --config '/my configs/a.json' login --scope files:read --scope '$(x)'\''' --scope 'a&b' -- -wiki"
            }
        };
        assert_eq!(super::login("auth", "/my configs/a.json".as_ref(), "-wiki", &scopes), expected);
    }
}

//! A stored OAuth login, for which `mcp-multi-auth token` is the `headersCommand`.

use std::env;

use crate::config::{AuthProgram, Http, Program};
use crate::link::{Failure, Reach};
use crate::login::command::{EXIT_LOGIN_NEEDED, PROGRAM, fingerprint};
use crate::login::store::{Store, Tokens};
use crate::runtime::child::Output;
use crate::runtime::incoming;
use crate::{os, text};

pub struct Login {
    server: String,
    store: Store,
    program: AuthProgram,
    /// With the client-credentials grant, `token` needs no stored login.
    pub needs_person: bool,
}

impl Login {
    /// `None` where no login applies, or there is no home folder to hold one.
    pub fn of(server: &str, config: &Http) -> Option<Login> {
        let oauth = config.oauth.as_ref()?;
        Some(Login {
            program: oauth.program.clone()?,
            store: Store::of(server, &config.url, oauth).ok()?,
            server: server.into(),
            needs_person: !oauth.client_credentials,
        })
    }

    /// Reading them also keeps them among the secrets that are masked, however many others rotate.
    pub fn stored(&self) -> Result<Option<Tokens>, Failure> {
        match self.store.read() {
            Ok(login) => Ok(login.map(|login| login.tokens)),
            // A home folder that cannot be read must not stop servers that need no login.
            Err(_) if !self.store.path().exists() => Ok(None),
            Err(cause) => Err(Failure::new(Reach::NotSent, &cause)),
        }
    }

    /// `refused` is a value of the `Authorization` header.
    pub fn command(&self, refused: Option<&str>) -> Result<Program, String> {
        let AuthProgram { path, config, has_user_base, .. } = &self.program;
        if !os::is_executable(path) {
            return Err(format!("{} is missing; install it beside the bridge", path.display()));
        }
        let (config, refused) = (config.to_string_lossy(), refused.map(fingerprint));
        // With the id, it refuses a config in which this name has come to mean another URL.
        let mut args = vec!["token", "--config", &config, "--login-id", &self.store.id];
        if !has_user_base {
            args.push("--no-user-config");
        }
        if let Some(refused) = &refused {
            args.extend(["--refused", refused]);
        }
        args.extend(["--", &self.server]);
        Ok(Program {
            command: path.to_string_lossy().into(),
            args: args.into_iter().map(String::from).collect(),
            // It reads the config again, so it needs every variable that the bridge had.
            env: env::vars_os()
                .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()))
                .collect(),
            cwd: None,
            bridge_variables: Default::default(),
        })
    }
}

/// Why `token` printed no header.
pub fn failure(output: &Output) -> Failure {
    let needs_login = output.status == format!("exit status {EXIT_LOGIN_NEEDED}");
    let text = match incoming::whole(output.stderr.trim_ascii()) {
        said if said.is_empty() => format!("{PROGRAM} ended with {}", output.status),
        said => text::shorten(&said, 1000).into_owned(),
    };
    Failure::new(if needs_login { Reach::LoginNeeded } else { Reach::NotSent }, &text)
}

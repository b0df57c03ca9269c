//! A server's key or login: what follows from a new one, and the remedy when it is refused.

use super::refusals::{is_key_refusal, key_remedy};
use super::state::Backend;
use crate::config::{AuthProgram, Endpoint};
use crate::link::{Failure, Headers, Reach};
use crate::login::challenge::Challenge;
use crate::login::command::{self, PROGRAM};
use crate::protocol::List;
use crate::protocol::json;
use crate::protocol::message::own_id;
use crate::secrets;
use crate::url::Parts;

impl Backend {
    /// The command that a person must run, while that is what keeps the backend down.
    pub fn login_command(&self) -> Option<&str> {
        let error = self.last_error().filter(|_| self.is_down())?;
        self.login_hint.as_deref().filter(|command| error.contains(command))
    }

    /// Whether to ask again whenever its tools are wanted, since the person may just have logged in.
    pub fn awaits_login(&self) -> bool {
        self.login_command().is_some() && self.auth_program().is_some_and(|program| program.was_installed)
    }

    fn auth_program(&self) -> Option<&AuthProgram> {
        let Endpoint::Http(http) = self.endpoint() else { return None };
        http.oauth.as_ref()?.program.as_ref()
    }

    pub(super) fn on_printed(&mut self, headers: Headers) {
        // Another token may be another account's, or have other scopes, and so see other lists.
        if self.auth_program().is_some() && self.is_ready() && headers != self.link.printed[0] {
            for list in List::ANNOUNCED {
                self.assume_changed(list);
            }
        }
        self.link.printed.swap(0, 1);
        self.link.printed[0] = headers;
    }

    pub(super) fn add_remedy(&mut self, mut failure: Failure) -> Failure {
        if is_key_refusal(&failure) {
            let remedy = self.login_remedy(&failure.reach);
            let remedy = remedy.as_deref().unwrap_or(key_remedy(self.is_route, self.sends_key()));
            failure.text = format!("{}; {remedy}", failure.text);
        }
        failure
    }

    /// `None` where a login is unlikely to help.
    fn login_remedy(&mut self, reach: &Reach) -> Option<String> {
        let program = self.auth_program()?;
        let (status, body, challenge) = match reach {
            Reach::Status { status, body, challenge } => {
                (*status, &**body, challenge.as_deref().unwrap_or(""))
            }
            _ => (401, "", ""),
        };
        let Challenge { resource_metadata, mut scopes } = Challenge::parse(challenge);
        let has_logged_in = !self.link.printed[0].is_empty();
        let lacks_scope = !scopes.is_empty() && (status == 403 || challenge.contains("insufficient_scope"));
        let lead = if lacks_scope {
            "it needs a login with more scope;".into()
        } else if has_logged_in && status == 403 {
            "this login may not do that; for another account,".into()
        } else if has_logged_in && json::pointer(body, "/id").and_then(own_id).is_some() {
            // The token has been renewed, or the error is the tool's own.
            "if it goes on refusing the login,".into()
        } else if has_logged_in || resource_metadata.is_some() || *reach == Reach::LoginNeeded {
            "it needs a login;".into()
        } else if status == 401 && !self.sends_key() {
            format!("{}; if it takes OAuth,", key_remedy(false, false))
        } else {
            return None;
        };
        // A login finds the scopes by itself, except on a server that lets anyone in and guards some tools.
        if !lacks_scope && (has_logged_in || !self.is_ready()) {
            scopes.clear();
        }
        let install = if program.was_installed {
            String::new()
        } else {
            format!("install {PROGRAM} beside the bridge and ")
        };
        let command = command::login(&program.path.to_string_lossy(), &program.config, &self.name, &scopes);
        let remedy = format!("{lead} {install}run `{command}`");
        self.login_hint = Some(command);
        Some(remedy)
    }

    fn sends_key(&self) -> bool {
        let names_key = |text: &str| {
            let text = text.to_ascii_lowercase();
            ["auth", "key", "token", "secret", "cookie"].iter().any(|word| text.contains(word))
        };
        let Endpoint::Http(http) = self.endpoint() else { return false };
        Parts::of(&http.url)
            .is_some_and(|url| !url.credentials.is_empty() || url.query.is_some_and(names_key))
            || self.sent_headers().any(|(name, value)| names_key(name) || secrets::is_secret(name, value))
    }
}

//! Lets the bridge's servers use stored logins.

use std::env;
use std::path::PathBuf;

use super::command;
use crate::config::{AuthProgram, Endpoint, Http, Settings};
use crate::os;

/// A server's own `headersCommand` wins. The program is taken only from the bridge's folder, since it is
/// given the whole environment.
pub fn offer_logins(settings: &mut Settings) {
    let mut program = None;
    for server in &mut settings.servers {
        if let Endpoint::Http(Http { oauth: Some(oauth), headers_command: None, .. }) =
            &mut server.connection.endpoint
        {
            oauth.program = program.get_or_insert_with(|| find(&settings.files)).clone();
        }
    }
}

fn find(files: &[PathBuf]) -> Option<AuthProgram> {
    let path = command::path_beside(&os::plain_path(env::current_exe().ok()?));
    let (config, user_base) = files.split_last()?;
    Some(AuthProgram {
        was_installed: os::is_executable(&path),
        path,
        config: config.clone(),
        has_user_base: !user_base.is_empty(),
    })
}

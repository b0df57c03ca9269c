//! Flags, commands and the exit status.

use std::env;
use std::io::{self, Write};
use std::process::{Command, ExitCode};

use lexopt::{Arg, Parser, ValueExt};

use super::server::Server;
use super::{Failure, discovery, login, say, token};
use crate::config::{self, Endpoint, Selection, Settings};
use crate::login::challenge::Challenge;
use crate::login::command::{self, PROGRAM};
use crate::login::store;
use crate::protocol::json::Object;
use crate::{log, os, secrets, stderr, text};

#[derive(Default)]
struct Flags {
    words: Vec<String>,
    selection: Selection,
    login: login::Options,
    refused: Option<String>,
    login_id: Option<String>,
    /// This is the process that `token` has started to renew the login.
    is_renewer: bool,
    /// The help or the version, to print instead.
    text: Option<&'static str>,
}

pub fn run() -> ExitCode {
    os::init();
    let flags = parse().map_err(|error| Failure::Usage(format!("{error}; see {PROGRAM} --help")));
    let status = flags.and_then(|flags| execute(&flags)).unwrap_or_else(complain);
    stderr::flush();
    ExitCode::from(status)
}

fn complain(failure: Failure) -> u8 {
    let (status, cause) = failure.into_parts();
    let _ = writeln!(io::stderr(), "{PROGRAM}: {}", text::one_line(&secrets::mask(&cause)));
    status
}

fn parse() -> Result<Flags, lexopt::Error> {
    let (mut parser, mut flags) = (Parser::from_env(), Flags::default());
    flags.selection.starts_no_server = true;
    while let Some(arg) = parser.next()? {
        match arg {
            Arg::Value(word) => flags.words.push(word.string()?),
            Arg::Short('h') | Arg::Long("help") => flags.text = Some(include_str!("help.txt").trim_end()),
            Arg::Short('V') | Arg::Long("version") => flags.text = Some(env!("CARGO_PKG_VERSION")),
            Arg::Long("no-browser") => flags.login.no_browser = true,
            Arg::Long("scope") => {
                flags.login.scopes.extend(parser.value()?.string()?.split_whitespace().map(String::from));
            }
            Arg::Long("refused") => flags.refused = Some(parser.value()?.string()?),
            Arg::Long("login-id") => flags.login_id = Some(parser.value()?.string()?),
            Arg::Long("renewer") => flags.is_renewer = true,
            Arg::Long(option) => {
                let option = option.to_owned();
                if !flags.selection.take_option(&option, &mut parser)? {
                    return Err(Arg::Long(&option).unexpected());
                }
            }
            Arg::Short(_) => return Err(arg.unexpected()),
        }
    }
    match flags.words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        _ if flags.text.is_some() => {}
        ["login", _] => {}
        _ if !flags.login.scopes.is_empty() => return Err("--scope goes with login SERVER".into()),
        ["login" | "status"] | ["logout" | "token", _] => {}
        _ => return Err("the commands are login [SERVER], status, logout SERVER and token SERVER".into()),
    }
    Ok(flags)
}

fn execute(flags: &Flags) -> Result<u8, Failure> {
    if let Some(text) = flags.text {
        return print(text);
    }
    let settings = config::load(&flags.selection);
    log::init(settings.log_level, settings.log_format);
    if let Some(cause) = &settings.unusable {
        return Err(Failure::Usage(cause.clone()));
    }
    let (command, name) = (flags.words[0].as_str(), flags.words.get(1));
    if command != "token" {
        for warning in &settings.warnings {
            log::write(log::Level::Warn, Some(PROGRAM), warning);
        }
        stderr::flush();
    }
    let Some(name) = name else { return for_all(&settings, command, flags) };
    let Some(entry) = settings.servers.iter().find(|entry| entry.name == *name) else {
        let known = text::list(settings.servers.iter().map(|entry| &entry.name), 20);
        return Err(Failure::Usage(format!("the config has no server {name}; it has: {known}")));
    };
    let server = Server::of(entry)?;
    let outcome = || match command {
        "token" => print_token(&server, flags),
        "login" => report(&server, &log_in(&server, discovery::probe(&server)?, flags)?),
        _ => report(&server, &token::logout(&server)?),
    };
    // A bridge adds the server's name and the remedy itself.
    if flags.login_id.is_some() {
        return outcome();
    }
    outcome().map_err(|failure| explain(failure, &server, &settings))
}

/// `status`, or `login` without a name. One server's failure does not stop the others.
fn for_all(settings: &Settings, command: &str, flags: &Flags) -> Result<u8, Failure> {
    let takes_login = |entry: &&config::Server| matches!(&entry.connection.endpoint, Endpoint::Http(http) if http.oauth.is_some());
    let entries: Vec<_> = settings.servers.iter().filter(takes_login).collect();
    if entries.is_empty() {
        say("No server of this config takes a login.");
    }
    let mut status = 0;
    for entry in entries {
        let server = Server::of(entry)?;
        let state = if command == "status" { describe(&server) } else { log_in_if_needed(&server, flags) };
        match state {
            Ok(state) => report(&server, &state)?,
            Err(failure) => {
                status = complain(explain(failure, &server, settings));
                continue;
            }
        };
    }
    Ok(status)
}

fn explain(failure: Failure, server: &Server, settings: &Settings) -> Failure {
    let name = server.name;
    match failure {
        Failure::Failed(cause) => Failure::Failed(format!("{name}: {cause}")),
        Failure::Usage(cause) => Failure::Usage(format!("{name}: {cause}")),
        Failure::LoginNeeded(cause) => {
            let program = env::args_os().next().unwrap_or(PROGRAM.into());
            let config = settings.files.last().cloned().unwrap_or_default();
            let command = command::login(&program.to_string_lossy(), &config, name, &[]);
            Failure::LoginNeeded(format!("{name}: {cause}; run: {command}"))
        }
    }
}

fn report(server: &Server, state: &str) -> Result<u8, Failure> {
    say(&format!("{}: {}", server.name, secrets::mask(state)));
    Ok(0)
}

fn print(text: &str) -> Result<u8, Failure> {
    writeln!(io::stdout(), "{text}").map_err(|error| format!("cannot write to stdout ({error})"))?;
    Ok(0)
}

fn log_in(server: &Server, challenge: Option<Challenge>, flags: &Flags) -> Result<String, Failure> {
    // A folder that cannot be written should not come to light after the person has done their part.
    drop(server.store.lock()?);
    let login = login::obtain(server, challenge.as_ref(), &flags.login)?;
    server.store.lock()?.save(&login)?;
    describe(server)
}

fn log_in_if_needed(server: &Server, flags: &Flags) -> Result<String, Failure> {
    match token::renewed(server, None) {
        Ok(_) => return describe(server),
        Err(Failure::LoginNeeded(_)) => {}
        Err(failure) => return Err(failure),
    }
    if server.http.headers_command.is_some() && !server.store.path().exists() {
        return Ok("passed over, since it has a `headersCommand`; name it to log in".into());
    }
    match discovery::probe(server)? {
        None if *server.oauth == Default::default() => Ok("asks for no login".into()),
        challenge => log_in(server, challenge, flags),
    }
}

fn describe(server: &Server) -> Result<String, Failure> {
    let Some(login) = server.store.read()? else { return Ok("not logged in".into()) };
    let is_renewable = login.tokens.refresh.is_some() || server.oauth.client_credentials;
    let life = match login.tokens.expires_at_ms {
        _ if is_renewable => "renews itself".into(),
        _ if login.tokens.is_expired() => return Ok("the login has ended".into()),
        Some(end) => format!("ends in {} min", end.saturating_sub(store::now_ms()).div_ceil(60_000)),
        None => "has no stated end".into(),
    };
    let scopes =
        if login.scopes.is_empty() { String::new() } else { format!(" for {}", login.scopes.join(" ")) };
    Ok(format!("logged in at {}{scopes}; the login {life}", login.issuer))
}

fn print_token(server: &Server, flags: &Flags) -> Result<u8, Failure> {
    // A caller that read the config earlier would send this token to the URL that it knows.
    if flags.login_id.as_ref().is_some_and(|id| *id != server.store.id) {
        return Err(Failure::Usage("its entry in the config has changed; restart the bridge".into()));
    }
    let refused = flags.refused.as_deref();
    let header = match token::stored(server, refused)? {
        Some(header) => header,
        None if flags.is_renewer => token::renewed(server, refused)?,
        None => return run_renewer().map_err(|error| format!("cannot run {PROGRAM} again ({error})").into()),
    };
    print(&Object::new().with_string("Authorization", &header).to_json())
}

/// A rotated refresh token is lost if this process dies before saving it, and a bridge that ends kills its
/// children. So the renewal runs in a process that is left to finish.
fn run_renewer() -> io::Result<u8> {
    let mut command = Command::new(env::current_exe()?);
    let output = os::launch::detached(command.arg("--renewer").args(env::args_os().skip(1))).output()?;
    io::stdout().write_all(&output.stdout)?;
    io::stderr().write_all(&output.stderr)?;
    Ok(output.status.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(1))
}

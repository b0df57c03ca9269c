//! Logins on disk, one private file each. docs/oauth.md describes the format.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::path::PathBuf;
use std::thread;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use crate::config::OAuth;
use crate::protocol::json::{self, Object};
use crate::{files, os, secrets, sha256};

pub const FORMAT: u32 = 1;
/// Longer than one request may take.
const LOCK_TIMEOUT: Duration = Duration::from_secs(90);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Login {
    pub format: u32,
    pub issuer: String,
    pub resource: String,
    pub token_endpoint: String,
    pub revocation_endpoint: Option<String>,
    pub client: Client,
    /// Those that were asked for.
    pub scopes: Vec<String>,
    pub tokens: Tokens,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Client {
    pub id: String,
    /// Only of a client that registered itself. One from the config stays there.
    pub secret: Option<String>,
    pub auth_method: AuthMethod,
}

#[derive(Serialize, Deserialize, Clone, Copy, PartialEq)]
#[serde(rename_all = "snake_case")]
pub enum AuthMethod {
    None,
    ClientSecretPost,
    ClientSecretBasic,
}

#[derive(Serialize, Deserialize, Default)]
#[serde(rename_all = "camelCase")]
pub struct Tokens {
    pub access: String,
    pub refresh: Option<String>,
    pub issued_at_ms: u64,
    pub expires_at_ms: Option<u64>,
}

impl Tokens {
    pub fn authorization(&self) -> String {
        format!("Bearer {}", self.access)
    }

    pub fn is_expired(&self) -> bool {
        self.expires_at_ms.is_some_and(|end| now_ms() >= end)
    }

    /// In its last minute, or in the last quarter of a short life.
    pub fn is_expiring(&self) -> bool {
        self.expires_at_ms
            .is_some_and(|end| now_ms() >= end - (end.saturating_sub(self.issued_at_ms) / 4).min(60_000))
    }
}

pub fn now_ms() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64
}

/// Where one server's login is, or would be.
pub struct Store {
    pub id: String,
    folder: PathBuf,
}

/// The right to change a login. The system takes it back from a process that dies.
pub struct Lock<'a> {
    store: &'a Store,
    _file: File,
}

impl Store {
    /// Two entries with one URL may be two accounts, so the name and the client count too. The folder
    /// depends on no XDG variable, since MCP clients do not pass those on and shells do.
    pub fn of(name: &str, url: &str, oauth: &OAuth) -> Result<Store, String> {
        let home = home::home_dir().filter(|home| home.is_absolute());
        let folder =
            home.ok_or("there is no home folder to keep logins in; set HOME")?.join(".mcp-multi-auth");
        let grant = if oauth.client_credentials { "client_credentials" } else { "authorization_code" };
        let key = json::strings([name, url, oauth.client_id.as_deref().unwrap_or_default(), grant]);
        Ok(Store { id: sha256::hex(key.as_bytes())[..32].to_owned(), folder })
    }

    pub fn path(&self) -> PathBuf {
        self.folder.join(format!("{}.json", self.id))
    }

    /// Needs no lock, since the file is replaced whole. A damaged one is no login.
    pub fn read(&self) -> Result<Option<Login>, String> {
        let text = match fs::read(self.path()) {
            Ok(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            Err(error) => return Err(self.problem("read", &error)),
        };
        let format = Object::parse(&text).and_then(|login| login.get("format")?.parse::<u32>().ok());
        if format > Some(FORMAT) {
            return Err(format!("{} is from a later release; upgrade, or delete it", self.path().display()));
        }
        let Ok(login) = serde_json::from_str::<Login>(&text) else { return Ok(None) };
        for secret in
            [&login.tokens.access].into_iter().chain(&login.tokens.refresh).chain(&login.client.secret)
        {
            secrets::register(secret);
        }
        Ok(Some(login))
    }

    pub fn lock(&self) -> Result<Lock<'_>, String> {
        self.wait_for_lock().map_err(|error| self.problem("locked", &error))
    }

    fn wait_for_lock(&self) -> io::Result<Lock<'_>> {
        os::create_private_dir(&self.folder)?;
        // It is never deleted: a process that waits for the old file would not exclude one that made a new one.
        let path = self.path().with_extension("lock");
        let file = os::private_file().write(true).create(true).truncate(false).open(path)?;
        let start = Instant::now();
        loop {
            match file.try_lock() {
                Ok(()) => break,
                Err(TryLockError::Error(error)) => return Err(error),
                Err(_) if start.elapsed() > LOCK_TIMEOUT => {
                    return Err(io::Error::other("another process holds it"));
                }
                Err(_) => thread::sleep(Duration::from_millis(10)),
            }
        }
        // A writer that was killed leaves its draft, with tokens in it.
        let draft = format!("{}.json.", self.id);
        for entry in fs::read_dir(&self.folder)?.flatten() {
            if entry.file_name().to_string_lossy().starts_with(&draft) {
                let _ = fs::remove_file(entry.path());
            }
        }
        Ok(Lock { store: self, _file: file })
    }

    fn problem(&self, verb: &str, error: &io::Error) -> String {
        format!("{} cannot be {verb} ({error}); check that file and its folder", self.path().display())
    }
}

impl Lock<'_> {
    pub fn save(&self, login: &Login) -> Result<(), String> {
        let fill = |file: &mut File| {
            file.write_all(&serde_json::to_vec_pretty(login)?)?;
            file.sync_all()
        };
        files::replace(&self.store.path(), &mut os::private_file(), fill)
            .map_err(|error| self.store.problem("written", &error))
    }

    pub fn delete(&self) -> Result<(), String> {
        fs::remove_file(self.store.path()).map_err(|error| self.store.problem("deleted", &error))
    }
}

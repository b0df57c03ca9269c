//! The process's variables and folders, read once.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use crate::{os, pattern};

/// What every child gets: path, home, locale, temp, system, proxy and CA variables, in upper case.
const BASE: &str = "PATH PATHEXT HOME USER LOGNAME SHELL TERM LANG LANGUAGE TZ TMPDIR TMP TEMP \
    XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME XDG_STATE_HOME XDG_RUNTIME_DIR __CF_USER_TEXT_ENCODING \
    LC_ALL LC_COLLATE LC_CTYPE LC_MESSAGES LC_MONETARY LC_NUMERIC LC_TIME \
    ALLUSERSPROFILE APPDATA COMMONPROGRAMFILES COMMONPROGRAMFILES(X86) COMPUTERNAME COMSPEC HOMEDRIVE HOMEPATH \
    LOCALAPPDATA NUMBER_OF_PROCESSORS OS PROCESSOR_ARCHITECTURE PROGRAMDATA PROGRAMFILES PROGRAMFILES(X86) \
    PROGRAMW6432 PSMODULEPATH SYSTEMDRIVE SYSTEMROOT USERDOMAIN USERNAME USERPROFILE WINDIR \
    HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY \
    SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE CLAUDE_PROJECT_DIR";

/// Every child gets these too, so that it can open a window or reach the keyring.
pub const DESKTOP: [&str; 6] = [
    "DISPLAY",
    "WAYLAND_DISPLAY",
    "XAUTHORITY",
    "DBUS_SESSION_BUS_ADDRESS",
    "XDG_SESSION_TYPE",
    "XDG_CURRENT_DESKTOP",
];

pub fn is_base(name: &str) -> bool {
    static SORTED: LazyLock<Vec<&str>> = LazyLock::new(|| {
        let mut names: Vec<&str> = BASE.split(' ').chain(DESKTOP).collect();
        names.sort_unstable();
        names
    });
    SORTED.binary_search(&name.to_ascii_uppercase().as_str()).is_ok()
}

/// A parameter and not a `cfg`, so that each platform's rules are tested on every platform.
#[derive(Clone, Copy, PartialEq)]
pub enum Platform {
    Unix,
    MacOs,
    Windows,
}

/// Variables by name. On Windows, names that differ only in case are one name.
#[derive(Clone)]
pub struct Variables {
    ignore_case: bool,
    by_key: BTreeMap<String, (String, String)>,
}

impl Variables {
    pub fn new(platform: Platform) -> Self {
        Variables { ignore_case: platform == Platform::Windows, by_key: BTreeMap::new() }
    }

    fn key(&self, name: &str) -> String {
        if self.ignore_case { name.to_uppercase() } else { name.to_owned() }
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.by_key.get(&self.key(name)).map(|(_, value)| value.as_str())
    }

    pub fn extend(&mut self, pairs: impl IntoIterator<Item = (String, String)>) {
        for (name, value) in pairs {
            self.by_key.insert(self.key(&name), (name, value));
        }
    }

    pub fn matching(&self, pattern: &str) -> impl Iterator<Item = (String, String)> {
        let pattern = self.key(pattern);
        self.by_key
            .iter()
            .filter(move |(key, _)| pattern::matches(&pattern, key))
            .map(|(_, pair)| pair.clone())
    }

    /// Sorted, and in upper case on Windows.
    pub fn names(&self) -> Vec<String> {
        self.by_key.keys().cloned().collect()
    }

    pub fn into_sorted(self) -> Vec<(String, String)> {
        self.by_key.into_values().collect()
    }
}

#[derive(Clone)]
pub struct Environment {
    pub platform: Platform,
    pub variables: Variables,
    pub home: Option<PathBuf>,
    pub cwd: PathBuf,
}

impl Environment {
    pub fn of_process() -> Self {
        let platform = match std::env::consts::OS {
            "windows" => Platform::Windows,
            "macos" => Platform::MacOs,
            _ => Platform::Unix,
        };
        let text = |os: std::ffi::OsString| os.into_string().unwrap_or_else(|os| os.display().to_string());
        let mut variables = Variables::new(platform);
        // Windows keeps each drive's folder under a name such as `=C:`, which cannot be set again.
        let named = std::env::vars_os().map(|(name, value)| (text(name), text(value)));
        variables.extend(named.filter(|(name, _)| !name.starts_with('=')));
        let home = home::home_dir().filter(|home| home.is_absolute());
        Environment { platform, variables, home, cwd: std::env::current_dir().unwrap_or_default() }
    }

    /// A variable that steers the bridge. Clients write an empty one for a field left blank.
    pub fn setting(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(str::trim).filter(|value| !value.is_empty())
    }

    pub fn base_for_children(&self) -> Variables {
        let mut base = Variables::new(self.platform);
        base.extend(self.variables.by_key.values().filter(|(name, _)| is_base(name)).cloned());
        base
    }

    pub fn cache_dir(&self) -> Option<PathBuf> {
        let (variable, in_home) = match self.platform {
            Platform::Unix => ("XDG_CACHE_HOME", ".cache"),
            Platform::MacOs => ("XDG_CACHE_HOME", "Library/Caches"),
            Platform::Windows => ("LOCALAPPDATA", "AppData/Local"),
        };
        let named = self.setting(variable).map(PathBuf::from).filter(|folder| folder.has_root());
        Some(named.or_else(|| Some(self.home.as_ref()?.join(in_home)))?.join(env!("CARGO_PKG_NAME")))
    }

    /// The path as seen from `folder`. No shell stands between a client and the bridge to expand `~`.
    pub fn resolve(&self, folder: &Path, path: &Path) -> PathBuf {
        let whole = match (path.strip_prefix("~"), &self.home) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => folder.join(path),
        };
        os::plain_path(whole.components().collect())
    }
}

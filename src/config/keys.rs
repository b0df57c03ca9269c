//! The keys that each kind of object takes, and what to say about any other.

use super::section::Section;
use crate::text;

/// Lists of keys, separated by spaces.
pub struct Keys {
    /// Ignoring a misspelling of one of these would expose a tool or reach the wrong tenant.
    guarded: &'static str,
    ordinary: &'static str,
    /// Other programs' keys, which change nothing that the bridge does.
    pub(super) harmless: &'static str,
    /// Policy that does not work at this level, or under this name.
    misplaced: &'static str,
}

pub const TOP: Keys = Keys {
    guarded: "hideTools hidePrompts hideResources directTools readOnly toolOverrides exposeCoreTools paths pinTo",
    ordinary: "servers mcpServers orgs commands toolMode residentCount resident toolsTtlMs fetchConcurrency \
        startupWaitMs listTimeoutMs callTimeoutMs cacheDir logLevel logFormat auditLog maxMessageBytes \
        maxResultChars maxNameLength caFile proxy passEnv defaultPassthroughEnv noUserConfig exposeTools \
        alwaysVisibleTools toolsets gateway headers tokenFile tokenPointer currentOrgPointer language \
        systemName tenantLabel credentialField tenantIdField hiddenArgs codeField invalidCodes \
        invalidCodeReasons loginCommand snapshotFormat ignoreArguments",
    harmless: "description inputs globalShortcut preferences theme selectedAuthType general ui ide privacy \
        model context security telemetry enableDynamicDiscovery hackyDiscovery registries",
    misplaced: "includeTools excludeTools disabledTools",
};

pub const SERVER: Keys = Keys {
    guarded: "includeTools excludeTools enabledTools disabledTools readOnly disabled enabled headers",
    ordinary: "name command args env envFile cwd passEnv start idleTimeoutMs url serverUrl httpUrl type \
        transportType transport auth oauth headersCommand caFile clientCert clientKey proxy fixture description \
        tools listTimeoutMs callTimeoutMs",
    harmless: "autoApprove alwaysAllow alwaysLoad trust dev gallery version source icon title watchPaths \
        reconnect",
    misplaced: "hideTools hidePrompts hideResources directTools toolOverrides allowedTools blockedTools \
        deniedTools toolFilter pinTo",
};

pub const OAUTH: Keys = Keys {
    guarded: "clientId clientSecret scopes grantType issuer tokenUrl enabled",
    ordinary: "CLIENT_ID CLIENT_SECRET scope clientMetadataUrl callbackPort redirectUri authorizationUrl",
    harmless: "",
    misplaced: "",
};

pub const ORG: Keys = Keys {
    guarded: "orgId gateway headers fixture system disabled readOnly includeTools excludeTools \
        enabledTools disabledTools",
    ordinary: "key name path requiresLogin tools",
    harmless: "description",
    misplaced: "hideTools directTools toolOverrides pinTo",
};

pub const OVERRIDE: Keys =
    Keys { guarded: "readOnly arguments", ordinary: "description keywords", harmless: "", misplaced: "args" };

pub const COMMAND: Keys = Keys {
    guarded: "disabled",
    ordinary: "command args description inputSchema env envFile cwd passEnv callTimeoutMs",
    harmless: "",
    misplaced: "",
};

pub fn is_comment(key: &str) -> bool {
    key.starts_with(['$', '_', '/', '#']) || key == "comment"
}

/// What to write for a key that another program applies and the bridge does not.
fn advice(key: &str) -> Option<&'static str> {
    Some(match key {
        "timeout" => "its unit differs by client; write `callTimeoutMs`, in milliseconds",
        "headersHelper" => {
            "it needs a shell; write `headersCommand`, a list of the program and its arguments"
        }
        "sandboxEnabled" | "sandbox" => "the bridge has no sandbox; write the sandbox program as `command`",
        "secretProviders" | "defaultSecretProviders" => {
            "write `envFile` for a dotenv provider, `passEnv` for process and `env` for inline"
        }
        "authProviderType" => "write `oauth`, `headers` or `headersCommand`",
        "authServerMetadataUrl" => "write the authorization server's own URL as `issuer`",
        _ => return None,
    })
}

/// A misspelt or misplaced key that must not be ignored.
pub struct Stray {
    pub meant: &'static str,
    pub problem: String,
}

impl Keys {
    pub fn known(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.guarded.split(' ').chain(self.ordinary.split(' '))
    }

    pub fn knows(&self, key: &str) -> bool {
        self.known().any(|name| name == key)
    }

    pub fn is_harmless(&self, key: &str) -> bool {
        self.harmless.split_whitespace().any(|name| name == key)
    }

    /// As in `strays`, for a file that has hundreds of another program's keys. So that `coreTools` is not
    /// taken for `hideTools`, a key that begins differently must be at most two slips away.
    pub fn resembles_policy(&self, key: &str) -> bool {
        let policy =
            self.guarded.split(' ').chain(self.misplaced.split(' ')).chain(["auditLog", "exposeTools"]);
        let key = key.to_lowercase();
        text::nearest(&key, policy).into_iter().map(str::to_lowercase).any(|name| {
            key.get(..3) == name.get(..3) || text::edit_distance(key.as_bytes(), name.as_bytes(), 2).is_some()
        })
    }

    /// Warns of the keys that are safe to ignore, and returns the others.
    pub fn strays(&self, section: &Section) -> Vec<Stray> {
        let find = |list: &'static str, key: &str| list.split(' ').find(|name| *name == key);
        let mut strays = Vec::new();
        for (key, value) in &section.members {
            if is_comment(key) || self.knows(key) || self.is_harmless(key) {
                continue;
            }
            if let Some(advice) = advice(key) {
                section.context.warn(value.problem(&format!("is not applied: {advice}")));
                continue;
            }
            let misplaced = self.misplaced.split(' ').filter(|name| !name.is_empty());
            let nearest = text::nearest(key, self.known().chain(misplaced)).first().copied();
            match nearest {
                Some(meant) if find(self.misplaced, meant).is_some() => {
                    let problem = value.problem(&format!("does not apply there: {}", home_of(meant)));
                    strays.push(Stray { meant, problem });
                }
                Some(meant) => {
                    let problem = value.problem(&format!("is not a known key; did you mean `{meant}`?"));
                    match find(self.guarded, meant) {
                        Some(_) => strays.push(Stray { meant, problem }),
                        None => section.context.warn(problem),
                    }
                }
                None => section.context.warn(value.problem("is not a known key; it is ignored")),
            }
        }
        strays
    }

    pub fn check(&self, section: &Section) -> Result<(), String> {
        self.strays(section).into_iter().next().map_or(Ok(()), |stray| Err(stray.problem))
    }
}

fn home_of(misplaced: &str) -> String {
    match misplaced {
        "args" => "write `arguments`".to_owned(),
        "hideTools" | "hidePrompts" | "hideResources" | "directTools" | "toolOverrides" | "pinTo" => {
            format!("write `{misplaced}` at the top level")
        }
        _ => "write `includeTools` or `excludeTools` in a server or an organization, or `hideTools` at the top level".to_owned(),
    }
}

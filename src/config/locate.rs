//! Which files are the config.

use std::path::{Path, PathBuf};

use super::Selection;
use super::environment::Environment;
use crate::os::{ownership, plain_path};

pub const FUNNEL_FILE: &str = ".mcp-funnel.json";

pub struct Location {
    pub config: PathBuf,
    /// Found in the current folder or as the user base, so nobody has vouched for it.
    pub discovered: bool,
    pub takes_user_base: bool,
    pub warning: Option<String>,
}

pub fn locate(selection: &Selection, environment: &Environment) -> Result<Location, String> {
    let absolute = |path: &Path| environment.resolve(&environment.cwd, path);
    let at = |config| Location { config, discovered: false, takes_user_base: false, warning: None };
    if let Some(config) = &selection.config {
        let warning = selection
            .home
            .as_ref()
            .map(|_| "--home is ignored, because a config file is named; pass only one of them".to_owned());
        return Ok(Location { takes_user_base: true, warning, ..at(absolute(config)) });
    }
    let variable = environment.setting("MCP_MULTI_HOME").or(environment.setting("MCP_BRIDGE_HOME"));
    if let Some(home) = selection.home.as_deref().or(variable.map(Path::new)) {
        return Ok(at(absolute(home).join("config.json")));
    }
    let in_login_home =
        |name: &str| Some(environment.home.as_ref()?.join(format!(".{name}-mcp-login")).join("config.json"));
    if let Some(name) = &selection.name {
        let problem = "there is no home folder in which to look for --name; pass --home DIR or --config FILE";
        return in_login_home(name).map(at).ok_or_else(|| problem.to_owned());
    }
    let project = Some(environment.cwd.join(FUNNEL_FILE)).filter(|path| is_present(path));
    if let Some(config) = in_login_home("mes").filter(|path| is_present(path)) {
        let warning = project.map(|project| {
            let (project, config) = (project.display(), config.display());
            format!(
                "{project} is not used, because {config} comes first; to use it, pass --config \"{project}\""
            )
        });
        return Ok(Location { warning, ..at(config) });
    }
    let found = project.or_else(|| user_base(environment).filter(|_| !selection.no_user_config));
    found.map(|config| Location { discovered: true, takes_user_base: true, ..at(config) }).ok_or_else(|| {
        format!(
            "no config was found at ~/.mes-mcp-login/config.json, {} or ~/.mcp-funnel/{FUNNEL_FILE}; \
             pass a config file's absolute path, make one from a client's file with \
             `mcp-multi-bridge import FILE`, or try --demo",
            environment.cwd.join(FUNNEL_FILE).display()
        )
    })
}

pub fn user_base(environment: &Environment) -> Option<PathBuf> {
    Some(environment.home.as_ref()?.join(".mcp-funnel").join(FUNNEL_FILE)).filter(|path| is_present(path))
}

/// A broken link counts, so that it is reported and not passed over for another config.
fn is_present(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// One spelling for each file, to compare by.
pub fn real_path(path: &Path) -> PathBuf {
    path.canonicalize().map_or_else(|_| path.to_owned(), plain_path)
}

pub fn check_trust(path: &Path) -> Result<(), String> {
    let Some(doubt) = ownership::doubt(path) else { return Ok(()) };
    Err(format!(
        "{} is refused, because a config starts programs and {doubt}; \
         make it yours alone, or name it with --config if you trust it",
        path.display()
    ))
}

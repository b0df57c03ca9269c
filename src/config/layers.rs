//! Reads the config and the user base under it.

use std::path::{Path, PathBuf};

use super::clients::{self, Client, Files};
use super::context::SourceKind;
use super::environment::Environment;
use super::{Selection, demo, file, locate, recursion};
use crate::protocol::json::Object;

pub struct Layer {
    pub kind: SourceKind,
    pub folder: PathBuf,
    /// A compact JSON object.
    pub json: String,
}

#[derive(Default)]
pub struct Layers {
    /// The user base first.
    pub list: Vec<Layer>,
    /// Also those that turned out to be wrong, so that a correction is noticed.
    pub files: Vec<PathBuf>,
    /// The config's real path.
    pub config: Option<PathBuf>,
    pub warnings: Vec<String>,
    /// Whether the config's name or keys are MCP Funnel's.
    pub funnel: bool,
    pub is_trial: bool,
}

impl Layers {
    pub fn read(&mut self, selection: &Selection, environment: &Environment) -> Result<(), String> {
        if selection.demo {
            let json = demo::CONFIG.read().map_err(|error| error.text)?;
            self.list.push(Layer { kind: SourceKind::Demo, folder: "demo".into(), json });
            return Ok(());
        }
        let location = locate::locate(selection, environment)?;
        self.warnings.extend(location.warning);
        if location.discovered {
            locate::check_trust(&location.config)?;
        }
        let config = self.read_layer(&location.config, SourceKind::Config, environment)?;
        let real_path = locate::real_path(&location.config);
        if !selection.starts_no_server && recursion::is_served_above(&real_path, environment) {
            return Err(format!(
                "a bridge on {} started this one on the same config; remove or disable that entry",
                location.config.display()
            ));
        }

        let top = Object::parse(&config.json).unwrap_or_default();
        if top
            .get("snapshotFormat")
            .and_then(|format| format.parse::<f64>().ok())
            .is_some_and(|format| format > 2.0)
        {
            return Err(format!(
                "{} is a snapshot written by a newer release; upgrade the bridge, or take it again",
                location.config.display()
            ));
        }
        let has = |key: &str| top.get(key).is_some();
        let funnel_keys = ["hideTools", "exposeTools", "alwaysVisibleTools", "exposeCoreTools", "toolsets"];
        let funnel = location.config.ends_with(locate::FUNNEL_FILE)
            || has("servers") && funnel_keys.into_iter().any(has);
        let stands_alone = selection.no_user_config || has("orgs") || top.is_true("noUserConfig");
        let base =
            (location.takes_user_base && !stands_alone).then(|| locate::user_base(environment)).flatten();
        if let Some(base) = base.filter(|base| locate::real_path(base) != real_path) {
            // It may hold policy, so going on without it would expose tools.
            let layer = locate::check_trust(&base)
                .and_then(|()| self.read_layer(&base, SourceKind::UserBase, environment));
            self.list.push(layer.map_err(|problem| format!("{problem} (--no-user-config skips this file)"))?);
        }
        self.list.push(config);
        (self.config, self.funnel) = (Some(real_path), funnel);
        Ok(())
    }

    fn read_layer(
        &mut self,
        path: &Path,
        kind: SourceKind,
        environment: &Environment,
    ) -> Result<Layer, String> {
        if path.is_file() {
            self.files.insert(0, path.to_owned());
        }
        let (client, mut json) = read_client_file(path)?;
        if client != Client::Unknown {
            let mut file = clients::translate(client, Files::ThisOne, path, &json, environment)
                .map_err(|problem| format!("{}: {problem}", path.display()))?;
            self.warnings.append(&mut file.warnings);
            json = file.to_json();
        }
        Ok(Layer { kind, folder: path.parent().unwrap_or(path).to_owned(), json })
    }
}

/// Whose file it is, and its compact JSON.
pub fn read_client_file(path: &Path) -> Result<(Client, String), String> {
    let json = file::read_config(path)?;
    let client = Client::of(path, &json);
    if client == Client::Codex || json.starts_with('{') {
        return Ok((client, json));
    }
    Err(format!("{} is not a config; write an object such as {{\"mcpServers\": {{…}}}}", path.display()))
}

//! From the flags and the environment to `Settings`.

use super::context::{Context, Source, SourceKind};
use super::environment::Environment;
use super::layers::Layers;
use super::section::Section;
use super::value::Value;
use super::{Selection, Settings, resolve, user_base};
use crate::secrets::{self, Secrets};

/// Never fails and logs nothing: see `unusable` and `warnings`.
pub fn load(selection: &Selection) -> Settings {
    let (settings, found) = load_in(&Environment::of_process(), selection);
    secrets::register_config(found);
    settings
}

/// The settings, and the secrets in them.
pub(super) fn load_in(environment: &Environment, selection: &Selection) -> (Settings, Secrets) {
    let mut layers = Layers::default();
    let unusable = layers.read(selection, environment).err();
    let (settings, secrets, _) = resolve_layers(environment, selection, layers, unusable);
    (settings, secrets)
}

/// The settings, the secrets in them, and the variables that they need.
pub(super) fn resolve_layers(
    environment: &Environment,
    selection: &Selection,
    layers: Layers,
    unusable: Option<String>,
) -> (Settings, Secrets, Vec<String>) {
    let context = Context {
        environment,
        secrets: Default::default(),
        config: layers.config,
        child_base: Default::default(),
        variable_names: Default::default(),
        warnings: layers.warnings.into(),
        is_trial: layers.is_trial,
        needed: Default::default(),
    };
    for name in ["http_proxy", "https_proxy", "all_proxy", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"] {
        context.secrets.note_named(name, environment.variables.get(name).unwrap_or_default());
    }

    let source = |folder, kind| Source { context: &context, folder, kind };
    let variables = source(environment.cwd.clone(), SourceKind::Environment);
    let sources: Vec<Source> =
        layers.list.iter().map(|layer| source(layer.folder.clone(), layer.kind)).collect();
    let mut top = Section { context: &context, members: Vec::new() };
    for (layer, source) in layers.list.into_iter().zip(&sources) {
        let whole = Value { source, label: String::new(), raw: layer.json };
        top.members.extend(Section::of(&whole).into_iter().flat_map(|section| section.members));
    }
    user_base::subordinate(&mut top);
    if unusable.is_none() && top.all(&["servers", "mcpServers", "orgs", "commands"]).next().is_none() {
        context.warn("the config names no backend; add `servers`, `mcpServers` or `orgs`".to_owned());
    }

    let settings = resolve::settings(&top, &variables, selection, layers.funnel);
    let warnings = context.warnings.take();
    let needed = context.needed.take().into_iter().collect();
    (Settings { files: layers.files, unusable, warnings, ..settings }, context.secrets.take(), needed)
}

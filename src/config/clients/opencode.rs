//! opencode's `opencode.json`.

use std::collections::HashMap;
use std::path::PathBuf;

use super::rules::{self, Rule};
use super::translation::with_other_file;
use super::{Files, Members, Translation, map_strings, members};
use crate::pattern;
use crate::protocol::json::{self, Object};

const CALLBACK_PORT: &str = "19876";

/// Version 2 has its servers one level down, where VS Code's settings have theirs.
fn nested<'a>(mcp: &'a Object) -> Option<&'a str> {
    mcp.get("servers").filter(|raw| Object::parse(raw).is_some_and(|it| it.string("type").is_none()))
}

pub fn has_servers(mcp: &Object) -> bool {
    let is_entry = |raw: &str| {
        let entry = Object::parse(raw).unwrap_or_default();
        matches!(entry.string("type").as_deref(), Some("local" | "remote"))
            || !entry.items("command").is_empty()
    };
    nested(mcp).and_then(Object::parse).as_ref().unwrap_or(mcp).iter().any(|(_, raw)| is_entry(raw))
}

pub fn translate(file: &mut Translation, files: Files) -> Result<(), String> {
    let top = file.top.clone();
    let mcp = top.object("mcp").unwrap_or_default();
    file.entry_at = if nested(&mcp).is_some() { &["mcp", "servers"] } else { &["mcp"] };
    file.add_servers("mcp", nested(&mcp).or(top.get("mcp")))?;
    file.leave_out_stubs("another of opencode's files defines it");
    for (_, raw) in &mut file.servers {
        *raw = map_strings(raw, &mut placeholders);
    }

    file.edit(|_, server| translate_server(server));
    let (layers, own) = if files == Files::All { layers(file)? } else { (vec![top.clone()], 0) };
    // A later file may hold in one project alone, so it can add a ban but lift none.
    for layers in [&layers[..=own], &layers] {
        apply_switches(file, layers);
        apply_effects(file, &effects(layers));
    }
    if file.asks {
        file.notes.push(
            "A rule of yours asks about some of these tools, so the entry's rule asks about all of them. Add it \
             after your own."
                .to_owned(),
        );
    }
    if !effects(&layers).is_empty() || ["agent", "agents", "mode"].iter().any(|key| top.get(key).is_some()) {
        file.notes.push(
            "Permissions: tools that the top-level `tools` or `permission` turn off stay off. An agent's own \
             rules are not carried over. To keep a rule for one tool, put the tool in `directTools` and call \
             it bridge_SERVER__TOOL in the rule."
                .to_owned(),
        );
    }
    let folder = file.folder();
    let project = if folder.ends_with(".opencode") { folder.parent() } else { Some(folder) };
    file.anchor_cwd(project.filter(|_| !folder.ends_with(".config/opencode")));
    file.drop_settings(&["commands", "logLevel"]);
    Ok(())
}

/// The files that opencode lays over one another, the user's first, and the place of this one among them.
fn layers(file: &Translation) -> Result<(Vec<Members>, usize), String> {
    let of_user = file.in_user_folder("XDG_CONFIG_HOME", ".config", "opencode");
    let cwd = &*file.environment.cwd;
    let is_for_cwd = of_user.as_deref() == Some(file.folder()) || cwd.starts_with(file.folder());
    let mut folders = Vec::new();
    for folder in if is_for_cwd { cwd } else { file.folder() }.ancestors() {
        // The folders count from the outside in, and then their `.opencode` from the inside out.
        folders.insert(0, folder.into());
        folders.push(folder.join(".opencode"));
        if folder.join(".git").exists() {
            break;
        }
    }
    folders.extend(file.environment.home.as_ref().map(|home| home.join(".opencode")));

    let in_folder = |folder: &PathBuf| ["opencode.json", "opencode.jsonc"].map(|name| folder.join(name));
    let mut paths = Vec::from_iter(of_user.as_ref().map(|folder| folder.join("config.json")));
    paths.extend(of_user.iter().flat_map(in_folder));
    paths.extend(file.environment.setting("OPENCODE_CONFIG").map(PathBuf::from));
    paths.extend(folders.iter().flat_map(in_folder));
    let own = paths.iter().position(|path| path == file.path).unwrap_or(paths.len());
    if own == paths.len() {
        paths.push(file.path.into());
    }
    let layers: Result<_, _> = paths.into_iter().map(|path| with_other_file(Some(path), Ok)).collect();
    Ok((layers?, own))
}

fn apply_switches(file: &mut Translation, layers: &[Members]) {
    let mut is_off = HashMap::new();
    for mcp in layers.iter().filter_map(|top| top.object("mcp")) {
        for (name, raw) in nested(&mcp).and_then(Object::parse).as_ref().unwrap_or(&mcp).iter() {
            let server = Object::parse(raw).unwrap_or_default();
            if server.get("enabled").or(server.get("disabled")).is_some() {
                is_off.insert(name.into_owned(), super::is_off(&server));
            }
        }
    }
    file.disable_if(|name, server| is_off.get(name) == Some(&true) && !super::is_off(server));
}

fn apply_effects(file: &mut Translation, effects: &[(String, String)]) {
    let rule = |(pattern, effect): &(String, String)| match effect.as_str() {
        "allow" | "ask" | "true" => Rule { pattern: pattern.clone(), allows: true },
        // The bridge has no `?`, and a ban may only grow.
        _ => Rule::deny(&pattern.replace('?', "*")),
    };
    let rules: Vec<_> = effects.iter().map(rule).collect();
    let mut asks = false;
    file.edit(|name, server| {
        let prefix = pattern::sanitized(name) + "_";
        rules::apply(server, &prefix, &rules);
        for (pattern, _) in effects.iter().filter(|(_, effect)| effect == "ask") {
            asks |= !rules::remainders(&pattern.replace('?', "*"), &prefix).is_empty();
        }
    });
    file.asks |= asks;
}

fn translate_server(server: &mut Members) {
    for (key, raw) in std::mem::take(server).iter() {
        match (&*key, json::items(raw).as_deref()) {
            ("command", Some([program, args @ ..])) => {
                server.push("command", program.to_string());
                server.push("args", json::array(args));
            }
            ("environment", _) => server.push("env", raw.to_owned()),
            ("type", _) if matches!(raw, r#""local""# | r#""remote""#) => {}
            _ => server.push(&key, raw.to_owned()),
        }
    }
    // A registered client works only with the address that it was registered for.
    let oauth = server.get("oauth").and_then(members);
    if let Some(mut oauth) =
        oauth.filter(|it| it.get("clientId").is_some() && it.get("redirectUri").is_none())
    {
        let port = oauth.remove("callbackPort").unwrap_or(CALLBACK_PORT.into());
        let address = format!("http://127.0.0.1:{port}/mcp/oauth/callback");
        server.set("oauth", oauth.with_string("redirectUri", &address).to_json());
    }
}

/// `{env:NAME}` and `{file:PATH}` lack only the dollar sign.
fn placeholders(text: &str) -> String {
    let mut converted = String::new();
    for (at, character) in text.char_indices() {
        let rest = &text[at..];
        if (rest.starts_with("{env:") || rest.starts_with("{file:")) && !converted.ends_with('$') {
            converted.push('$');
        }
        converted.push(character);
    }
    converted
}

/// Patterns of tools with what is to happen to them, in the order in which opencode applies them.
fn effects(layers: &[Members]) -> Vec<(String, String)> {
    let word = |raw: &str| raw.trim_matches('"').to_owned();
    let mut effects = Vec::new();
    for key in ["tools", "permission"] {
        // A pattern that a later file repeats keeps its place.
        let mut merged = Object::new();
        for top in layers {
            if let Some(effect) = top.string(key) {
                merged.set("*", effect.into_owned());
            }
            for (pattern, raw) in top.object(key).unwrap_or_default().iter() {
                // Rules by argument apply to an MCP tool only through their `*`.
                if let Some(effect) =
                    Object::parse(raw).map_or(Some(raw), |by_argument| by_argument.into_value("*"))
                {
                    merged.set(&pattern, effect.to_owned());
                }
            }
        }
        effects.extend(merged.iter().map(|(pattern, effect)| (pattern.into(), word(effect))));
    }
    for rule in layers.iter().flat_map(|top| top.items("permissions")).filter_map(Object::parse) {
        if let (Some(action), Some(effect), None | Some(r#""*""#)) =
            (rule.string("action"), rule.get("effect"), rule.get("resource"))
        {
            effects.push((action.into(), word(effect)));
        }
    }
    effects
}

//! Makes the entries mean the same in any folder, and without an editor to fill them in.

use std::path::Path;

use crate::config::clients::{Client, Translation, literal};
use crate::config::expand::{self, WORKSPACE};

/// Returns the variables that the client is to set, each with the placeholder that it fills in.
pub fn make_portable(file: &mut Translation) -> Vec<(String, String)> {
    let (folder, environment) = (file.folder(), file.environment);
    let workspace = expand::workspace_of(folder, environment);
    let text_of = |path: &Path| literal(&path.to_string_lossy());
    let mut passed = Vec::new();
    let mut rewrite = |inner: &str| match inner.split_once([':', '.']).unwrap_or((inner, "")) {
        ("workspaceFolder" | "workspaceRoot", "") => workspace.map(text_of),
        ("workspaceFolderBasename", "") => workspace?.file_name().map(|name| text_of(name.as_ref())),
        ("file", path) if !path.starts_with('~') && !Path::new(path).has_root() => {
            Some(format!("${{file:{}}}", folder.join(path.strip_prefix("./").unwrap_or(path)).display()))
        }
        ("input" | "command" | "config" | "user_config", id) if !id.is_empty() => {
            Some(format!("${{{}}}", variable_for(inner, &mut passed)))
        }
        _ => None,
    };
    file.map_values(|_, text| replace_placeholders(text, &mut rewrite));
    file.anchor_paths();
    if matches!(file.client, Client::Cursor | Client::VsCode) {
        passed.push((WORKSPACE.to_owned(), "${workspaceFolder}".to_owned()));
    }
    passed
}

/// Replaces each innermost `${…}` for which `rewrite` has something.
fn replace_placeholders(text: &str, rewrite: &mut dyn FnMut(&str) -> Option<String>) -> String {
    let mut pieces = text.split("${");
    let mut replaced = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let placeholder = piece.split_once('}').filter(|_| !replaced.ends_with('$'));
        match placeholder.and_then(|(inner, after)| Some((rewrite(inner)?, after))) {
            Some((new, after)) => replaced.extend([&new, after]),
            None => replaced.extend(["${", piece]),
        }
    }
    replaced
}

/// `input:api-key` gives `INPUT_API_KEY`. Two placeholders never share a variable.
fn variable_for(inner: &str, passed: &mut Vec<(String, String)>) -> String {
    let placeholder = format!("${{{inner}}}");
    if let Some((name, _)) = passed.iter().find(|(_, known)| *known == placeholder) {
        return name.clone();
    }
    let mut name = inner.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_").to_ascii_uppercase();
    while passed.iter().any(|(taken, _)| *taken == name) {
        name += &format!("_{}", passed.len() + 1);
    }
    passed.push((name.clone(), placeholder));
    name
}

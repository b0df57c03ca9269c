//! `${…}` placeholders, in the spellings of the common clients.

use std::path::{MAIN_SEPARATOR_STR, Path};

use super::context::Source;
use super::environment::{Environment, Variables, is_base};
use super::locate::real_path;

/// The open project, for a config that is not in one.
pub const WORKSPACE: &str = "MCP_BRIDGE_WORKSPACE";
const DEEPEST_DEFAULT: usize = 8;
const ESCAPE_HINT: &str = "write $${ for a literal ${";

pub struct Expander<'a> {
    pub source: &'a Source<'a>,
    /// An entry's own `env` and `envFile`, which `${VAR}` sees before the bridge's variables.
    pub own: Option<&'a Variables>,
}

impl Expander<'_> {
    /// The error continues a sentence that starts with the key's name.
    pub fn expand(&self, text: &str) -> Result<String, String> {
        self.expand_nested(text, 0)
    }

    fn expand_nested(&self, text: &str, depth: usize) -> Result<String, String> {
        let (mut expanded, mut rest) = (String::new(), text);
        while let Some((before, after)) = rest.split_once("${") {
            expanded.push_str(before);
            if before.ends_with('$') {
                expanded.push('{');
                rest = after;
                continue;
            }
            let end = closing_brace(after).filter(|_| depth < DEEPEST_DEFAULT);
            let end = end.ok_or_else(|| format!("has a ${{ that is not closed; {ESCAPE_HINT}"))?;
            let (name, default) = match after[..end].split_once(":-") {
                Some((name, default)) => (name, Some(default)),
                None => (&after[..end], None),
            };
            expanded.push_str(&match (self.look_up(name), default) {
                (Ok(value), Some(default)) if value.is_empty() => self.expand_nested(default, depth + 1)?,
                (Err(_), Some(default)) => self.expand_nested(default, depth + 1)?,
                (Ok(value), None) if value.is_empty() => {
                    // The usual shape of a secret that a CI job was not given.
                    self.source.context.warn(format!(
                        "${{{name}}} is empty; set it, or write ${{{name}:-}} if that is meant"
                    ));
                    value
                }
                (value, _) => value?,
            });
            rest = &after[end + 1..];
        }
        Ok(expanded + rest)
    }

    pub fn look_up(&self, name: &str) -> Result<String, String> {
        let context = self.source.context;
        let environment = context.environment;
        let unresolved = |why: &str| format!("uses ${{{name}}}, {why}");
        let display = |path: &Path| path.display().to_string();
        let own = |name| self.own.and_then(|own| own.get(name));
        let variable = |name, value: Option<&str>| {
            let is_asked = context.is_trial && own(name).is_none() && !is_base(name);
            if is_asked {
                context.needed.borrow_mut().insert(name.to_owned());
            }
            // A stand-in, so that no note can show the real value.
            let value = if is_asked || context.is_trial && value.is_none_or(str::is_empty) {
                Some("1")
            } else {
                value
            };
            let value = value.ok_or_else(|| {
                format!("uses the variable {name}, which is not set; set it in the bridge's environment")
            })?;
            context.secrets.note_named(name, value);
            Ok(value.to_owned())
        };
        match name.split_once(':').unwrap_or(("", name)) {
            ("", "$") => Ok("$".to_owned()),
            ("", "/" | "pathSeparator") => Ok(MAIN_SEPARATOR_STR.to_owned()),
            ("", "userHome") => (environment.home.as_deref().map(display))
                .ok_or_else(|| unresolved("but there is no home folder; write the path")),
            ("", "workspaceFolder" | "workspaceRoot" | "workspaceFolderBasename") => {
                let workspace = workspace_of(&self.source.folder, environment).or_else(|| {
                    context.needed.borrow_mut().insert(WORKSPACE.to_owned());
                    let given = environment.setting(WORKSPACE).map(Path::new).filter(|path| path.has_root());
                    given.or(context.is_trial.then_some(&environment.cwd))
                });
                let workspace = workspace.ok_or_else(|| {
                    unresolved(&format!(
                        "but the file is not in a project's .vscode or .cursor folder; write the path, or \
                         put \"{WORKSPACE}\": \"${{workspaceFolder}}\" in the `env` of the bridge's entry"
                    ))
                })?;
                let basename = workspace.file_name().filter(|_| name.ends_with("Basename"));
                Ok(display(basename.map_or(workspace, Path::new)))
            }
            ("", name) if is_variable_name(name) => {
                variable(name, own(name).or(environment.variables.get(name)))
            }
            ("env", name) if !name.is_empty() => {
                variable(name, environment.variables.get(name).or(own(name)))
            }
            ("file", path) => {
                let path = environment.resolve(&self.source.folder, Path::new(path));
                let text = context.read_named(&path).map_err(|error| format!("needs a file: {error}"))?;
                // A value is kept in a file of its own because it is a secret.
                context.secrets.note_named("secret", text.trim());
                Ok(text.trim().to_owned())
            }
            ("input" | "command" | "config", _) => {
                Err(unresolved("which only an editor can fill in; write ${env:NAME} or ${file:PATH}"))
            }
            // Not quoted: it may be part of a password.
            _ => Err(format!("has a ${{…}} that names no variable; {ESCAPE_HINT}")),
        }
    }
}

/// The project that an editor's folder belongs to. `~/.cursor` serves whichever is open.
pub fn workspace_of<'a>(folder: &'a Path, environment: &Environment) -> Option<&'a Path> {
    let above = folder.parent()?;
    let is_home = || environment.home.as_deref().is_some_and(|home| real_path(home) == real_path(above));
    (folder.ends_with(".vscode") || folder.ends_with(".cursor") && !is_home()).then_some(above)
}

pub fn is_variable_name(name: &str) -> bool {
    !name.is_empty() && leading_name(name) == name
}

/// The variable's name that the text starts with, which may be empty.
pub fn leading_name(text: &str) -> &str {
    let end =
        text.find(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_').unwrap_or(text.len());
    if text.starts_with(|first: char| first.is_ascii_digit()) { "" } else { &text[..end] }
}

fn closing_brace(text: &str) -> Option<usize> {
    let mut open = 1;
    text.bytes().position(|byte| {
        open += isize::from(byte == b'{') - isize::from(byte == b'}');
        open == 0
    })
}

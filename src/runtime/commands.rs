//! Local programs as tools. No shell is involved: a value stays within its one argument.

use super::child::Output;
use super::{incoming, local};
use crate::config::{LocalCommand, Program};
use crate::ids::RequestId;
use crate::link::Report;
use crate::protocol::json::{self, Object};
use crate::protocol::message::Reply;
use crate::protocol::result;
use crate::protocol::schema::Parameters;

const MAX_RUNNING: usize = 32;

pub fn list(commands: &[LocalCommand]) -> Reply<'static> {
    Reply::Result(Object::new().with("tools", json::array(commands.iter().map(definition))).to_json().into())
}

/// What to run for a `tools/call`, or why it is not run.
pub fn program(commands: &[LocalCommand], params: &Object, running: usize) -> Result<Program, String> {
    let name = params.string("name").unwrap_or_default();
    let args = |command: &LocalCommand| fill(command, &params.object("arguments").unwrap_or_default());
    let program = match commands.iter().find(|command| command.name == name) {
        _ if running >= MAX_RUNNING => {
            Err(format!("{MAX_RUNNING} commands are running already; try again when one has ended"))
        }
        Some(command) => args(command).map(|args| Program { args, ..command.program.clone() }),
        None => Err("there is no such command".into()),
    };
    program.map_err(|cause| format!("commands: {cause}. The call was not sent."))
}

/// Whatever goes wrong is that call's result, and no fault of the backend.
pub fn report(request: RequestId, output: Result<Output, String>) -> Report {
    let result = output.map_or_else(|cause| result::error(&cause), |output| outcome(&output));
    local::report(request, Ok(Reply::Result(result.into())))
}

/// Without an `inputSchema`, every placeholder is a required string.
fn input_schema(command: &LocalCommand) -> String {
    command.input_schema.clone().unwrap_or_else(|| {
        let names = command.program.args.iter().flat_map(|arg| pieces(arg)).filter_map(|(_, name)| name);
        let properties =
            names.fold(Object::new(), |properties, name| properties.with(name, r#"{"type":"string"}"#));
        let required = json::strings(properties.iter().map(|(name, _)| name));
        let schema = Object::new().with_string("type", "object").with("properties", properties.to_json());
        schema.with("required", required).to_json()
    })
}

fn definition(command: &LocalCommand) -> String {
    let description =
        command.description.clone().unwrap_or_else(|| format!("Runs the local command {}.", command.name));
    let tool = Object::new().with_string("name", &command.name).with_string("description", &description);
    tool.with("inputSchema", input_schema(command)).to_json()
}

/// An argument as pieces of text, each with its name if it is a `{placeholder}`.
fn pieces(mut template: &str) -> impl Iterator<Item = (&str, Option<&str>)> {
    std::iter::from_fn(move || {
        let is_name =
            |name: &&str| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
        let name = template.strip_prefix('{').and_then(|rest| Some(rest.split_once('}')?.0)).filter(is_name);
        let literal_end = template.match_indices('{').map(|(at, _)| at).find(|&at| at > 0);
        let (piece, rest) =
            template.split_at(name.map(|name| name.len() + 2).or(literal_end).unwrap_or(template.len()));
        template = rest;
        (!piece.is_empty()).then_some((piece, name))
    })
}

/// The program's arguments. One that names an optional parameter which was not given is left out, if it
/// is an option or nothing follows it: otherwise the next would take its place.
fn fill(command: &LocalCommand, arguments: &Object) -> Result<Vec<String>, String> {
    let schema = input_schema(command);
    let parameters = Parameters::of(&schema);
    let given = |name: &str| arguments.get(name).filter(|raw| *raw != "null");
    if let Some(missing) = parameters.required.iter().find(|name| given(name).is_none()) {
        return Err(format!("the argument {missing:?} is missing; the schema is {schema}"));
    }
    let (mut filled, mut gap) = (Vec::<String>::new(), None);
    'arguments: for template in &command.program.args {
        let mut argument = String::new();
        for (piece, name) in pieces(template) {
            let Some(name) = name.filter(|name| parameters.declares(name)) else {
                argument.push_str(piece);
                continue;
            };
            let Some(raw) = given(name) else {
                gap = gap.or((!template.starts_with('-')).then_some(name));
                continue 'arguments;
            };
            let value = json::string(raw).unwrap_or(raw.into());
            if raw.starts_with(['[', '{']) || value.contains('\0') {
                return Err(format!(
                    "the argument {name:?} must be a string without NUL, a number or a boolean"
                ));
            }
            let allowed = json::pointer(&schema, &format!("/properties/{name}/enum")).and_then(json::items);
            if let Some(allowed) =
                allowed.filter(|allowed| !allowed.iter().any(|choice| json::equal(choice, raw)))
            {
                return Err(format!("the argument {name:?} must be one of {}", allowed.join(", ")));
            }
            argument.push_str(&value);
        }
        if argument.starts_with('-')
            && !template.starts_with('-')
            && !filled.iter().any(|before| before == "--")
        {
            return Err(format!(
                "the value for {template} starts with \"-\", so it could be read as an option"
            ));
        }
        if let Some(name) = gap {
            return Err(format!(
                "the argument {name:?} is needed, because others follow it on the command line"
            ));
        }
        filled.push(argument);
    }
    Ok(filled)
}

fn outcome(output: &Output) -> String {
    let (stdout, stderr) = (incoming::decode(&output.stdout), incoming::decode(&output.stderr));
    let mut blocks = vec![result::text_block(&stdout)];
    blocks.extend((!stderr.is_empty()).then(|| result::text_block(&format!("stderr:\n{stderr}"))));
    blocks.extend(
        (!output.success).then(|| result::text_block(&format!("The command failed: {}", output.status))),
    );
    result::from_blocks(blocks, !output.success)
}

//! The settings of a config that has `orgs`.

use super::context::Source;
use super::defaults::Defaults;
use super::keys::Stray;
use super::orgs::Gateway;
use super::routes::{self, Naming, Paths};
use super::section::{Entry, Section};
use super::value::Value;
use super::{JsonFile, Language, Tenancy, overrides};

const CREDENTIAL_FIELD: &str = "token";

/// The keys that decide whose credentials go where. A default in place of a wrong one could read another
/// token file, or leave the choice of the tenant to the model.
#[derive(Default)]
struct Fields {
    credential: Option<String>,
    tenant_id: Option<String>,
    hidden_args: Option<Vec<String>>,
    token_file: Option<JsonFile>,
    token_pointer: Option<String>,
    current_org_pointer: Option<String>,
}

impl Fields {
    fn of(top: &Section) -> Result<Fields, String> {
        let credential = top.strict("credentialField", |name| field(name, "orgId"))?;
        Ok(Fields {
            tenant_id: top.strict("tenantIdField", |name| {
                field(name, credential.as_deref().unwrap_or(CREDENTIAL_FIELD))
            })?,
            credential,
            hidden_args: top.strict("hiddenArgs", Value::texts)?,
            token_file: top.strict("tokenFile", Value::json_file)?,
            token_pointer: top.strict("tokenPointer", pointer)?,
            current_org_pointer: top.strict("currentOrgPointer", pointer)?,
        })
    }
}

pub fn resolve(
    top: &Section,
    variables: &Source,
    defaults: &Defaults,
    strays: &[Stray],
    naming: &Naming,
) -> Option<Tenancy> {
    let home = top.all(&["orgs"]).next()?.source.folder.clone();
    let gateway = Gateway::of(top, variables, defaults);
    let mut paths = paths(top, variables, strays);
    let fields = Fields::of(top).unwrap_or_else(|problem| {
        paths.written = or_no_route(top, Err(problem));
        Fields::default()
    });
    let routing = routes::resolve(top, &gateway, &paths, naming);

    let text = |key| top.tolerant(key, Value::text);
    let (system_name, tenant_label) = (text("systemName"), text("tenantLabel"));
    let mut labels = routing.names.iter().chain(&system_name).chain(&tenant_label);
    let is_chinese = labels.any(|label| label.contains(crate::text::is_han));
    let languages = [("zh", Language::Chinese), ("en", Language::English)];
    let language = top
        .tolerant("language", |language| language.choice(&languages))
        .unwrap_or(if is_chinese { Language::Chinese } else { Language::English });
    let usual_label = if language == Language::Chinese { "组织" } else { "organization" };

    let credential_field = fields.credential.unwrap_or_else(|| CREDENTIAL_FIELD.to_owned());
    let tenant_id_field = fields.tenant_id.unwrap_or_else(|| "orgId".to_owned());
    let invalid_codes = top.tolerant("invalidCodes", |codes| codes.list(code));
    Some(Tenancy {
        gateway: gateway.url.unwrap_or_default(),
        routes: routing.routes,
        orgs: routing.orgs,
        unavailable: routing.unavailable,
        sole_org: routing.sole_org,
        has_malformed_org: routing.has_malformed_org,
        token_file: fields.token_file.unwrap_or_else(|| JsonFile::Path(home.join("tokens.json"))),
        home,
        token_pointer: fields.token_pointer.unwrap_or_else(|| "/orgs/{key}/token".to_owned()),
        current_org_pointer: fields.current_org_pointer.unwrap_or_else(|| "/current".to_owned()),
        language,
        system_name: system_name.unwrap_or_else(|| "MES".to_owned()),
        tenant_label: tenant_label.unwrap_or_else(|| usual_label.to_owned()),
        hidden_args: fields
            .hidden_args
            .unwrap_or_else(|| vec![credential_field.clone(), tenant_id_field.clone()]),
        credential_field,
        tenant_id_field,
        code_field: text("codeField").unwrap_or_else(|| "code".to_owned()),
        invalid_codes: invalid_codes.unwrap_or_else(|| vec!["401".to_owned()]),
        invalid_code_reasons: top.tolerant("invalidCodeReasons", reasons).unwrap_or_default(),
        login_command: text("loginCommand").unwrap_or_else(|| "mcp-multi-login".to_owned()),
    })
}

fn paths(top: &Section, variables: &Source, strays: &[Stray]) -> Paths {
    let written = match strays.iter().find(|stray| stray.meant == "paths") {
        Some(stray) => Err(stray.problem.clone()),
        None => top.strict("paths", Value::texts),
    };
    let variable =
        ["MCP_BRIDGE_PATHS", "MES_MCP_PATHS"].iter().find_map(|name| overrides::list(variables, name));
    let variable = variable.as_ref().map(Value::texts).transpose();
    Paths { written: or_no_route(top, written), variable: or_no_route(top, variable) }
}

fn or_no_route(top: &Section, paths: Result<Option<Vec<String>>, String>) -> Option<Vec<String>> {
    let problem = match paths {
        Ok(Some(paths)) if paths.is_empty() => "`paths` (MCP_BRIDGE_PATHS) is an empty list".to_owned(),
        Ok(paths) => return paths,
        Err(problem) => problem,
    };
    top.context.warn(format!("no route is reachable until this is corrected: {problem}"));
    Some(Vec::new())
}

/// The name of an injected argument, which must not be that of another.
fn field(value: &Value, other: &str) -> Result<String, String> {
    match value.text()? {
        name if name == other || name == "orgKey" => Err(value.problem(&format!("must not be {name}"))),
        name => Ok(name),
    }
}

fn pointer(value: &Value) -> Result<String, String> {
    Some(value.text()?)
        .filter(|pointer| pointer.starts_with('/'))
        .ok_or_else(|| value.must_be("a JSON Pointer, which starts with a slash"))
}

fn code(value: &Value) -> Result<String, String> {
    match value.digits() {
        Some(digits) => Ok(digits.to_owned()),
        None => value.text().map_err(|_| value.must_be("a whole number or a string")),
    }
}

fn reasons(object: &Value) -> Result<Vec<(String, String)>, String> {
    Entry::all_in(object)?.iter().map(|entry| Ok((entry.name.clone(), entry.value()?.prose()?))).collect()
}

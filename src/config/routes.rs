//! Groups organizations into routes, applies `paths`, and names each route's system.

use std::collections::{HashMap, HashSet};

use super::context::Context;
use super::orgs::{self, Gateway, Place};
use super::section::{Entry, Section};
use super::value::Value;
use super::{Connection, Endpoint, Org, Route};
use crate::ids::{IdVec, OrgId, RouteId};

#[derive(Default)]
pub struct Routing {
    pub routes: IdVec<RouteId, Route>,
    pub orgs: IdVec<OrgId, Org>,
    pub unavailable: Vec<(String, String)>,
    pub sole_org: bool,
    pub has_malformed_org: bool,
    /// Of the organizations that `paths` leaves out too.
    pub names: Vec<String>,
}

impl Routing {
    fn refuse(&mut self, key: &str, problem: String, context: &Context) {
        context.warn(format!("organization {key} is not usable: {problem}"));
        self.unavailable.push((key.to_owned(), problem));
        self.has_malformed_org = true;
    }
}

/// A route as the config has it, whether or not it is usable or selected.
struct Draft {
    place: Place,
    first_key: String,
    /// Set outright, until `name_systems` has run.
    system: Option<String>,
    /// What is wrong with its `system`. Under another name, its tools would escape their patterns.
    problem: Option<String>,
    members: usize,
    selected: bool,
}

#[derive(Default)]
struct Drafts {
    list: Vec<Draft>,
    by_identity: HashMap<String, usize>,
}

impl Drafts {
    /// Counts the organization on its route, and returns the route's place in the list.
    fn join(&mut self, key: &str, place: Place, section: &Section) -> usize {
        let index = *self.by_identity.entry(place.identity()).or_insert(self.list.len());
        if index == self.list.len() {
            self.list.push(Draft {
                place,
                first_key: key.to_owned(),
                system: None,
                problem: None,
                members: 0,
                selected: true,
            });
        }
        let draft = &mut self.list[index];
        draft.members += 1;
        let system = section.strict("system", |value| match (value.text()?, &draft.system) {
            (name, Some(earlier)) if name != *earlier => Err(value.must_be("the same for all on one route")),
            (name, _) => Ok(name),
        });
        match system {
            Ok(system) => draft.system = system.or(draft.system.take()),
            Err(problem) => draft.problem = Some(problem),
        }
        index
    }
}

pub struct Naming<'a> {
    /// `--name`.
    pub instance: Option<&'a str>,
    /// A prefix that is in use already.
    pub reserved: Option<&'a str>,
}

/// A route is served if both select it. `None` selects every route.
pub struct Paths {
    pub written: Option<Vec<String>>,
    pub variable: Option<Vec<String>>,
}

pub fn resolve(top: &Section, gateway: &Gateway, paths: &Paths, naming: &Naming) -> Routing {
    let (mut drafts, mut routing, mut usable) = (Drafts::default(), Routing::default(), Vec::new());
    let (entries, problems) = Entry::gather(top.all(&["orgs"]), Some("key"));
    let written = problems.len() + entries.iter().map(|entry| 1 + entry.rivals.len()).sum::<usize>();
    routing.has_malformed_org = !problems.is_empty();
    for problem in problems {
        top.context.warn(format!("{problem}; it is left out"));
    }
    for entry in &entries {
        match read_org(entry, gateway, &mut drafts) {
            Ok(Some(org)) => usable.push(org),
            Ok(None) => {
                routing.unavailable.push((entry.name.clone(), "it is disabled in the config".to_owned()))
            }
            Err(problem) => routing.refuse(&entry.name, problem, top.context),
        }
    }
    // Entries that cannot be used still show that a route serves more than one tenant.
    let nameless = top.all(&["orgs"]).flat_map(|orgs| orgs.items().unwrap_or_default());
    let has_key = |section: &Section| matches!(section.strict("key", Value::prose), Ok(Some(key)) if Entry::is_name(&key));
    let rivals = entries.iter().flat_map(|entry| entry.rivals.iter().cloned());
    for value in
        rivals.chain(nameless.filter(|value| !Section::of(value).is_ok_and(|section| has_key(&section))))
    {
        let place = Section::of(&value).and_then(|section| Place::of(&value, &section, gateway));
        if let Some(&index) = place.ok().and_then(|place| drafts.by_identity.get(&place.identity())) {
            drafts.list[index].members += 1;
        }
    }
    if let Some(paths) = &paths.written {
        select(&mut drafts.list, paths, top.context);
    }
    // Before the variable applies, so that it cannot rename tools out from under the config's patterns.
    let systems = name_systems(&drafts.list, naming);
    if let Some(paths) = &paths.variable {
        select(&mut drafts.list, paths, top.context);
    }
    let left_out: usize = drafts.list.iter().filter(|draft| !draft.selected).map(|draft| draft.members).sum();
    routing.sole_org =
        written == left_out + 1 && usable.iter().any(|(index, ..)| drafts.list[*index].selected);

    let (mut route_of, mut connection_of) = (HashMap::new(), HashMap::new());
    for (index, org, connection) in usable {
        let draft = &drafts.list[index];
        routing.names.extend(org.name.clone());
        if !draft.selected {
            routing.unavailable.push((org.key, "`paths` (MCP_BRIDGE_PATHS) leaves out its route".to_owned()));
            continue;
        }
        if let Some(problem) = &draft.problem {
            routing.refuse(&org.key, problem.clone(), top.context);
            continue;
        }
        let route = *route_of.entry(index).or_insert_with(|| {
            let system = systems[index].clone();
            routing.routes.push(Route { system, connections: Vec::new(), shared: draft.members > 1 })
        });
        let connection = *connection_of.entry((route, credentials(&connection))).or_insert_with(|| {
            routing.routes[route].connections.push(connection);
            routing.routes[route].connections.len() - 1
        });
        routing.orgs.push(Org { route, connection, ..org });
    }
    routing
}

/// The organization with its draft and connection; `None` if it is turned off.
fn read_org(
    entry: &Entry,
    gateway: &Gateway,
    drafts: &mut Drafts,
) -> Result<Option<(usize, Org, Connection)>, String> {
    let section = Section::of(&entry.value)?;
    let placed = Place::of(&entry.value, &section, gateway).map(|place| {
        let connection = place.connection(&section, gateway);
        (drafts.join(&entry.name, place, &section), connection)
    });
    entry.value()?;
    if section.strict("disabled", Value::flag)? == Some(true) {
        return Ok(None);
    }
    let org = orgs::org(&entry.name, &section)?;
    let (index, connection) = placed?;
    Ok(Some((index, org, connection?)))
}

/// What tells two connections of one route apart.
fn credentials(connection: &Connection) -> Vec<(String, String)> {
    let Endpoint::Http(http) = &connection.endpoint else { return Vec::new() };
    let headers = http.headers.iter().map(|(name, value)| (name.to_ascii_lowercase(), value.clone()));
    headers.chain([(String::new(), http.url.trim_end_matches('/').to_owned())]).collect()
}

fn select(drafts: &mut [Draft], paths: &[String], context: &Context) {
    let wanted: HashSet<&str> = paths.iter().map(|path| path.trim_matches('/')).collect();
    let mut offered = HashSet::new();
    for draft in drafts {
        let selectors = draft.place.selectors();
        if draft.selected {
            draft.selected = selectors.iter().any(|selector| wanted.contains(selector.as_str()));
            offered.extend(selectors);
        }
    }
    for path in paths.iter().filter(|path| !offered.contains(path.trim_matches('/'))) {
        let path = path.split('?').next().unwrap_or_default();
        context.warn(format!(
            "`paths` (MCP_BRIDGE_PATHS) names {path}, which no route that the config serves has; write a whole path or its last segment"
        ));
    }
}

/// Routes that `paths` leaves out take part, so that a pattern means the same tools under any selection.
fn name_systems(drafts: &[Draft], naming: &Naming) -> Vec<String> {
    let instance = naming.instance.filter(|_| drafts.iter().filter(|draft| draft.selected).count() == 1);
    let plain_name = |draft: &Draft| {
        let segment = draft.place.last_segment();
        let stem = segment.strip_suffix("-mcp-server").or(segment.strip_suffix("-api")).unwrap_or(&segment);
        let names = [draft.system.as_deref(), Some(stem), Some(&segment), Some(&draft.first_key)];
        names.into_iter().flatten().find(|name| !name.is_empty()).unwrap_or_default().to_owned()
    };
    let mut names: Vec<String> = drafts.iter().map(plain_name).collect();
    let mut uses: HashMap<String, usize> =
        naming.reserved.map(|name| (name.to_owned(), 1)).into_iter().collect();
    for name in names.iter() {
        *uses.entry(name.clone()).or_default() += 1;
    }
    for (name, draft) in names.iter_mut().zip(drafts) {
        match instance
            .filter(|&name| draft.selected && draft.system.is_none() && Some(name) != naming.reserved)
        {
            Some(instance) => *name = instance.to_owned(),
            None if uses[name] > 1 => {
                while uses.contains_key(name) {
                    *name = format!("{name}-{}", draft.first_key);
                }
                uses.insert(name.clone(), 1);
            }
            None => {}
        }
    }
    names
}

//! MCP Apps. An app's page has its server's own tool names built in, and its host looks them up in
//! `tools/list`. Nothing in a call says that an app made it.

use std::collections::{BTreeMap, BTreeSet};

use super::uris;
use super::view::View;
use crate::catalog::{Place, Target};
use crate::ids::SourceId;
use crate::protocol::envelope;
use crate::protocol::json::{self, Object};
use crate::protocol::keys::{ALWAYS_LOAD, FLAT_UI_URI};
use crate::text;

/// Whether the client shows apps, and some backend has one.
fn are_in_use(view: View) -> bool {
    !view.catalog.with_app().is_empty() && view.client.identity().shows_apps()
}

/// The tools that apps may call by a name that is otherwise unknown, by that name.
fn by_bare_name(view: View<'_>) -> BTreeMap<&str, Vec<Place>> {
    let mut tools = BTreeMap::<_, Vec<_>>::new();
    let sources: BTreeSet<SourceId> = view.catalog.with_app().iter().map(|place| place.source).collect();
    for source in sources {
        for (position, tool) in view.catalog.source(source).reachable() {
            if !tool.marks.is_hidden_from_apps && !view.catalog.is_taken(&tool.name) {
                tools.entry(&*tool.name).or_default().push(Place { source, position });
            }
        }
    }
    tools
}

/// The entries that are listed a second time, for apps.
pub fn copied_entries(view: View) -> Vec<usize> {
    if !are_in_use(view) {
        return Vec::new();
    }
    let unique = by_bare_name(view).into_values().filter(|places| places.len() == 1);
    unique.filter_map(|places| view.catalog.entry_at(places[0])).collect()
}

/// The tool that an app means by this name. If two servers with apps have one, neither is run.
pub fn find_bare(view: View, name: &str) -> Result<Option<Target>, String> {
    let Some(copies) = are_in_use(view).then(|| by_bare_name(view).remove(name)).flatten() else {
        return Ok(None);
    };
    let full_name = |place: &Place| view.catalog.source(place.source).qualify(name);
    match &copies[..] {
        [place] => Ok(view.catalog.entry_at(*place).map(|entry| Target {
            name: full_name(place),
            entry,
            copies: vec![*place],
        })),
        several => Err(format!(
            "Several servers with apps have a tool {name:?}, and the call does not say whose it means, so nothing was run. Hide all but one of {}, or give each server a bridge of its own.",
            text::list(several.iter().map(full_name), 10)
        )),
    }
}

/// Gives a backend's tool the URI under which its app can be read, and says who may call it.
pub fn adapt(view: View, definition: &mut Object, place: Place, is_app_copy: bool) {
    if let Some(uri) = &view.catalog.tool(place).marks.ui_uri
        && uris::is_shared_app(view, place.source, uri)
    {
        let uri = json::quote(&uris::qualify(view.catalog.source(place.source), uri));
        set_ui(definition, "resourceUri", &uri);
        if definition.object("_meta").is_some_and(|meta| meta.get(FLAT_UI_URI).is_some()) {
            envelope::set_meta(definition, FLAT_UI_URI, Some(&uri));
        }
    }
    if is_app_copy {
        set_ui(definition, "visibility", r#"["app"]"#);
        envelope::set_meta(definition, ALWAYS_LOAD, None);
    } else if are_in_use(view)
        && view.catalog.is_for_model(&[place])
        && view.catalog.with_app().iter().all(|app| app.source != place.source)
    {
        keep_from_apps(view, definition);
    }
}

/// To a host all backends are one server, so an app could otherwise call any of them.
pub fn keep_from_apps(view: View, definition: &mut Object) {
    if are_in_use(view) {
        set_ui(definition, "visibility", r#"["model"]"#);
    }
}

fn set_ui(definition: &mut Object, key: &str, raw: &str) {
    let meta = definition.object("_meta").unwrap_or_default();
    let ui = meta.object("ui").unwrap_or_default().with(key, raw).to_json();
    envelope::set_meta(definition, "ui", Some(&ui));
}

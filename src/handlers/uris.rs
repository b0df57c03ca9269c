//! Which server a URI belongs to. It stays as it is unless two servers claim it; then each has it under
//! `bridge://SERVER/URI`, or under `ui://bridge/SERVER/…`, because hosts demand that scheme of an app.

use super::view::View;
use crate::catalog::{Item, Source};
use crate::ids::SourceId;
use crate::protocol::List;
use crate::{percent, text};

const APP_SCHEME: &str = "ui://";

fn encoded_name(source: &Source) -> String {
    percent::encode(&source.name, |byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
}

pub fn qualify(source: &Source, uri: &str) -> String {
    match uri.strip_prefix(APP_SCHEME) {
        Some(rest) => format!("ui://bridge/{}/{rest}", encoded_name(source)),
        None => format!("bridge://{}/{uri}", encoded_name(source)),
    }
}

fn unqualify(source: &Source, shown: &str) -> Option<String> {
    let (scheme, rest) = match shown.strip_prefix("ui://bridge/") {
        Some(rest) => (APP_SCHEME, rest),
        None => ("", shown.strip_prefix("bridge://")?),
    };
    Some([scheme, rest.strip_prefix(&encoded_name(source))?.strip_prefix('/')?].concat())
}

/// Hidden ones too, so that a request for one does not go to another server.
fn items(view: View<'_>, source: SourceId) -> impl Iterator<Item = &Item> {
    [List::Resources, List::Templates]
        .into_iter()
        .flat_map(move |list| view.catalog.source(source).given.items[list as usize].iter())
}

/// Whether a source lists a URI, or names it as a tool's app.
fn claims(view: View, source: SourceId, uri: &str) -> bool {
    let mut apps = view.catalog.with_app().iter().filter(|place| place.source == source);
    apps.any(|&place| view.catalog.tool(place).marks.ui_uri.as_deref() == Some(uri))
        || items(view, source).any(|item| *item.key == *uri)
}

/// Whether another source has an app under the same URI.
pub fn is_shared_app(view: View, source: SourceId, uri: &str) -> bool {
    uri.starts_with(APP_SCHEME)
        && view.catalog.sources().ids().any(|other| other != source && claims(view, other, uri))
}

/// The source of a URI or template, and the URI as that source knows it. The best evidence decides;
/// a tie is refused, since the wrong server's answer would look right.
pub fn locate(view: View, shown: &str) -> Result<(SourceId, String), String> {
    let sources = view.catalog.sources();
    let has_app = |id| view.catalog.with_app().iter().any(|place| place.source == id);
    let offering: Vec<_> =
        sources.ids().filter(|&id| view.offers(id, List::Resources) || has_app(id)).collect();
    let uri = text::shorten(shown, 200);
    let not_found = || format!("Resource not found: {uri}. See resources/list.");
    let allows = |id: SourceId, uri: &str| sources[id].allows_uri(view.catalog.policy(), uri);
    if let Some((id, own)) = offering.iter().find_map(|&id| Some((id, unqualify(&sources[id], shown)?))) {
        return if allows(id, &own) { Ok((id, own)) } else { Err(not_found()) };
    }
    let scheme = shown.split_inclusive(':').next().unwrap_or_default();
    let evidence: [&dyn Fn(SourceId) -> bool; 5] = [
        &|id| offering.len() == 1 || claims(view, id, shown),
        &|id| view.memory.links.came_from(id, shown),
        &|id| sources[id].given.items[List::Templates as usize].iter().any(|template| template.fits(shown)),
        &|id| items(view, id).any(|item| item.key.starts_with(scheme)),
        &|_| true,
    ];
    let mut claimants =
        evidence.iter().map(|claims| offering.iter().copied().filter(|&id| claims(id)).collect::<Vec<_>>());
    let mut claimants = claimants.find(|claimants| !claimants.is_empty()).unwrap_or_default();
    claimants.retain(|&id| allows(id, shown));
    match &claimants[..] {
        [only] => Ok((*only, shown.into())),
        [] if !offering.is_empty() => Err(not_found()),
        [] => Err(format!("Resource not found: {uri}. No server that is up has resources.")),
        several => {
            let choices = text::list(several.iter().map(|&id| qualify(&sources[id], &uri)), 10);
            Err(format!("No single server claims the resource {uri}. Name the one that has it: {choices}"))
        }
    }
}

//! The backends, named for a model, each with what it is for.

use super::view::View;
use crate::catalog::{Source, policy};
use crate::{secrets, text};

const MAX_BYTES: usize = 1_500;

/// Whether a model might have a use for it.
pub fn is_worth_naming(view: View, source: &Source) -> bool {
    match source.has_catalog() {
        true => source.verdicts.iter().any(|verdict| verdict.is_for_model()),
        false => !policy::hides_all(view.catalog.policy(), source),
    }
}

/// The backends from `offset` on, with as much about each as there is room for.
pub fn directory(view: View, offset: usize) -> String {
    let sources: Vec<_> =
        view.catalog.sources().iter().filter(|source| is_worth_naming(view, source)).skip(offset).collect();
    let count_fitting = |lengths: &mut dyn Iterator<Item = usize>| {
        let mut bytes = 0;
        lengths
            .take_while(|length| {
                bytes += length + 2;
                bytes <= MAX_BYTES
            })
            .count()
    };
    let shown = count_fitting(&mut sources.iter().map(|source| source.name.len()));
    let names = text::list(sources.iter().map(|source| &source.name), shown);
    if shown < sources.len() {
        return format!("{names}; for those, search with only offset {}", offset + shown);
    }
    let purposes: Vec<_> = sources.iter().map(|source| purpose(view, source)).collect();
    for max_chars in [160, 70, 30] {
        let line = |(source, purpose): (&&Source, &String)| match purpose.is_empty() {
            true => source.name.clone(),
            false => format!("{} ({})", source.name, text::one_line(&text::shorten(purpose, max_chars))),
        };
        let lines: Vec<_> = sources.iter().zip(&purposes).map(line).collect();
        if count_fitting(&mut lines.iter().map(String::len)) == lines.len() {
            return lines.join("; ");
        }
    }
    names
}

/// What the config says a backend is for; or else its organizations, or its own word, and some of its tools.
fn purpose(view: View, source: &Source) -> String {
    const EXAMPLES: usize = 3;
    let purpose = source.description.clone().unwrap_or_else(|| {
        let orgs = text::list(view.orgs_of(source).filter_map(|org| org.name.as_ref()), EXAMPLES);
        let own = source.own_description.clone().filter(|_| source.route().is_none());
        let parts = [own.unwrap_or(orgs), source.examples(EXAMPLES).join(", ")];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(": ")
    });
    secrets::known().mask(&purpose).into_owned()
}

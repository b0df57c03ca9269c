//! What a name in a call or a result is likely to mean, however it is spelt.

use crate::text;

const STEMS: [&str; 6] = ["org", "organization", "organisation", "tenant", "组织", "租户"];

/// The name in lower case and without punctuation, so that `org_id` and `orgId` are one.
pub fn letters(name: &str) -> impl Iterator<Item = char> + Clone {
    name.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).take(64)
}

/// Allocates nothing, since every parameter of every tool is asked about.
fn has_stem_and(name: &str, endings: &[&str]) -> bool {
    STEMS.iter().any(|stem| {
        let mut rest = letters(name);
        stem.chars().all(|letter| rest.next() == Some(letter))
            && endings.iter().any(|ending| rest.clone().eq(ending.chars()))
    })
}

/// Whether a model that wrote this name probably meant `orgKey`.
pub fn resembles_org_key(name: &str) -> bool {
    let word: Vec<char> = letters(name).collect();
    has_stem_and(name, &["", "key", "code", "name"])
        || text::edit_distance(&word, &['o', 'r', 'g', 'k', 'e', 'y'], 1).is_some()
}

/// Whether this is a usual name for a tenant's id.
pub fn resembles_tenant_id(name: &str) -> bool {
    has_stem_and(name, &["id", "ids"])
}

//! The parts of a document, and what a word is worth in each.

#[derive(Clone, Copy, PartialEq)]
pub enum Field {
    Name,
    Keyword,
    Param,
    /// The description's first sentence.
    Opening,
    /// The rest of the description.
    Body,
}

pub const FIELDS: usize = Field::Body as usize + 1;

/// What one occurrence is worth in each field, in the order of `Field`, given the fields' lengths in words.
///
/// The usual lengths are fixed, not averaged over the catalog, so that no group's weights depend on another's.
pub fn field_weights([name, _, params, opening, body]: [f32; FIELDS]) -> [f32; FIELDS] {
    let diluted = |len: f32, usual: f32, effect: f32| 1.0 - effect + effect * len / usual;
    [
        3.8 / diluted(name, 3.0, 0.35),
        3.8,
        // The floors keep a word among a few parameters between one in the name and one in the description.
        2.1 / diluted(params.max(4.0), 4.0, 0.8),
        1.8 / diluted(opening.max(4.0), 8.0, 0.2),
        0.8 / diluted(opening + body, 25.0, 0.7),
    ]
}

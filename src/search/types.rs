//! What goes into the index, and what comes out.

#[derive(Default)]
pub struct Document<'a> {
    /// The bare tool name.
    pub name: &'a str,
    pub description: &'a str,
    /// Parameter names, with spaces between them.
    pub params: &'a str,
    pub keywords: &'a [&'a str],
    /// Parameter descriptions and allowed values.
    pub details: &'a str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct DocId {
    pub group: usize,
    pub position: usize,
}

pub struct Query<'a> {
    pub text: &'a str,
    /// Only documents that hold every word.
    pub all_words: bool,
    pub limit: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Hit {
    pub entry: usize,
    /// The entry's best document. Of equals, the one in the lowest group.
    pub doc: DocId,
}

pub struct Found {
    /// Best first.
    pub hits: Vec<Hit>,
    /// Whether there are hits beyond the limit.
    pub more: bool,
    /// Each word as typed, and the word that was searched in its place.
    pub corrections: Vec<(String, String)>,
}

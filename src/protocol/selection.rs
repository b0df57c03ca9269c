//! Paths such as `data.list[].id`, and the parts of a JSON value that they keep.

use super::json::{self, MAX_DEPTH, Object};
use crate::text;

const MAX_PATHS: usize = 64;

#[derive(PartialEq)]
pub struct Paths(Vec<Path>);

#[derive(PartialEq)]
struct Path {
    text: String,
    /// A key, or `None` for every item of an array.
    steps: Vec<Option<String>>,
}

pub struct Selected {
    /// `None` if no path matched.
    pub json: Option<String>,
    /// The paths that matched nothing.
    pub missed: Vec<String>,
}

impl Paths {
    /// From a raw list of paths, or one alone. Models also write the list as a string.
    pub fn from_json(raw: &str) -> Result<Paths, String> {
        let text = json::string(raw).filter(|text| json::items(text).is_some_and(|list| !list.is_empty()));
        let paths = json::one_or_many(text.as_deref().unwrap_or(raw).trim_ascii_start());
        let paths: Option<Vec<_>> =
            paths.into_iter().map(|path| json::string(path).map(String::from)).collect();
        Paths::new(paths.unwrap_or_default())
    }

    pub fn new(paths: Vec<String>) -> Result<Paths, String> {
        if !(1..=MAX_PATHS).contains(&paths.len()) {
            return Err(format!("select takes 1 to {MAX_PATHS} paths, such as data.list[].id"));
        }
        let parse = |text: String| match steps(&text) {
            Some(steps) => Ok(Path { text, steps }),
            None => Err(format!(
                "{:?} is not a path for select. Write up to {MAX_DEPTH} keys with dots between them, and [] for every item of an array, as in data.list[].id; there are no indexes, wildcards or filters",
                text::shorten(&text, 100)
            )),
        };
        paths.into_iter().map(parse).collect::<Result<_, _>>().map(Paths)
    }

    /// Selects from the first of these valid JSON texts that most paths match.
    pub fn apply(&self, documents: &[impl AsRef<str>]) -> Selected {
        let mut best = Selected { json: None, missed: self.0.iter().map(|path| path.text.clone()).collect() };
        let all: Vec<usize> = (0..self.0.len()).collect();
        for document in documents {
            let mut matched = vec![false; all.len()];
            let json = self.pick(document.as_ref(), &all, 0, &mut matched);
            let missed = self.0.iter().zip(matched).filter(|(_, matched)| !matched);
            let missed: Vec<_> = missed.map(|(path, _)| path.text.clone()).collect();
            if missed.len() < best.missed.len() {
                best = Selected { json, missed };
            }
            if best.missed.is_empty() {
                break;
            }
        }
        best
    }

    /// `paths` are those whose first `depth` steps lead to this value.
    fn pick(&self, raw: &str, paths: &[usize], depth: usize, matched: &mut [bool]) -> Option<String> {
        let following = |step: Option<&str>| -> Vec<usize> {
            let takes_step =
                |&path: &usize| self.0[path].steps.get(depth).is_some_and(|own| own.as_deref() == step);
            paths.iter().copied().filter(takes_step).collect()
        };
        let mut is_whole = false;
        for &path in paths.iter().filter(|&&path| self.0[path].steps.len() == depth) {
            (matched[path], is_whole) = (true, true);
        }
        if is_whole && paths.iter().all(|&path| matched[path]) {
            return Some(json::readable(raw));
        }
        let picked = if let Some(object) = Object::parse(raw) {
            let mut picked = Object::new();
            for (key, value) in object.iter() {
                let paths = following(Some(&key));
                if !paths.is_empty()
                    && let Some(value) = self.pick(value, &paths, depth + 1, matched)
                {
                    picked.push(&key, value);
                }
            }
            Some(picked.to_json())
        } else if let paths @ [_, ..] = &following(None)[..]
            && let Some(items) = json::items(raw)
        {
            // An empty list is an answer, not a wrong path.
            for &path in paths.iter().filter(|_| items.is_empty()) {
                matched[path] = true;
            }
            // Every item keeps its place.
            let pick = |item| self.pick(item, paths, depth + 1, matched).unwrap_or_else(|| "null".into());
            Some(json::array(items.into_iter().map(pick)))
        } else {
            (raw == "null").then(|| raw.into())
        };
        if is_whole { Some(json::readable(raw)) } else { picked }
    }
}

fn steps(path: &str) -> Option<Vec<Option<String>>> {
    let mut steps = Vec::new();
    for (place, part) in path.split('.').enumerate() {
        let key = part.trim_end_matches("[]");
        let is_root_array = place == 0 && key.is_empty() && !part.is_empty();
        if key.contains(['[', ']']) || key == "*" || key.is_empty() && !is_root_array {
            return None;
        }
        steps.extend((!is_root_array).then(|| Some(key.into())));
        steps.extend(std::iter::repeat_n(None, (part.len() - key.len()) / 2));
    }
    (steps.len() <= MAX_DEPTH).then_some(steps)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Random;

    #[test]
    fn any_paths_give_valid_json_from_which_they_select_the_same() {
        let document =
            r#"{"a": [{"a": 1, "b": [[2], []]}, null, {"b": {"é": 1.50}}], "b": {"a": []}, "é": "x"}"#;
        let (mut random, mut matches) = (Random(1), 0);
        for _ in 0..5_000 {
            let paths = (0..=random.below(2))
                .map(|_| random.text(&["a", "b", ".a", ".b", "[]", "[]", "é", ".", "["], 4));
            let Ok(selection) = Paths::new(paths.collect()) else { continue };
            let Selected { json: Some(once), missed } = selection.apply(&[document]) else { continue };
            assert!(json::is_valid(&once), "{once}");
            let twice = selection.apply(&[&once]);
            assert_eq!((twice.json, twice.missed), (Some(once), missed));
            matches += 1;
        }
        assert!(matches > 100);
    }
}

//! README.md and the pages under docs/: their commands run as shown, and their links lead somewhere.

#[cfg(unix)]
mod commands;
mod links;

use std::fs;
use std::path::{Path, PathBuf};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn pages() -> Vec<PathBuf> {
    let docs = fs::read_dir(Path::new(ROOT).join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let mut pages: Vec<_> = docs.filter(|path| path.extension().is_some_and(|end| end == "md")).collect();
    pages.push(Path::new(ROOT).join("README.md"));
    pages.sort();
    pages
}

/// A fenced block, or the prose between two.
#[derive(Default)]
struct Block {
    /// What follows the opening backticks. Prose has none.
    fence: Option<String>,
    /// Without the fence's own indentation.
    text: String,
}

fn blocks(page: &Path) -> Vec<Block> {
    let (mut blocks, mut block, mut indent) = (Vec::new(), Block::default(), String::new());
    for line in fs::read_to_string(page).unwrap().lines() {
        if let Some(info) = line.trim_start().strip_prefix("```") {
            let fence = block.fence.is_none().then(|| info.to_owned());
            indent = if fence.is_some() {
                " ".repeat(line.len() - line.trim_start().len())
            } else {
                String::new()
            };
            blocks.push(std::mem::replace(&mut block, Block { fence, text: String::new() }));
        } else {
            block.text.extend([line.strip_prefix(&indent).unwrap_or(line), "\n"]);
        }
    }
    assert!(block.fence.is_none(), "{}: a fence is not closed", page.display());
    blocks.push(block);
    blocks
}

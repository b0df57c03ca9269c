//! Every relative link names a file, and a heading that it has.

use std::path::Path;

use super::{blocks, pages};

fn prose(page: &Path) -> String {
    blocks(page).into_iter().filter(|block| block.fence.is_none()).map(|block| block.text).collect()
}

/// As GitHub makes it.
fn anchor(heading: &str) -> String {
    let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
    words.chars().filter(|&letter| letter.is_alphanumeric() || "-_".contains(letter)).collect()
}

fn resolves(page: &Path, link: &str) -> bool {
    let (file, wanted) = link.split_once('#').unwrap_or((link, ""));
    let target = if file.is_empty() { page.into() } else { page.with_file_name(file) };
    let is_wanted = |line: &str| line.starts_with('#') && anchor(line) == wanted;
    target.exists() && (wanted.is_empty() || prose(&target).lines().any(is_wanted))
}

#[test]
fn relative_links_and_their_anchors_resolve() {
    let (mut count, mut broken) = (0, Vec::new());
    for page in pages() {
        let outside_code: String = prose(&page).split('`').step_by(2).collect();
        for rest in outside_code.split("](").skip(1) {
            let link = rest.split(')').next().unwrap();
            if !link.contains("://") {
                count += 1;
                if !resolves(&page, link) {
                    broken.push(format!("{}: {link}", page.display()));
                }
            }
        }
    }
    assert!(count > 0 && broken.is_empty(), "of {count} links, these are broken: {broken:#?}");
}

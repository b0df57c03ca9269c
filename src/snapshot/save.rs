//! The `snapshot` command's write, the only one that accepts a change.

use std::collections::BTreeSet;
use std::path::Path;

use super::folder::{Folder, fixture_name};
use super::{Inventory, config_file};
use crate::log::{self, Level};

/// Makes the folder, which `prepare` has accepted, a snapshot of the inventory. Recorded calls stay, and so
/// do the tools of a backend that is down.
pub fn save(path: &Path, inventory: &Inventory) -> Result<(), String> {
    if inventory.backends.iter().all(|backend| backend.tools.is_none()) {
        return Ok(());
    }
    let folder = Folder::open_for_writing(path, false)?;
    let present: BTreeSet<&str> = inventory
        .backends
        .iter()
        .filter(|backend| backend.tools.is_some() || folder.backends.contains(&backend.name))
        .map(|backend| backend.name.as_str())
        .collect();
    let config = config_file::narrow(&inventory.config, |name| present.contains(name));
    // Before any write, so that a refusal leaves the folder as it was.
    let update = config_file::plan(&folder, &config)?;
    for backend in &inventory.backends {
        let Some(tools) = &backend.tools else { continue };
        let mut saved = folder.read(&backend.name)?;
        let mut is_changed = saved.tools.as_ref() != Some(tools);
        for (key, raw) in &backend.members {
            is_changed |= saved.set_member(key, raw.as_deref());
        }
        if is_changed {
            saved.tools = Some(tools.clone());
            folder.write(
                &fixture_name(&backend.name),
                &saved.text_with(&saved.calls),
                !saved.calls.is_empty(),
            )?;
        }
    }
    if let Some(key) = &inventory.default_org {
        folder.settle_default_org(key)?;
    }
    let Some(update) = update else { return Ok(()) };
    // A config that may have been edited may name a fixture that a person wrote.
    let removes_files = update.backup.is_none();
    update.write(&folder)?;
    for gone in folder.backends.iter().filter(|name| !present.contains(name.as_str())) {
        let path = folder.fixture_path(gone);
        if removes_files && folder.read(gone).is_ok_and(|saved| saved.calls.is_empty()) {
            let _ = std::fs::remove_file(path);
        } else {
            let text = format!("{gone} has left the snapshot; its file {} stays", path.display());
            log::write(Level::Warn, None, &text);
        }
    }
    Ok(())
}

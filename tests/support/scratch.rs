//! A folder that is removed when dropped, and programs that see it as their whole world.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{env, fs, process};

pub struct Scratch(PathBuf);

impl Scratch {
    pub fn new() -> Scratch {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let name = format!("mcp-bridge-{}-{}", process::id(), COUNT.fetch_add(1, Ordering::Relaxed));
        let root = env::temp_dir().join(name);
        // A killed run with the same process id may have left one behind.
        let _ = fs::remove_dir_all(&root);
        fs::create_dir_all(&root).unwrap();
        // As programs will report it: macOS's temporary folder is behind a link, and Windows's may have a short name.
        let real = root.canonicalize().unwrap();
        Scratch(real.to_str().unwrap().trim_start_matches(r"\\?\").into())
    }

    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.0.join(relative)
    }

    /// Writes a file, and the folders above it.
    pub fn write(&self, relative: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    /// A program that starts here, with this as its home, `cache/` as its cache folder, and none of the
    /// caller's variables (proxies, above all) but those that any process needs.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let needed = ["PATH", "PATHEXT", "SystemRoot", "ComSpec", "TEMP", "LLVM_PROFILE_FILE"];
        let mut command = Command::new(program);
        command.current_dir(&self.0).env_clear();
        command.envs(needed.iter().filter_map(|name| Some((name, env::var_os(name)?))));
        command.env("HOME", &self.0).env("USERPROFILE", &self.0);
        command.env("XDG_CACHE_HOME", self.path("cache")).env("LOCALAPPDATA", self.path("cache"));
        command
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.0);
    }
}

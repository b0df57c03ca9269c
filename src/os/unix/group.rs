//! Process groups, and the watchdog that stops them when the bridge cannot.
//!
//! The watchdog is this program run again. It reads `+GROUP` and `-GROUP` lines from a pipe, whose end
//! means that the bridge is gone, however it went.

use std::collections::BTreeSet;
use std::ffi::c_int;
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{self, Child, Command, Stdio};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::{env, mem};

use super::signals::{SIGKILL, SIGTERM};
use crate::{log, os};

/// Its `argv[0]`. It does not hold the bridge's name, so that killing the bridge by name spares it.
const WATCHDOG: &str = "mcp-watchdog";

unsafe extern "C" {
    safe fn kill(process: c_int, signal: c_int) -> c_int;
}

struct Watch {
    groups: BTreeSet<c_int>,
    watchdog: Option<Child>,
}

static WATCH: Mutex<Watch> = Mutex::new(Watch { groups: BTreeSet::new(), watchdog: None });
/// Unset in a program that would not become the watchdog, such as the unit tests.
static OWN_NAME: OnceLock<PathBuf> = OnceLock::new();

fn watch() -> MutexGuard<'static, Watch> {
    WATCH.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn init() {
    let name = env::args_os().next().unwrap_or_default();
    if name != WATCHDOG {
        OWN_NAME.get_or_init(|| name.into());
        return;
    }
    let mut groups = BTreeSet::new();
    for change in io::stdin().lines().map_while(Result::ok).filter_map(|line| line.parse::<c_int>().ok()) {
        match change {
            2.. => groups.insert(change),
            _ => groups.remove(&change.saturating_neg()),
        };
    }
    os::stop(groups.into_iter().map(Group).collect(), os::CLOSE_GRACE);
    process::exit(0);
}

impl Watch {
    /// Starts a watchdog for the first child, and another if someone has killed it.
    fn ensure_watchdog(&mut self) {
        let Some(own_name) = OWN_NAME.get() else { return };
        if self.watchdog.as_mut().is_some_and(|watchdog| matches!(watchdog.try_wait(), Ok(None))) {
            return;
        }
        // The first path outlives an upgrade of the file; the last serves where there is no /proc.
        let paths = [Some("/proc/self/exe".into()), env::current_exe().ok(), Some(own_name.clone())];
        self.watchdog = paths.into_iter().flatten().find_map(|path| start_watchdog(path).ok());
        if self.watchdog.is_none() {
            let warning = "cannot run this program again as a watchdog, so children would survive a SIGKILL \
                           of the bridge; start the bridge by its absolute path";
            log::write(log::Level::Warn, None, warning);
        }
        self.groups.iter().for_each(|&group| self.tell(group));
    }

    fn tell(&self, change: c_int) {
        if let Some(mut pipe) = self.watchdog.as_ref().and_then(|watchdog| watchdog.stdin.as_ref()) {
            // A dead watchdog is replaced at the next start of a child.
            let _ = pipe.write_all(format!("{change:+}\n").as_bytes());
        }
    }
}

fn start_watchdog(path: PathBuf) -> io::Result<Child> {
    let mut command = Command::new(path);
    command.arg0(WATCHDOG).env_clear().process_group(0);
    // Pipes that are closed at once stand in for /dev/null, which a chroot may lack.
    let mut watchdog = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    (watchdog.stdout, watchdog.stderr) = (None, None);
    Ok(watchdog)
}

/// A child and everything that it starts.
pub struct Group(c_int);

/// Starts the command in a group of its own. Its stdin, if piped, never blocks a writer.
pub fn spawn(command: &mut Command) -> io::Result<(Child, Group)> {
    // macOS cannot make a pipe close-on-exec atomically, so one child could inherit another's.
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = (!super::LINUX).then(|| ONE_AT_A_TIME.lock());
    watch().ensure_watchdog();
    let child = command.process_group(0).spawn()?;
    let group = child.id().cast_signed();
    let mut watch = watch();
    watch.tell(group);
    watch.groups.insert(group);
    if let Some(stdin) = &child.stdin {
        super::set_nonblocking(stdin.as_raw_fd());
        super::enlarge_pipe(stdin.as_raw_fd());
    }
    if let Some(stdout) = &child.stdout {
        super::enlarge_pipe(stdout.as_raw_fd());
    }
    Ok((child, Group(group)))
}

impl Group {
    pub fn is_alive(&self) -> bool {
        kill(-self.0, 0) == 0
    }

    pub fn terminate(&self) {
        kill(-self.0, SIGTERM);
    }

    pub fn kill(&self) {
        kill(-self.0, SIGKILL);
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        let mut watch = watch();
        watch.groups.remove(&self.0);
        watch.tell(-self.0);
    }
}

pub fn kill_all() {
    for group in mem::take(&mut watch().groups) {
        kill(-group, SIGKILL);
    }
}

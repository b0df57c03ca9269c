//! Process groups, and the watchdog that stops them when the bridge cannot.
//!
//! The watchdog is this program run again. It reads lines from a pipe, whose end means that the bridge is
//! gone, however it went: `?GROUP` from a child that is about to start, then from the bridge `+GROUP` if it
//! did start or `?0` if not, and `-GROUP` when the group has ended.

use std::collections::BTreeSet;
use std::ffi::c_int;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{self, Child, ChildStdin, Command, Stdio};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;
use std::{env, thread};

use super::limits;
use super::signals::{SIGKILL, SIGTERM};
use crate::log;
use crate::os::stopping::{CLOSE_GRACE, Step, Stopping};
use crate::threads::lock;

/// Its `argv[0]`. It does not hold the bridge's name, so that killing the bridge by name spares it.
const WATCHDOG_NAME: &str = "mcp-watchdog";

unsafe extern "C" {
    safe fn kill(process: c_int, signal: c_int) -> c_int;
}

struct Watched {
    groups: BTreeSet<c_int>,
    pipe: Option<Arc<ChildStdin>>,
}

static WATCHED: Mutex<Watched> = Mutex::new(Watched { groups: BTreeSet::new(), pipe: None });
/// Locked for the whole of a start, so that there is one `?GROUP` at a time.
static WATCHDOG: Mutex<Option<Child>> = Mutex::new(None);
/// Unset in a program that would not become the watchdog, such as the unit tests.
static OWN_NAME: OnceLock<PathBuf> = OnceLock::new();

pub fn init() {
    let name = env::args_os().next().unwrap_or_default();
    if name == WATCHDOG_NAME {
        run_watchdog();
    }
    OWN_NAME.get_or_init(|| name.into());
}

fn run_watchdog() -> ! {
    let (mut groups, mut starting) = (BTreeSet::new(), 0);
    for line in io::stdin().lines().map_while(Result::ok) {
        let Some((sign, Ok(group))) = line.split_at_checked(1).map(|(sign, rest)| (sign, rest.parse()))
        else {
            continue;
        };
        match sign {
            "?" => starting = group,
            "+" => {
                groups.insert(group);
                starting = 0;
            }
            _ => _ = groups.remove(&group),
        }
    }
    groups.insert(starting);
    // To `kill`, 0 and 1 would mean far more than one group.
    let groups = groups.into_iter().filter(|&group: &c_int| group > 1);
    let mut left: Vec<_> =
        groups.map(|group| (Group(group), Stopping::new(Instant::now(), CLOSE_GRACE))).collect();
    while !left.is_empty() {
        thread::sleep(Stopping::INTERVAL);
        left.retain_mut(|(group, stopping)| group.keep_stopping(stopping, Instant::now()));
    }
    process::exit(0);
}

/// Allocates nothing, so it is safe after `fork`. A dead watchdog is replaced at the next start of a child.
fn tell(pipe: &Option<Arc<ChildStdin>>, sign: char, group: c_int) {
    let mut line = io::Cursor::new([0; 16]);
    if let (Some(mut pipe), Ok(())) = (pipe.as_deref(), writeln!(line, "{sign}{group}")) {
        let _ = pipe.write_all(&line.get_ref()[..line.position() as usize]);
    }
}

/// Starts a watchdog for the first child, and another if someone has killed it.
fn ensure_watchdog(watchdog: &mut Option<Child>) {
    let Some(own_name) = OWN_NAME.get() else { return };
    if watchdog.as_mut().is_some_and(|watchdog| matches!(watchdog.try_wait(), Ok(None))) {
        return;
    }
    // The first path outlives an upgrade of the file; the last serves where there is no /proc.
    let paths = [Some("/proc/self/exe".into()), env::current_exe().ok(), Some(own_name.clone())];
    *watchdog = paths.into_iter().flatten().find_map(|path| start_watchdog(path).ok());
    if watchdog.is_none() {
        let warning = "cannot run this program again as a watchdog, so children would survive a SIGKILL \
                       of the bridge; start the bridge by its absolute path";
        log::write(log::Level::Warn, None, warning);
    }
    let mut watched = lock(&WATCHED);
    watched.pipe = watchdog.as_mut().and_then(|watchdog| watchdog.stdin.take()).map(Arc::new);
    for &group in &watched.groups {
        tell(&watched.pipe, '+', group);
    }
}

fn start_watchdog(path: PathBuf) -> io::Result<Child> {
    let mut command = Command::new(path);
    command.arg0(WATCHDOG_NAME).env_clear().process_group(0);
    // Pipes that are closed at once stand in for /dev/null, which a chroot may lack.
    let mut watchdog = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    (watchdog.stdout, watchdog.stderr) = (None, None);
    Ok(watchdog)
}

/// A child and everything that it starts.
pub struct Group(c_int);

/// Starts the command in a group of its own. Its exit shows in `Poller::wait`.
pub fn spawn(command: &mut Command) -> io::Result<(Child, Group)> {
    let mut watchdog = lock(&WATCHDOG);
    ensure_watchdog(&mut watchdog);
    let pipe = lock(&WATCHED).pipe.clone();
    // The child names itself to the watchdog, since the bridge may be killed before it could.
    let before_exec = move || {
        tell(&pipe, '?', process::id().cast_signed());
        limits::restore();
        Ok(())
    };
    // SAFETY: the closure takes no lock and allocates nothing; it calls `getpid`, `write` and `setrlimit`.
    let spawned = unsafe { command.process_group(0).pre_exec(before_exec) }.spawn();
    let mut watched = lock(&WATCHED);
    let child = spawned.inspect_err(|_| tell(&watched.pipe, '?', 0))?;
    let group = child.id().cast_signed();
    tell(&watched.pipe, '+', group);
    watched.groups.insert(group);
    Ok((child, Group(group)))
}

impl Group {
    /// Takes the step that is due. False once the group is gone, or out of reach: its number may then be
    /// given to a stranger, so it must be dropped.
    pub fn keep_stopping(&self, stopping: &mut Stopping, now: Instant) -> bool {
        let signal = match stopping.next_step(now) {
            Step::Wait => 0,
            Step::Terminate => SIGTERM,
            Step::Kill => SIGKILL,
            Step::GiveUp => return false,
        };
        kill(-self.0, signal) == 0
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        let mut watched = lock(&WATCHED);
        watched.groups.remove(&self.0);
        tell(&watched.pipe, '-', self.0);
    }
}

//! One running program: its pipes, its exit, and the stopping of all that it started.

use std::io;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use super::lookup;
use crate::config::Program;
use crate::os::{self, Group, Reader, Stopping, Writer};

pub struct Process {
    child: Child,
    /// `None` once the whole group is gone.
    group: Option<Group>,
    pub stdin: Option<Writer>,
    pub stdout: Option<Reader>,
    pub stderr: Option<Reader>,
    exit: Option<Exit>,
    stopping: Option<Stopping>,
}

#[derive(Clone)]
pub struct Exit {
    pub success: bool,
    /// Such as `exit status 1`.
    pub status: String,
    pub at: Instant,
}

impl Process {
    /// Blocks while the program is looked up and loaded. The error has the cause and the remedy.
    pub fn spawn(program: &Program, has_input: bool) -> Result<Process, String> {
        let mut command = lookup::command(program)?;
        command.stdin(if has_input { Stdio::piped() } else { Stdio::null() });
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        let spawned = os::spawn(&mut command).and_then(|(mut child, group)| {
            Ok(Process {
                stdin: child.stdin.take().map(Writer::new).transpose()?,
                stdout: child.stdout.take().map(Reader::for_messages).transpose()?,
                stderr: child.stderr.take().map(Reader::new).transpose()?,
                child,
                group: Some(group),
                exit: None,
                stopping: None,
            })
        });
        spawned.map_err(|error| {
            format!("{} could not be started ({error}); {}", command.get_program().display(), remedy(&error))
        })
    }

    pub fn exit(&self) -> Option<&Exit> {
        self.exit.as_ref()
    }

    /// Whether it and everything that it started have ended.
    pub fn is_gone(&self) -> bool {
        self.group.is_none()
    }

    pub fn is_stopping(&self) -> bool {
        self.stopping.is_some()
    }

    /// Has the group terminated, and then killed, unless it ends by itself within `grace`.
    pub fn stop(&mut self, now: Instant, grace: Duration) {
        self.stopping.get_or_insert_with(|| Stopping::new(now, grace));
    }

    /// Looks for its exit, and takes the next step in stopping it.
    pub fn supervise(&mut self, now: Instant) {
        if self.exit.is_none()
            && let Ok(Some(status)) = self.child.try_wait()
        {
            let text = status.code().map_or(status.to_string(), |code| format!("exit status {code}"));
            self.exit = Some(Exit { success: status.success(), status: text, at: now });
            // What it has left behind must not hold up its successor.
            self.stop(now, Duration::ZERO);
        }
        if let (Some(group), Some(stopping)) = (&self.group, &mut self.stopping)
            && !group.keep_stopping(stopping, now)
        {
            self.group = None;
            if self.exit.is_none() {
                // It may have ended since the look above.
                self.supervise(now);
                self.exit.get_or_insert(Exit { success: false, status: "an unknown status".into(), at: now });
            }
        }
    }
}

fn remedy(error: &io::Error) -> &'static str {
    match error.kind() {
        io::ErrorKind::InvalidInput if cfg!(windows) => {
            "no argument may hold NUL, and none of a .cmd or .bat file a line break"
        }
        _ if cfg!(windows) => {
            "`command` must be an .exe, .cmd or .bat file that runs from a shell; a script goes in `args`"
        }
        io::ErrorKind::NotFound => "the interpreter that its first line names is missing",
        io::ErrorKind::WouldBlock | io::ErrorKind::OutOfMemory => {
            "raise the limit on processes (ulimit -u) or memory"
        }
        _ if os::is_out_of_descriptors(error) => "raise the hard limit on open files (ulimit -Hn)",
        _ => "check that it runs from a shell",
    }
}

//! Starts a program away from the loop, and sees that nothing of it is left.

use std::io;
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, SyncSender};
use std::sync::{Condvar, Mutex};
use std::time::Duration;

use super::lookup;
use super::threads::{self, lock};
use crate::config::Program;
use crate::os;

static LIVING: Mutex<usize> = Mutex::new(0);
static ONE_ENDED: Condvar = Condvar::new();

/// Counts a group from before its start until it is gone.
struct Living;

impl Living {
    fn new() -> Living {
        *lock(&LIVING) += 1;
        Living
    }
}

impl Drop for Living {
    fn drop(&mut self) {
        *lock(&LIVING) -= 1;
        ONE_ENDED.notify_all();
    }
}

/// For the exit, after every link and run is dropped: returns as soon as all groups are gone.
pub fn wait_for_children() {
    drop(ONE_ENDED.wait_timeout_while(lock(&LIVING), Duration::from_secs(3), |living| *living > 0));
}

/// Asks for the group to be stopped. Never blocks.
#[derive(Clone)]
pub struct Stopper(SyncSender<()>);

impl Stopper {
    pub fn stop(&self) {
        // A full or closed channel means that someone has asked already.
        let _ = self.0.try_send(());
    }
}

/// Starts the program and calls `attend` on a thread of its own, which must wait for the child. Stopping
/// happens on another, so it works whatever `attend` is blocked on. A server gets a piped stdin, and time to
/// notice that it was closed.
pub fn start(
    program: Program,
    is_server: bool,
    attend: impl FnOnce(Result<Child, String>, Stopper) + Send + 'static,
) -> Stopper {
    let (sender, asked) = mpsc::sync_channel(1);
    let (stopper, own_stopper, living) = (Stopper(sender.clone()), Stopper(sender), Living::new());
    threads::start("child keeper", move || {
        let (child, group) = match launch(&program, is_server) {
            Ok(started) => started,
            Err(cause) => {
                drop(living);
                return attend(Err(cause), own_stopper);
            }
        };
        if threads::start("child", move || attend(Ok(child), own_stopper)) {
            let _ = asked.recv();
        }
        os::stop(vec![group], if is_server { os::CLOSE_GRACE } else { Duration::ZERO });
        drop(living);
    });
    stopper
}

fn launch(program: &Program, is_server: bool) -> Result<(Child, os::Group), String> {
    let mut command = lookup::command(program)?;
    command.stdin(if is_server { Stdio::piped() } else { Stdio::null() });
    os::spawn(command.stdout(Stdio::piped()).stderr(Stdio::piped())).map_err(|error| {
        let remedy = match error.kind() {
            io::ErrorKind::NotFound => "the interpreter that its first line names is missing",
            _ => "check that it runs from a shell",
        };
        format!("{} could not be started ({error}); {remedy}", command.get_program().display())
    })
}

/// Waits for the child, has what it left behind stopped, and says whether it succeeded and how it ended.
pub fn finish(mut child: Child, stopper: &Stopper) -> (bool, String) {
    let status = child.wait();
    stopper.stop();
    match status {
        Ok(status) => {
            (status.success(), status.code().map_or(status.to_string(), |code| format!("exit status {code}")))
        }
        Err(error) => (false, format!("an unknown status ({error})")),
    }
}

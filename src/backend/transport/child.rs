//! Starts a program away from the loop, and sees that nothing of it is left.

use std::io;
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, SyncSender};
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use super::feed::Feed;
use super::lookup;
use super::threads::{self, lock};
use crate::config::Program;
use crate::os;

static LIVING: Mutex<Vec<Stopper>> = Mutex::new(Vec::new());
static ONE_ENDED: Condvar = Condvar::new();

/// Lists a group from before its start until it is gone.
struct Living(Stopper);

impl Living {
    fn new(stopper: &Stopper) -> Living {
        os::STOP_CHILDREN.get_or_init(|| || lock(&LIVING).iter().for_each(Stopper::stop));
        lock(&LIVING).push(stopper.clone());
        Living(stopper.clone())
    }
}

impl Drop for Living {
    fn drop(&mut self) {
        lock(&LIVING).retain(|other| !Arc::ptr_eq(&other.0, &self.0.0));
        ONE_ENDED.notify_all();
    }
}

/// For the exit, after every link and run is dropped: returns as soon as all groups are gone.
pub fn wait_for_children() {
    drop(ONE_ENDED.wait_timeout_while(lock(&LIVING), os::STOP_TIME, |living| !living.is_empty()));
}

/// Asks for the group to be stopped. Never blocks.
#[derive(Clone)]
pub struct Stopper(Arc<SyncSender<()>>);

impl Stopper {
    pub fn stop(&self) {
        // A full or closed channel means that someone has asked already.
        let _ = self.0.try_send(());
    }
}

/// Starts the program and calls `attend` on a thread of its own, which must wait for the child. Stopping
/// happens on another, so it works whatever `attend` is blocked on. A child with a `feed` gets time to notice
/// that it was closed.
pub fn start(
    program: Program,
    feed: Option<Arc<Feed>>,
    attend: impl FnOnce(Result<Child, String>, Stopper) + Send + 'static,
) -> Stopper {
    let (sender, asked) = mpsc::sync_channel(1);
    let stopper = Stopper(Arc::new(sender));
    let (own_stopper, living) = (stopper.clone(), Living::new(&stopper));
    threads::start("child keeper", move || {
        let (mut child, group) = match launch(&program, feed.is_some()) {
            Ok(started) => started,
            Err(cause) => {
                drop(living);
                return attend(Err(cause), own_stopper);
            }
        };
        if let Some((feed, stdin)) = feed.as_ref().zip(child.stdin.take()) {
            feed.connect(stdin);
        }
        if threads::start("child", move || attend(Ok(child), own_stopper)) {
            let _ = asked.recv();
        }
        feed.iter().for_each(|feed| feed.close());
        os::stop(vec![group], feed.map_or(Duration::ZERO, |_| os::CLOSE_GRACE));
        drop(living);
    });
    stopper
}

fn launch(program: &Program, has_input: bool) -> Result<(Child, os::Group), String> {
    let mut command = lookup::command(program)?;
    command.stdin(if has_input { Stdio::piped() } else { Stdio::null() });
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

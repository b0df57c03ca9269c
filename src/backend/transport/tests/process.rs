use std::sync::mpsc;

use super::{PATIENCE, Reports, call, reply, reports};
use crate::backend::transport::{Outgoing, Output, ProcessLink, Run};
use crate::config::Program;
use crate::protocol::message;

fn program(command: &str, args: &[&str]) -> Program {
    let env = vec![("PATH".into(), "/usr/bin:/bin".into())];
    Program {
        command: command.into(),
        args: args.iter().map(|&arg| arg.into()).collect(),
        env,
        cwd: None,
        bridge_variables: Default::default(),
    }
}

pub fn shell(script: &str) -> Program {
    program("sh", &["-c", script])
}

fn spawn(program: Program) -> (ProcessLink, Reports) {
    let (post, reports) = reports();
    (ProcessLink::spawn("child", &program, 1 << 20, post), reports)
}

fn large(ticket: u64, bytes: usize) -> Outgoing {
    let text = message::request(ticket, "tools/call", &[r#"{"x":""#, &"x".repeat(bytes), r#""}"#]);
    Outgoing { text, ..call(ticket) }
}

#[test]
fn messages_larger_than_the_pipe_keep_their_order() {
    let (link, reports) = spawn(program("cat", &[]));
    let size = |ticket| if ticket % 3 == 0 { 600_000 } else { 10 };
    for round in [0..6, 6..12] {
        round.clone().for_each(|ticket| link.send(large(ticket, size(ticket))));
        for ticket in round {
            reports.expect(&format!("message {ticket} "), &"x".repeat(size(ticket)));
        }
    }
}

#[test]
fn a_child_that_does_not_read_gets_a_bounded_backlog() {
    let (link, reports) = spawn(program("sleep", &["100"]));
    (1..=3).for_each(|ticket| link.send(large(ticket, 6 << 20)));
    reports.expect("failed 3 NotSent", "not reading");
    assert!(link.cancel(2));
    assert!(!link.cancel(2));
}

#[test]
fn death_follows_the_last_reply_though_a_grandchild_holds_the_pipes() {
    let (_link, reports) = spawn(shell(&format!("sleep 100 & echo '{}'; echo no key >&2; exit 3", reply(1))));
    reports.expect("message 1", "");
    reports.expect("closed Unknown", "exit status 3; last on its stderr: no key");
}

#[test]
fn only_a_broken_reply_fails_its_ticket() {
    let lines = r#"echo banner; echo '{"id":1,"level":"info"}'; echo '{"jsonrpc":"2.0","id":2,"method":"x",'
        echo '{"jsonrpc":"2.0","id":3,"result":{'
        printf '{"result":{"x":"%02000000d"},"jsonrpc":"2.0","id":4}\n' 0"#;
    let (_link, reports) = spawn(shell(lines));
    reports.expect("failed 3 Unknown", "not JSON");
    reports.expect("failed 4 Unknown", "maxMessageBytes");
    reports.expect("closed", "exit status 0");
}

#[test]
fn a_missing_program_names_where_it_was_looked_for() {
    let (_link, reports) = spawn(program("no-such-program", &[]));
    reports.expect("closed NotSent", "looked in /usr/bin, /bin");
}

#[test]
fn a_run_gives_its_output_within_the_limit() {
    let run = |script| -> Result<Output, String> {
        let (sender, done) = mpsc::channel();
        let _run = Run::start("run", shell(script), 1000, move |output| drop(sender.send(output)));
        done.recv_timeout(PATIENCE).unwrap()
    };
    let output = run("cat; sleep 100 & echo out; echo err >&2; exit 2").unwrap();
    assert_eq!((output.success, output.status.as_str()), (false, "exit status 2"));
    assert_eq!([output.stdout, output.stderr], [b"out\n", b"err\n"]);
    assert!(run("yes").err().unwrap().contains("more than 1000 bytes"));
}

//! Programs that outlive the one that starts them.

use std::io;
use std::process::{Command, Stdio};

/// Puts the program beyond Ctrl-C, and beyond whoever ends this process's group or job.
pub fn detached(command: &mut Command) -> &mut Command {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    #[cfg(windows)]
    {
        const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
        const CREATE_BREAKAWAY_FROM_JOB: u32 = 0x0100_0000;
        let flags = CREATE_NEW_PROCESS_GROUP | CREATE_BREAKAWAY_FROM_JOB;
        std::os::windows::process::CommandExt::creation_flags(command, flags);
    }
    command.stdin(Stdio::null())
}

/// The link is one argument of the opener. Windows's `start` is avoided, since it needs a shell.
pub fn browser(link: &str) -> io::Result<()> {
    let (opener, arguments): (_, &[&str]) = match std::env::consts::OS {
        "windows" => ("rundll32", &["url.dll,FileProtocolHandler"]),
        "macos" => ("open", &[]),
        _ => ("xdg-open", &[]),
    };
    let mut command = Command::new(opener);
    command.args(arguments).arg(link).stdout(Stdio::null()).stderr(Stdio::null());
    detached(&mut command).spawn().map(drop)
}

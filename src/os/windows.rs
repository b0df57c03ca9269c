//! Windows: job objects and console events.

use std::ffi::c_void;
use std::fs::{self, OpenOptions};
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle, RawHandle};
use std::os::windows::process::CommandExt;
use std::path::Path;
use std::process::{Child, ChildStdin, Command};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;
use std::{io, mem, ptr};

/// `JOBOBJECT_EXTENDED_LIMIT_INFORMATION`
#[repr(C)]
#[derive(Default)]
struct JobLimits {
    basic: BasicJobLimits,
    io_counters: [u64; 6],
    memory: [usize; 4],
}

#[repr(C)]
#[derive(Default)]
struct BasicJobLimits {
    times: [i64; 2],
    flags: u32,
    working_set: [usize; 2],
    processes: u32,
    affinity: usize,
    classes: [u32; 2],
}

/// `JOBOBJECT_BASIC_ACCOUNTING_INFORMATION`
#[repr(C)]
#[derive(Default)]
struct JobAccounts {
    times: [i64; 4],
    page_faults: u32,
    total: u32,
    active: u32,
    terminated: u32,
}

#[link(name = "kernel32")]
unsafe extern "system" {
    fn CreateJobObjectW(attributes: *const c_void, name: *const u16) -> RawHandle;
    fn SetInformationJobObject(job: RawHandle, class: i32, limits: *const JobLimits, size: u32) -> i32;
    fn QueryInformationJobObject(
        job: RawHandle,
        class: i32,
        accounts: *mut JobAccounts,
        size: u32,
        written: *mut u32,
    ) -> i32;
    fn AssignProcessToJobObject(job: RawHandle, process: RawHandle) -> i32;
    fn TerminateJobObject(job: RawHandle, status: u32) -> i32;
    fn SetConsoleCtrlHandler(handler: extern "system" fn(u32) -> i32, add: i32) -> i32;
    fn GetConsoleScreenBufferInfo(console: RawHandle, info: *mut [i16; 11]) -> i32;
    safe fn GetCurrentProcess() -> RawHandle;
}

#[link(name = "ntdll")]
unsafe extern "system" {
    fn NtResumeProcess(process: RawHandle) -> i32;
}

/// Puts the bridge in a job that Windows empties when the bridge ends, however it ends.
pub fn init() {
    // Closing the handle would end the bridge. Without this job, each child's own still ends with it.
    mem::forget(Group::around(GetCurrentProcess()));
}

/// A child and everything that it starts.
pub struct Group(OwnedHandle);

/// Starts the command in a job of its own, without a console window.
pub fn spawn(command: &mut Command) -> io::Result<(Child, Group)> {
    const CREATE_SUSPENDED: u32 = 0x4;
    const CREATE_NO_WINDOW: u32 = 0x0800_0000;
    // Suspended, it cannot start anything before it is in the job.
    let mut child = command.creation_flags(CREATE_SUSPENDED | CREATE_NO_WINDOW).spawn()?;
    let group = Group::around(child.as_raw_handle()).inspect_err(|_| drop(child.kill()))?;
    // SAFETY: `child` keeps the handle open. The standard library gives no thread handle to resume.
    match unsafe { NtResumeProcess(child.as_raw_handle()) } {
        0.. => Ok((child, group)),
        status => Err(io::Error::other(format!("it could not be resumed (status {status:#x})"))),
    }
}

impl Group {
    fn around(process: RawHandle) -> io::Result<Group> {
        const EXTENDED_LIMITS: i32 = 9;
        const KILL_ON_JOB_CLOSE: u32 = 0x2000;
        // SAFETY: both arguments are optional.
        let job = unsafe { CreateJobObjectW(ptr::null(), ptr::null()) };
        if job.is_null() {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: the handle is new, and nothing else owns it.
        let group = Group(unsafe { OwnedHandle::from_raw_handle(job) });
        let mut limits = JobLimits::default();
        limits.basic.flags = KILL_ON_JOB_CLOSE;
        // SAFETY: both handles are open, and `limits` has the layout and size that the class asks for.
        let joined = unsafe {
            SetInformationJobObject(job, EXTENDED_LIMITS, &limits, size_of::<JobLimits>() as u32) != 0
                && AssignProcessToJobObject(job, process) != 0
        };
        if joined { Ok(group) } else { Err(io::Error::last_os_error()) }
    }

    pub fn is_alive(&self) -> bool {
        const BASIC_ACCOUNTING: i32 = 1;
        let (job, size) = (self.0.as_raw_handle(), size_of::<JobAccounts>() as u32);
        let mut accounts = JobAccounts::default();
        // SAFETY: the handle is open, and `accounts` has the layout and size that the class asks for.
        unsafe { QueryInformationJobObject(job, BASIC_ACCOUNTING, &mut accounts, size, ptr::null_mut()) };
        accounts.active > 0
    }

    /// Windows has no gentler way for a program without a window or a shared console.
    pub fn terminate(&self) {
        self.kill();
    }

    pub fn kill(&self) {
        // SAFETY: the handle is open.
        unsafe { TerminateJobObject(self.0.as_raw_handle(), 1) };
    }
}

static NOTIFY: Mutex<Option<Box<dyn FnOnce() + Send>>> = Mutex::new(None);

/// Windows calls this on a new thread. Declining the event lets the default handler end the process.
extern "system" fn handle_console_event(_event: u32) -> i32 {
    if let Some(notify) = NOTIFY.lock().unwrap_or_else(PoisonError::into_inner).take() {
        super::allow_orderly_exit(notify);
    }
    0
}

/// Calls `notify` at Ctrl-C or when the console closes, and ends the process if that does not.
pub fn on_termination(notify: impl FnOnce() + Send + 'static) {
    *NOTIFY.lock().unwrap_or_else(PoisonError::into_inner) = Some(Box::new(notify));
    // SAFETY: the handler has the signature that Windows expects, and lives for ever.
    unsafe { SetConsoleCtrlHandler(handle_console_event, 1) };
}

/// A new file takes its folder's access list, which under the user's profile is private.
pub fn private_file() -> OpenOptions {
    OpenOptions::new()
}

pub fn create_private_dir(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path)
}

pub fn is_executable(path: &Path) -> bool {
    path.is_file()
}

/// The columns of the console on stdout.
pub fn terminal_width() -> Option<usize> {
    let mut info = [0; 11];
    // SAFETY: `CONSOLE_SCREEN_BUFFER_INFO` is eleven 16-bit numbers, and a wrong handle only fails.
    let found = unsafe { GetConsoleScreenBufferInfo(io::stdout().as_raw_handle(), &mut info) } != 0;
    let (left, right) = (info[5], info[7]);
    usize::try_from(right - left + 1).ok().filter(|_| found)
}

/// The size of a pipe is fixed by whoever creates it.
pub fn enlarge_stdio_pipes() {}

/// Any write to an anonymous pipe may block, so all are left to a thread.
pub fn write_without_waiting(_pipe: &ChildStdin, _bytes: &[u8]) -> io::Result<usize> {
    Err(io::ErrorKind::WouldBlock.into())
}

/// The write itself waits.
pub fn wait_until_writable(_pipe: &ChildStdin, _most: Duration) {}

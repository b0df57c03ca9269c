//! Job objects, which hold a child and everything that it starts.

use std::ffi::c_void;
use std::os::windows::io::{AsHandle, AsRawHandle, FromRawHandle, OwnedHandle, RawHandle};
use std::os::windows::process::CommandExt;
use std::process::{Child, Command};
use std::time::Instant;
use std::{io, mem, ptr};

use super::wakeup;
use crate::os::stopping::{Step, Stopping};
use crate::threads;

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
    fn WaitForSingleObject(handle: RawHandle, milliseconds: u32) -> u32;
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

/// Starts the command in a job of its own, without a console window. Its exit shows in `Poller::wait`.
pub fn spawn(command: &mut Command) -> io::Result<(Child, Group)> {
    const CREATE_SUSPENDED: u32 = 0x4;
    const CREATE_NO_WINDOW: u32 = 0x0800_0000;
    // Suspended, it cannot start anything before it is in the job.
    let mut child = command.creation_flags(CREATE_SUSPENDED | CREATE_NO_WINDOW).spawn()?;
    let group = Group::around(child.as_raw_handle()).inspect_err(|_| drop(child.kill()))?;
    let process = child.as_handle().try_clone_to_owned()?;
    let await_exit = move || {
        // SAFETY: the handle is open. The largest time means no limit.
        unsafe { WaitForSingleObject(process.as_raw_handle(), u32::MAX) };
        wakeup::notify(|wakeup| wakeup.child_exited = true);
    };
    threads::start("child exit", await_exit).map_err(io::Error::other)?;
    // SAFETY: `child` keeps the handle open. The standard library gives no thread handle to resume.
    match unsafe { NtResumeProcess(child.as_raw_handle()) } {
        0.. => Ok((child, group)),
        status => Err(io::Error::other(format!("it could not be resumed (status {status:#x})"))),
    }
}

impl Group {
    fn around(process: RawHandle) -> io::Result<Group> {
        const EXTENDED_LIMITS: i32 = 9;
        // Only a process that asks for it leaves the job, as one can leave a process group on Unix.
        const BREAKAWAY_OK: u32 = 0x800;
        const KILL_ON_JOB_CLOSE: u32 = 0x2000;
        // SAFETY: both arguments are optional.
        let job = unsafe { CreateJobObjectW(ptr::null(), ptr::null()) };
        if job.is_null() {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: the handle is new, and nothing else owns it.
        let group = Group(unsafe { OwnedHandle::from_raw_handle(job) });
        let mut limits = JobLimits::default();
        limits.basic.flags = KILL_ON_JOB_CLOSE | BREAKAWAY_OK;
        // SAFETY: both handles are open, and `limits` has the layout and size that the class asks for.
        let joined = unsafe {
            SetInformationJobObject(job, EXTENDED_LIMITS, &limits, size_of::<JobLimits>() as u32) != 0
                && AssignProcessToJobObject(job, process) != 0
        };
        if joined { Ok(group) } else { Err(io::Error::last_os_error()) }
    }

    fn is_alive(&self) -> bool {
        const BASIC_ACCOUNTING: i32 = 1;
        let (job, size) = (self.0.as_raw_handle(), size_of::<JobAccounts>() as u32);
        let mut accounts = JobAccounts::default();
        // SAFETY: the handle is open, and `accounts` has the layout and size that the class asks for.
        unsafe { QueryInformationJobObject(job, BASIC_ACCOUNTING, &mut accounts, size, ptr::null_mut()) };
        accounts.active > 0
    }

    /// Takes the step that is due. False once the group is gone, or out of reach.
    pub fn keep_stopping(&self, stopping: &mut Stopping, now: Instant) -> bool {
        match stopping.next_step(now) {
            Step::Wait => {}
            // Windows has no gentler way for a program without a window or a shared console.
            // SAFETY: the handle is open.
            Step::Terminate | Step::Kill => _ = unsafe { TerminateJobObject(self.0.as_raw_handle(), 1) },
            Step::GiveUp => return false,
        }
        self.is_alive()
    }
}

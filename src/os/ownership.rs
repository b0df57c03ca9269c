//! Whether someone else could have written a file.

use std::path::Path;

const FOREIGN: &str = "another user owns it";
const OPEN: &str = "anyone may write it";

/// Why the file is not the user's alone. A file that cannot be examined is left for the reader to report.
#[cfg(unix)]
pub fn doubt(path: &Path) -> Option<&'static str> {
    use std::os::unix::fs::MetadataExt;

    // SAFETY: `geteuid` takes nothing, cannot fail, and returns a 32-bit `uid_t` on Linux and macOS.
    unsafe extern "C" {
        safe fn geteuid() -> u32;
    }
    // Whoever owns a link chooses the file.
    let (link, file) = (path.symlink_metadata().ok()?, path.metadata().ok()?);
    if link.uid() != geteuid() || file.uid() != geteuid() {
        return Some(FOREIGN);
    }
    (file.mode() & 0o002 != 0).then_some(OPEN)
}

/// Why the file is not the user's alone. A file that cannot be examined is left for the reader to report.
#[cfg(windows)]
pub fn doubt(path: &Path) -> Option<&'static str> {
    use std::ffi::c_void;
    use std::os::windows::ffi::OsStrExt;
    use std::ptr::null_mut;

    type Pointer = *mut c_void;

    /// `ACCESS_ALLOWED_ACE`, up to where its SID starts.
    #[repr(C)]
    struct Ace {
        kind: u8,
        flags: u8,
        size: u16,
        rights: u32,
    }

    #[link(name = "advapi32")]
    unsafe extern "system" {
        fn GetNamedSecurityInfoW(
            name: *const u16,
            kind: i32,
            wanted: u32,
            owner: *mut Pointer,
            group: *mut Pointer,
            dacl: *mut Pointer,
            sacl: *mut Pointer,
            descriptor: *mut Pointer,
        ) -> u32;
        fn CheckTokenMembership(token: Pointer, sid: Pointer, is_member: *mut i32) -> i32;
        fn GetAce(acl: Pointer, index: u32, ace: *mut *mut Ace) -> i32;
        fn IsWellKnownSid(sid: Pointer, kind: i32) -> i32;
    }
    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn LocalFree(memory: Pointer) -> Pointer;
    }
    const FILE_OBJECT: i32 = 1;
    const OWNER_AND_DACL: u32 = 0x1 | 0x4;
    const ACCESS_ALLOWED: u8 = 0;
    const EVERYONE: i32 = 1;
    /// Write data, append, change the ACL, take ownership, generic all, generic write.
    const WRITING: u32 = 0x2 | 0x4 | 0x4_0000 | 0x8_0000 | 0x1000_0000 | 0x4000_0000;

    let name: Vec<u16> = path.as_os_str().encode_wide().chain([0]).collect();
    let (mut owner, mut dacl, mut descriptor) = (null_mut(), null_mut(), null_mut());
    // SAFETY: `name` ends in NUL and the out-pointers are live. `owner`, `dacl` and each ACE point into
    // `descriptor`, which is freed last. `GetAce` checks the index, and an allowing ACE has the layout of `Ace`
    // with its SID right behind.
    unsafe {
        let (group, sacl) = (null_mut(), null_mut());
        if GetNamedSecurityInfoW(
            name.as_ptr(),
            FILE_OBJECT,
            OWNER_AND_DACL,
            &mut owner,
            group,
            &mut dacl,
            sacl,
            &mut descriptor,
        ) != 0
        {
            return path.exists().then_some("its owner cannot be read");
        }
        // Membership, because an elevated user's files belong to the Administrators group.
        let mut is_member = 0;
        let is_own = !owner.is_null()
            && CheckTokenMembership(null_mut(), owner, &mut is_member) != 0
            && is_member != 0;
        // No list at all allows everything.
        let (mut is_open, mut index, mut ace) = (dacl.is_null(), 0, null_mut());
        while !is_open && GetAce(dacl, index, &mut ace) != 0 {
            is_open = (*ace).kind == ACCESS_ALLOWED
                && (*ace).rights & WRITING != 0
                && IsWellKnownSid(ace.add(1).cast(), EVERYONE) != 0;
            index += 1;
        }
        LocalFree(descriptor);
        if is_own { is_open.then_some(OPEN) } else { Some(FOREIGN) }
    }
}

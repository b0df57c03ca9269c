//! Whether someone else could have written a file.

use std::ffi::c_void;
use std::os::windows::ffi::OsStrExt;
use std::path::Path;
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
    fn GetSecurityDescriptorOwner(descriptor: Pointer, owner: *mut Pointer, is_default: *mut i32) -> i32;
    fn GetSecurityDescriptorDacl(
        descriptor: Pointer,
        is_present: *mut i32,
        dacl: *mut Pointer,
        is_default: *mut i32,
    ) -> i32;
    fn GetTokenInformation(token: isize, class: i32, out: Pointer, size: u32, written: *mut u32) -> i32;
    fn EqualSid(one: Pointer, other: Pointer) -> i32;
    fn GetAce(acl: Pointer, index: u32, ace: *mut *mut Ace) -> i32;
    fn IsWellKnownSid(sid: Pointer, kind: i32) -> i32;
}

#[link(name = "kernel32")]
unsafe extern "system" {
    fn LocalFree(memory: Pointer) -> Pointer;
}

const EVERYONE: i32 = 1;
const SYSTEM: i32 = 22;
const ADMINISTRATORS: i32 = 26;

/// As on FAT and exFAT, where Everyone stands in for the owner, and on WSL's shares, which refuse to say.
const NO_OWNER: &str = "its drive does not say who owns it";
const FOREIGN: &str = "another user owns it";
const OPEN: &str = "anyone may write it";

/// Why the file is not the user's alone. A file that is missing is left for the reader to report.
pub fn doubt(path: &Path) -> Option<&'static str> {
    const FILE_OBJECT: i32 = 1;
    const OWNER_AND_DACL: u32 = 0x1 | 0x4;
    // Only in this form may a path be longer than 260 characters.
    let verbatim = path.canonicalize().unwrap_or_else(|_| path.into());
    let name: Vec<u16> = verbatim.as_os_str().encode_wide().chain([0]).collect();
    let (none, mut descriptor) = (null_mut(), null_mut());
    // SAFETY: `name` ends in NUL, and the parts are optional. On success `descriptor` is valid until it is freed.
    unsafe {
        if GetNamedSecurityInfoW(
            name.as_ptr(),
            FILE_OBJECT,
            OWNER_AND_DACL,
            none,
            none,
            none,
            none,
            &mut descriptor,
        ) != 0
        {
            return path.exists().then_some(NO_OWNER);
        }
        let doubt = judge(descriptor);
        LocalFree(descriptor);
        doubt
    }
}

/// # Safety
///
/// `descriptor` is a valid security descriptor.
unsafe fn judge(descriptor: Pointer) -> Option<&'static str> {
    let (mut owner, mut dacl) = (null_mut(), null_mut());
    // SAFETY: the out-pointers are live. Each stays null, or comes to point into `descriptor`.
    unsafe {
        GetSecurityDescriptorOwner(descriptor, &mut owner, &mut 0);
        GetSecurityDescriptorDacl(descriptor, &mut 0, &mut dacl, &mut 0);
        if owner.is_null() || IsWellKnownSid(owner, EVERYONE) != 0 {
            return Some(NO_OWNER);
        }
        // What a user makes in an elevated shell belongs to Administrators, a group that their ordinary
        // programs do not count as members of. It and SYSTEM can change any file, whoever owns it.
        let is_privileged = IsWellKnownSid(owner, ADMINISTRATORS) != 0 || IsWellKnownSid(owner, SYSTEM) != 0;
        if !is_privileged && !is_current_user(owner) {
            return Some(FOREIGN);
        }
        lets_everyone_write(dacl).then_some(OPEN)
    }
}

/// # Safety
///
/// `sid` is a valid SID.
unsafe fn is_current_user(sid: Pointer) -> bool {
    const OWN_TOKEN: isize = -4;
    const TOKEN_USER: i32 = 1;
    let mut user: [Pointer; 32] = [null_mut(); 32];
    let size = size_of_val(&user) as u32;
    // SAFETY: `user` has room for a `TOKEN_USER` and the longest SID, and starts with a pointer to that SID.
    unsafe {
        GetTokenInformation(OWN_TOKEN, TOKEN_USER, user.as_mut_ptr().cast(), size, &mut 0) != 0
            && EqualSid(user[0], sid) != 0
    }
}

/// Other groups pass, as on Unix: by default, Authenticated Users may write in any folder made at a drive's root.
///
/// # Safety
///
/// `dacl` is null or a valid access list.
unsafe fn lets_everyone_write(dacl: Pointer) -> bool {
    const ACCESS_ALLOWED: u8 = 0;
    /// Write data, append, change the ACL, take ownership, generic all, generic write.
    const WRITING: u32 = 0x2 | 0x4 | 0x4_0000 | 0x8_0000 | 0x1000_0000 | 0x4000_0000;
    // No list at all allows everything.
    let (mut is_open, mut index, mut ace) = (dacl.is_null(), 0, null_mut());
    // SAFETY: `GetAce` checks the index, and an allowing ACE has the layout of `Ace` with its SID right behind.
    unsafe {
        while !is_open && GetAce(dacl, index, &mut ace) != 0 {
            is_open = (*ace).kind == ACCESS_ALLOWED
                && (*ace).rights & WRITING != 0
                && IsWellKnownSid(ace.add(1).cast(), EVERYONE) != 0;
            index += 1;
        }
    }
    is_open
}

#[cfg(test)]
mod tests {
    use super::*;

    #[link(name = "advapi32")]
    unsafe extern "system" {
        fn ConvertStringSecurityDescriptorToSecurityDescriptorW(
            text: *const u16,
            revision: u32,
            descriptor: *mut Pointer,
            size: *mut u32,
        ) -> i32;
    }

    #[test]
    fn owners_and_access_lists_are_judged() {
        for (sddl, expected) in [
            ("O:BAD:(A;;FA;;;SY)(A;;FA;;;BA)", None),
            ("O:SYD:(A;;FA;;;SY)(A;;FR;;;WD)", None),
            // What a file inherits in a folder made at the root of C:.
            ("O:BAD:(A;ID;FA;;;BA)(A;ID;FA;;;SY)(A;ID;0x1200a9;;;BU)(A;ID;0x1301bf;;;AU)", None),
            ("O:BAD:(D;;FW;;;WD)(A;;FA;;;BA)", None),
            ("O:BAD:(A;;FA;;;BA)(A;;FW;;;WD)", Some(OPEN)),
            ("O:BA", Some(OPEN)),
            ("O:S-1-5-21-1-2-3-1001D:(A;;FA;;;BA)", Some(FOREIGN)),
            ("O:BUD:(A;;FA;;;BA)", Some(FOREIGN)),
            ("O:WDD:(A;;FA;;;WD)", Some(NO_OWNER)),
            ("D:(A;;FA;;;BA)", Some(NO_OWNER)),
        ] {
            let (text, mut descriptor) = (Vec::from_iter(sddl.encode_utf16().chain([0])), null_mut());
            // SAFETY: `text` ends in NUL, and the descriptor is used only if it was made.
            unsafe {
                let made = ConvertStringSecurityDescriptorToSecurityDescriptorW(
                    text.as_ptr(),
                    1,
                    &mut descriptor,
                    null_mut(),
                );
                assert_ne!(made, 0, "{sddl}");
                assert_eq!(judge(descriptor), expected, "{sddl}");
                LocalFree(descriptor);
            }
        }
    }
}

//! Random bytes that are fit for secrets.

use std::io;

#[cfg(unix)]
pub fn fill(bytes: &mut [u8]) -> io::Result<()> {
    io::Read::read_exact(&mut std::fs::File::open("/dev/urandom")?, bytes)
}

#[cfg(windows)]
pub fn fill(bytes: &mut [u8]) -> io::Result<()> {
    #[link(name = "bcryptprimitives", kind = "raw-dylib")]
    unsafe extern "system" {
        fn ProcessPrng(bytes: *mut u8, length: usize) -> i32;
    }
    // SAFETY: the pointer and the length are those of one live slice.
    let is_filled = unsafe { ProcessPrng(bytes.as_mut_ptr(), bytes.len()) } != 0;
    if is_filled { Ok(()) } else { Err(io::Error::last_os_error()) }
}

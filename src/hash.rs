//! Hashes that keep no secret. For one that does, there is `sha256`.

use std::hash::{BuildHasher, DefaultHasher, Hash, Hasher, RandomState};
use std::sync::LazyLock;

/// The same within one build of the bridge.
pub fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// Six hex digits of FNV-1a, which, unlike the standard hasher, is the same in every release.
pub fn short_hash(text: &str, salt: u32) -> String {
    let hash = text
        .bytes()
        .fold(0x811c_9dc5 ^ salt, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    format!("{:06x}", (hash >> 24) ^ (hash & 0xff_ffff))
}

/// For tables of words and schema keywords, where the standard hasher takes several times as long.
/// One multiplication for eight bytes. The keys are random, so a backend cannot prepare collisions.
#[derive(Clone, Copy)]
pub struct QuickHasher {
    state: u64,
    key: u64,
}

impl Default for QuickHasher {
    fn default() -> Self {
        static KEYED: LazyLock<QuickHasher> = LazyLock::new(|| {
            let random = RandomState::new();
            QuickHasher { state: random.hash_one(0), key: random.hash_one(1) }
        });
        *KEYED
    }
}

impl BuildHasher for QuickHasher {
    type Hasher = Self;

    fn build_hasher(&self) -> Self {
        *self
    }
}

impl Hasher for QuickHasher {
    #[inline(always)]
    fn write(&mut self, mut bytes: &[u8]) {
        while let Some((&chunk, rest)) = bytes.split_first_chunk() {
            self.write_u64(u64::from_le_bytes(chunk));
            bytes = rest;
        }
        // Reads that overlap cover the rest without a loop.
        let last = match (bytes.first_chunk(), bytes.last_chunk()) {
            (Some(&start), Some(&end)) => {
                u64::from(u32::from_le_bytes(start)) << 32 | u64::from(u32::from_le_bytes(end))
            }
            _ => bytes.iter().fold(0, |number, &byte| number << 8 | u64::from(byte)),
        };
        self.write_u64(last ^ bytes.len() as u64);
    }

    fn write_u8(&mut self, number: u8) {
        self.write_u64(number.into());
    }

    fn write_u32(&mut self, number: u32) {
        self.write_u64(number.into());
    }

    fn write_usize(&mut self, number: usize) {
        self.write_u64(number as u64);
    }

    fn write_u64(&mut self, number: u64) {
        let product = u128::from(number ^ self.state) * u128::from(self.key);
        self.state = product as u64 ^ (product >> 64) as u64;
    }

    fn finish(&self) -> u64 {
        self.state
    }
}

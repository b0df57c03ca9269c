//! Fixtures, snapshots and recordings.

pub mod fixture;

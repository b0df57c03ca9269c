//! One backend's life and protocol era, above its transport.

pub mod transport;

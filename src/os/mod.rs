//! What differs by platform, and the only `unsafe`.

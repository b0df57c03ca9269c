//! The two sides that the bridge stands between, and the context that their actions go to.

use crate::backend::Backends;
use crate::client::Client;
use crate::context::Context;

pub struct Peers {
    pub cx: Context,
    pub client: Client,
    pub backends: Backends,
}

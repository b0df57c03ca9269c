//! The client's requests, each from its arrival to its end, and the questions that backends ask on the way.

mod call;
mod forwarding;
mod input_required;
mod input_rounds;
mod parts;
mod question;
mod questions;
mod roots;
mod table;
mod waiting;

pub use table::{CallEvent, Calls};

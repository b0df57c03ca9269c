mod backend;
mod base64;
mod config;
mod log;
mod os;
mod pattern;
mod percent;
mod protocol;
#[cfg(test)]
mod random;
mod search;
mod secrets;
mod text;

fn main() {}

//! Why the exit status is not 0.

/// An empty text means that the output has said it all.
pub enum Failure {
    /// The thing asked for failed.
    Failed(String),
    /// Bad usage or config.
    Usage(String),
    Interrupted,
}

impl Failure {
    pub fn unless(is_fine: bool) -> Result<(), Failure> {
        if is_fine { Ok(()) } else { Err(Failure::Failed(String::new())) }
    }
}

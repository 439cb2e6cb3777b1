//! How long work tells its caller what it is doing.

pub trait Monitor: Sync {
    /// Ends the stage before. The length is `None` where it is unknown.
    fn begin(&self, stage: &str, length: Option<u64>);

    fn reach(&self, done: u64);

    fn warn(&self, message: &str);
}

//! Progress reports and warnings from long work to its caller.

pub trait Monitor: Sync {
    /// Begins a stage and ends the previous one. `length` is `None` where it is unknown.
    fn begin(&self, stage: &str, length: Option<u64>);

    fn reach(&self, done: u64);

    fn warn(&self, message: &str);
}

//! The solver's settings, and their defaults for a scene's scale.

/// A scene's say in how it is simulated. What it leaves out suits the size of its pieces.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SolverOptions {
    pub fps: f64,
    /// A frame is `ceil(step_rate / fps)` equal steps.
    pub step_rate: Option<f64>,
    pub substeps: Option<u32>,
    pub sleep: bool,
}

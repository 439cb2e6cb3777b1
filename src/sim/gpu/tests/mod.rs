//! Each stage against a plain reference. The physics cases are in `sim::cases`.

mod shaders;

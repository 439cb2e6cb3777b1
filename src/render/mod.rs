//! Caches to pictures, on the CPU.

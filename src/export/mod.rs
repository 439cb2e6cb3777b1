//! Caches to formats that other tools read.

mod glb;

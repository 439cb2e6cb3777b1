//! Caches to formats that other tools read.

//! The device, buffers, scan and sort. No physics.

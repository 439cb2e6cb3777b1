//! Collision queries that both back ends share. Each has its own broadphase and narrowphase.

pub mod geometry;
pub mod overlaps;

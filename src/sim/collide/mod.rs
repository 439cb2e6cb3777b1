//! Collision queries that both back ends share. Each has its own broadphase and narrowphase.

pub mod colliders;
pub mod geometry;
pub mod overlaps;

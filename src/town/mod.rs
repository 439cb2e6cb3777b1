//! Maps, and the chains of damage states that are made from them.

pub mod damage;
pub mod map;

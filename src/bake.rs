//! The bake: fracture, simulate, cache.

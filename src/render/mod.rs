//! Caches to pictures, on the CPU.

use std::path::{Path, PathBuf};

use crate::{cache::Cache, error::Result};

/// Leaves a contact sheet in a cache's folder, and says where.
pub fn leave_contact_sheet(cache: &Path) -> Result<PathBuf> {
    Ok(Cache::open(cache)?.contact_sheet_path())
}

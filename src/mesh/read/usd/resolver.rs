//! Finds and opens the files of a stage.

use std::{cell::RefCell, io, path::PathBuf, rc::Rc};

use openusd::ar::{self, Asset, DefaultResolver, ResolvedPath};

use crate::base::{
    input::{check_is_file, protect},
    text,
};
use crate::mesh::scene::MAX_DEPTH;

/// The default resolver, which also takes backslashes, opens only regular files, and lists those.
#[derive(Clone, Default)]
pub struct Resolver(Rc<RefCell<Vec<PathBuf>>>);

impl Resolver {
    /// The files that have been opened, the root layer first.
    pub fn opened(&self) -> Vec<PathBuf> {
        self.0.borrow().clone()
    }
}

impl ar::Resolver for Resolver {
    fn create_identifier(&self, path: &str, anchor: Option<&ResolvedPath>) -> String {
        DefaultResolver::new().create_identifier(&path.replace('\\', "/"), anchor)
    }

    fn resolve(&self, path: &str) -> Option<ResolvedPath> {
        let package = ar::split_package_relative_path_outer(path);
        let file = package.as_ref().map_or(path, |own| &own.0);
        check_is_file(file.as_ref()).ok()?;
        DefaultResolver::new().resolve(path)
    }

    fn resolve_for_new_asset(&self, _: &str) -> Option<ResolvedPath> {
        None
    }

    fn open_asset(&self, path: &ResolvedPath) -> io::Result<Box<dyn Asset>> {
        let package = ar::split_package_relative_path_outer(&path.to_string_lossy());
        let file = package.map_or(path.to_path_buf(), |own| own.0.into());
        check_is_file(&file)?;
        protect(&file);
        if !self.0.borrow().contains(&file) {
            self.0.borrow_mut().push(file);
        }
        let mut bytes = DefaultResolver::new().open_asset(path)?.read_all()?;
        if text::decode(&bytes[..bytes.len().min(16)]).starts_with("#usda") {
            // The crate takes a header with anything after its version for a comment.
            let header = |line: &str| {
                line.split_whitespace()
                    .take(2)
                    .collect::<Vec<_>>()
                    .join(" ")
            };
            let text = text::decode(&bytes);
            let (first, rest) = text.split_at(text.find(['\r', '\n']).unwrap_or(text.len()));
            bytes = (header(first) + rest).into_bytes();
            check_depth(&bytes)?;
        }
        Ok(Box::new(io::Cursor::new(bytes)))
    }
}

/// The crate parses text by recursion, which a deep file would overflow.
fn check_depth(text: &[u8]) -> io::Result<()> {
    let step = |depth: &mut usize, byte: &u8| {
        *depth = (*depth + usize::from(b"{[(".contains(byte)))
            .saturating_sub(b"}])".contains(byte).into());
        Some(*depth)
    };
    match text.iter().scan(0, step).any(|depth| depth > MAX_DEPTH) {
        true => Err(io::Error::other(format!(
            "its brackets nest over {MAX_DEPTH} levels deep"
        ))),
        false => Ok(()),
    }
}

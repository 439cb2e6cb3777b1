//! The tables at the end of a `.usdc` file.

use super::{BinaryLayer, counted};
use crate::playback::export::usd::packing::{pack_bytes, pack_integers};

impl<W> BinaryLayer<W> {
    /// The paths in depth-first order: each one's index, its token, and the jump to its next
    /// sibling. The jump is -1 for a path with only children, 0 with only a sibling, and -2 with
    /// neither.
    fn path_tree(&self) -> Vec<[i32; 3]> {
        fn add(
            path: usize,
            has_sibling: bool,
            paths: &[(u32, i32)],
            children: &[Vec<usize>],
            rows: &mut Vec<[i32; 3]>,
        ) {
            let (row, own) = (rows.len(), &children[path]);
            rows.push([path as i32, paths[path].1, 0]);
            own.iter().enumerate().for_each(|(index, &child)| {
                add(child, index + 1 < own.len(), paths, children, rows)
            });
            rows[row][2] = match (own.is_empty(), has_sibling) {
                (false, true) => (rows.len() - row) as i32,
                (false, false) => -1,
                (true, true) => 0,
                (true, false) => -2,
            };
        }
        let (paths, mut rows) = (&self.paths.list, Vec::new());
        let mut children = vec![Vec::new(); paths.len()];
        (1..paths.len()).for_each(|path| children[paths[path].0 as usize].push(path));
        add(0, false, paths, &children, &mut rows);
        rows
    }

    pub(super) fn sections(&self) -> [(&'static str, Vec<u8>); 6] {
        let columns = |rows: &[[i32; 3]]| {
            counted(
                rows.len(),
                &[0, 1, 2]
                    .map(|column| pack_integers(rows.iter().map(|row| row[column])))
                    .concat(),
            )
        };
        let text = Vec::from_iter(
            self.tokens
                .list
                .iter()
                .flat_map(|token| token.bytes().chain([0])),
        );
        let (fields, runs) = (&self.fields.list, &self.field_sets.0);
        let reps = Vec::from_iter(fields.iter().map(|field| field.1));
        let names = pack_integers(fields.iter().map(|field| field.0 as i32));
        [
            (
                "TOKENS",
                counted(
                    self.tokens.list.len(),
                    &counted(text.len(), &pack_bytes(&text)),
                ),
            ),
            (
                "STRINGS",
                counted(
                    self.strings.list.len(),
                    bytemuck::cast_slice(&self.strings.list),
                ),
            ),
            (
                "FIELDS",
                counted(
                    fields.len(),
                    &[names, pack_bytes(bytemuck::cast_slice(&reps))].concat(),
                ),
            ),
            (
                "FIELDSETS",
                counted(runs.len(), &pack_integers(runs.iter().copied())),
            ),
            (
                "PATHS",
                counted(self.paths.list.len(), &columns(&self.path_tree())),
            ),
            ("SPECS", columns(&self.specs)),
        ]
    }
}

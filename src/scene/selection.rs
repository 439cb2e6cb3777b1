//! The `objects` and `parts` keys, with which bonds, zones and joints pick their pieces.

use super::{document::Node, object::Object, values::Keys};
use crate::{
    cache::Shot,
    error::Result,
    model::{Model, PieceId},
};

#[derive(Debug)]
pub struct Selection {
    /// As written. Empty for all.
    pub objects: Vec<Named>,
    parts: Option<Node>,
}

/// An object, or one of its pieces.
#[derive(Debug)]
pub struct Named {
    pub object: u32,
    index: Option<u32>,
    node: Node,
}

impl Selection {
    pub fn read(keys: &mut Keys, objects: &[Object]) -> Result<Self> {
        let names = keys.read("objects", |node| {
            node.texts("a list of objects' names, such as [\"wall\", \"roof\"]")
        })?;
        let named = names
            .into_iter()
            .flatten()
            .map(|(name, node)| Named::find(name, node, objects));
        Ok(Self {
            objects: named.collect::<Result<_>>()?,
            parts: keys.node("parts").cloned(),
        })
    }

    /// In rising order.
    pub fn pieces(&self, model: &Model, shot: &Shot) -> Result<Vec<PieceId>> {
        let mut pieces =
            Vec::from_iter((0..model.pieces.len() as PieceId).filter(|_| self.objects.is_empty()));
        for named in &self.objects {
            pieces.extend(named.pieces(model)?);
        }
        pieces.sort_unstable();
        pieces.dedup();
        let Some(node) = &self.parts else {
            return Ok(pieces);
        };
        let part_of = |piece: &PieceId| {
            shot.header.parts[shot.pieces[*piece as usize].part as usize].as_str()
        };
        let known = std::collections::BTreeSet::from_iter(pieces.iter().map(part_of));
        let wanted = node.texts("a list of parts' names, such as [\"column\"]")?;
        if let Some((name, node)) = wanted.iter().find(|(name, _)| !known.contains(name)) {
            return Err(node.unknown("part", name, known.iter().copied()));
        }
        Ok(pieces
            .iter()
            .copied()
            .filter(|piece| wanted.iter().any(|(name, _)| *name == part_of(piece)))
            .collect())
    }
}

impl Named {
    fn find(name: &str, node: &Node, objects: &[Object]) -> Result<Self> {
        let place = |name: &str| {
            objects
                .iter()
                .position(|object| object.name == name)
                .map(|place| place as u32)
        };
        let piece = || {
            name.rsplit_once('/')
                .and_then(|(object, index)| Some((place(object)?, Some(index.parse().ok()?))))
        };
        match place(name).map(|object| (object, None)).or_else(piece) {
            Some((object, index)) => Ok(Self {
                object,
                index,
                node: node.clone(),
            }),
            None => Err(node.unknown(
                "object",
                name,
                objects.iter().map(|object| object.name.as_str()),
            )),
        }
    }

    pub fn pieces(&self, model: &Model) -> Result<Vec<PieceId>> {
        let mut all = model.pieces_of(self.object);
        let (Some(index), last) = (self.index, all.len() - 1) else {
            return Ok(all.collect());
        };
        let piece = all.nth(index as usize).map(|piece| vec![piece]);
        piece.ok_or_else(|| {
            self.node.place.error(format!(
                "there is no piece {index}; that object has pieces 0 to {last}"
            ))
        })
    }
}

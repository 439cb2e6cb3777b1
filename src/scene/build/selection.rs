//! The `objects`, `parts` and `materials` keys, with which tables pick their pieces.

use super::{
    Context, data,
    document::{Node, Place},
    object::Object,
    values::{Reference, names_in},
};
use crate::{
    base::{digest::Digest, error::Result},
    model::{Header, Model, PieceId},
};

#[derive(Debug)]
pub struct Selection {
    /// The chosen objects, in the order written. An empty list chooses all.
    pub objects: Vec<SelectedObject>,
    /// The chosen parts. An empty list chooses all.
    parts: Vec<Reference>,
    /// The chosen materials. An empty list chooses all.
    pub materials: Vec<u32>,
    /// The placed elements among `objects`.
    pub placed: Vec<String>,
}

/// An object, or one of its pieces.
#[derive(Debug)]
pub struct SelectedObject {
    pub object: u32,
    index: Option<u32>,
    place: Place,
}

impl Selection {
    pub fn read(keys: &data::Selection, table: &Node, context: &Context) -> Result<Self> {
        Self::read_any(keys, table, context, false)
    }

    /// Only a table that takes events from pieces can choose those of placed elements.
    pub fn read_any(
        keys: &data::Selection,
        table: &Node,
        context: &Context,
        takes_placed: bool,
    ) -> Result<Self> {
        let (mut objects, mut placed) = (Vec::new(), Vec::new());
        for (name, node) in names_in(&keys.objects, table.at("objects")) {
            if !context
                .library
                .names
                .iter()
                .any(|table| is_copy_of(name, &table.0))
            {
                objects.extend(SelectedObject::find(name, node, context.objects)?);
            } else if takes_placed {
                placed.push(name.to_owned());
            } else {
                return Err(node.place.error(format!("`{name}` is a placed bake, which only [debris.NAME] can choose; change its own scene")));
            }
        }
        let materials = names_in(&keys.materials, table.at("materials"))
            .map(|(name, node)| context.materials.find(name, node));
        Ok(Self {
            objects,
            placed,
            parts: Reference::all(&keys.parts, table.at("parts")),
            materials: materials.collect::<Result<_>>()?,
        })
    }

    pub fn is_everything(&self) -> bool {
        self.objects.is_empty() && self.parts.is_empty() && self.materials.is_empty()
    }

    /// A hash that is equal for selections that are written alike.
    pub fn key(&self) -> Digest {
        let objects = Vec::from_iter(self.objects.iter().map(|named| (named.object, named.index)));
        let parts = Vec::from_iter(self.parts.iter().map(|part| &part.name));
        Digest::of(&(objects, parts, &self.materials, &self.placed))
    }

    /// The selected pieces. Selecting none is an error.
    pub fn nonempty_pieces(
        &self,
        table: &Node,
        model: &Model,
        header: &Header,
    ) -> Result<Vec<PieceId>> {
        let pieces = Some(self.pieces(model, header)?).filter(|pieces| !pieces.is_empty());
        pieces.ok_or_else(|| {
            table
                .place_of("materials")
                .error("this selects nothing: none of those pieces is made of that")
        })
    }

    /// The selected pieces, in rising order.
    pub fn pieces(&self, model: &Model, header: &Header) -> Result<Vec<PieceId>> {
        let mut pieces = Vec::from_iter(
            PieceId::all(model.pieces.len())
                .filter(|_| self.objects.is_empty() && self.placed.is_empty()),
        );
        for object in header
            .library
            .placed
            .iter()
            .take_while(|_| !self.placed.is_empty())
            .map(|placed| placed.object)
        {
            if self
                .placed
                .iter()
                .any(|name| is_copy_of(&header.objects[object as usize], name))
            {
                pieces.extend(model.pieces_of(object));
            }
        }
        for named in &self.objects {
            pieces.extend(named.pieces(model)?);
        }
        pieces.sort_unstable();
        pieces.dedup();
        pieces.retain(|&id| {
            self.materials.is_empty() || self.materials.contains(&model.origin_of(id))
        });
        if self.parts.is_empty() {
            return Ok(pieces);
        }
        let part_of =
            |piece: &PieceId| header.parts[model.piece(*piece).label.part as usize].as_str();
        let known = std::collections::BTreeSet::from_iter(pieces.iter().map(part_of));
        if let Some(part) = self
            .parts
            .iter()
            .find(|part| !known.contains(part.name.as_str()))
        {
            return Err(part.unknown("part", known.iter().copied()));
        }
        Ok(pieces
            .iter()
            .copied()
            .filter(|piece| self.parts.iter().any(|part| part.name == part_of(piece)))
            .collect())
    }
}

/// Whether a name is that of a table, or of one of its copies.
pub fn is_copy_of(name: &str, table: &str) -> bool {
    let index = name
        .strip_prefix(table)
        .and_then(|rest| rest.strip_prefix('.'));
    name == table || index.is_some_and(|index| index.parse::<u32>().is_ok())
}

impl SelectedObject {
    /// A scattered object stands for all its copies.
    fn find(name: &str, node: &Node, objects: &[Object]) -> Result<Vec<Self>> {
        // The objects are in order of name.
        let number_of = |name: &str| {
            let found = objects.binary_search_by(|object| object.name.as_str().cmp(name));
            found.ok().map(|number| number as u32)
        };
        let piece = || {
            name.rsplit_once('/')
                .and_then(|(object, index)| Some((number_of(object)?, Some(index.parse().ok()?))))
        };
        let named = |(object, index)| Self {
            object,
            index,
            place: node.place.clone(),
        };
        let prefix = format!("{name}.");
        let first = objects.partition_point(|object| object.name < prefix);
        let copies = Vec::from_iter(
            (first as u32..)
                .zip(&objects[first..])
                .take_while(|entry| entry.1.name.starts_with(&prefix))
                .filter(|entry| is_copy_of(&entry.1.name, name))
                .map(|entry| named((entry.0, None))),
        );
        match number_of(name).map(|object| (object, None)).or_else(piece) {
            Some(found) => Ok(vec![named(found)]),
            None if !copies.is_empty() => Ok(copies),
            None => Err(node.place.unknown(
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
            self.place.error(format!(
                "there is no piece {index}; that object has pieces 0 to {last}"
            ))
        })
    }
}

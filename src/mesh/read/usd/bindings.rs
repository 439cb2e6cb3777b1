//! Which material a prim is bound to, directly, through an ancestor or through a collection.
//!
//! The crate resolves bindings only for prims that apply `MaterialBindingAPI` themselves, which most meshes do not.

use std::collections::hash_map::Entry;

use openusd::{
    sdf::{Path, Value},
    usd::{Collection, MembershipQuery, Prim, is_collection_api_path},
};

use super::{
    Importer, Parsed,
    values::{described, text},
};

/// The purposes of bindings, the most wanted first.
const PURPOSES: [&str; 3] = ["preview", "", "full"];

pub struct Binding {
    purpose: String,
    material: Path,
    /// The prims that it applies to, if it is through a collection.
    members: Option<MembershipQuery>,
    overrides_descendants: bool,
}

impl Importer<'_, '_> {
    pub(super) fn binding(&mut self, prim: &Prim) -> Parsed<Option<Path>> {
        let ancestry = Vec::from_iter(prim.path().ancestors_below_root());
        for path in &ancestry {
            if let Entry::Vacant(entry) = self.bindings.entry(path.clone()) {
                entry.insert(bindings_on(&self.stage.prim(path.clone()))?);
            }
        }
        let for_purpose = |purpose: &str| {
            let applies = |own: &&Binding| {
                own.purpose == purpose
                    && own
                        .members
                        .as_ref()
                        .is_none_or(|own| own.is_path_included(prim.path()))
            };
            let found = ancestry
                .iter()
                .filter_map(|path| self.bindings[path].iter().find(applies));
            found.reduce(|below, above| {
                if above.overrides_descendants {
                    above
                } else {
                    below
                }
            })
        };
        Ok(PURPOSES
            .into_iter()
            .find_map(for_purpose)
            .map(|own| own.material.clone()))
    }
}

/// Those through collections come first, since they are the stronger.
fn bindings_on(prim: &Prim) -> Parsed<Vec<Binding>> {
    let mut bindings = Vec::new();
    for name in prim.property_names().map_err(described)? {
        let (purpose, is_direct) = match Vec::from_iter(name.as_str().split(':'))[..] {
            ["material", "binding"] => ("", true),
            ["material", "binding", purpose] => (purpose, true),
            ["material", "binding", "collection", _] => ("", false),
            ["material", "binding", "collection", purpose, _] => (purpose, false),
            _ => continue,
        };
        let targets = prim
            .relationship(name.as_str())
            .targets()
            .map_err(described)?;
        let collection = targets.iter().find_map(is_collection_api_path);
        let members = collection
            .map(|(own, name)| Collection::new(own, name).compute_membership_query(prim.stage()));
        let strength = prim
            .attribute(name.as_str())
            .get_metadata::<Value>("bindMaterialAs");
        let Some(material) = targets.into_iter().find(|own| !own.is_property_path()) else {
            continue;
        };
        if is_direct == members.is_none() {
            bindings.push(Binding {
                purpose: purpose.to_owned(),
                material,
                members: members.transpose().map_err(described)?,
                overrides_descendants: strength.ok().flatten().and_then(text).as_deref()
                    == Some("strongerThanDescendants"),
            });
        }
    }
    bindings.sort_by_key(|own| own.members.is_none());
    Ok(bindings)
}

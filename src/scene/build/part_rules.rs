//! The `[object.NAME.rule.NAME]` tables, which give the parts of a mesh their own treatment.

use std::collections::{BTreeSet, HashMap};

use super::{
    data,
    document::{Node, Place, did_you_mean},
    fracture_settings::ObjectSpace,
    materials::Materials,
    mesh_options::{read_detail, repair_options},
    values::Reference,
};
use crate::{
    base::error::Result,
    fracture::{Detail, FractureSettings},
    mesh::{repair::RepairSettings, soup::Mesh},
};

/// A rule for some parts of a mesh. A field that is `None` takes its object's value.
#[derive(Debug)]
pub struct PartRule {
    parts: Vec<Glob>,
    source_materials: Vec<Glob>,
    priority: i32,
    pub leave_out: bool,
    pub material: Option<u32>,
    pub fracture: Option<FractureSettings>,
    pub detail: Option<Option<Detail>>,
    pub infill: Option<bool>,
    pub repair: RepairSettings,
    place: Place,
}

/// A name in which `*` is any text and `?` any one character. Case does not count.
#[derive(Debug)]
struct Glob {
    letters: Vec<char>,
    written: Reference,
}

impl PartRule {
    pub fn read(
        keys: &data::PartRule,
        table: &Node,
        inherited: RepairSettings,
        space: &ObjectSpace,
        materials: &Materials,
    ) -> Result<Self> {
        let globs = |names, key| {
            let names = Reference::all(names, table.at(key)).into_iter();
            Vec::from_iter(names.map(|written| Glob {
                letters: lower(&written.name),
                written,
            }))
        };
        let fracture = keys
            .fracture
            .as_ref()
            .map(|keys| space.fracture_settings(keys, table.at("fracture")));
        let rule = Self {
            parts: globs(&keys.parts, "parts"),
            source_materials: globs(&keys.source_materials, "source_materials"),
            priority: keys.priority,
            leave_out: keys.leave_out,
            material: materials.find_optional(&keys.material, table.at("material"))?,
            fracture: fracture.transpose()?,
            detail: keys.detail.as_ref().map(read_detail),
            infill: keys.infill,
            repair: repair_options(&keys.repair, inherited),
            place: table.place.clone(),
        };
        if rule.parts.is_empty() && rule.source_materials.is_empty() {
            return Err(table
                .place
                .error("say what it is for: give `parts`, `source_materials`, or both"));
        }
        Ok(rule)
    }

    /// Ranks how closely the rule matches, so that the closest of several can win. `None` is no
    /// match.
    fn fit(&self, mesh: &Mesh, part: usize, material: usize) -> Option<(i32, usize, usize)> {
        let closest = |globs: &[Glob], name: &str| {
            globs
                .iter()
                .filter(|glob| glob.matches(name))
                .map(Glob::closeness)
                .max()
        };
        let own = closest(&self.parts, &mesh.parts[part]).map(|closeness| (2, closeness));
        let above = || {
            mesh.ancestors
                .get(part)?
                .iter()
                .filter_map(|name| closest(&self.parts, name))
                .max()
                .map(|closeness| (1, closeness))
        };
        let by_part = if self.parts.is_empty() {
            (0, 0)
        } else {
            own.or_else(above)?
        };
        let by_material = match self.source_materials.is_empty() {
            true => (0, 0),
            false => (
                2,
                closest(&self.source_materials, &mesh.materials[material].name)?,
            ),
        };
        // A bare `*` says nothing, and so loses to all else.
        let rank = |(rank, closeness): (usize, usize)| if closeness == 0 { 0 } else { rank };
        Some((
            self.priority,
            rank(by_part) + rank(by_material),
            by_part.1 + by_material.1,
        ))
    }

    fn check(&self, mesh: &Mesh) -> Result<()> {
        let parts = BTreeSet::from_iter(
            mesh.parts
                .iter()
                .chain(mesh.ancestors.iter().flatten())
                .map(String::as_str),
        );
        let materials =
            BTreeSet::from_iter(mesh.materials.iter().map(|material| material.name.as_str()));
        for (globs, names, kind) in [
            (&self.parts, parts, "part"),
            (&self.source_materials, materials, "material"),
        ] {
            if let Some(glob) = globs
                .iter()
                .find(|glob| !names.iter().any(|name| glob.matches(name)))
            {
                let text = &glob.written.name;
                let advice =
                    did_you_mean(text, names).unwrap_or("`spalt info MESH` lists them".into());
                return Err(glob
                    .written
                    .place
                    .error(format!("no {kind} of the mesh matches `{text}`; {advice}")));
            }
        }
        Ok(())
    }
}

/// Returns the index of each triangle's rule.
pub fn assign_rules(rules: &[PartRule], mesh: &Mesh) -> Result<Vec<Option<usize>>> {
    rules.iter().try_for_each(|rule| rule.check(mesh))?;
    let (mut known, mut fits_any) = (HashMap::new(), vec![false; rules.len()]);
    let assigned = Vec::from_iter(mesh.triangles.iter().map(|triangle| {
        *known
            .entry((triangle.part, triangle.material))
            .or_insert_with(|| {
                let fit = |index: usize| {
                    Some((
                        rules[index].fit(
                            mesh,
                            triangle.part as usize,
                            triangle.material as usize,
                        )?,
                        !index,
                    ))
                };
                let fits = (0..rules.len())
                    .filter_map(fit)
                    .inspect(|fit| fits_any[!fit.1] = true);
                fits.max().map(|fit| !fit.1)
            })
    }));
    match fits_any.iter().position(|&fits| !fits) {
        Some(idle) => Err(rules[idle]
            .place
            .error("none of these parts has one of these materials; `spalt info MESH` lists them")),
        None => Ok(assigned),
    }
}

fn lower(text: &str) -> Vec<char> {
    text.to_lowercase().chars().collect()
}

impl Glob {
    fn matches(&self, name: &str) -> bool {
        let name = lower(name);
        // `spelt[n]` says whether the pattern so far matches the first `n` letters of the name.
        let mut spelt = Vec::from_iter((0..=name.len()).map(|length| length == 0));
        for &letter in &self.letters {
            if letter == '*' {
                (1..spelt.len()).for_each(|length| spelt[length] |= spelt[length - 1]);
                continue;
            }
            for length in (0..spelt.len()).rev() {
                spelt[length] = length > 0
                    && spelt[length - 1]
                    && (letter == '?' || letter == name[length - 1]);
            }
        }
        spelt[name.len()]
    }

    fn closeness(&self) -> usize {
        let is_plain = |letter: &&char| !"*?".contains(**letter);
        let plain = self.letters.iter().filter(is_plain).count();
        2 * plain + usize::from(plain == self.letters.len())
    }
}

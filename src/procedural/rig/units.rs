//! Finds the wheels and panels among the parts of a vehicle's model.

use glam::Vec3Swizzles;

use super::Vehicle;
use crate::{
    base::error::{Error, Result},
    mesh::{Bounds, soup::Mesh},
};

const WHEEL_WORDS: [&str; 3] = ["wheel", "tyre", "tire"];
const OTHER_WHEELS: [&str; 6] = ["steering", "spare", "arch", "well", "house", "fly"];
const PANEL_WORDS: [&str; 8] = [
    "door", "hood", "bonnet", "bumper", "trunk", "boot", "tailgate", "fender",
];

/// Parts of the model that move as one.
pub struct Unit {
    pub part: u32,
    pub mesh: Mesh,
    pub bounds: Bounds,
}

impl Vehicle {
    /// The body, the wheels and the panels.
    pub(super) fn sort(&self, mesh: &mut Mesh) -> Result<(Mesh, Vec<Unit>, Vec<Unit>)> {
        let is_wheel = |name: &str| has_word(name, &WHEEL_WORDS) && !has_word(name, &OTHER_WHEELS);
        let wheel_of = matches(mesh, self.wheels.as_deref(), is_wheel)?;
        let mut panel_of = matches(mesh, self.panels.as_deref(), |name| {
            has_word(name, &PANEL_WORDS)
        })?;
        panel_of
            .iter_mut()
            .zip(&wheel_of)
            .for_each(|(panel, wheel)| _ = panel.take_if(|_| wheel.is_some()));
        let parts = mesh.divided(mesh.parts.len(), |triangle| {
            Some(mesh.triangles[triangle].part)
        });
        let is_body = |part: &usize| wheel_of[*part].is_none() && panel_of[*part].is_none();
        let body = Mesh::joined((0..parts.len()).filter(is_body).map(|part| &parts[part]));
        // A rim and its tyre are often two parts, and one node may hold all four wheels.
        let wheels = gather(mesh, &parts, &wheel_of, |a, _, b| a.bounds.overlaps(b));
        let panels = gather(mesh, &parts, &panel_of, |_, is_same_name, _| is_same_name);
        let is_round = |unit: &&Unit| {
            (0.7..1.4).contains(&(unit.bounds.size().x / unit.bounds.size().y))
                && unit.bounds.size().z < 2.0 * unit.bounds.size().y
        };
        let fault = if let Some(odd) = wheels.iter().find(|unit| !is_round(unit)) {
            let name = &mesh.parts[odd.part as usize];
            format!(
                "the part `{name}` is not one round wheel that rolls forward; check `forward` and `up`, or name the wheels in `wheels`"
            )
        } else if wheels.len() < 3 {
            let (count, names) = (wheels.len(), listing(mesh));
            format!(
                "the model has {count} parts that are named as wheels, and needs 3 or more; give `wheels` out of {names}"
            )
        } else if body.triangles.is_empty() {
            "no part of the model is left for the chassis; name fewer `wheels` or `panels`".into()
        } else {
            return Ok((body, wheels, panels));
        };
        Err(Error::input(fault))
    }
}

fn has_word(name: &str, words: &[&str]) -> bool {
    words.iter().any(|word| name.to_lowercase().contains(word))
}

fn listing(mesh: &Mesh) -> String {
    Vec::from_iter(mesh.parts.iter().take(30).map(|name| format!("`{name}`"))).join(", ")
}

/// By part: the name that it is chosen by, which is its own or that of the nearest node above it.
fn matches(
    mesh: &Mesh,
    named: Option<&[String]>,
    guess: impl Fn(&str) -> bool,
) -> Result<Vec<Option<String>>> {
    let names = |part: usize| {
        std::iter::once(&mesh.parts[part])
            .chain(mesh.ancestors.get(part).into_iter().flatten().rev())
    };
    let is_known = |name: &&String| {
        (0..mesh.parts.len())
            .flat_map(names)
            .any(|own| own == *name)
    };
    if let Some(missing) = named.into_iter().flatten().find(|name| !is_known(name)) {
        return Err(Error::input(format!(
            "the model has no part `{missing}`; choose from {}",
            listing(mesh)
        )));
    }
    let is_chosen =
        |name: &&String| named.map_or_else(|| guess(name), |named| named.contains(name));
    Ok((0..mesh.parts.len())
        .map(|part| names(part).find(is_chosen).cloned())
        .collect())
}

/// `belongs` is asked with a unit, whether a part has its name, and that part's bounds.
fn gather(
    mesh: &mut Mesh,
    parts: &[Mesh],
    names: &[Option<String>],
    belongs: fn(&Unit, bool, &Bounds) -> bool,
) -> Vec<Unit> {
    let mut chosen = Vec::from_iter(
        parts
            .iter()
            .zip(names)
            .filter_map(|(part, name)| Some((part, name.as_ref()?))),
    );
    chosen.retain(|entry| !entry.0.triangles.is_empty());
    // The tyre must come before what lies inside it. Equal wheels keep their order.
    chosen.sort_by_cached_key(|entry| {
        -(entry.0.bounds().size().xy().length().log2() * 8.0).round() as i64
    });
    let mut units: Vec<Unit> = Vec::new();
    for (part, name) in chosen {
        let bounds = part.bounds();
        match units
            .iter_mut()
            .find(|unit| belongs(unit, mesh.parts[unit.part as usize] == *name, &bounds))
        {
            Some(unit) => {
                unit.mesh.append(part);
                unit.bounds = unit.bounds.union(bounds);
            }
            None => {
                units.push(Unit {
                    part: mesh.parts.len() as u32,
                    mesh: part.clone(),
                    bounds,
                });
                mesh.parts.push(name.clone());
            }
        }
    }
    units
}

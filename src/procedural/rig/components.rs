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
pub struct Component {
    pub part: u32,
    pub mesh: Mesh,
    pub bounds: Bounds,
}

impl Vehicle {
    /// Splits the mesh into the body, the wheels and the panels.
    pub(super) fn classify_parts(
        &self,
        mesh: &mut Mesh,
    ) -> Result<(Mesh, Vec<Component>, Vec<Component>)> {
        let is_wheel = |name: &str| has_word(name, &WHEEL_WORDS) && !has_word(name, &OTHER_WHEELS);
        let wheel_of = selecting_names(mesh, self.wheels.as_deref(), is_wheel)?;
        let mut panel_of = selecting_names(mesh, self.panels.as_deref(), |name| {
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
        let wheels = group_parts(mesh, &parts, &wheel_of, |a, _, b| a.bounds.overlaps(b));
        let panels = group_parts(mesh, &parts, &panel_of, |_, is_same_name, _| is_same_name);
        let is_round = |component: &&Component| {
            (0.7..1.4).contains(&(component.bounds.size().x / component.bounds.size().y))
                && component.bounds.size().z < 2.0 * component.bounds.size().y
        };
        let fault = if let Some(odd) = wheels.iter().find(|component| !is_round(component)) {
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

/// The name that selects each part, if any does: the part's own, or that of its nearest matching
/// ancestor.
fn selecting_names(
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

/// Groups the selected parts into components. `belongs` gets a component, whether a part has the
/// same name, and that part's bounds.
fn group_parts(
    mesh: &mut Mesh,
    parts: &[Mesh],
    names: &[Option<String>],
    belongs: fn(&Component, bool, &Bounds) -> bool,
) -> Vec<Component> {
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
    let mut components: Vec<Component> = Vec::new();
    for (part, name) in chosen {
        let bounds = part.bounds();
        match components.iter_mut().find(|component| {
            belongs(
                component,
                mesh.parts[component.part as usize] == *name,
                &bounds,
            )
        }) {
            Some(component) => {
                component.mesh.append(part);
                component.bounds = component.bounds.union(bounds);
            }
            None => {
                components.push(Component {
                    part: mesh.parts.len() as u32,
                    mesh: part.clone(),
                    bounds,
                });
                mesh.parts.push(name.clone());
            }
        }
    }
    components
}

//! USD, as text, binary or a package. The `openusd` crate composes the stage.

mod bindings;
mod geometry;
mod instancers;
mod materials;
mod operations;
mod resolver;
mod skeletons;
mod values;

use std::{
    collections::HashMap,
    panic::{AssertUnwindSafe, catch_unwind},
};

use glam::{DAffine3, DMat3, DVec3};
use openusd::{
    pcp, sdf,
    usd::{Prim, Stage},
};

use self::{
    resolver::Resolver,
    values::{Values, described},
};
use super::{NamedFile, Parsed, Reading, cut_short};
use crate::mesh::scene::{Channel, Lens, MAX_DEPTH, SceneNode, SourceScene, Transform};

/// The most times at which one transform is sampled between its keys.
const MAX_SAMPLES: f64 = 100_000.0;

struct Importer<'a, 'r> {
    stage: Stage,
    resolver: Resolver,
    reading: &'a mut Reading<'r>,
    scene: SourceScene,
    /// The time code of the rest pose.
    start: f64,
    codes_per_second: f64,
    codes_per_frame: f64,
    /// The nodes of the `Xform` prims below the root prims.
    transforms: Vec<usize>,
    /// The material for each of the stage's on a mesh with some UV sets.
    materials: HashMap<(sdf::Path, Vec<String>), u32>,
    /// The material bindings that each prim has itself.
    bindings: HashMap<sdf::Path, Vec<bindings::Binding>>,
    skeletons: HashMap<sdf::Path, skeletons::Skeleton>,
    /// The meshes that may be skinned, with their nodes.
    meshes: Vec<(Prim, usize)>,
}

/// What a prim inherits.
#[derive(Clone, Copy)]
struct Context {
    parent: Option<usize>,
    is_shown: bool,
    depth: usize,
}

pub fn read(_: &[u8], reading: &mut Reading) -> Parsed<SourceScene> {
    let resolver = Resolver::default();
    // The crate panics on some damaged files.
    let scene = catch_unwind(AssertUnwindSafe(|| import(&resolver, reading)));
    let others = resolver.opened().into_iter().skip(1);
    reading.files.extend(others.map(NamedFile::Data));
    scene.unwrap_or_else(|_| Err(cut_short("cannot read it as USD")))
}

fn import(resolver: &Resolver, reading: &mut Reading) -> Parsed<SourceScene> {
    let path = std::path::absolute(reading.path).map_err(|cause| cause.to_string())?;
    let stage = Stage::builder()
        .resolver(resolver.clone())
        .open(&path.to_string_lossy());
    let stage = stage.map_err(|cause| format!("cannot read it as USD: {}", described(cause)))?;
    let rate = |own: f64| {
        Some(own)
            .filter(|own| own.is_normal() && *own > 0.0)
            .unwrap_or(24.0)
    };
    let codes_per_second = rate(stage.time_codes_per_second());
    let metadata = |key| stage.stage_metadata(key).ok().flatten();
    let number = |key| metadata(key).and_then(|own| values::numbers(own).first().copied());
    let metres = number("metersPerUnit").unwrap_or(0.01);
    let axes = match metadata("upAxis").and_then(values::text).as_deref() {
        Some("Z") => DMat3::from_cols(DVec3::X, DVec3::NEG_Z, DVec3::Y),
        _ => DMat3::IDENTITY,
    };
    if number("metersPerUnit").is_none() {
        reading.note("it states no `metersPerUnit`, so it is taken to be in centimetres; `units` overrides that");
    }
    let mut importer = Importer {
        start: number("startTimeCode").unwrap_or(f64::MIN),
        codes_per_frame: codes_per_second / rate(stage.frames_per_second()),
        codes_per_second,
        stage: stage.clone(),
        resolver: resolver.clone(),
        reading,
        scene: SourceScene::new(),
        transforms: Vec::new(),
        materials: HashMap::new(),
        bindings: HashMap::new(),
        skeletons: HashMap::new(),
        meshes: Vec::new(),
    };
    importer.scene.convention = DAffine3::from_mat3(axes * metres);
    let top = Context {
        parent: None,
        is_shown: true,
        depth: 0,
    };
    let added = importer.add_children(&stage.prim(sdf::Path::abs_root()), top);
    check_composition(&stage).and(added)?;
    importer.bind_skins()?;
    importer.scene.name_shapes_after(&importer.transforms);
    Ok(importer.scene)
}

/// Refuses a stage that has lost some of its contents.
fn check_composition(stage: &Stage) -> Parsed<()> {
    use pcp::Error::*;
    let is_harmless = |own: &pcp::Error| {
        matches!(
            own,
            InvalidExternalTargetPath { .. }
                | InvalidInstanceTargetPath { .. }
                | InconsistentPropertyType { .. }
        )
    };
    match stage
        .composition_errors()
        .into_iter()
        .find(|own| !is_harmless(own))
    {
        Some(cause) => Err(format!("the stage cannot be composed: {cause}")),
        None => Ok(()),
    }
}

impl Importer<'_, '_> {
    fn values<'p>(&self, prim: &'p Prim) -> Values<'p> {
        Values {
            prim,
            time: self.start,
        }
    }

    /// The time codes of some attributes' samples, in order. There are none where motion is not wanted.
    fn sample_times(&self, prim: &Prim, names: &[impl AsRef<str>]) -> Parsed<Vec<f64>> {
        let mut times = Vec::new();
        for name in names.iter().filter(|_| self.reading.wanted.motion) {
            times.extend(
                prim.attribute(name.as_ref())
                    .time_sample_times()
                    .map_err(described)?,
            );
        }
        times.sort_by(f64::total_cmp);
        times.dedup();
        Ok(if times.len() > 1 { times } else { Vec::new() })
    }

    /// Evaluates something at time codes, and gives their times in seconds.
    fn sampled<T>(
        &self,
        prim: &Prim,
        times: &[f64],
        value: impl Fn(Values) -> Parsed<T>,
    ) -> Parsed<Vec<(f64, T)>> {
        let sample =
            |&time: &f64| Ok((time / self.codes_per_second, value(Values { prim, time })?));
        times.iter().map(sample).collect()
    }

    fn add_children(&mut self, prim: &Prim, context: Context) -> Parsed<()> {
        for child in prim.children().map_err(described)? {
            let [is_active, is_defined, is_class] =
                [child.is_active(), child.is_defined(), child.is_abstract()]
                    .map(|own| own.map_err(described));
            if is_active? && is_defined? && !is_class? {
                self.add_prim(&child, context)?;
            }
        }
        Ok(())
    }

    fn add_prim(&mut self, prim: &Prim, context: Context) -> Parsed<()> {
        let blame = |cause| format!("{}: {cause}", prim.path());
        if context.depth > MAX_DEPTH {
            return Err(blame(format!("it lies over {MAX_DEPTH} levels deep")));
        }
        let kind = prim
            .type_name()
            .map_err(described)?
            .map_or(String::new(), String::from);
        if [
            "Material",
            "Shader",
            "NodeGraph",
            "GeomSubset",
            "SkelAnimation",
            "BlendShape",
        ]
        .contains(&kind.as_str())
        {
            return Ok(());
        }
        let own = self.add_node(prim, &kind, context).map_err(blame)?;
        match kind.as_str() {
            "PointInstancer" => self.add_instances(prim, own),
            _ => self.add_children(prim, own),
        }
    }

    /// Returns what the prim's children inherit.
    fn add_node(&mut self, prim: &Prim, kind: &str, context: Context) -> Parsed<Context> {
        let values = self.values(prim);
        let is_shown = context.is_shown
            && values.text("visibility")? != "invisible"
            && !["guide", "proxy"].contains(&values.text("purpose")?.as_str());
        if !self.sample_times(prim, &["visibility"])?.is_empty() {
            self.reading
                .note("animated visibility is taken at the stage's start");
        }
        let node = self.scene.add_node(SceneNode {
            name: prim.path().name().unwrap_or_default().to_owned(),
            parent: context.parent,
            ..SceneNode::default()
        })?;
        self.add_transform(prim, node)?;
        match kind {
            "Xform" if context.depth > 0 => self.transforms.push(node),
            "Camera" => self.add_camera(prim, node)?,
            "Skeleton" => self.add_skeleton(prim, node)?,
            _ if is_shown => self.add_geometry(prim, kind, node)?,
            _ => {}
        }
        Ok(Context {
            parent: Some(node),
            is_shown,
            depth: context.depth + 1,
        })
    }

    /// Operations are interpolated one by one, so two keys may hold many turns. Each frame between keys is sampled.
    fn add_transform(&mut self, prim: &Prim, node: usize) -> Parsed<()> {
        let mut order = self.values(prim).tokens("xformOpOrder")?;
        if let Some(reset) = order.iter().rposition(|own| own == operations::RESET) {
            order.drain(..=reset);
            self.scene.nodes[node].parent = None;
        }
        let at = |values: Values| operations::product(values, &order).map(Transform::of);
        self.scene.nodes[node].rest = at(self.values(prim))?;
        let names = Vec::from_iter(
            order
                .iter()
                .map(|own| own.trim_start_matches(operations::INVERT)),
        );
        let keys = self.sample_times(prim, &names)?;
        let (Some(first), Some(&last)) = (keys.first(), keys.last()) else {
            return Ok(());
        };
        let step = self.codes_per_frame.max((last - first) / MAX_SAMPLES);
        let between = keys.windows(2).flat_map(|own| {
            let count = ((own[1] - own[0]) / step).round().max(1.0);
            (0..count as usize).map(move |index| own[0] + (own[1] - own[0]) * index as f64 / count)
        });
        let samples = self.sampled(prim, &Vec::from_iter(between.chain([last])), at)?;
        self.scene.keys_of(node).set_transforms(&samples)
    }

    fn add_camera(&mut self, prim: &Prim, node: usize) -> Parsed<()> {
        let values = self.values(prim);
        if values.text("projection")? == "orthographic" {
            return Ok(());
        }
        let sides = [
            values.number("horizontalAperture", 20.955)?,
            values.number("verticalAperture", 15.2908)?,
        ];
        // A lens is measured in tenths of the stage's unit, but many tools write millimetres in every stage.
        let tenth = 100.0 * self.scene.convention.matrix3.x_axis.length();
        let unit = if sides[0] * tenth < 200.0 { tenth } else { 1.0 };
        let focal_length = |values: Values| Ok(values.number("focalLength", 50.0)? * unit);
        self.scene.nodes[node].lens =
            Lens::new(focal_length(values)?, sides.map(|side| side * unit));
        if [
            values.number("horizontalApertureOffset", 0.0)?,
            values.number("verticalApertureOffset", 0.0)?,
        ] != [0.0; 2]
        {
            self.reading.note("a camera's film offset is not carried");
        }
        let keys = self.sampled(
            prim,
            &self.sample_times(prim, &["focalLength"])?,
            focal_length,
        )?;
        if !keys.is_empty() {
            self.scene.keys_of(node).focal_length = Some(Channel::of_numbers(keys)?);
        }
        Ok(())
    }
}

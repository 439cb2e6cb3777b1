//! The keyframes of one node.

use glam::{DAffine3, DMat3, DQuat, DVec3, DVec4, Vec3};
use serde::Serialize;

use crate::base::text::Parsed;

/// A scale that changes by less than this share is an exporter's rounding.
const STEADY_SCALE: f64 = 1e-3;

/// An affine transform, in parts that can each be interpolated.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Transform {
    pub translation: DVec3,
    pub rotation: DQuat,
    pub scale: DVec3,
    /// What Y adds to X, and what Z adds to X and to Y, before the rotation.
    pub shear: DVec3,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum Interpolation {
    Step,
    Linear,
    /// Each key has three values: its in-tangent, its value and its out-tangent.
    Spline,
}

#[derive(Clone, Debug, Serialize)]
pub struct Channel {
    /// In seconds.
    times: Vec<f64>,
    values: Vec<DVec4>,
    interpolation: Interpolation,
}

/// A shape's positions at some times.
pub struct PointCache {
    times: Vec<f64>,
    samples: Vec<Vec<Vec3>>,
}

#[derive(Default)]
pub struct NodeKeys {
    pub translation: Option<Channel>,
    pub rotation: Option<Channel>,
    pub scale: Option<Channel>,
    pub shear: Option<Channel>,
    /// The weights of morph targets, each with its target's index.
    pub morph_weights: Vec<(usize, Channel)>,
    pub points: Option<PointCache>,
    pub focal_length: Option<Channel>,
}

impl Default for Transform {
    fn default() -> Self {
        Self::new(DVec3::ZERO, DQuat::IDENTITY, DVec3::ONE)
    }
}

impl Transform {
    pub fn new(translation: DVec3, rotation: DQuat, scale: DVec3) -> Self {
        Self {
            translation,
            rotation: unit(rotation.into()),
            scale,
            shear: DVec3::ZERO,
        }
    }

    /// A QR decomposition, by Gram-Schmidt. A mirror has a negative scale on Z.
    pub fn of(transform: DAffine3) -> Self {
        let matrix = transform.matrix3;
        let x = matrix.x_axis.normalize_or(DVec3::X);
        let y = (matrix.y_axis.reject_from_normalized(x)).normalize_or(x.any_orthonormal_vector());
        let axes = DMat3::from_cols(x, y, x.cross(y));
        let upper = axes.transpose() * matrix;
        Self {
            translation: transform.translation,
            rotation: unit(DQuat::from_mat3(&axes).into()),
            scale: upper.diagonal(),
            shear: DVec3::new(upper.y_axis.x, upper.z_axis.x, upper.z_axis.y),
        }
    }

    pub fn affine(&self) -> DAffine3 {
        let mut upper = DMat3::from_diagonal(self.scale);
        [upper.y_axis.x, upper.z_axis.x, upper.z_axis.y] = self.shear.to_array();
        DAffine3::from_mat3_translation(DMat3::from_quat(self.rotation) * upper, self.translation)
    }
}

fn unit(quaternion: DVec4) -> DQuat {
    DQuat::from_vec4(quaternion.normalize_or(DVec4::W))
}

fn check_times(times: &[f64]) -> Parsed<()> {
    match times.is_sorted() && times.iter().all(|time| time.is_finite()) {
        true => Ok(()),
        false => Err("are not finite, or not in order of time".into()),
    }
}

/// The key at or before a time, the next one, and how far the time lies between them.
fn bracket(times: &[f64], time: f64) -> (usize, usize, f64) {
    match times.partition_point(|&key| key <= time) {
        0 => (0, 0, 0.0),
        next if next == times.len() => (next - 1, next - 1, 0.0),
        next => {
            let (from, to) = (times[next - 1], times[next]);
            (next - 1, next, (time - from) / (to - from))
        }
    }
}

impl Channel {
    /// The error goes on from the words "the keys".
    pub fn new(times: Vec<f64>, values: Vec<DVec4>, interpolation: Interpolation) -> Parsed<Self> {
        let each = [1, 3][usize::from(interpolation == Interpolation::Spline)];
        if times.is_empty() || values.len() != each * times.len() {
            return Err("do not have one value for each time".into());
        }
        check_times(&times)?;
        if !values.iter().all(|value| value.is_finite()) {
            return Err("are not finite".into());
        }
        Ok(Self {
            times,
            values,
            interpolation,
        })
    }

    pub fn linear(keys: impl IntoIterator<Item = (f64, DVec4)>) -> Parsed<Self> {
        let (times, values) = keys.into_iter().unzip();
        Self::new(times, values, Interpolation::Linear).map_err(|cause| format!("its keys {cause}"))
    }

    pub fn of_numbers(keys: impl IntoIterator<Item = (f64, f64)>) -> Parsed<Self> {
        Self::linear((keys.into_iter()).map(|(time, value)| (time, DVec4::splat(value))))
    }

    fn value(&self, key: usize) -> DVec4 {
        let is_spline = self.interpolation == Interpolation::Spline;
        self.values[if is_spline { 3 * key + 1 } else { key }]
    }

    pub fn at(&self, time: f64) -> DVec4 {
        self.blended(time, DVec4::lerp)
    }

    pub fn rotation_at(&self, time: f64) -> DQuat {
        unit(self.blended(time, |a, b, share| unit(a).slerp(unit(b), share).into()))
    }

    fn blended(&self, time: f64, blend: impl Fn(DVec4, DVec4, f64) -> DVec4) -> DVec4 {
        let (last, next, share) = bracket(&self.times, time);
        let (from, to) = (self.value(last), self.value(next));
        match self.interpolation {
            Interpolation::Linear if from != to => blend(from, to, share),
            Interpolation::Spline => {
                let span = self.times[next] - self.times[last];
                let [leaving, arriving] =
                    [3 * last + 2, 3 * next].map(|at| self.values[at] * span - (to - from));
                from + (to - from) * share
                    + (leaving * (1.0 - share) - arriving * share) * (share * (1.0 - share))
            }
            _ => from,
        }
    }

    fn strays_from(&self, value: DVec3, tolerance: f64) -> bool {
        (0..self.times.len()).any(|key| !self.value(key).truncate().abs_diff_eq(value, tolerance))
    }
}

impl PointCache {
    pub fn new(times: Vec<f64>, samples: Vec<Vec<Vec3>>, points: usize) -> Parsed<Self> {
        check_times(&times).map_err(|cause| format!("its samples {cause}"))?;
        if samples.is_empty() || samples.iter().any(|sample| sample.len() != points) {
            return Err(
                "its number of points changes over time; export it with one topology".into(),
            );
        }
        Ok(Self { times, samples })
    }

    pub fn at(&self, time: f64) -> Vec<DVec3> {
        let (last, next, share) = bracket(&self.times, time);
        let ends = self.samples[last].iter().zip(&self.samples[next]);
        Vec::from_iter(ends.map(|(from, to)| from.as_dvec3().lerp(to.as_dvec3(), share)))
    }
}

impl NodeKeys {
    /// Samples that are all the same give no keys.
    pub fn set_transforms(&mut self, samples: &[(f64, Transform)]) -> Parsed<()> {
        let channel = |part: fn(&Transform) -> DVec4| {
            let keys = samples.iter().map(|(time, own)| (*time, part(own)));
            let varies = keys.clone().any(|key| key.1 != part(&samples[0].1));
            varies.then(|| Channel::linear(keys)).transpose()
        };
        self.translation = channel(|own| own.translation.extend(0.0))?;
        self.rotation = channel(|own| own.rotation.into())?;
        self.scale = channel(|own| own.scale.extend(0.0))?;
        self.shear = channel(|own| own.shear.extend(0.0))?;
        Ok(())
    }

    pub fn transform_at(&self, rest: &Transform, time: f64) -> Transform {
        let vector = |keys: &Option<Channel>, rest: DVec3| {
            keys.as_ref().map_or(rest, |keys| keys.at(time).truncate())
        };
        Transform {
            translation: vector(&self.translation, rest.translation),
            rotation: (self.rotation.as_ref()).map_or(rest.rotation, |keys| keys.rotation_at(time)),
            scale: vector(&self.scale, rest.scale),
            shear: vector(&self.shear, rest.shear),
        }
    }

    pub fn moves(&self) -> bool {
        self.translation.is_some() || self.rotation.is_some()
    }

    pub fn stretches(&self, rest: &Transform) -> bool {
        let tolerance = STEADY_SCALE * rest.scale.abs().max_element();
        let strays = |(keys, rest): (&Option<Channel>, DVec3)| {
            keys.as_ref()
                .is_some_and(|keys| keys.strays_from(rest, tolerance))
        };
        strays((&self.scale, rest.scale)) || strays((&self.shear, rest.shear))
    }

    /// The key times of each property, which are none for one without keys.
    pub fn times(&self) -> [&[f64]; 6] {
        fn of(channel: Option<&Channel>) -> &[f64] {
            channel.map_or(&[], |own| &own.times)
        }
        let morphs = self.morph_weights.iter().map(|own| &own.1);
        [
            of(self.translation.as_ref()),
            of(self.rotation.as_ref()),
            of(self.scale.as_ref().or(self.shear.as_ref())),
            of(morphs
                .max_by(|a, b| a.times[a.times.len() - 1].total_cmp(&b.times[b.times.len() - 1]))),
            self.points.as_ref().map_or(&[], |own| &own.times),
            of(self.focal_length.as_ref()),
        ]
    }

    /// Takes in keys for properties that have none yet.
    pub fn absorb(&mut self, other: Self) {
        self.translation = self.translation.take().or(other.translation);
        self.rotation = self.rotation.take().or(other.rotation);
        self.scale = self.scale.take().or(other.scale);
        self.shear = self.shear.take().or(other.shear);
        self.morph_weights.extend(other.morph_weights);
        self.points = self.points.take().or(other.points);
        self.focal_length = self.focal_length.take().or(other.focal_length);
    }
}

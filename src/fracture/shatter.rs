//! Cuts one piece around the point at which it is struck, in the way of its material.

use glam::{DAffine3, DVec2, DVec3, Vec2Swizzles};

use super::{
    Density, Fracture, FractureSettings, Kind, Plane,
    blocks::Block,
    cells::Cells,
    input::CutterInput,
    layout::Layout,
    shape::{thickness, thinnest_axis},
};
use crate::{
    base::{material::FragmentShape, math::Random},
    mesh::{PrimvarSource, Solid, Surface},
};

/// The struck point gets this many times as many sites as the far side, within this share of the piece's size. The
/// fragments' sizes then follow a power law over a range of about one to five. A cut into few fragments is more even, or it
/// would leave most of the piece whole.
const SITE_DENSITY: [f64; 2] = [150.0, 0.3];
const CHIP_SHARE: f64 = 0.4;
const SPLINTER_STRETCH: f64 = 9.0;
/// A piece cracks in rays and rings only if it is this many times as wide as it is thick.
const MIN_PLATE_ASPECT: f64 = 6.0;
const MIN_WEB_SHARDS: usize = 9;
/// The struck point moves this share of the way to the middle, since cracks that meet on an edge cut off only films.
const INSET: f64 = 0.08;
/// The steps of a crack through brickwork: half a brick's length, and one course.
const BOND_STEP: DVec2 = DVec2::new(0.1125, 0.075);
/// The share of the cracks across tall lumps of brickwork that follow the steps of its bond.
const STEPPED_SHARE: f64 = 0.6;

/// Cuts a closed surface into about `count` fragments, in its own coordinates. It is `None` if the surface is not
/// closed, or too thin to cut.
pub fn shatter(
    surface: &Surface,
    (shape, point): (FragmentShape, DVec3),
    count: usize,
    random: Random,
) -> Option<Fracture> {
    let mut mesh = surface.to_mesh(|at| at);
    // The lowest bit of each triangle's material says whether an earlier cut made it.
    for (triangle, face) in mesh.triangles.iter_mut().zip(&surface.triangles) {
        triangle.material = 2 * face.material + u32::from(face.inner);
    }
    let solid = Solid::from_closed(mesh.clone()).or_else(|| Solid::new(mesh).ok())?;
    let bounds = solid.bounds();
    let point = point
        .clamp(bounds.min, bounds.max)
        .lerp(bounds.centre(), INSET);
    let is_plate =
        (solid.volume() / thickness(&solid)).sqrt() > MIN_PLATE_ASPECT * thickness(&solid);
    let kind = match shape {
        FragmentShape::Shards if is_plate && count >= MIN_WEB_SHARDS => Some(Kind::Glass {
            impact: Some(point),
        }),
        FragmentShape::Splinters => Some(Kind::Wood {
            grain: None,
            stretch: SPLINTER_STRETCH,
        }),
        FragmentShape::Bricks => None,
        FragmentShape::Shards if is_plate => Some(Kind::Voronoi),
        _ if count < 6 => Some(Kind::Voronoi),
        _ => Some(Kind::Concrete { chips: CHIP_SHARE }),
    };
    let cut = match kind {
        Some(kind) => FractureSettings {
            density: Density {
                ratio: SITE_DENSITY[0].min(0.5 * count as f64),
                around: vec![[point; 2]],
                radius: Some(SITE_DENSITY[1] * bounds.diagonal()),
                ..Density::default()
            },
            ..FractureSettings::of(kind, count)
        }
        .cut(&solid, random, &|_| (), drop),
        None => {
            let input = CutterInput::new(&solid);
            let layout = Layout::tuned(count, |count| {
                let blocks = brick_lumps(&input, point - input.origin, count, random.clone());
                let interlock = true;
                Layout::cut(&input, Cells::Blocks { blocks, interlock }, &|_| ())
            });
            layout.build_fragments(&input, 1.0, drop)
        }
    };
    let mut cut = cut.ok()?.0;
    for triangle in (cut.fragments.iter_mut()).flat_map(|own| &mut own.surface.triangles) {
        triangle.inner |= triangle.material % 2 == 1;
        triangle.material /= 2;
    }
    if let Some(source) = PrimvarSource::of_surface(surface) {
        let transfer = source.transfer();
        for own in &mut cut.fragments {
            transfer.onto(
                &mut own.surface,
                DAffine3::from_translation(own.mass.centre),
            );
        }
    }
    Some(cut)
}

/// A convex part of a wall, with its outline along the wall and up it.
struct Lump {
    block: Block,
    outline: Vec<DVec2>,
}

/// Splits brickwork along bed joints, head joints and the steps between them, until it has `count` lumps. The lump
/// that is largest for its distance from `point` is always next.
fn brick_lumps(input: &CutterInput, point: DVec3, count: usize, mut random: Random) -> Vec<Block> {
    let along = DVec3::Y
        .cross(thinnest_axis(input.solid))
        .normalize_or(DVec3::X);
    let flat = |at: DVec3| DVec2::new(at.dot(along), at.y);
    let corners = input.bvh.triangles.iter().flatten().map(|&at| flat(at));
    let (point, [low, high]) = (flat(point), extent(corners));
    let mut lumps = vec![Lump {
        block: Block::default(),
        outline: vec![low, low.with_x(high.x), high, high.with_x(low.x)],
    }];
    let near = (0.1 + 3.0 / count as f64) * low.distance(high);
    for _ in 1..count {
        let need = |lump: &Lump| {
            let [low, high] = extent(lump.outline.iter().copied());
            let size = high - low;
            let is_divisible = size.cmpgt(BOND_STEP * DVec2::new(3.0, 1.5)).any();
            let distance = point.distance(low.midpoint(high)) + near;
            f64::from(u8::from(is_divisible)) * size.length_squared() / distance
        };
        let next = (0..lumps.len()).max_by(|&a, &b| need(&lumps[a]).total_cmp(&need(&lumps[b])));
        let Some(next) = next.filter(|&next| need(&lumps[next]) > 0.0) else {
            break;
        };
        let lump = lumps.swap_remove(next);
        let (through, normal) = lump.next_crack(point, &mut random);
        for normal in [normal, -normal] {
            let lifted = |at: DVec2| along * at.x + DVec3::Y * at.y;
            let wall = Plane::through(lifted(through), lifted(normal));
            let outline = clipped(&lump.outline, through, normal);
            lumps.extend((outline.len() > 2).then(|| Lump {
                block: lump.block.with([wall]),
                outline,
            }));
        }
    }
    lumps.into_iter().map(|lump| lump.block).collect()
}

impl Lump {
    /// A point of the crack, which lies on a joint, and the crack's normal.
    fn next_crack(&self, struck: DVec2, random: &mut Random) -> (DVec2, DVec2) {
        let [low, high] = extent(self.outline.iter().copied());
        let middle = self.outline.iter().sum::<DVec2>() / self.outline.len() as f64;
        let wanted = middle.lerp(struck.clamp(low, high), 0.6 * random.unit());
        let margin = BOND_STEP.min(0.5 * (high - low));
        let steps = (wanted.min(high - margin).max(low + margin) - low) / BOND_STEP;
        let courses = (high - low) / BOND_STEP;
        // Bed joints are the weaker, but a crack along a lump that is already long would leave planks.
        let is_tall = high.y - low.y > (high.x - low.x) * (0.7 + 0.3 * random.unit());
        let normal = if is_tall && courses.y > 1.5 {
            DVec2::Y
        } else if courses.y > 2.5 && random.unit() < STEPPED_SHARE {
            (BOND_STEP.yx() * DVec2::new(1.0, (random.unit() - 0.5).signum())).normalize()
        } else {
            DVec2::X
        };
        (low + steps.round() * BOND_STEP, normal)
    }
}

fn extent(points: impl Iterator<Item = DVec2>) -> [DVec2; 2] {
    points.fold([DVec2::MAX, DVec2::MIN], |[low, high], at| {
        [low.min(at), high.max(at)]
    })
}

/// The part of a convex outline that lies behind a line.
fn clipped(outline: &[DVec2], through: DVec2, normal: DVec2) -> Vec<DVec2> {
    let mut kept = Vec::new();
    for (&from, &to) in outline.iter().zip(outline.iter().cycle().skip(1)) {
        let [start, end] = [from, to].map(|at| (at - through).dot(normal));
        kept.extend((start < 0.0).then_some(from));
        kept.extend(((start < 0.0) != (end < 0.0)).then(|| from.lerp(to, start / (start - end))));
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mesh::Hull;

    #[test]
    fn fragments_fill_their_parent_wherever_it_is_struck() {
        use FragmentShape::*;
        for (shape, half) in [
            (Shards, DVec3::new(1.0, 0.75, 0.004)),
            (Bricks, DVec3::new(1.0, 0.75, 0.1)),
            (Splinters, DVec3::new(1.0, 0.1, 0.03)),
            (Lumps, DVec3::splat(0.5)),
        ] {
            let side =
                |corner: u32| DVec3::from([0, 1, 2].map(|axis| f64::from(corner >> axis & 1)));
            let corners = Vec::from_iter((0..8).map(|corner| (2.0 * side(corner) - 1.0) * half));
            let surface = Surface::of_hull(&Hull::from_points(&corners).unwrap(), 0);
            for (seed, point) in (1..).zip([DVec3::ZERO, half, half.with_y(0.0)]) {
                for count in [3, 60] {
                    let cut = shatter(&surface, (shape, point), count, Random::new(seed)).unwrap();
                    let volume: f64 = cut.fragments.iter().map(|own| own.mass.mass).sum();
                    assert!((volume / (8.0 * half.element_product()) - 1.0).abs() < 1e-5);
                    let share = cut.fragments.len() as f64 / count as f64;
                    assert!((0.6..1.5).contains(&share), "{shape:?} {count}: {share}");
                }
            }
        }
    }
}

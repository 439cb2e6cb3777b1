//! All that a user can say about how a solid is cut. Positions are in the solid's coordinates.

use glam::DVec3;

use super::{
    Corners, Density, Fracture, MAX_PIECES, Pattern, Plane, Progress, Refracture, build_fragments,
    check_size, cut,
    input::CutterInput,
    layout::Layout,
    level::Level,
    rock::Rock,
    shape::{longest_axis, pieces_of_size},
};
use crate::{
    base::{
        clock::Clock,
        error::{Error, Result},
        math::Random,
    },
    mesh::Solid,
};

/// The most slices, since each is tested against all the others.
const MAX_SLICES: usize = 5000;

#[derive(Clone, Debug)]
pub struct FractureSettings {
    pub kind: Kind,
    pub amount: Amount,
    pub density: Density,
    pub refractures: Vec<Refracture>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Amount {
    Pieces(usize),
    /// The width of a piece.
    Size(f64),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    Whole,
    Shells,
    /// Each part of the file is a piece. The scene's mesh import splits them, and hands them over
    /// one by one.
    Parts,
    Grid([usize; 3]),
    Voronoi,
    Sites(Vec<DVec3>),
    Concrete {
        chips: f64,
    },
    Glass {
        impact: Option<DVec3>,
    },
    Wood {
        grain: Option<DVec3>,
        stretch: f64,
    },
    Bricks {
        size: DVec3,
        mortar: f32,
    },
    Planes(Vec<Plane>),
    Slices {
        normal: Option<DVec3>,
        tilt: f64,
    },
    Rock {
        resolution: Option<f64>,
        warp: f64,
    },
}

impl FractureSettings {
    pub fn of(kind: Kind, pieces: usize) -> Self {
        Self {
            kind,
            amount: Amount::Pieces(pieces),
            density: Density::default(),
            refractures: Vec::new(),
        }
    }

    /// The settings as a `Pattern`, or `None` where they need more than that can say.
    pub fn plain(&self) -> Option<Pattern> {
        let pattern = match (&self.kind, self.amount) {
            (Kind::Whole | Kind::Parts, _) => Pattern::Whole,
            (Kind::Shells, _) => Pattern::Shells,
            (&Kind::Grid(cells), _) => Pattern::Grid { cells },
            (Kind::Voronoi, Amount::Pieces(pieces)) if self.density.is_even() => {
                Pattern::Voronoi { pieces }
            }
            _ => return None,
        };
        self.refractures.is_empty().then_some(pattern)
    }

    /// The number of pieces, as far as that is known before the shape is.
    pub fn pieces_asked_for(&self) -> u64 {
        match (&self.kind, self.amount) {
            (Kind::Grid(cells), _) => cells
                .iter()
                .fold(1, |all, &count| all.saturating_mul(count as u64)),
            (Kind::Sites(sites), _) => sites.len() as u64,
            (_, Amount::Pieces(pieces)) => pieces as u64,
            (_, Amount::Size(_)) => 1,
        }
    }

    /// Whether the pattern takes its directions from the shape, and so must see each body by
    /// itself.
    pub fn follows_bodies(&self) -> bool {
        matches!(
            self.kind,
            Kind::Glass { .. } | Kind::Wood { grain: None, .. }
        )
    }

    /// Cuts a solid. `keep` takes what it wants of each fragment's exact corners.
    pub fn cut<T: Send>(
        &self,
        solid: &Solid,
        mut random: Random,
        progress: Progress,
        keep: fn(Corners) -> T,
    ) -> Result<(Fracture, Vec<T>)> {
        if let Some(pattern) = self.plain() {
            let input = CutterInput::new(solid);
            let pieces = cut(&input, pattern, random, progress, &mut Clock::default())?;
            return Ok(build_fragments(&input, pieces, keep));
        }
        let wanted = self.count_for(solid)?;
        let Kind::Rock { resolution, warp } = self.kind else {
            return self.cut_levels(solid, wanted, random, progress, keep);
        };
        let (rock, seed) = (Rock::new(solid, wanted, resolution), random.next_u64());
        let (mut cut, mut corners) = self.cut_levels(
            &rock.resample(solid)?,
            wanted,
            random,
            progress,
            |corners| corners,
        )?;
        rock.warp(&mut cut, &mut corners, warp, seed)?;
        Ok((cut, corners.into_iter().map(keep).collect()))
    }

    fn count_for(&self, solid: &Solid) -> Result<usize> {
        let count = match (&self.kind, self.amount) {
            (Kind::Bricks { size, .. }, _) => {
                let outline = solid.mesh().area() / (2.0 * size.x * size.y);
                (solid.volume() / size.element_product()).max(outline)
            }
            (Kind::Slices { normal, .. }, Amount::Size(width)) => {
                let normal = normal.unwrap_or_else(|| longest_axis(solid));
                solid.bounds().size().dot(normal.abs()) / width
            }
            (_, Amount::Size(width)) => pieces_of_size(solid)(width),
            _ => self.pieces_asked_for() as f64,
        };
        let most = if matches!(self.kind, Kind::Slices { .. }) {
            MAX_SLICES
        } else {
            MAX_PIECES
        };
        within_limit(count, most).map(|()| (count.round() as usize).max(1))
    }

    fn cut_levels<T: Send>(
        &self,
        solid: &Solid,
        wanted: usize,
        mut random: Random,
        progress: Progress,
        keep: fn(Corners) -> T,
    ) -> Result<(Fracture, Vec<T>)> {
        let input = CutterInput::new(solid);
        check_size(&input, Pattern::Voronoi { pieces: wanted })?;
        let level = Level {
            settings: self,
            input: &input,
            random: random.clone(),
            progress,
        };
        let mut layout = level.first(wanted);
        random = Random::named(random.next_u64(), "again");
        for again in &self.refractures {
            let chosen = again.choose(&layout, &input, &mut random)?;
            within_limit(
                (layout.pieces.len() + chosen.len() * again.pieces) as f64,
                MAX_PIECES,
            )?;
            if !chosen.is_empty() {
                layout = Layout::cut(
                    &input,
                    again.cells(&layout, &chosen, &input, &mut random),
                    progress,
                );
            }
        }
        let mortar = if let Kind::Bricks { mortar, .. } = self.kind {
            mortar
        } else {
            1.0
        };
        layout.build_fragments(&input, mortar, keep)
    }
}

fn within_limit(count: f64, most: usize) -> Result<()> {
    match count <= most as f64 {
        true => Ok(()),
        false => Err(Error::input(format!(
            "this would give about {count:.0} pieces; make them larger, for at most {most}, and check the mesh's `units`"
        ))),
    }
}

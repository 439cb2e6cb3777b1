//! Objects of several solids: each is cut by itself, and they are bonded where they touch.

mod overlaps;

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use crate::{
    base::{
        error::{Error, Result},
        math::Random,
    },
    fracture::{
        Amount, Corners, Fracture, FractureSettings, MAX_PIECES, Progress, TOUCHING, pieces_of_size,
    },
    mesh::{Bounds, Solid},
};
pub use overlaps::{GroupBodies, bond_overlaps, trim};

/// How many of a member's triangles say how dense its sites should be.
const SAMPLES: usize = 32;

pub struct Member {
    pub solid: Solid,
    /// The material group that the member's fragments get.
    pub group: u32,
    /// An index into the settings. Members with the same one share its number of pieces.
    pub settings: usize,
}

pub fn cut_members<T: Send>(
    members: &[Member],
    recipes: &[FractureSettings],
    mut random: Random,
    progress: Progress,
    keep: fn(Corners) -> T,
) -> Result<(Fracture, Vec<T>)> {
    let size = members
        .iter()
        .map(|member| member.solid.bounds())
        .fold(Bounds::EMPTY, Bounds::union)
        .diagonal();
    let jobs = Vec::from_iter(
        members
            .iter()
            .zip(amounts(members, recipes, size)?)
            .map(|job| (job, random.next_u64())),
    );
    let done = AtomicUsize::new(0);
    let cut_one = |&((member, amount), seed): &((&Member, Amount), u64)| {
        let mut recipe = FractureSettings {
            amount,
            ..recipes[member.settings].clone()
        };
        recipe.density.radius.get_or_insert(0.15 * size);
        let cut = recipe.cut(&member.solid, Random::new(seed), &|_| (), keep);
        progress(done.fetch_add(1, Ordering::Relaxed) as f64 / members.len() as f64);
        cut
    };
    let cuts: Vec<_> = jobs.par_iter().map(cut_one).collect();
    let (mut whole, mut kept, mut member_of) = (Fracture::default(), Vec::new(), Vec::new());
    for ((cut, member), number) in cuts.into_iter().zip(members).zip(0..) {
        // Uniting can leave films. They hold nothing, and show nothing that the faces beside them do not.
        if cut.is_err()
            && members.len() > 1
            && member.solid.volume() < TOUCHING * size * member.solid.mesh().area()
        {
            continue;
        }
        let at = member.solid.bounds().centre().as_vec3();
        let (mut cut, corners) =
            cut.map_err(|cause| Error::input(format!("the part around {at}: {cause}")))?;
        cut.fragments
            .iter_mut()
            .for_each(|fragment| fragment.group = member.group);
        whole.append(cut);
        kept.extend(corners);
        member_of.resize(whole.fragments.len(), number);
    }
    whole.bond_members(&member_of, TOUCHING * size);
    Ok((whole, kept))
}

/// Each member's number of pieces, so that pieces with the same settings are of one width.
fn amounts(members: &[Member], recipes: &[FractureSettings], size: f64) -> Result<Vec<Amount>> {
    let (mut amounts, mut total) = (vec![Amount::Pieces(1); members.len()], 0.0);
    for (number, recipe) in recipes.iter().enumerate() {
        let own =
            Vec::from_iter((0..members.len()).filter(|&index| members[index].settings == number));
        let counters = Vec::from_iter(own.iter().map(|&index| {
            let (solid, counter) = (&members[index].solid, pieces_of_size(&members[index].solid));
            let spacing = mean_density(solid, recipe, size).cbrt().recip();
            move |width: f64| counter(width * spacing)
        }));
        let count = |width: f64| counters.iter().map(|counter| counter(width)).sum::<f64>();
        let width = match recipe.amount {
            Amount::Size(width) => width,
            Amount::Pieces(pieces) => width_for(pieces, size, count),
        };
        total += count(width);
        let mut owed = 0.0;
        for (&index, counter) in own.iter().zip(&counters) {
            let wanted = counter(width) + owed;
            owed = wanted - wanted.round().max(1.0);
            amounts[index] = Amount::Pieces(wanted.round().max(1.0) as usize);
        }
    }
    if total > MAX_PIECES as f64 {
        return Err(Error::input(format!(
            "this would give about {total:.0} pieces; make them larger, for at most {MAX_PIECES}, and check the mesh's `units`"
        )));
    }
    Ok(amounts)
}

fn mean_density(solid: &Solid, recipe: &FractureSettings, size: f64) -> f64 {
    let mesh = solid.mesh();
    let samples = Vec::from_iter(
        mesh.all_corners()
            .step_by(mesh.triangles.len().div_ceil(SAMPLES)),
    );
    let density = |&[a, b, c]: &[glam::DVec3; 3]| recipe.density.at((a + b + c) / 3.0, size, 0);
    samples.iter().map(density).sum::<f64>() / samples.len() as f64
}

fn width_for(pieces: usize, size: f64, count: impl Fn(f64) -> f64) -> f64 {
    let (mut narrow, mut wide) = (1e-9 * size, 1e3 * size);
    for _ in 0..50 {
        let width = (narrow * wide).sqrt();
        *if count(width) > pieces as f64 {
            &mut narrow
        } else {
            &mut wide
        } = width;
    }
    wide
}

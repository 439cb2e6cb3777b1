//! Cubic curves as polylines.

use glam::{DMat4, DVec3, DVec4};

const STEPS_PER_SEGMENT: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub enum Basis {
    Linear,
    Bezier,
    BSpline,
    CatmullRom,
}

/// What a curve does at its ends.
#[derive(Clone, Copy, PartialEq)]
pub enum Ends {
    Open,
    /// The curve reaches its first and its last control point.
    Pinned,
    Periodic,
}

/// `counts` has the number of control points of each curve.
pub fn polylines(
    mut points: &[DVec3],
    counts: &[u32],
    basis: Basis,
    ends: Ends,
) -> Vec<Vec<DVec3>> {
    let curves = counts
        .iter()
        .map_while(|&count| points.split_off(..count as usize));
    let lines = curves
        .filter(|own| own.len() > 1)
        .map(|own| polyline(own, basis, ends));
    lines.filter(|line| line.len() > 1).collect()
}

fn polyline(control: &[DVec3], basis: Basis, ends: Ends) -> Vec<DVec3> {
    let (mut control, last) = (control.to_vec(), control.len() - 1);
    let overlaps = matches!(basis, Basis::BSpline | Basis::CatmullRom);
    match ends {
        Ends::Periodic => control.extend_from_within(..if overlaps { 3.min(last) } else { 1 }),
        Ends::Pinned if overlaps => {
            control.push(2.0 * control[last] - control[last - 1]);
            control.insert(0, 2.0 * control[0] - control[1]);
        }
        _ => {}
    }
    // Each row has the four points' weights for one power of the parameter, from the 0th.
    let (rows, divisor) = match basis {
        Basis::Linear => return control,
        Basis::Bezier => (
            [[1, 0, 0, 0], [-3, 3, 0, 0], [3, -6, 3, 0], [-1, 3, -3, 1]],
            1.0,
        ),
        Basis::BSpline => (
            [[1, 4, 1, 0], [-3, 0, 3, 0], [3, -6, 3, 0], [-1, 3, -3, 1]],
            6.0,
        ),
        Basis::CatmullRom => (
            [[0, 2, 0, 0], [-1, 0, 1, 0], [2, -5, 4, -1], [-1, 3, -3, 1]],
            2.0,
        ),
    };
    let matrix = DMat4::from_cols_array_2d(&rows.map(|row| row.map(f64::from))) / divisor;
    let mut line = Vec::new();
    for segment in control.windows(4).step_by(if overlaps { 1 } else { 3 }) {
        for step in usize::from(!line.is_empty())..=STEPS_PER_SEGMENT {
            let share = step as f64 / STEPS_PER_SEGMENT as f64;
            let weights = matrix * DVec4::from([0, 1, 2, 3].map(|power| share.powi(power)));
            line.push((0..4).map(|own| segment[own] * weights[own]).sum());
        }
    }
    line
}

/// A NURBS curve, by de Boor's algorithm. It is `None` unless there are as many knots as points and the order.
pub fn nurbs_polyline(control: &[DVec4], order: usize, knots: &[f64]) -> Option<Vec<DVec3>> {
    if !(2..=16).contains(&order) || knots.len() != control.len() + order {
        return None;
    }
    let (degree, mut line) = (order - 1, Vec::new());
    let steps = if degree == 1 { 1 } else { STEPS_PER_SEGMENT };
    for span in (degree..control.len()).filter(|&span| knots[span] < knots[span + 1]) {
        for step in usize::from(!line.is_empty())..=steps {
            let at = knots[span] + (knots[span + 1] - knots[span]) * step as f64 / steps as f64;
            let weighted = |own: &DVec4| (own.truncate() * own.w).extend(own.w);
            let mut points = Vec::from_iter(control[span - degree..=span].iter().map(weighted));
            for level in 1..=degree {
                for own in (level..=degree).rev() {
                    let (from, to) = (knots[span - degree + own], knots[span + 1 + own - level]);
                    points[own] = points[own - 1].lerp(points[own], (at - from) / (to - from));
                }
            }
            line.push(points[degree].truncate() / points[degree].w);
        }
    }
    (line.len() > 1).then_some(line)
}

/// Several NURBS curves whose points and knots lie end to end. One whose knots do not fit is its control polygon.
pub fn nurbs_polylines(
    (points, weights): (&[DVec3], &[f64]),
    counts: &[u32],
    orders: &[u32],
    mut knots: &[f64],
) -> Vec<Vec<DVec3>> {
    let weights = weights.iter().copied().chain(std::iter::repeat(1.0));
    let all = Vec::from_iter(
        points
            .iter()
            .zip(weights)
            .map(|(at, weight)| at.extend(weight)),
    );
    let mut rest = &all[..];
    let line = |(&count, &order): (&u32, &u32)| {
        let control = rest.split_off(..count as usize)?;
        let own = knots
            .split_off(..control.len() + order as usize)
            .unwrap_or_default();
        let smooth = nurbs_polyline(control, order as usize, own);
        Some(smooth.unwrap_or_else(|| control.iter().map(|at| at.truncate()).collect()))
    };
    let lines = counts.iter().zip(orders.iter().cycle()).map_while(line);
    lines.filter(|line| line.len() > 1).collect()
}

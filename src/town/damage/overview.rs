//! The town as one SVG map, in metres.

use std::fmt::Write;

use glam::DVec2;

use super::site::{Identity, Kind};
use crate::procedural::structure::{
    plan::{Region, extent},
    svg::{escaped, header, path},
};

const STYLE: &str = "path{fill-rule:evenodd;stroke:#fff;stroke-width:.15}text{font-family:sans-serif;fill:#333}\
.road{fill:#b9b9b4}.tunnel{fill:#7d5ba6;opacity:.6}.bridge{fill:#2f7fc1}.building{fill:#c47a55}\
.wall{fill:#333}.pole{fill:#1d7a46}.wall path{stroke:#333;stroke-width:.4}.pole path{stroke:#1d7a46;stroke-width:1.2}";
/// The drawing order, from the bottom.
const LAYERS: [Kind; 6] = [
    Kind::Road,
    Kind::Building,
    Kind::Tunnel,
    Kind::Bridge,
    Kind::Wall,
    Kind::Pole,
];

#[derive(Default)]
pub struct Overview {
    /// The SVG paths of each kind of structure.
    shapes: [String; 6],
    extent: Option<[DVec2; 2]>,
}

impl Overview {
    pub fn add(&mut self, identity: &Identity, footprint: &[Region]) {
        let rings = footprint.concat();
        if !rings.is_empty() {
            self.extent = Some(extent(
                rings
                    .iter()
                    .flatten()
                    .copied()
                    .chain(self.extent.into_iter().flatten()),
            ));
        }
        let title = escaped(&format!(
            "{} {}",
            identity.id,
            identity.name.as_deref().unwrap_or_default()
        ));
        let _ = writeln!(
            self.shapes[identity.kind as usize],
            "<path d=\"{}\"><title>{}</title></path>",
            path(&rings, true),
            title.trim_end()
        );
    }

    pub fn into_svg(self, credit: Option<&str>) -> String {
        let [min, max] = self.extent.unwrap_or_default();
        let unit = (max - min).max_element().max(20.0) / 60.0;
        let (left, bottom) = (min.x, max.y + 2.5 * unit);
        let mut text = header(
            [
                min - 2.0 * unit,
                max.max(min + DVec2::X * 50.0 * unit) + DVec2::new(2.0, 5.5) * unit,
            ],
            STYLE,
        );
        let size = 0.8 * unit;
        let label = |words: &str, class: &str, x: f64, y: f64| {
            format!(
                "<text x=\"{x:.2}\" y=\"{y:.2}\" font-size=\"{size:.2}\"><tspan class=\"{class}\">{}</tspan></text>\n",
                escaped(words)
            )
        };
        let mut x = left;
        for kind in LAYERS
            .into_iter()
            .filter(|&kind| !self.shapes[kind as usize].is_empty())
        {
            let _ = writeln!(
                text,
                "<g class=\"{}\">\n{}</g>",
                kind.name(),
                self.shapes[kind as usize]
            );
            text += &label(&format!("■ {}", kind.name()), kind.name(), x, bottom);
            x += 6.0 * unit;
        }
        let note = format!(
            "{:.0} by {:.0} m, north up. {}",
            max.x - min.x,
            max.y - min.y,
            credit.unwrap_or_default()
        );
        text + &label(&note, "note", left, bottom + 1.8 * unit) + "</svg>\n"
    }
}

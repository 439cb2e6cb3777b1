//! Floor plans as SVG, in metres.

use std::fmt::Write;

use glam::DVec2;

use super::{
    blueprint::{Blueprint, Floor},
    drawing::Drawing,
    layout::{HALLWAY, PASSAGE, STAIRWELL},
    plan::{Ring, extent, inside_distance, region_edges},
    span::{gaps, interior_point},
};

const STYLE: &str = "path{fill-rule:evenodd}.room{fill:#f6f1e7}.way{fill:#dfe8e4}.wall{fill:#33363b}.party{fill:#9c4a3c}\
.window{fill:#6db3dd}.door{fill:#e3a23b}.line{fill:none;stroke:#666;stroke-width:.04}.open{stroke-dasharray:.2}\
text{font-family:sans-serif;fill:#444;text-anchor:middle}";

/// Escapes text for XML.
pub fn escaped(text: &str) -> String {
    let escape = |c: char| match c {
        '<' | '>' | '&' | '"' | '\'' => format!("&#{};", c as u32),
        '\u{fffe}' | '\u{ffff}' => " ".into(),
        c if c.is_control() => " ".into(),
        c => c.into(),
    };
    text.chars().map(escape).collect()
}

/// A path's `d` attribute.
pub fn path(lines: &[Ring], is_closed: bool) -> String {
    let mut text = String::new();
    for line in lines {
        for (index, at) in line.iter().enumerate() {
            let _ = write!(
                text,
                "{}{:.2} {:.2}",
                if index == 0 { 'M' } else { 'L' },
                at.x,
                at.y
            );
        }
        text += if is_closed { "Z" } else { "" };
    }
    text
}

/// The start of an SVG file that is 1,600 pixels on its longer side.
pub fn header([min, max]: [DVec2; 2], style: &str) -> String {
    let size = max - min;
    let [[x, y], [width, height]] = [min, size].map(|pair| pair.to_array());
    let pixels = (size * 1600.0 / size.max_element()).ceil();
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{}\" height=\"{}\" viewBox=\"{x:.2} {y:.2} {width:.2} {height:.2}\">\n<style>{style}</style>\n\
         <rect x=\"{x:.2}\" y=\"{y:.2}\" width=\"{width:.2}\" height=\"{height:.2}\" fill=\"#fff\"/>\n",
        pixels.x, pixels.y
    )
}

/// One plan for each of the drawing's storeys.
pub fn plans(drawing: &Drawing, blueprint: &Blueprint, title: &str) -> String {
    let [min, max] = extent(
        blueprint
            .floors
            .iter()
            .flat_map(|floor| floor.outline.iter().copied()),
    );
    let margin = ((max - min).max_element() / 12.0).max(1.0);
    let cell = max - min + 2.0 * margin;
    let step = cell
        * if cell.x > 1.3 * cell.y {
            DVec2::Y
        } else {
            DVec2::X
        };
    let mut text = header(
        [
            min - margin,
            max + margin + step * (drawing.storeys.len() - 1) as f64,
        ],
        STYLE,
    );
    let _ = writeln!(text, "<title>{}</title>", escaped(title));
    let mut first = 0;
    for (storey, place) in drawing.storeys.iter().zip(0..) {
        let (offset, last) = (step * f64::from(place), first + storey.count - 1);
        let name = if last == first {
            format!("floor {first}")
        } else {
            format!("floors {first} to {last}")
        };
        let _ = writeln!(
            text,
            "<g transform=\"translate({:.2} {:.2})\">",
            offset.x, offset.y
        );
        text += &label(
            &format!("{name}, {:.1} by {:.1} m", max.x - min.x, max.y - min.y),
            DVec2::new(min.x.midpoint(max.x), min.y - 0.4 * margin),
            0.35 * margin,
        );
        let arriving = &blueprint.floors[first.saturating_sub(1) as usize].stairs;
        text += &plan(&blueprint.floors[first as usize], arriving);
        text += "</g>\n";
        first = last + 1;
    }
    text + "</svg>\n"
}

fn label(text: &str, at: DVec2, size: f64) -> String {
    format!(
        "<text x=\"{:.2}\" y=\"{:.2}\" font-size=\"{size:.2}\">{}</text>\n",
        at.x,
        at.y + size / 3.0,
        escaped(text)
    )
}

fn plan(floor: &Floor, arriving: &[super::blueprint::Stairs]) -> String {
    let mut text = String::new();
    let mut draw = |class: &str, lines: &[Ring]| {
        let _ = writeln!(
            text,
            "<path class=\"{class}\" d=\"{}\"/>",
            path(lines, lines[0].len() > 2)
        );
    };
    for room in &floor.rooms {
        draw(
            if matches!(room.purpose.as_str(), HALLWAY | STAIRWELL | PASSAGE) {
                "way"
            } else {
                "room"
            },
            &room.region,
        );
    }
    floor.columns.iter().for_each(|column| draw("wall", column));
    for wall in &floor.walls {
        let (line, half) = (wall.line(), wall.thickness / 2.0);
        let spans = wall
            .openings
            .iter()
            .map(|opening| [opening.min.x, opening.max.x]);
        for solid in gaps([0.0, line.length], spans.clone()) {
            draw(
                if wall.is_party { "party" } else { "wall" },
                &[line.rectangle(solid, [-half, half])],
            );
        }
        for (opening, span) in wall.openings.iter().zip(spans) {
            draw(
                if opening.glazed { "window" } else { "door" },
                &[line.rectangle(span, [-0.05, 0.05])],
            );
        }
    }
    floor
        .dividers
        .iter()
        .for_each(|divider| draw("line open", &[divider.ends.to_vec()]));
    for stairs in floor.stairs.iter().chain(
        arriving
            .iter()
            .filter(|stairs| !floor.stairs.contains(stairs)),
    ) {
        let (line, half) = (stairs.line(), stairs.width / 2.0);
        let steps = (0..8).map(|step| {
            [-half, half]
                .map(|side| line.at(0.085 * line.length * f64::from(step), side))
                .to_vec()
        });
        draw("line", &[stairs.footprint()]);
        draw(
            "line",
            &Vec::from_iter(steps.chain([vec![stairs.from, line.at(0.6 * line.length, 0.0)]])),
        );
    }
    for room in &floor.rooms {
        let at = interior_point(&room.region);
        let size = 2.7 * inside_distance(&region_edges(&room.region), at)
            / room.purpose.chars().count().max(5) as f64;
        text += &label(&room.purpose, at, size.clamp(0.2, 0.9));
    }
    text
}

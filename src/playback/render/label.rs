//! Captions, in a stroke font of digits, lower-case letters and a few signs.

use glam::Vec2;

use super::picture::Picture;

/// This and the next three lengths are in the font units of `strokes`.
const DIGIT_HEIGHT: f32 = 6.0;
const GAP: f32 = 1.7;
const PADDING: f32 = 3.0;
const HALF_STROKE: f32 = 0.42;

#[derive(Clone, Copy)]
pub enum Corner {
    TopLeft,
    BottomLeft,
    BottomRight,
    /// The top left, moved down by this many lines.
    Line(usize),
}

/// A glyph's polylines, parted by commas. Each point is an x and a y digit, and the baseline is at
/// y = 2.
fn strokes(character: char) -> &'static str {
    match character.to_ascii_lowercase() {
        '0' => "12 32 43 47 38 18 07 03 12",
        '1' => "17 28 22,12 32",
        '2' => "07 18 38 47 46 02 42",
        '3' => "07 18 38 47 46 35 25,35 44 43 32 12 03",
        '4' => "32 38 04 44",
        '5' => "48 08 05 16 36 45 43 32 12 03",
        '6' => "38 18 07 03 12 32 43 44 35 05",
        '7' => "08 48 12",
        '8' => "15 06 07 18 38 47 46 35 15 04 03 12 32 43 44 35",
        '9' => "12 32 43 47 38 18 07 06 15 45",
        '.' => "02 02",
        'd' => "38 32 12 03 05 16 36",
        'g' => "32 12 03 05 16 36 31 20 00",
        'i' => "02 06,08 08",
        'm' => "02 06 36 45 42,26 22",
        'r' => "02 06,05 16 26",
        's' => "36 16 05 14 24 33 22 02",
        'a' => "06 26 35 32 12 03 14 34",
        'b' => "08 02 22 33 35 26 06",
        'c' => "36 16 05 03 12 32",
        'e' => "04 34 35 26 16 05 03 12 32",
        'f' => "28 17 12,06 26",
        'h' => "08 02,06 26 35 32",
        'j' => "16 11 00,18 18",
        'k' => "08 02,36 04 32",
        'l' => "08 03 12",
        'n' => "02 06 26 35 32",
        'o' => "12 03 05 16 26 35 33 22 12",
        'p' => "00 06 26 35 33 22 02",
        'q' => "30 36 16 05 03 12 32",
        't' => "18 13 22,06 26",
        'u' => "06 03 12 32 36",
        'v' => "06 22 46",
        'w' => "06 12 25 32 46",
        'x' => "06 32,02 36",
        'y' => "06 22,46 10",
        'z' => "06 36 02 32",
        '=' => "03 33,05 35",
        '-' => "04 34",
        '_' => "01 31",
        ',' => "12 01",
        '/' => "02 38",
        '[' => "18 08 01 11",
        ']' => "08 18 11 01",
        _ => "",
    }
}

/// The text's line segments, and its width.
fn lay_out(text: &str) -> (Vec<[Vec2; 2]>, f32) {
    let (mut segments, mut left) = (Vec::new(), 0.0);
    for character in text.chars() {
        let mut right = left + if character == ' ' { 1.0 } else { 0.0 };
        for line in strokes(character).split(',') {
            let digit = |byte: u8| f32::from(byte - b'0');
            let point = |pair: &[u8]| Vec2::new(left + digit(pair[0]), 8.0 - digit(pair[1]));
            let points = Vec::from_iter(line.as_bytes().chunks(3).map(point));
            right = points.iter().fold(right, |right, point| right.max(point.x));
            segments.extend(points.windows(2).map(|ends| [ends[0], ends[1]]));
        }
        left = right + GAP;
    }
    (segments, left - GAP)
}

/// Draws white text on a darkened plate. Text too wide for the picture is left out.
pub fn draw(picture: &mut Picture, text: &str, corner: Corner) {
    let (segments, width) = lay_out(text);
    let size = picture.size;
    let unit = (size.height as f32 / 130.0).clamp(1.3, 4.0);
    let plate = ((Vec2::new(width, DIGIT_HEIGHT) + 2.0 * PADDING) * unit).as_usizevec2();
    if plate.x > size.width || plate.y > size.height {
        return;
    }
    let (left, top) = match corner {
        Corner::TopLeft => (0, 0),
        Corner::Line(number) if (number + 1) * plate.y > size.height => return,
        Corner::Line(number) => (0, number * plate.y),
        Corner::BottomLeft => (0, size.height - plate.y),
        Corner::BottomRight => (size.width - plate.x, size.height - plate.y),
    };
    for (x, y) in (0..plate.y).flat_map(|y| (0..plate.x).map(move |x| (x, y))) {
        let point = (Vec2::new(x as f32, y as f32) + 0.5) / unit - PADDING;
        let distances = segments.iter().map(|&ends| distance_to(ends, point));
        let distance = distances.fold(f32::MAX, f32::min);
        let ink = ((HALF_STROKE - distance) * unit + 0.5).clamp(0.0, 1.0);
        for value in &mut picture.pixels[(top + y) * size.width + left + x] {
            *value = (f32::from(*value) * 0.35 * (1.0 - ink) + 255.0 * ink) as u8;
        }
    }
}

fn distance_to([start, end]: [Vec2; 2], point: Vec2) -> f32 {
    let along = (point - start).dot(end - start) / start.distance_squared(end).max(1e-6);
    point.distance(start.lerp(end, along.clamp(0.0, 1.0)))
}

//! Parsers of numbers, sizes and points in options.

use glam::{DVec2, DVec3};

use crate::playback::render::Size;

pub fn number_within(text: &str, min: f64, max: f64) -> Result<f64, String> {
    text.parse()
        .ok()
        .filter(|value| (min..=max).contains(value))
        .ok_or_else(|| format!("write a number from {min} to {max}"))
}

pub fn parse_pair(text: &str) -> Result<DVec2, &'static str> {
    let pair = text
        .split_once(',')
        .and_then(|(x, y)| Some(DVec2::new(x.trim().parse().ok()?, y.trim().parse().ok()?)));
    pair.filter(|pair| pair.is_finite())
        .ok_or("write two numbers, such as 24.945,60.170")
}

pub fn parse_size(text: &str) -> Result<Size, &'static str> {
    let length = |text: &str| text.parse().ok().filter(|n| (16..=16384).contains(n));
    let size = text
        .split_once(['x', 'X', '×'])
        .and_then(|(width, height)| Some(Size::new(length(width)?, length(height)?)));
    size.ok_or("write a size such as 1920x1080, with each side from 16 to 16384")
}

pub fn parse_point(text: &str) -> Result<DVec3, &'static str> {
    let number = |text: &str| text.trim().parse().ok().filter(|n: &f64| n.abs() < 1e12);
    let numbers: Option<Vec<f64>> = text.split(',').map(number).collect();
    let point = numbers.and_then(|numbers| <[f64; 3]>::try_from(numbers).ok());
    let advice = "write three numbers in metres, such as 6,3,-8";
    point.map(DVec3::from).ok_or(advice)
}

//! Numbers with a decimal point or a decimal comma, and with or without thousands marked.

use crate::base::text::{check_value, quoted};

/// The decimal mark that a whole file uses.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Decimals {
    Point,
    Comma,
    /// The file has both marks, or no number that tells.
    Unclear,
}

/// Removes the spaces and apostrophes that some countries put between thousands.
fn bare(cell: &str) -> String {
    cell.replace([' ', '\u{a0}', '\u{202f}', '\'', '’'], "")
        .replace('−', "-")
}

/// Whether `mark` could stand between thousands, as in 12,345.
fn groups(number: &str, mark: char) -> bool {
    let mut groups = number.trim_start_matches(['-', '+']).split(mark);
    let is_digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    groups.next().is_some_and(|first| {
        (1..=3).contains(&first.len()) && !first.starts_with('0') && is_digits(first)
    }) && groups.all(|group| group.len() == 3 && is_digits(group))
}

impl Decimals {
    pub fn of<'a>(cells: impl Iterator<Item = &'a str>, delimiter: u8) -> Self {
        let (mut points, mut commas) = (false, false);
        for cell in cells.filter(|cell| cell.contains(['.', ','])) {
            let marks = Some(cell)
                .filter(|cell| Self::Unclear.read(cell).is_ok())
                .and_then(|cell| cell.matches(['.', ',']).next_back());
            if let Some(mark) = marks.filter(|mark| cell.matches(mark).count() == 1) {
                *(if mark == "." {
                    &mut points
                } else {
                    &mut commas
                }) = true;
            }
        }
        match (points, commas, delimiter) {
            (false, true, _) => Self::Comma,
            (true, false, _) => Self::Point,
            (false, false, b',' | b'\t' | b'|') => Self::Point,
            _ => Self::Unclear,
        }
    }

    pub fn read(self, cell: &str) -> Result<f64, String> {
        check_value(cell)?;
        let (number, fault) = (bare(cell), || format!("{} is not a number", quoted(cell)));
        let digits = match number.rfind(['.', ',']).map(|at| number.split_at(at)) {
            None => number.clone(),
            Some((whole, rest)) => {
                let (mark, other) = if rest.starts_with('.') {
                    ('.', ',')
                } else {
                    (',', '.')
                };
                let is_decimal = match self {
                    _ if !groups(&number, mark) => true,
                    _ if whole.contains(mark) => false,
                    Self::Unclear => {
                        return Err(format!(
                            "{} may have decimals or thousands; write it without a thousands mark, or with another number of decimals",
                            quoted(cell)
                        ));
                    }
                    own => (own == Self::Point) == (mark == '.'),
                };
                match is_decimal {
                    true if whole.contains(other) && !groups(whole, other) => return Err(fault()),
                    true => format!("{}.{}", whole.replace(other, ""), &rest[1..]),
                    false => number.replace(mark, ""),
                }
            }
        };
        match digits.to_lowercase().as_str() {
            "true" | "yes" => Ok(1.0),
            "false" | "no" => Ok(0.0),
            digits => digits
                .parse()
                .ok()
                .filter(|number: &f64| !number.is_nan())
                .ok_or_else(fault),
        }
    }
}

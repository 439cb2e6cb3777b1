//! Wedges: variations of a scene, over every combination of some keys' values.

mod folder;

use std::path::{Path, PathBuf};

use crate::{
    base::error::{Error, Result},
    scene::Scene,
};

pub use folder::{SHEET, check_folder, write_index};

const MAX_WEDGES: usize = 999;
/// The cache whose store has what the wedges share.
pub const SHARED: &str = "shared.spalt";

/// A key with its values, as `--set` takes them.
#[derive(Clone, Debug)]
pub struct Axis {
    /// The argument as the user wrote it.
    pub text: String,
    key: String,
    values: Vec<String>,
}

pub struct Wedge {
    /// The wedge's number, counted from 1.
    pub number: usize,
    pub values: Vec<(String, String)>,
    /// The overrides that all wedges share, followed by this wedge's values.
    pub overrides: Vec<String>,
}

impl Axis {
    /// Parses `KEY=A,B,C`, where a value may be a range: `1..4`, or `0.2..0.8:3` for three values.
    pub fn parse(text: &str) -> std::result::Result<Self, String> {
        let key = split_outside_brackets(text, '=')[0];
        let list = text[key.len()..]
            .strip_prefix('=')
            .ok_or("write KEY=A,B,C or KEY=FROM..TO:COUNT")?;
        let mut values = Vec::new();
        for item in split_outside_brackets(list, ',').into_iter().map(str::trim) {
            values.extend(range(item).unwrap_or_else(|| Ok(vec![item.to_owned()]))?);
        }
        Ok(Self {
            text: text.to_owned(),
            key: key.trim().to_owned(),
            values,
        })
    }
}

/// Splits at separators that are outside brackets and quotes.
fn split_outside_brackets(text: &str, separator: char) -> Vec<&str> {
    let (mut depth, mut quote, mut is_escaped) = (0, None, false);
    let separates = |c: char| {
        match (quote, c) {
            _ if std::mem::take(&mut is_escaped) => {}
            (Some('"'), '\\') => is_escaped = true,
            (Some(open), _) => quote = quote.filter(|_| c != open),
            (None, '"' | '\'') => quote = Some(c),
            (None, '[' | '{') => depth += 1,
            (None, ']' | '}') => depth -= 1,
            (None, _) => return c == separator && depth == 0,
        }
        false
    };
    text.split(separates).collect()
}

/// Expands a range into its values, or returns `None` if the text is no range.
fn range(text: &str) -> Option<std::result::Result<Vec<String>, String>> {
    let (ends, count) = text
        .split_once(':')
        .map_or((text, None), |(ends, count)| (ends, Some(count)));
    let (from, to) = ends.split_once("..")?;
    let (from, to) = from
        .trim()
        .parse::<f64>()
        .ok()
        .zip(to.trim().parse::<f64>().ok())?;
    let count = count.map_or(
        if from.fract() == 0.0 && to.fract() == 0.0 {
            (to - from).abs() + 1.0
        } else {
            0.0
        },
        |count| count.trim().parse::<u32>().map_or(0.0, f64::from),
    );
    if !(1.0..=MAX_WEDGES as f64).contains(&count) {
        return Some(Err(format!(
            "a range has 1 to {MAX_WEDGES} values; say how many, as in {ends}:5"
        )));
    }
    // Twelve digits hide the rounding of the steps.
    let value = |step: u32| {
        format!(
            "{:.11e}",
            from + (to - from) * f64::from(step) / (count - 1.0).max(1.0)
        )
        .parse::<f64>()
        .map(|value| value.to_string())
    };
    Some(
        (0..count as u32)
            .map(value)
            .collect::<std::result::Result<_, _>>()
            .map_err(|cause| cause.to_string()),
    )
}

impl Wedge {
    /// Every combination of values, with the last key changing fastest. `overrides` apply to all.
    pub fn all(axes: &[Axis], overrides: &[String]) -> Result<Vec<Self>> {
        let count = axes.iter().fold(1, |count: usize, axis| {
            count.saturating_mul(axis.values.len())
        });
        if count > MAX_WEDGES {
            return Err(Error::input(format!(
                "--vary gives {count} wedges; ask for at most {MAX_WEDGES}"
            )));
        }
        if let Some(twice) = axes
            .iter()
            .enumerate()
            .find(|(index, axis)| axes[..*index].iter().any(|other| other.key == axis.key))
        {
            return Err(Error::input(format!(
                "--vary names {} twice; give all its values at once",
                twice.1.key
            )));
        }
        let wedge = |index: usize| {
            let mut period = count;
            let values = Vec::from_iter(axes.iter().map(|axis| {
                period /= axis.values.len();
                (
                    axis.key.clone(),
                    axis.values[index / period % axis.values.len()].clone(),
                )
            }));
            let own = values.iter().map(|(key, value)| format!("{key}={value}"));
            Self {
                number: index + 1,
                overrides: overrides.iter().cloned().chain(own).collect(),
                values,
            }
        };
        Ok((0..count).map(wedge).collect())
    }

    pub fn scene(&self, path: &Path) -> Result<Scene> {
        Scene::read(path, &self.overrides)
    }

    pub fn label(&self) -> String {
        format!("{:03}", self.number)
    }

    pub fn cache(&self, folder: &Path) -> PathBuf {
        folder.join(format!("wedge-{}.spalt", self.label()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_and_ranges_become_values() {
        let values = |text| Axis::parse(text).map(|axis| axis.values.join(" | "));
        assert_eq!(
            values("a=1..3, 0.1..0.4:4,3..2").unwrap(),
            "1 | 2 | 3 | 0.1 | 0.2 | 0.3 | 0.4 | 3 | 2"
        );
        assert_eq!(
            values(r#"o."a=b".v=[1,2,3],{a=1,b=2},"x,\",y",../a.obj"#).unwrap(),
            r#"[1,2,3] | {a=1,b=2} | "x,\",y" | ../a.obj"#
        );
        assert!(
            ["a", "a=0.1..0.5", "a=1..1e9", "a=1..2:0"]
                .into_iter()
                .all(|text| values(text).is_err())
        );
    }
}

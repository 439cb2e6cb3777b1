//! The CSV file of a recorded earthquake.

use std::path::Path;

use crate::base::{
    curve::Curve,
    error::{Error, Result},
    table::{Table, plain},
};

const MAX_RECORD_SECONDS: f64 = 3600.0;
const TIME_COLUMNS: [&str; 5] = ["time", "t", "seconds", "time_(s)", "time_[s]"];

/// Reads accelerations in m/s² along X, Y and Z, with times that count from the first row.
pub fn read_accelerogram(path: &Path, scale: f64) -> Result<[Curve; 3]> {
    let table = Table::read(path, &TIME_COLUMNS)?;
    let names = Vec::from_iter(table.columns.iter().map(|name| plain(name)));
    let time = names
        .iter()
        .position(|name| TIME_COLUMNS.contains(&name.as_str()))
        .unwrap_or(0);
    let axes = ["x", "y", "z"].map(|axis| {
        let is_named = |name: &String| {
            name.split(['_', '(', '['])
                .next()
                .is_some_and(|first| first.trim_start_matches('a') == axis)
        };
        let column = names.iter().position(is_named)?;
        let unit = match names[column]
            .find(['(', '['])
            .map(|at| &names[column][at + 1..])
        {
            Some("g)" | "g]") => 9.80665,
            Some(unit) if unit.starts_with("cm") || unit.starts_with("gal") => 0.01,
            _ => 1.0,
        };
        Some((column, unit * scale))
    });
    if axes == [None; 3] || table.rows.len() < 2 {
        return Err(Error::in_file(
            path,
            "it needs two rows or more, and accelerations in columns named x, y or z",
        ));
    }
    let (mut curves, mut span) = (
        [(); 3].map(|()| Curve {
            keys: Vec::new(),
            smooth: false,
        }),
        None,
    );
    for row in &table.rows {
        let number = |column: usize| {
            let number = table
                .number(row, column)?
                .filter(|number| number.abs() < 1e10);
            number.ok_or_else(|| {
                table.error(
                    row,
                    format!("`{}` needs a finite number", table.columns[column]),
                )
            })
        };
        let now = number(time)?;
        let (first, last) = span.unwrap_or((now, f64::MIN));
        if now <= last || now - first > MAX_RECORD_SECONDS {
            return Err(table.error(
                row,
                format!("times must rise, and span at most {MAX_RECORD_SECONDS} seconds"),
            ));
        }
        span = Some((first, now));
        for (curve, axis) in curves.iter_mut().zip(axes) {
            let value = axis
                .map(|(column, unit)| number(column).map(|value| value * unit))
                .transpose()?;
            curve.keys.push([now - first, value.unwrap_or(0.0)]);
        }
    }
    Ok(curves)
}

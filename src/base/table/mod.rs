//! CSV tables, however a spreadsheet has saved them.

mod numbers;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use crate::base::{
    error::{Error, Result},
    input::read_input,
    text,
};
use numbers::Decimals;

/// The header is looked for in so many rows.
const MAX_TITLE_ROWS: usize = 30;

const DELIMITERS: [u8; 4] = *b"|\t;,";

pub struct Table {
    path: PathBuf,
    /// Column names as written, but trimmed. A column with no name has no values.
    pub columns: Vec<String>,
    pub rows: Vec<Row>,
    decimals: Decimals,
}

pub struct Row {
    line: u64,
    cells: csv::StringRecord,
}

/// Normalises a column's name, in which case, spaces and hyphens do not count.
pub fn plain(name: &str) -> String {
    Vec::from_iter(
        name.to_lowercase()
            .split([' ', '-', '_', '\u{a0}'])
            .filter(|word| !word.is_empty()),
    )
    .join("_")
}

impl Table {
    /// The header is the first row with one of the `keys` among its columns.
    pub fn read(path: &Path, keys: &[&str]) -> Result<Self> {
        Self::parse(path, &Self::read_text(path)?, keys)
    }

    pub fn read_text(path: &Path) -> Result<String> {
        let bytes = read_input(path)?;
        if bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(b"\xd0\xcf\x11\xe0") {
            return Err(Error::in_file(path, "this is a workbook; save it as CSV"));
        }
        let text = text::decode_checked(&bytes).map_err(|cause| Error::in_file(path, cause))?;
        Ok(text.into_owned())
    }

    fn parse(path: &Path, text: &str, keys: &[&str]) -> Result<Self> {
        let is_key = |name: &str| keys.contains(&plain(name).as_str());
        Self::with_header(path, text, is_key)?.ok_or_else(|| {
            let key = keys.first().unwrap_or(&"");
            Error::in_file(
                path,
                format!("it has no header row with a column named `{key}`"),
            )
        })
    }

    /// Reads a table under its header. Returns `None` where no row near the top has a cell that
    /// `is_key`.
    pub fn with_header(
        path: &Path,
        text: &str,
        is_key: impl Fn(&str) -> bool,
    ) -> Result<Option<Self>> {
        let text = text
            .trim_end_matches(['\0', '\x1a'])
            .replace("\r\n", "\n")
            .replace('\r', "\n");
        let is_key = |cell: &str| is_key(&unquoted(cell));
        let header = |delimiter: u8| {
            let top = rows(&text, delimiter).take(MAX_TITLE_ROWS).enumerate();
            let headers = top.filter(|(_, row)| row.cells.iter().any(is_key));
            // A title may be just such a word, but it fills one cell.
            let (index, row) = headers.min_by_key(|(index, row)| (row.filled() < 2, *index))?;
            Some((row.filled(), delimiter, index))
        };
        let found = DELIMITERS
            .into_iter()
            .filter_map(header)
            .max_by_key(|found| found.0);
        let Some((_, delimiter, index)) = found else {
            return Ok(None);
        };
        let mut rows = rows(&text, delimiter).skip(index);
        let header = rows.next().map(|row| row.cells).unwrap_or_default();
        let rows = Vec::from_iter(rows.filter(|row| row.cells != header));
        Self::new(path, header.iter().map(unquoted).collect(), rows, delimiter).map(Some)
    }

    /// A table of numbers, whose first columns are `names`. `None` where it has no row of so many
    /// numbers, or where one of the rows above that is as wide, and so no title.
    pub fn without_header(path: &Path, text: &str, names: &[&str]) -> Result<Option<Self>> {
        let is_number = |cell: &str| Decimals::Point.read(cell).is_ok();
        let with_delimiter = |delimiter: u8| {
            let is_title = |row: &Row| row.filled() < names.len() && !is_number(row.text(0));
            let rows = Vec::from_iter(rows(text, delimiter).skip_while(is_title));
            let first = rows.first()?;
            let is_numeric = (0..names.len()).all(|column| is_number(first.text(column)));
            is_numeric.then_some((rows, delimiter))
        };
        let Some((rows, delimiter)) = DELIMITERS.into_iter().find_map(with_delimiter) else {
            return Ok(None);
        };
        let name = |column: usize| {
            names
                .get(column)
                .map_or(column.to_string(), |&name| name.into())
        };
        let columns = (0..rows[0].cells.len()).map(name).collect();
        Self::new(path, columns, rows, delimiter).map(Some)
    }

    fn new(path: &Path, columns: Vec<String>, rows: Vec<Row>, delimiter: u8) -> Result<Self> {
        let table = Self {
            path: path.to_owned(),
            columns,
            decimals: Decimals::of(rows.iter().flat_map(|row| &row.cells), delimiter),
            rows,
        };
        table.check_shape().map(|()| table)
    }

    fn check_shape(&self) -> Result<()> {
        let is_twice = |&(index, name): &(usize, &String)| {
            !name.is_empty() && self.column(name) != Some(index)
        };
        if let Some((_, name)) = self.columns.iter().enumerate().find(is_twice) {
            return Err(Error::in_file(
                &self.path,
                format!("it has two columns named `{name}`; remove one"),
            ));
        }
        let width = self
            .columns
            .iter()
            .rposition(|name| !name.is_empty())
            .map_or(0, |last| last + 1);
        for row in &self.rows {
            if row
                .cells
                .iter()
                .any(|cell| cell.contains('\n') && cell.matches([',', ';', '\t']).count() >= width)
            {
                return Err(self.error(row, "a quotation mark here is never closed"));
            }
            if row.cells.iter().skip(width).any(|cell| !cell.is_empty()) {
                return Err(self.error(row, "this row has more cells than the header has names; if its numbers have decimal commas, save the table with semicolons"));
            }
        }
        match &self.rows[..] {
            [others @ .., last]
                if others.len() > 2
                    && last.cells.len() < width
                    && others.iter().all(|row| row.cells.len() >= width) =>
            {
                Err(self.error(
                    last,
                    "this row has fewer cells than all others; the file may be cut short",
                ))
            }
            _ => Ok(()),
        }
    }

    /// Refuses a stray byte in any named column. Call it where every column's text is used; `number`
    /// checks its own cell.
    pub fn check_text(&self) -> Result<()> {
        for (column, name) in self
            .columns
            .iter()
            .enumerate()
            .filter(|(_, name)| !name.is_empty())
        {
            text::check_value(name)
                .map_err(|cause| Error::in_file(&self.path, format!("the column {cause}")))?;
            for row in &self.rows {
                text::check_value(row.text(column))
                    .map_err(|cause| self.error(row, format!("`{name}`: {cause}")))?;
            }
        }
        Ok(())
    }

    pub fn column(&self, name: &str) -> Option<usize> {
        let name = plain(name);
        self.columns.iter().position(|column| plain(column) == name)
    }

    pub fn error(&self, row: &Row, message: impl std::fmt::Display) -> Error {
        Error::input(format!("{}:{}: {message}", self.path.display(), row.line))
    }

    /// Reads a cell as a number. An empty cell gives `None`.
    pub fn number(&self, row: &Row, column: usize) -> Result<Option<f64>> {
        let read = |cell| {
            self.decimals
                .read(cell)
                .map_err(|cause| self.error(row, format!("`{}`: {cause}", self.columns[column])))
        };
        Some(row.text(column))
            .filter(|cell| !cell.is_empty())
            .map(read)
            .transpose()
    }

    /// A cell that may hold anything. A number gets a decimal point.
    pub fn value(&self, row: &Row, column: usize) -> String {
        let cell = row.text(column);
        let number = self
            .decimals
            .read(cell)
            .ok()
            .filter(|_| cell.contains(',') && self.decimals == Decimals::Comma);
        number.map_or_else(|| cell.to_owned(), |number| number.to_string())
    }
}

impl Row {
    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }

    /// A cell's text, without the apostrophe that keeps it from being a formula.
    pub fn text(&self, column: usize) -> &str {
        let cell = self.cells.get(column).unwrap_or_default();
        cell.strip_prefix('\'')
            .filter(|rest| is_formula(rest))
            .unwrap_or(cell)
    }
}

fn unquoted(name: &str) -> String {
    name.trim_matches(['"', '\'', '\u{feff}', ' ']).to_owned()
}

/// The rows that are not empty.
fn rows(text: &str, delimiter: u8) -> impl Iterator<Item = Row> {
    let mut builder = csv::ReaderBuilder::new();
    builder
        .has_headers(false)
        .flexible(true)
        .trim(csv::Trim::All)
        .delimiter(delimiter);
    // Text in memory, with rows of any length, cannot fail to be read.
    let records = builder
        .from_reader(text.as_bytes())
        .into_records()
        .flatten();
    let row = move |cells: csv::StringRecord| {
        let skipped = |at: &csv::Position| {
            text.as_bytes()[at.byte() as usize..]
                .iter()
                .take_while(|&&byte| byte == b'\n')
                .count() as u64
        };
        Row {
            line: cells.position().map_or(0, |at| at.line() + skipped(at)),
            cells,
        }
    };
    records.map(row).filter(|row| row.filled() > 0)
}

fn is_formula(text: &str) -> bool {
    text.trim_start().starts_with(['=', '+', '-', '@'])
}

/// Formats text as a cell: quoted where CSV needs it, and behind an apostrophe where a spreadsheet
/// would see a formula.
pub fn text_cell(text: &str) -> String {
    let guard = if is_formula(text) { "'" } else { "" };
    if text.contains([',', ';', '"', '\t', '\r', '\n']) {
        format!("\"{guard}{}\"", text.replace('"', "\"\""))
    } else {
        format!("{guard}{text}")
    }
}

/// Formats a user's own value as a cell. A negative number gets no apostrophe.
pub fn value_cell(text: &str) -> String {
    if text.parse().is_ok_and(f64::is_finite) {
        text.to_owned()
    } else {
        text_cell(text)
    }
}

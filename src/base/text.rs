//! Text in whatever way it was saved.

use std::borrow::Cow;

use glam::DVec3;

/// Fails with the cause, to follow the file's name in a message.
pub type Parsed<T> = Result<T, String>;

/// Such as "1 shell" or "2 shells".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// UTF-8, UTF-16 with its byte order mark, or else Latin-1.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        let units: Vec<u16> = rest.as_chunks().0.iter().map(|&pair| unit(pair)).collect();
        Cow::Owned(String::from_utf16_lossy(&units))
    };
    match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => match str::from_utf8(rest) {
            Ok(text) => Cow::Borrowed(text),
            Err(_) => rest.iter().map(|&byte| char::from(byte)).collect(),
        },
    }
}

/// Lines as they are, whether they end in LF, CRLF or CR.
pub fn raw_lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines()
        .flat_map(|line| line.trim_end_matches('\r').split('\r'))
}

/// Trimmed lines with their numbers.
pub fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let is_padding = |c: char| c.is_whitespace() || matches!(c, '\0' | '\x1a' | '\u{feff}');
    (1..).zip(raw_lines(text).map(move |line| line.trim_matches(is_padding)))
}

/// The first word, and the rest without the space around it.
pub fn first_word(line: &str) -> (&str, &str) {
    let (word, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    (word, rest.trim())
}

/// Short enough for a message, with control characters escaped.
pub fn quoted(word: &str) -> String {
    format!("{:?}", word.chars().take(40).collect::<String>())
}

pub fn number(word: &str) -> Parsed<f64> {
    word.parse().map_err(|_| {
        let hint = if word.contains(',') {
            "; write decimals with a point"
        } else {
            ""
        };
        format!("{} is not a number{hint}", quoted(word))
    })
}

/// The first three words.
pub fn vector(words: &str) -> Parsed<DVec3> {
    let mut numbers = words.split_whitespace().map(number);
    let mut next = || {
        numbers
            .next()
            .unwrap_or_else(|| Err("expected three numbers".into()))
    };
    Ok(DVec3::new(next()?, next()?, next()?))
}

pub fn position(words: &str) -> Parsed<DVec3> {
    let position = vector(words)?;
    if !position.is_finite() {
        return Err(format!(
            "the vertex {} is not finite; mend or remove it",
            quoted(words)
        ));
    }
    Ok(position)
}

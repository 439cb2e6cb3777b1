//! Decoding users' text files, and splitting them into lines, words and numbers.

use std::{borrow::Cow, char::REPLACEMENT_CHARACTER};

use encoding_rs::UTF_8;
use glam::DVec3;

/// A result whose error is the cause, to follow the file's name in a message.
pub type Parsed<T> = Result<T, String>;

/// A count with its noun, such as "1 shell" or "2 shells".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Decodes UTF-8, or the encoding that a byte-order mark names. A stray byte becomes U+FFFD, so
/// that it does no harm in a comment. Pass the values that are used to `check_values`.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    UTF_8.decode(bytes).0
}

/// Decodes a file that must be all text, and refuses one that is full of NUL bytes.
pub fn decode_checked(bytes: &[u8]) -> Parsed<Cow<'_, str>> {
    let text = decode(bytes);
    let start = text.trim_end_matches('\0').bytes().take(1024);
    if 4 * start.clone().filter(|&byte| byte == 0).count() > start.len() {
        return Err(
            "this is binary data, or UTF-16 without a byte-order mark; save the file as UTF-8"
                .into(),
        );
    }
    Ok(text)
}

/// Decodes a TOML file, in which only comments may hold stray bytes.
pub fn decode_toml(bytes: &[u8]) -> Parsed<Cow<'_, str>> {
    fn strings(value: &toml::Value) -> Vec<&str> {
        match value {
            toml::Value::String(text) => vec![text],
            toml::Value::Array(items) => items.iter().flat_map(strings).collect(),
            toml::Value::Table(table) => (table.keys().map(String::as_str))
                .chain(table.values().flat_map(strings))
                .collect(),
            _ => Vec::new(),
        }
    }
    let text = decode_checked(bytes)?;
    // The caller's own parse reports a syntax error.
    if text.contains(REPLACEMENT_CHARACTER)
        && let Ok(table) = toml::from_str(&text)
    {
        check_values(bytes, strings(&toml::Value::Table(table)))?;
    }
    Ok(text)
}

/// Refuses a decoded name, path or value that held a stray byte.
pub fn check_value(value: &str) -> Parsed<()> {
    if value.contains(REPLACEMENT_CHARACTER) {
        return Err(format!(
            "{} has a byte that is not UTF-8; save the file as UTF-8",
            quoted(value)
        ));
    }
    Ok(())
}

/// Applies `check_value` to values that were read from `file`, and finds the line for the message.
/// A U+FFFD that is properly encoded passes.
pub fn check_values<'a>(file: &[u8], values: impl IntoIterator<Item = &'a str>) -> Parsed<()> {
    let fault = |value| Some((value, check_value(value).err()?));
    let Some((value, cause)) = values.into_iter().find_map(fault) else {
        return Ok(());
    };
    let (text, _, has_stray_bytes) = UTF_8.decode(file);
    if !has_stray_bytes {
        return Ok(());
    }
    let line = lines(&text).find(|(_, line)| line.contains(value) && !line.starts_with('#'));
    Err(match line {
        Some((number, _)) => format!("line {number}: {cause}"),
        None => cause,
    })
}

/// Refuses a word that a stray byte keeps from being one of `keywords`, as a Latin-1 no-break space
/// would. Formats that skip unknown statements would otherwise lose the line.
pub fn check_keyword(word: &str, keywords: &[&str]) -> Parsed<()> {
    match word
        .split(REPLACEMENT_CHARACTER)
        .find(|part| !part.is_empty())
    {
        Some(part) if keywords.contains(&part) => check_value(word),
        _ => Ok(()),
    }
}

/// Splits text into lines as they are, whether they end in LF, CRLF or CR.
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

/// Quotes the start of a word for a message, with control characters escaped.
pub fn quoted(word: &str) -> String {
    format!("{:?}", word.chars().take(40).collect::<String>())
}

pub fn number(word: &str) -> Parsed<f64> {
    word.parse().or_else(|_| {
        check_value(word)?;
        let hint = if word.contains(',') {
            "; write decimals with a point"
        } else {
            ""
        };
        Err(format!("{} is not a number{hint}", quoted(word)))
    })
}

/// Parses the first three words as a vector.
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn byte_order_marks_are_honoured_and_nothing_is_guessed() {
        for bytes in [
            &b"\xc3\xa9"[..],
            b"\xef\xbb\xbf\xc3\xa9",
            b"\xff\xfe\xe9\0",
            b"\xfe\xff\0\xe9",
        ] {
            assert_eq!(decode_checked(bytes).unwrap(), "é");
        }
        assert_eq!(decode(b"\xc3\xa9 \xe9"), "é \u{fffd}");
        assert!(decode_checked(b"# a stray \0\nv 1 2 3\0\0\0\0\0\0\0\0").is_ok());
        for bytes in [b"v\0 \0x\0", b"\0v\0 \0x"] {
            assert!(decode_checked(bytes).is_err_and(|cause| cause.contains("UTF-16")));
        }
    }

    #[test]
    fn toml_may_have_stray_bytes_only_in_comments() {
        assert!(decode_toml(b"# caf\xe9\nuse = 'caf\xc3\xa9' # \xff").is_ok());
        assert!(decode_toml("use = '\u{fffd}'".as_bytes()).is_ok());
        for bytes in [
            &b"# caf\xe9\nrooms = [{ use = 'caf\xe9' }]"[..],
            b"\n[room.'caf\xe9']",
        ] {
            assert_eq!(
                decode_toml(bytes).unwrap_err(),
                "line 2: \"caf\u{fffd}\" has a byte that is not UTF-8; save the file as UTF-8"
            );
        }
    }
}

//! Printing: results on standard output, all else on standard error.

use std::{
    fmt::Display,
    io::{self, Write},
};

use serde_json::Value;

use crate::base::error::{Error, Result};

/// A command's result, in the form for scripts and the form for people.
pub struct Report {
    json: Value,
    text: String,
    failure: Option<String>,
}

impl Report {
    pub fn new(json: Value, text: impl Into<String>) -> Self {
        Self {
            json,
            text: text.into(),
            failure: None,
        }
    }

    /// The result is still printed, and then the command fails with this message.
    pub fn failing(self, failure: Option<String>) -> Self {
        Self { failure, ..self }
    }

    pub fn print(self, as_json: bool) -> Result<()> {
        let written = if as_json {
            writeln!(io::stdout(), "{:#}", self.json)
        } else {
            writeln!(io::stdout(), "{}", self.text.trim_end())
        };
        // A reader such as `head` may leave early, and the work is done all the same.
        if let Err(cause) = written
            && cause.kind() != io::ErrorKind::BrokenPipe
        {
            return Err(Error::failure(format!("cannot print the result: {cause}")));
        }
        self.failure.map(Error::Failure).map_or(Ok(()), Err)
    }
}

/// A line on standard error. Unlike `eprintln!`, it survives a closed pipe.
pub fn note(message: impl Display) {
    let _ = writeln!(io::stderr(), "{message}");
}

pub fn warn(message: impl Display) {
    note(format_args!("warning: {message}"));
}

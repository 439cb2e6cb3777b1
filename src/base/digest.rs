//! Hashes that stand for contents (XXH3, 64 bits). They are the same in every build.

use std::{
    fmt,
    fs::File,
    hash::Hasher,
    io::{self, BufWriter, Write},
    path::Path,
};

use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Digest(u64);

#[derive(Default)]
struct HashWriter(XxHash3_64);

impl Write for HashWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Digest {
    pub fn of(value: &impl Serialize) -> Self {
        let mut writer = HashWriter::default();
        postcard::to_io(value, BufWriter::new(&mut writer))
            .map(drop)
            .expect("only plain data is hashed");
        Self(writer.0.finish())
    }

    pub fn of_file(path: &Path) -> io::Result<Self> {
        super::input::check_is_file(path)?;
        let mut writer = HashWriter::default();
        io::copy(&mut File::open(path)?, &mut writer)?;
        Ok(Self(writer.0.finish()))
    }

    /// Reads what `Display` wrote, and no other spelling of it.
    pub fn parse(text: &str) -> Option<Self> {
        let digest = Self(u64::from_str_radix(text, 16).ok()?);
        (digest.to_string() == text).then_some(digest)
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{:016x}", self.0)
    }
}

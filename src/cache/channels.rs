//! The container of every binary file in a cache: named, checksummed, compressed arrays.

use std::{
    io::{self, Read, Write},
    ops::Range,
    path::Path,
};

use bytemuck::Pod;

use crate::base::{
    error::{Error, Result},
    input::read_own_file,
    output::write_whole,
};

const MAGIC: &[u8; 8] = b"SPALTCHN";
/// The most bytes in one decompressed channel. A few kilobytes of zstd could otherwise fill any
/// memory.
const MAX_CHANNEL_BYTES: u64 = 16 << 30;
const ZSTD_LEVEL: i32 = 1;
/// The fewest rows at which a byte plane is worth a zstd block, and so a code table, of its own.
const MIN_ROWS_FOR_OWN_BLOCK: usize = 128;

const _: () = assert!(
    cfg!(target_endian = "little"),
    "rows are stored as in memory"
);

/// Why a file is corrupt. The reader adds which file it is.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Corruption(pub String);

pub type Decoded<T> = std::result::Result<T, Corruption>;

pub fn ensure(holds: bool, otherwise: &str) -> Decoded<()> {
    holds
        .then_some(())
        .ok_or_else(|| Corruption(otherwise.into()))
}

#[derive(Default)]
pub struct ChannelWriter {
    channels: Vec<Vec<u8>>,
}

impl ChannelWriter {
    /// Adds a channel, unless it has no rows.
    pub fn put<T: Pod>(&mut self, name: &str, rows: impl IntoIterator<Item = T>) {
        let rows: Vec<T> = rows.into_iter().collect();
        if rows.is_empty() {
            return;
        }
        let stored = compress(&rows).expect("compressing into memory cannot fail");
        let mut bytes = vec![name.len() as u8];
        bytes.extend(name.as_bytes());
        bytes.push(size_of::<T>() as u8);
        bytes.extend((rows.len() as u64).to_le_bytes());
        bytes.extend((stored.len() as u64).to_le_bytes());
        bytes.extend(stored);
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        self.channels.push(bytes);
    }

    /// Adds channels that were filled on another thread.
    pub fn append(&mut self, other: Self) {
        self.channels.extend(other.channels);
    }

    pub fn write(self, path: &Path) -> Result<()> {
        let write = |out: &mut dyn Write| -> io::Result<()> {
            out.write_all(MAGIC)?;
            out.write_all(&(self.channels.len() as u32).to_le_bytes())?;
            self.channels.iter().try_for_each(|c| out.write_all(c))
        };
        write_whole(path, |out| {
            write(out).map_err(|cause| Error::writing(path, cause))
        })
    }
}

/// Shuffles the rows into byte planes, as HDF5's shuffle filter does, and compresses them. That
/// puts the predictable high bytes of numbers side by side.
fn compress<T: Pod>(rows: &[T]) -> io::Result<Vec<u8>> {
    let mut encoder = zstd::Encoder::new(Vec::new(), ZSTD_LEVEL)?;
    encoder.set_pledged_src_size(Some(size_of_val(rows) as u64))?;
    let mut plane = Vec::with_capacity(rows.len());
    for byte in 0..size_of::<T>() {
        plane.clear();
        plane.extend(rows.iter().map(|row| bytemuck::bytes_of(row)[byte]));
        encoder.write_all(&plane)?;
        if rows.len() >= MIN_ROWS_FOR_OWN_BLOCK {
            encoder.flush()?;
        }
    }
    encoder.finish()
}

pub struct ChannelReader {
    bytes: Vec<u8>,
    channels: Vec<Channel>,
}

struct Channel {
    name: Range<usize>,
    width: usize,
    rows: u64,
    stored: Range<usize>,
}

impl ChannelReader {
    /// Verifies every checksum, and decompresses nothing yet.
    pub fn open(path: &Path) -> Decoded<Self> {
        let bytes = read_own_file(path).map_err(|cause| Corruption(cause.to_string()))?;
        ensure(bytes.starts_with(MAGIC), "it does not start as it should")?;
        let mut cursor = Cursor {
            bytes: &bytes,
            at: MAGIC.len(),
        };
        let count = cursor.number(4)?;
        let channels = (0..count).map(|_| cursor.channel());
        let channels = channels.collect::<Decoded<_>>()?;
        ensure(cursor.at == bytes.len(), "it goes on past its end")?;
        Ok(Self { bytes, channels })
    }

    fn find(&self, name: &str) -> Option<&Channel> {
        let is_named = |channel: &&Channel| &self.bytes[channel.name.clone()] == name.as_bytes();
        self.channels.iter().find(is_named)
    }

    /// The size of one row in bytes, or `None` if the channel is absent.
    pub fn width(&self, name: &str) -> Option<usize> {
        self.find(name).map(|channel| channel.width)
    }

    /// A channel's rows. An absent channel has none.
    pub fn get<T: Pod>(&self, name: &str) -> Decoded<Vec<T>> {
        let Some(channel) = self.find(name) else {
            return Ok(Vec::new());
        };
        let rows = (channel.width == size_of::<T>()
            && channel.rows <= MAX_CHANNEL_BYTES / size_of::<T>() as u64)
            .then(|| decompress(&self.bytes[channel.stored.clone()], channel.rows));
        let unreadable = || Corruption(format!("channel {name} cannot be decoded"));
        rows.flatten().ok_or_else(unreadable)
    }

    pub fn exactly<T: Pod>(&self, name: &str, count: usize) -> Decoded<Vec<T>> {
        let rows = self.get(name)?;
        if rows.len() != count {
            let found = rows.len();
            return Err(Corruption(format!(
                "channel {name} has {found} rows, not {count}"
            )));
        }
        Ok(rows)
    }

    pub fn one<T: Pod>(&self, name: &str) -> Decoded<T> {
        Ok(self.exactly(name, 1)?[0])
    }
}

fn decompress<T: Pod>(stored: &[u8], count: u64) -> Option<Vec<T>> {
    let mut decoder = zstd::Decoder::with_buffer(stored).ok()?;
    let (mut plane, mut rows) = (Vec::new(), Vec::new());
    for byte in 0..size_of::<T>() {
        // Memory follows the bytes that really come, never the count that the file claims.
        plane.clear();
        let found = decoder.by_ref().take(count).read_to_end(&mut plane).ok()?;
        (found as u64 == count).then_some(())?;
        rows.resize(found, T::zeroed());
        for (row, &value) in rows.iter_mut().zip(&plane) {
            bytemuck::bytes_of_mut(row)[byte] = value;
        }
    }
    Some(rows)
}

struct Cursor<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl Cursor<'_> {
    fn take(&mut self, length: u64) -> Decoded<Range<usize>> {
        let left = (self.bytes.len() - self.at) as u64;
        ensure(length <= left, "it is cut short")?;
        let start = self.at;
        self.at += length as usize;
        Ok(start..self.at)
    }

    fn number(&mut self, width: u64) -> Decoded<u64> {
        let digits = self.bytes[self.take(width)?].iter().rev();
        Ok(digits.fold(0, |sum, &byte| sum << 8 | u64::from(byte)))
    }

    fn channel(&mut self) -> Decoded<Channel> {
        let start = self.at;
        let name = self.number(1).and_then(|length| self.take(length))?;
        let width = self.number(1)? as usize;
        let rows = self.number(8)?;
        let stored = self.number(8).and_then(|length| self.take(length))?;
        let checksum = u64::from(crc32fast::hash(&self.bytes[start..self.at]));
        ensure(self.number(4)? == checksum, "a checksum is wrong")?;
        Ok(Channel {
            name,
            width,
            rows,
            stored,
        })
    }
}

//! Alembic's objects and properties, in the Ogawa container.
//!
//! A file is a tree of groups and blocks of data. A group is a count and that many offsets, of which those to data have
//! their top bit set. The last child of an object, or of a compound property, lists the headers of the others.

use super::super::{Parsed, cut_short};

const DATA: u64 = 1 << 63;
/// The metadata index that says that the text follows in the header.
const INLINE: usize = 0xff;
/// The samples of an acyclic time sampling have a cycle at least this long.
const ACYCLIC: f64 = 1e300;

pub struct Archive<'a> {
    bytes: &'a [u8],
    /// Each time sampling's cycle, and its times within the first.
    samplings: Vec<(f64, Vec<f64>)>,
    metadata: Vec<&'a [u8]>,
    top: u64,
}

/// The text `key=value;key=value`.
#[derive(Clone, Copy, Default)]
pub struct Metadata<'a>(&'a [u8]);

#[derive(Clone)]
pub struct Object<'a> {
    pub name: String,
    pub metadata: Metadata<'a>,
    group: u64,
}

#[derive(Clone, Default)]
pub struct Property<'a> {
    pub name: String,
    pub metadata: Metadata<'a>,
    /// The numbers in each element.
    pub extent: usize,
    pub is_compound: bool,
    is_array: bool,
    /// The type of its numbers, as a `PlainOldDataType`.
    kind: usize,
    samples: usize,
    /// The first and the last sample that differ from the one before.
    changes: [usize; 2],
    sampling: usize,
    group: u64,
}

struct Cursor<'a>(&'a [u8]);

fn damaged() -> String {
    cut_short("some of its data is missing")
}

impl<'a> Cursor<'a> {
    fn bytes(&mut self, count: usize) -> Parsed<&'a [u8]> {
        self.0.split_off(..count).ok_or_else(damaged)
    }

    fn word(&mut self, size: usize) -> Parsed<u64> {
        Ok((self.bytes(size)?.iter().rev()).fold(0, |sum, &byte| sum << 8 | u64::from(byte)))
    }

    fn count(&mut self, size: usize) -> Parsed<usize> {
        Ok(self.word(size)? as usize)
    }

    /// Bytes that follow their length.
    fn text(&mut self, size: usize) -> Parsed<&'a [u8]> {
        let length = self.count(size)?;
        self.bytes(length)
    }
}

impl Metadata<'_> {
    pub fn get(&self, key: &str) -> &str {
        let mut pairs = str::from_utf8(self.0).unwrap_or_default().split(';');
        (pairs.find_map(|pair| pair.strip_prefix(key)?.strip_prefix('='))).unwrap_or_default()
    }
}

impl<'a> Archive<'a> {
    pub fn open(bytes: &'a [u8]) -> Parsed<Self> {
        if bytes.starts_with(b"\x89HDF") {
            return Err("this is Alembic's old HDF5 form; export it as Ogawa, or convert it with `abcconvert`".into());
        }
        let rest = bytes
            .strip_prefix(b"Ogawa")
            .ok_or("this is not an Alembic file")?;
        let mut header = Cursor(rest);
        if header.bytes(3)?[0] != 0xff {
            return Err(cut_short("its writer did not finish it"));
        }
        let mut archive = Self {
            bytes,
            samplings: Vec::new(),
            metadata: vec![&[]],
            top: 0,
        };
        let [_, _, top, _, samplings, metadata, ..] = archive.group(header.word(8)?)?[..] else {
            return Err(damaged());
        };
        archive.top = top;
        let (mut samplings, mut metadata) = (
            Cursor(archive.data(samplings)?),
            Cursor(archive.data(metadata)?),
        );
        while !samplings.0.is_empty() {
            let (_, cycle, count) = (samplings.word(4)?, samplings.word(8)?, samplings.count(4)?);
            let times = (0..count).map(|_| samplings.word(8).map(f64::from_bits));
            (archive.samplings).push((f64::from_bits(cycle), times.collect::<Parsed<_>>()?));
        }
        while !metadata.0.is_empty() {
            archive.metadata.push(metadata.text(1)?);
        }
        Ok(archive)
    }

    fn at(&self, offset: u64) -> Parsed<Cursor<'a>> {
        self.bytes
            .get(offset as usize..)
            .map(Cursor)
            .ok_or_else(damaged)
    }

    fn group(&self, offset: u64) -> Parsed<Vec<u64>> {
        if offset == 0 {
            return Ok(Vec::new());
        }
        let mut own = self.at(offset)?;
        (0..own.word(8)?).map(|_| own.word(8)).collect()
    }

    fn data(&self, child: u64) -> Parsed<&'a [u8]> {
        match child ^ DATA {
            0 => Ok(&[]),
            offset => self.at(offset)?.text(8),
        }
    }

    fn metadata(&self, index: usize, header: &mut Cursor<'a>, size: usize) -> Parsed<Metadata<'a>> {
        match index {
            INLINE => header.text(size).map(Metadata),
            _ => Ok(Metadata(self.metadata.get(index).ok_or_else(damaged)?)),
        }
    }

    pub fn top(&self) -> Object<'a> {
        Object {
            name: String::new(),
            metadata: Metadata::default(),
            group: self.top,
        }
    }

    pub fn children(&self, object: &Object) -> Parsed<Vec<Object<'a>>> {
        const HASHES: usize = 32;
        let [_, ref groups @ .., headers] = self.group(object.group)?[..] else {
            return Ok(Vec::new());
        };
        let headers = self.data(headers)?;
        let mut headers = Cursor(&headers[..headers.len().saturating_sub(HASHES)]);
        let child = |&group: &u64| {
            let (name, index) = (
                String::from_utf8_lossy(headers.text(4)?).into(),
                headers.count(1)?,
            );
            let metadata = self.metadata(index, &mut headers, 4)?;
            Ok(Object {
                name,
                metadata,
                group,
            })
        };
        groups.iter().map(child).collect()
    }

    pub fn properties(&self, object: &Object) -> Parsed<Vec<Property<'a>>> {
        let first = self
            .group(object.group)?
            .first()
            .copied()
            .filter(|own| own & DATA == 0);
        self.properties_in(first.unwrap_or(0))
    }

    /// The list is empty for a property that is no compound.
    pub fn members(&self, compound: &Property) -> Parsed<Vec<Property<'a>>> {
        self.properties_in(if compound.is_compound {
            compound.group
        } else {
            0
        })
    }

    fn properties_in(&self, group: u64) -> Parsed<Vec<Property<'a>>> {
        let [ref groups @ .., headers] = self.group(group)?[..] else {
            return Ok(Vec::new());
        };
        let mut headers = Cursor(self.data(headers)?);
        groups
            .iter()
            .map(|&group| self.property(group, &mut headers))
            .collect()
    }

    fn property(&self, group: u64, header: &mut Cursor<'a>) -> Parsed<Property<'a>> {
        let bits = header.count(4)?;
        let (size, has) = (1 << (bits >> 2 & 3), |bit: usize| bits >> bit & 1 == 1);
        let mut own = Property {
            group,
            is_compound: bits & 3 == 0,
            is_array: bits & 3 > 1,
            kind: bits >> 4 & 0xf,
            extent: bits >> 12 & 0xff,
            ..Property::default()
        };
        if !own.is_compound {
            own.samples = header.count(size)?;
            own.changes = match (has(9), has(11)) {
                (true, _) => [header.count(size)?, header.count(size)?],
                (_, true) => [0, 0],
                _ => [1, own.samples.saturating_sub(1)],
            };
            own.sampling = if has(8) { header.count(size)? } else { 0 };
        }
        own.name = String::from_utf8_lossy(header.text(size)?).into();
        own.metadata = self.metadata(bits >> 20 & 0xff, header, size)?;
        Ok(own)
    }

    /// The time of each stored sample, in seconds, with its place. One that is held before a change comes twice.
    pub fn samples(&self, own: &Property) -> Parsed<Vec<(f64, usize)>> {
        let (cycle, times) = self
            .samplings
            .get(own.sampling)
            .filter(|own| !own.1.is_empty())
            .ok_or_else(damaged)?;
        let time = |index: usize| match *cycle < ACYCLIC {
            true => times[index % times.len()] + cycle * (index / times.len()) as f64,
            false => times[index.min(times.len() - 1)],
        };
        let ([first, last], stored) = (own.changes, self.group(own.group)?.len());
        let changed = (first.max(1)..=last)
            .zip(1..stored)
            .map(|(index, place)| (time(index), place));
        Ok([(time(first.saturating_sub(1)), 0)]
            .into_iter()
            .chain(changed)
            .collect())
    }

    /// The bytes of a stored sample. They are none for a property without samples.
    pub fn bytes(&self, own: &Property, place: usize) -> Parsed<&'a [u8]> {
        const DIGEST: usize = 16;
        if own.is_compound || own.samples == 0 {
            return Ok(&[]);
        }
        let child = place * (1 + usize::from(own.is_array));
        let mut group = self.at(own.group)?;
        if own.group == 0 || child >= group.count(8)? {
            return Err(damaged());
        }
        group.bytes(8 * child)?;
        Ok(self.data(group.word(8)?)?.get(DIGEST..).unwrap_or_default())
    }

    pub fn numbers(&self, own: &Property, place: usize) -> Parsed<Vec<f64>> {
        fn all<const N: usize>(bytes: &[u8], number: impl Fn([u8; N]) -> f64) -> Vec<f64> {
            bytes.as_chunks().0.iter().map(|&own| number(own)).collect()
        }
        let bytes = self.bytes(own, place)?;
        Ok(match own.kind {
            0 | 1 => all(bytes, |own| u8::from_le_bytes(own).into()),
            2 => all(bytes, |own| i8::from_le_bytes(own).into()),
            3 => all(bytes, |own| u16::from_le_bytes(own).into()),
            5 => all(bytes, |own| u32::from_le_bytes(own).into()),
            6 => all(bytes, |own| i32::from_le_bytes(own).into()),
            10 => all(bytes, |own| f32::from_le_bytes(own).into()),
            11 => all(bytes, f64::from_le_bytes),
            _ => Vec::new(),
        })
    }
}

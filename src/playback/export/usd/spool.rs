//! The time-sample spool. Samples come frame by frame and are written attribute by attribute, so
//! they wait on disk. A long shot is cut into value clips, which readers load only as they need
//! them.

use std::{
    borrow::Cow,
    fs::File,
    io::{self, Read, Seek, SeekFrom, Write},
};

use super::value::{Attribute, Content, Layer, NumberType, Samples, Value};

/// One time-sampled attribute.
#[derive(Clone, PartialEq)]
pub struct Channel {
    /// The prim's path, relative to the root prim. A prim's channels are consecutive.
    pub prim: String,
    pub name: &'static str,
    pub kind: &'static str,
    pub interpolation: Option<&'static str>,
}

/// The values of all channels in one frame, always in the same order.
#[derive(Default)]
pub struct FrameSamples(pub Vec<(Channel, Value<'static>)>);

/// Where a value's bytes lie in the spool's file.
#[derive(Clone, Copy)]
struct Slot {
    kind: NumberType,
    is_array: bool,
    start: u64,
    length: usize,
}

pub struct SampleSpool {
    file: File,
    channels: Vec<Channel>,
    /// Each frame's time code, and a slot for each channel.
    frames: Vec<(f64, Vec<Slot>)>,
    pub bytes: u64,
}

impl FrameSamples {
    pub fn add(
        &mut self,
        prim: &str,
        name: &'static str,
        kind: &'static str,
        value: Value<'static>,
    ) {
        let is_per_point = name.starts_with("primvars:") || name == "widths";
        self.add_with_interpolation(prim, name, kind, is_per_point.then_some("vertex"), value);
    }

    pub fn add_with_interpolation(
        &mut self,
        prim: &str,
        name: &'static str,
        kind: &'static str,
        interpolation: Option<&'static str>,
        value: Value<'static>,
    ) {
        self.0.push((
            Channel {
                prim: prim.to_owned(),
                name,
                kind,
                interpolation,
            },
            value,
        ));
    }
}

impl SampleSpool {
    pub fn new(file: File) -> Self {
        Self {
            file,
            channels: Vec::new(),
            frames: Vec::new(),
            bytes: 0,
        }
    }

    pub fn frame_count(&self) -> usize {
        self.frames.len()
    }

    /// The time code of the first frame.
    pub fn start(&self) -> f64 {
        self.frames.first().map_or(0.0, |frame| frame.0)
    }

    pub fn record(&mut self, time: f64, samples: &FrameSamples) -> io::Result<()> {
        self.file.seek(SeekFrom::Start(self.bytes))?;
        let mut slots = Vec::new();
        for (_, value) in &samples.0 {
            let (kind, is_array, bytes) = match value {
                Value::Number(kind, bytes) => (*kind, false, &bytes[..]),
                Value::Array(kind, bytes) => (*kind, true, &bytes[..]),
                _ => unreachable!("only numbers change"),
            };
            self.file.write_all(bytes)?;
            slots.push(Slot {
                kind,
                is_array,
                start: self.bytes,
                length: bytes.len(),
            });
            self.bytes += bytes.len() as u64;
        }
        self.channels = samples.0.iter().map(|entry| entry.0.clone()).collect();
        self.frames.push((time, slots));
        Ok(())
    }

    /// Drops the frames, and keeps the channels.
    pub fn clear(&mut self) {
        (self.frames, self.bytes) = (Vec::new(), 0);
    }

    fn samples(&self, channel: usize) -> Samples<'_> {
        Box::new(self.frames.iter().map(move |(time, slots)| {
            let (
                Slot {
                    kind,
                    is_array,
                    start,
                    length,
                },
                mut file,
            ) = (slots[channel], &self.file);
            let mut bytes = vec![0; length];
            file.seek(SeekFrom::Start(start))?;
            file.read_exact(&mut bytes)?;
            Ok((
                *time,
                if is_array {
                    Value::Array(kind, Cow::Owned(bytes))
                } else {
                    Value::Number(kind, bytes)
                },
            ))
        }))
    }

    /// Writes the channels of `prim`, which must be the open prim. If there are no frames, they are
    /// only declared.
    pub fn write(&self, layer: &mut dyn Layer, prim: &str) -> io::Result<()> {
        for (index, channel) in self
            .channels
            .iter()
            .enumerate()
            .filter(|entry| entry.1.prim == prim)
        {
            let content = if self.frames.is_empty() {
                Content::Declared
            } else {
                Content::TimeSamples(self.samples(index))
            };
            layer.attribute(Attribute {
                interpolation: channel.interpolation,
                ..Attribute::new(channel.name, channel.kind, content)
            })?;
        }
        Ok(())
    }

    /// Writes all channels as a layer of their own.
    pub fn write_clip(&self, layer: &mut dyn Layer, root: &str) -> io::Result<()> {
        layer.open(root, None, Vec::new())?;
        let mut open: Vec<&str> = Vec::new();
        for prim in self
            .channels
            .chunk_by(|a, b| a.prim == b.prim)
            .map(|channels| &channels[0].prim)
        {
            let steps = Vec::from_iter(prim.split('/'));
            let shared = open.iter().zip(&steps).take_while(|(a, b)| a == b).count();
            (shared..open.len()).try_for_each(|_| layer.close())?;
            steps[shared..]
                .iter()
                .try_for_each(|name| layer.open(name, None, Vec::new()))?;
            self.write(layer, prim)?;
            open = steps;
        }
        (0..=open.len()).try_for_each(|_| layer.close())
    }
}

//! The state of a layer's simulation after one of its frames, from which a bake can resume.
//!
//! The store keeps the latest under the layer's prefix key, which leaves out the shot's length.

use std::{fs::File, ops::Range, path::Path};

use serde::{Deserialize, Serialize};

use super::{
    FrameWriter, Store, StoreKey,
    channels::ChannelReader,
    folder::link,
    store::{CHECKPOINT, read_entry, write_entry},
    writer::EncoderState,
};
use crate::{base::error::Result, model::Shot};

#[derive(Serialize, Deserialize)]
pub struct Checkpoint {
    /// The key of the layer that holds the frames so far.
    layer: StoreKey,
    encoder: EncoderState,
    pub warnings: Vec<String>,
    pub simulation: Vec<u8>,
}

impl Checkpoint {
    /// A checkpoint after the last frame that `writer` has written to `layer`.
    pub fn new(
        layer: StoreKey,
        writer: &FrameWriter,
        warnings: &[String],
        simulation: Vec<u8>,
    ) -> Self {
        Self {
            layer,
            encoder: writer.encoder.clone(),
            warnings: warnings.to_vec(),
            simulation,
        }
    }

    pub fn frame(&self) -> u32 {
        self.encoder.next_frame - 1
    }

    fn frames(&self) -> Range<u32> {
        0..self.encoder.next_frame
    }
}

/// Flushes a file to disk so that it outlasts a power cut, where the system can promise that.
fn sync(path: &Path) {
    let _ = File::options()
        .append(true)
        .open(path)
        .and_then(|file| file.sync_data());
}

impl Store {
    /// Writes a checkpoint, after flushing its frames. Those before `unsynced` are on disk already.
    pub fn put_checkpoint(
        &self,
        prefix_key: StoreKey,
        checkpoint: &Checkpoint,
        unsynced: u32,
    ) -> Result<()> {
        let (take, path) = (
            self.take(checkpoint.layer),
            self.entry(CHECKPOINT, prefix_key),
        );
        checkpoint
            .frames()
            .skip(unsynced as usize)
            .for_each(|number| sync(&take.frame_file(number)));
        write_entry(&path, checkpoint).map(|()| sync(&path))
    }

    pub fn remove_checkpoint(&self, prefix_key: StoreKey) {
        let _ = std::fs::remove_file(self.entry(CHECKPOINT, prefix_key));
    }

    /// Reads the checkpoint, if there is one, and verifies its frames. The error says what is
    /// corrupt.
    pub fn checkpoint(
        &self,
        prefix_key: StoreKey,
    ) -> std::result::Result<Option<Checkpoint>, String> {
        let path = self.entry(CHECKPOINT, prefix_key);
        if !path.exists() {
            return Ok(None);
        }
        let checkpoint: Checkpoint = read_entry(&path).ok_or("the checkpoint is damaged")?;
        let take = self.take(checkpoint.layer);
        match checkpoint
            .frames()
            .find(|&number| ChannelReader::open(&take.frame_file(number)).is_err())
        {
            Some(number) => Err(format!("frame {number} is damaged or missing")),
            None => Ok(Some(checkpoint)),
        }
    }

    /// Begins a layer as `begin_layer` does, but with the checkpoint's frames already in it.
    pub fn resume_layer(
        &self,
        key: StoreKey,
        shot: &Shot,
        position_bits: u8,
        checkpoint: &Checkpoint,
    ) -> Result<FrameWriter> {
        let (earlier, take) = (self.take(checkpoint.layer), self.take(key));
        if checkpoint.layer != key {
            take.remove();
            checkpoint.frames().try_for_each(|number| {
                link(&earlier.frame_file(number), &take.frame_file(number))
            })?;
        }
        let mut writer = FrameWriter::new(take, shot, position_bits);
        writer.encoder = checkpoint.encoder.clone();
        writer.write_shot().map(|()| writer)
    }
}

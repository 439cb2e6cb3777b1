//! The state of a layer's simulation after one of its frames, from which a bake can go on.
//!
//! The store keeps the latest under the layer's lineage: a key that leaves out the shot's length.

use std::{fs::File, ops::Range, path::Path};

use serde::{Deserialize, Serialize};

use super::{
    FrameWriter, Key, Store,
    channels::ChannelReader,
    folder::link,
    store::{CHECKPOINT, read_entry, write_entry},
    writer::Progress,
};
use crate::{base::error::Result, model::Shot};

#[derive(Serialize, Deserialize)]
pub struct Checkpoint {
    /// The layer that has its frames.
    layer: Key,
    progress: Progress,
    pub warnings: Vec<String>,
    pub simulation: Vec<u8>,
}

impl Checkpoint {
    /// After the last frame that `writer` has written of the layer with this key.
    pub fn new(layer: Key, writer: &FrameWriter, warnings: &[String], simulation: Vec<u8>) -> Self {
        Self {
            layer,
            progress: writer.progress.clone(),
            warnings: warnings.to_vec(),
            simulation,
        }
    }

    pub fn frame(&self) -> u32 {
        self.progress.next_frame - 1
    }

    fn frames(&self) -> Range<u32> {
        0..self.progress.next_frame
    }
}

/// So that it outlasts a power cut, where the system can promise that.
fn sync(path: &Path) {
    let _ = File::options()
        .append(true)
        .open(path)
        .and_then(|file| file.sync_data());
}

impl Store {
    /// The frames before `unsynced` are known to be on the disk.
    pub fn put_checkpoint(
        &self,
        lineage: Key,
        checkpoint: &Checkpoint,
        unsynced: u32,
    ) -> Result<()> {
        let (take, path) = (self.take(checkpoint.layer), self.entry(CHECKPOINT, lineage));
        checkpoint
            .frames()
            .skip(unsynced as usize)
            .for_each(|number| sync(&take.frame_file(number)));
        write_entry(&path, checkpoint).map(|()| sync(&path))
    }

    pub fn remove_checkpoint(&self, lineage: Key) {
        let _ = std::fs::remove_file(self.entry(CHECKPOINT, lineage));
    }

    /// It fails with what is damaged.
    pub fn checkpoint(&self, lineage: Key) -> std::result::Result<Option<Checkpoint>, String> {
        let path = self.entry(CHECKPOINT, lineage);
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

    /// As `begin_layer`, but with the checkpoint's frames.
    pub fn resume_layer(
        &self,
        key: Key,
        shot: &Shot,
        shift_bits: u8,
        checkpoint: &Checkpoint,
    ) -> Result<FrameWriter> {
        let (earlier, take) = (self.take(checkpoint.layer), self.take(key));
        if checkpoint.layer != key {
            take.remove();
            checkpoint.frames().try_for_each(|number| {
                link(&earlier.frame_file(number), &take.frame_file(number))
            })?;
        }
        let mut writer = FrameWriter::new(take, shot, shift_bits);
        writer.progress = checkpoint.progress.clone();
        writer.write_shot().map(|()| writer)
    }
}

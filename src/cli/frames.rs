//! The frames that a command is asked for.

use std::path::Path;

use crate::{
    base::error::{Error, Result},
    cache::Cache,
};

#[derive(Clone, Copy)]
pub struct FrameRange {
    first: u32,
    last: u32,
    step: usize,
}

/// The frames in the spans, or all frames if there are no spans. `path` is the cache's, for
/// messages.
pub fn chosen_frames(spans: &[FrameRange], cache: &Cache, path: &Path) -> Result<Vec<u32>> {
    let last = cache.last_frame;
    if let Some(span) = spans.iter().find(|span| span.last > last) {
        return Err(Error::in_file(
            path,
            format!("there is no frame {}; choose from 0 to {last}", span.last),
        ));
    }
    if spans.is_empty() {
        return Ok((0..=last).collect());
    }
    Ok(spans
        .iter()
        .flat_map(|span| (span.first..=span.last).step_by(span.step))
        .collect())
}

pub fn parse_frame_range(text: &str) -> std::result::Result<FrameRange, &'static str> {
    let parse = || {
        let (range, step) = text.split_once(':').unwrap_or((text, "1"));
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let [first, last, step] = [first, last, step].map(|n| n.trim().parse::<u32>().ok());
        let (first, last, step) = (first?, last?, step? as usize);
        (first <= last && step > 0).then_some(FrameRange { first, last, step })
    };
    parse().ok_or("write a frame such as 24, a range such as 0-48, or one with a step: 0-96:4")
}

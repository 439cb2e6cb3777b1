//! MP4 files, through ffmpeg.

use std::{
    fs::File,
    io::{self, Read, Seek, Write},
    path::Path,
    process::{Child, Command, Stdio},
};

use tempfile::TempPath;

use super::picture::{Picture, Size};
use crate::base::{
    error::{Error, Result},
    output::{create_beside, scratch_beside},
};

/// H.264 needs even sides, and players expect these colours.
const FILTER: &str = "pad=ceil(iw/2)*2:ceil(ih/2)*2,scale=out_color_matrix=bt709,format=yuv420p";

pub struct Video<'a> {
    path: &'a Path,
    ffmpeg: Child,
    /// What it writes, until that is whole.
    draft: Option<TempPath>,
    complaints: File,
}

impl<'a> Video<'a> {
    pub fn start(path: &'a Path, size: Size, fps: f64) -> Result<Self> {
        let failed = |cause| Error::writing(path, cause);
        let (draft, complaints) = (
            create_beside(path).map_err(failed)?.into_temp_path(),
            scratch_beside(path)?,
        );
        let mut target = std::ffi::OsString::from("file:");
        target.push(&draft);
        let mut command = Command::new("ffmpeg");
        command.args(["-v", "error", "-y", "-f", "rawvideo", "-pix_fmt", "rgb24"]);
        command.args([
            "-s",
            &format!("{}x{}", size.width, size.height),
            "-r",
            &fps.to_string(),
            "-i",
            "pipe:",
        ]);
        command
            .args([
                "-vf",
                FILTER,
                "-colorspace",
                "bt709",
                "-q:v",
                "2",
                "-movflags",
                "+faststart",
                "-f",
                "mp4",
            ])
            .arg(target);
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(complaints.try_clone().map_err(failed)?);
        let ffmpeg = command.spawn().map_err(|cause| match cause.kind() {
            io::ErrorKind::NotFound => Error::in_file(path, "an MP4 needs ffmpeg, which is not on the PATH; install it, or render a .gif or NAME.####.png"),
            _ => Error::failure(format!("cannot start ffmpeg: {cause}")),
        })?;
        Ok(Self {
            path,
            ffmpeg,
            draft: Some(draft),
            complaints,
        })
    }

    pub fn add(&mut self, picture: &Picture) -> Result<()> {
        let written = self
            .ffmpeg
            .stdin
            .as_mut()
            .map(|input| input.write_all(picture.pixels.as_flattened()));
        if matches!(written, Some(Ok(()))) {
            Ok(())
        } else {
            Err(self.failure())
        }
    }

    pub fn finish(mut self) -> Result<()> {
        if !self.ffmpeg.wait().is_ok_and(|status| status.success()) {
            return Err(self.failure());
        }
        self.draft
            .take()
            .map_or(Ok(()), |draft| draft.persist(self.path))
            .map_err(|cause| Error::writing(self.path, cause.error))
    }

    fn failure(&mut self) -> Error {
        let mut said = Vec::new();
        // Without its words the failure is still reported.
        let _ = self
            .ffmpeg
            .wait()
            .and_then(|_| self.complaints.rewind())
            .and_then(|()| self.complaints.read_to_end(&mut said));
        Error::writing(
            self.path,
            format_args!("ffmpeg failed: {}", String::from_utf8_lossy(&said).trim()),
        )
    }
}

impl Drop for Video<'_> {
    fn drop(&mut self) {
        let _ = self.ffmpeg.kill().and_then(|()| self.ffmpeg.wait());
    }
}

//! MP4 files, through ffmpeg.

use std::{
    fs::File,
    io::{self, Read, Seek, Write},
    path::Path,
    process::{Child, Command, Stdio},
};

use super::picture::{Picture, Size};
use crate::base::{
    error::{Error, Result},
    output::{move_into_place, scratch_beside},
    paths::folder_of,
    temporary::Temporary,
};

/// H.264 needs even sides, and players expect these colours.
const FILTER: &str = "pad=ceil(iw/2)*2:ceil(ih/2)*2,scale=out_color_matrix=bt709,format=yuv420p";

const TEMPORARY_NAME: &str = "movie.mp4";

pub struct Video<'a> {
    path: &'a Path,
    ffmpeg: Child,
    /// A folder for the movie until it is complete. Once the folder is removed, ffmpeg can leave no
    /// file.
    temporary_folder: Temporary,
    log: File,
}

impl<'a> Video<'a> {
    pub fn start(path: &'a Path, size: Size, fps: f64) -> Result<Self> {
        let failed = |cause| Error::writing(path, cause);
        let (temporary_folder, log) = (
            Temporary::folder_in(folder_of(path)).map_err(failed)?,
            scratch_beside(path)?,
        );
        let mut target = std::ffi::OsString::from("file:");
        target.push(temporary_folder.path().join(TEMPORARY_NAME));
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
            .stderr(log.try_clone().map_err(failed)?);
        let ffmpeg = command.spawn().map_err(|cause| match cause.kind() {
            io::ErrorKind::NotFound => Error::in_file(path, "an MP4 needs ffmpeg, which is not on the PATH; install it, or render a .gif or NAME.####.png"),
            _ => Error::failure(format!("cannot start ffmpeg: {cause}")),
        })?;
        Ok(Self {
            path,
            ffmpeg,
            temporary_folder,
            log,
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
        move_into_place(
            &self.temporary_folder.path().join(TEMPORARY_NAME),
            self.path,
        )
    }

    fn failure(&mut self) -> Error {
        let mut message = Vec::new();
        // The failure is reported even if ffmpeg's log cannot be read.
        let _ = self
            .ffmpeg
            .wait()
            .and_then(|_| self.log.rewind())
            .and_then(|()| self.log.read_to_end(&mut message));
        Error::writing(
            self.path,
            format_args!(
                "ffmpeg failed: {}",
                String::from_utf8_lossy(&message).trim()
            ),
        )
    }
}

impl Drop for Video<'_> {
    fn drop(&mut self) {
        let _ = self.ffmpeg.kill().and_then(|()| self.ffmpeg.wait());
    }
}

//! Reads a cache, finished or not.

use std::path::{Path, PathBuf};

use super::{
    InstancedCaches, Particles, Provenance, Store, Summary,
    channels::{ChannelReader, Corruption, Decoded, ensure},
    folder::{CONTACT_SHEET, is_cache},
    frame_file::{QuantisedFrame, get_broken, get_cuts, get_ground},
    instances::MAX_NESTING,
    shot_file::{check_ids, decode_shot, decode_surfaces},
    take::Take,
};
use crate::{
    base::{
        digest::Digest,
        error::{Error, Result},
        input::protect,
        paths::extension,
    },
    mesh::{Image, Surface},
    model::{BondId, PieceCut, Shot, frame::Frame},
};

/// An open take, with the frames that were finished when it was opened.
pub struct Cache {
    pub shot: Shot,
    pub last_frame: u32,
    folder: PathBuf,
    pub(super) take: Take,
    pub position_bits: u8,
    /// The shot as stored, without its instances. `None` if it has no instances.
    own: Option<Shot>,

    pub(super) instances: InstancedCaches,
}

struct FrameFile {
    channels: ChannelReader,
    keyframe_number: u32,
}

impl Cache {
    /// Opens a cache, or one take inside it.
    pub fn open(path: &Path) -> Result<Self> {
        let (folder, take, last_found) = find_take(path)?;
        Self::of_take(folder, take, last_found)
    }

    pub(super) fn of_take(folder: PathBuf, take: Take, last_found: u32) -> Result<Self> {
        Self::nested(folder, take, last_found, 0)
    }

    /// Opens a take that is nested `depth` levels deep in other shots.
    pub(super) fn nested(folder: PathBuf, take: Take, last_found: u32, depth: u32) -> Result<Self> {
        let file = take.shot_file();
        let corrupt_shot =
            |corruption| corrupt_file(&file, "the description of the shot", corruption);
        let (mut shot, position_bits) = ChannelReader::open(&file)
            .and_then(|channels| decode_shot(&channels))
            .map_err(corrupt_shot)?;
        let instances = InstancedCaches::open(&folder, &shot.header.library, depth)?;
        let own = (!shot.header.library.is_empty()).then(|| shot.clone());
        if let Some(own) = &own {
            ensure(
                instances.is_consistent_with(&own.header),
                "its elements do not fit it",
            )
            .map_err(corrupt_shot)?;
            instances.add_to(&mut shot);
            instances.add_extras(&mut shot, own);
        }
        check_ids(&shot).map_err(corrupt_shot)?;
        let planned = shot.header.frames;
        // In a finished bake a missing frame is corruption, to be reported when it is read.
        let last_frame = if take.is_finished() {
            planned
        } else {
            last_found.min(planned)
        };
        Ok(Self {
            shot,
            last_frame,
            folder,

            take,
            position_bits,
            own,
            instances,
        })
    }

    fn own(&self) -> &Shot {
        self.own.as_ref().unwrap_or(&self.shot)
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn is_finished(&self) -> bool {
        self.take.is_finished()
    }

    /// Whether another shot can instance this one without passing `MAX_NESTING`.
    pub fn can_be_placed(&self) -> bool {
        self.depth() < MAX_NESTING
    }

    fn depth(&self) -> u32 {
        self.instances
            .elements
            .iter()
            .map(|element| element.depth() + 1)
            .max()
            .unwrap_or(0)
    }

    /// The folders of all elements that the shot instances, directly or not.
    pub(super) fn element_folders(&self) -> Vec<&Path> {
        let folders = self
            .instances
            .elements
            .iter()
            .map(|element| [element.element_folders(), vec![&element.take.path]].concat());
        folders.flatten().collect()
    }

    /// Each piece's surface, relative to its rest centre.
    pub fn surfaces(&self) -> Result<Vec<Surface>> {
        let file = self.take.surfaces_file();
        let mut surfaces = ChannelReader::open(&file)
            .and_then(|channels| decode_surfaces(&channels, self.own()))
            .map_err(|corruption| corrupt_file(&file, "the geometry", corruption))?;
        surfaces.extend(self.instances.surfaces(&self.shot.header.library)?);
        Ok(surfaces)
    }

    /// Loads the bytes of the materials' textures.
    pub fn load_textures(&mut self) -> Result<()> {
        let (mut materials, mut loaded) = (
            self.shot.header.materials.clone(),
            std::collections::HashMap::new(),
        );
        for image in materials
            .iter_mut()
            .flat_map(|material| material.pbr.images_mut())
            .filter(|image| image.bytes.is_empty())
        {
            if !loaded.contains_key(&image.name) {
                let found = self.texture(image).ok_or_else(|| {
                    corrupt_file(
                        &self.take.texture_file(image),
                        "a texture",
                        Corruption("it is missing or changed".into()),
                    )
                })?;
                loaded.insert(image.name.clone(), found);
            }
            *image = loaded[&image.name].clone();
        }
        self.shot.header.materials = materials;
        Ok(())
    }

    fn texture(&self, image: &Image) -> Option<Image> {
        let path = self.take.texture_file(image);
        let own = std::fs::read(&path)
            .ok()
            .and_then(|bytes| Image::new(&bytes, &extension(&path)));
        own.filter(|own| own.name == image.name).or_else(|| {
            self.instances
                .elements
                .iter()
                .find_map(|element| element.texture(image))
        })
    }

    /// The bonds that broke since the frame before, without decoding the rest of the frame.
    pub fn breaks(&self, number: u32) -> Result<Vec<BondId>> {
        if self.own.is_some() {
            return Ok(self
                .frame(number)?
                .breaks
                .iter()
                .map(|event| event.bond)
                .collect());
        }
        let file = self.frame_file(number)?;
        self.in_frame(number, get_broken(&file.channels, self.shot.bonds.len()))
    }

    /// All cuts of a layer that has spares, in order.
    pub fn cuts(&self) -> Result<Vec<PieceCut>> {
        let of_frame = |number| self.in_frame(number, get_cuts(&self.frame_file(number)?.channels));
        Ok((0..=self.last_frame)
            .map(of_frame)
            .collect::<Result<Vec<_>>>()?
            .concat())
    }

    /// A digest of all that the take was made from.
    pub fn identity(&self) -> Digest {
        self.take.identity()
    }

    /// The take's last frame by now, or `None` if readers of `path` see another take than
    /// `identity`.
    pub fn last_frame_at(&self, path: &Path, identity: Digest) -> Option<u32> {
        let (_, take, last) = find_take(path).ok()?;
        let is_same = take == self.take && take.identity() == identity;
        is_same.then_some(last.min(self.shot.header.frames))
    }

    /// Registers the cache and its scene's files as inputs, which this command may not write over.
    pub fn protect(&self) {
        let files = self.provenance().files;
        let sources = files.iter().flat_map(|file| file.candidates(&self.folder));
        for path in sources
            .chain(self.take.textures())
            .chain([self.folder.clone()])
        {
            protect(&path);
        }
        self.instances.elements.iter().for_each(Self::protect);
    }

    pub fn frame(&self, number: u32) -> Result<Frame> {
        let file = self.frame_file(number)?;
        let key = file.keyframe_number;
        let mut quantised = QuantisedFrame::default();
        if key != number {
            let key_file = self.frame_file(key)?;
            self.in_frame(key, quantised.apply(&key_file.channels, self.own()))?;
            let is_key = key_file.keyframe_number == key;
            self.in_frame(number, ensure(is_key, "its keyframe is not one"))?;
        }
        self.in_frame(number, quantised.apply(&file.channels, self.own()))?;
        let frame = quantised.into_frame(&file.channels, self.own(), self.position_bits);
        let mut frame = self.in_frame(number, frame)?;
        self.instances
            .add_to_frame(self.own(), number, &mut frame)?;
        Ok(frame)
    }

    pub fn summary(&self) -> Result<Summary> {
        let last = self.last_frame;
        let broken = self.broken_bonds(last)?;
        let born = self
            .particles(last)?
            .emitted
            .into_iter()
            .map(u64::from)
            .sum();
        Ok(self.shot.summary(
            last,
            [broken, born],
            self.take.seconds(last),
            &self.provenance(),
        ))
    }

    pub fn particles(&self, number: u32) -> Result<Particles> {
        let (mut particles, header) = (self.own_particles(number)?, &self.shot.header);
        if header.extras.emitters.len() > particles.emitted.len() {
            let ground = self.in_frame(number, get_ground(&self.frame_file(number)?.channels))?;
            self.instances
                .add_particles(header, number, ground, &mut particles)?;
        }
        Ok(particles)
    }

    fn own_particles(&self, number: u32) -> Result<Particles> {
        let (file, emitters) = (
            self.take.particles_file(number),
            self.own().header.extras.emitters.len(),
        );
        if emitters == 0 {
            return Ok(Particles::default());
        }
        ChannelReader::open(&file)
            .and_then(|channels| Particles::decode(&channels, emitters))
            .map_err(|corruption| {
                corrupt_file(&file, &format!("the debris of frame {number}"), corruption)
            })
    }

    /// How the take was made. Empty if the take does not say.
    pub fn provenance(&self) -> Provenance {
        self.take.provenance()
    }

    pub fn store(&self) -> Store {
        Store::of(&self.folder)
    }

    /// The first frame in which a bond breaks.
    pub fn first_break(&self) -> Result<Option<u32>> {
        if self.broken_bonds(self.last_frame)? == 0 {
            return Ok(None);
        }
        let (mut earliest, mut latest) = (0, self.last_frame);
        while earliest < latest {
            let middle = earliest.midpoint(latest);
            match self.broken_bonds(middle)? {
                0 => earliest = middle + 1,
                _ => latest = middle,
            }
        }
        Ok(Some(earliest))
    }

    /// The number of bonds that have broken, up to and including this frame.
    pub(super) fn broken_bonds(&self, number: u32) -> Result<u64> {
        let count = self.frame_file(number)?.channels.one::<u64>("broken_bonds");
        Ok(self
            .in_frame(number, count)?
            .saturating_add(self.instances.broken_bonds(&self.shot.header, number)?))
    }

    /// Checks every checksum, and names the first file that fails.
    pub fn verify(&self) -> Result<()> {
        let file = self.take.surfaces_file();
        ChannelReader::open(&file)
            .map_err(|corruption| corrupt_file(&file, "the geometry", corruption))?;
        for number in
            (0..=self.last_frame).filter(|_| !self.own().header.extras.emitters.is_empty())
        {
            let file = self.take.particles_file(number);
            ChannelReader::open(&file).map_err(|corruption| {
                corrupt_file(&file, &format!("the debris of frame {number}"), corruption)
            })?;
        }
        self.instances.elements.iter().try_for_each(Self::verify)?;
        self.verify_frames()
    }

    pub(super) fn verify_frames(&self) -> Result<()> {
        (0..=self.last_frame).try_for_each(|number| self.frame_file(number).map(drop))
    }

    /// A warning for the user, if this take is unfinished or a later bake failed.
    pub fn status_warning(&self) -> Option<String> {
        let (last, planned) = (self.last_frame, self.shot.header.frames);
        if last < planned {
            let earlier = Take::last_finished(&self.folder)
                .map(|take| format!("; the last finished one is {}", take.path.display()));
            return Some(format!(
                "this bake is still running or has stopped, at frame {last} of {planned}{}",
                earlier.unwrap_or_default()
            ));
        }
        let newest = Take::all_in(&self.folder).into_iter().next()?;
        let path = newest.path.display();
        (newest.has_failed() && newest != self.take)
            .then(|| format!("a later bake failed; the frames that it finished are in {path}"))
    }

    pub fn contact_sheet_path(&self) -> PathBuf {
        self.folder.join(CONTACT_SHEET)
    }

    fn frame_file(&self, number: u32) -> Result<FrameFile> {
        let open = || {
            let channels = ChannelReader::open(&self.take.frame_file(number))?;
            let [own_number, keyframe_number]: [u32; 2] = channels.one("frame")?;
            ensure(own_number == number, "it holds another frame")?;
            Ok(FrameFile {
                channels,
                keyframe_number,
            })
        };
        self.in_frame(number, open())
    }

    fn in_frame<T>(&self, number: u32, result: Decoded<T>) -> Result<T> {
        result.map_err(|corruption| {
            let file = self.take.frame_file(number);
            corrupt_file(&file, &format!("frame {number}"), corruption)
        })
    }
}

/// The cache's folder, the take to read, and its last frame.
fn find_take(path: &Path) -> Result<(PathBuf, Take, u32)> {
    path.metadata()
        .map_err(|cause| Error::reading(path, cause))?;
    let (folder, found) = if is_cache(path)? {
        (path, Take::current(path))
    } else if let (Some(take), Some(folder)) = (Take::at(path), path.parent())
        && is_cache(folder)?
    {
        (folder, take.last_frame().map(|last| (take, last)))
    } else {
        let advice = "this is not a spalt cache; name the folder that `spalt bake` wrote";
        return Err(Error::in_file(path, advice));
    };
    let advice = "this cache has no frames yet; wait for its bake, or bake again";
    let (take, last) = found.ok_or_else(|| Error::in_file(path, advice))?;
    Ok((folder.to_owned(), take, last))
}

fn corrupt_file(file: &Path, what: &str, corruption: Corruption) -> Error {
    Error::in_file(
        file,
        format!("{what} is damaged ({corruption}); bake again"),
    )
}

//! The numbers in a glTF file's buffers. The `gltf` crate's own readers panic on bad offsets.

use std::{
    borrow::Cow,
    cell::OnceCell,
    path::{Path, PathBuf},
};

use base64::{Engine, engine::general_purpose::STANDARD_NO_PAD};
use gltf::json::{
    Accessor, Index, Root, accessor::ComponentType, buffer::View, validation::Checked,
};

use percent_encoding::percent_decode_str;

use super::{
    Parsed,
    compression::{MESHOPT, decode_meshopt},
    cut_short, index_in,
};
use crate::base::{
    input::read_input,
    paths::folder_of,
    text::{check_value, quoted},
};
use crate::mesh::read::textures::find_file;

pub struct Buffers<'a> {
    root: &'a Root,
    blob: Option<&'a [u8]>,
    pub path: &'a Path,
    /// Each buffer is loaded on first use, so that a missing one of animations or images does no
    /// harm.
    loaded: Vec<OnceCell<Parsed<Cow<'a, [u8]>>>>,
    /// The bytes of each compressed view.
    decoded: Vec<OnceCell<Parsed<Vec<u8>>>>,
}

pub fn lookup<'a, T>(list: &'a [T], index: Index<T>, kind: &str) -> Parsed<&'a T> {
    let (index, count) = (index.value(), list.len());
    list.get(index)
        .ok_or_else(|| format!("{kind} {index} is out of range: there are {count}"))
}

pub fn valid<T: Copy>(value: Checked<T>, what: &str) -> Parsed<T> {
    match value {
        Checked::Valid(value) => Ok(value),
        Checked::Invalid => Err(format!("unknown {what}")),
    }
}

/// Where an array of tuples lies.
struct Run {
    view: Index<View>,
    offset: u64,
    count: u64,
    component: ComponentType,
    normalized: bool,
}

impl<'a> Buffers<'a> {
    pub fn new(root: &'a Root, blob: Option<&'a [u8]>, path: &'a Path) -> Self {
        let loaded = vec![OnceCell::new(); root.buffers.len()];
        Self {
            root,
            blob,
            path,
            loaded,
            decoded: vec![OnceCell::new(); root.buffer_views.len()],
        }
    }

    pub fn read<const N: usize>(&self, index: Index<Accessor>) -> Parsed<Vec<[f64; N]>> {
        let accessor = lookup(&self.root.accessors, index, "accessor")?;
        self.read_accessor(accessor)
            .map_err(|cause| format!("accessor {}: {cause}", index.value()))
    }

    fn read_accessor<const N: usize>(&self, accessor: &Accessor) -> Parsed<Vec<[f64; N]>> {
        /// An accessor without a view is all zeros, and no data vouches for its count.
        const MAX_ZEROS: u64 = 1 << 22;
        if valid(accessor.type_, "type")?.multiplicity() != N {
            return Err(format!("expected {N} numbers an element"));
        }
        let component = valid(accessor.component_type, "component type")?.0;
        let run = |view, offset, count| Run {
            view,
            offset,
            count,
            component,
            normalized: accessor.normalized,
        };
        let count = accessor.count.0;
        let mut values = match accessor.buffer_view {
            Some(view) => {
                self.read_run(run(view, accessor.byte_offset.map_or(0, |o| o.0), count))?
            }
            None if count <= MAX_ZEROS => vec![[0.0; N]; count as usize],
            None => return Err(format!("it promises {count} elements, but has no data")),
        };
        if let Some(sparse) = &accessor.sparse {
            let places = self.read_run(Run {
                component: valid(sparse.indices.component_type, "component type")?.0,
                normalized: false,
                ..run(
                    sparse.indices.buffer_view,
                    sparse.indices.byte_offset.0,
                    sparse.count.0,
                )
            })?;
            let changes = run(
                sparse.values.buffer_view,
                sparse.values.byte_offset.0,
                sparse.count.0,
            );
            for ([place], value) in places.into_iter().zip(self.read_run(changes)?) {
                let slot = values.get_mut(place as usize);
                *slot.ok_or_else(|| format!("sparse index {place} is out of range"))? = value;
            }
        }
        Ok(values)
    }

    fn read_run<const N: usize>(&self, run: Run) -> Parsed<Vec<[f64; N]>> {
        let view = lookup(&self.root.buffer_views, run.view, "buffer view")?;
        let elements = self.bytes_from(run.view.value())?;
        let size = run.component.size();
        let stride = view.byte_stride.map_or(0, |stride| stride.0).max(N * size);
        let elements = &elements[..view.byte_length.0.min(elements.len() as u64) as usize];
        let elements = skip(elements, run.offset)
            .chunks(stride)
            .filter(|bytes| bytes.len() >= N * size);
        let element = |bytes: &[u8]| std::array::from_fn(|k| decode(&bytes[k * size..], &run));
        let values: Vec<[f64; N]> = elements.take(run.count as usize).map(element).collect();
        if (values.len() as u64) < run.count {
            let (promised, present) = (run.count, values.len());
            return Err(cut_short(format_args!(
                "it promises {promised} elements, but there are {present}"
            )));
        }
        Ok(values)
    }

    /// A buffer view's bytes, or `None` where they cannot be read.
    pub fn view(&self, index: usize) -> Option<&[u8]> {
        let view = self.root.buffer_views.get(index)?;
        self.bytes_from(index)
            .ok()?
            .get(..view.byte_length.0 as usize)
    }

    /// The file that holds a view's buffer, or `None` where that lies in the document itself.
    pub fn file_of_view(&self, index: usize) -> Option<PathBuf> {
        let buffer = self.root.buffer_views.get(index)?.buffer.value();
        find_uri(self.root.buffers.get(buffer)?.uri.as_ref()?, self.path)
    }

    /// The bytes from the view's start to its buffer's end.
    fn bytes_from(&self, index: usize) -> Parsed<&[u8]> {
        let view = &self.root.buffer_views[index];
        let compression = MESHOPT
            .iter()
            .find_map(|name| view.extensions.as_ref()?.others.get(*name));
        let Some(own) = compression else {
            return Ok(skip(
                self.buffer(view.buffer)?,
                view.byte_offset.map_or(0, |offset| offset.0),
            ));
        };
        let decode = || {
            decode_meshopt(
                own,
                self.buffer(Index::new(index_in(&own["buffer"]) as u32))?,
            )
        };
        Ok(self.decoded[index].get_or_init(decode).as_ref()?)
    }

    fn buffer(&self, index: Index<gltf::json::Buffer>) -> Parsed<&[u8]> {
        let buffer = lookup(&self.root.buffers, index, "buffer")?;
        Ok(self.loaded[index.value()]
            .get_or_init(|| self.load(buffer.uri.as_deref()))
            .as_ref()?)
    }

    pub fn load(&self, uri: Option<&str>) -> Parsed<Cow<'a, [u8]>> {
        let Some(uri) = uri else {
            return self
                .blob
                .map(Cow::Borrowed)
                .ok_or_else(|| cut_short("the binary chunk is missing"));
        };
        if let Some((_, data)) = uri
            .strip_prefix("data:")
            .and_then(|data| data.split_once(','))
        {
            let bytes = STANDARD_NO_PAD.decode(data.trim_end_matches('='));
            return bytes
                .map(Cow::Owned)
                .map_err(|cause| format!("its buffer is not base64: {cause}"));
        }
        let file = find_uri(uri, self.path).ok_or_else(|| {
            format!(
                "its buffer {} is not a local file; export a .glb",
                quoted(uri)
            )
        })?;
        if !file.is_file() {
            check_uri(uri).map_err(|cause| format!("its buffer {cause}"))?;
        }
        read_input(&file)
            .map(Cow::Owned)
            .map_err(|cause| format!("its buffer is needed: {cause}"))
    }
}

/// The local file that a URI in `document` stands for. Some exporters do not escape their paths.
pub fn find_uri(uri: &str, document: &Path) -> Option<PathBuf> {
    if uri.starts_with("data:") || uri.contains("://") {
        return None;
    }
    let (folder, unescaped) = (
        folder_of(document),
        percent_decode_str(uri).decode_utf8_lossy(),
    );
    let found = find_file(&unescaped, folder).or_else(|| find_file(uri, folder));
    Some(found.unwrap_or_else(|| folder.join(&*unescaped)))
}

/// Refuses a URI with a stray byte, whether that is escaped or not.
pub fn check_uri(uri: &str) -> Parsed<()> {
    check_value(&percent_decode_str(uri).decode_utf8_lossy())
}

fn skip(bytes: &[u8], count: u64) -> &[u8] {
    &bytes[count.min(bytes.len() as u64) as usize..]
}

fn decode(bytes: &[u8], run: &Run) -> f64 {
    let (two, four) = (
        || [bytes[0], bytes[1]],
        || [bytes[0], bytes[1], bytes[2], bytes[3]],
    );
    let value = match run.component {
        ComponentType::I8 => (bytes[0] as i8).into(),
        ComponentType::U8 => bytes[0].into(),
        ComponentType::I16 => i16::from_le_bytes(two()).into(),
        ComponentType::U16 => u16::from_le_bytes(two()).into(),
        ComponentType::U32 => u32::from_le_bytes(four()).into(),
        ComponentType::F32 => f32::from_le_bytes(four()).into(),
    };
    normalized(value, run.component, run.normalized)
}

/// An integer as a share of its type's largest, if its accessor asks for that.
pub fn normalized(value: f64, component: ComponentType, is_normalized: bool) -> f64 {
    let largest: f64 = match component {
        ComponentType::I8 => i8::MAX.into(),
        ComponentType::U8 => u8::MAX.into(),
        ComponentType::I16 => i16::MAX.into(),
        ComponentType::U16 => u16::MAX.into(),
        ComponentType::U32 => u32::MAX.into(),
        ComponentType::F32 => return value,
    };
    if is_normalized {
        (value / largest).max(-1.0)
    } else {
        value
    }
}

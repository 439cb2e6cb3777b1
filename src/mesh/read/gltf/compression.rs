//! Draco primitives, and meshopt buffer views.

use draco_core::{DecoderBuffer, Mesh, MeshDecoder};
use gltf::json::{Accessor, mesh::Primitive};
use meshopt::ffi;
use serde_json::Value;

use super::{
    Parsed,
    accessor::{Buffers, normalized, valid},
    index_in,
};
use crate::mesh::read::cut_short;

pub const DRACO: &str = "KHR_draco_mesh_compression";
pub const MESHOPT: [&str; 2] = ["EXT_meshopt_compression", "KHR_meshopt_compression"];
/// No meshopt stream expands by more, so a view that claims to is refused before its memory is taken.
const MAX_MESHOPT_RATIO: usize = 2048;

pub struct DracoMesh<'a> {
    mesh: Mesh,
    /// The id of each attribute, by its semantic.
    ids: &'a Value,
}

impl<'a> DracoMesh<'a> {
    pub fn of(primitive: &'a Primitive, buffers: &Buffers) -> Parsed<Option<Self>> {
        let Some(own) = primitive
            .extensions
            .as_ref()
            .and_then(|all| all.others.get(DRACO))
        else {
            return Ok(None);
        };
        let bytes = buffers.view(index_in(&own["bufferView"]));
        let bytes = bytes.ok_or_else(|| cut_short("its Draco data is missing"))?;
        let mut mesh = Mesh::new();
        (MeshDecoder::new().decode(&mut DecoderBuffer::new(bytes), &mut mesh)).map_err(
            |cause| cut_short(format_args!("its Draco data cannot be decoded ({cause})")),
        )?;
        let ids = &own["attributes"];
        Ok(Some(Self { mesh, ids }))
    }

    pub fn indices(&self) -> Vec<u32> {
        self.mesh
            .faces()
            .iter()
            .flatten()
            .map(|own| own.0)
            .collect()
    }

    /// `None` for an attribute that is not compressed.
    pub fn attribute<const N: usize>(
        &self,
        semantic: &str,
        accessor: &Accessor,
    ) -> Option<Parsed<Vec<[f64; N]>>> {
        let attribute = self
            .mesh
            .attribute_by_unique_id(self.ids[semantic].as_u64()? as u32)?;
        if usize::from(attribute.num_components()) != N {
            return Some(Err(format!(
                "expected {N} numbers an element of {semantic}"
            )));
        }
        Some(
            valid(accessor.component_type, "component type").map(|component| {
                let number = |own: f32| normalized(own.into(), component.0, accessor.normalized);
                let values = attribute.read_f32s(self.mesh.num_points(), N);
                values
                    .as_chunks::<N>()
                    .0
                    .iter()
                    .map(|own| own.map(number))
                    .collect()
            }),
        )
    }
}

/// `extension` is that of a buffer view, and `buffer` the one that it names.
pub fn decode_meshopt(extension: &Value, buffer: &[u8]) -> Parsed<Vec<u8>> {
    let [length, stride, count] =
        ["byteLength", "byteStride", "count"].map(|key| index_in(&extension[key]));
    let start = extension["byteOffset"].as_u64().unwrap_or(0) as usize;
    let source = buffer.get(start..).and_then(|rest| rest.get(..length));
    let source = source.ok_or_else(|| cut_short("its meshopt data is missing"))?;
    let decode = match (extension["mode"].as_str(), stride) {
        (Some("ATTRIBUTES"), 4..=256) if stride % 4 == 0 => ffi::meshopt_decodeVertexBuffer,
        (Some("TRIANGLES"), 2 | 4) if count % 3 == 0 => ffi::meshopt_decodeIndexBuffer,
        (Some("INDICES"), 2 | 4) => ffi::meshopt_decodeIndexSequence,
        _ => {
            return Err(
                "its meshopt data has an unknown mode, or a stride that does not suit it".into(),
            );
        }
    };
    let filter: Option<unsafe extern "C" fn(_, _, _)> = match (extension["filter"].as_str(), stride)
    {
        (None | Some("NONE"), _) => None,
        (Some("OCTAHEDRAL"), 4 | 8) => Some(ffi::meshopt_decodeFilterOct),
        (Some("QUATERNION"), 8) => Some(ffi::meshopt_decodeFilterQuat),
        (Some("EXPONENTIAL"), 4..) => Some(ffi::meshopt_decodeFilterExp),
        (Some("COLOR"), 4 | 8) => Some(ffi::meshopt_decodeFilterColor),
        _ => {
            return Err(
                "its meshopt data has an unknown filter, or a stride that does not suit it".into(),
            );
        }
    };
    let damaged = || cut_short("its meshopt data cannot be decoded");
    let size = count
        .checked_mul(stride)
        .filter(|&size| size / MAX_MESHOPT_RATIO <= length);
    let size = size.ok_or_else(damaged)?;
    let mut words = vec![0_u32; size.div_ceil(4)];
    let target = words.as_mut_ptr().cast();
    // SAFETY: the target is aligned, and holds `count` elements of a stride that the decoder and the filter take. The
    // decoders are made for untrusted data.
    unsafe {
        if decode(target, count, stride, source.as_ptr(), source.len()) != 0 {
            return Err(damaged());
        }
        filter
            .iter()
            .for_each(|filter| filter(target, count, stride));
    }
    Ok(bytemuck::cast_slice(&words)[..size].to_vec())
}

//! The JSON of a glTF file.

use std::fmt::Display;

use serde_json::{Value, json};

use super::BufferView;

/// The items of a JSON array. They are kept as text, which takes a tenth of a `Value`'s memory.
#[derive(Default)]
pub struct JsonArray {
    text: String,
    pub count: usize,
}

impl JsonArray {
    pub fn push(&mut self, item: impl Display) -> usize {
        let comma = if self.count > 0 { "," } else { "" };
        self.text += &format!("{comma}{item}");
        self.count += 1;
        self.count - 1
    }
}

#[derive(Default)]
pub struct JsonArrays {
    pub materials: JsonArray,
    pub textures: JsonArray,
    pub texture_samplers: JsonArray,
    pub images: JsonArray,
    pub accessors: JsonArray,
    pub meshes: JsonArray,
    pub nodes: JsonArray,
    pub skins: JsonArray,
    pub cameras: JsonArray,
    pub samplers: JsonArray,
    pub channels: JsonArray,
    pub extensions: JsonArray,
}

impl JsonArrays {
    pub(super) fn into_document(
        self,
        stored: &[(BufferView, Vec<u8>, usize)],
        scenes: &[Value],
    ) -> String {
        let [mut views, mut buffers, mut animations] = <[JsonArray; 3]>::default();
        let mut length = 0;
        for &(kind, _, bytes) in stored {
            views.push(describe_view(kind, length, bytes));
            length += bytes.next_multiple_of(4);
        }
        if length > 0 {
            buffers.push(json!({ "byteLength": length }));
        }
        if self.channels.count > 0 {
            let (samplers, channels) = (self.samplers.text, self.channels.text);
            animations.push(format_args!(
                r#"{{"name":"shot","samplers":[{samplers}],"channels":[{channels}]}}"#
            ));
        }
        let generator = concat!("spalt ", env!("CARGO_PKG_VERSION"));
        let asset = json!({ "version": "2.0", "generator": generator });
        let mut document = format!(r#"{{"asset":{asset},"scene":0,"scenes":{}"#, json!(scenes));
        let arrays = [
            ("extensionsUsed", self.extensions),
            ("nodes", self.nodes),
            ("cameras", self.cameras),
            ("meshes", self.meshes),
            ("skins", self.skins),
            ("materials", self.materials),
            ("textures", self.textures),
            ("samplers", self.texture_samplers),
            ("images", self.images),
            ("animations", animations),
            ("accessors", self.accessors),
            ("bufferViews", views),
            ("buffers", buffers),
        ];
        // glTF forbids empty lists.
        for (key, list) in arrays.into_iter().filter(|(_, list)| list.count > 0) {
            document.extend([",\"", key, "\":[", &list.text, "]"]);
        }
        document + "}"
    }
}

fn describe_view(kind: BufferView, offset: usize, length: usize) -> Value {
    const VERTEX_BUFFER: u32 = 34962;
    const INDEX_BUFFER: u32 = 34963;
    let mut view = json!({ "buffer": 0, "byteOffset": offset, "byteLength": length });
    match kind {
        BufferView::Vectors | BufferView::Uvs | BufferView::Joints | BufferView::Weights => {
            view["byteStride"] = json!([12, 8, 8, 16][kind as usize]);
            view["target"] = json!(VERTEX_BUFFER);
        }
        BufferView::Indices => view["target"] = json!(INDEX_BUFFER),
        BufferView::Matrices | BufferView::Image | BufferView::Keyframes => {}
    }
    view
}

pub fn scene(roots: &[usize]) -> Value {
    if roots.is_empty() {
        json!({})
    } else {
        json!({ "nodes": roots })
    }
}

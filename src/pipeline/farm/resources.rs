//! The cores and memory that a task asks for.

/// Memory for the program, its threads and a graphics driver.
const BASE_MEBIBYTES: u64 = 1024;
/// The largest peaks measured are 36 KiB per piece for a collapse on the CPU back end, and 11 KiB
/// on the GPU one. Exports take 4 KiB, and renders hold a BVH too.
const BAKE_KIB_PER_PIECE: u64 = 56;
const PLAYBACK_KIB_PER_PIECE: u64 = 24;
/// Cutting a mesh peaks at some 30 times the size of its file.
const BYTES_PER_INPUT_BYTE: u64 = 40;
/// Fewer pieces than this do not keep a further core busy.
const PIECES_PER_CORE: u64 = 2500;
const MAX_CORES: u64 = 16;

#[derive(Clone, Copy, Debug, Default)]
pub struct Resources {
    pub cores: u32,
    pub mebibytes: u64,
    pub needs_gpu: bool,
}

/// The size of a scene, as far as it is known without cutting it.
#[derive(Clone, Copy, Default)]
pub struct SceneSize {
    pub pieces: u64,
    pub input_bytes: u64,
}

impl SceneSize {
    pub fn max(self, other: Self) -> Self {
        Self {
            pieces: self.pieces.max(other.pieces),
            input_bytes: self.input_bytes.max(other.input_bytes),
        }
    }

    pub fn bake(self, needs_gpu: bool) -> Resources {
        Resources {
            needs_gpu,
            ..self.resources(BAKE_KIB_PER_PIECE)
        }
    }

    /// Resources for renders, exports and contact sheets, which run on the CPU.
    pub fn playback(self) -> Resources {
        self.resources(PLAYBACK_KIB_PER_PIECE)
    }

    fn resources(self, kib_per_piece: u64) -> Resources {
        let bytes = self.pieces * kib_per_piece * 1024 + self.input_bytes * BYTES_PER_INPUT_BYTE;
        Resources {
            cores: (self.pieces / PIECES_PER_CORE).clamp(2, MAX_CORES) as u32,
            mebibytes: (BASE_MEBIBYTES + (bytes >> 20)).next_multiple_of(256),
            needs_gpu: false,
        }
    }
}

use std::sync::OnceLock;

use naga::back::{hlsl, msl, spv};

use super::{
    AnyBuffer, Compute, Device, Kernel, Layout, Shader,
    adapter::STORAGE_BUFFERS,
    primitives::{self, buffers, kernels},
    shader::bindings,
};
use crate::{base::math::Random, testing::skip_unless_required};

/// One device for all tests, so that shaders are compiled once.
pub fn test_device() -> Option<Device> {
    static DEVICE: OnceLock<Result<Device, String>> = OnceLock::new();
    let opened = DEVICE.get_or_init(|| Device::open(None).map_err(|error| error.to_string()));
    opened
        .clone()
        .map_err(|why| skip_unless_required(&why))
        .ok()
}

/// Checks that a shader translates to SPIR-V, MSL and HLSL, which needs no adapter.
pub fn assert_translates(shader: &Shader) {
    let (module, info) = shader.parse().unwrap_or_else(|error| panic!("{error}"));
    let spir_v = spv::write_vec(&module, &info, &spv::Options::default(), None);
    assert!(!spir_v.unwrap().is_empty());

    let options = msl::Options {
        lang_version: (2, 4),
        ..Default::default()
    };
    let (_, metal) = msl::write_string(&module, &info, &options, &Default::default()).unwrap();
    assert!(metal.entry_point_names.iter().all(Result::is_ok));

    let options = hlsl::Options {
        immediates_target: Some(Default::default()),
        ..Default::default()
    };
    let (mut text, pipeline) = (String::new(), Default::default());
    let direct_x = hlsl::Writer::new(&mut text, &options, &pipeline).write(&module, &info, None);
    assert!(
        direct_x
            .unwrap()
            .entry_point_names
            .iter()
            .all(Result::is_ok)
    );

    for (index, entry) in module.entry_points.iter().enumerate() {
        let mut storage = bindings(&module, &info, index);
        storage.retain(|binding| binding.kind != wgpu::BufferBindingType::Uniform);
        let bound = storage.len();
        assert!(
            bound <= STORAGE_BUFFERS as usize,
            "{} binds {bound}",
            entry.name
        );
    }
}

pub fn assert_layouts(shaders: &[Shader], layouts: &[Layout]) {
    let modules = Vec::from_iter(shaders.iter().map(|shader| shader.parse().unwrap().0));
    for &(name, size, fields) in layouts {
        let mut types = modules.iter().flat_map(|module| module.types.iter());
        let found = types.find(|(_, found)| found.name.as_deref() == Some(name));
        let naga::TypeInner::Struct { members, span } = &found.expect(name).1.inner else {
            panic!("{name} is not a struct");
        };
        let members: Vec<_> = members
            .iter()
            .map(|member| (member.name.as_deref().unwrap(), member.offset as usize))
            .collect();
        assert_eq!(
            (name, *span as usize, members.as_slice()),
            (name, size, fields)
        );
    }
}

/// Checks that each handle names a kernel, or a buffer with elements of its size, in the shaders.
pub fn assert_handles(shaders: &[Shader], buffers: &[AnyBuffer], kernels: &[Kernel]) {
    let (mut bound, mut entry_points) = (Vec::new(), Vec::new());
    for shader in shaders {
        let (module, info) = shader.parse().unwrap_or_else(|error| panic!("{error}"));
        for (index, entry) in module.entry_points.iter().enumerate() {
            entry_points.push(format!("{}.{}", shader.name, entry.name));
            bound.extend(bindings(&module, &info, index));
        }
    }
    for &AnyBuffer {
        name,
        element_bytes,
    } in buffers
    {
        let uses = Vec::from_iter(bound.iter().filter(|binding| binding.name == name));
        assert!(!uses.is_empty(), "no kernel binds {name}");
        for binding in uses {
            assert_eq!(
                binding.element_bytes, element_bytes,
                "the element size of {name}"
            );
        }
    }
    let mut declared = Vec::from_iter(kernels.iter().map(|kernel| kernel.name));
    declared.sort_unstable();
    entry_points.sort_unstable();
    assert_eq!(declared, entry_points);
}

#[test]
fn handles_match_the_primitives() {
    assert_handles(&primitives::SHADERS, buffers::ALL, kernels::ALL);
}

#[test]
#[should_panic(expected = "the element size of scan_values")]
fn a_handle_with_the_wrong_element_is_caught() {
    let wrong = super::Buffer::<u64>::named("scan_values");
    assert_handles(&primitives::SHADERS, &[wrong.untyped()], kernels::ALL);
}

#[test]
fn the_primitives_translate() {
    primitives::SHADERS.iter().for_each(assert_translates);
}

/// Counts around each block size, and past one row of a dispatch.
const COUNTS: [u32; 9] = [1, 2, 255, 256, 257, 1024, 1025, 70_001, 2_200_000];

#[test]
fn scan_matches_running_sums() {
    let Some(device) = test_device() else { return };
    let mut compute = Compute::new(&device, &[]).unwrap();
    let mut random = Random::new(1);
    for count in COUNTS {
        let values: Vec<u32> = (0..count).map(|_| random.next_u64() as u32 % 100).collect();
        compute.reserve_scan(count).unwrap();
        compute.write(buffers::scan_values, &values).unwrap();
        compute.scan(count);
        let sums = values
            .iter()
            .scan(0, |sum, value| Some(std::mem::replace(sum, *sum + value)));
        let scanned: Vec<u32> = compute.read(buffers::scan_values, values.len()).unwrap();
        assert!(scanned.into_iter().eq(sums), "{count} values");
    }
}

#[test]
fn sort_matches_a_stable_sort() {
    let Some(device) = test_device() else { return };
    let mut compute = Compute::new(&device, &[]).unwrap();
    let mut random = Random::new(2);
    for count in COUNTS {
        let key_bits = if count > 100_000 { 6 } else { 32 };
        // Few enough distinct keys that many are equal.
        let mut key = || (random.next_u64() as u32 % 5000).wrapping_mul(0x9e37_79b1);
        let mut items: Vec<_> = (0..count).map(|i| [key() >> (32 - key_bits), i]).collect();
        compute.reserve_sort(count).unwrap();
        compute.write(buffers::sort_items, &items).unwrap();
        compute.sort(count, key_bits);
        items.sort_by_key(|item| item[0]);
        let sorted: Vec<[u32; 2]> = compute.read(buffers::sort_items, items.len()).unwrap();
        assert!(sorted == items, "{count} items");
    }
}

#[test]
fn a_buffer_beyond_the_binding_limit_is_refused() {
    let Some(device) = test_device() else { return };
    let mut compute = Compute::new(&device, &[]).unwrap();
    let too_many = compute.max_elements(buffers::sort_items) as usize + 1;
    let message = compute
        .reserve(buffers::sort_items, too_many)
        .unwrap_err()
        .to_string();
    assert!(
        message.contains("MiB") && message.contains("--backend cpu"),
        "{message}"
    );
}

#[test]
fn a_device_that_is_lost_between_two_writes_gives_an_error() {
    if test_device().is_none() {
        return;
    }
    let device = super::Device::open(None).unwrap();
    let mut compute = Compute::new(&device, &[]).unwrap();
    compute.reserve_scan(4).unwrap();
    compute.scan(4);
    device.device.destroy();
    // With commands on record, this write goes through a buffer of its own.
    let written = compute.write(buffers::scan_values, &[1u32, 2, 3, 4]);
    let read = written.and_then(|()| compute.read(buffers::scan_values, 4));
    let message = read.unwrap_err().to_string();
    assert!(message.contains(&device.adapter.name), "{message}");
}

#[test]
fn a_later_readback_has_the_values_of_its_own_time() {
    let Some(device) = test_device() else { return };
    let mut compute = Compute::new(&device, &[]).unwrap();
    compute.reserve_scan(4).unwrap();
    compute
        .write(buffers::scan_values, &[1u32, 2, 3, 4])
        .unwrap();
    let before = compute.read_later(buffers::scan_values, 4);
    compute.scan(4);
    let waiting = std::thread::spawn(|| before.wait().unwrap());
    assert_eq!(compute.read(buffers::scan_values, 4).unwrap(), [0, 1, 3, 6]);
    assert_eq!(waiting.join().unwrap(), [1, 2, 3, 4]);
}

#[test]
fn long_work_is_handed_over_in_parts() {
    let Some(device) = test_device() else { return };
    let mut compute = Compute::new(&device, &[]).unwrap();
    compute.reserve_scan(2_000_000).unwrap();
    (0..10).for_each(|_| compute.scan(2_000_000));
    assert_eq!(compute.usage().submissions, 2);
}

#[test]
fn scattered_writes_reach_their_indices() {
    const SHADER: Shader = Shader {
        name: "wide",
        parts: &[
            "var<storage, read_write> wide: array<array<u32, 8>>;",
            "@compute @workgroup_size(1) fn bind() { if args.count > 0u { wide[0][0] = 0u; } }",
        ],
    };
    const WIDE: super::Buffer<[u32; 8]> = super::Buffer::named("wide");
    let Some(device) = test_device() else { return };
    let mut compute = Compute::new(&device, &[SHADER]).unwrap();
    compute.write(WIDE, &[[1; 8]; 3]).unwrap();
    compute.scatter(WIDE, &[2, 0], &[[7; 8], [9; 8]]).unwrap();
    assert_eq!(compute.read(WIDE, 3).unwrap(), [[9; 8], [1; 8], [7; 8]]);
}

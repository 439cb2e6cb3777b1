//! The machine's adapters, and the choice of one.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
};

use crate::base::{
    digest::Digest,
    error::{Error, Result},
};

/// The most storage buffers that one kernel binds.
pub const STORAGE_BUFFERS: u32 = 20;
const NVIDIA: u32 = 0x10de;
/// Further tasks take the first card once every card has this many.
const MAX_TASKS_PER_CARD: u32 = 64;

#[derive(Clone, Debug, Default)]
pub struct Adapter {
    /// The position in the list, as `--adapter` takes it.
    pub index: usize,
    pub name: String,
    pub driver: String,
    pub is_hardware: bool,
    /// Why the adapter cannot run the shaders.
    pub defect: Option<String>,
    /// Whether `CUDA_VISIBLE_DEVICES` leaves the adapter out.
    pub is_masked: bool,
    is_nvidia: bool,
    /// The PCI address, which is empty where the driver gives none.
    bus: String,
}

/// Counts this process as a user of one card for as long as it is held.
pub(super) struct Slot {
    _lock: File,
}

/// All adapters, best first.
pub fn adapters() -> Vec<Adapter> {
    enumerate().0
}

/// All adapters, best first, and the wgpu handle of each.
pub(super) fn enumerate() -> (Vec<Adapter>, Vec<wgpu::Adapter>) {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
        flags: wgpu::InstanceFlags::empty().with_env(),
        ..wgpu::InstanceDescriptor::new_without_display_handle_from_env()
    });
    let mut handles = pollster::block_on(instance.enumerate_adapters(wgpu::Backends::PRIMARY));
    handles.sort_by_key(|handle| match handle.get_info().device_type {
        wgpu::DeviceType::DiscreteGpu => 0,
        wgpu::DeviceType::IntegratedGpu => 1,
        wgpu::DeviceType::VirtualGpu | wgpu::DeviceType::Other => 2,
        wgpu::DeviceType::Cpu => 3,
    });
    let mut adapters = Vec::from_iter(handles.iter().enumerate().map(Adapter::new));
    if let Ok(visible) = std::env::var("CUDA_VISIBLE_DEVICES") {
        mask(&mut adapters, &visible, uuid_of);
    }
    (adapters, handles)
}

impl Adapter {
    fn new((index, handle): (usize, &wgpu::Adapter)) -> Self {
        let info = handle.get_info();
        let driver = format!("{:?} {} {}", info.backend, info.driver, info.driver_info);
        Self {
            index,
            name: info.name,
            driver: driver.trim().to_owned(),
            is_hardware: info.device_type != wgpu::DeviceType::Cpu,
            defect: defect(handle.features(), &handle.limits()),
            is_masked: false,
            is_nvidia: info.vendor == NVIDIA,
            bus: info.device_pci_bus_id.to_lowercase(),
        }
    }

    /// Why the adapter is not chosen. A masked one can still be asked for by its index.
    pub fn obstacle(&self) -> Option<&str> {
        let masked = self
            .is_masked
            .then_some("CUDA_VISIBLE_DEVICES leaves it out");
        self.defect.as_deref().or(masked)
    }
}

impl std::fmt::Display for Adapter {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let kind = if self.is_hardware {
            "hardware"
        } else {
            "software"
        };
        write!(
            out,
            "{}: {} ({kind}; {})",
            self.index, self.name, self.driver
        )?;
        self.obstacle()
            .map_or(Ok(()), |why| write!(out, " cannot be used: {why}"))
    }
}

fn defect(features: wgpu::Features, limits: &wgpu::Limits) -> Option<String> {
    let buffers = limits.max_storage_buffers_per_shader_stage;
    if !features.contains(wgpu::Features::IMMEDIATES) {
        return Some("it has no immediates (push constants)".into());
    }
    (buffers < STORAGE_BUFFERS).then(|| {
        format!(
            "it binds {buffers} storage buffers at once, and the shaders need {STORAGE_BUFFERS}"
        )
    })
}

/// NVIDIA's Linux driver lists each card by its PCI address.
fn uuid_of(bus: &str) -> Option<String> {
    let text = fs::read_to_string(format!("/proc/driver/nvidia/gpus/{bus}/information")).ok()?;
    let uuid = text
        .lines()
        .find_map(|line| line.strip_prefix("GPU UUID:"))?;
    Some(uuid.trim().to_owned())
}

/// Vulkan ignores `CUDA_VISIBLE_DEVICES`, by which schedulers assign cards. It lists indices, here
/// in PCI order as `nvidia-smi` has them, or UUIDs, and it ends at its first invalid entry.
fn mask(adapters: &mut [Adapter], visible: &str, uuid_of: fn(&str) -> Option<String>) {
    // One card can be listed once for each graphics API.
    let card_of = |adapter: &Adapter| {
        (
            adapter.bus.clone(),
            adapter.bus.is_empty().then_some(adapter.index),
        )
    };
    let mut cards = Vec::from_iter(
        adapters
            .iter()
            .filter(|adapter| adapter.is_nvidia)
            .map(card_of),
    );
    cards.sort();
    cards.dedup();
    let is_valid = |entry: &&str| entry.parse::<usize>().is_ok() || entry.starts_with("GPU-");
    let entries = Vec::from_iter(visible.split(',').map(str::trim).take_while(is_valid));
    // A scheduler that hides the other cards' device files may still give the node's numbers.
    if entries.len() >= cards.len() {
        return;
    }
    let find = |entry: &&str| match entry.parse::<usize>() {
        Ok(index) => cards.get(index),
        Err(_) => cards
            .iter()
            .find(|card| uuid_of(&card.0).is_some_and(|uuid| uuid.starts_with(entry))),
    };
    let allowed = Vec::from_iter(entries.iter().map_while(find));
    for adapter in adapters {
        adapter.is_masked = adapter.is_nvidia && !allowed.contains(&&card_of(adapter));
    }
}

/// The best adapter that `wanted` means, and the others that give the very same results.
///
/// `wanted` is an index in the list, or else part of a name, whatever the case.
pub(super) fn candidates<'a>(
    adapters: &'a [Adapter],
    wanted: Option<&str>,
) -> Result<Vec<&'a Adapter>> {
    let indexed = wanted.and_then(|text| adapters.get(text.parse::<usize>().ok()?));
    let part = wanted.unwrap_or_default().to_lowercase();
    let usable = Vec::from_iter(adapters.iter().filter(|adapter| match indexed {
        Some(indexed) => adapter.index == indexed.index && adapter.defect.is_none(),
        None => adapter.obstacle().is_none() && adapter.name.to_lowercase().contains(&part),
    }));
    let best = *usable.first().ok_or_else(|| none_found(wanted, adapters))?;
    let is_alike = |other: &&Adapter| (&other.name, &other.driver) == (&best.name, &best.driver);
    Ok(usable.into_iter().filter(is_alike).collect())
}

/// The card that the fewest other tasks on this machine use. There must be one at least.
pub(super) fn least_used<'a>(cards: &[&'a Adapter], slots: &Path) -> (&'a Adapter, Option<Slot>) {
    let take = |number: u32, card: &Adapter| {
        let place = Digest::of(&(&card.bus, card.bus.is_empty().then_some(card.index)));
        let path = slots.join(format!("spalt-gpu-{place}-{number}.lock"));
        // Another user's file can be locked, though not written.
        let file = File::create_new(&path)
            .or_else(|_| File::open(&path))
            .ok()?;
        file.try_lock().ok().map(|()| Slot { _lock: file })
    };
    let free = |number| {
        cards
            .iter()
            .find_map(|&card| Some((card, Some(take(number, card)?))))
    };
    let mut numbers = (0..MAX_TASKS_PER_CARD).filter(|_| cards.len() > 1);
    numbers.find_map(free).unwrap_or((cards[0], None))
}

/// A folder that all tasks on this machine share. Schedulers give each its own `TMPDIR`.
pub(super) fn slot_folder() -> PathBuf {
    if cfg!(unix) {
        "/tmp".into()
    } else {
        std::env::temp_dir()
    }
}

fn none_found(wanted: Option<&str>, adapters: &[Adapter]) -> Error {
    let list = String::from_iter(adapters.iter().map(|adapter| format!("\n  {adapter}")));
    match wanted {
        Some(name) if adapters.is_empty() => Error::input(format!(
            "no adapter is named \"{name}\": this machine has none. Leave out --adapter."
        )),
        Some(name) => Error::input(format!(
            "no adapter that can be used is named or numbered \"{name}\". \
             Give the index or part of the name of one of these:{list}"
        )),
        None if adapters.is_empty() => Error::failure(
            "no Vulkan, Metal or DirectX 12 adapter was found. \
             Install a graphics driver, or use --backend cpu.",
        ),
        None => Error::failure(format!("no adapter can be used; use --backend cpu{list}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Three identical cards, which Vulkan lists out of PCI order, and a software driver.
    fn node() -> Vec<Adapter> {
        let card = |(index, bus): (usize, &str)| Adapter {
            index,
            name: if bus.is_empty() {
                "llvmpipe"
            } else {
                "NVIDIA RTX 4090"
            }
            .into(),
            is_nvidia: !bus.is_empty(),
            bus: bus.into(),
            ..Adapter::default()
        };
        ["0000:c1:00.0", "0000:01:00.0", "0000:41:00.0", ""]
            .into_iter()
            .enumerate()
            .map(card)
            .collect()
    }

    fn indices(adapters: &[Adapter], wanted: Option<&str>) -> Vec<usize> {
        let found = candidates(adapters, wanted).unwrap();
        found.iter().map(|adapter| adapter.index).collect()
    }

    #[test]
    fn a_number_is_an_index_where_there_is_one_and_else_part_of_a_name() {
        assert_eq!(indices(&node(), None), [0, 1, 2]);
        assert_eq!(indices(&node(), Some("4090")), [0, 1, 2]);
        assert_eq!(indices(&node(), Some("0")), [0]);
        assert_eq!(indices(&node(), Some("3")), [3]);
        assert_eq!(indices(&node(), Some("LLVM")), [3]);
    }

    #[test]
    fn cuda_visible_devices_limits_the_choice() {
        for (visible, expected) in [
            ("0", &[1][..]),
            ("2, 1", &[0, 2]),
            ("GPU-0000:41", &[2]),
            ("1,-1,2", &[2]),
            ("4,5,6", &[0, 1, 2]),
            ("", &[3]),
            ("-1", &[3]),
        ] {
            let mut adapters = node();
            mask(&mut adapters, visible, |bus| Some(format!("GPU-{bus}")));
            assert_eq!(indices(&adapters, None), expected, "{visible}");
            assert_eq!(indices(&adapters, Some("0")), [0]);
        }
    }

    #[test]
    fn tasks_spread_evenly_over_identical_cards() {
        let (adapters, folder) = (node(), tempfile::tempdir().unwrap());
        let cards = candidates(&adapters, None).unwrap();
        let mut tasks = Vec::from_iter((0..5).map(|_| least_used(&cards, folder.path())));
        assert_eq!(
            Vec::from_iter(tasks.iter().map(|task| task.0.index)),
            [0, 1, 2, 0, 1]
        );
        tasks.remove(1);
        assert_eq!(least_used(&cards, folder.path()).0.index, 1);
    }

    #[test]
    fn an_adapter_that_cannot_be_used_is_listed_with_the_reason() {
        let limits = wgpu::Limits {
            max_storage_buffers_per_shader_stage: 16,
            ..Default::default()
        };
        assert!(
            defect(wgpu::Features::empty(), &limits)
                .unwrap()
                .contains("immediates")
        );
        let mut adapters = node();
        adapters[0].defect = defect(wgpu::Features::IMMEDIATES, &limits);
        assert_eq!(indices(&adapters, None), [1, 2]);
        let message = candidates(&adapters, Some("0")).unwrap_err().to_string();
        assert!(
            message.contains("cannot be used: it binds 16 storage buffers"),
            "{message}"
        );
    }
}

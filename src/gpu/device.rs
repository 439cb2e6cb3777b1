//! An open adapter: its compiled shaders, its faults, and waiting for it.

use std::{
    collections::HashMap,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{
        Arc, Mutex, OnceLock,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use super::{
    adapter::{self, Adapter, Slot},
    shader::{Program, Shader},
};
use crate::base::error::{Error, Result};

/// A wait covers a few submissions of a fraction of a second each. A software driver on a busy
/// machine can take a thousand times as long.
const HARDWARE_TIMEOUT: Duration = Duration::from_secs(60);
const SOFTWARE_TIMEOUT: Duration = Duration::from_secs(900);

/// `Device::min_items`. A dependent dispatch costs some microseconds, however few threads it has.
const MIN_ITEMS: usize = 10_000;

static HAS_HUNG: AtomicBool = AtomicBool::new(false);

/// Whether any device has timed out. Its driver is then still at work.
pub fn has_hung() -> bool {
    HAS_HUNG.load(Ordering::Relaxed)
}

/// An open adapter. Clones share it, and its compiled shaders.
#[derive(Clone)]
pub struct Device {
    pub adapter: Adapter,
    /// The size of the largest buffer that can be bound.
    pub binding_bytes: u64,
    /// A long run of dependent dispatches over fewer items is left to the host's threads.
    pub min_items: usize,
    pub(super) device: wgpu::Device,
    pub(super) queue: wgpu::Queue,
    programs: Arc<Mutex<HashMap<&'static str, Arc<Program>>>>,
    /// wgpu reports faults through callbacks, which leave the first one here.
    fault: Arc<OnceLock<String>>,
    /// A longer wait means that the device hangs.
    pub(super) timeout: Duration,
    _slot: Option<Arc<Slot>>,
}

impl Device {
    /// `wanted` is an index or part of a name. Among identical cards, the least used is taken.
    pub fn open(wanted: Option<&str>) -> Result<Self> {
        let timeout = timeout_setting()?;
        let (adapters, handles) = adapter::enumerate();
        let candidates = adapter::candidates(&adapters, wanted)?;
        let (adapter, slot) = adapter::least_used(&candidates, &adapter::slot_folder());
        let handle = &handles[adapter.index];
        let optional = wgpu::Features::TIMESTAMP_QUERY | wgpu::Features::MEMORY_DECORATION_COHERENT;
        let request = handle.request_device(&wgpu::DeviceDescriptor {
            required_features: wgpu::Features::IMMEDIATES | (handle.features() & optional),
            required_limits: handle.limits(),
            memory_hints: wgpu::MemoryHints::MemoryUsage,
            ..Default::default()
        });
        let (device, queue) = pollster::block_on(request)
            .map_err(|cause| Error::failure(format!("cannot open {}: {cause}", adapter.name)))?;

        let fault = Arc::new(OnceLock::new());
        let (on_error, on_loss) = (fault.clone(), fault.clone());
        device.on_uncaptured_error(Arc::new(move |error| {
            on_error.get_or_init(|| error.to_string());
        }));
        device.set_device_lost_callback(move |_, message| {
            on_loss.get_or_init(|| format!("the device was lost: {message}"));
        });
        let limits = device.limits();
        let binding_bytes = (limits.max_storage_buffer_binding_size).min(limits.max_buffer_size);
        Ok(Self {
            adapter: adapter.clone(),
            timeout: timeout.unwrap_or(if adapter.is_hardware {
                HARDWARE_TIMEOUT
            } else {
                SOFTWARE_TIMEOUT
            }),
            _slot: slot.map(Arc::new),
            binding_bytes: binding_bytes.min(u32::MAX.into()),
            min_items: MIN_ITEMS,
            device,
            queue,
            programs: Arc::default(),
            fault,
        })
    }

    /// Compiles shaders ahead of their use, while there is still time to take another back end.
    pub fn compile(&self, shaders: &[&[Shader]]) -> Result<()> {
        let mut all = shaders
            .iter()
            .copied()
            .flatten()
            .chain(&super::primitives::SHADERS);
        all.try_for_each(|shader| self.program(shader).map(drop))
    }

    /// Waits for a submission, or for all. Fails where the device is lost or hangs.
    pub(super) fn wait(&self, submission_index: Option<wgpu::SubmissionIndex>) -> Result<()> {
        self.check()?;
        let polled = self.device.poll(wgpu::PollType::Wait {
            submission_index,
            timeout: Some(self.timeout),
        });
        if let Err(wgpu::PollError::Timeout) = polled {
            // Dropping the last handle would wait for the device again.
            std::mem::forget(self.clone());
            HAS_HUNG.store(true, Ordering::Relaxed);
            self.fault.get_or_init(|| format!("it hangs: it has not answered for {} s. If it is only slow, set SPALT_GPU_TIMEOUT to more seconds", self.timeout.as_secs_f64()));
        }
        self.check()?;
        polled.map(drop).map_err(|cause| self.failure(cause))
    }

    /// Whether a submission is over. It does not wait.
    pub(super) fn has_done(&self, submission_index: Option<wgpu::SubmissionIndex>) -> bool {
        let timeout = Some(Duration::ZERO);
        (self.device.poll(wgpu::PollType::Wait {
            submission_index,
            timeout,
        }))
        .is_ok()
    }

    pub(super) fn program(&self, shader: &Shader) -> Result<Arc<Program>> {
        let mut programs = self.programs.lock().map_err(Error::failure)?;
        if let Some(program) = programs.get(shader.name) {
            return Ok(program.clone());
        }
        // A shader translator that meets what it does not expect may panic.
        let compiled = catch_unwind(AssertUnwindSafe(|| shader.compile(&self.device)));
        let failed = |cause: &dyn std::fmt::Display| {
            Error::failure(format!(
                "the shader `{}` does not compile on {}: {cause}",
                shader.name, self.adapter.name
            ))
        };
        let program = Arc::new(
            compiled
                .map_err(|_| failed(&"the compiler crashed"))?
                .map_err(|cause| failed(&cause))?,
        );
        self.fault
            .get()
            .map_or(Ok(()), |fault| Err(failed(fault)))?;
        programs.insert(shader.name, program.clone());
        Ok(program)
    }

    /// Drivers do not all say how much is free, so this tries.
    pub(super) fn can_allocate(&self, sizes: impl Iterator<Item = u64>) -> bool {
        let scope = self.device.push_error_scope(wgpu::ErrorFilter::OutOfMemory);
        let buffers = Vec::from_iter(sizes.map(|size| {
            self.device.create_buffer(&wgpu::BufferDescriptor {
                label: None,
                size,
                usage: wgpu::BufferUsages::STORAGE,
                mapped_at_creation: false,
            })
        }));
        let error = pollster::block_on(scope.pop());
        drop(buffers);
        error.is_none()
    }

    pub(super) fn check(&self) -> Result<()> {
        self.fault
            .get()
            .map_or(Ok(()), |fault| Err(self.failure(fault)))
    }

    pub(super) fn failure(&self, cause: impl std::fmt::Display) -> Error {
        Error::failure(format!(
            "{} failed: {cause}\nTry another --adapter, or --backend cpu.",
            self.adapter.name
        ))
    }
}

fn timeout_setting() -> Result<Option<Duration>> {
    let parse = |text: String| {
        let seconds = text.trim().parse().ok().filter(|&seconds| seconds > 0.0);
        let timeout = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        timeout.ok_or_else(|| {
            Error::input(format!(
                "SPALT_GPU_TIMEOUT is {text:?}; set it to a number of seconds above 0"
            ))
        })
    };
    std::env::var("SPALT_GPU_TIMEOUT")
        .ok()
        .map(parse)
        .transpose()
}

//! Finding and opening adapters.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, OnceLock},
};

use super::shader::{Program, Shader};
use crate::base::error::{Error, Result};

/// The most that one kernel binds.
pub const STORAGE_BUFFERS: u32 = 20;

#[derive(Clone, Debug)]
pub struct Adapter {
    pub name: String,
    pub driver: String,
    pub is_hardware: bool,
    handle: wgpu::Adapter,
}

/// The adapters that can run the shaders, best first.
pub fn adapters() -> Vec<Adapter> {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
        flags: wgpu::InstanceFlags::empty().with_env(),
        ..wgpu::InstanceDescriptor::new_without_display_handle_from_env()
    });
    let mut handles = pollster::block_on(instance.enumerate_adapters(wgpu::Backends::PRIMARY));
    handles.retain(|handle| {
        handle.features().contains(wgpu::Features::IMMEDIATES)
            && handle.limits().max_storage_buffers_per_shader_stage >= STORAGE_BUFFERS
    });
    handles.sort_by_key(|handle| match handle.get_info().device_type {
        wgpu::DeviceType::DiscreteGpu => 0,
        wgpu::DeviceType::IntegratedGpu => 1,
        wgpu::DeviceType::VirtualGpu | wgpu::DeviceType::Other => 2,
        wgpu::DeviceType::Cpu => 3,
    });
    handles.into_iter().map(Adapter::new).collect()
}

impl Adapter {
    fn new(handle: wgpu::Adapter) -> Self {
        let info = handle.get_info();
        let driver = format!("{:?} {} {}", info.backend, info.driver, info.driver_info);
        Self {
            name: info.name,
            driver: driver.trim().to_owned(),
            is_hardware: info.device_type != wgpu::DeviceType::Cpu,
            handle,
        }
    }
}

/// An open adapter. Clones share it, and its compiled shaders.
#[derive(Clone)]
pub struct Device {
    pub adapter: Adapter,
    /// The most in one buffer.
    pub binding_bytes: u64,
    pub(super) device: wgpu::Device,
    pub(super) queue: wgpu::Queue,
    programs: Arc<Mutex<HashMap<&'static str, Arc<Program>>>>,
    /// wgpu reports faults through callbacks, which leave the first one here.
    fault: Arc<OnceLock<String>>,
}

impl Device {
    /// The best adapter whose name contains `name`, whatever the case.
    pub fn open(name: Option<&str>) -> Result<Self> {
        let adapters = adapters();
        let wanted = name.unwrap_or_default().to_lowercase();
        let found = adapters
            .iter()
            .find(|adapter| adapter.name.to_lowercase().contains(&wanted));
        match found {
            Some(adapter) => Self::on(adapter.clone()),
            None => Err(none_found(name, &adapters)),
        }
    }

    fn on(adapter: Adapter) -> Result<Self> {
        let timestamps = adapter.handle.features() & wgpu::Features::TIMESTAMP_QUERY;
        let request = adapter.handle.request_device(&wgpu::DeviceDescriptor {
            required_features: wgpu::Features::IMMEDIATES | timestamps,
            required_limits: adapter.handle.limits(),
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
            adapter,
            binding_bytes: binding_bytes.min(u32::MAX.into()),
            device,
            queue,
            programs: Arc::default(),
            fault,
        })
    }

    pub(super) fn program(&self, shader: &Shader) -> Result<Arc<Program>> {
        let mut programs = self.programs.lock().map_err(Error::failure)?;
        if let Some(program) = programs.get(shader.name) {
            return Ok(program.clone());
        }
        let program = Arc::new(shader.compile(&self.device)?);
        self.check()?;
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

fn none_found(name: Option<&str>, adapters: &[Adapter]) -> Error {
    let names: Vec<_> = adapters.iter().map(|a| a.name.as_str()).collect();
    match name {
        Some(name) if names.is_empty() => Error::input(format!(
            "no adapter is named \"{name}\": this machine has none. Leave out --adapter."
        )),
        Some(name) => Error::input(format!(
            "no adapter is named \"{name}\". Give part of one of these names: {}",
            names.join("; ")
        )),
        None => Error::failure(
            "no Vulkan, Metal or DirectX 12 adapter was found. \
             Install a graphics driver, or use --backend cpu.",
        ),
    }
}

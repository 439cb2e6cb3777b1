//! Shaders assembled from parts, and their kernels.
//!
//! Parts declare buffers without binding numbers. Those are added here, and the host finds each
//! buffer by its name and its element size in the parsed shader, so neither is written twice.

use std::fmt::Write;

use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};

use crate::base::error::{Error, Result};

/// The text of a file under `shaders/`.
macro_rules! wgsl {
    ($path:literal) => {
        include_str!(concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/shaders/",
            $path,
            ".wgsl"
        ))
    };
}
pub(crate) use wgsl;

/// The size of `Args` in `dispatch.wgsl`.
const ARGS_BYTES: u32 = 16;

pub struct Shader {
    pub name: &'static str,
    pub parts: &'static [&'static str],
}

pub(super) struct Program {
    pub pipelines: Vec<Pipeline>,
}

/// A compiled kernel.
#[derive(Clone)]
pub(super) struct Pipeline {
    /// `SHADER.ENTRY_POINT`
    pub name: String,
    pub pipeline: wgpu::ComputePipeline,
    pub layout: wgpu::BindGroupLayout,
    pub bindings: Vec<Binding>,
    pub workgroup_size: u32,
}

#[derive(Clone)]
pub(super) struct Binding {
    pub name: String,
    pub number: u32,
    pub element_bytes: u64,
    pub kind: wgpu::BufferBindingType,
}

impl Shader {
    fn source(&self) -> String {
        let (mut source, mut bindings) = (String::new(), 0..);
        // Mesa 22's lavapipe crashes on a branch that depends only on a kernel's fourth uniform buffer, or a later
        // one. The gate is seldom branched on, so its binding comes last.
        let parts = self.parts.iter().chain(&[wgsl!("primitives/dispatch")]);
        for line in parts.flat_map(|part| part.lines()) {
            let declaration = line.trim_start_matches("@coherent ");
            if declaration.starts_with("var<storage") || declaration.starts_with("var<uniform") {
                let number = bindings.next().unwrap_or(0);
                let _ = write!(source, "@group(0) @binding({number}) ");
            }
            source.push_str(line);
            source.push('\n');
        }
        source
    }

    pub fn parse(&self) -> Result<(naga::Module, ModuleInfo)> {
        let source = self.source();
        let failure = |message| Error::failure(format!("shader {}: {message}", self.name));
        let module = naga::front::wgsl::parse_str(&source)
            .map_err(|error| failure(error.emit_to_string(&source)))?;
        let info = Validator::new(
            ValidationFlags::all(),
            Capabilities::IMMEDIATES | Capabilities::MEMORY_DECORATION_COHERENT,
        )
        .validate(&module)
        .map_err(|error| failure(error.emit_to_string(&source)))?;
        Ok((module, info))
    }

    pub(super) fn compile(&self, device: &wgpu::Device) -> Result<Program> {
        let (module, info) = self.parse()?;
        let mut source = self.source();
        // Metal has no such qualifier before 3.2, and there a barrier alone orders a workgroup's writes.
        if !device
            .features()
            .contains(wgpu::Features::MEMORY_DECORATION_COHERENT)
        {
            source = source.replace("@coherent ", "");
        }
        let descriptor = wgpu::ShaderModuleDescriptor {
            label: Some(self.name),
            source: wgpu::ShaderSource::Wgsl(source.into()),
        };
        let checks = wgpu::ShaderRuntimeChecks {
            force_loop_bounding: false,
            ..wgpu::ShaderRuntimeChecks::checked()
        };
        // SAFETY: every loop in our shaders ends. The counters that wgpu would add to prove it
        // stop drivers from unrolling.
        let compiled = unsafe { device.create_shader_module_trusted(descriptor, checks) };
        let pipelines = module
            .entry_points
            .iter()
            .enumerate()
            .map(|(index, entry)| {
                let name = format!("{}.{}", self.name, entry.name);
                Pipeline::new(
                    device,
                    &compiled,
                    name,
                    entry,
                    bindings(&module, &info, index),
                )
            });
        Ok(Program {
            pipelines: pipelines.collect(),
        })
    }
}

/// The buffers that an entry point uses.
pub(super) fn bindings(module: &naga::Module, info: &ModuleInfo, entry: usize) -> Vec<Binding> {
    let globals = module.global_variables.iter();
    let used = globals.filter(|(handle, _)| !info.get_entry_point(entry)[*handle].is_empty());
    used.filter_map(|(_, global)| {
        let element_bytes = match &module.types[global.ty].inner {
            naga::TypeInner::Array {
                size: naga::ArraySize::Dynamic,
                stride,
                ..
            } => *stride,
            whole => whole.size(module.to_ctx()),
        };
        let kind = match global.space {
            naga::AddressSpace::Storage { access } => wgpu::BufferBindingType::Storage {
                read_only: !access.contains(naga::StorageAccess::STORE),
            },
            _ => wgpu::BufferBindingType::Uniform,
        };
        Some(Binding {
            name: global.name.clone()?,
            number: global.binding.as_ref()?.binding,
            element_bytes: element_bytes.into(),
            kind,
        })
    })
    .collect()
}

impl Pipeline {
    fn new(
        device: &wgpu::Device,
        module: &wgpu::ShaderModule,
        name: String,
        entry: &naga::EntryPoint,
        bindings: Vec<Binding>,
    ) -> Self {
        let entries: Vec<_> = bindings.iter().map(Binding::layout_entry).collect();
        let label = Some(name.as_str());
        let layout = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
            label,
            entries: &entries,
        });
        let pipeline_layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label,
            bind_group_layouts: &[Some(&layout)],
            immediate_size: ARGS_BYTES,
        });
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label,
            layout: Some(&pipeline_layout),
            module,
            entry_point: Some(&entry.name),
            compilation_options: wgpu::PipelineCompilationOptions {
                zero_initialize_workgroup_memory: false,
                ..Default::default()
            },
            cache: None,
        });
        Self {
            name,
            pipeline,
            layout,
            bindings,
            workgroup_size: entry.workgroup_size[0],
        }
    }
}

impl Binding {
    fn layout_entry(&self) -> wgpu::BindGroupLayoutEntry {
        wgpu::BindGroupLayoutEntry {
            binding: self.number,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty: wgpu::BindingType::Buffer {
                ty: self.kind,
                has_dynamic_offset: false,
                min_binding_size: wgpu::BufferSize::new(self.element_bytes),
            },
            count: None,
        }
    }
}

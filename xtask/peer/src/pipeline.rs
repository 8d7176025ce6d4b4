//! Turns one entry point into a pipeline.

use std::ffi::CString;

use anyhow::{Result, bail};
use ash::vk;
use spirv::ExecutionModel;

use crate::reflect::{Bindings, Entry};
use crate::report::Skip;
use crate::source::Source;
use crate::vulkan::{Device, Owned, PipelineInfo};

/// A shader with everything that creating its pipeline takes.
pub(crate) struct Shader<'a> {
    device: &'a Device,
    module: Owned<'a, vk::ShaderModule>,
    entry: CString,
    stage: vk::ShaderStageFlags,
    spec_entries: Vec<vk::SpecializationMapEntry>,
    spec_data: Vec<u8>,
    subgroup_size: Option<u32>,
    pub(crate) bindings: Bindings,
    pub(crate) sets: Vec<Owned<'a, vk::DescriptorSetLayout>>,
    pub(crate) layout: Owned<'a, vk::PipelineLayout>,
}

impl<'a> Shader<'a> {
    pub(crate) fn new(
        device: &'a Device,
        Source { module, spec, .. }: &Source,
        entry: &Entry,
        subgroup_size: Option<u32>,
    ) -> Result<Self> {
        let stage = match entry.model {
            ExecutionModel::GLCompute => vk::ShaderStageFlags::COMPUTE,
            ExecutionModel::Vertex => vk::ShaderStageFlags::VERTEX,
            ExecutionModel::Fragment => vk::ShaderStageFlags::FRAGMENT,
            other => bail!(Skip(format!("{other:?} shaders are not measured"))),
        };
        if let Some(capability) = module.capabilities.iter().find(|it| !device.allows(**it)) {
            bail!(Skip(format!("the device lacks capability {capability:?}")));
        }
        if let Some(size) = subgroup_size.filter(|size| !device.subgroup_sizes.contains(size)) {
            bail!(Skip(format!("the device lacks subgroup size {size}")));
        }

        let bindings = module.bindings(entry)?;
        let set_count = bindings.keys().last().map_or(0, |(set, _)| set + 1);
        if set_count > device.limits.max_bound_descriptor_sets {
            bail!(Skip(format!(
                "the device lacks descriptor set {}",
                set_count - 1
            )));
        }
        let sets = (0..set_count)
            .map(|set| set_layout(device, &bindings, set, stage))
            .collect::<Result<Vec<_>>>()?;
        let handles: Vec<_> = sets.iter().map(|set| set.handle).collect();
        // The range covers any block; no peer's code depends on its size.
        let push = [vk::PushConstantRange {
            stage_flags: stage,
            offset: 0,
            size: device.limits.max_push_constants_size,
        }];
        let push = if module.has_push_constants {
            &push[..]
        } else {
            &[]
        };
        let info = vk::PipelineLayoutCreateInfo::default()
            .set_layouts(&handles)
            .push_constant_ranges(push);
        let layout = device.create_pipeline_layout(&info)?;

        let info = vk::ShaderModuleCreateInfo::default().code(&module.words);
        let spec_entry = |(&constant_id, slot): (&u32, u32)| vk::SpecializationMapEntry {
            constant_id,
            offset: 8 * slot,
            size: module.spec_size(constant_id),
        };
        Ok(Self {
            device,
            module: device.create_shader_module(&info)?,
            entry: CString::new(entry.name.as_str())?,
            stage,
            spec_entries: spec.keys().zip(0..).map(spec_entry).collect(),
            spec_data: spec
                .values()
                .flat_map(|value| value.to_le_bytes())
                .collect(),
            subgroup_size,
            bindings,
            sets,
            layout,
        })
    }

    /// Compiles the shader. A vertex or fragment shader becomes a pipeline library of its own.
    pub(crate) fn compile(
        &self,
        flags: vk::PipelineCreateFlags,
    ) -> Result<Owned<'a, vk::Pipeline>> {
        let spec = vk::SpecializationInfo::default()
            .map_entries(&self.spec_entries)
            .data(&self.spec_data);
        let mut size = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default();
        let mut stage = vk::PipelineShaderStageCreateInfo::default()
            .stage(self.stage)
            .module(self.module.handle)
            .name(&self.entry)
            .specialization_info(&spec);
        if let Some(required) = self.subgroup_size {
            size.required_subgroup_size = required;
            stage = stage.push_next(&mut size);
        }
        if self.stage != vk::ShaderStageFlags::COMPUTE {
            return self.library(flags, stage);
        }
        let info = vk::ComputePipelineCreateInfo::default()
            .flags(flags)
            .stage(stage)
            .layout(self.layout.handle);
        self.device.create_pipeline(PipelineInfo::Compute(info))
    }

    fn library(
        &self,
        flags: vk::PipelineCreateFlags,
        stage: vk::PipelineShaderStageCreateInfo,
    ) -> Result<Owned<'a, vk::Pipeline>> {
        let part = match self.stage {
            vk::ShaderStageFlags::VERTEX => {
                vk::GraphicsPipelineLibraryFlagsEXT::PRE_RASTERIZATION_SHADERS
            }
            _ => vk::GraphicsPipelineLibraryFlagsEXT::FRAGMENT_SHADER,
        };
        let mut library = vk::GraphicsPipelineLibraryCreateInfoEXT::default().flags(part);
        let mut rendering = vk::PipelineRenderingCreateInfo::default();
        let viewport = vk::PipelineViewportStateCreateInfo::default()
            .viewport_count(1)
            .scissor_count(1);
        let raster = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
        let samples = vk::PipelineMultisampleStateCreateInfo::default()
            .rasterization_samples(vk::SampleCountFlags::TYPE_1);
        let depth = vk::PipelineDepthStencilStateCreateInfo::default();
        let dynamic = [vk::DynamicState::VIEWPORT, vk::DynamicState::SCISSOR];
        let dynamic = vk::PipelineDynamicStateCreateInfo::default().dynamic_states(&dynamic);
        let stages = [stage];
        let info = vk::GraphicsPipelineCreateInfo::default()
            .flags(flags | vk::PipelineCreateFlags::LIBRARY_KHR)
            .stages(&stages)
            .layout(self.layout.handle)
            .viewport_state(&viewport)
            .rasterization_state(&raster)
            .multisample_state(&samples)
            .depth_stencil_state(&depth)
            .dynamic_state(&dynamic)
            .push_next(&mut library)
            .push_next(&mut rendering);
        self.device.create_pipeline(PipelineInfo::Graphics(info))
    }
}

fn set_layout<'a>(
    device: &'a Device,
    bindings: &Bindings,
    set: u32,
    stage: vk::ShaderStageFlags,
) -> Result<Owned<'a, vk::DescriptorSetLayout>> {
    let bindings: Vec<_> = bindings
        .range((set, 0)..(set + 1, 0))
        .map(|(&(_, number), binding)| {
            vk::DescriptorSetLayoutBinding::default()
                .binding(number)
                .descriptor_type(binding.kind)
                .descriptor_count(binding.count)
                .stage_flags(stage)
        })
        .collect();
    let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
    device.create_descriptor_set_layout(&info)
}

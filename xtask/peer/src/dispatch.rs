//! A job's buffers and descriptors on a device, and dispatches over them.

use anyhow::{Context, Result, bail, ensure};
use ash::vk;
use ir_core::dispatch::{BufferRange, Descriptor, Dispatch};

use crate::clock::Clock;
use crate::pipeline::Shader;
use crate::report::Skip;
use crate::vulkan::{Buffer, Device, Launch, Owned};

/// Spare bytes after each buffer, so that a small overrun does not corrupt the driver's heap.
const SLACK: usize = 4096;

pub(crate) struct Timing {
    pub(crate) wall_ms: f64,
    pub(crate) cpu_ms: f64,
}

pub(crate) struct Dispatcher<'a> {
    device: &'a Device,
    layout: vk::PipelineLayout,
    push: Vec<u8>,
    sets: Vec<vk::DescriptorSet>,
    _pool: Owned<'a, vk::DescriptorPool>,
    /// Each with the contents that it starts from.
    buffers: Vec<(Buffer<'a>, &'a [u8])>,
}

impl<'a> Dispatcher<'a> {
    pub(crate) fn new(device: &'a Device, shader: &'a Shader, job: &'a Dispatch) -> Result<Self> {
        let has_address = job.buffers.iter().any(|buffer| buffer.address.is_some());
        let mut images = job.images.iter().map(|(at, _)| (at.set, at.binding));
        if has_address || job.draw.is_some() || images.any(|at| shader.bindings.contains_key(&at)) {
            bail!(Skip("only compute jobs on bound buffers are run".into()));
        }
        let mut push = job.push_constants.to_vec();
        push.resize(push.len().next_multiple_of(4), 0);
        if push.len() > device.limits.max_push_constants_size as usize {
            bail!(Skip(format!(
                "the device lacks room for {} bytes of push constants",
                push.len()
            )));
        }
        let initial = job.buffers.iter().map(|buffer| buffer.bytes.get());
        let buffers =
            initial.map(|bytes| Ok((Buffer::zeroed(device, bytes.len() + SLACK)?, bytes)));
        let buffers = buffers.collect::<Result<_>>()?;

        let sizes = shader.bindings.values();
        let sizes: Vec<_> = sizes
            .map(|it| vk::DescriptorPoolSize {
                ty: it.kind,
                descriptor_count: it.count,
            })
            .collect();
        let layouts: Vec<_> = shader.sets.iter().map(|set| set.handle).collect();
        let info = vk::DescriptorPoolCreateInfo::default()
            .max_sets(layouts.len() as u32 + 1)
            .pool_sizes(&sizes);
        let pool = device.create_descriptor_pool(&info)?;
        let info = vk::DescriptorSetAllocateInfo::default()
            .descriptor_pool(pool.handle)
            .set_layouts(&layouts);
        let sets = if layouts.is_empty() {
            vec![]
        } else {
            device.allocate_sets(&info)?
        };

        let dispatcher = Self {
            device,
            layout: shader.layout.handle,
            push,
            sets,
            _pool: pool,
            buffers,
        };
        for (descriptor, bound) in &job.bindings {
            dispatcher
                .bind(shader, *descriptor, bound)
                .context(*descriptor)?;
        }
        Ok(dispatcher)
    }

    pub(crate) fn restore(&mut self) {
        for (buffer, initial) in &mut self.buffers {
            buffer.contents()[..initial.len()].copy_from_slice(initial);
        }
    }

    /// What each buffer holds now.
    pub(crate) fn contents(&mut self) -> impl Iterator<Item = &[u8]> {
        (self.buffers.iter_mut()).map(|(buffer, initial)| &buffer.contents()[..initial.len()])
    }

    fn bind(&self, shader: &Shader, binding: Descriptor, bound: &BufferRange) -> Result<()> {
        let Some(declared) = shader.bindings.get(&(binding.set, binding.binding)) else {
            return Ok(());
        };
        let buffers = [
            vk::DescriptorType::STORAGE_BUFFER,
            vk::DescriptorType::UNIFORM_BUFFER,
        ];
        ensure!(
            buffers.contains(&declared.kind),
            "the shader declares a {:?}",
            declared.kind
        );
        ensure!(
            binding.index < declared.count,
            "index {} is past the array",
            binding.index
        );

        let info = [vk::DescriptorBufferInfo {
            buffer: self.buffers[bound.buffer].0.raw.handle,
            offset: bound.range.start as u64,
            range: bound.range.len() as u64,
        }];
        let write = vk::WriteDescriptorSet::default()
            .dst_set(self.sets[binding.set as usize])
            .dst_binding(binding.binding)
            .dst_array_element(binding.index)
            .descriptor_type(declared.kind)
            .buffer_info(&info);
        self.device.write_descriptor(write);
        Ok(())
    }

    /// Records one dispatch, then times it from submission to completion.
    pub(crate) fn dispatch(&self, pipeline: vk::Pipeline, groups: [u32; 3]) -> Result<Timing> {
        let launch = Launch {
            pipeline,
            layout: self.layout,
            sets: &self.sets,
            push: &self.push,
            groups,
        };
        let submit = self.device.record(&launch)?;
        let ((result, wall_ms), cpu_ms) = Clock::ProcessCpu.time(|| Clock::Wall.time(&submit));
        result.map(|()| Timing { wall_ms, cpu_ms })
    }
}

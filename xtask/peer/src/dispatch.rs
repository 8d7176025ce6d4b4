//! A job's buffers and descriptors on a device, and dispatches over them.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use ash::vk;

use crate::clock::Clock;
use crate::device::{Device, Owned};
use crate::job::Job;
use crate::pipeline::Shader;
use crate::report::Skip;

/// Spare bytes after each buffer, so that a small overrun does not corrupt the driver's heap.
const SLACK: u64 = 4096;

pub(crate) struct Buffer<'a> {
    buffer: Owned<'a, vk::Buffer>,
    _memory: Owned<'a, vk::DeviceMemory>,
    mapped: *mut u8,
    initial: Vec<u8>,
}

impl<'a> Buffer<'a> {
    fn new(device: &'a Device, initial: Vec<u8>) -> Result<Self> {
        let usage = vk::BufferUsageFlags::STORAGE_BUFFER | vk::BufferUsageFlags::UNIFORM_BUFFER;
        let info = vk::BufferCreateInfo::default()
            .size(initial.len() as u64 + SLACK)
            .usage(usage);
        let buffer = device.own(
            unsafe { device.raw.create_buffer(&info, None)? },
            ash::Device::destroy_buffer,
        );
        let size = unsafe { device.raw.get_buffer_memory_requirements(buffer.handle) }.size;
        let host = vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
        let kind = device
            .memory
            .memory_types_as_slice()
            .iter()
            .position(|kind| kind.property_flags.contains(host));
        let kind = kind.context("no host-visible memory")? as u32;
        let info = vk::MemoryAllocateInfo::default()
            .allocation_size(size)
            .memory_type_index(kind);
        let memory = device.own(
            unsafe { device.raw.allocate_memory(&info, None)? },
            ash::Device::free_memory,
        );
        unsafe {
            device
                .raw
                .bind_buffer_memory(buffer.handle, memory.handle, 0)?;
            let mapped: *mut u8 = device
                .raw
                .map_memory(memory.handle, 0, size, vk::MemoryMapFlags::empty())?
                .cast();
            mapped.write_bytes(0, size as usize);
            Ok(Self {
                buffer,
                _memory: memory,
                mapped,
                initial,
            })
        }
    }

    pub(crate) fn restore(&mut self) {
        // SAFETY: the mapping is longer than `initial`, and the device is idle.
        unsafe {
            self.mapped
                .copy_from_nonoverlapping(self.initial.as_ptr(), self.initial.len())
        }
    }

    pub(crate) fn contents(&self) -> &[u8] {
        // SAFETY: as in `restore`.
        unsafe { std::slice::from_raw_parts(self.mapped, self.initial.len()) }
    }
}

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
    pub(crate) buffers: BTreeMap<&'a str, Buffer<'a>>,
}

impl<'a> Dispatcher<'a> {
    pub(crate) fn new(device: &'a Device, shader: &'a Shader, job: &'a Job) -> Result<Self> {
        let mut push = job.push_bytes()?;
        push.resize(push.len().next_multiple_of(4), 0);
        if push.len() > device.limits.max_push_constants_size as usize {
            bail!(Skip(format!(
                "the device lacks room for {} bytes of push constants",
                push.len()
            )));
        }
        let buffers = job
            .buffers
            .iter()
            .map(|(name, buffer)| Ok((&name[..], Buffer::new(device, buffer.contents()?)?)));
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
        let pool = unsafe { device.raw.create_descriptor_pool(&info, None)? };
        let pool = device.own(pool, ash::Device::destroy_descriptor_pool);
        let info = vk::DescriptorSetAllocateInfo::default()
            .descriptor_pool(pool.handle)
            .set_layouts(&layouts);
        let sets = if layouts.is_empty() {
            vec![]
        } else {
            unsafe { device.raw.allocate_descriptor_sets(&info)? }
        };

        let dispatcher = Self {
            device,
            layout: shader.layout.handle,
            push,
            sets,
            _pool: pool,
            buffers,
        };
        for binding in &job.bindings {
            let describe = || format!("set {} binding {}", binding.set, binding.binding);
            dispatcher.bind(shader, binding).with_context(describe)?;
        }
        Ok(dispatcher)
    }

    fn bind(&self, shader: &Shader, binding: &crate::job::Binding) -> Result<()> {
        let buffer = self
            .buffers
            .get(&binding.buffer[..])
            .with_context(|| format!("no buffer {}", binding.buffer))?;
        let rest = (buffer.initial.len() as u64)
            .checked_sub(binding.offset)
            .context("the offset is past the end")?;
        let range = binding.size.unwrap_or(rest);
        ensure!(range <= rest, "the range ends past the buffer");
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
            buffer: buffer.buffer.handle,
            offset: binding.offset,
            range,
        }];
        let write = vk::WriteDescriptorSet::default()
            .dst_set(self.sets[binding.set as usize])
            .dst_binding(binding.binding)
            .dst_array_element(binding.index)
            .descriptor_type(declared.kind)
            .buffer_info(&info);
        unsafe { self.device.raw.update_descriptor_sets(&[write], &[]) };
        Ok(())
    }

    /// Records one dispatch, then times it from submission to completion.
    pub(crate) fn dispatch(&self, pipeline: vk::Pipeline, [x, y, z]: [u32; 3]) -> Result<Timing> {
        let raw = &self.device.raw;
        let point = vk::PipelineBindPoint::COMPUTE;
        unsafe {
            let pool = raw.create_command_pool(&vk::CommandPoolCreateInfo::default(), None)?;
            let pool = self.device.own(pool, ash::Device::destroy_command_pool);
            let info = vk::CommandBufferAllocateInfo::default()
                .command_pool(pool.handle)
                .command_buffer_count(1);
            let commands = raw.allocate_command_buffers(&info)?;
            raw.begin_command_buffer(commands[0], &vk::CommandBufferBeginInfo::default())?;
            raw.cmd_bind_pipeline(commands[0], point, pipeline);
            if !self.sets.is_empty() {
                raw.cmd_bind_descriptor_sets(commands[0], point, self.layout, 0, &self.sets, &[]);
            }
            if !self.push.is_empty() {
                raw.cmd_push_constants(
                    commands[0],
                    self.layout,
                    vk::ShaderStageFlags::COMPUTE,
                    0,
                    &self.push,
                );
            }
            raw.cmd_dispatch(commands[0], x, y, z);
            raw.end_command_buffer(commands[0])?;

            let queue = raw.get_device_queue(0, 0);
            let fence = self.device.own(
                raw.create_fence(&Default::default(), None)?,
                ash::Device::destroy_fence,
            );
            let submit = || {
                raw.queue_submit(
                    queue,
                    &[vk::SubmitInfo::default().command_buffers(&commands)],
                    fence.handle,
                )?;
                raw.wait_for_fences(&[fence.handle], true, u64::MAX)
            };
            let ((result, wall_ms), cpu_ms) = Clock::ProcessCpu.time(|| Clock::Wall.time(submit));
            result?;
            Ok(Timing { wall_ms, cpu_ms })
        }
    }
}

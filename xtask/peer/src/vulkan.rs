//! Every call into the Vulkan driver, and so all of the `unsafe` outside the CPU back end.
//!
//! The compiler checks that what a `vk` structure points to is alive, but not Vulkan's own rules
//! of valid usage. Callers keep those, and a worker process confines the harm of a slip.

#![allow(unsafe_code, reason = "a Vulkan driver is a C library")]

use std::cell::Cell;
use std::ffi::{CStr, c_void};
use std::ops::RangeInclusive;

use anyhow::{Context, Result};
use ash::khr::pipeline_executable_properties;
use ash::vk::{self, PipelineExecutableStatisticFormatKHR as Format, StructureType};
use serde_json::{Map, Value, json};

use crate::features::{CORE, EXTENSIONS};

/// The one device of a worker process. It lives until the process ends.
pub(crate) struct Device {
    instance: ash::Instance,
    physical: vk::PhysicalDevice,
    raw: ash::Device,
    executables: pipeline_executable_properties::Device,
    memory: vk::PhysicalDeviceMemoryProperties,
    /// The device's name and the driver's version.
    pub(crate) name: String,
    pub(crate) extensions: Vec<&'static CStr>,
    pub(crate) limits: vk::PhysicalDeviceLimits,
    pub(crate) subgroup_operations: vk::SubgroupFeatureFlags,
    pub(crate) subgroup_sizes: RangeInclusive<u32>,
    _library: ash::Entry,
}

/// Room for any feature structure, even one newer than ash: a header and a run of booleans.
#[repr(C)]
struct FeatureBlock {
    kind: StructureType,
    next: Cell<*const c_void>,
    flags: [Cell<vk::Bool32>; 64],
}

fn feature_chain(kinds: impl Iterator<Item = StructureType>) -> Vec<FeatureBlock> {
    let block = |kind| FeatureBlock {
        kind,
        next: Cell::new(std::ptr::null()),
        flags: [const { Cell::new(vk::FALSE) }; 64],
    };
    let blocks: Vec<_> = kinds.map(block).collect();
    for pair in blocks.windows(2) {
        pair[0].next.set(std::ptr::from_ref(&pair[1]).cast());
    }
    blocks
}

impl Device {
    /// Enables every feature that the device has, except robustness.
    pub(crate) fn open() -> Result<Self> {
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
        let info = vk::InstanceCreateInfo::default().application_info(&application);
        let mut v11 = vk::PhysicalDeviceVulkan11Properties::default();
        let mut v12 = vk::PhysicalDeviceVulkan12Properties::default();
        let mut v13 = vk::PhysicalDeviceVulkan13Properties::default();
        let mut properties = vk::PhysicalDeviceProperties2::default()
            .push_next(&mut v11)
            .push_next(&mut v12)
            .push_next(&mut v13);
        // SAFETY: the library is kept for as long as what comes from it.
        let (library, instance, physical, offered, memory) = unsafe {
            let library = ash::Entry::load()?;
            let instance = library.create_instance(&info, None)?;
            let physical = instance.enumerate_physical_devices()?;
            let physical = *physical.first().context("no Vulkan device")?;
            instance.get_physical_device_properties2(physical, &mut properties);
            let offered = instance.enumerate_device_extension_properties(physical)?;
            let memory = instance.get_physical_device_memory_properties(physical);
            (library, instance, physical, offered, memory)
        };
        let properties = properties.properties;

        let offers = |name| {
            offered
                .iter()
                .any(|it| it.extension_name_as_c_str() == Ok(name))
        };
        let present = EXTENSIONS.iter().copied().filter(|(name, _)| offers(name));
        let (extensions, kinds): (Vec<_>, Vec<_>) = present.unzip();
        let features = feature_chain(CORE.into_iter().chain(kinds.into_iter().flatten()));
        let names: Vec<_> = extensions.iter().map(|name| name.as_ptr()).collect();
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        let mut info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_extension_names(&names);
        info.p_next = features.as_ptr().cast();
        // SAFETY: the chain starts with a `PhysicalDeviceFeatures2`, and the driver writes only to
        // its cells.
        let raw = unsafe {
            let query = instance.fp_v1_1().get_physical_device_features2;
            query(physical, info.p_next.cast_mut().cast());
            // The first flags of Vulkan 1.0 and 1.3 are for robust buffers and images.
            features[0].flags[0].set(vk::FALSE);
            features[3].flags[0].set(vk::FALSE);
            instance.create_device(physical, &info, None)?
        };

        let device = properties.device_name_as_c_str()?.to_str()?;
        let driver = v12.driver_info_as_c_str()?.to_str()?;
        Ok(Self {
            executables: pipeline_executable_properties::Device::new(&instance, &raw),
            name: format!("{device} {driver}").trim().into(),
            limits: properties.limits,
            subgroup_operations: v11.subgroup_supported_operations,
            subgroup_sizes: v13.min_subgroup_size..=v13.max_subgroup_size,
            instance,
            physical,
            raw,
            memory,
            extensions,
            _library: library,
        })
    }

    /// The features of Vulkan 1.0, and those that `T` lists.
    pub(crate) fn features<T: vk::ExtendsPhysicalDeviceFeatures2 + Default>(
        &self,
    ) -> (vk::PhysicalDeviceFeatures, T) {
        let mut more = T::default();
        let mut all = vk::PhysicalDeviceFeatures2::default().push_next(&mut more);
        // SAFETY: it only fills in the structures.
        unsafe {
            self.instance
                .get_physical_device_features2(self.physical, &mut all)
        };
        (all.features, more)
    }

    fn own<T: Copy>(&self, handle: T, destroy: Destroy<T>) -> Owned<'_, T> {
        Owned {
            device: &self.raw,
            handle,
            destroy,
        }
    }
}

type Destroy<T> = unsafe fn(&ash::Device, T, Option<&vk::AllocationCallbacks>);

/// A Vulkan object, with the function that destroys it.
pub(crate) struct Owned<'a, T: Copy> {
    device: &'a ash::Device,
    pub(crate) handle: T,
    destroy: Destroy<T>,
}

impl<T: Copy> Drop for Owned<'_, T> {
    fn drop(&mut self) {
        // SAFETY: every submission is waited for, so nothing is in use.
        unsafe { (self.destroy)(self.device, self.handle, None) }
    }
}

macro_rules! constructors {
    ($($visibility:vis $create:ident($info:ident) -> $handle:ident, $destroy:ident;)*) => {
        impl Device {$(
            $visibility fn $create(&self, info: &vk::$info) -> Result<Owned<'_, vk::$handle>> {
                // SAFETY: the driver copies what it needs of `info`.
                let handle = unsafe { self.raw.$create(info, None)? };
                Ok(self.own(handle, ash::Device::$destroy))
            }
        )*}
    };
}

constructors! {
    pub(crate) create_shader_module(ShaderModuleCreateInfo) -> ShaderModule, destroy_shader_module;
    pub(crate) create_pipeline_layout(PipelineLayoutCreateInfo) -> PipelineLayout, destroy_pipeline_layout;
    pub(crate) create_descriptor_set_layout(DescriptorSetLayoutCreateInfo) -> DescriptorSetLayout, destroy_descriptor_set_layout;
    pub(crate) create_descriptor_pool(DescriptorPoolCreateInfo) -> DescriptorPool, destroy_descriptor_pool;
    create_buffer(BufferCreateInfo) -> Buffer, destroy_buffer;
    allocate_memory(MemoryAllocateInfo) -> DeviceMemory, free_memory;
    create_command_pool(CommandPoolCreateInfo) -> CommandPool, destroy_command_pool;
    create_fence(FenceCreateInfo) -> Fence, destroy_fence;
}

pub(crate) enum PipelineInfo<'a> {
    Compute(vk::ComputePipelineCreateInfo<'a>),
    Graphics(vk::GraphicsPipelineCreateInfo<'a>),
}

/// Pipelines, and what the driver tells of the first executable of one, which is the shader proper.
impl Device {
    pub(crate) fn create_pipeline(&self, info: PipelineInfo) -> Result<Owned<'_, vk::Pipeline>> {
        let (raw, cache) = (&self.raw, vk::PipelineCache::null());
        // SAFETY: the driver copies what it needs of `info`.
        let created = unsafe {
            match info {
                PipelineInfo::Compute(info) => raw.create_compute_pipelines(cache, &[info], None),
                PipelineInfo::Graphics(info) => raw.create_graphics_pipelines(cache, &[info], None),
            }
        };
        let handle = created.map_err(|(_, error)| error)?[0];
        Ok(self.own(handle, ash::Device::destroy_pipeline))
    }

    /// The wave size, and the driver's statistics by their names.
    pub(crate) fn statistics(
        &self,
        pipeline: &Owned<vk::Pipeline>,
    ) -> Result<(u32, Map<String, Value>)> {
        let (api, mut statistics) = (&self.executables, Map::new());
        let whole = vk::PipelineInfoKHR::default().pipeline(pipeline.handle);
        let first = vk::PipelineExecutableInfoKHR::default().pipeline(pipeline.handle);
        // SAFETY: the pipeline is alive, and `format` says which member of the union is set.
        unsafe {
            let executables = api.get_pipeline_executable_properties(&whole)?;
            let executable = executables.first().context("the driver compiled nothing")?;
            for statistic in api.get_pipeline_executable_statistics(&first)? {
                let value = match statistic.format {
                    Format::BOOL32 => json!(statistic.value.b32),
                    Format::INT64 => json!(statistic.value.i64),
                    Format::UINT64 => json!(statistic.value.u64),
                    _ => json!(statistic.value.f64),
                };
                statistics.insert(statistic.name_as_c_str()?.to_str()?.to_owned(), value);
            }
            Ok((executable.subgroup_size, statistics))
        }
    }

    /// RADV's listing. Honeykrisp offers none this way.
    pub(crate) fn assembly(&self, pipeline: &Owned<vk::Pipeline>) -> Result<String> {
        let api = &self.executables;
        let first = vk::PipelineExecutableInfoKHR::default().pipeline(pipeline.handle);
        // SAFETY: the pipeline is alive, and `text` has the size that the driver asked for.
        let text = unsafe {
            let mut forms = api.get_pipeline_executable_internal_representations(&first)?;
            let form = forms
                .iter_mut()
                .find(|form| form.name_as_c_str() == Ok(c"Assembly"));
            let form = form.context("no assembly")?;
            let mut text = vec![0u8; form.data_size];
            form.p_data = text.as_mut_ptr().cast();
            let fill = api
                .fp()
                .get_pipeline_executable_internal_representations_khr;
            fill(
                api.device(),
                &first,
                &mut (forms.len() as u32),
                forms.as_mut_ptr(),
            )
            .result()?;
            text
        };
        Ok(String::from_utf8_lossy(&text)
            .trim_end_matches('\0')
            .to_owned())
    }
}

/// A buffer whose memory the host shares.
pub(crate) struct Buffer<'a> {
    pub(crate) raw: Owned<'a, vk::Buffer>,
    _memory: Owned<'a, vk::DeviceMemory>,
    mapped: *mut [u8],
}

impl<'a> Buffer<'a> {
    pub(crate) fn zeroed(device: &'a Device, bytes: usize) -> Result<Self> {
        let usage = vk::BufferUsageFlags::STORAGE_BUFFER | vk::BufferUsageFlags::UNIFORM_BUFFER;
        let info = vk::BufferCreateInfo::default()
            .size(bytes as u64)
            .usage(usage);
        let raw = device.create_buffer(&info)?;
        let host = vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
        let mut kinds = device.memory.memory_types_as_slice().iter();
        let kind = kinds.position(|kind| kind.property_flags.contains(host));
        let kind = kind.context("no host-visible memory")? as u32;
        let info = vk::MemoryAllocateInfo::default().memory_type_index(kind);
        // SAFETY: the memory has the size that the buffer needs, which is at least `bytes`.
        unsafe {
            let size = device.raw.get_buffer_memory_requirements(raw.handle).size;
            let memory = device.allocate_memory(&info.allocation_size(size))?;
            device
                .raw
                .bind_buffer_memory(raw.handle, memory.handle, 0)?;
            let start: *mut u8 = device
                .raw
                .map_memory(memory.handle, 0, size, Default::default())?
                .cast();
            start.write_bytes(0, bytes);
            Ok(Self {
                raw,
                _memory: memory,
                mapped: std::ptr::slice_from_raw_parts_mut(start, bytes),
            })
        }
    }

    pub(crate) fn contents(&mut self) -> &mut [u8] {
        // SAFETY: the mapping lasts as long as `self`, and the device is idle between submissions.
        unsafe { &mut *self.mapped }
    }
}

/// What one dispatch runs with.
pub(crate) struct Launch<'a> {
    pub(crate) pipeline: vk::Pipeline,
    pub(crate) layout: vk::PipelineLayout,
    pub(crate) sets: &'a [vk::DescriptorSet],
    pub(crate) push: &'a [u8],
    pub(crate) groups: [u32; 3],
}

impl Device {
    pub(crate) fn allocate_sets(
        &self,
        info: &vk::DescriptorSetAllocateInfo,
    ) -> Result<Vec<vk::DescriptorSet>> {
        // SAFETY: the sets belong to their pool, which frees them.
        Ok(unsafe { self.raw.allocate_descriptor_sets(info)? })
    }

    pub(crate) fn write_descriptor(&self, write: vk::WriteDescriptorSet) {
        // SAFETY: no set is in use between submissions.
        unsafe { self.raw.update_descriptor_sets(&[write], &[]) }
    }

    /// Records a dispatch, and gives a function that submits it and waits for its end.
    pub(crate) fn record(&self, launch: &Launch) -> Result<impl Fn() -> Result<()>> {
        let (raw, point) = (&self.raw, vk::PipelineBindPoint::COMPUTE);
        let Launch {
            pipeline,
            layout,
            sets,
            push,
            groups: [x, y, z],
        } = *launch;
        let pool = self.create_command_pool(&Default::default())?;
        let fence = self.create_fence(&Default::default())?;
        let info = vk::CommandBufferAllocateInfo::default()
            .command_pool(pool.handle)
            .command_buffer_count(1);
        // SAFETY: the commands are recorded once, and the function keeps their pool until they end.
        unsafe {
            let commands = raw.allocate_command_buffers(&info)?[0];
            raw.begin_command_buffer(commands, &Default::default())?;
            raw.cmd_bind_pipeline(commands, point, pipeline);
            if !sets.is_empty() {
                raw.cmd_bind_descriptor_sets(commands, point, layout, 0, sets, &[]);
            }
            if !push.is_empty() {
                raw.cmd_push_constants(commands, layout, vk::ShaderStageFlags::COMPUTE, 0, push);
            }
            raw.cmd_dispatch(commands, x, y, z);
            raw.end_command_buffer(commands)?;
            let queue = raw.get_device_queue(0, 0);
            let owned = (pool, fence);
            Ok(move || {
                let (_pool, fence) = &owned;
                let submit =
                    vk::SubmitInfo::default().command_buffers(std::slice::from_ref(&commands));
                raw.queue_submit(queue, &[submit], fence.handle)?;
                Ok(raw.wait_for_fences(&[fence.handle], true, u64::MAX)?)
            })
        }
    }
}

/// Has the C library write out what the driver has printed.
pub(crate) fn flush_driver_output() {
    // SAFETY: a null stream stands for all of them.
    unsafe { nix::libc::fflush(std::ptr::null_mut()) };
}

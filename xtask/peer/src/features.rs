//! Which Vulkan features a device has, and which SPIR-V capabilities they allow.

use std::ffi::CStr;

use ash::vk::{self, StructureType as S, SubgroupFeatureFlags as Subgroup};
use spirv::Capability;

use crate::vulkan::Device;

/// The feature structures of Vulkan 1.0 to 1.3, in that order.
pub(crate) const CORE: [S; 4] = [
    S::PHYSICAL_DEVICE_FEATURES_2,
    S::PHYSICAL_DEVICE_VULKAN_1_1_FEATURES,
    S::PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
    S::PHYSICAL_DEVICE_VULKAN_1_3_FEATURES,
];

/// The extensions to enable where present, each with its feature structure.
#[rustfmt::skip]
pub(crate) const EXTENSIONS: &[(&CStr, Option<S>)] = &[
    (c"VK_EXT_fragment_shader_interlock", Some(S::PHYSICAL_DEVICE_FRAGMENT_SHADER_INTERLOCK_FEATURES_EXT)),
    (c"VK_EXT_graphics_pipeline_library", Some(S::PHYSICAL_DEVICE_GRAPHICS_PIPELINE_LIBRARY_FEATURES_EXT)),
    (c"VK_EXT_shader_atomic_float", Some(S::PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_FEATURES_EXT)),
    (c"VK_EXT_shader_atomic_float2", Some(S::PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_2_FEATURES_EXT)),
    (c"VK_EXT_shader_image_atomic_int64", Some(S::PHYSICAL_DEVICE_SHADER_IMAGE_ATOMIC_INT64_FEATURES_EXT)),
    (c"VK_EXT_shader_stencil_export", None),
    (c"VK_KHR_acceleration_structure", Some(S::PHYSICAL_DEVICE_ACCELERATION_STRUCTURE_FEATURES_KHR)),
    (c"VK_KHR_cooperative_matrix", Some(S::PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR)),
    (c"VK_KHR_deferred_host_operations", None),
    (c"VK_KHR_fragment_shader_barycentric", Some(S::PHYSICAL_DEVICE_FRAGMENT_SHADER_BARYCENTRIC_FEATURES_KHR)),
    (c"VK_KHR_pipeline_executable_properties", Some(S::PHYSICAL_DEVICE_PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR)),
    (c"VK_KHR_pipeline_library", None),
    (c"VK_KHR_ray_query", Some(S::PHYSICAL_DEVICE_RAY_QUERY_FEATURES_KHR)),
    (c"VK_KHR_shader_clock", Some(S::PHYSICAL_DEVICE_SHADER_CLOCK_FEATURES_KHR)),
    (c"VK_KHR_shader_expect_assume", Some(S::PHYSICAL_DEVICE_SHADER_EXPECT_ASSUME_FEATURES_KHR)),
    (c"VK_KHR_shader_float_controls2", Some(S::PHYSICAL_DEVICE_SHADER_FLOAT_CONTROLS_2_FEATURES_KHR)),
    (c"VK_KHR_shader_maximal_reconvergence", Some(S::PHYSICAL_DEVICE_SHADER_MAXIMAL_RECONVERGENCE_FEATURES_KHR)),
    (c"VK_KHR_shader_quad_control", Some(S::PHYSICAL_DEVICE_SHADER_QUAD_CONTROL_FEATURES_KHR)),
    (c"VK_KHR_shader_subgroup_rotate", Some(S::PHYSICAL_DEVICE_SHADER_SUBGROUP_ROTATE_FEATURES_KHR)),
    (c"VK_KHR_shader_subgroup_uniform_control_flow", Some(S::PHYSICAL_DEVICE_SHADER_SUBGROUP_UNIFORM_CONTROL_FLOW_FEATURES_KHR)),
    (c"VK_KHR_workgroup_memory_explicit_layout", Some(S::PHYSICAL_DEVICE_WORKGROUP_MEMORY_EXPLICIT_LAYOUT_FEATURES_KHR)),
    // These two are newer than ash.
    (c"VK_KHR_shader_bfloat16", Some(S::from_raw(1_000_141_000))),
    (c"VK_EXT_shader_float8", Some(S::from_raw(1_000_567_000))),
];

impl Device {
    /// Knows the capabilities on which the peers differ; any other counts as allowed.
    pub(crate) fn allows(&self, capability: Capability) -> bool {
        use Capability as C;
        let (v10, v11) = self.features::<vk::PhysicalDeviceVulkan11Features>();
        let (_, v12) = self.features::<vk::PhysicalDeviceVulkan12Features>();
        let (_, atomic) = self.features::<vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT>();
        let (_, atomic2) = self.features::<vk::PhysicalDeviceShaderAtomicFloat2FeaturesEXT>();
        let extension = |name| self.extensions.contains(&name).into();
        let operations = |flag| self.subgroup_operations.contains(flag).into();
        let flag: vk::Bool32 = match capability {
            C::Float64 => v10.shader_float64,
            C::Int64 => v10.shader_int64,
            C::Int16 => v10.shader_int16,
            C::Geometry => v10.geometry_shader,
            C::SparseResidency => v10.shader_resource_residency,
            C::MinLod => v10.shader_resource_min_lod,
            C::StorageBuffer16BitAccess => v11.storage_buffer16_bit_access,
            C::UniformAndStorageBuffer16BitAccess => v11.uniform_and_storage_buffer16_bit_access,
            C::StoragePushConstant16 => v11.storage_push_constant16,
            C::StorageInputOutput16 => v11.storage_input_output16,
            C::VariablePointers => v11.variable_pointers,
            C::VariablePointersStorageBuffer => v11.variable_pointers_storage_buffer,
            C::Float16 => v12.shader_float16,
            C::Int8 => v12.shader_int8,
            C::Int64Atomics => v12.shader_buffer_int64_atomics,
            C::StorageBuffer8BitAccess => v12.storage_buffer8_bit_access,
            C::UniformAndStorageBuffer8BitAccess => v12.uniform_and_storage_buffer8_bit_access,
            C::StoragePushConstant8 => v12.storage_push_constant8,
            C::PhysicalStorageBufferAddresses => v12.buffer_device_address,
            C::VulkanMemoryModel => v12.vulkan_memory_model,
            C::AtomicFloat16AddEXT => atomic2.shader_buffer_float16_atomic_add,
            C::AtomicFloat32AddEXT => {
                atomic.shader_buffer_float32_atomic_add | atomic.shader_shared_float32_atomic_add
            }
            C::AtomicFloat64AddEXT => {
                atomic.shader_buffer_float64_atomic_add | atomic.shader_shared_float64_atomic_add
            }
            C::AtomicFloat16MinMaxEXT => atomic2.shader_buffer_float16_atomic_min_max,
            C::AtomicFloat32MinMaxEXT => atomic2.shader_shared_float32_atomic_min_max,
            C::AtomicFloat64MinMaxEXT => atomic2.shader_shared_float64_atomic_min_max,
            C::GroupNonUniformArithmetic => operations(Subgroup::ARITHMETIC),
            C::GroupNonUniformClustered => operations(Subgroup::CLUSTERED),
            C::GroupNonUniformQuad => operations(Subgroup::QUAD),
            C::GroupNonUniformRotateKHR => extension(c"VK_KHR_shader_subgroup_rotate"),
            C::BFloat16TypeKHR => extension(c"VK_KHR_shader_bfloat16"),
            C::Float8EXT => extension(c"VK_EXT_shader_float8"),
            C::CooperativeMatrixKHR => extension(c"VK_KHR_cooperative_matrix"),
            C::ExpectAssumeKHR => extension(c"VK_KHR_shader_expect_assume"),
            C::FloatControls2 => extension(c"VK_KHR_shader_float_controls2"),
            C::FragmentBarycentricKHR => extension(c"VK_KHR_fragment_shader_barycentric"),
            C::FragmentShaderPixelInterlockEXT | C::FragmentShaderSampleInterlockEXT => {
                extension(c"VK_EXT_fragment_shader_interlock")
            }
            C::Int64ImageEXT => extension(c"VK_EXT_shader_image_atomic_int64"),
            C::QuadControlKHR => extension(c"VK_KHR_shader_quad_control"),
            C::RayQueryKHR => extension(c"VK_KHR_ray_query"),
            C::ShaderClockKHR => extension(c"VK_KHR_shader_clock"),
            C::WorkgroupMemoryExplicitLayoutKHR => {
                extension(c"VK_KHR_workgroup_memory_explicit_layout")
            }
            C::Kernel | C::CooperativeMatrixNV | C::CooperativeVectorNV | C::TensorAddressingNV => {
                vk::FALSE
            }
            _ => vk::TRUE,
        };
        flag != vk::FALSE
    }
}

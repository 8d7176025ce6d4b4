//! Runs a compiled shader as a runtime would: uploads its buffers and fills its argument block.

use backend_aco::{Compiled, DeviceRange};
use ir_core::dispatch::Dispatch;

use super::{Error, Kernel, Launch};
use crate::device::{DeviceMemory, Report, Resident, StepLimit};

/// Runs one dispatch of a compute shader.
pub fn run(
    compiled: &Compiled,
    dispatch: &mut Dispatch,
    step_limit: StepLimit,
) -> Result<Report, Error> {
    let kernel = Kernel::load(&compiled.code_object, None)?;
    let slots = dispatch.slots(&compiled.interface)?;
    let mut memory = DeviceMemory::new();
    let resident = Resident::upload(dispatch, &mut memory)?;
    let buffer = |slot: u32| {
        let bound = slots[slot as usize].as_ref()?;
        Some(DeviceRange {
            address: resident.address(bound),
            bytes: bound.range.len() as u32,
        })
    };
    let launch = Launch {
        groups: dispatch.groups,
        workgroup_size: compiled.launch.workgroup_size,
        arguments: &compiled.launch.arguments.fill(
            dispatch.groups,
            dispatch.push_constants,
            buffer,
        ),
        step_limit,
        deadline: dispatch.deadline,
    };
    let report = kernel.run(&launch, &mut memory)?;
    resident.download(dispatch, &mut memory);
    Ok(report)
}

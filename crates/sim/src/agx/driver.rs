//! Does a driver's part for code from `backend-agx`, going only by its launch description.

use backend_agx::{ArgumentLayout, Compiled, Launch, Program, Resources};
use ir_core::dispatch::Dispatch;

use super::{Code, Error, Kernel};
use crate::device::{DeviceMemory, Protection, Report, Resident, StepLimit, garbage};

/// Runs a compiled shader on a dispatch's memory.
pub fn run(
    compiled: &Compiled,
    dispatch: &mut Dispatch,
    limit: StepLimit,
) -> Result<Report, Error> {
    let launch = &compiled.launch;
    let mut memory = DeviceMemory::new();
    let resident = Resident::upload(dispatch, &mut memory)?;
    let block = upload_arguments(launch, dispatch, &resident, &mut memory)?;

    let preloaded = block
        .as_chunks()
        .0
        .iter()
        .map(|&half| u16::from_le_bytes(half));
    let unset = (launch.argument_halves..launch.first_literal).map(|half| garbage(half) as u16);
    let uniforms: Vec<u16> = (preloaded.take(launch.argument_halves as usize))
        .chain(unset)
        .chain(launch.literals.iter().copied())
        .collect();
    let kernel = Kernel {
        main: code(&compiled.main, launch.main),
        preamble: compiled
            .preamble
            .as_ref()
            .zip(launch.preamble)
            .map(|(program, resources)| code(program, resources)),
        workgroup_size: launch.interface.workgroup_size,
        threadgroup_bytes: launch.threadgroup_bytes,
        soft_faults: launch.soft_faults,
        slack: ArgumentLayout::SLACK.into(),
    };
    let report = kernel.launch(dispatch, &uniforms, &mut memory, limit)?;
    resident.download(dispatch, &mut memory);
    Ok(report)
}

fn code(program: &Program, resources: Resources) -> Code<'_> {
    Code {
        bytes: &program.code,
        registers: resources.registers,
        stack_words: resources.stack_words,
    }
}

/// Puts the argument block and the constants in device memory, and returns the block.
fn upload_arguments(
    launch: &Launch,
    dispatch: &Dispatch,
    resident: &Resident,
    memory: &mut DeviceMemory,
) -> Result<Vec<u8>, Error> {
    let layout = launch.arguments;
    let constants = memory.allocate(
        "the constants",
        launch.constants.clone(),
        Protection::ReadOnly,
    );
    let mut block = vec![0; layout.bytes as usize];
    let own = memory.allocate("the arguments", block.clone(), Protection::ReadOnly);
    let mut put =
        |offset: u32, bytes: &[u8]| block[offset as usize..][..bytes.len()].copy_from_slice(bytes);
    put(layout.own_address, &own.to_le_bytes());
    put(layout.constants_address, &constants.to_le_bytes());
    put(
        layout.workgroup_counts,
        dispatch.groups.map(u32::to_le_bytes).as_flattened(),
    );
    let pushed = dispatch
        .push_constants
        .len()
        .min(launch.interface.push_constant_bytes as usize);
    put(layout.push_constants, &dispatch.push_constants[..pushed]);
    for (slot, range) in (0..).zip(dispatch.slots(&launch.interface)?.into_iter().chain([None])) {
        let (address, size) = range.map_or((own, 0), |bound| {
            (resident.address(&bound), bound.range.len() as u32)
        });
        put(layout.buffer_addresses + 8 * slot, &address.to_le_bytes());
        put(layout.buffer_sizes + 4 * slot, &size.to_le_bytes());
    }
    memory.release(own);
    memory.map(own, "the arguments", block.clone(), Protection::ReadOnly);
    Ok(block)
}

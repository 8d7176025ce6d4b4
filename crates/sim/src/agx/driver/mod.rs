//! Does a driver's part for code from `backend-agx`, going only by its launch description.

mod draw;
mod images;

use backend_agx::{ArgumentLayout, Compiled, Launch, Resources};
use ir_core::dispatch::{Dispatch, Draw};

use self::images::Images;
use super::kernel::Machine;
use super::{Code, Error, Kernel};
use crate::device::{DeviceMemory, Protection, Report, Resident, StepLimit, garbage};

/// Runs a compiled shader on a dispatch's memory.
pub fn run(
    compiled: &Compiled,
    dispatch: &mut Dispatch,
    limit: StepLimit,
) -> Result<Report, Error> {
    let mut memory = DeviceMemory::new();
    let resident = Resident::upload(dispatch, &mut memory)?;
    let mut driver = Driver {
        compiled,
        dispatch,
        resident: &resident,
        block: vec![0; compiled.launch.arguments.bytes as usize],
        memory: &mut memory,
        images: Images::default(),
        limit,
    };
    let report = driver.run()?;
    resident.download(dispatch, &mut memory);
    Ok(report)
}

struct Driver<'a> {
    compiled: &'a Compiled,
    dispatch: &'a Dispatch<'a>,
    resident: &'a Resident,
    /// The argument block.
    block: Vec<u8>,
    memory: &'a mut DeviceMemory,
    images: Images,
    limit: StepLimit,
}

fn code(bytes: &[u8], resources: Resources) -> Code<'_> {
    Code {
        bytes,
        registers: resources.registers,
        stack_words: resources.stack_words,
    }
}

impl<'a> Driver<'a> {
    fn launch(&self) -> &'a Launch {
        &self.compiled.launch
    }

    fn put(&mut self, offset: u32, bytes: &[u8]) {
        self.block[offset as usize..][..bytes.len()].copy_from_slice(bytes);
    }

    fn run(&mut self) -> Result<Report, Error> {
        self.bind_buffers()?;
        self.bind_images()?;
        let report = match self.dispatch.checked_draw(&self.launch().interface)? {
            Some(Draw::Vertices(vertices)) => self.draw_vertices(vertices)?,
            Some(Draw::Rectangle(rectangle)) => self.draw_rectangle(rectangle)?,
            None => {
                self.put(
                    self.launch().arguments.workgroup_counts,
                    self.dispatch.groups.map(u32::to_le_bytes).as_flattened(),
                );
                let mut machine =
                    self.start(&self.compiled.main.code, self.launch().main.registers)?;
                machine.run_grid()?;
                machine.report
            }
        };
        self.copy_images_back()?;
        Ok(report)
    }

    fn bind_buffers(&mut self) -> Result<(), Error> {
        let Launch {
            arguments,
            interface,
            constants,
            ..
        } = self.launch();
        let constants =
            self.memory
                .allocate("the constants", constants.clone(), Protection::ReadOnly);
        self.put(arguments.constants_address, &constants.to_le_bytes());
        let pushed = self
            .dispatch
            .push_constants
            .len()
            .min(interface.push_constant_bytes as usize);
        self.put(
            arguments.push_constants,
            &self.dispatch.push_constants[..pushed],
        );
        for (slot, range) in (0..).zip(self.dispatch.slots(interface)?.into_iter().chain([None])) {
            let (address, size) = range.map_or((constants, 0), |bound| {
                (self.resident.address(&bound), bound.range.len() as u32)
            });
            self.put(
                arguments.buffer_addresses + 8 * slot,
                &address.to_le_bytes(),
            );
            self.put(arguments.buffer_sizes + 4 * slot, &size.to_le_bytes());
        }
        Ok(())
    }

    /// Puts the finished argument block in device memory, and launches `main` up to the end of the preamble.
    fn start(&mut self, main: &[u8], registers: u32) -> Result<Machine<'_>, Error> {
        let launch = self.launch();
        let own = self
            .memory
            .allocate("the arguments", Vec::new(), Protection::ReadOnly);
        self.put(launch.arguments.own_address, &own.to_le_bytes());
        self.memory.release(own);
        self.memory.map(
            own,
            "the arguments",
            self.block.clone(),
            Protection::ReadOnly,
        );

        let preloaded = self
            .block
            .as_chunks()
            .0
            .iter()
            .map(|&half| u16::from_le_bytes(half));
        let unset = (launch.argument_halves..launch.first_literal).map(|half| garbage(half) as u16);
        let uniforms = preloaded
            .take(launch.argument_halves as usize)
            .chain(unset)
            .chain(launch.literals.iter().copied());
        let preamble = self.compiled.preamble.as_ref().zip(launch.preamble);
        let kernel = Kernel {
            main: code(
                main,
                Resources {
                    registers,
                    ..launch.main
                },
            ),
            preamble: preamble.map(|(program, resources)| code(&program.code, resources)),
            workgroup_size: launch.interface.workgroup_size,
            threadgroup_bytes: launch.threadgroup_bytes,
            soft_faults: launch.soft_faults,
            slack: ArgumentLayout::SLACK.into(),
        };
        let (uniforms, textures) = (uniforms.collect::<Vec<_>>(), self.texture_unit());
        kernel.start(self.dispatch, &uniforms, textures, self.memory, self.limit)
    }
}

//! Starts fragment waves as the SPI does, and takes their exports as the render back end does.

use backend_aco::graphics::{FragmentLaunch, Parameter};
use backend_aco::isa::{Export, Generation, Operand, Wave as WaveSize};
use fixed_function::{Fragment, Raster};
use ir_core::{Interpolation, Port, PortKind, SampleAt};
use smallvec::SmallVec;

use super::instructions::{Differences, Exported, PRIMITIVE_MASK};
use super::{HardwareRegisters, Stage, Store};
use crate::amd::bits::{bit, field, ones};
use crate::amd::error::Error;
use crate::amd::wave::Wave;

pub(super) struct FragmentStage<'a> {
    launch: &'a FragmentLaunch,
    registers: HardwareRegisters<'a>,
    raster: Raster,
    /// `SPI_PS_INPUT_ENA` and `SPI_PS_INPUT_ADDR`: the inputs that are set, and those that take up VGPRs.
    enabled_inputs: u32,
    addressed_inputs: u32,
    is_position_at_sample: bool,
    /// `SPI_SHADER_COL_FORMAT` and `CB_SHADER_MASK`, which have four bits for each colour.
    color_formats: u32,
    color_masks: u32,
    is_dual_source: bool,
    depth_format: u32,
    /// `DB_SHADER_CONTROL`.
    depth_control: u32,
}

const PERSPECTIVE_INPUTS: u32 = 0xf;
const BARYCENTRIC_INPUTS: u32 = 0x7f;
const W_INPUT: u32 = 1 << 11;
const FLAT_SHADE: usize = 10;
const KILL_ENABLE: usize = 6;
/// The channels of the depth export, each with the bit of `DB_SHADER_CONTROL` that enables it.
const DEPTH_CHANNELS: [(PortKind, usize); 3] = [
    (PortKind::FragDepth, 0),
    (PortKind::StencilRef, 1),
    (PortKind::SampleMask, 8),
];

/// Export formats of four 16-bit channels.
const FLOAT16: u32 = 4;
const UINT16: u32 = 7;
const SINT16: u32 = 8;

impl<'a> FragmentStage<'a> {
    pub(super) fn new(
        launch: &'a FragmentLaunch,
        registers: HardwareRegisters<'a>,
        raster: Raster,
    ) -> Result<Self, Error> {
        let enabled = registers.get("SPI_PS_INPUT_ENA");
        if enabled & BARYCENTRIC_INPUTS == 0
            || enabled & W_INPUT != 0 && enabled & PERSPECTIVE_INPUTS == 0
        {
            return Err(Error::Launch(
                "SPI_PS_INPUT_ENA needs barycentrics, and for w perspective ones".to_owned(),
            ));
        }
        Ok(Self {
            launch,
            registers,
            raster,
            enabled_inputs: enabled,
            addressed_inputs: registers.get("SPI_PS_INPUT_ADDR"),
            is_position_at_sample: field(registers.get("SPI_BARYC_CNTL"), 16..=17) == 2,
            color_formats: registers.get("SPI_SHADER_COL_FORMAT"),
            color_masks: registers.get("CB_SHADER_MASK"),
            is_dual_source: launch
                .outputs
                .iter()
                .any(|port| port.kind == PortKind::SecondSource),
            depth_format: registers.get("SPI_SHADER_Z_FORMAT"),
            depth_control: registers.get("DB_SHADER_CONTROL"),
        })
    }

    /// The VGPRs for one bit of `SPI_PS_INPUT_ENA`.
    fn input(&self, index: usize, fragment: Fragment) -> SmallVec<[u32; 3]> {
        let raster = &self.raster;
        let floats = |floats: &[f32]| floats.iter().map(|float| float.to_bits()).collect();
        let word = |word: u32| SmallVec::from_slice(&[word]);
        match index {
            0..=2 | 4..=6 => {
                let at = [SampleAt::Sample, SampleAt::Center, SampleAt::Centroid][index % 4];
                let interpolation = [Interpolation::Perspective, Interpolation::Linear][index / 4];
                floats(&raster.barycentrics(raster.point(fragment, at), interpolation))
            }
            3 => {
                let center = raster.point(fragment, SampleAt::Center);
                floats(
                    &[[0.0, 1.0, 0.0], [0.0, 0.0, 1.0], [1.0; 3]]
                        .map(|corners| raster.plane_over_w(corners).at(center)),
                )
            }
            8..12 => {
                let point = raster.point(
                    fragment,
                    if self.is_position_at_sample {
                        SampleAt::Sample
                    } else {
                        SampleAt::Center
                    },
                );
                let (depth, inverse_w) = (
                    raster.plane(raster.rectangle.depth),
                    raster.plane_over_w([1.0; 3]),
                );
                floats(&[[
                    point[0],
                    point[1],
                    depth.at(point),
                    inverse_w.at(point).recip(),
                ][index - 8]])
            }
            12 => floats(&[if raster.rectangle.front_facing {
                1.0
            } else {
                -1.0
            }]),
            13 => {
                const TRIANGLE: u32 = 2;
                let layer = raster.corners(Port {
                    kind: PortKind::Layer,
                    location: 0,
                    component: 0,
                })[0];
                word(TRIANGLE | fragment.sample << 8 | layer << 16)
            }
            // Even a wave that shades single samples gets all of the pixel's.
            14 => word(if fragment.coverage == 0 {
                0
            } else {
                (1 << raster.rectangle.samples) - 1
            }),
            15 => word(fragment.pixel[0] | fragment.pixel[1] << 16),
            _ => word(0),
        }
    }

    /// The channel of a colour that a lane exported.
    fn color(&self, wave: &Wave, lane: usize, port: Port) -> Option<u32> {
        let attachment = match port.kind {
            PortKind::Location => port.location,
            PortKind::SecondSource => port.location + 1,
            _ => return None,
        };
        let nibble = |register: u32, at: usize| register.unbounded_shr(4 * at as u32) & 0xf;
        if !bit(
            nibble(self.color_masks, attachment.into()),
            port.component.into(),
        ) {
            return None;
        }
        // Exports are numbered with no gaps.
        let index = (0..attachment.into())
            .filter(|&at| nibble(self.color_masks, at) != 0)
            .count();
        let format = nibble(self.color_formats, index);
        let (exported, lane) = if self.is_dual_source && wave.isa.generation() >= Generation::Gfx11
        {
            // One export has both sources of a pair's even pixel, and the other those of its odd one.
            (
                find(wave, Export::DUAL_SOURCE + lane as u8 % 2)?,
                lane & !1 | index & 1,
            )
        } else {
            (
                find(wave, Export::COLOR + index as u8)
                    .filter(|exported| bit(exported.lanes, lane))?,
                lane,
            )
        };
        let component = usize::from(port.component);
        let word = |at: usize| Some(exported.values[at].as_ref()?[lane]);
        let half = || Some((word(component / 2)? >> (component % 2 * 16)) as u16);
        let is_packed = matches!(format, FLOAT16 | UINT16 | SINT16);
        if wave.isa.generation() < Generation::Gfx11 && is_packed != exported.export.compressed {
            return None;
        }
        match format {
            FLOAT16 => half().map(|bits| half::f16::from_bits(bits).to_f32().to_bits()),
            UINT16 => half().map(u32::from),
            SINT16 => half().map(|bits| bits as i16 as u32),
            _ => word(component).filter(|_| component < channels(format)),
        }
    }

    fn output(&self, wave: &Wave, lane: usize, port: Port) -> Option<u32> {
        let Some(channel) = DEPTH_CHANNELS
            .iter()
            .position(|&(kind, _)| kind == port.kind)
        else {
            return self.color(wave, lane, port);
        };
        let exported = find(wave, Export::DEPTH).filter(|exported| bit(exported.lanes, lane))?;
        let is_read = port.component == 0
            && channel < channels(self.depth_format)
            && bit(self.depth_control, DEPTH_CHANNELS[channel].1);
        Some(exported.values[channel].as_ref().filter(|_| is_read)?[lane])
    }

    /// The lanes whose pixels survive.
    fn survivors(&self, wave: &Wave) -> Result<u64, &'static str> {
        let (generation, may_kill) = (wave.isa.generation(), bit(self.depth_control, KILL_ENABLE));
        let Some((last, earlier)) = wave.exports.split_last() else {
            let must_export = may_kill || generation < Generation::Gfx10;
            return if must_export {
                Err("this fragment wave must export something")
            } else {
                Ok(u64::MAX)
            };
        };
        if !last.export.done || earlier.iter().any(|exported| exported.export.done) {
            return Err("a fragment wave's last export, and no other, must have `done`");
        }
        let has_mask =
            |exported: &&Exported| exported.export.valid_mask || generation >= Generation::Gfx11;
        let mask = wave
            .exports
            .iter()
            .rfind(has_mask)
            .ok_or("one of a fragment wave's exports must have `vm`")?;
        Ok(if may_kill { mask.lanes } else { u64::MAX })
    }
}

/// How many leading 32-bit channels an export format has.
fn channels(format: u32) -> usize {
    const FOUR: u32 = 9;
    match format {
        1 | 2 => format as usize,
        FOUR => 4,
        _ => 0,
    }
}

pub(super) fn find(wave: &Wave, target: u8) -> Option<&Exported> {
    wave.exports
        .iter()
        .rfind(|exported| exported.export.target == target)
}

impl Stage for FragmentStage<'_> {
    fn name(&self) -> &'static str {
        "PS"
    }

    fn wave_size(&self) -> WaveSize {
        if bit(self.registers.get("SPI_PS_IN_CONTROL"), 15) {
            WaveSize::W32
        } else {
            WaveSize::W64
        }
    }

    fn parameters(&self) -> Vec<[Differences; 4]> {
        let parameter = |(index, &Parameter { kind, location, .. }): (usize, &Parameter)| {
            let is_flat = bit(
                self.registers.get(&format!("SPI_PS_INPUT_CNTL_{index}")),
                FLAT_SHADE,
            );
            [0, 1, 2, 3].map(|component| {
                let corners = self.raster.corners(Port {
                    kind,
                    location,
                    component,
                });
                let more = |at: usize| {
                    if is_flat {
                        0
                    } else {
                        (f32::from_bits(corners[at]) - f32::from_bits(corners[0])).to_bits()
                    }
                };
                [corners[0], more(1), more(2)]
            })
        };
        self.launch
            .parameters
            .iter()
            .enumerate()
            .map(parameter)
            .collect()
    }

    fn count(&self) -> u64 {
        self.raster.count()
    }

    fn waves_in_group(&self) -> usize {
        1
    }

    fn system_sgprs(&self) -> &[u32] {
        &[PRIMITIVE_MASK]
    }

    fn start(&self, wave: &mut Wave, items: std::ops::Range<u64>, _: usize) -> Result<(), Error> {
        let mut covered = 0;
        for (lane, fragment) in items.map(|number| self.raster.fragment(number)).enumerate() {
            covered |= u64::from(fragment.coverage != 0) << lane;
            let values = |index| {
                self.input(index, fragment)
                    .into_iter()
                    .map(move |value| (index, value))
            };
            for (vgpr, (index, value)) in ones(self.addressed_inputs.into())
                .flat_map(values)
                .enumerate()
            {
                if bit(self.enabled_inputs, index) {
                    wave.set_input(vgpr, lane, value)?;
                }
            }
        }
        // Helpers start switched off.
        wave.set_mask(Operand::EXEC, covered);
        Ok(())
    }

    fn finish(
        &self,
        wave: &Wave,
        items: std::ops::Range<u64>,
        _: usize,
        store: &mut Store,
    ) -> Result<(), &'static str> {
        let survivors = self.survivors(wave)?;
        for (lane, number) in items.enumerate().filter(|&(lane, _)| bit(survivors, lane)) {
            self.raster.write(
                self.raster.fragment(number),
                |port| self.output(wave, lane, port),
                |place, bytes| store.write(place, bytes),
            );
        }
        Ok(())
    }
}

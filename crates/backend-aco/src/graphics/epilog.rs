//! The fragment epilog: converts the shader's outputs for their attachments, and exports them.

use ir_core::dispatch::{Encoding, Format};
use ir_core::{Port, PortKind};
use serde::{Deserialize, Serialize};

use super::launch::{FragmentLaunch, GraphicsLaunch};
use super::{LinkError, Part, PipelineState};
use crate::isa::{Dpp, DppPattern, Export, Generation, Inst, Isa, Op, Operand, Type};

/// What the depth export holds.
const DEPTH_CHANNELS: [PortKind; 3] = [
    PortKind::FragDepth,
    PortKind::StencilRef,
    PortKind::SampleMask,
];

/// A colour attachment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ColorTarget {
    /// The output that it receives.
    pub location: u8,
    /// Its format.
    pub format: Format,
    /// Lets a format of at most 11 bits a channel take halves. That doubles the export rate, and
    /// can change the last bit of a result.
    #[serde(default)]
    pub half_precision: bool,
}

/// How an export's dwords are read. The values are those of `SPI_SHADER_COL_FORMAT`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ExportFormat {
    /// There is no export.
    Zero = 0,
    /// One 32-bit channel.
    R32 = 1,
    /// Two.
    Gr32 = 2,
    /// Four halves.
    Float16 = 4,
    /// Four unsigned 16-bit integers.
    Uint16 = 7,
    /// Four signed ones.
    Sint16 = 8,
    /// Four 32-bit channels.
    Abgr32 = 9,
}

impl ExportFormat {
    /// A bit for each channel that it has.
    pub(super) fn channels(self) -> u32 {
        match self {
            Self::Zero => 0,
            Self::R32 => 0b1,
            Self::Gr32 => 0b11,
            _ => 0b1111,
        }
    }

    fn of(target: &ColorTarget) -> Self {
        match (target.format.layout.widths()[0], target.format.encoding) {
            // Blending may need alpha even where the attachment has none.
            (32, Encoding::Sfloat) => Self::Abgr32,
            (32, _) => {
                [Self::R32, Self::Gr32, Self::Abgr32, Self::Abgr32][target.format.channels() - 1]
            }
            (_, Encoding::Uint) => Self::Uint16,
            (_, Encoding::Sint) => Self::Sint16,
            (_, Encoding::Sfloat) => Self::Float16,
            (..16, _) if target.half_precision => Self::Float16,
            _ => Self::Abgr32,
        }
    }
}

/// A fragment epilog, and the export formats to program for it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Epilog {
    /// Its code.
    #[serde(flatten)]
    pub part: Part,
    /// What `mrt0` and on receive. They are numbered with no gaps, and `CB_SHADER_MASK` says which
    /// attachments they go to.
    pub colors: Vec<ColorExport>,
    /// `SPI_SHADER_Z_FORMAT`. The channels are depth, stencil reference and sample mask.
    pub depth_format: ExportFormat,
    /// Whether its only export is an empty one.
    pub is_null: bool,
}

impl Epilog {
    /// An empty export still needs room in the export buffer, or the hardware ignores its EXEC.
    pub(super) fn null_format(&self) -> u32 {
        (if self.is_null {
            ExportFormat::R32
        } else {
            ExportFormat::Zero
        }) as u32
    }
}

/// One colour export.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ColorExport {
    /// [`PortKind::Location`], or [`PortKind::SecondSource`] after the first source.
    pub kind: PortKind,
    /// The output's location.
    pub location: u8,
    /// How it is packed.
    pub format: ExportFormat,
}

/// The export of a wave that has nothing to export. A wave that discards must have one.
pub(crate) fn null_export(isa: Isa, fragment: &FragmentLaunch) -> Inst {
    let has_depth = DEPTH_CHANNELS.into_iter().any(|kind| fragment.writes(kind));
    let has_color = fragment.writes(PortKind::Location) || fragment.writes(PortKind::SecondSource);
    // gfx11 has no null target, so an export that the shader has room for stands in.
    let target = match isa.generation() >= Generation::Gfx11 {
        false => Export::NULL,
        true if has_depth && !has_color => Export::DEPTH,
        true => Export::COLOR,
    };
    as_last(isa, export(target, [Operand::NONE; 4], false))
}

fn export(target: u8, values: [Operand; 4], compressed: bool) -> Inst {
    let bits = |at: usize| if compressed { 3 << (2 * at) } else { 1 << at };
    let channels = (0..4).filter(|&at| values[at].is_some()).map(bits).sum();
    Inst::new(Op::exp, &[], &values).with(Export {
        target,
        channels,
        compressed,
        ..Export::default()
    })
}

fn as_last(isa: Isa, export: Inst) -> Inst {
    export.with(Export {
        done: true,
        valid_mask: isa.generation() < Generation::Gfx11,
        ..export.mods.export()
    })
}

/// An output with no target is dropped.
pub(super) fn epilog(
    launch: &GraphicsLaunch,
    fragment: &FragmentLaunch,
    state: &PipelineState,
) -> Result<Epilog, LinkError> {
    let isa = launch.isa();
    let mut writer = Writer {
        isa,
        outputs: &fragment.outputs,
        code: Vec::new(),
        exports: Vec::new(),
        free: fragment.outputs.len() as u16,
    };
    let depth_format = writer.export_depth();
    let is_dual = fragment.writes(PortKind::SecondSource) && !state.ignores_second_source;
    let colors = writer.export_colors(&state.color_targets, is_dual);
    let Writer {
        mut code,
        mut exports,
        ..
    } = writer;
    let last = exports.pop().map(|last| as_last(isa, last));
    let is_null = last.is_none() && (fragment.discards || !isa.is_rdna());
    code.extend(exports);
    code.extend(if is_null {
        Some(null_export(isa, fragment))
    } else {
        last
    });
    code.push(Inst::new(Op::s_endpgm, &[], &[]));
    Ok(Epilog {
        part: Part::new(isa, "epilog", code, true)?,
        colors,
        depth_format,
        is_null,
    })
}

struct Writer<'a> {
    isa: Isa,
    outputs: &'a [Port],
    code: Vec<Inst>,
    /// These follow all the code.
    exports: Vec<Inst>,
    /// The first VGPR that holds nothing.
    free: u16,
}

impl Writer<'_> {
    fn export_depth(&mut self) -> ExportFormat {
        let [depth, stencil, mask] = DEPTH_CHANNELS.map(|kind| self.channels(kind, 0)[0]);
        let format = match [depth, stencil, mask].map(Operand::is_some) {
            [_, _, true] => ExportFormat::Abgr32,
            [_, true, _] => ExportFormat::Gr32,
            [true, ..] => ExportFormat::R32,
            _ => return ExportFormat::Zero,
        };
        self.exports.push(export(
            Export::DEPTH,
            [depth, stencil, mask, Operand::NONE],
            false,
        ));
        format
    }

    /// Dual-source blending has one target, and takes both sources even if the shader gives one.
    fn export_colors(&mut self, targets: &[ColorTarget], is_dual: bool) -> Vec<ColorExport> {
        let mut wanted: Vec<_> = targets
            .iter()
            .map(|target| (target, PortKind::Location))
            .collect();
        if is_dual {
            wanted.retain(|(target, _)| target.location == 0);
            wanted.extend(
                wanted
                    .first()
                    .map(|&(target, _)| (target, PortKind::SecondSource)),
            );
        }
        wanted.sort_by_key(|(target, _)| target.location);
        let (mut colors, mut values) = (Vec::new(), Vec::new());
        for (target, kind) in wanted {
            let (location, format) = (target.location, ExportFormat::of(target));
            let channels = self.channels(kind, location);
            if is_dual || channels.iter().any(|channel| channel.is_some()) {
                colors.push(ColorExport {
                    kind,
                    location,
                    format,
                });
                values.push(self.convert(channels, target.format, format));
            }
        }
        let is_late = self.isa.generation() >= Generation::Gfx11;
        let mut first_target = Export::COLOR;
        if is_dual
            && is_late
            && let [first, second] = &mut values[..]
        {
            self.interleave(first, second);
            first_target = Export::DUAL_SOURCE;
        }
        for ((target, color), values) in (first_target..).zip(&colors).zip(values) {
            let is_packed = matches!(
                color.format,
                ExportFormat::Float16 | ExportFormat::Uint16 | ExportFormat::Sint16
            );
            self.exports
                .push(export(target, values, is_packed && !is_late));
        }
        colors
    }

    fn channels(&self, kind: PortKind, location: u8) -> [Operand; 4] {
        [0, 1, 2, 3].map(|component| {
            let at = self.outputs.iter().position(|&port| {
                port == Port {
                    kind,
                    location,
                    component,
                }
            });
            at.map_or(Operand::NONE, |at| Operand::vgpr(at as u16))
        })
    }

    fn temporary(&mut self) -> Operand {
        self.free += 1;
        Operand::vgpr(self.free - 1)
    }

    /// Replaces `value` with `op` of a constant and it.
    fn limit(&mut self, op: Op, value: Operand, bound: i32) {
        let constant = Operand::inline(bound as u64, Type::B32).unwrap_or(Operand::LITERAL);
        self.code.push(Inst {
            literal: bound as u32,
            ..Inst::new(op, &[value], &[constant, value])
        });
    }

    /// The operands of the export. A channel that the shader leaves out is zero.
    fn convert(
        &mut self,
        channels: [Operand; 4],
        stored: Format,
        format: ExportFormat,
    ) -> [Operand; 4] {
        let count = format.channels().count_ones() as usize;
        let mut values = [Operand::NONE; 4];
        for (value, channel) in values.iter_mut().zip(channels).take(count) {
            *value = self.or_zero(channel);
        }
        self.clamp_integers(values, stored, format);
        let pack = match format {
            ExportFormat::Float16 => {
                // Packing truncates, so round first.
                for op in [Op::v_cvt_f16_f32, Op::v_cvt_f32_f16] {
                    self.code
                        .extend(values.map(|value| Inst::new(op, &[value], &[value])));
                }
                Op::v_cvt_pk_rtz_f16_f32
            }
            ExportFormat::Uint16 => Op::v_cvt_pk_u16_u32,
            ExportFormat::Sint16 => Op::v_cvt_pk_i16_i32,
            _ => return values,
        };
        self.code.extend(
            values
                .chunks(2)
                .map(|pair| Inst::new(pack, &pair[..1], pair)),
        );
        [values[0], values[2], Operand::NONE, Operand::NONE]
    }

    /// A channel that the shader does not write is exported as zero.
    fn or_zero(&mut self, channel: Operand) -> Operand {
        if channel.is_some() {
            return channel;
        }
        let zero = self.temporary();
        self.code
            .push(Inst::new(Op::v_mov_b32, &[zero], &[Operand::ZERO]));
        zero
    }

    /// The hardware does not clamp 16-bit integers to narrower channels.
    fn clamp_integers(&mut self, values: [Operand; 4], stored: Format, format: ExportFormat) {
        for (value, &width) in values.into_iter().zip(stored.layout.widths()) {
            match format {
                _ if width >= 16 => {}
                ExportFormat::Uint16 => self.limit(Op::v_min_u32, value, (1 << width) - 1),
                ExportFormat::Sint16 => {
                    self.limit(Op::v_min_i32, value, (1 << (width - 1)) - 1);
                    self.limit(Op::v_max_i32, value, -1 << (width - 1));
                }
                _ => {}
            }
        }
    }

    /// From gfx11, an even lane exports the first source of both pixels of its pair, and an odd lane
    /// the second source of both.
    fn interleave(&mut self, first: &mut [Operand; 4], second: &mut [Operand; 4]) {
        const EVEN_LANES: u32 = 0x5555_5555;
        let (isa, saved) = (self.isa, Operand::sgpr(0));
        let mask = |ops: [Op; 2], dst, src| Inst::new(isa.for_mask(ops[0], ops[1]), &[dst], &[src]);
        let copy = [Op::s_mov_b32, Op::s_mov_b64];
        self.code.extend([
            mask(copy, saved, Operand::EXEC),
            mask([Op::s_wqm_b32, Op::s_wqm_b64], Operand::EXEC, Operand::EXEC),
        ]);
        let sources = [*first, *second];
        for (results, own, other, lanes) in [(first, 0, 1, EVEN_LANES), (second, 1, 0, !EVEN_LANES)]
        {
            for half in 0..isa.wave.mask_dwords().into() {
                self.code.push(Inst {
                    literal: lanes,
                    ..Inst::new(
                        Op::s_mov_b32,
                        &[Operand::VCC.offset(half)],
                        &[Operand::LITERAL],
                    )
                });
            }
            for (at, result) in results
                .iter_mut()
                .enumerate()
                .filter(|(_, result)| result.is_some())
            {
                *result = self.temporary();
                let select = Inst::new(
                    Op::v_cndmask_b32,
                    &[*result],
                    &[sources[other][at], sources[own][at], Operand::VCC],
                );
                self.code.push(select.with(Dpp::new(DppPattern::RowXor(1))));
            }
        }
        self.code.push(mask(copy, Operand::EXEC, saved));
    }
}

//! Memory and image instructions, exports and attribute loads.

use std::fmt::Result;

use super::Printer;
use crate::isa::{Cache, Element, Export, Flags, Format, Generation, Kind, Op, Operand, Span};

impl Printer<'_, '_> {
    pub(super) fn memory(&mut self) -> Result {
        let Self { inst, isa, .. } = *self;
        let (info, memory) = (inst.op.info(), inst.mods.memory());
        let order: &[usize] = match info.format {
            Format::Buffer => &[3, 1, 0, 2],
            Format::Flat => &[0, 2],
            Format::Global | Format::Scratch => &[0, 2, 1],
            _ => &[0, 1, 2],
        };
        if info.format != Format::Buffer || info.src.len() <= 3 {
            self.result(0)?;
        }
        let mut offset = memory.offset;
        for &index in order.iter().filter(|&&index| index < info.src.len()) {
            match (info.format, index, inst.src[index]) {
                (Format::Smem, 1, Operand::NONE) => {
                    self.item(format_args!("{:#x}", std::mem::take(&mut offset)))
                }
                (Format::Buffer, 2, Operand::NONE | Operand::ZERO) => {
                    self.item(if isa.generation() == Generation::Gfx12 {
                        "null"
                    } else {
                        "0"
                    })
                }
                _ => self.operand(index),
            }?;
        }
        self.flag(memory.idxen, "idxen")?;
        self.flag(memory.offen, "offen")?;
        if let Kind::Load(Element::Pair | Element::Pair64)
        | Kind::Store(Element::Pair | Element::Pair64) = info.kind
        {
            let [first, second, ..] = offset.to_le_bytes();
            self.flag(first != 0, format_args!("offset0:{first}"))?;
            return self.flag(second != 0, format_args!("offset1:{second}"));
        }
        self.flag(offset != 0, format_args!("offset:{offset}"))?;
        self.cache(memory.cache)
    }

    fn cache(&mut self, cache: Cache) -> Result {
        let info = self.inst.op.info();
        let returns = matches!(info.kind, Kind::Atomic(_))
            && info.format != Format::Ds
            && self.inst.dst[0].is_some();
        if self.isa.generation() < Generation::Gfx12 {
            self.flag(returns || cache.contains(Cache::GLC), "glc")?;
            self.flag(cache.contains(Cache::SLC), "slc")?;
            return self.flag(cache.contains(Cache::DLC), "dlc");
        }
        let (kind, hints) = match info.kind {
            Kind::Atomic(_) => (
                "ATOMIC",
                [
                    "",
                    "RETURN",
                    "NT",
                    "NT_RETURN",
                    "CASCADE_RT",
                    "",
                    "CASCADE_NT",
                    "",
                ],
            ),
            Kind::Store(_) => (
                "STORE",
                ["", "NT", "HT", "WB", "NT_RT", "RT_NT", "NT_HT", "NT_WB"],
            ),
            _ => (
                "LOAD",
                ["", "NT", "HT", "LU", "NT_RT", "RT_NT", "NT_HT", ""],
            ),
        };
        let hint = hints[usize::from(cache.hint() | u8::from(returns))];
        self.flag(!hint.is_empty(), format_args!("th:TH_{kind}_{hint}"))?;
        self.flag(
            cache.scope() != 0,
            format_args!(
                "scope:SCOPE_{}",
                ["CU", "SE", "DEV", "SYS"][usize::from(cache.scope())]
            ),
        )
    }

    pub(super) fn image(&mut self) -> Result {
        let Self { inst, isa, .. } = *self;
        let image = inst.mods.image();
        if inst.dst[0].is_some() {
            self.result(0)
        } else {
            self.operand(1)
        }?;
        let name = |span| isa.display_span(span).to_string();
        let mut addresses: Vec<Span> = (2..inst.src.len())
            .filter(|&at| inst.src[at].is_some())
            .map(|at| inst.src_span(at, isa.wave))
            .collect();
        if addresses.len() > 1 || isa.generation() == Generation::Gfx12 {
            let named = isa
                .image_address_operands(inst.op, inst.image_addresses())
                .into();
            while let Some(run) = addresses
                .last()
                .copied()
                .filter(|run| run.dwords > 1 && addresses.len() < named)
            {
                addresses.pop();
                addresses.extend([
                    Span::new(run.first, 1),
                    Span::new(run.first.offset(1), run.dwords - 1),
                ]);
            }
        }
        let list = addresses
            .iter()
            .copied()
            .map(name)
            .collect::<Vec<_>>()
            .join(", ");
        if addresses.len() > 1 {
            self.item(format_args!("[{list}]"))
        } else {
            self.item(list)
        }?;
        self.operand(0)?;
        if inst.op.has(Flags::SAMPLER) {
            self.operand(1)?;
        }
        write!(self.out, " dmask:{:#x}", image.channels)?;
        let dim = [
            "1D",
            "2D",
            "3D",
            "CUBE",
            "1D_ARRAY",
            "2D_ARRAY",
            "2D_MSAA",
            "2D_MSAA_ARRAY",
        ][image.dim as usize];
        self.flag(isa.is_rdna(), format_args!("dim:SQ_RSRC_IMG_{dim}"))?;
        let has_unorm = isa.generation() < Generation::Gfx12 || inst.op.has(Flags::SAMPLER);
        self.flag(image.unnormalized && has_unorm, "unorm")?;
        self.cache(image.cache)?;
        self.flag(!isa.is_rdna() && image.dim.has_layers(), "da")?;
        self.flag(image.d16, "d16")
    }

    pub(super) fn export(&mut self) -> Result {
        let export = self.inst.mods.export();
        match export.target {
            Export::DEPTH => write!(self.out, " mrtz"),
            Export::NULL => write!(self.out, " null"),
            Export::PRIMITIVE => write!(self.out, " prim"),
            target @ Export::PARAMETER.. => {
                write!(self.out, " param{}", target - Export::PARAMETER)
            }
            target @ Export::DUAL_SOURCE.. => {
                write!(self.out, " dual_src_blend{}", target - Export::DUAL_SOURCE)
            }
            target @ Export::POSITION.. => write!(self.out, " pos{}", target - Export::POSITION),
            target => write!(self.out, " mrt{target}"),
        }?;
        (0..4).try_for_each(|at| self.operand(if export.compressed { at / 2 } else { at }))?;
        self.flag(export.done, "done")?;
        self.flag(export.compressed, "compr")?;
        self.flag(export.valid_mask, "vm")
    }

    pub(super) fn attribute(&mut self) -> Result {
        let attribute = self.inst.mods.attribute();
        self.operands()?;
        if self.inst.op == Op::v_interp_mov_f32 {
            self.item(
                ["p10", "p20", "p0"]
                    .get(usize::from(attribute.vertex))
                    .unwrap_or(&"invalid"),
            )?;
        }
        self.item(format_args!(
            "attr{}.{}",
            attribute.index,
            ["x", "y", "z", "w"][usize::from(attribute.channel % 4)]
        ))?;
        match self.isa.generation() {
            Generation::Gfx11 => write!(self.out, " wait_vdst:{}", attribute.wait_valu),
            Generation::Gfx12 => {
                write!(
                    self.out,
                    " wait_va_vdst:{} wait_vm_vsrc:{}",
                    attribute.wait_valu,
                    u8::from(attribute.skip_memory_wait)
                )
            }
            _ => Ok(()),
        }
    }
}

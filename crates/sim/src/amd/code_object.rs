//! Loads a kernel from an AMDHSA code object.

use backend_aco::isa::{Generation, Inst, Isa, Op, Target, Wave};
use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSection, ObjectSegment, ObjectSymbol, elf};

use super::descriptor::Descriptor;
use super::error::Error;

/// What a loader would put in device memory.
#[derive(Clone)]
pub(super) struct Code {
    pub image: Vec<u8>,
    /// From the entry point to the end of its section.
    pub code: std::ops::Range<usize>,
}

/// A compute kernel.
#[derive(Clone)]
pub struct Kernel {
    pub(super) descriptor: Descriptor,
    pub(super) image: Vec<u8>,
    /// As in [`Code`].
    pub(super) code: std::ops::Range<usize>,
}

type File<'a> = ElfFile64<'a, LittleEndian>;

fn bad(reason: &str) -> Error {
    Error::CodeObject(reason.to_owned())
}

/// The most bytes that the segments may span.
const MAX_IMAGE_BYTES: u64 = 1 << 28;
const ENTRY_ALIGNMENT: u64 = 256;
const OSABI_AMDHSA: u8 = 64;
/// Of the header's two XNACK bits, this one is set for "on" and "any", and clear for "off".
const XNACK_ON_OR_ANY: u32 = 0x100;
/// RDNA fetches this many cache lines past the one that it executes.
const PREFETCHED_LINES: usize = 3;

fn target_of(file: &File) -> Result<Target, Error> {
    Target::from_elf_flags(file.elf_header().e_flags.get(LittleEndian))
        .ok_or_else(|| bad("it is for an unknown chip"))
}

/// Checks that instruction prefetch finds only `s_code_end` past the code. Loading does not ask for
/// this, as LLVM leaves the padding to the linker or the driver in some of its files.
pub(super) fn check_padding(elf: &[u8]) -> Result<(), Error> {
    let file = File::parse(elf)?;
    let isa = Isa::new(target_of(&file)?, Wave::W64);
    let line = match isa.generation() {
        Generation::Gfx8 | Generation::Gfx9 => return Ok(()),
        Generation::Gfx10 | Generation::Gfx10_3 => 64,
        Generation::Gfx11 | Generation::Gfx12 => 128,
    };
    let end = isa.encode(&Inst::new(Op::s_code_end, &[], &[])).dwords()[0].to_le_bytes();
    let padding = end.repeat(PREFETCHED_LINES * line / end.len());
    for text in file
        .sections()
        .filter(|section| section.kind() == object::SectionKind::Text)
    {
        let code = text.data()?;
        if !code.len().is_multiple_of(line) || !code.ends_with(&padding) {
            return Err(bad(
                "its code does not end with three cache lines of s_code_end",
            ));
        }
    }
    Ok(())
}

impl Kernel {
    /// Loads the kernel of that name, or with `None` the first one.
    pub fn load(code_object: &[u8], name: Option<&str>) -> Result<Self, Error> {
        let file = File::parse(code_object)?;
        let header = file.elf_header();
        if header.e_machine.get(LittleEndian) != elf::EM_AMDGPU
            || header.e_ident.os_abi != OSABI_AMDHSA
            || header.e_type.get(LittleEndian) != elf::ET_DYN
        {
            return Err(bad("it is not a linked AMDHSA file"));
        }
        let target = target_of(&file)?;
        let image = load_segments(&file)?;

        let is_wanted = |symbol: &str| {
            let kernel = symbol.strip_suffix(".kd");
            kernel.is_some() && (name.is_none() || kernel == name)
        };
        let address = file
            .dynamic_symbols()
            .filter(|symbol| symbol.kind() == object::SymbolKind::Data)
            .find(|symbol| symbol.name().is_ok_and(is_wanted))
            .ok_or_else(|| bad("the kernel's descriptor is not among its dynamic symbols"))?
            .address();
        let bytes = image
            .get(address as usize..)
            .and_then(<[u8]>::first_chunk)
            .filter(|_| address.is_multiple_of(Descriptor::BYTES as u64))
            .ok_or_else(|| bad("the descriptor is misaligned or in no segment"))?;
        let mut descriptor = Descriptor::parse(bytes, target)?;
        descriptor.settings.may_replay = header.e_flags.get(LittleEndian) & XNACK_ON_OR_ANY != 0;

        let entry = address.wrapping_add_signed(descriptor.entry_offset);
        let Code { image, code } = Code::new(&file, image, entry)?;
        Ok(Self {
            descriptor,
            image,
            code,
        })
    }

    /// The chip and wave size that it was compiled for.
    pub fn isa(&self) -> Isa {
        self.descriptor.isa
    }
}

impl Code {
    /// Loads a graphics shader, prolog or epilog, whose file names its entry point.
    pub(super) fn load_part(elf: &[u8]) -> Result<Self, Error> {
        let file = File::parse(elf)?;
        Self::new(&file, load_segments(&file)?, file.entry())
    }

    fn new(file: &File, image: Vec<u8>, entry: u64) -> Result<Self, Error> {
        let text = file
            .sections()
            .filter(|section| section.kind() == object::SectionKind::Text)
            .map(|text| text.address()..text.address().saturating_add(text.size()))
            .find(|text| text.contains(&entry) && text.end <= image.len() as u64)
            .filter(|_| entry.is_multiple_of(ENTRY_ALIGNMENT))
            .ok_or_else(|| bad("the entry point is misaligned or not in loaded code"))?;
        Ok(Self {
            image,
            code: entry as usize..text.end as usize,
        })
    }
}

fn load_segments(file: &File) -> Result<Vec<u8>, Error> {
    let mut image = Vec::new();
    for segment in file.segments() {
        let data = segment.data()?;
        let end = segment.address().saturating_add(segment.size());
        if end > MAX_IMAGE_BYTES || data.len() as u64 > segment.size() {
            return Err(bad("a segment is too large"));
        }
        image.resize(image.len().max(end as usize), 0);
        image[segment.address() as usize..][..data.len()].copy_from_slice(data);
    }
    Ok(image)
}

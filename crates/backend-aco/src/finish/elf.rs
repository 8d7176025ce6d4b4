//! ELF files: an AMDHSA code object for a kernel, and the same without a kernel for graphics.

use object::elf::*;
use object::write::StringId;
use object::write::elf::{FileHeader, ProgramHeader, SectionHeader, SectionIndex, Sym, Writer};
use object::{Endianness, U32, pod};

use super::Code;
use super::data::{ALIGNMENT, PAGE};
use super::kernel::{DESCRIPTOR_DWORDS, Kernel};
use crate::isa::{Generation, Inst, Op};

const ELFOSABI_AMDGPU_HSA: u8 = 64;
const CODE_OBJECT_V5: u8 = 3;
const NT_AMDGPU_METADATA: u32 = 32;
const NOTE_NAME: &[u8; 8] = b"AMDGPU\0\0";
const DESCRIPTOR_BYTES: usize = 4 * DESCRIPTOR_DWORDS;

/// The code, and after it enough `s_code_end` that instruction prefetch stays within the section.
fn padded_text(code: &Code) -> Vec<u8> {
    let mut text = code.bytes();
    if code.isa.is_rdna() {
        let line = if code.isa.generation() >= Generation::Gfx11 {
            128
        } else {
            64
        };
        let end = code
            .isa
            .encode(&Inst::new(Op::s_code_end, &[], &[]))
            .dwords()[0]
            .to_le_bytes();
        let padding = text.len().next_multiple_of(line) + 3 * line - text.len();
        text.extend(end.repeat(padding / 4));
    }
    text
}

/// Where a section lies.
#[derive(Clone, Copy)]
struct Place {
    offset: usize,
    size: usize,
    /// What its address has more than its offset. Segments with different rights share no page.
    shift: usize,
}

impl Place {
    fn reserve(writer: &mut Writer, size: usize, alignment: usize, shift: usize) -> Self {
        Self {
            offset: writer.reserve(size, alignment),
            size,
            shift,
        }
    }

    fn address(self) -> u64 {
        (self.offset + self.shift) as u64
    }

    fn segment(self, p_type: u32, p_flags: u32, alignment: usize) -> ProgramHeader {
        ProgramHeader {
            p_type,
            p_flags,
            p_offset: self.offset as u64,
            p_vaddr: self.address(),
            p_paddr: self.address(),
            p_filesz: self.size as u64,
            p_memsz: self.size as u64,
            p_align: alignment as u64,
        }
    }

    fn section(self, name: StringId, sh_type: u32, flags: u32, alignment: usize) -> SectionHeader {
        SectionHeader {
            name: Some(name),
            sh_type,
            sh_flags: (SHF_ALLOC | flags).into(),
            sh_addr: self.address(),
            sh_offset: self.offset as u64,
            sh_size: self.size as u64,
            sh_link: 0,
            sh_info: 0,
            sh_addralign: alignment as u64,
            sh_entsize: 0,
        }
    }

    fn symbol(self, name: StringId, kind: u8, section: SectionIndex) -> Sym {
        Sym {
            name: Some(name),
            section: Some(section),
            st_info: STB_GLOBAL << 4 | kind,
            st_other: STV_PROTECTED,
            st_shndx: 0,
            st_value: self.address(),
            st_size: self.size as u64,
        }
    }

    fn write(self, writer: &mut Writer, bytes: &[u8]) {
        writer.pad_until(self.offset);
        writer.write(bytes);
    }
}

fn note(metadata: &[u8]) -> Vec<u8> {
    let word = |value: usize| U32::new(Endianness::Little, value as u32);
    let header = NoteHeader64 {
        n_namesz: word(NOTE_NAME.len() - 1),
        n_descsz: word(metadata.len()),
        n_type: word(NT_AMDGPU_METADATA as usize),
    };
    let mut note = [pod::bytes_of(&header), NOTE_NAME, metadata].concat();
    note.resize(note.len().next_multiple_of(4), 0);
    note
}

/// An AMDHSA version 5 code object: a shared object with the kernel, its descriptor and metadata.
pub fn code_object(code: &Code, kernel: &Kernel) -> Vec<u8> {
    shared_object(code, &kernel.name, Some(kernel))
}

/// A shared object whose entry point, `name`, is the start of `.text`.
pub fn graphics_object(code: &Code, name: &str) -> Vec<u8> {
    shared_object(code, name, None)
}

fn shared_object(code: &Code, name: &str, kernel: Option<&Kernel>) -> Vec<u8> {
    let descriptor_name = format!("{name}.kd");
    let names = &[name.as_bytes(), descriptor_name.as_bytes()][..1 + usize::from(kernel.is_some())];
    let note_bytes = kernel.map_or(Vec::new(), |kernel| {
        note(&kernel.metadata(code, &descriptor_name))
    });
    let text_bytes = padded_text(code);
    let mut file = Vec::new();
    let writer = &mut Writer::new(Endianness::Little, true, &mut file);

    writer.reserve_null_section_index();
    let [
        (note_name, _),
        (rodata_name, rodata_index),
        (data_name, _),
        (text_name, text_index),
    ] = [".note", ".rodata", ".rodata.constants", ".text"].map(|name| {
        (
            writer.add_section_name(name.as_bytes()),
            writer.reserve_section_index(),
        )
    });
    writer.reserve_dynsym_section_index();
    writer.reserve_hash_section_index();
    writer.reserve_dynstr_section_index();
    writer.reserve_dynamic_section_index();
    writer.reserve_symtab_section_index();
    writer.reserve_strtab_section_index();
    writer.reserve_shstrtab_section_index();
    writer.reserve_null_dynamic_symbol_index();
    writer.reserve_null_symbol_index();
    let (mut dynamic_names, mut static_names) = (Vec::new(), Vec::new());
    for name in names {
        writer.reserve_dynamic_symbol_index();
        writer.reserve_symbol_index(None);
        dynamic_names.push(writer.add_dynamic_string(name));
        static_names.push(writer.add_string(name));
    }

    const TAGS: usize = 6;
    let symbol_count = 1 + names.len() as u32;
    writer.reserve_file_header();
    writer.reserve_program_headers(5);
    let note = Place::reserve(writer, note_bytes.len(), 4, 0);
    let dynsym = writer.reserve_dynsym() as u64;
    let hash = writer.reserve_hash(1, symbol_count) as u64;
    let dynstr = writer.reserve_dynstr() as u64;
    let descriptor = Place::reserve(
        writer,
        kernel.map_or(0, |_| DESCRIPTOR_BYTES),
        DESCRIPTOR_BYTES,
        0,
    );
    let data = Place::reserve(
        writer,
        code.constant_data.len(),
        if code.constant_data.is_empty() {
            1
        } else {
            ALIGNMENT
        },
        0,
    );
    let text = Place::reserve(writer, text_bytes.len(), ALIGNMENT, PAGE);
    let dynamic = Place {
        offset: writer.reserve_dynamic(TAGS),
        size: TAGS * size_of::<Dyn64<Endianness>>(),
        shift: 2 * PAGE,
    };
    writer.reserve_symtab();
    writer.reserve_strtab();
    writer.reserve_shstrtab();
    writer.reserve_section_headers();

    let function = Place {
        size: code.statistics.code_bytes as usize,
        ..text
    };
    let symbols = |names: Vec<StringId>| {
        let all = [
            (STT_FUNC, text_index, function),
            (STT_OBJECT, rodata_index, descriptor),
        ];
        names
            .into_iter()
            .zip(all)
            .map(|(name, (kind, section, place))| place.symbol(name, kind, section))
    };
    let header = FileHeader {
        os_abi: ELFOSABI_AMDGPU_HSA,
        abi_version: CODE_OBJECT_V5,
        e_type: ET_DYN,
        e_machine: EM_AMDGPU,
        e_entry: if kernel.is_some() { 0 } else { text.address() },
        e_flags: code.isa.target.elf_flags(),
    };
    writer.write_file_header(&header).expect("a vector grows");
    writer.write_align_program_headers();
    let read_only = Place {
        offset: 0,
        size: data.offset + data.size,
        shift: 0,
    };
    writer.write_program_header(&read_only.segment(PT_LOAD, PF_R, PAGE));
    writer.write_program_header(&text.segment(PT_LOAD, PF_R | PF_X, PAGE));
    writer.write_program_header(&dynamic.segment(PT_LOAD, PF_R | PF_W, PAGE));
    writer.write_program_header(&dynamic.segment(PT_DYNAMIC, PF_R | PF_W, 8));
    writer.write_program_header(&note.segment(PT_NOTE, PF_R, 4));
    note.write(writer, &note_bytes);
    writer.write_null_dynamic_symbol();
    symbols(dynamic_names).for_each(|symbol| writer.write_dynamic_symbol(&symbol));
    writer.write_hash(1, symbol_count, |index| {
        Some(object::elf::hash(
            names.get(index.checked_sub(1)? as usize)?,
        ))
    });
    writer.write_dynstr();
    if let Some(kernel) = kernel {
        let dwords = kernel.descriptor(code, (text.address() - descriptor.address()) as u32);
        descriptor.write(writer, dwords.map(u32::to_le_bytes).as_flattened());
    }
    data.write(writer, &code.constant_data);
    text.write(writer, &text_bytes);
    writer.write_align_dynamic();
    let tags: [_; TAGS] = [
        (DT_SYMTAB, dynsym),
        (DT_SYMENT, size_of::<Sym64<Endianness>>() as u64),
        (DT_STRTAB, dynstr),
        (DT_STRSZ, writer.dynstr_len() as u64),
        (DT_HASH, hash),
        (DT_NULL, 0),
    ];
    tags.into_iter()
        .for_each(|(tag, value)| writer.write_dynamic(tag, value));
    writer.write_null_symbol();
    symbols(static_names).for_each(|symbol| writer.write_symbol(&symbol));
    writer.write_strtab();
    writer.write_shstrtab();

    writer.write_null_section_header();
    writer.write_section_header(&note.section(note_name, SHT_NOTE, 0, 4));
    writer.write_section_header(&descriptor.section(
        rodata_name,
        SHT_PROGBITS,
        0,
        DESCRIPTOR_BYTES,
    ));
    writer.write_section_header(&data.section(data_name, SHT_PROGBITS, 0, 16));
    writer.write_section_header(&text.section(text_name, SHT_PROGBITS, SHF_EXECINSTR, ALIGNMENT));
    writer.write_dynsym_section_header(dynsym, 1);
    writer.write_hash_section_header(hash);
    writer.write_dynstr_section_header(dynstr);
    writer.write_dynamic_section_header(dynamic.address());
    writer.write_symtab_section_header(1);
    writer.write_strtab_section_header();
    writer.write_shstrtab_section_header();
    file
}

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
/// RDNA fetches this many cache lines past the one that it executes.
const PREFETCHED_LINES: usize = 3;

/// The size of the code with enough `s_code_end` that instruction prefetch stays within the section.
fn padded_bytes(code: &Code) -> usize {
    let bytes = size_of_val(code.dwords());
    let line = match code.isa.generation() {
        Generation::Gfx8 | Generation::Gfx9 => return bytes,
        Generation::Gfx10 | Generation::Gfx10_3 => 64,
        Generation::Gfx11 | Generation::Gfx12 => 128,
    };
    bytes.next_multiple_of(line) + PREFETCHED_LINES * line
}

fn padded_text(code: &Code) -> Vec<u8> {
    let mut dwords = Vec::with_capacity(padded_bytes(code) / 4);
    dwords.extend(code.dwords().iter().map(|dword| dword.to_le_bytes()));
    if code.isa.is_rdna() {
        let end = code.isa.encode(&Inst::new(Op::s_code_end, &[], &[]));
        dwords.resize(padded_bytes(code) / 4, end.dwords()[0].to_le_bytes());
    }
    dwords.into_flattened()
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
    let names = [name, &descriptor_name].map(str::as_bytes);
    let contents = Contents {
        code,
        kernel,
        names: &names[..1 + usize::from(kernel.is_some())],
        note: kernel.map_or(Vec::new(), |kernel| {
            note(&kernel.metadata(code, &descriptor_name))
        }),
    };
    let mut file = Vec::new();
    let writer = &mut Writer::new(Endianness::Little, true, &mut file);
    let names = Names::reserve(writer, contents.names);
    let layout = Layout::reserve(writer, &contents);
    layout.write_headers(writer, &contents);
    layout.write_sections(writer, &contents, &names);
    layout.write_section_headers(writer, &names);
    file
}

struct Contents<'a> {
    code: &'a Code,
    kernel: Option<&'a Kernel>,
    /// The symbols: the function, and a kernel's descriptor.
    names: &'a [&'a [u8]],
    note: Vec<u8>,
}

/// The names and indices of the sections and symbols.
struct Names {
    /// Those of [`Layout`]'s `note`, `descriptor`, `data` and `text`.
    sections: [(StringId, SectionIndex); 4],
    /// Each symbol's name in the dynamic table, and in the static one.
    symbols: Vec<[StringId; 2]>,
}

impl Names {
    fn reserve<'a>(writer: &mut Writer<'a>, symbols: &[&'a [u8]]) -> Self {
        writer.reserve_null_section_index();
        let sections = [".note", ".rodata", ".rodata.constants", ".text"].map(|name| {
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
        let symbols = symbols.iter().map(|name| {
            writer.reserve_dynamic_symbol_index();
            writer.reserve_symbol_index(None);
            [writer.add_dynamic_string(name), writer.add_string(name)]
        });
        Self {
            sections,
            symbols: symbols.collect(),
        }
    }
}

const SEGMENTS: u32 = 5;
const DYNAMIC_TAGS: usize = 6;

/// Where everything that is loaded lies, in the file's order.
struct Layout {
    note: Place,
    dynsym: u64,
    hash: u64,
    dynstr: u64,
    descriptor: Place,
    data: Place,
    text: Place,
    dynamic: Place,
}

impl Layout {
    fn reserve(writer: &mut Writer, contents: &Contents) -> Self {
        let descriptor_bytes = contents.kernel.map_or(0, |_| DESCRIPTOR_BYTES);
        let data_bytes = contents.code.constant_data.len();
        let data_alignment = if data_bytes == 0 { 1 } else { ALIGNMENT };
        writer.reserve_file_header();
        writer.reserve_program_headers(SEGMENTS);
        let layout = Self {
            note: Place::reserve(writer, contents.note.len(), 4, 0),
            dynsym: writer.reserve_dynsym() as u64,
            hash: writer.reserve_hash(1, 1 + contents.names.len() as u32) as u64,
            dynstr: writer.reserve_dynstr() as u64,
            descriptor: Place::reserve(writer, descriptor_bytes, DESCRIPTOR_BYTES, 0),
            data: Place::reserve(writer, data_bytes, data_alignment, 0),
            text: Place::reserve(writer, padded_bytes(contents.code), ALIGNMENT, PAGE),
            dynamic: Place {
                offset: writer.reserve_dynamic(DYNAMIC_TAGS),
                size: DYNAMIC_TAGS * size_of::<Dyn64<Endianness>>(),
                shift: 2 * PAGE,
            },
        };
        writer.reserve_symtab();
        writer.reserve_strtab();
        writer.reserve_shstrtab();
        writer.reserve_section_headers();
        layout
    }

    fn write_headers(&self, writer: &mut Writer, contents: &Contents) {
        let header = FileHeader {
            os_abi: ELFOSABI_AMDGPU_HSA,
            abi_version: CODE_OBJECT_V5,
            e_type: ET_DYN,
            e_machine: EM_AMDGPU,
            e_entry: contents.kernel.map_or(self.text.address(), |_| 0),
            e_flags: contents.code.isa.target.elf_flags(),
        };
        writer.write_file_header(&header).expect("a vector grows");
        writer.write_align_program_headers();
        let read_only = Place {
            offset: 0,
            size: self.data.offset + self.data.size,
            shift: 0,
        };
        writer.write_program_header(&read_only.segment(PT_LOAD, PF_R, PAGE));
        writer.write_program_header(&self.text.segment(PT_LOAD, PF_R | PF_X, PAGE));
        writer.write_program_header(&self.dynamic.segment(PT_LOAD, PF_R | PF_W, PAGE));
        writer.write_program_header(&self.dynamic.segment(PT_DYNAMIC, PF_R | PF_W, 8));
        writer.write_program_header(&self.note.segment(PT_NOTE, PF_R, 4));
    }

    fn write_sections(&self, writer: &mut Writer, contents: &Contents, names: &Names) {
        let Contents { code, kernel, .. } = *contents;
        let [_, (_, rodata), _, (_, text)] = names.sections;
        let function = Place {
            size: size_of_val(code.dwords()),
            ..self.text
        };
        let meanings = [
            (function, STT_FUNC, text),
            (self.descriptor, STT_OBJECT, rodata),
        ];
        let symbols = |table: usize| {
            let named = names.symbols.iter().zip(meanings);
            named
                .map(move |(name, (place, kind, section))| place.symbol(name[table], kind, section))
        };

        self.note.write(writer, &contents.note);
        writer.write_null_dynamic_symbol();
        symbols(0).for_each(|symbol| writer.write_dynamic_symbol(&symbol));
        writer.write_hash(1, 1 + contents.names.len() as u32, |index| {
            Some(hash(contents.names.get(index.checked_sub(1)? as usize)?))
        });
        writer.write_dynstr();
        if let Some(kernel) = kernel {
            let entry_offset = self.text.address() - self.descriptor.address();
            let dwords = kernel.descriptor(code, entry_offset as u32);
            self.descriptor
                .write(writer, dwords.map(u32::to_le_bytes).as_flattened());
        }
        self.data.write(writer, &code.constant_data);
        self.text.write(writer, &padded_text(code));
        self.write_dynamic(writer);
        writer.write_null_symbol();
        symbols(1).for_each(|symbol| writer.write_symbol(&symbol));
        writer.write_strtab();
        writer.write_shstrtab();
    }

    fn write_dynamic(&self, writer: &mut Writer) {
        let tags: [_; DYNAMIC_TAGS] = [
            (DT_SYMTAB, self.dynsym),
            (DT_SYMENT, size_of::<Sym64<Endianness>>() as u64),
            (DT_STRTAB, self.dynstr),
            (DT_STRSZ, writer.dynstr_len() as u64),
            (DT_HASH, self.hash),
            (DT_NULL, 0),
        ];
        writer.write_align_dynamic();
        for (tag, value) in tags {
            writer.write_dynamic(tag, value);
        }
    }

    fn write_section_headers(&self, writer: &mut Writer, names: &Names) {
        let [note, rodata, data, text] = names.sections.map(|(name, _)| name);
        writer.write_null_section_header();
        writer.write_section_header(&self.note.section(note, SHT_NOTE, 0, 4));
        writer.write_section_header(&self.descriptor.section(
            rodata,
            SHT_PROGBITS,
            0,
            DESCRIPTOR_BYTES,
        ));
        writer.write_section_header(&self.data.section(data, SHT_PROGBITS, 0, 16));
        writer.write_section_header(&self.text.section(
            text,
            SHT_PROGBITS,
            SHF_EXECINSTR,
            ALIGNMENT,
        ));
        writer.write_dynsym_section_header(self.dynsym, 1);
        writer.write_hash_section_header(self.hash);
        writer.write_dynstr_section_header(self.dynstr);
        writer.write_dynamic_section_header(self.dynamic.address());
        writer.write_symtab_section_header(1);
        writer.write_strtab_section_header();
        writer.write_shstrtab_section_header();
    }
}

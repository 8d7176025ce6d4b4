//! Prints files of G13 machine code: `cargo run -p backend-agx --example disassemble FILE.bin...`

use backend_agx::isa;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    for path in std::env::args_os().skip(1) {
        for (bytes, instruction) in isa::decode_all(&std::fs::read(path)?)? {
            println!("{:4x}: {instruction}", bytes.start);
        }
    }
    Ok(())
}

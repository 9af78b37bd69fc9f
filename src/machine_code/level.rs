//! The level of x86-64 that a file's instructions belong to.

use iced_x86::{CpuidFeature, Decoder, DecoderOptions, Instruction, Mnemonic};
use object::read::elf::{FileHeader, SectionHeader};
use object::{Endianness, elf};

pub struct Extensions {
    /// From 2 to 4.
    pub level: u32,
    /// The first instruction of that level.
    pub example: String,
    /// The file has a `cpuid`, and so may use them only where they exist.
    pub asks_processor: bool,
}

/// `None` for a file that keeps to the first level, or is for another machine.
pub fn extensions(data: &[u8]) -> Option<Extensions> {
    let header = elf::FileHeader64::<Endianness>::parse(data).ok()?;
    let endian = header.endian().ok().filter(|&endian| header.e_machine(endian) == elf::EM_X86_64)?;
    let sections = header.section_headers(endian, data).ok()?.iter();
    let (mut level, mut example, mut asks_processor) = (1, Mnemonic::INVALID, false);
    let (mut instruction, mut unread) = (Instruction::default(), data.len());
    for code in sections.filter(|it| it.sh_flags(endian).contains(elf::SHF_EXECINSTR)) {
        // Sections of a damaged file may overlap without end.
        let code = code.data(endian, data).ok()?;
        unread = unread.checked_sub(code.len())?;
        let mut decoder = Decoder::new(64, code, DecoderOptions::NONE);
        while decoder.can_decode() {
            decoder.decode_out(&mut instruction);
            asks_processor |= instruction.mnemonic() == Mnemonic::Cpuid;
            let its_level = level_of(&instruction);
            if its_level > level {
                (level, example) = (its_level, instruction.mnemonic());
            }
        }
    }
    (level > 1).then(|| Extensions { level, example: format!("{example:?}").to_lowercase(), asks_processor })
}

fn level_of(instruction: &Instruction) -> u32 {
    use CpuidFeature::*;
    let level = |feature: &CpuidFeature| match feature {
        // Compilers write `rep bsf` for any processor, and that is `tzcnt`.
        BMI1 if instruction.mnemonic() == Mnemonic::Tzcnt => 1,
        CMPXCHG16B | POPCNT | SSE3 | SSSE3 | SSE4_1 | SSE4_2 => 2,
        AVX | AVX2 | BMI1 | BMI2 | F16C | FMA | LZCNT | MOVBE => 3,
        AVX512F | AVX512BW | AVX512CD | AVX512DQ | AVX512VL => 4,
        _ => 1,
    };
    instruction.cpuid_features().iter().map(level).max().unwrap_or(1)
}

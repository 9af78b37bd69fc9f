//! The entries of a file's procedure linkage tables, by the functions that they jump to.

use foldhash::HashMap;
use object::read::elf::{FileHeader, Rel, Rela, SectionHeader, Sym};
use object::{Endianness, SymbolIndex, elf};

use super::Unreadable;
use super::elf::{header, with_class};

pub struct Stub {
    /// Such as `puts@plt`.
    pub name: Vec<u8>,
    pub address: u64,
    pub size: u64,
    pub is_weak: bool,
}

/// Those of x86 and AArch64. Other machines give none.
pub fn stubs(data: &[u8]) -> Result<Vec<Stub>, Unreadable> {
    with_class!(read(data))
}

fn read<Elf: FileHeader<Endian = Endianness>>(data: &[u8]) -> Result<Vec<Stub>, Unreadable> {
    let (header, endian) = header::<Elf>(data)?;
    let sections = header.sections(endian, data)?;
    let symbols = sections.symbols(endian, data, elf::SHT_DYNSYM)?;
    let named = |name: &str| sections.section_by_name(endian, name.as_bytes()).map(|it| it.1);
    // The symbol and the addend of each slot that the loader fills in.
    let mut slots: HashMap<u64, (u32, i64)> = HashMap::default();
    for table in [".rela.dyn", ".rela.plt", ".rel.dyn", ".rel.plt"].into_iter().filter_map(named) {
        let (with, without) = (table.rela(endian, data)?.map(|it| it.0), table.rel(endian, data)?.map(|it| it.0));
        for it in with.unwrap_or_default() {
            slots.insert(it.r_offset(endian).into(), (it.r_sym(endian, false), it.r_addend(endian).into()));
        }
        slots.extend(without.unwrap_or_default().iter().map(|it| (it.r_offset(endian).into(), (it.r_sym(endian), 0))));
    }
    let got = named(".got.plt").or(named(".got")).map_or(0, |it| it.sh_addr(endian).into());
    let mut stubs = Vec::new();
    for name in [".plt", ".plt.got", ".plt.sec"].into_iter().filter(|_| !symbols.is_empty()) {
        let Some(section) = named(name) else { continue };
        let (code, start): (_, u64) = (section.data(endian, data)?, section.sh_addr(endian).into());
        let machine = header.e_machine(endian);
        let size = match machine {
            elf::EM_AARCH64 => 4,
            _ if name == ".plt.got" && !code.starts_with(ENDBR) => 8,
            _ => 16,
        };
        for at in (0..code.len()).step_by(size) {
            let address = start.wrapping_add(at as u64);
            let slot = match machine {
                elf::EM_X86_64 => x86_slot(&code[at..], Some(address), got),
                elf::EM_386 => x86_slot(&code[at..], None, got),
                elf::EM_AARCH64 => aarch64_slot(&code[at..], address),
                _ => None,
            };
            let Some(&(index, addend)) = slot.and_then(|slot| slots.get(&slot)) else { continue };
            let symbol = (index != 0).then(|| symbols.symbol(SymbolIndex(index as usize))).transpose()?;
            let target = symbol.map_or(Ok(&b"*ABS*"[..]), |it| symbols.symbol_name(endian, it))?;
            let offset = if addend == 0 { String::new() } else { format!("+{addend:#x}") };
            let is_marked = machine == elf::EM_AARCH64 && code[..at].ends_with(&BTI_C.to_le_bytes());
            stubs.push(Stub {
                name: [target, offset.as_bytes(), b"@plt"].concat(),
                address: address.wrapping_sub(if is_marked { 4 } else { 0 }),
                size: if size == 4 { 16 } else { size as u64 },
                is_weak: symbol.is_some_and(|it| it.is_weak()),
            });
        }
    }
    Ok(stubs)
}

/// How `endbr32` and `endbr64` start.
const ENDBR: &[u8] = &[0xf3, 0x0f, 0x1e];
const BTI_C: u32 = 0xd503_245f;

/// The slot of `jmp *slot`. On x86-64 it is relative to the code's `address`.
fn x86_slot(code: &[u8], address: Option<u64>, got: u64) -> Option<u64> {
    const BND: u8 = 0xf2;
    let mut start = if code.starts_with(ENDBR) { 4 } else { 0 };
    start += usize::from(code.get(start) == Some(&BND));
    let (jump, rest) = code.get(start..)?.split_first_chunk()?;
    let distance = i32::from_le_bytes(*rest.first_chunk()?);
    match (jump, address) {
        ([0xff, 0x25], Some(address)) => Some(address.wrapping_add_signed(start as i64 + 6 + i64::from(distance))),
        ([0xff, 0x25], None) => Some((distance as u32).into()),
        ([0xff, 0xa3], None) => Some(got.wrapping_add_signed(distance.into())),
        _ => None,
    }
}

/// The slot of `adrp x16, page` and `ldr x17, [x16, offset]`.
fn aarch64_slot(code: &[u8], address: u64) -> Option<u64> {
    let word = |at: usize| Some(u32::from_le_bytes(*code.get(at..)?.first_chunk()?));
    let adrp = word(0).filter(|it| it & 0x9f00_001f == 0x9000_0010)?;
    let ldr = word(4).filter(|it| it & 0xffc0_03ff == 0xf940_0211)?;
    let pages = ((adrp >> 3 & 0x1f_fffc | adrp >> 29 & 3) << 11) as i32 >> 11;
    Some((address & !0xfff).wrapping_add_signed((i64::from(pages) << 12) + i64::from(ldr >> 10 & 0xfff) * 8))
}

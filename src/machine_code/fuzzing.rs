//! Wraps bare code in objects, so that a fuzzer's time goes into instructions and not into headers.

use bstr::ByteSlice;

/// Two `hlt`s, which no compiler emits.
const BETWEEN_FUNCTIONS: &[u8] = b"\xf4\xf4";
const MOST_FUNCTIONS: usize = 8;

/// Two objects with the same code, each of which refers to the other's functions and variable.
pub fn objects(code: &[u8]) -> [Vec<u8>; 2] {
    [object(code, ["f", "g"], b"GCC: 12\0"), object(code, ["g", "f"], b"clang\0")]
}

/// Little-endian numbers, each with its width in bytes.
fn packed(fields: &[(usize, usize)]) -> Vec<u8> {
    fields.iter().flat_map(|&(value, bytes)| (value as u64).to_le_bytes().into_iter().take(bytes)).collect()
}

fn object(code: &[u8], [own, other]: [&str; 2], comment: &[u8]) -> Vec<u8> {
    let (mut names, mut symbols) = (b"\0.comment\0".to_vec(), vec![0; 24]);
    let mut add = |name: String, info, section, value, size| {
        symbols.extend(packed(&[(names.len(), 4), (info, 2), (section, 2), (value, 8), (size, 8)]));
        names.extend(name.bytes().chain([0]));
    };
    let functions: Vec<_> = code.splitn_str(MOST_FUNCTIONS, BETWEEN_FUNCTIONS).collect();
    (0..functions.len()).for_each(|number| add(format!("{other}{number}"), 0x10, 0, 0, 0));
    add(format!("{other}_data"), 0x10, 0, 0, 0);
    add(format!("{own}_data"), 0x11, 5, 0, 4);
    let mut start = 0;
    for (number, function) in functions.iter().enumerate() {
        add(format!("{own}{number}"), 0x12, 1, start, function.len());
        start += function.len() + BETWEEN_FUNCTIONS.len();
    }
    // As in a compiler's output, a field of zeros is one that has a relocation.
    let relocation = |(at, bytes): (usize, &[u8])| {
        let (symbol, kind) = match *bytes {
            [0xe8 | 0xe9, 0, 0, 0, 0] => (1 + at % functions.len(), 4),
            [operand, 0, 0, 0, 0] if operand & 0xc7 == 5 => (1 + functions.len(), [2, 42][at % 2]),
            _ => return None,
        };
        Some(packed(&[(at + 1, 8), (kind, 4), (symbol, 4), (-4_isize as usize, 8)]))
    };
    let relocations: Vec<u8> = code.windows(5).enumerate().filter_map(relocation).flatten().collect();
    // Each has its name, type, flags, link, info and size of an entry.
    let sections: [(&[u8], _); 5] = [
        (code, [0, 1, 6, 0, 0, 0]),
        (&symbols, [0, 2, 0, 3, 1, 24]),
        (&names, [0, 3, 0, 0, 0, 0]),
        (&relocations, [0, 4, 0, 2, 1, 24]),
        (comment, [1, 1, 0, 0, 0, 0]),
    ];
    let mut file = b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0".to_vec();
    file.extend(packed(&[(1, 2), (62, 2), (1, 4), (0, 8), (0, 8), (64, 8), (0, 4), (64, 6), (64, 2), (6, 2), (3, 2)]));
    file.extend([0; 64]);
    let mut offset = 64 * (2 + sections.len());
    for (contents, [name, kind, flags, link, info, entry]) in sections {
        file.extend(packed(&[(name, 4), (kind, 4), (flags, 8), (0, 8), (offset, 8), (contents.len(), 8)]));
        file.extend(packed(&[(link, 4), (info, 4), (1, 8), (entry, 8)]));
        offset += contents.len();
    }
    file.extend(sections.iter().flat_map(|(contents, _)| *contents));
    file
}

//! What the fields of a node add up to: a name, a value, a size, a place in the source.

use bstr::{BStr, ByteSlice};

use super::{Function, Node};

/// GCC gives only the base name of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position<'dump> {
    pub file: &'dump BStr,
    pub line: u32,
}

/// Kinds that always have operands, of which some versions of GCC dump none.
const DUMPED_BARE: [&str; 7] =
    ["decl_expr", "asm_expr", "truth_and_expr", "truth_or_expr", "truth_xor_expr", "annotate_expr", "obj_type_ref"];

impl<'dump> Node<'dump> {
    pub fn is_type(self) -> bool {
        self.kind().ends_with("_type")
    }

    pub fn is_declaration(self) -> bool {
        self.kind().ends_with("_decl")
    }

    /// The name of an identifier, a declaration or a type.
    pub fn name(self) -> Option<&'dump BStr> {
        // A type's name is a `type_decl`, whose name is an identifier.
        let mut chain = std::iter::successors(Some(self), |node| node.child("name")).take(3);
        chain.find(|node| node.kind() == "identifier_node")?.text("strg")
    }

    /// A declaration's name in the object file, where GCC has chosen it already.
    pub fn symbol(self) -> Option<&'dump BStr> {
        self.child("mngl")?.name()
    }

    /// Where a declaration stands; `None` for one that is built in.
    pub fn position(self) -> Option<Position<'dump>> {
        let (file, line) = self.text("srcp")?.rsplit_once_str(":")?;
        let line = line.to_str().ok()?.parse().ok().filter(|&line| line > 0)?;
        Some(Position { file: file.as_bstr(), line })
    }

    /// An `integer_cst` as GCC prints it: signed, whatever its type. The widest wrap round.
    pub fn integer(self) -> Option<i128> {
        if let Some(text) = self.text("int") {
            let text = text.to_str().ok()?;
            let (sign, digits) = text.strip_prefix('-').map_or((1, text), |digits| (-1, digits));
            let size = match digits.strip_prefix("0x") {
                // Past 128 bits there may only be a sign's worth of leading digits.
                Some(hex) => {
                    let (excess, low) = hex.split_at_checked(hex.len().saturating_sub(32))?;
                    let is_sign = |digit| excess.bytes().all(|byte| byte == digit);
                    u128::from_str_radix(low, 16).ok().filter(|_| is_sign(b'0') || is_sign(b'f'))?
                }
                None => digits.parse().ok()?,
            };
            return Some((size as i128).wrapping_mul(sign));
        }
        // Up to GCC 4.9: two halves, the high one only where it is not 0.
        let low: i128 = self.number("low")?;
        Some(match self.number::<i64>("high") {
            Some(high) => i128::from(high) << 64 | i128::from(low as u64),
            None => i128::from(low as u64),
        })
    }

    /// The size of a type or a variable, if it is a constant.
    pub fn bytes(self) -> Option<u64> {
        u64::try_from(self.child("size")?.integer()?).ok().map(|bits| bits / 8)
    }

    /// What a pointer or reference type leads to.
    pub fn target(self) -> Option<Self> {
        self.child("ptd").or_else(|| self.child("refd"))
    }

    /// True where the node has operands that are not in the dump, so that calls may be missing too.
    pub fn omits_operands(self) -> bool {
        let kind = self.kind();
        (DUMPED_BARE.contains(&kind) || kind.starts_with("omp_") || kind.starts_with("oacc_"))
            && self.references().all(|(key, _)| key == "type")
    }
}

impl<'dump> Function<'dump> {
    pub fn is_fortran(self) -> bool {
        self.root().kind() == "function_decl"
    }

    /// True for the graph of `-fdump-lang-raw`, where declarations are chained and have their bodies.
    pub fn is_whole_file(self) -> bool {
        self.root().kind() == "namespace_decl"
    }

    /// The two parts of `;; Function NAME (SYMBOL)`.
    fn heading(self) -> Option<(&'dump [u8], &'dump [u8])> {
        let line = self.header().lines().rev().find_map(|line| line.strip_prefix(b";; Function "))?.trim_ascii_end();
        Some(line.strip_suffix(b")").and_then(|line| line.rsplit_once_str(" (")).unwrap_or((line, b"null")))
    }

    /// A plain name in C and Fortran, a whole declaration in C++. `-fdump-lang-raw` has `::`.
    pub fn name(self) -> &'dump BStr {
        let declared = || self.root().name().filter(|_| self.root().is_declaration());
        declared().or(self.heading().map(|(name, _)| name.as_bstr())).unwrap_or("(unnamed)".into())
    }

    pub fn symbol(self) -> Option<&'dump BStr> {
        let in_heading = self.heading().map(|(_, symbol)| symbol.as_bstr()).filter(|&symbol| symbol != "null");
        in_heading.or_else(|| self.root().symbol())
    }
}

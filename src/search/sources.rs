//! Finds names in source text.
//!
//! This is no parser. What it finds either decorates a finding that the symbols have already
//! proved, or names a file to compile, whose object then decides.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use foldhash::HashSet;
use rayon::prelude::*;

use crate::binary::store;
use crate::toolchain::driver::Language;

const MAX_SOURCE_SIZE: usize = 8 << 20;
const MAX_MENTIONS_IN_FILE: usize = 2000;
/// No declaration is longer than this on either side of its name.
const REACH: usize = 2000;

#[derive(Clone, Debug)]
pub struct Mention {
    pub path: PathBuf,
    pub name: String,
    pub line: u64,
    pub text: String,
    /// The start of the statement, up to the name.
    pub lead: String,
    pub is_definition: bool,
}

impl Mention {
    pub fn is_led_by(&self, keyword: &str) -> bool {
        self.lead.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word.trim_matches('_') == keyword)
    }

    pub fn is_in_header(&self) -> bool {
        Language::of_file(&self.path).is_none()
    }
}

/// Where the names stand in these files. Fortran is matched in lower case.
pub fn mentions(paths: &[&PathBuf], names: &HashSet<String>) -> Vec<Mention> {
    let in_file = |path: &&PathBuf| match store::map(path) {
        Ok(text) if text.len() <= MAX_SOURCE_SIZE => scan(path, &text, names),
        _ => Vec::new(),
    };
    paths.par_iter().flat_map_iter(in_file).collect()
}

/// The first virtual function that a class declares without a body, given where the class begins.
pub fn first_virtual_without_body(class: &Mention) -> Option<Mention> {
    let code = without_comments(&store::map(&class.path).ok()?);
    let mut depth = 0;
    for (index, line) in code.lines().enumerate().skip(class.line as usize - 1) {
        let text = line.to_str_lossy();
        for statement in text.split_inclusive([';', '{', '}']) {
            let is_virtual = statement.contains("virtual ") || statement.contains(" override");
            let after_parameters = statement.rsplit(')').next().unwrap_or_default();
            if depth == 1 && is_virtual && statement.ends_with(';') && !after_parameters.contains('=') {
                let head = statement.split('(').next()?.trim_end();
                let name = head.rsplit([' ', '*', '&', '\t']).next()?.to_owned();
                return Some(Mention { name, line: index as u64 + 1, text: text.clone().into(), ..class.clone() });
            }
            depth += i32::from(statement.ends_with('{')) - i32::from(statement.ends_with('}'));
            if depth == 0 && statement.ends_with('}') {
                return None;
            }
        }
    }
    None
}

/// The innermost `#if` around a line, unless that is only the file's include guard.
pub fn enclosing_condition(path: &Path, line: u64) -> Option<String> {
    let text = store::map(path).ok()?;
    let mut open: Vec<Option<String>> = Vec::new();
    for line in text.lines().take(usize::try_from(line).ok()?).map(<[u8]>::trim).filter(|line| line.starts_with(b"#")) {
        let words: Vec<_> = line[1..].fields().collect();
        match words[..] {
            [b"if" | b"ifdef" | b"ifndef", ..] => open.push(Some(line.to_str_lossy().into())),
            [b"endif", ..] => _ = open.pop(),
            [b"define", name, ..] => {
                _ = open.last_mut().and_then(|last| last.take_if(|condition| condition.as_bytes().contains_str(name)))
            }
            _ => {}
        }
    }
    open.into_iter().flatten().last()
}

/// The Fortran module that a mention stands in.
pub fn enclosing_module(mention: &Mention) -> Option<String> {
    let text = store::map(&mention.path).ok()?.to_ascii_lowercase();
    let mut module = None;
    for line in text.lines().take(usize::try_from(mention.line).ok()?) {
        match line.split_str("!").next()?.fields().collect::<Vec<_>>()[..] {
            [b"module", name] => module = Some(name),
            [b"end", b"module", ..] | [b"endmodule" | b"program", ..] => module = None,
            _ => {}
        }
    }
    Some(module?.to_str_lossy().into())
}

pub fn is_in_unnamed_namespace(mention: &Mention) -> bool {
    let Ok(text) = store::map(&mention.path) else { return false };
    let code = without_comments(&text);
    let end = code.lines_with_terminator().take(mention.line as usize - 1).map(<[u8]>::len).sum();
    let mut open = Vec::new();
    for (at, byte) in code[..end].iter().enumerate() {
        match byte {
            b'{' => open.push(code[..at].trim_end().ends_with(b"namespace")),
            b'}' => _ = open.pop(),
            _ => {}
        }
    }
    open.contains(&true)
}

pub fn read_line(path: &Path, line: u64) -> Option<String> {
    let text = store::map(path).ok()?;
    Some(text.lines().nth(usize::try_from(line).ok()?.checked_sub(1)?)?.to_str_lossy().into_owned())
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

fn scan(path: &Path, text: &[u8], names: &HashSet<String>) -> Vec<Mention> {
    let is_fortran = Language::of_file(path) == Some(Language::Fortran);
    let code = if is_fortran { text.to_ascii_lowercase() } else { without_comments(text) };
    let mut found = Vec::new();
    let mut line_start = 0usize;
    for (number, line) in code.lines_with_terminator().enumerate() {
        let mut start = line_start;
        for word in line.chunk_by(|&one, &other| is_word_byte(one) == is_word_byte(other)) {
            if found.len() < MAX_MENTIONS_IN_FILE
                && let Some(name) = word.to_str().ok().and_then(|word| names.get(word))
            {
                let before = &code[start.saturating_sub(REACH)..start];
                let after = &code[start + word.len()..code.len().min(start + REACH)];
                let ends: &[u8] = if is_fortran { b"\n;" } else { b";{}" };
                let lead = statement_start(&before[before.rfind_byteset(ends).map_or(0, |end| end + 1)..]);
                let is_definition =
                    if is_fortran { defines_in_fortran(&lead) } else { defines_in_c(&lead, line, after) };
                let text = text[line_start..][..line.len().min(REACH)].trim_end().to_str_lossy().into_owned();
                found.push(Mention {
                    path: path.into(),
                    name: name.clone(),
                    line: number as u64 + 1,
                    text,
                    lead,
                    is_definition,
                });
            }
            start += word.len();
        }
        line_start += line.len();
    }
    found
}

/// Blanks out comments, and leaves every other byte in its place.
fn without_comments(text: &[u8]) -> Vec<u8> {
    let mut code = text.to_vec();
    let mut at = 0;
    while let Some(slash) = code[at..].find_byte(b'/').map(|offset| at + offset) {
        let rest = &code[slash..];
        let length = match rest.get(1) {
            Some(b'/') => rest.find_byte(b'\n').unwrap_or(rest.len()),
            Some(b'*') => rest[2..].find("*/").map_or(rest.len(), |end| end + 4),
            _ => 0,
        };
        code[slash..slash + length].iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
        at = slash + length.max(1);
    }
    code
}

fn statement_start(text: &[u8]) -> String {
    let lines = text.lines().filter(|line| !line.trim_start().starts_with(b"#"));
    bstr::join(" ", lines).trim_start().to_str_lossy().into_owned()
}

fn defines_in_fortran(lead: &str) -> bool {
    let last = lead.split(|c: char| !c.is_alphanumeric()).rfind(|word| !word.is_empty()).unwrap_or_default();
    !lead.starts_with("end")
        && ["subroutine", "function", "module", "submodule", "entry", "name", "data"].contains(&last)
}

fn defines_in_c(lead: &str, line: &[u8], after: &[u8]) -> bool {
    let after = after.trim_start();
    if !after.starts_with(b"(") {
        let is_type =
            ["struct", "class", "union", "enum", "namespace"].iter().any(|keyword| lead.trim_end().ends_with(keyword));
        let is_at_top = !is_type && (!line[0].is_ascii_whitespace() || lead.ends_with("::"));
        let is_declarator = after.first().is_some_and(|next| b"=;[,{".contains(next));
        return is_at_top
            && is_declarator
            && !lead.is_empty()
            && !lead.contains(['(', '='])
            && !lead.starts_with("return")
            && (!lead.starts_with("extern") || after.starts_with(b"="));
    }
    let mut depth = 0;
    let close = after.iter().position(|&byte| {
        depth += i32::from(byte == b'(') - i32::from(byte == b')');
        depth == 0
    });
    let tail = close.map_or(&[][..], |close| after[close + 1..].trim_start());
    let opens_body = tail.find_byteset(";{").is_some_and(|at| tail[at] == b'{');
    opens_body && tail.first().is_some_and(|&next| is_word_byte(next) || b"{:-".contains(&next))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    fn definitions(file: &str, text: &str) -> Vec<u64> {
        let found = scan(Path::new(file), text.as_bytes(), &HashSet::from_iter(["area".to_owned()]));
        found.iter().filter(|mention| mention.is_definition).map(|mention| mention.line).collect()
    }

    #[test]
    fn tells_definitions_from_declarations_and_calls() {
        let c = "int area(int);\r\nint f() { if (area(1)) { return area(2); } }\r\n/* int area() {} */\r\n\
                 int Box::area(int n) const\r\n{ }\r\nextern int area;\r\ndouble area = 1;\r\n";
        assert_eq!(definitions("a.cc", c), [4, 7]);
        assert_eq!(
            definitions("a.F", "      CALL AREA(1)\n      SUBROUTINE AREA(N)\n      END SUBROUTINE AREA\n"),
            [2]
        );
    }

    proptest! {
        #![proptest_config(seeded(256))]

        #[test]
        fn a_mention_stands_on_its_line(text in r"(area|/\*|\*/|//|[(){};=#é \n]){0,40}") {
            for mention in scan(Path::new("a.c"), text.as_bytes(), &HashSet::from_iter(["area".to_owned()])) {
                prop_assert!(text.lines().nth(mention.line as usize - 1).unwrap().contains("area"));
            }
        }
    }
}

//! Linker scripts, as far as they bear on symbol resolution.
//!
//! A linker takes any input that it does not recognise for a script; `libc.so` is one. Layout
//! commands are skipped over, but the symbols that they define are collected.

use bstr::{BString, ByteSlice};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ScriptInput {
    /// A path, or `-lname`.
    pub name: BString,
    pub as_needed: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Statement {
    Input(Vec<ScriptInput>),
    Group(Vec<ScriptInput>),
    Include(BString),
    SearchDir(BString),
    Entry(BString),
    Extern(BString),
    /// An assignment, which wins over any object's definition.
    Define(BString),
    /// `PROVIDE`, which yields to any object's definition.
    Provide(BString),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Script {
    pub statements: Vec<Statement>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Token<'text> {
    Word(&'text [u8]),
    Mark(u8),
}

struct Lexer<'text> {
    text: &'text [u8],
    at: usize,
}

impl<'text> Lexer<'text> {
    fn error(&self, what: &str) -> String {
        format!("line {}: {what}", 1 + self.text[..self.at].find_iter("\n").count())
    }

    /// The next token. A file name may hold `=` and braces, which elsewhere end a word.
    fn next(&mut self, is_file_name: bool) -> Result<Option<Token<'text>>, String> {
        let marks: &[u8] = if is_file_name { b"(),;" } else { b"(),;{}=" };
        loop {
            let rest = &self.text[self.at..];
            let (length, token) = match rest {
                [] => return Ok(None),
                [space, ..] if space.is_ascii_whitespace() => (1, None),
                [b'/', b'*', comment @ ..] => {
                    (4 + comment.find("*/").ok_or_else(|| self.error("a comment never ends"))?, None)
                }
                [b'#', ..] => (rest.find_byte(b'\n').unwrap_or(rest.len()), None),
                [b'"', quoted @ ..] => {
                    let end = quoted.find_byte(b'"').ok_or_else(|| self.error("a quote never ends"))?;
                    (end + 2, Some(Token::Word(&quoted[..end])))
                }
                [mark, ..] if marks.contains(mark) => (1, Some(Token::Mark(*mark))),
                _ => {
                    let ends = |byte: &u8| byte.is_ascii_whitespace() || marks.contains(byte);
                    let end = rest.iter().position(ends).unwrap_or(rest.len());
                    (end, Some(Token::Word(&rest[..end])))
                }
            };
            self.at += length;
            if token.is_some() {
                return Ok(token);
            }
        }
    }

    fn eat(&mut self, mark: u8) -> Result<bool, String> {
        let start = self.at;
        let found = self.next(false)? == Some(Token::Mark(mark));
        if !found {
            self.at = start;
        }
        Ok(found)
    }

    /// The names up to the bracket that closes the one just read.
    fn names(&mut self) -> Result<Vec<ScriptInput>, String> {
        let mut names = Vec::new();
        let mut depth = 1usize;
        while depth > 0 {
            match self.next(true)?.ok_or_else(|| self.error("a bracket never closes"))? {
                Token::Mark(b'(') => depth += 1,
                Token::Mark(b')') => depth -= 1,
                Token::Mark(_) | Token::Word(b"AS_NEEDED") => {}
                Token::Word(name) => names.push(ScriptInput { name: name.into(), as_needed: depth > 1 }),
            }
        }
        Ok(names)
    }
}

/// The commands that may stand outside all brackets, beside assignments.
const COMMANDS: &str = "ABSOLUTE AFTER ASSERT BEFORE ENTRY EXTERN FORCE_COMMON_ALLOCATION \
    FORCE_GROUP_ALLOCATION GROUP HIDDEN INCLUDE INHIBIT_COMMON_ALLOCATION INPUT INSERT LD_FEATURE \
    MEMORY NOCROSSREFS NOCROSSREFS_TO OUTPUT OUTPUT_ARCH OUTPUT_FORMAT PHDRS PROVIDE PROVIDE_HIDDEN \
    REGION_ALIAS SEARCH_DIR SECTIONS STARTUP TARGET VERSION";

impl Script {
    pub fn parse(text: &[u8]) -> Result<Self, String> {
        let mut lexer = Lexer { text, at: 0 };
        let mut statements = Vec::new();
        let mut depth = 0usize;
        let mut is_first_word = true;
        while let Some(token) = lexer.next(false)? {
            let word = match token {
                Token::Word(word) => word,
                Token::Mark(b'(' | b'{') => {
                    depth += 1;
                    continue;
                }
                Token::Mark(b')' | b'}') => {
                    depth = depth.checked_sub(1).ok_or_else(|| lexer.error("a bracket closes nothing"))?;
                    continue;
                }
                Token::Mark(_) => continue,
            };
            if lexer.eat(b'=')? {
                if !lexer.eat(b'=')? && is_symbol(word) {
                    statements.push(Statement::Define(word.into()));
                }
            } else if is_first_word && !COMMANDS.split(' ').any(|known| known.as_bytes() == word) {
                let word: String = word.chars().take(40).collect();
                return Err(lexer.error(&format!("`{word}` is no command")));
            } else {
                statements.extend(command(word, &mut lexer, &mut depth)?);
            }
            is_first_word = false;
        }
        if depth > 0 {
            return Err(lexer.error("a bracket never closes"));
        }
        Ok(Self { statements })
    }
}

fn is_symbol(word: &[u8]) -> bool {
    word != b"." && word.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_.$".contains(byte))
}

fn command(word: &[u8], lexer: &mut Lexer, depth: &mut usize) -> Result<Vec<Statement>, String> {
    let each = |names: Vec<ScriptInput>, statement: fn(BString) -> Statement| {
        names.into_iter().map(|input| statement(input.name)).collect()
    };
    Ok(match word {
        b"INPUT" | b"STARTUP" if lexer.eat(b'(')? => vec![Statement::Input(lexer.names()?)],
        b"GROUP" if lexer.eat(b'(')? => vec![Statement::Group(lexer.names()?)],
        b"SEARCH_DIR" if lexer.eat(b'(')? => each(lexer.names()?, Statement::SearchDir),
        b"ENTRY" if lexer.eat(b'(')? => each(lexer.names()?, Statement::Entry),
        b"EXTERN" if lexer.eat(b'(')? => each(lexer.names()?, Statement::Extern),
        b"PROVIDE" | b"PROVIDE_HIDDEN" if lexer.eat(b'(')? => {
            *depth += 1;
            match lexer.next(false)? {
                Some(Token::Word(name)) => vec![Statement::Provide(name.into())],
                _ => return Err(lexer.error("PROVIDE names no symbol")),
            }
        }
        b"INCLUDE" => match lexer.next(true)? {
            Some(Token::Word(name)) => vec![Statement::Include(name.into())],
            _ => return Err(lexer.error("INCLUDE names no file")),
        },
        _ => Vec::new(),
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    fn input(name: &str, as_needed: bool) -> ScriptInput {
        ScriptInput { name: name.into(), as_needed }
    }

    #[test]
    fn reads_a_library_script_saved_with_crlf() {
        let text = "/* libc */\r\nOUTPUT_FORMAT(elf64-x86-64)\r\n\
                    GROUP ( /lib/a.so.6, \"my lib.a\" AS_NEEDED ( -lb ) )\r\n";
        let group = vec![input("/lib/a.so.6", false), input("my lib.a", false), input("-lb", true)];
        assert_eq!(Script::parse(text.as_bytes()).unwrap().statements, [Statement::Group(group)]);
    }

    #[test]
    fn collects_the_symbols_that_a_layout_defines() {
        let text = b"ENTRY(reset) SECTIONS { . = 4; .text : { *(.text*) _etext=.; } \
                     PROVIDE(end = . == 0 ? 1 : 2); }";
        let expected =
            [Statement::Entry("reset".into()), Statement::Define("_etext".into()), Statement::Provide("end".into())];
        assert_eq!(Script::parse(text).unwrap().statements, expected);
    }

    #[test]
    fn says_where_text_stops_being_a_script() {
        assert_eq!(Script::parse(b"\nint main() {}").unwrap_err(), "line 2: `int` is no command");
        assert_eq!(Script::parse(b"GROUP ( a.a").unwrap_err(), "line 1: a bracket never closes");
    }

    proptest! {
        #![proptest_config(seeded(256))]

        #[test]
        fn quoted_names_come_back(names in prop::collection::vec("[^\"A]{1,12}", 0..6)) {
            let quoted: Vec<_> = names.iter().map(|name| format!("\"{name}\"")).collect();
            let script = Script::parse(format!("INPUT({})", quoted.join(" , ")).as_bytes()).unwrap();
            let expected = names.iter().map(|name| input(name, false)).collect();
            prop_assert_eq!(script.statements, [Statement::Input(expected)]);
        }

        #[test]
        fn any_text_gives_a_script_or_a_line(text in r#"(GROUP|PROVIDE|INCLUDE|/\*|\*/|[(){}="; a\n]){0,30}"#) {
            if let Err(error) = Script::parse(text.as_bytes()) {
                prop_assert!(error.starts_with("line "));
            }
        }
    }
}

//! A reader of textual LLVM IR that finds calls, and passes over all that it has no need to know.

pub mod calls;
pub mod tokens;
pub mod types;

use std::ops::Range;

use anyhow::Result;
use bstr::BString;
use foldhash::HashMap;

use tokens::Tokens;

pub enum Global {
    /// A function that is defined elsewhere, with its type.
    Declared(BString),
    /// A function's body, a variable or an alias.
    Defined,
}

pub struct Function<'text> {
    pub name: &'text [u8],
    /// The bracket that opens them.
    pub parameters: usize,
    /// The tokens between its braces.
    pub body: Range<usize>,
}

pub struct Module<'text> {
    pub tokens: Tokens<'text>,
    pub globals: HashMap<&'text [u8], Global>,
    pub functions: Vec<Function<'text>>,
    pub triple: Option<&'text [u8]>,
    pub layout: Option<&'text [u8]>,
}

impl<'text> Module<'text> {
    pub fn read(text: &'text [u8]) -> Result<Self> {
        let tokens = Tokens::read(text)?;
        let starts_entity = |&at: &usize| tokens.is_among(at, &["define", "declare"]) || tokens.is(at + 1, "=");
        let starts: Vec<usize> = tokens.outermost(0..tokens.count()).filter(starts_entity).collect();
        let ends = starts.iter().copied().skip(1).chain([tokens.count()]);
        let (mut globals, mut functions) = (HashMap::default(), Vec::new());
        let (mut triple, mut layout) = (None, None);
        for (&start, end) in starts.iter().zip(ends) {
            let string = || tokens.get(start + 2).strip_prefix(b"\"")?.strip_suffix(b"\"");
            match tokens.get(start) {
                b"triple" => triple = string(),
                b"datalayout" => layout = string(),
                keyword @ (b"define" | b"declare") => {
                    let named = tokens.outermost(start..end).find_map(|at| Some((at, tokens.name(at, b'@')?)));
                    let Some((at, name)) = named else { continue };
                    let declared = types::of_function(&tokens, start, at).filter(|_| keyword == b"declare");
                    globals.insert(name, declared.map_or(Global::Defined, Global::Declared));
                    if keyword == b"define" {
                        // A header's `"key"="value"` looks like the start of an entity, so search for the body itself.
                        let is_body = |&at: &usize| {
                            tokens.is(at, "{") && !tokens.is_among(at - 1, &["!", "prefix", "prologue", "}"])
                        };
                        let rest = tokens.outermost(at..tokens.count()).take_while(|&at| !tokens.is(at, "define"));
                        let body = { rest }.find(is_body).map(|brace| brace + 1..tokens.after(brace) - 1);
                        functions.extend(body.map(|body| Function { name, parameters: at + 1, body }));
                    }
                }
                _ => globals.extend(tokens.name(start, b'@').map(|name| (name, Global::Defined))),
            }
        }
        Ok(Self { tokens, globals, functions, triple, layout })
    }
}

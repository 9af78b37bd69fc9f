//! The one rule for names: a name that is a keyword, or is taken, gains `_` until it is neither.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use anyhow::{Result, ensure};

/// Each list is a line that starts with `[name]`, and the words below it.
const WORDS: &str = include_str!("reserved.txt");

type Words = LazyLock<BTreeSet<&'static str>>;

fn words(lists: &[&str]) -> BTreeSet<&'static str> {
    let sections = WORDS.split("\n[").filter_map(|section| section.split_once(']'));
    sections.filter(|(name, _)| lists.contains(name)).flat_map(|(_, words)| words.split_whitespace()).collect()
}

static C: Words = LazyLock::new(|| words(&["c"]));
static C_GLOBAL: Words = LazyLock::new(|| words(&["c", "libc"]));
static PYTHON: Words = LazyLock::new(|| words(&["python"]));
static R: Words = LazyLock::new(|| words(&["r"]));
static FORTRAN: Words = LazyLock::new(|| words(&["shim"]));
pub static PYTHON_MODULES: Words = LazyLock::new(|| words(&["python-modules"]));
pub static PYTHON_BUILTINS: Words = LazyLock::new(|| words(&["python-builtins"]));

/// The names of one scope.
#[derive(Clone)]
pub struct Namer<'outer> {
    reserved: &'static BTreeSet<&'static str>,
    outer: Option<&'outer Namer<'outer>>,
    taken: BTreeSet<String>,
    longest: usize,
}

impl<'outer> Namer<'outer> {
    fn new(reserved: &'static Words, longest: usize) -> Self {
        Self { reserved, outer: None, taken: BTreeSet::new(), longest }
    }

    /// For C and C++ at file scope, where the C library's names are taken too.
    pub fn c_global() -> Self {
        Self::new(&C_GLOBAL, usize::MAX)
    }

    pub fn c() -> Self {
        Self::new(&C, usize::MAX)
    }

    pub fn python() -> Self {
        Self::new(&PYTHON, usize::MAX)
    }

    pub fn r() -> Self {
        Self::new(&R, usize::MAX)
    }

    /// Fortran allows 63 characters, so a long name is cut and ends in a number.
    pub fn fortran() -> Self {
        Self::new(&FORTRAN, 63)
    }

    /// A scope whose names hide none of this one's.
    pub fn inner(&'outer self) -> Self {
        Self { reserved: self.reserved, outer: Some(self), taken: BTreeSet::new(), longest: self.longest }
    }

    pub fn reserve(&mut self, name: &str) {
        self.taken.insert(name.to_owned());
    }

    pub fn is_free(&self, name: &str) -> bool {
        !self.reserved.contains(name)
            && !self.taken.contains(name)
            && self.outer.is_none_or(|outer| outer.is_free(name))
    }

    pub fn claim(&mut self, wanted: &str) -> String {
        let wanted = wanted.replace('$', "_");
        let mut name = wanted.clone();
        let mut cuts = 0;
        while !self.is_free(&name) || name.len() > self.longest {
            name.push('_');
            if name.len() > self.longest {
                cuts += 1;
                name = format!("{}_{cuts}", &wanted[..wanted.len().min(self.longest - 8)]);
            }
        }
        self.reserve(&name);
        name
    }

    /// Names that need no escape are served first, so that `int_` keeps its name beside `int`.
    pub fn claim_all<T: AsRef<str>>(&mut self, wanted: &[T]) -> Vec<String> {
        let mut as_it_is = |name: &str| (self.is_free(name) && !name.contains('$')).then(|| self.claim(name));
        let first: Vec<Option<String>> = wanted.iter().map(|name| as_it_is(name.as_ref())).collect();
        first
            .into_iter()
            .zip(wanted)
            .map(|(name, wanted)| name.unwrap_or_else(|| self.claim(wanted.as_ref())))
            .collect()
    }
}

pub fn check_library_name(name: &str) -> Result<()> {
    let is_identifier = crate::fortran_mod::is_name(name) && !name.contains('$') && name.len() <= 50;
    ensure!(
        is_identifier,
        "--name `{name}` must be a letter and then up to 49 letters, digits or underscores, since it names a Python module and a C++ namespace"
    );
    ensure!(!PYTHON.contains(name), "--name `{name}` is a keyword of Python, which could not import it");
    ensure!(
        !words(&["imported"]).contains(name),
        "--name `{name}` would hide a standard header or Python module that the bindings need"
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_that_needs_no_escape_keeps_it() {
        assert_eq!(Namer::c().claim_all(&["int", "int_", "x", "x"]), ["int__", "int_", "x", "x_"]);
    }

    #[test]
    fn long_fortran_names_stay_apart() {
        let names = Namer::fortran().claim_all(&["a".repeat(63), "a".repeat(63), "a".repeat(64)]);
        assert!(names.iter().all(|name| name.len() <= 63));
        assert_eq!(BTreeSet::from_iter(&names).len(), 3);
    }
}

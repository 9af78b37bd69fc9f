//! Compares the two sides of a binding where one of them, or both, has only its machine code.
//!
//! Code shows less than types do, and compilers take liberties with what is undefined. So each rule
//! asks for more than a difference, and says which correct program would otherwise be blamed.

mod arguments;
mod data;
mod declared;
mod results;

use super::Mismatch;
use super::call::OTHER_WIDTH;
use super::convention::Convention;
use super::model::View;
use crate::binary::symbol::{Symbol, SymbolKind};
use crate::machine_code::sites::{CallSite, Sites};
use crate::machine_code::step::Register;
use crate::machine_code::uses::Arguments;
use crate::machine_code::{FileId, Gap, Maker, Program, Spot};
use declared::Declared;

#[derive(Clone, Copy)]
pub struct Side<'facts> {
    pub file: FileId,
    pub is_fortran: bool,
    /// Its type, where that is known.
    pub view: Option<View<'facts>>,
}

pub struct Clash {
    pub mismatch: Mismatch,
    pub is_call: bool,
    /// The instruction that each of the mismatch's phrases leads up to.
    pub used_at: Spot,
    pub defined_at: Option<Spot>,
}

pub struct Pair<'a, 'data> {
    pub program: &'a Program<'data>,
    pub convention: Convention,
    pub sites: &'a Sites<'a, 'data>,
    pub user: Side<'a>,
    pub definer: Side<'a>,
    pub symbol: &'a Symbol<'data>,
}

impl Pair<'_, '_> {
    /// The gap is the definition's.
    pub fn compare(&self) -> Result<Option<Clash>, Gap> {
        if let Some(clash) = data::compare(self) {
            return Ok(Some(clash));
        }
        if self.sites.calls.is_empty() || matches!(self.symbol.kind, SymbolKind::Data | SymbolKind::ThreadLocal) {
            return Ok(None);
        }
        let declared = |side: Side| Declared::of(self.convention, self.program.machine, side.view?);
        let entry = self.program.entry(self.definer.file, self.symbol)?;
        let mut call = Call { pair: self, entry, passed: declared(self.user), taken: declared(self.definer) };
        // A mangled name holds the parameters, so only the result can differ.
        if !self.symbol.name.starts_with(b"_Z") {
            let arguments = self.program.arguments(entry)?;
            call.forget_other_convention(&arguments);
            if let Some(clash) = self.sites.calls.iter().find_map(|site| arguments::compare(&call, &arguments, site)) {
                return Ok(Some(clash));
            }
        }
        self.sites.calls.iter().find_map(|site| results::compare(&call, site).transpose()).transpose()
    }
}

struct Call<'a, 'data> {
    pair: &'a Pair<'a, 'data>,
    entry: Spot,
    passed: Option<Declared>,
    taken: Option<Declared>,
}

impl Call<'_, '_> {
    /// Debug information does not show `ms_abi`. A side whose code has an argument where its own type has
    /// none is judged by its code alone.
    fn forget_other_convention(&mut self, arguments: &Arguments) {
        let Pair { program, sites, .. } = self.pair;
        let has_more = |declared: &Declared, is_argument: &dyn Fn(Register) -> bool| {
            program.machine.arguments().any(|register| declared.lacks(register) && is_argument(register))
        };
        let is_used = |register| arguments.usage(register).is_some_and(|usage| usage.is_needed);
        let is_passed = |register| arguments.touches(register) && sites.calls.iter().all(|it| it.is_filled(register));
        self.passed.take_if(|passed| has_more(passed, &is_passed));
        self.taken.take_if(|taken| has_more(taken, &is_used));
    }

    fn name(&self, register: Register) -> String {
        (self.pair.program.machine.name)(register)
    }

    fn maker(&self, side: Side) -> Maker {
        self.pair.program.maker(side.file)
    }

    /// The caller's declaration has no argument there. A cast can overrule it, which the code would show.
    fn is_undeclared(&self, site: &CallSite, register: Register) -> bool {
        self.passed.as_ref().is_some_and(|passed| passed.lacks(register)) && site.set_for(register).is_none()
    }
}

fn clash(used: (String, Spot), defined: (String, Option<Spot>), harm: &str) -> Clash {
    let mismatch = Mismatch::new(used.0, defined.0, harm).doubtful();
    Clash { mismatch, is_call: true, used_at: used.1, defined_at: defined.1 }
}

fn float_name(bytes: u8) -> String {
    format!("a float of {bytes} bytes")
}

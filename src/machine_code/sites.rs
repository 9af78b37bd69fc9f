//! The places in an object that refer to other files' symbols, found through its relocations.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use object::elf;

use super::body::Body;
use super::origins::{Holds, Scope};
use super::step::{Effect, Flow, Location, Register, Step, Target};
use super::uses::{Access, Usage};
use super::{DEPTH, FileId, Gap, Program, Spot};

/// What an object's code does with one symbol.
#[derive(Default)]
pub struct Sites<'a, 'data> {
    pub calls: Vec<CallSite<'a, 'data>>,
    pub accesses: Vec<Access>,
    /// The functions that refer to it and are not understood.
    pub gaps: Vec<(&'data [u8], Gap)>,
}

/// Its questions are answered as they are asked, since most calls need few.
pub struct CallSite<'a, 'data> {
    program: &'a Program<'data>,
    file: FileId,
    body: Rc<Body>,
    index: usize,
    function: &'data [u8],
}

impl<'data> CallSite<'_, 'data> {
    fn scope(&self) -> Scope<'_, 'data> {
        Scope { program: self.program, file: self.file, body: &self.body, depth: DEPTH }
    }

    pub fn spot(&self) -> Spot {
        self.scope().spot(self.index)
    }

    pub fn holds(&self, register: Register) -> Holds {
        self.scope().holds(self.index, register, self.function)
    }

    /// Looks at the calls of the caller too, which takes the decoding of its whole file.
    pub fn holds_nothing(&self, register: Register) -> bool {
        self.scope().holds_nothing(self.index, register, self.function, DEPTH)
    }

    /// Unoptimised code saves each of its own arguments, and loads it again for a call.
    pub fn would_have_loaded(&self, register: Register) -> bool {
        self.body.is_unoptimised() && !self.scope().is_read_on_entry(register)
    }

    /// True if the register is filled in a way that can only be meant for this call.
    pub fn is_filled(&self, register: Register) -> bool {
        self.scope().filled_for(&[self.index], register).is_some()
    }

    pub fn is_left_over(&self, register: Register) -> bool {
        self.scope().is_left_over(&[self.index], register)
    }

    /// The instruction that sets a register for this call and for nothing else.
    pub fn set_for(&self, register: Register) -> Option<Spot> {
        Some(self.scope().spot(self.scope().set_for(self.index, register)?))
    }

    /// The constant whose address a step takes, up to the next one that this function refers to.
    pub fn literal(&self, address: Spot) -> Option<&'data [u8]> {
        let image = self.program.image(self.file)?;
        let place = |step: &Step| {
            let memory = step.memory?;
            let at = image.location_of(image.symbols.get(memory.symbol? as usize)?)?;
            Some(Location { offset: at.offset.wrapping_add_signed(memory.offset), ..at })
        };
        let start = place(self.body.steps.iter().find(|step| step.at == address.at)?)?;
        let bytes = image.literals_from(start)?;
        let next =
            self.body.steps.iter().filter_map(place).filter(|&at| at > start && at.section == start.section).min();
        Some(next.and_then(|next| bytes.get(..(next.offset - start.offset) as usize)).unwrap_or(bytes))
    }

    /// What is done with a register right after the call.
    pub fn result(&self, register: Register) -> Usage {
        match self.body.steps[self.index].flow {
            // Every call is followed by others, so a deeper look would decode most of the program.
            Flow::Call(_) if !self.body.may_end_at_call(self.index) => {
                Scope { depth: 1, ..self.scope() }.usage_after(self.index, register)
            }
            _ => Usage::default(),
        }
    }
}

impl<'data> Program<'data> {
    /// Decodes only the functions that refer to one of these symbols, each given by its index.
    pub fn sites(&self, file: FileId, wanted: &HashSet<u32>) -> HashMap<u32, Sites<'_, 'data>> {
        let mut sites: HashMap<u32, Sites> = HashMap::default();
        let Some(image) = self.image(file).filter(|image| !image.is_linked()) else { return sites };
        let mut functions = BTreeMap::new();
        for (index, section) in image.sections.enumerate().filter(|(_, it)| it.flags.contains(elf::SHF_EXECINSTR)) {
            for relocation in section.relocations.iter().filter(|it| wanted.contains(&it.r_sym)) {
                let at = Location { section: index.0 as u32, offset: relocation.r_offset };
                match image.extent_at(at).and_then(|extent| image.whole(extent)) {
                    Some(extent) => {
                        functions.entry(extent.start).or_insert((extent, Vec::new())).1.push(relocation.r_sym)
                    }
                    None => sites.entry(relocation.r_sym).or_default().gaps.push((section.name, Gap::Unbounded)),
                }
            }
        }
        for (extent, symbols) in functions.into_values() {
            let function = image.symbol_of(&extent).map_or(&[][..], |symbol| symbol.name);
            let body = match Body::read(self.machine, image, extent) {
                Ok(body) => Rc::new(body),
                Err(gap) => {
                    symbols.iter().for_each(|&symbol| sites.entry(symbol).or_default().gaps.push((function, gap)));
                    continue;
                }
            };
            let scope = Scope { program: self, file, body: &body, depth: 0 };
            let unavoidable = OnceCell::new();
            let is_unavoidable = |spot: Spot| {
                let steps: &HashSet<Spot> = unavoidable.get_or_init(|| scope.unavoidable());
                steps.contains(&spot)
            };
            for (index, step) in body.steps.iter().enumerate() {
                if let Some(Target::Symbol(symbol, 0)) = body.callee(index)
                    && wanted.contains(&symbol)
                {
                    let site = CallSite { program: self, file, body: body.clone(), index, function };
                    sites.entry(symbol).or_default().calls.push(site);
                } else if let Some(symbol) = step.memory.and_then(|it| it.symbol).filter(|it| wanted.contains(it)) {
                    let found = accesses(scope, index).into_iter();
                    let found = found.map(|access| Access { is_unavoidable: is_unavoidable(access.at), ..access });
                    sites.entry(symbol).or_default().accesses.extend(found);
                }
            }
        }
        sites
    }
}

/// The loads and stores that a step makes of a symbol, or that follow from its taking the address.
fn accesses(scope: Scope, index: usize) -> Vec<Access> {
    let step = &scope.body.steps[index];
    let (Effect::Address { to }, Some(memory)) = (step.effect, step.memory) else {
        return scope.access(index, true).into_iter().collect();
    };
    let shifted =
        |access: Access| Access { offset: access.offset.and_then(|it| it.checked_add(memory.offset)), ..access };
    scope.usage_after(index, to).accesses.into_iter().map(shifted).collect()
}

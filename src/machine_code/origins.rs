//! Follows a register backwards, to see what it holds at a call or at a return.

use foldhash::HashSet;

use super::body::{Body, Region};
use super::image::Maker;
use super::purpose::Rival;
use super::step::{Effect, Flow, Format, Operand, Register, Registers, Step, Target};
use super::{Callee, DEPTH, FileId, Gap, Program, Spot, library};

/// A register is nearly always set a few steps before it is needed. Past this, it may hold anything.
const MOST_STEPS: usize = 1000;
const MOST_COPIES: usize = 4;
const MOST_WRITES: usize = 4;

/// What a register holds when a call is made, on every path to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holds {
    /// What an earlier call left behind, or what the program started with.
    Nothing,
    /// What the caller itself was called with, which may be an argument.
    Inherited,
    Constant {
        value: i64,
        at: Spot,
    },
    Number {
        format: Format,
        at: Spot,
    },
    /// That of a symbol or of a local variable.
    Address {
        at: Spot,
    },
    Something,
}

/// What a function may leave in a register when it returns.
#[derive(Clone, Copy, Debug, Default)]
pub struct Leaves {
    /// What its caller had there.
    pub as_found: bool,
    pub value: bool,
    /// The width of the float that it computes there on every path, and where.
    pub float: Option<(u8, Spot)>,
    /// One of its returns.
    pub exit: Option<Spot>,
    pub rival: Option<Rival>,
}

/// Where the paths to a step last gave a register its value.
#[derive(Default)]
struct Origins {
    writes: Vec<usize>,
    /// A call leaves garbage in it.
    is_spoiled: bool,
    is_from_entry: bool,
    /// A call may have returned it, or a path cannot be followed.
    is_unknown: bool,
}

/// A function in its file, and how many calls deep to look from it.
#[derive(Clone, Copy)]
pub(super) struct Scope<'a, 'data> {
    pub program: &'a Program<'data>,
    pub file: FileId,
    pub body: &'a Body,
    pub depth: u8,
}

impl Program<'_> {
    pub fn leaves(&self, function: Spot, register: Register) -> Result<Leaves, Gap> {
        self.leaves_within(function, register, DEPTH)
    }

    fn leaves_within(&self, function: Spot, register: Register, depth: u8) -> Result<Leaves, Gap> {
        self.leavings.get((function, register, depth), || {
            Ok(Scope { program: self, file: function.file, body: &self.body(function)?, depth }.leaves(register))
        })
    }
}

impl Scope<'_, '_> {
    pub fn spot(&self, index: usize) -> Spot {
        Spot { file: self.file, at: self.body.steps[index].at }
    }

    fn leaves(&self, register: Register) -> Leaves {
        let mut leaves = Leaves::default();
        let (mut exits, mut is_own) = (Vec::new(), true);
        for exit in self.body.exits() {
            leaves.exit = leaves.exit.or(Some(self.spot(exit)));
            let left = self.body.callee(exit).map(|target| self.left_by(target, register));
            leaves.value |= left.is_some_and(|left| left.value);
            is_own &= left.is_none();
            exits.extend(left.is_none_or(|left| left.as_found).then_some(exit));
        }
        let origins = self.origins(&exits, register);
        // Garbage in a register that is no result counts for nothing, unless it is put back for the caller.
        let is_meant = |&write: &usize| {
            self.program.machine.results().any(|result| result == register)
                || self.is_reload(write, register)
                || self.program.maker(self.file) == Maker::Unnamed
        };
        leaves.rival = self.rival(&exits, register).filter(|_| is_own);
        leaves.as_found = origins.is_from_entry;
        leaves.value |= origins.is_unknown || origins.writes.iter().any(is_meant);
        if let (true, Holds::Number { format: Format::Float(bytes), at }) = (is_own, self.value(&origins, MOST_COPIES))
        {
            leaves.float = Some((bytes, at));
        }
        leaves
    }

    fn is_reload(&self, index: usize, register: Register) -> bool {
        let step = &self.body.steps[index];
        match step.effect {
            // A pop that only undoes an alignment has no push of the same register.
            Effect::Pop { .. } => {
                self.body.steps.iter().any(|step| step.effect == Effect::Push && step.reads.has(register))
            }
            _ => step
                .memory
                .is_some_and(|memory| memory.is_read && self.body.region(index, &memory) != Region::Elsewhere),
        }
    }

    /// GCC keeps values in the registers that a function of the same file does not touch (`-fipa-ra`),
    /// and attributes can promise as much. So a callee spoils only what its own code does.
    pub fn left_by(&self, target: Target, register: Register) -> Leaves {
        let machine = self.program.machine;
        let is_result = machine.results().any(|result| result == register);
        let value = match self.program.callee(self.file, target) {
            _ if machine.kept_by_calls.contains(&register) => return Leaves { as_found: true, ..Leaves::default() },
            Callee::Code(function) => {
                match self.depth.checked_sub(1).map(|depth| self.program.leaves_within(function, register, depth)) {
                    Some(Ok(leaves)) if leaves.exit.is_some() => return leaves,
                    Some(Err(Gap::ComputedJump)) if function.file != self.file => {
                        is_result || machine.sometimes_kept.contains(&register)
                    }
                    _ => true,
                }
            }
            Callee::Simple => register == machine.integer_results[0],
            Callee::Named | Callee::Handler => is_result,
            Callee::Indirect => is_result || machine.sometimes_kept.contains(&register),
            Callee::Hook => true,
        };
        Leaves { value, ..Leaves::default() }
    }

    fn origins(&self, before: &[usize], register: Register) -> Origins {
        let mut origins = Origins::default();
        let mut pending = before.to_vec();
        let mut joins = HashSet::default();
        let mut steps_left = MOST_STEPS * before.len();
        while let Some(index) = pending.pop() {
            if self.body.is_join(index) && !joins.insert(index) {
                continue;
            }
            origins.is_from_entry |= index == 0;
            // Only the unwinder leads here.
            origins.is_unknown |= index != 0 && self.body.predecessors(index).len() == 0;
            for earlier in self.body.predecessors(index) {
                let step = &self.body.steps[earlier];
                steps_left = steps_left.saturating_sub(1);
                match step.flow {
                    _ if steps_left == 0 => origins.is_unknown = true,
                    Flow::Call(target) => match self.left_by(target, register) {
                        Leaves { value: true, .. } => origins.is_unknown = true,
                        Leaves { as_found: true, .. } => pending.push(earlier),
                        _ => origins.is_spoiled = true,
                    },
                    _ if step.writes.has(register) => origins.writes.push(earlier),
                    _ => pending.push(earlier),
                }
            }
            if origins.is_unknown {
                break;
            }
        }
        origins
    }

    /// `function` is the name of the one that makes the call.
    pub fn holds(&self, call: usize, register: Register, function: &[u8]) -> Holds {
        let origins = self.origins(&[call], register);
        let given = library::arguments_of_start(function).map(|count| &self.program.machine.integer_arguments[..count]);
        let passes_through = origins.is_from_entry && given.is_none_or(|given| given.contains(&register));
        let is_reached = origins.is_from_entry || origins.is_spoiled;
        match is_reached && !origins.is_unknown && origins.writes.is_empty() {
            true if passes_through => Holds::Inherited,
            true => Holds::Nothing,
            false => self.value(&origins, MOST_COPIES),
        }
    }

    fn value(&self, origins: &Origins, copies_left: usize) -> Holds {
        // A cleared register is zero in any float format, as the sum of an empty loop is.
        let is_clearing = |step: &Step| {
            (step.effect, step.memory, step.reads) == (Effect::Other, None, Registers::default())
                && step.writes.meets(self.program.machine.float_arguments.iter().copied().collect())
        };
        let writes = origins.writes.iter().filter(|&&write| !is_clearing(&self.body.steps[write]));
        if origins.is_from_entry || origins.is_unknown || origins.is_spoiled || writes.clone().count() > MOST_WRITES {
            return Holds::Something;
        }
        let values = writes.map(|&write| self.written(write, copies_left));
        let agreed = values.reduce(|one, other| match (one, other) {
            (Holds::Constant { value, .. }, Holds::Constant { value: second, .. }) if value == second => one,
            (Holds::Number { format, .. }, Holds::Number { format: second, .. }) if format == second => one,
            (Holds::Address { .. }, Holds::Address { .. }) => one,
            _ => Holds::Something,
        });
        agreed.unwrap_or(Holds::Something)
    }

    fn written(&self, write: usize, copies_left: usize) -> Holds {
        let at = self.spot(write);
        match self.body.steps[write].effect {
            Effect::Constant { value, .. } => Holds::Constant { value, at },
            Effect::Address { .. } => Holds::Address { at },
            _ if self.body.takes_address_in_frame(write) => Holds::Address { at },
            Effect::Compute { gives: Some(format), .. } => Holds::Number { format, at },
            Effect::Copy { to: Operand::Register(to), from, bytes: bytes @ 4.. } => {
                let copied = match from {
                    Operand::Register(from) if copies_left > 0 => {
                        self.value(&self.origins(&[write], from), copies_left - 1)
                    }
                    _ => Holds::Something,
                };
                // Eight bytes may be anything, two floats too. Four cannot be a double or an address.
                match (copied, bytes, self.program.machine.float_arguments.contains(&to)) {
                    (_, 8.., _) | (Holds::Constant { .. }, _, false) => copied,
                    (_, _, true) => Holds::Number { format: Format::Float(4), at },
                    (_, _, false) => Holds::Number { format: Format::Integer(4), at },
                }
            }
            _ => Holds::Something,
        }
    }
}

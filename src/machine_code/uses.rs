//! Follows values forwards, through copies and spills, to what is done with them.
//!
//! A place counts as holding a value only if it does on every path. So a variable that is set on
//! just some paths, and happens to live in an argument register, is not taken for an argument.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::body::Region;
use super::image::Maker;
use super::origins::Scope;
use super::step::{Effect, Flow, Format, Operand, Register, Registers};
use super::{Callee, DEPTH, Gap, Program, Spot};

/// How far a result or a loaded value is followed.
const MOST_STEPS: usize = 200;
/// Further copies of a value go unfollowed.
const MOST_HOLDINGS: usize = 64;
const MOST_ACCESSES: usize = 16;

/// A load or store through a pointer or a symbol.
#[derive(Clone, Copy, Debug)]
pub struct Access {
    pub at: Spot,
    /// `None` where an index is added.
    pub offset: Option<i64>,
    pub bytes: u8,
    pub is_written: bool,
    pub is_per_thread: bool,
    /// What the loaded value is computed with as.
    pub format: Option<(Format, Spot)>,
    /// No path through the function avoids it.
    pub is_unavoidable: bool,
}

/// What a function does with a value.
#[derive(Clone, Debug, Default)]
pub struct Usage {
    /// The first step that computes with it, goes through it, stores it or hands it to a call.
    pub first: Option<Spot>,
    /// The first that copies it anywhere, even to a slot that is never read.
    pub first_copy: Option<Spot>,
    /// The use cannot be that of a variable which the source leaves unset.
    pub is_meant: bool,
    /// Every path needs the value, so no correct caller leaves it undefined.
    pub is_needed: bool,
    pub is_always_dereferenced: bool,
    /// What every path computes with it as.
    pub format: Option<(Format, Spot)>,
    pub accesses: Vec<Access>,
}

/// What a function does with the registers that it finds on entry.
pub struct Arguments {
    usages: HashMap<Register, Usage>,
    is_variadic: bool,
}

impl Arguments {
    pub fn usage(&self, register: Register) -> Option<&Usage> {
        self.usages.get(&register).filter(|usage| usage.first.is_some())
    }

    pub fn touches_none(&self, registers: &[Register]) -> bool {
        !registers.iter().any(|&register| self.touches(register))
    }

    /// False if the function does not so much as copy it.
    pub fn touches(&self, register: Register) -> bool {
        self.usages.contains_key(&register)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Register(Register),
    Slot { offset: i32, bytes: u8 },
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Holding {
    place: Place,
    /// The register that the value was first in.
    source: Register,
    /// How much of it has survived the copies.
    bytes: u8,
    /// Copied before the function's first branch.
    is_saved: bool,
    /// Put here by a copy, and not read since.
    is_fresh: bool,
}

#[derive(Clone, Default, PartialEq, Eq)]
struct State {
    holdings: Vec<Holding>,
    /// The sources that every path so far has used, has computed with, and has gone through.
    used: Registers,
    computed: Registers,
    dereferenced: Registers,
    has_branched: bool,
}

impl State {
    fn of(sources: impl IntoIterator<Item = Register>) -> Self {
        let holding =
            |source| Holding { place: Place::Register(source), source, bytes: 8, is_saved: false, is_fresh: false };
        Self { holdings: sources.into_iter().map(holding).collect(), ..Self::default() }
    }

    fn in_register(&self, register: Register) -> Option<Holding> {
        self.holdings.iter().find(|it| it.place == Place::Register(register)).copied()
    }

    fn in_slot(&self, slot: i32) -> Option<Holding> {
        self.holdings.iter().find(|it| matches!(it.place, Place::Slot { offset, .. } if offset == slot)).copied()
    }

    fn meet(&self, other: &Self) -> Self {
        let shared = self.holdings.iter().filter_map(|ours| {
            let theirs = other.holdings.iter().find(|it| (it.place, it.source) == (ours.place, ours.source))?;
            Some(Holding {
                bytes: ours.bytes.min(theirs.bytes),
                is_saved: ours.is_saved && theirs.is_saved,
                is_fresh: ours.is_fresh && theirs.is_fresh,
                ..*ours
            })
        });
        Self {
            holdings: shared.collect(),
            used: self.used.shared_with(other.used),
            computed: self.computed.shared_with(other.computed),
            dereferenced: self.dereferenced.shared_with(other.dereferenced),
            has_branched: true,
        }
    }
}

impl Program<'_> {
    pub fn arguments(&self, function: Spot) -> Result<Arc<Arguments>, Gap> {
        self.arguments_within(function, DEPTH)
    }

    fn arguments_within(&self, function: Spot, depth: u8) -> Result<Arc<Arguments>, Gap> {
        self.arguments.get((function, depth), || {
            Scope { program: self, file: function.file, body: &self.body(function)?, depth }.arguments().map(Arc::new)
        })
    }
}

impl Scope<'_, '_> {
    fn arguments(self) -> Result<Arguments, Gap> {
        let machine = self.program.machine;
        let mut tracer = Tracer::new(self);
        // A variadic function stores every argument register, and may load one that was never passed.
        let is_variadic = self.body.takes_address_of_arguments();
        (tracer.follows_spills, tracer.follows_loads) = (!is_variadic, true);
        let always =
            tracer.through_function(State::of(machine.arguments().chain(machine.other_registers.iter().copied())));
        let mut usages = tracer.usages;
        for &register in machine.other_registers {
            let is_used = usages.remove(&register).is_some_and(|usage| usage.is_meant);
            if is_used && !(is_variadic && Some(register) == machine.float_count) {
                return Err(Gap::OwnConvention);
            }
        }
        let unavoidable = std::cell::LazyCell::new(|| self.unavoidable());
        for (&register, usage) in &mut usages {
            let is_computed = always.computed.has(register);
            usage.is_always_dereferenced = always.dereferenced.has(register);
            usage.is_needed = is_computed || usage.is_always_dereferenced;
            usage.is_meant |= always.used.has(register);
            usage.first = usage.first.filter(|_| !is_variadic || usage.is_needed);
            usage.format = usage.format.filter(|_| is_computed && !tracer.of_two_formats.has(register));
            for access in usage.accesses.iter_mut().filter(|access| access.format.is_some()) {
                access.is_unavoidable = unavoidable.contains(&access.at);
            }
        }
        Ok(Arguments { usages, is_variadic })
    }

    pub fn unavoidable(self) -> HashSet<Spot> {
        let steps = (0..self.body.steps.len()).filter(|&index| self.body.is_unavoidable(index));
        steps.map(|index| self.spot(index)).collect()
    }

    /// What is done with the value that a step leaves in a register, until other paths join.
    pub fn usage_after(self, index: usize, register: Register) -> Usage {
        let mut tracer = Tracer::new(self);
        tracer.follows_loads = matches!(self.body.steps[index].effect, Effect::Address { .. });
        tracer.until_joins(index, register)
    }

    /// The load or store that a step makes.
    pub fn access(self, index: usize, follows_load: bool) -> Option<Access> {
        let step = &self.body.steps[index];
        let memory = step.memory.filter(|memory| memory.is_read || memory.is_written)?;
        let format = match step.effect {
            Effect::Compute { takes: Some(format), .. } => Some((format, self.spot(index))),
            Effect::Copy { to: Operand::Register(to), .. } if follows_load => {
                Tracer::new(Self { depth: 0, ..self }).until_joins(index, to).format
            }
            _ => None,
        };
        Some(Access {
            at: self.spot(index),
            offset: (!memory.is_indexed).then_some(memory.offset),
            bytes: memory.bytes,
            is_written: memory.is_written,
            is_per_thread: memory.is_per_thread,
            format: format.filter(|&(Format::Integer(bytes) | Format::Float(bytes), _)| bytes == memory.bytes),
            is_unavoidable: false,
        })
    }
}

struct Tracer<'a, 'data> {
    scope: Scope<'a, 'data>,
    follows_spills: bool,
    follows_loads: bool,
    /// False until the states are settled.
    is_recording: bool,
    usages: HashMap<Register, Usage>,
    of_two_formats: Registers,
    /// Before any branch, which might choose among the members of a union.
    computed_at_once: Registers,
}

impl<'a, 'data> Tracer<'a, 'data> {
    fn new(scope: Scope<'a, 'data>) -> Self {
        let (usages, of_two_formats, computed_at_once) = Default::default();
        Self {
            scope,
            follows_spills: true,
            follows_loads: false,
            is_recording: true,
            usages,
            of_two_formats,
            computed_at_once,
        }
    }

    /// Gives what holds at the end of every path.
    fn through_function(&mut self, entry: State) -> State {
        let mut states = std::collections::BTreeMap::from([(0, entry)]);
        let body = self.scope.body;
        let has_joins = (0..body.steps.len()).any(|index| body.is_join(index));
        let mut pending = std::collections::BTreeSet::from_iter(has_joins.then_some(0));
        self.is_recording = false;
        while let Some(start) = pending.pop_first() {
            self.run(start, states[&start].clone(), usize::MAX, &mut |next, state| {
                let Some(next) = next else { return };
                let met = states.get(&next).unwrap_or(state).meet(state);
                if states.get(&next) != Some(&met) {
                    states.insert(next, met);
                    pending.insert(next);
                }
            });
        }
        self.is_recording = true;
        let mut always: Option<State> = None;
        for (start, state) in states {
            self.run(start, state, usize::MAX, &mut |next, state| {
                if next.is_none() {
                    always = Some(always.as_ref().unwrap_or(state).meet(state));
                }
            });
        }
        always.unwrap_or_default()
    }

    fn until_joins(mut self, after: usize, register: Register) -> Usage {
        let body = self.scope.body;
        for next in body.successors(after).filter(|&next| !body.is_join(next)) {
            self.run(next, State::of([register]), MOST_STEPS, &mut |_, _| {});
        }
        let mut usage = self.usages.remove(&register).unwrap_or_default();
        usage.format = usage.format.filter(|_| self.computed_at_once.without(self.of_two_formats).has(register));
        usage
    }

    /// Takes each path from a step on, and calls `stop` with the join that it meets, or where it ends.
    fn run(&mut self, start: usize, state: State, most_steps: usize, stop: &mut dyn FnMut(Option<usize>, &State)) {
        let body = self.scope.body;
        let mut paths = vec![(start, state)];
        let mut steps_left = most_steps;
        while let Some((index, mut state)) = paths.pop() {
            if steps_left == 0 || (most_steps != usize::MAX && state.holdings.is_empty()) {
                continue;
            }
            steps_left -= 1;
            if !state.holdings.is_empty() {
                self.take(index, &mut state);
            }
            let mut successors = body.successors(index);
            let (first, second) = (successors.next(), successors.next());
            let is_doubtful = matches!(body.steps[index].flow, Flow::Call(_)) && body.may_end_at_call(index);
            if first.is_none() || is_doubtful || body.is_tail_call(index) {
                stop(None, &state);
            }
            if let Flow::Call(_) = body.steps[index].flow {
                self.spoil(&mut state);
            }
            state.has_branched |= matches!(body.steps[index].flow, Flow::Branch(_));
            for (next, state) in
                second.map(|next| (next, state.clone())).into_iter().chain(first.map(|next| (next, state)))
            {
                if body.is_join(next) { stop(Some(next), &state) } else { paths.push((next, state)) }
            }
        }
    }

    fn spoil(&self, state: &mut State) {
        state.holdings.retain(|holding| match holding.place {
            Place::Register(register) => self.scope.program.machine.kept_by_calls.contains(&register),
            Place::Slot { offset, .. } => !self.scope.body.is_exposed(offset),
        });
    }

    fn usage(&mut self, holding: Holding) -> Option<&mut Usage> {
        self.is_recording.then(|| self.usages.entry(holding.source).or_default())
    }

    fn note_use(&mut self, state: &mut State, holding: Holding, at: Spot, is_sure: bool) {
        // An unset variable needs a register that some other path writes.
        let is_meant = !state.has_branched || holding.is_saved || !self.scope.body.writes.has(holding.source);
        if is_sure {
            state.used.add(holding.source);
        }
        if let Some(usage) = self.usage(holding) {
            usage.first.get_or_insert(at);
            usage.is_meant |= is_meant;
        }
    }

    fn note_format(&mut self, state: &State, holding: Holding, format: Option<(Format, Spot)>) {
        if !state.has_branched && state.computed.has(holding.source) {
            self.computed_at_once.add(holding.source);
        }
        let Some((format @ (Format::Integer(bytes) | Format::Float(bytes)), at)) = format else { return };
        if bytes <= holding.bytes
            && let Some(usage) = self.usage(holding)
            && usage.format.get_or_insert((format, at)).0 != format
        {
            self.of_two_formats.add(holding.source);
        }
    }

    fn note_accesses(&mut self, holding: Holding, accesses: impl IntoIterator<Item = Access>) {
        if let Some(usage) = self.usage(holding) {
            let room = MOST_ACCESSES - usage.accesses.len();
            usage.accesses.extend(accesses.into_iter().take(room));
        }
    }

    fn take(&mut self, index: usize, state: &mut State) {
        let (scope, here) = (self.scope, self.scope.spot(index));
        let step = &scope.body.steps[index];
        let region = step.memory.map(|memory| scope.body.region(index, &memory));
        let in_memory = match region {
            Some(Region::Slot(offset)) if step.memory.is_some_and(|memory| memory.is_read) => state.in_slot(offset),
            _ => None,
        };
        if let Some(memory) = step.memory.filter(|memory| memory.is_read || memory.is_written)
            && let Some(holding) = memory.base.and_then(|base| state.in_register(base))
        {
            self.note_use(state, holding, here, true);
            // With a large distance, that may be the address and the register an index.
            if holding.bytes >= 8 && memory.offset.unsigned_abs() < 1 << 16 {
                state.dereferenced.add(holding.source);
                let access = self.is_recording.then(|| scope.access(index, self.follows_loads));
                self.note_accesses(holding, access.flatten());
            }
        }
        let mut copy = None;
        let (inputs, takes) = match step.effect {
            Effect::Compute { inputs, takes, .. } => (Some(inputs), takes),
            Effect::Offset { from, .. } => (Some([from].into_iter().collect()), None),
            Effect::Copy { to, from, bytes } => {
                let held = if let Operand::Register(from) = from { state.in_register(from) } else { in_memory };
                copy = held.and_then(|holding| self.copy(state, holding, (to, bytes), region, here));
                (None, None)
            }
            _ => (None, None),
        };
        if let Some(inputs) = inputs {
            let is_input = |it: &Holding| matches!(it.place, Place::Register(register) if inputs.has(register));
            for holding in state.holdings.iter().copied().filter(is_input).chain(in_memory).collect::<Vec<_>>() {
                self.note_use(state, holding, here, true);
                if !state.computed.has(holding.source) && scope.is_kept(index) {
                    state.computed.add(holding.source);
                }
                self.note_format(state, holding, takes.map(|format| (format, here)));
            }
        }
        if scope.body.callee(index).is_some() {
            self.hand_over(index, state);
        }
        let written = step.memory.filter(|memory| memory.is_written).map(|memory| memory.bytes).zip(region);
        state.holdings.retain_mut(|holding| match (holding.place, written) {
            (Place::Register(register), _) => {
                holding.is_fresh &= !step.reads.has(register) && step.flow == Flow::Next;
                !step.writes.has(register)
            }
            (Place::Slot { offset, bytes }, Some((count, Region::Slot(start)))) => {
                !(-i64::from(count) + 1..i64::from(bytes)).contains(&(i64::from(start) - i64::from(offset)))
            }
            (Place::Slot { offset, .. }, Some(_)) => !scope.body.is_exposed(offset),
            (Place::Slot { .. }, None) => true,
        });
        state.holdings.extend(copy.filter(|_| state.holdings.len() < MOST_HOLDINGS));
    }

    /// Gives the new holding, if the value can be followed there.
    fn copy(
        &mut self,
        state: &mut State,
        holding: Holding,
        (to, bytes): (Operand, u8),
        region: Option<Region>,
        here: Spot,
    ) -> Option<Holding> {
        if let Some(usage) = self.usage(holding) {
            usage.first_copy.get_or_insert(here);
        }
        let place = match (to, region) {
            (Operand::Register(register), _) => Place::Register(register),
            (_, Some(Region::Slot(offset))) if self.follows_spills => Place::Slot { offset, bytes },
            (_, Some(Region::Elsewhere)) => {
                self.note_use(state, holding, here, true);
                return None;
            }
            _ => return None,
        };
        let is_saved = holding.is_saved || !state.has_branched;
        Some(Holding { place, bytes: bytes.min(holding.bytes), is_saved, is_fresh: true, ..holding })
    }

    /// A value that only happens to be in an argument register is not handed to the callee.
    fn hand_over(&mut self, index: usize, state: &mut State) {
        let Scope { program, file, body, depth } = self.scope;
        let held: Vec<_> =
            program.machine.arguments().filter_map(|register| Some((register, state.in_register(register)?))).collect();
        let Some(target) = body.callee(index).filter(|_| !held.is_empty()) else { return };
        let callee = program.callee(file, target);
        let is_near = matches!(callee, Callee::Code(function) if function.file == file);
        let known = match callee {
            Callee::Hook | Callee::Handler => return,
            Callee::Code(function) => match depth.checked_sub(1).map(|depth| program.arguments_within(function, depth))
            {
                Some(Ok(arguments)) => Some((arguments, program.maker(function.file))),
                // The copy may only put the value in a register that this callee keeps.
                _ if is_near => return,
                _ => None,
            },
            _ => None,
        };
        // A function of the same file may keep the count for a later call.
        let is_counted = !is_near || known.as_ref().is_some_and(|(arguments, _)| arguments.is_variadic);
        // LLVM counts the undefined half of a struct too, which no one gives to `printf`.
        let is_counted = is_counted && (program.maker(file) == Maker::Gcc || matches!(callee, Callee::Simple));
        let floats = &program.machine.float_arguments[..if is_counted { self.scope.float_count(index) } else { 0 }];
        for (register, holding) in held {
            let is_given = holding.is_fresh || floats.contains(&register);
            let Some((arguments, maker)) = known.as_ref().filter(|_| !floats.contains(&register)) else {
                if is_given {
                    self.note_use(state, holding, self.scope.spot(index), true);
                }
                continue;
            };
            let is_trusted = program.maker(file) == Maker::Gcc && *maker != Maker::Unnamed;
            let is_taken = |usage: &&Usage| is_given || usage.is_needed || (usage.is_meant && is_trusted);
            let Some(usage) = arguments.usage(register).filter(is_taken) else { continue };
            self.note_use(state, holding, usage.first.unwrap_or(self.scope.spot(index)), is_given || usage.is_needed);
            if usage.is_needed {
                state.computed.add(holding.source);
                self.note_format(state, holding, usage.format);
            }
            if holding.bytes >= 8 {
                if usage.is_always_dereferenced {
                    state.dereferenced.add(holding.source);
                }
                self.note_accesses(
                    holding,
                    usage.accesses.iter().map(|&access| Access { is_unavoidable: false, ..access }),
                );
            }
        }
    }
}

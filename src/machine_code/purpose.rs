//! Tells a value that is put in a register for a callee or a caller from one that is left over there.

use foldhash::HashSet;

use super::Spot;
use super::body::Region;
use super::image::Maker;
use super::origins::Scope;
use super::step::{Effect, Flow, Operand, Register, Registers, Step};

const MOST_STEPS: usize = 200;
const MOST_DERIVING_STEPS: usize = 64;

/// A result register that a function fills on purpose, where another has only what is left over.
#[derive(Clone, Copy, Debug)]
pub struct Rival {
    pub register: Register,
    pub at: Spot,
    /// The two cannot be the halves of a struct, one of which was used to compute the other.
    pub is_alone: bool,
}

impl Scope<'_, '_> {
    /// The step that sets a register for this call and for nothing else.
    pub fn set_for(&self, call: usize, register: Register) -> Option<usize> {
        let mut index = call;
        for _ in 0..MOST_STEPS {
            index = self.body.predecessors(index).next().filter(|_| !self.body.is_join(index))?;
            let step = &self.body.steps[index];
            match step.flow {
                Flow::Next if step.writes.has(register) => {
                    return Some(index).filter(|_| !matches!(step.effect, Effect::Pop { .. }));
                }
                Flow::Next if !step.reads.has(register) => {}
                _ => return None,
            }
        }
        None
    }

    /// How many floats the caller says that it gives to a variadic function.
    pub fn float_count(&self, call: usize) -> usize {
        let write = self.program.machine.float_count.and_then(|register| self.set_for(call, register));
        match write.map(|write| self.body.steps[write].effect) {
            Some(Effect::Constant { value: count @ 1..=8, .. }) => count as usize,
            _ => 0,
        }
    }

    /// False if what a step computes may be thrown away. Compilers compute both sides of a choice
    /// ahead of it, and one side may be made of an unset member, or of the wrong member of a union.
    pub fn is_kept(&self, computation: usize) -> bool {
        let machine = self.program.machine;
        let results = Registers::from_iter([machine.integer_results[0], machine.float_results[0]]);
        let may_speculate = self.program.maker(self.file) != Maker::Gcc && !self.body.is_unoptimised();
        let mut paths = vec![(computation, Registers::default(), false, false)];
        let mut seen = Vec::new();
        while let Some((index, mut derived, has_branched, mut is_spilled)) = paths.pop() {
            let step = &self.body.steps[index];
            let is_fed = index == computation || step.reads.meets(derived);
            if seen.len() == MOST_DERIVING_STEPS || (is_fed && matches!(step.effect, Effect::Select | Effect::Other)) {
                return false;
            }
            if seen.contains(&(index, derived)) {
                continue;
            }
            seen.push((index, derived));
            let is_stored = step.memory.is_some_and(|memory| memory.is_written);
            // LLVM may spill what it has computed ahead of a choice, and then not choose it.
            let is_spill = may_speculate
                && step.memory.is_some_and(|it| it.is_written && self.body.region(index, &it) != Region::Elsewhere);
            is_spilled |= is_fed && is_spill;
            let is_final = is_stored || (step.writes == Registers::default() && self.decides_branch(index));
            if is_fed && is_final && !is_spill {
                continue;
            }
            derived = if is_fed { derived.with(step.writes) } else { derived.without(step.writes) };
            match step.flow {
                _ if derived == Registers::default() && is_spilled && !has_branched => {}
                _ if derived == Registers::default() => return false,
                Flow::Return if derived.meets(results) => {}
                Flow::Stop => {}
                _ if step.flow == Flow::Return || self.body.callee(index).is_some() => {
                    if has_branched {
                        return false;
                    }
                }
                flow => {
                    let has_branched = has_branched || matches!(flow, Flow::Branch(_));
                    paths.extend(self.body.successors(index).map(|next| (next, derived, has_branched, is_spilled)));
                }
            }
        }
        true
    }

    fn decides_branch(&self, comparison: usize) -> bool {
        let mut later = self.body.steps[comparison + 1..].iter().take(MOST_DERIVING_STEPS);
        let next = later.find(|step| step.flow != Flow::Next || step.effect == Effect::Select);
        next.is_some_and(|step| matches!(step.flow, Flow::Branch(_)))
    }

    pub fn is_read_on_entry(&self, register: Register) -> bool {
        let first = self.body.steps.iter().take(MOST_STEPS).find(|step| step.reads.with(step.writes).has(register));
        first.is_some_and(|step| step.reads.has(register))
    }

    /// On each path back from these steps, the first one that `stops`. `None` if they are too far.
    /// The flag is set if a path has none.
    fn last_before(&self, ends: &[usize], stops: impl Fn(&Step) -> bool) -> Option<(Vec<usize>, bool)> {
        let (mut found, mut has_none) = (Vec::new(), false);
        let (mut pending, mut seen) = (ends.to_vec(), HashSet::default());
        while let Some(index) = pending.pop() {
            has_none |= index == 0 || self.body.predecessors(index).len() == 0;
            for earlier in self.body.predecessors(index) {
                if seen.len() == MOST_STEPS {
                    return None;
                }
                if seen.insert(earlier) {
                    if stops(&self.body.steps[earlier]) { found.push(earlier) } else { pending.push(earlier) }
                }
            }
        }
        Some((found, has_none))
    }

    /// The steps that fill a register on every path to these, if they could have no other purpose.
    pub fn filled_for(&self, ends: &[usize], register: Register) -> Option<Vec<usize>> {
        // A branch or a select may want only the flags of the arithmetic.
        let stops = |step: &Step| {
            step.reads.with(step.writes).has(register)
                || step.effect == Effect::Select
                || !matches!(step.flow, Flow::Next | Flow::Jump(_))
        };
        let is_filling = |&index: &usize| {
            let step = &self.body.steps[index];
            step.writes == Registers::from_iter([register])
                && matches!(
                    step.effect,
                    Effect::Copy { .. }
                        | Effect::Constant { .. }
                        | Effect::Address { .. }
                        | Effect::Offset { .. }
                        | Effect::Compute { .. }
                )
        };
        let (steps, has_none) = self.last_before(ends, stops)?;
        (!has_none && !steps.is_empty() && steps.iter().all(is_filling)).then_some(steps)
    }

    /// True if, on every path to these steps, whatever was put in the register has been used for something else.
    pub fn is_left_over(&self, ends: &[usize], register: Register) -> bool {
        let stops = |step: &Step| step.reads.with(step.writes).has(register) || matches!(step.flow, Flow::Call(_));
        let is_spent = |&index: &usize| match self.body.steps[index].flow {
            Flow::Call(target) => !self.left_by(target, register).value,
            _ => !self.body.steps[index].writes.has(register),
        };
        self.last_before(ends, stops).is_some_and(|(steps, _)| steps.iter().all(is_spent))
    }

    /// `returns` are all of the function's exits.
    pub fn rival(&self, returns: &[usize], register: Register) -> Option<Rival> {
        let machine = self.program.machine;
        let firsts = [machine.integer_results[0], machine.float_results[0]];
        let other = firsts[1 - firsts.iter().position(|&first| first == register)?];
        let writes = self.filled_for(returns, other).filter(|_| self.is_left_over(returns, register))?;
        // A volatile object is loaded for its own sake, and hardening clears registers.
        let is_idle = |&index: &usize| match self.body.steps[index] {
            Step { effect: Effect::Constant { value: 0, .. }, .. } => true,
            Step { effect: Effect::Copy { from: Operand::Memory, .. }, memory, .. } => {
                memory.is_none_or(|memory| self.body.region(index, &memory) == Region::Elsewhere)
            }
            _ => false,
        };
        // GCC without optimisation moves a float result through the integer register.
        let is_moved = |&index: &usize| {
            let is_copy = matches!(self.body.steps[index].effect, Effect::Copy { from, .. } if from == Operand::Register(register));
            is_copy && register == firsts[0]
        };
        // Unoptimised code loads both halves of a struct last.
        let is_alone = writes.iter().all(is_moved) || self.body.is_unoptimised();
        (!writes.iter().all(is_idle)).then(|| Rival { register: other, at: self.spot(writes[0]), is_alone })
    }
}

//! One function as a graph of steps, with the state of its stack frame at each.

use std::cell::OnceCell;

use foldhash::HashSet;

use super::Gap;
use super::image::{Extent, Image};
use super::step::{Effect, Flow, Location, Machine, Memory, Operand, Register, Registers, Step, Target};

/// Several times the largest function that we have met, generated ones included.
const MOST_BYTES: u64 = 4 << 20;
/// A function's own part, its cold part, and the functions without a name that it ends in.
const MOST_PARTS: usize = 16;

/// What the stack pointer or the frame pointer points at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Anchor {
    /// So far from where the stack pointer stood on entry.
    At(i32),
    /// Somewhere in the frame, as after `alloca`.
    Frame,
    Elsewhere,
}

impl Anchor {
    fn plus(self, distance: i32) -> Self {
        if let Self::At(offset) = self { Self::At(offset.wrapping_add(distance)) } else { self }
    }

    fn meet(self, other: Self) -> Self {
        if self == other { self } else { Self::Frame }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Frame {
    stack: Anchor,
    base: Anchor,
}

/// What an access to memory reaches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Region {
    Slot(i32),
    Frame,
    Elsewhere,
}

pub struct Body {
    pub machine: &'static Machine,
    /// The entry is the first.
    pub steps: Vec<Step>,
    /// The step that each jump or branch leads to, unless it leaves the function.
    jumps: Vec<Option<u32>>,
    /// Each edge as its end and its start, in order.
    edges: Vec<(u32, u32)>,
    /// For each step, its first edge.
    first_edges: Vec<u32>,
    /// `None` where the entry does not lead, as in the handler of an exception.
    frames: Vec<Option<Frame>>,
    /// The slots whose addresses are taken, in order.
    exposed: Vec<i32>,
    unavoidable: OnceCell<Vec<bool>>,
    is_unoptimised: OnceCell<bool>,
    pub writes: Registers,
}

impl Body {
    pub fn read(machine: &'static Machine, image: &Image, extent: Extent) -> Result<Self, Gap> {
        if image.is_hand_written(&extent) {
            return Err(Gap::HandWritten);
        }
        let mut parts = Parts { machine, image, list: Vec::new(), steps: Vec::new() };
        parts.add(extent)?;
        let mut jumps = Vec::with_capacity(parts.steps.len());
        while jumps.len() < parts.steps.len() {
            jumps.push(parts.follow(jumps.len())?);
        }
        let steps = parts.steps;
        let mut body = Self {
            machine,
            writes: steps.iter().fold(Registers::default(), |all, step| all.with(step.writes)),
            frames: vec![None; steps.len()],
            steps,
            jumps,
            edges: Vec::new(),
            first_edges: Vec::new(),
            exposed: Vec::new(),
            unavoidable: OnceCell::new(),
            is_unoptimised: OnceCell::new(),
        };
        body.measure_frames()?;
        body.reverse_edges();
        Ok(body)
    }

    pub fn successors(&self, index: usize) -> impl Iterator<Item = usize> + use<> {
        let (goes_on, jump) = match self.steps[index].flow {
            Flow::Next | Flow::Call(_) => (true, None),
            Flow::Branch(_) => (true, self.jumps[index]),
            Flow::Jump(_) => (false, self.jumps[index]),
            _ => (false, None),
        };
        goes_on.then_some(index + 1).into_iter().chain(jump.map(|to| to as usize))
    }

    pub fn predecessors(&self, index: usize) -> impl ExactSizeIterator<Item = usize> {
        let range = self.first_edges[index] as usize..self.first_edges[index + 1] as usize;
        self.edges[range].iter().map(|&(_, from)| from as usize)
    }

    pub fn is_join(&self, index: usize) -> bool {
        self.predecessors(index).len() + usize::from(index == 0) > 1
    }

    /// What a call or a tail call leads to.
    pub fn callee(&self, index: usize) -> Option<Target> {
        match self.steps[index].flow {
            Flow::Call(target) => Some(target),
            Flow::Jump(target) | Flow::Branch(target) if self.jumps[index].is_none() => Some(target),
            _ => None,
        }
    }

    pub fn is_tail_call(&self, index: usize) -> bool {
        self.callee(index).is_some() && !matches!(self.steps[index].flow, Flow::Call(_))
    }

    /// The returns and tail calls.
    pub fn exits(&self) -> impl Iterator<Item = usize> {
        (0..self.steps.len()).filter(|&index| self.steps[index].flow == Flow::Return || self.is_tail_call(index))
    }

    /// If the callee never returns, what stands after its call belongs to another path.
    pub fn may_end_at_call(&self, index: usize) -> bool {
        let mut after = index + 1..self.steps.len();
        after
            .find(|&next| self.is_join(next) || self.steps[next].effect != Effect::Padding)
            .is_none_or(|next| self.is_join(next))
    }

    /// True if every call of the function reaches the step, unless an earlier callee does not return.
    pub fn is_unavoidable(&self, index: usize) -> bool {
        self.unavoidable.get_or_init(|| self.find_unavoidable())[index]
    }

    /// True if it has a frame pointer and registers to spare, and yet loads a value that it has only just stored.
    pub fn is_unoptimised(&self) -> bool {
        let is_crowded = |registers: &[Register]| registers.iter().all(|&register| self.writes.has(register));
        let floats = self.machine.float_arguments;
        *self
            .is_unoptimised
            .get_or_init(|| !is_crowded(self.machine.kept_by_calls) && !is_crowded(floats) && self.reloads_at_once())
    }

    fn reloads_at_once(&self) -> bool {
        let mut stored = HashSet::default();
        self.steps.iter().enumerate().any(|(index, step)| {
            if step.flow != Flow::Next || self.is_join(index) {
                stored = HashSet::default();
            }
            let Some(memory) = step.memory.filter(|it| it.base == Some(self.machine.frame_pointer) && !it.is_indexed)
            else {
                return false;
            };
            // Optimised code too goes through memory to get from one class of registers to another.
            let value = |register| (memory.offset, memory.bytes, self.machine.float_arguments.contains(&register));
            match step.effect {
                Effect::Copy { from: Operand::Register(from), .. } => _ = stored.insert(value(from)),
                Effect::Copy { to: Operand::Register(to), .. } => return stored.contains(&value(to)),
                _ => {}
            }
            false
        })
    }

    fn find_unavoidable(&self) -> Vec<bool> {
        // Of one path to an exit, a step is avoidable if some detour leads from before it to behind it.
        let mut came_from = vec![None; self.steps.len()];
        let mut pending = vec![0];
        let mut end = None;
        while let Some(index) = pending.pop() {
            end = end.or((self.steps[index].flow == Flow::Return || self.is_tail_call(index)).then_some(index));
            for next in self.successors(index) {
                if next != 0 && came_from[next].is_none() {
                    came_from[next] = Some(index);
                    pending.push(next);
                }
            }
        }
        let mut path: Vec<_> = std::iter::successors(end, |&index| came_from[index]).collect();
        path.reverse();
        let mut places = vec![None; self.steps.len()];
        path.iter().enumerate().for_each(|(place, &index)| places[index] = Some(place));
        let (mut unavoidable, mut seen) = (vec![false; self.steps.len()], vec![false; self.steps.len()]);
        let mut farthest = 0;
        for (place, &index) in path.iter().enumerate() {
            unavoidable[index] = farthest <= place;
            pending.push(index);
            while let Some(index) = pending.pop() {
                if self.steps[index].flow == Flow::Return || self.is_tail_call(index) {
                    farthest = usize::MAX;
                }
                for next in self.successors(index) {
                    match places[next] {
                        Some(place) => farthest = farthest.max(place),
                        None if !std::mem::replace(&mut seen[next], true) => pending.push(next),
                        None => {}
                    }
                }
            }
        }
        unavoidable
    }

    fn anchor(&self, frame: Frame, register: Register) -> Anchor {
        match register {
            _ if register == self.machine.stack_pointer => frame.stack,
            _ if register == self.machine.frame_pointer => frame.base,
            _ => Anchor::Elsewhere,
        }
    }

    fn anchor_at(&self, index: usize, register: Register) -> Anchor {
        self.anchor(self.frames[index].unwrap_or(Frame { stack: Anchor::Frame, base: Anchor::Frame }), register)
    }

    pub fn region(&self, index: usize, memory: &Memory) -> Region {
        match memory.base.map_or(Anchor::Elsewhere, |base| self.anchor_at(index, base)) {
            Anchor::At(offset) if !memory.is_indexed => Region::Slot(offset.wrapping_add(memory.offset as i32)),
            Anchor::Elsewhere => Region::Elsewhere,
            _ => Region::Frame,
        }
    }

    /// True if other code may write the slot, since its address or that of a small struct around it is taken.
    pub fn is_exposed(&self, slot: i32) -> bool {
        let below = &self.exposed[..self.exposed.partition_point(|&taken| taken <= slot)];
        below.last().is_some_and(|&taken| slot.abs_diff(taken) < 16)
    }

    pub fn takes_address_in_frame(&self, index: usize) -> bool {
        let taken = self.frames[index].and_then(|frame| self.taken_address(index, frame));
        matches!(taken, Some((_, Anchor::At(_))))
    }

    /// `va_start` takes the address of the arguments on the stack.
    pub fn takes_address_of_arguments(&self) -> bool {
        self.exposed.last().is_some_and(|&taken| taken > 0)
    }

    /// The register that a step fills with an address in the frame, and that address.
    fn taken_address(&self, index: usize, frame: Frame) -> Option<(Register, Anchor)> {
        match self.steps[index].effect {
            Effect::Offset { to, from, by } => Some((to, self.anchor(frame, from).plus(by))),
            Effect::Copy { to: Operand::Register(to), from: Operand::Register(from), bytes: 8 } => {
                Some((to, self.anchor(frame, from)))
            }
            _ => None,
        }
    }

    fn frame_after(&self, index: usize, frame: Frame) -> Frame {
        let (step, machine) = (&self.steps[index], self.machine);
        let taken = self.taken_address(index, frame).map(|(_, anchor)| anchor);
        let stack = match step.effect {
            Effect::Push => frame.stack.plus(-8),
            Effect::Pop { .. } => frame.stack.plus(8),
            Effect::Leave => frame.base.plus(8),
            _ if step.flow == Flow::Next && step.writes.has(machine.stack_pointer) => taken.unwrap_or(Anchor::Frame),
            _ => frame.stack,
        };
        Frame {
            stack: if stack == Anchor::Elsewhere { Anchor::Frame } else { stack },
            base: if step.writes.has(machine.frame_pointer) { taken.unwrap_or(Anchor::Elsewhere) } else { frame.base },
        }
    }

    fn measure_frames(&mut self) -> Result<(), Gap> {
        self.frames[0] = Some(Frame { stack: Anchor::At(0), base: Anchor::Elsewhere });
        let mut pending = vec![0];
        while let Some(index) = pending.pop() {
            let Some(after) = self.frames[index].map(|frame| self.frame_after(index, frame)) else { continue };
            for next in self.successors(index) {
                let met = self.frames[next].map_or(after, |known| Frame {
                    stack: known.stack.meet(after.stack),
                    base: match (known.base, after.base) {
                        (Anchor::Elsewhere, _) | (_, Anchor::Elsewhere) => Anchor::Elsewhere,
                        (one, other) => one.meet(other),
                    },
                });
                if self.frames[next].replace(met) != Some(met) {
                    pending.push(next);
                }
            }
        }
        let taken = (0..self.steps.len()).filter_map(|index| match self.taken_address(index, self.frames[index]?)? {
            (to, Anchor::At(offset)) if to != self.machine.stack_pointer => Some(offset),
            _ => None,
        });
        self.exposed = taken.collect();
        self.exposed.sort_unstable();
        let is_unbalanced =
            |index| matches!(self.anchor_at(index, self.machine.stack_pointer), Anchor::At(offset) if offset != 0);
        match self.exits().find(|&index| is_unbalanced(index)) {
            Some(index) if self.callee(index) == Some(Target::Indirect) => Err(Gap::ComputedJump),
            Some(_) => Err(Gap::OwnConvention),
            None => Ok(()),
        }
    }

    fn reverse_edges(&mut self) {
        let is_live = |&index: &usize| self.frames[index].is_some() || self.steps[index].effect != Effect::Padding;
        let from = (0..self.steps.len()).filter(is_live);
        self.edges = from.flat_map(|from| self.successors(from).map(move |to| (to as u32, from as u32))).collect();
        self.edges.sort();
        self.first_edges = vec![0; self.steps.len() + 1];
        self.edges.iter().for_each(|&(to, _)| self.first_edges[to as usize + 1] += 1);
        (0..self.steps.len()).for_each(|index| self.first_edges[index + 1] += self.first_edges[index]);
    }
}

/// The stretches of code that make up a function, decoded as its jumps lead to them.
struct Parts<'a, 'data> {
    machine: &'static Machine,
    image: &'a Image<'data>,
    list: Vec<(Extent, std::ops::Range<usize>)>,
    steps: Vec<Step>,
}

impl Parts<'_, '_> {
    fn add(&mut self, extent: Extent) -> Result<(), Gap> {
        let code = self
            .image
            .stretch(extent.start, extent.size)
            .filter(|code| !code.bytes.is_empty())
            .ok_or(Gap::Undecodable)?;
        let bytes = self.list.iter().fold(extent.size, |sum, (part, _)| sum.saturating_add(part.size));
        if bytes > MOST_BYTES || self.list.len() == MOST_PARTS || !self.image.may_decode(code.bytes.len()) {
            return Err(Gap::TooLarge);
        }
        let first = self.steps.len();
        self.steps.reserve(code.bytes.len() / 3);
        (self.machine.decode)(code, &mut self.steps).ok_or(Gap::Undecodable)?;
        self.list.push((extent, first..self.steps.len()));
        // The last call of a part does not return, so nothing follows it.
        let at = Location { offset: extent.start.offset.wrapping_add(extent.size), ..extent.start };
        let (reads, writes) = Default::default();
        self.steps.push(Step { at, flow: Flow::Stop, effect: Effect::Other, memory: None, reads, writes });
        Ok(())
    }

    fn step_at(&self, at: Location) -> Option<Result<u32, Gap>> {
        let (_, range) = self.list.iter().find(|(extent, _)| extent.holds(at))?;
        let found = self.steps[range.clone()].binary_search_by_key(&at.offset, |step| step.at.offset);
        Some(found.map(|index| (range.start + index) as u32).map_err(|_| Gap::Undecodable))
    }

    /// Settles a step's target, and gives the step that it jumps to.
    fn follow(&mut self, index: usize) -> Result<Option<u32>, Gap> {
        let is_call = matches!(self.steps[index].flow, Flow::Call(_));
        let target = match &mut self.steps[index].flow {
            Flow::Jump(target) | Flow::Branch(target) | Flow::Call(target) => target,
            Flow::Computed => return Err(Gap::ComputedJump),
            _ => return Ok(None),
        };
        if !matches!(*target, Target::Code(at) if self.list.iter().any(|(extent, _)| extent.holds(at))) {
            *target = self.image.settle(self.machine, *target);
        }
        match *target {
            Target::Code(at) if !is_call => match self.step_at(at) {
                Some(found) => found.map(Some),
                None => match self.image.extent_at(at) {
                    Some(extent) if extent.start == at && !self.image.is_part(&extent) => Ok(None),
                    Some(extent) => self.add(extent).and_then(|()| self.step_at(at).transpose()),
                    None => Err(Gap::Unbounded),
                },
            },
            // Against Spectre, compilers send returns and computed jumps through thunks.
            Target::Symbol(symbol, _) if !is_call => match self.image.symbols.get(symbol as usize) {
                Some(symbol) if super::library::is_thunk(symbol.name) => Err(Gap::ComputedJump),
                _ => Ok(None),
            },
            _ => Ok(None),
        }
    }
}

//! Whether a function has an argument in a register, as the calls of it in its own file show.

use foldhash::HashMap;

use super::body::Body;
use super::image::{Extent, Image, Maker};
use super::origins::{Holds, Scope};
use super::step::{Flow, Location, Machine, Register, Target};
use super::{DEPTH, Program, Spot};

/// A function that more of its file's functions call than this may be given anything.
const MOST_CALLERS: usize = 8;

/// For each function of an object, those that call it or jump to it.
pub type Callers = HashMap<Location, Vec<Extent>>;

fn callers_in(machine: &Machine, image: &Image) -> Callers {
    let (mut callers, mut steps) = (Callers::default(), Vec::new());
    for &extent in image.functions() {
        let code = image.stretch(extent.start, extent.size).filter(|code| image.may_decode(code.bytes.len()));
        let (Some(code), Some(caller)) = (code, image.whole(extent)) else { continue };
        steps.clear();
        (machine.decode)(code, &mut steps);
        for step in &steps {
            if let Flow::Call(target) | Flow::Jump(target) = step.flow
                && let Some(callee) = place_of(image, image.settle(machine, target)).filter(|&at| !extent.holds(at))
            {
                let known = callers.entry(callee).or_default();
                known.extend((known.last() != Some(&caller)).then_some(caller));
            }
        }
    }
    callers
}

fn place_of(image: &Image, target: Target) -> Option<Location> {
    match target {
        Target::Code(at) => Some(at),
        Target::Symbol(index, 0) => image.location_of(image.symbols.get(index as usize)?),
        _ => None,
    }
}

impl Program<'_> {
    /// True if the function's own file calls it, and never with anything in the register.
    fn is_never_given(&self, function: Spot, register: Register, depth: u8) -> bool {
        self.ungiven.get((function, register, depth), || {
            let Some(image) = self.image(function.file) else { return false };
            let callers = image.callers.get_or_init(|| callers_in(self.machine, image)).get(&function.at);
            let gives_nothing = |caller: &Extent| {
                let Ok(body) = Body::read(self.machine, image, *caller) else { return false };
                let scope = Scope { program: self, file: function.file, body: &body, depth: DEPTH };
                let name = image.symbol_of(caller).map_or(&[][..], |symbol| symbol.name);
                let is_call =
                    |&index: &usize| body.callee(index).and_then(|it| place_of(image, it)) == Some(function.at);
                let mut calls = (0..body.steps.len()).filter(is_call).peekable();
                calls.peek().is_some() && calls.all(|call| scope.holds_nothing(call, register, name, depth))
            };
            callers.is_some_and(|callers| callers.len() <= MOST_CALLERS && callers.iter().all(gives_nothing))
        })
    }
}

impl Scope<'_, '_> {
    /// Like [`Holds::Nothing`], but it looks `depth` callers up for what may pass through.
    pub fn holds_nothing(&self, call: usize, register: Register, function: &[u8], depth: u8) -> bool {
        match self.holds(call, register, function) {
            Holds::Nothing => true,
            Holds::Inherited if depth > 0 => {
                // LLVM gives nothing for an undefined value, which the function may pass on only when it is defined.
                self.program.is_never_given(self.spot(0), register, depth - 1)
                    && (self.program.maker(self.file) == Maker::Gcc || self.body.is_unavoidable(call))
            }
            _ => false,
        }
    }
}

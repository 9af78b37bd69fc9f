//! Takes the compiler's temporary strings off the heap.
//!
//! Where all who read a temporary can read its pieces instead, it is never made. That leaves those that a procedure is
//! given, or whose pieces change before the use. They go to the stack if no recursion can multiply the frame.

use alloc::collections::BTreeSet;
use alloc::vec;
use alloc::vec::Vec;

use super::gcc::Tree;
use super::steps::{Action, Function, Join, Kept, Piece};

/// The same numbers stand in the kernels.
pub const BUFFER_BYTES: i64 = 256;
const MAX_PIECES: usize = 12;

/// For one function. Temporaries that do not live at the same time share one.
const MAX_BUFFERS: usize = 3;

pub fn remove(function: &mut Function) {
    let mut left: Vec<Tree> = (0..function.steps.len()).filter_map(|at| written_by(function, at)).collect();
    let mut seen = BTreeSet::new();
    left.retain(|&temporary| seen.insert(temporary));
    // An operand's temporary must go before the one that it is joined into, and blocks are in no such order.
    loop {
        let count = left.len();
        left.retain(|&temporary| {
            let Some(changes) = without(function, temporary) else { return true };
            changes.into_iter().for_each(|(at, action)| function.replace(at, action));
            false
        });
        if left.len() == count {
            break;
        }
    }
    if function.is_leaf {
        let mut buffers = Vec::new();
        left.into_iter().for_each(|temporary| _ = move_to_stack(function, temporary, &mut buffers));
    }
}

/// The temporary that a step fills.
fn written_by(function: &Function, at: usize) -> Option<Tree> {
    match function.steps[at].action {
        Action::Join(Join { to, is_temporary: true, .. })
        | Action::AdjustRight { to, .. }
        | Action::Copy { result: to, .. } => Some(function.values.origin(to)),
        _ => None,
    }
}

/// The changes that do away with a temporary, if it can be done without.
fn without(function: &Function, temporary: Tree) -> Option<Vec<(usize, Action)>> {
    let users = function.users_of(temporary);
    let writers: Vec<usize> = users.iter().copied().filter(|&at| written_by(function, at) == Some(temporary)).collect();
    let null = |to: Tree| Action::Assign { to, value: Tree::integer(to.of_type(), 0) };
    let mut is_ours = temporary.is(b"var_decl") && temporary.name().is_some_and(|name| name.starts_with(b"str."));
    let mut changes = Vec::new();
    for at in users {
        let mentions = function.names(at).iter().filter(|&&name| name == temporary).count();
        let action = match function.steps[at].action {
            Action::Kept(Kept::Malloc { result, .. }) | Action::Copy { result, .. } if result == temporary => {
                is_ours = true;
                null(result)
            }
            Action::Kept(Kept::Free(_) | Kept::Clobber) => Action::Nothing,
            Action::Join(_) if writers.contains(&at) && mentions == 1 => Action::Nothing,
            _ => {
                let (writer, between) = function.since(&writers, at)?;
                let contents = Contents::of(function, temporary, writer)?;
                if writers.contains(&at) || between.iter().any(|&step| contents.may_change_in(step)) {
                    return None;
                }
                contents.read_by(at, mentions, &mut changes)?
            }
        };
        changes.push((at, action));
    }
    is_ours.then_some(changes)
}

/// What one step has put in a temporary.
struct Contents<'a> {
    function: &'a Function,
    temporary: Tree,
    room: Vec<Tree>,
    pieces: Vec<Piece>,
    /// The pieces fill the room, no more and no less.
    is_exact: bool,
    /// They fill no more than that.
    fits: bool,
}

impl<'a> Contents<'a> {
    fn of(function: &'a Function, temporary: Tree, writer: usize) -> Option<Self> {
        let (room, pieces, fits) = match &function.steps[writer].action {
            Action::Join(join) => (join.room.clone(), join.pieces.clone(), join.fits),
            Action::Copy { from, .. } => (vec![from.length], vec![*from], true),
            _ => return None,
        };
        let lengths: Vec<Tree> = pieces.iter().map(|piece| piece.length).collect();
        let is_exact = function.values.are_equal(&room, &lengths);
        Some(Self { function, temporary, room, pieces, is_exact, fits: fits || is_exact })
    }

    fn may_change_in(&self, step: usize) -> bool {
        match self.function.steps[step].action {
            // A temporary is filled once, before it is read. If it were a piece, that would have been before now.
            Action::Join(Join { is_temporary, .. }) => !is_temporary,
            Action::Assign { .. } | Action::Nothing | Action::Kept(Kept::Malloc { .. } | Kept::Alias) => false,
            Action::Read { .. } | Action::Skip { .. } | Action::AdjustRight { .. } | Action::Copy { .. } => false,
            Action::Kept(Kept::Borrowing { writes } | Kept::Other { writes }) => writes,
            _ => true,
        }
    }

    fn is_read_by(&self, piece: &Piece) -> bool {
        self.function.values.origin(piece.start) == self.temporary
    }

    /// What may be read in place of a piece of the temporary. To some readers, trailing blanks make no difference.
    fn instead_of(&self, piece: Piece, ignores_blanks: bool) -> Option<Vec<Piece>> {
        let values = &self.function.values;
        let is_trimmed = values.trimmed.get(&values.origin(piece.length)) == Some(&self.temporary);
        match self.pieces[..] {
            _ if !self.is_read_by(&piece) => Some(vec![piece]),
            [only] if self.is_exact || is_trimmed => Some(vec![Piece { start: only.start, length: piece.length }]),
            _ if self.is_exact || self.fits && ignores_blanks => {
                values.are_equal(&self.room, &[piece.length]).then(|| self.pieces.clone())
            }
            _ => None,
        }
    }

    fn one_instead_of(&self, piece: Piece, ignores_blanks: bool) -> Option<Piece> {
        self.instead_of(piece, ignores_blanks).filter(|pieces| pieces.len() == 1).map(|pieces| pieces[0])
    }

    /// A step that reads the temporary, changed to read the pieces. It must name the temporary for nothing else.
    fn read_by(&self, at: usize, mentions: usize, changes: &mut Vec<(usize, Action)>) -> Option<Action> {
        let are_all = |pieces: &[Piece]| pieces.iter().filter(|piece| self.is_read_by(piece)).count() == mentions;
        let mut action = self.function.steps[at].action.clone();
        match &mut action {
            Action::Join(join) if are_all(&join.pieces) => {
                let lists: Option<Vec<_>> = join.pieces.iter().map(|&piece| self.instead_of(piece, false)).collect();
                join.pieces = Some(lists?.concat()).filter(|pieces| pieces.len() <= MAX_PIECES)?;
            }
            Action::Read { kernel, strings, .. } if are_all(strings) => {
                for string in strings {
                    *string = self.one_instead_of(*string, matches!(*kernel, "len_trim" | "compare" | "select"))?;
                }
            }
            Action::Skip { from, .. } | Action::AdjustRight { from, .. } | Action::Copy { from, .. }
                if are_all(&[*from]) =>
            {
                *from = self.one_instead_of(*from, false)?;
            }
            &mut Action::Kept(Kept::Move { to, from }) if are_all(&[from]) => {
                let join = |room| {
                    Action::Join(Join { to, room, pieces: self.pieces.clone(), is_temporary: false, fits: false })
                };
                let Some((padding, length)) = self.padding_after(at, to, from.length) else {
                    return Some(join(vec![from.length]));
                };
                changes.push((padding, join(vec![from.length, length])));
                action = Action::Nothing;
            }
            _ => return None,
        }
        Some(action)
    }

    /// The step that pads what a move of the whole temporary has stored, and its number of blanks.
    fn padding_after(&self, at: usize, to: Tree, moved: Tree) -> Option<(usize, Tree)> {
        let Function { steps, values, .. } = self.function;
        let is_arithmetic = |step: &usize| match steps[*step].action {
            Action::Kept(Kept::Alias | Kept::Other { writes: false }) => {
                steps[*step].statement.operands().iter().all(|operand| operand.is_value())
            }
            Action::Assign { to, .. } => to.is_value(),
            _ => false,
        };
        let next = (at + 1..steps.len()).find(|step| !is_arithmetic(step))?;
        let Action::Kept(Kept::Blank { to: rest, length }) = steps[next].action else { return None };
        let follows = steps[next].statement.block() == steps[at].statement.block()
            && to.is_value()
            && values.are_equal(&[rest], &[to, moved]);
        (follows && self.fits && values.are_equal(&self.room, &[moved])).then_some((next, length))
    }
}

/// The address of a buffer, and the steps during which it is in use.
type Buffer = (Tree, BTreeSet<usize>);

fn move_to_stack(function: &mut Function, temporary: Tree, buffers: &mut Vec<Buffer>) -> Option<()> {
    let users = function.users_of(temporary);
    let allocation = *users.iter().find(|&&at| match function.steps[at].action {
        Action::Kept(Kept::Malloc { result, .. }) | Action::Copy { result, .. } => result == temporary,
        _ => false,
    })?;
    let mut life = BTreeSet::from([allocation]);
    for &at in users.iter().filter(|&&at| at != allocation) {
        // Through any other step, the address might reach a `free` that is out of sight.
        if let Action::Assign { .. } | Action::Kept(Kept::Other { .. }) = function.steps[at].action {
            return None;
        }
        life.extend(function.since(&[allocation], at)?.1.into_iter().chain([at]));
    }
    let place = buffers.iter().position(|(_, busy)| busy.is_disjoint(&life)).unwrap_or(buffers.len());
    if place == buffers.len() {
        (place < MAX_BUFFERS).then(|| buffers.push((Tree::new_buffer(BUFFER_BYTES), BTreeSet::new())))?;
    }
    buffers[place].1.extend(life);
    let buffer = buffers[place].0;
    for at in users {
        function.steps[at].action = match function.steps[at].action {
            Action::Kept(Kept::Malloc { result, size }) => Action::Reserve { result, size, buffer },
            Action::Copy { result, from, .. } if at == allocation => {
                Action::Copy { result, from, buffer: Some(buffer) }
            }
            Action::Kept(Kept::Free(storage)) => Action::Release { storage, buffer },
            _ => continue,
        };
    }
    Some(())
}

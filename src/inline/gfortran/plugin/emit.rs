//! Turns the steps that changed into GIMPLE: loads and stores where the lengths are constant, and otherwise calls.

use alloc::collections::BTreeSet;
use alloc::ffi::CString;
use alloc::format;
use alloc::vec;
use alloc::vec::Vec;
use core::ffi::CStr;

use super::gcc::{self, Statement, Tree};
use super::steps::{Action, Function, Join, Piece};
use super::values::Values;

/// A join of constant lengths reads all before it stores, so what it reads must stay in registers.
const MAX_LOADS: usize = 12;
const MAX_STORES: usize = 20;

/// `len_trim` is the commonest call, and the values that live across it cost more than its work. `%0` starts as the
/// length and ends as the result. The last block overlaps the one before it, and a short string goes byte by byte.
const LEN_TRIM: &CStr = c"sub $16, %0
\tjb 3f
1:
\t%vmovdqu (%3,%0), %2
\t%vpcmpeqb %4, %d2
\t%vpmovmskb %2, %k1
\txor $0xffff, %k1
\tjnz 5f
\tsub $16, %0
\tjae 1b
\tcmp $-16, %0
\tmov $0, %k0
\tjne 1b
\tjmp 6f
3:\tadd $17, %0
4:\tdec %0
\tjz 6f
\tcmpb $32, -1(%3,%0)
\tje 4b
\tjmp 6f
5:\tbsr %k1, %k1
\tlea 1(%0,%1), %0
6:";

/// Adds the names of the kernels that it calls to `kernels`.
pub fn write(function: &Function, prefix: &str, kernels: &mut BTreeSet<&'static str>) {
    for steps in function.steps.chunk_by(|step, next| step.statement == next.statement) {
        if !matches!(steps[0].action, Action::Kept(_)) {
            let mut writer = Writer { old: steps[0].statement, values: &function.values, prefix, kernels };
            steps.iter().for_each(|step| writer.write(&step.action));
            writer.old.remove();
        }
    }
    gcc::finish_function();
}

struct Writer<'a> {
    old: Statement,
    values: &'a Values,
    prefix: &'a str,
    kernels: &'a mut BTreeSet<&'static str>,
}

impl Writer<'_> {
    fn write(&mut self, action: &Action) {
        match *action {
            Action::Join(ref join) => self.join(join),
            Action::Read { kernel: "len_trim", result: Some(result), ref strings, .. } if self.is_worth_space() => {
                let [spare, lanes] = [8, 16].map(|bytes| Tree::new_name(Tree::register_type(bytes)));
                let outputs = [(c"=&r", result), (c"=&r", spare), (c"=&x", lanes)];
                let Piece { start, length } = strings[0];
                let inputs = [(c"r", self.pointer(start)), (c"x", Tree::blanks(16)), (c"0", self.size(length))];
                self.old.precede_with(Statement::assembly(LEN_TRIM, &outputs, &inputs));
            }
            Action::Read { kernel, result, ref strings, ref others } => {
                self.call(result, kernel, &[arguments(strings), others.clone()].concat());
            }
            Action::Skip { rest, from } => {
                let blanks = Tree::new_name(rest.length.of_type());
                self.call(Some(blanks), "leading_blanks", &arguments(&[from]));
                self.assign(rest.start, self.pointer(from.start).combined(b"pointer_plus_expr", blanks));
                self.assign(rest.length, self.size(from.length).combined(b"minus_expr", blanks));
            }
            Action::AdjustRight { to, from } => self.call(None, "adjustr", &[to, from.start, from.length]),
            Action::Copy { result, from, buffer: None } => self.call(Some(result), "copy", &arguments(&[from])),
            Action::Copy { result, from, buffer: Some(buffer) } => {
                self.call(Some(result), "copy_to", &[from.start, from.length, buffer]);
            }
            Action::Assign { to, value } => self.assign(to, value),
            Action::Reserve { result, size, buffer } => self.call(Some(result), "reserve", &[size, buffer]),
            Action::Release { storage, buffer } => self.call(None, "release", &[storage, buffer]),
            Action::Nothing | Action::Kept(_) => {}
        }
    }

    /// AddressSanitizer has been through the function already, so it sees only what the kernels read and write.
    fn is_worth_space(&self) -> bool {
        !self.old.block().is_cold() && !self.prefix.contains("checked")
    }

    fn assign(&self, to: Tree, value: Tree) {
        self.old.precede_with(Statement::assignment(to, value));
    }

    fn compute(&self, of_type: Tree, value: Tree) -> Tree {
        let result = Tree::new_name(of_type);
        self.assign(result, value);
        result
    }

    fn size(&self, length: Tree) -> Tree {
        let of_type = Tree::unsigned_type(8);
        self.compute(of_type, length.converted_to(of_type))
    }

    /// GCC knows nothing of where the new name points, so it allows for dummy arguments that overlap.
    fn pointer(&self, address: Tree) -> Tree {
        self.compute(Tree::pointer_type(), address.converted_to(Tree::pointer_type()))
    }

    fn call(&mut self, result: Option<Tree>, kernel: &'static str, arguments: &[Tree]) {
        self.kernels.insert(kernel);
        let name = CString::new(format!("{}{kernel}", self.prefix)).expect("it has no zero byte");
        let arguments: Vec<Tree> = arguments.iter().map(|argument| argument.copy()).collect();
        self.old.precede_with(Statement::call(result, &name, &arguments));
    }

    fn join(&mut self, join: &Join) {
        let address = (!join.to.is_value()).then(|| join.to.address());
        let to = address.map_or(join.to, |address| self.compute(address.of_type(), address));
        let (mut pieces, mut lengths) = (Vec::new(), Vec::new());
        for piece in join.pieces.iter().filter(|piece| self.values.constant(piece.length) != Some(0)) {
            pieces.push(*piece);
            lengths.push(piece.length);
            if self.values.difference(&join.room, &lengths).constant().is_some_and(|spare| spare <= 0) {
                break;
            }
        }
        if self.join_in_registers(to, &join.room, &pieces).is_some() {
            return;
        }
        let add =
            |sum, next| self.compute(Tree::unsigned_type(8), self.size(sum).combined(b"plus_expr", self.size(next)));
        let room = join.room.iter().copied().reduce(add).expect("a room has a length");
        let count = Tree::integer(Tree::unsigned_type(8), pieces.len() as i64);
        let (kernel, first) = match pieces.len() {
            1 => ("join1", vec![to, room]),
            2 => ("join2", vec![to, room]),
            3 => ("join3", vec![to, room]),
            _ => ("join", vec![to, room, count]),
        };
        self.call(None, kernel, &[first, arguments(&pieces)].concat());
    }

    fn join_in_registers(&self, to: Tree, room: &[Tree], pieces: &[Piece]) -> Option<()> {
        let room = self.values.difference(room, &[]).constant()?;
        (self.is_worth_space() && (0..=16 * MAX_STORES as i64).contains(&room)).then_some(())?;
        let (mut loads, mut filled) = (Vec::new(), 0);
        for piece in pieces {
            let length = self.values.constant(piece.length).filter(|&length| length >= 0)?.min(room - filled);
            loads.push((piece.start, filled, chunks(length)));
            filled += length;
        }
        let (load_count, blanks) = (loads.iter().map(|load| load.2.len()).sum::<usize>(), chunks(room - filled));
        (load_count <= MAX_LOADS && load_count + blanks.len() <= MAX_STORES).then_some(())?;

        let mut stores = Vec::new();
        for (start, place, chunks) in loads {
            let from = self.pointer(start);
            let load = |at, bytes| self.compute(Tree::register_type(bytes), from.at(at, bytes));
            stores.extend(chunks.into_iter().map(|(at, bytes)| (place + at, bytes, load(at, bytes))));
        }
        stores.extend(blanks.into_iter().map(|(at, bytes)| (filled + at, bytes, Tree::blanks(bytes))));
        let to = self.pointer(to);
        stores.into_iter().for_each(|(at, bytes, value)| self.assign(to.at(at, bytes), value));
        Some(())
    }
}

fn arguments(pieces: &[Piece]) -> Vec<Tree> {
    pieces.iter().flat_map(|piece| [piece.start, piece.length]).collect()
}

/// The offsets and widths of the fewest moves that cover a length. The last may overlap the one before.
fn chunks(length: i64) -> Vec<(i64, i64)> {
    let Some(widest) = [16, 8, 4, 2, 1].into_iter().find(|&width| width <= length) else { return Vec::new() };
    let last = ((length % widest) as u64).next_power_of_two() as i64;
    let whole = (0..length / widest).map(|k| (k * widest, widest));
    whole.chain((length % widest != 0).then_some((length - last, last))).collect()
}

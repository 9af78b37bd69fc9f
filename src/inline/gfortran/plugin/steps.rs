//! A function as a list of steps, which tell what each statement does to strings.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec;
use alloc::vec::Vec;

use super::gcc::{self, Block, Statement, Tree};
use super::values::Values;

/// How many steps may lie between a temporary and its use. With more it stays, so that time grows with the input.
const MAX_BETWEEN: usize = 2000;

#[derive(Clone, Copy)]
pub struct Piece {
    pub start: Tree,
    pub length: Tree,
}

/// Pieces that are stored one after another, then cut or padded to fill the room.
#[derive(Clone)]
pub struct Join {
    pub to: Tree,
    /// The sum of these.
    pub room: Vec<Tree>,
    pub pieces: Vec<Piece>,
    /// It fills one of the compiler's temporaries.
    pub is_temporary: bool,
    /// Nothing is cut, whatever the lengths seem to be.
    pub fits: bool,
}

#[derive(Clone)]
pub enum Action {
    Join(Join),
    /// A search or a comparison.
    Read {
        kernel: &'static str,
        result: Option<Tree>,
        strings: Vec<Piece>,
        others: Vec<Tree>,
    },
    /// Defines the part of a string after its leading blanks.
    Skip {
        rest: Piece,
        from: Piece,
    },
    AdjustRight {
        to: Tree,
        from: Piece,
    },
    /// Allocates and fills the result of `trim`.
    Copy {
        result: Tree,
        from: Piece,
        buffer: Option<Tree>,
    },
    Assign {
        to: Tree,
        value: Tree,
    },
    Reserve {
        result: Tree,
        size: Tree,
        buffer: Tree,
    },
    Release {
        storage: Tree,
        buffer: Tree,
    },
    /// The statement is dropped.
    Nothing,
    /// The statement stays.
    Kept(Kept),
}

#[derive(Clone, Copy)]
pub enum Kept {
    Malloc {
        result: Tree,
        size: Tree,
    },
    Free(Tree),
    /// `memmove` and its like. `to` may be a reference, where the others are pointers.
    Move {
        to: Tree,
        from: Piece,
    },
    Blank {
        to: Tree,
        length: Tree,
    },
    /// The end of a variable's life.
    Clobber,
    /// It only gives a value another name.
    Alias,
    /// A call or a load, which keeps no pointer.
    Borrowing {
        writes: bool,
    },
    Other {
        writes: bool,
    },
}

pub struct Step {
    /// One statement may make several steps.
    pub statement: Statement,
    pub action: Action,
}

/// A call to one of the runtime's string routines.
pub struct Site {
    pub statement: Statement,
    pub routine: &'static [u8],
    pub left_because: Option<&'static str>,
}

/// The variables in which `trim` leaves its result, and the steps that store it there.
struct Trim {
    variables: [Tree; 2],
    stores: [usize; 2],
}

#[derive(Default)]
pub struct Function {
    /// Block by block.
    pub steps: Vec<Step>,
    last_steps: BTreeMap<Block, usize>,
    /// For each variable and origin, at least the steps that name it.
    users: BTreeMap<Tree, BTreeSet<usize>>,
    trims: Vec<Trim>,
    pub values: Values,
    pub sites: Vec<Site>,
    /// It calls only the runtime and other such functions, so it is on the stack once at most.
    pub is_leaf: bool,
}

impl Function {
    /// Reads the current function. `leaves` are the functions before it that are leaves.
    pub fn read(leaves: &BTreeSet<Tree>) -> Self {
        let mut function = Self { is_leaf: true, ..Self::default() };
        for block in gcc::blocks() {
            for statement in block.statements().filter(|statement| statement.kind() != b"gimple_debug") {
                let actions = match statement.kind() {
                    b"gimple_call" => function.call(statement, leaves),
                    _ => vec![Action::Kept(function.other(statement))],
                };
                function.steps.extend(actions.into_iter().map(|action| Step { statement, action }));
                function.last_steps.insert(block, function.steps.len() - 1);
            }
        }
        if !function.sites.is_empty() {
            function.index();
            function.forward_trims();
            function.index();
        }
        function
    }

    fn other(&self, statement: Statement) -> Kept {
        let (b"gimple_assign", &[to, from, ..]) = (statement.kind(), &statement.operands()[..]) else {
            return Kept::Other { writes: statement.kind() == b"gimple_asm" };
        };
        if to.is(b"ssa_name") {
            let is_load = from.is(b"mem_ref") || from.is(b"array_ref");
            return if is_load { Kept::Borrowing { writes: false } } else { Kept::Other { writes: false } };
        }
        if statement.has_side_effects() || statement.ends_block() {
            return if from.is(b"constructor") && to.is(b"var_decl") {
                Kept::Clobber
            } else {
                Kept::Other { writes: true }
            };
        }
        if let Some(start) = self.values.start_of(from).filter(|_| from.of_type().is(b"array_type") && from.bytes() > 0)
        {
            let length = Tree::integer(Tree::unsigned_type(8), from.bytes());
            return Kept::Move { to, from: Piece { start, length } };
        }
        // Such as the address and the length of an allocatable string, which no string holds.
        let is_bookkeeping = matches!(to.of_type().kind(), b"pointer_type" | b"integer_type") && to.bytes() == 8;
        Kept::Other { writes: !is_bookkeeping || !to.is_of_its_own_type() }
    }

    fn call(&mut self, statement: Statement, leaves: &BTreeSet<Tree>) -> Vec<Action> {
        let operands = statement.operands();
        let (result, arguments) = (Some(operands[0]).filter(|&result| result != Tree::NONE), &operands[3..]);
        let callee = if operands[1].is(b"addr_expr") { operands[1].operand(0) } else { Tree::NONE };
        let name = if callee == Tree::NONE { &[] } else { callee.name().unwrap_or_default() };
        let is_runtime = name.starts_with(b"__builtin_") || name.starts_with(b"_gfortran_");
        let calls_back =
            [&b"__builtin_GO"[..], b"_gfortran_transfer_derived", b"_gfortran_st_set_nml_dtio", b"_gfortran_caf_"];
        let is_internal = operands[1] == Tree::NONE;
        self.is_leaf &= is_internal
            || leaves.contains(&callee)
            || is_runtime && !calls_back.iter().any(|start| name.starts_with(start));

        let is_plain = !statement.ends_block() && result.is_none_or(|result| result.is(b"ssa_name"));
        if let Some(routine) = name.strip_prefix(b"_gfortran_").filter(|routine| is_about_strings(routine)) {
            let actions = if is_plain { self.string_routine(routine, result, arguments) } else { None };
            let left_because = actions.is_none().then_some(match routine {
                _ if routine.ends_with(b"_char4") => "it works on characters of more than one byte",
                _ if !is_plain => "it may throw an exception",
                _ => "linklens has no inline code for it",
            });
            self.sites.push(Site { statement, routine: name, left_because });
            if let Some(actions) = actions {
                return actions;
            }
        }
        vec![Action::Kept(match (if is_plain { name } else { b"" }, result, arguments) {
            (b"__builtin_malloc", Some(result), &[size]) => Kept::Malloc { result, size },
            (b"__builtin_free", _, &[storage]) => Kept::Free(storage),
            (b"__builtin_memmove" | b"__builtin_memcpy", None, &[to, start, length]) => {
                Kept::Move { to, from: Piece { start, length } }
            }
            (b"__builtin_memset", None, &[to, byte, length]) if byte.constant() == Some(32) => {
                Kept::Blank { to, length }
            }
            // What these are given may come back as their result, or be freed.
            (b"__builtin_memmove" | b"__builtin_memcpy" | b"__builtin_realloc" | b"", ..) => {
                Kept::Other { writes: true }
            }
            _ => Kept::Borrowing { writes: !statement.is_pure_call() || result.is_some_and(|to| !to.is(b"ssa_name")) },
        })]
    }

    fn string_routine(&mut self, routine: &[u8], result: Option<Tree>, arguments: &[Tree]) -> Option<Vec<Action>> {
        let piece = |length, start| Piece { start, length };
        let read = |kernel, strings: &[Piece], others: &[Tree]| Action::Read {
            kernel,
            result,
            strings: strings.into(),
            others: others.into(),
        };
        let temporary =
            |to, room, pieces, fits| Action::Join(Join { to, room: vec![room], pieces, is_temporary: true, fits });
        Some(match (routine, arguments) {
            (b"concat_string", &[room, to, a_n, a, b_n, b]) => {
                vec![temporary(to, room, vec![piece(a_n, a), piece(b_n, b)], false)]
            }
            (b"adjustl", &[to, n, s]) => {
                let rest = piece(Tree::new_name(Tree::unsigned_type(8)), Tree::new_name(Tree::pointer_type()));
                vec![Action::Skip { rest, from: piece(n, s) }, temporary(to, n, vec![rest], true)]
            }
            (b"adjustr", &[to, n, s]) => vec![Action::AdjustRight { to, from: piece(n, s) }],
            (b"string_trim", &[length, start, n, s]) => {
                let variables = [length, start].map(|address| self.values.origin(address));
                let [kept, result] = variables.map(|variable| Tree::new_name(variable.of_type()));
                variables.iter().all(|variable| variable.is(b"var_decl")).then_some(())?;
                self.trims.push(Trim { variables, stores: [2, 3].map(|k| self.steps.len() + k) });
                vec![
                    Action::Read { kernel: "len_trim", result: Some(kept), strings: vec![piece(n, s)], others: vec![] },
                    Action::Copy { result, from: piece(kept, s), buffer: None },
                    Action::Assign { to: variables[0], value: kept },
                    Action::Assign { to: variables[1], value: result },
                ]
            }
            (b"string_len_trim", &[n, s]) => vec![read("len_trim", &[piece(n, s)], &[])],
            (b"compare_string", &[a_n, a, b_n, b]) => vec![read("compare", &[piece(a_n, a), piece(b_n, b)], &[])],
            (b"select_string", &[cases, count, s, n]) => vec![read("select", &[piece(n, s)], &[cases, count])],
            (b"string_index" | b"string_scan" | b"string_verify", &[n, s, k, word, back]) => {
                let [forward, backward, either] = match routine {
                    b"string_index" => ["index", "index_back", "index_either"],
                    b"string_scan" => ["scan", "scan_back", "scan_either"],
                    _ => ["verify", "verify_back", "verify_either"],
                };
                let strings = [piece(n, s), piece(k, word)];
                vec![match back.constant() {
                    Some(0) => read(forward, &strings, &[]),
                    Some(_) => read(backward, &strings, &[]),
                    None => read(either, &strings, &[back]),
                }]
            }
            _ => return None,
        })
    }

    fn index(&mut self) {
        self.users.clear();
        for step in &self.steps {
            if let Action::Read { kernel: "len_trim", result: Some(result), strings, .. } = &step.action {
                self.values.trimmed.insert(*result, self.values.origin(strings[0].start));
            }
        }
        for at in 0..self.steps.len() {
            let Step { statement, action } = &mut self.steps[at];
            if let Action::Kept(kept @ Kept::Other { writes: false }) = action
                && let b"gimple_assign" | b"gimple_phi" = statement.kind()
                && let [result, sources @ ..] = &statement.operands()[..]
                && let origin = self.values.origin(*result)
                && origin != *result
                && sources.iter().flat_map(|source| source.names()).all(|name| self.values.origin(name) == origin)
            {
                *kept = Kept::Alias;
            }
            self.note_names(at);
        }
    }

    /// Gives each load of `trim`'s variables its value, so that they need not be stored.
    fn forward_trims(&mut self) {
        let mut stores: BTreeMap<Tree, Vec<usize>> = BTreeMap::new();
        for trim in &self.trims {
            (0..2).for_each(|k| stores.entry(trim.variables[k]).or_default().push(trim.stores[k]));
        }
        for (variable, stores) in stores {
            let changes = self.users_of(variable).into_iter().map(|at| {
                let Step { statement, action } = &self.steps[at];
                if stores.contains(&at) || matches!(action, Action::Kept(Kept::Clobber)) {
                    return Some((at, Action::Nothing));
                }
                let (b"gimple_assign", &[to, from]) = (statement.kind(), &statement.operands()[..]) else {
                    return None;
                };
                let (store, _) = self.since(&stores, at).filter(|_| from == variable && to.is(b"ssa_name"))?;
                let Action::Assign { value, .. } = self.steps[store].action else { return None };
                Some((at, Action::Assign { to, value }))
            });
            for (at, action) in changes.collect::<Option<Vec<_>>>().unwrap_or_default() {
                if let Action::Assign { to, value } = action {
                    self.values.loaded.insert(to, value);
                }
                self.steps[at].action = action;
            }
        }
    }

    /// The origins of all that a step names, once for each mention.
    pub fn names(&self, at: usize) -> Vec<Tree> {
        let both = |pieces: &[Piece]| pieces.iter().flat_map(|piece| [piece.start, piece.length]).collect::<Vec<_>>();
        let operands = match &self.steps[at].action {
            Action::Join(join) => [both(&join.pieces), vec![join.to]].concat(),
            Action::Read { strings, others, .. } => [both(strings), others.clone()].concat(),
            Action::Skip { from, .. } => both(&[*from]),
            Action::AdjustRight { to, from } | Action::Copy { result: to, from, .. } => vec![*to, from.start],
            Action::Assign { to, value } if !to.is(b"ssa_name") => vec![*to, *value],
            Action::Reserve { result, .. } | Action::Release { storage: result, .. } => vec![*result],
            Action::Assign { .. } | Action::Nothing | Action::Kept(Kept::Alias) => Vec::new(),
            Action::Kept(_) => self.steps[at].statement.operands(),
        };
        operands.into_iter().flat_map(Tree::names).map(|name| self.values.origin(name)).collect()
    }

    fn note_names(&mut self, at: usize) {
        for name in self.names(at) {
            self.users.entry(name).or_default().insert(at);
        }
    }

    pub fn replace(&mut self, at: usize, action: Action) {
        self.steps[at].action = action;
        self.note_names(at);
    }

    pub fn users_of(&self, origin: Tree) -> Vec<usize> {
        self.users.get(&origin).into_iter().flatten().copied().filter(|&at| self.names(at).contains(&origin)).collect()
    }

    /// The one of `sources` that is the last on every path to a step, and all the steps on the way from it.
    pub fn since(&self, sources: &[usize], end: usize) -> Option<(usize, Vec<usize>)> {
        let (mut source, mut between, mut seen) = (None, Vec::new(), BTreeSet::new());
        let mut paths = vec![(self.steps[end].statement.block(), end)];
        while let Some((block, past)) = paths.pop() {
            let before = (0..past).rev().take_while(|&at| self.steps[at].statement.block() == block);
            let found = before.take(MAX_BETWEEN).find(|at| {
                sources.contains(at) || {
                    between.push(*at);
                    false
                }
            });
            if between.len() >= MAX_BETWEEN || found.is_some_and(|found| *source.get_or_insert(found) != found) {
                return None;
            }
            if found.is_none() {
                // Only the entry has none.
                block.predecessors().next()?;
                let unseen = block.predecessors().filter(|&earlier| seen.insert(earlier));
                paths.extend(unseen.map(|earlier| (earlier, self.last_steps.get(&earlier).map_or(0, |last| last + 1))));
            }
        }
        Some((source?, between))
    }
}

fn is_about_strings(routine: &[u8]) -> bool {
    let starts = [&b"string_"[..], b"adjust", b"concat_string", b"compare_string", b"select_string"];
    starts.iter().any(|start| routine.starts_with(start))
}

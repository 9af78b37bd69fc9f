//! GCC's insides, without its plugin headers, which few machines have.
//!
//! The compiler exports its functions, and the names of its codes. Only the offsets of the few fields that are read
//! here are assumed. They are those of GCC 11 to 16 on a 64-bit host, and linklens lets no other version load us.
//!
//! SAFETY, for the whole file: a `Tree`, `Statement` or `Block` comes from GCC, which frees none during a pass, and
//! each field is read only from the kind of node that has it.

use alloc::vec::Vec;
use core::ffi::{CStr, c_char, c_int, c_uint, c_void};
use core::iter::successors;

unsafe extern "C" {
    fn dlsym(handle: *mut c_void, name: *const c_char) -> *mut c_void;
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[repr(transparent)]
pub struct Tree(usize);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[repr(transparent)]
pub struct Statement(usize);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[repr(transparent)]
pub struct Block(usize);

#[repr(C)]
struct Cursor([usize; 3]);

#[repr(C)]
struct Place {
    file: *const c_char,
    line: c_int,
    rest: [c_int; 5],
}

/// GCC's `vec`.
#[repr(C)]
struct List {
    room: u32,
    count: u32,
    items: [Tree; 6],
}

pub type Callback = extern "C" fn(*mut c_void, *mut c_void);
type Visitor = extern "C" fn(&Tree, &mut c_int, &mut Vec<Tree>) -> Tree;

/// Declares each export by its type and its symbol. Where versions differ, any of several symbols will do.
macro_rules! exports {
    ($($name:ident: $kind:ty = $($symbol:literal)|+;)+) => {
        struct Exports {
            $($name: $kind,)+
        }

        fn find_exports() -> Option<Exports> {
            Some(Exports { $($name: unsafe { core::mem::transmute_copy(&find(&[$($symbol),+])?) },)+ })
        }
    };
}

exports! {
    asm_out_file: *const *mut c_void = c"asm_out_file";
    cfun: *const usize = c"cfun";
    current_function_decl: *const Tree = c"current_function_decl";
    flag_plugin_added: *mut bool = c"flag_plugin_added";
    gimple_code_name: *const *const c_char = c"gimple_code_name";
    gimple_ops_offset: *const usize = c"gimple_ops_offset_";
    global_trees: *const Tree = c"global_trees";
    gss_for_code: *const c_uint = c"gss_for_code_";
    plugin_event_name: *const *const *const c_char = c"plugin_event_name";
    rhs_class: *const u8 = c"gimple_rhs_class_table";
    register_callback: extern "C" fn(*const c_char, c_int, Callback, *mut c_void) = c"register_callback";
    assign: extern "C" fn(Tree, Tree) -> Statement = c"_Z19gimple_build_assignP9tree_nodeS0_";
    build1: extern "C" fn(c_uint, Tree, Tree) -> Tree = c"_Z6build19tree_codeP9tree_nodeS1_";
    build2: extern "C" fn(c_uint, Tree, Tree, Tree) -> Tree = c"_Z6build29tree_codeP9tree_nodeS1_S1_";
    build_aligned_type: extern "C" fn(Tree, c_uint) -> Tree = c"_Z18build_aligned_typeP9tree_nodej";
    build_array_type: extern "C" fn(Tree, u64) -> Tree = c"_Z22build_array_type_neltsP9tree_node8poly_intILj1EmE";
    build_asm: extern "C" fn(*const c_char, &List, &List, &List, usize) -> Statement =
        c"_Z20gimple_build_asm_vecPKcP3vecIP9tree_node5va_gc8vl_embedES7_S7_S7_";
    build_call: unsafe extern "C" fn(Tree, c_uint, ...) -> Statement = c"_Z17gimple_build_callP9tree_nodejz";
    build_fn_decl: extern "C" fn(*const c_char, Tree) -> Tree = c"_Z13build_fn_declPKcP9tree_node";
    build_fn_type: extern "C" fn(Tree, c_int, *const Tree) -> Tree = c"_Z25build_function_type_arrayP9tree_nodeiPS0_";
    build_int_cst: extern "C" fn(Tree, i64) -> Tree = c"_Z13build_int_cstP9tree_node8poly_intILj1ElE";
    build_integer_type: extern "C" fn(u64, c_int) -> Tree = c"_Z30build_nonstandard_integer_typemi";
    build_pointer_type: extern "C" fn(Tree, c_uint, bool) -> Tree =
        c"_Z27build_pointer_type_for_modeP9tree_node12machine_modeb";
    build_string: extern "C" fn(c_uint, *const c_char) -> Tree = c"_Z12build_stringjPKc";
    build_tree_list: extern "C" fn(Tree, Tree) -> Tree = c"_Z15build_tree_listP9tree_nodeS0_";
    build_vector: extern "C" fn(Tree, Tree) -> Tree = c"_Z21build_vector_from_valP9tree_nodeS0_";
    build_vector_type: extern "C" fn(Tree, i64) -> Tree = c"_Z17build_vector_typeP9tree_node8poly_intILj1ElE";
    call_flags: extern "C" fn(Statement) -> c_int = c"_Z17gimple_call_flagsPK6gimple";
    set_lhs: extern "C" fn(Statement, Tree) = c"_Z14gimple_set_lhsP6gimpleP9tree_node";
    code_name: extern "C" fn(c_uint) -> *const c_char = c"_Z18get_tree_code_name9tree_code";
    create_tmp_var: extern "C" fn(Tree, *const c_char) -> Tree = c"_Z14create_tmp_varP9tree_nodePKc";
    ends_block: extern "C" fn(Statement) -> bool = c"_Z14stmt_ends_bb_pP6gimple";
    expand_location: extern "C" fn(u64) -> Place = c"_Z15expand_locationj" | c"_Z15expand_locationm";
    get_alias_set: extern "C" fn(Tree) -> c_int = c"_Z13get_alias_setP9tree_node";
    get_base_and_offset: extern "C" fn(Tree, &mut i64) -> Tree =
        c"_Z29get_addr_base_and_unit_offsetP9tree_nodeP12poly_int_podILj1ElE"
        | c"_Z29get_addr_base_and_unit_offsetP9tree_nodeP8poly_intILj1ElE";
    get_name: extern "C" fn(Tree) -> *const c_char = c"_Z8get_nameP9tree_node";
    has_side_effects: extern "C" fn(Statement) -> bool = c"_Z23gimple_has_side_effectsPK6gimple";
    insert_before: extern "C" fn(&mut Cursor, Statement, c_uint) =
        c"_Z17gsi_insert_beforeP20gimple_stmt_iteratorP6gimple19gsi_iterator_update";
    is_cold: extern "C" fn(Block) -> u8 = c"_Z22optimize_bb_for_size_pPK15basic_block_def";
    is_value: extern "C" fn(Tree) -> bool = c"_Z13is_gimple_valP9tree_node";
    iterator_at: extern "C" fn(Statement) -> Cursor = c"_Z12gsi_for_stmtP6gimple";
    make_ssa_name: extern "C" fn(usize, Tree, Statement, c_uint) -> Tree =
        c"_Z16make_ssa_name_fnP8functionP9tree_nodeP6gimplej";
    mark_addressable: extern "C" fn(Tree) = c"_Z16mark_addressableP9tree_node";
    remove: extern "C" fn(&mut Cursor, bool) -> bool = c"_Z10gsi_removeP20gimple_stmt_iteratorb";
    release_defs: extern "C" fn(Statement) = c"_Z12release_defsP6gimple";
    rename_memory: extern "C" fn(usize) = c"_Z34mark_virtual_operands_for_renamingP8function";
    size_in_bytes: extern "C" fn(Tree) -> i64 = c"_Z17int_size_in_bytesPK9tree_node";
    unlink_vdef: extern "C" fn(Statement) = c"_Z16unlink_stmt_vdefP6gimple";
    unshare: extern "C" fn(Tree) -> Tree = c"_Z12unshare_exprP9tree_node";
    update_ssa: extern "C" fn(c_uint) = c"_Z10update_ssaj";
    walk_tree: extern "C" fn(&Tree, Visitor, &mut Vec<Tree>, usize, usize) -> Tree =
        c"_Z11walk_tree_1PP9tree_nodePFS0_S1_PiPvES3_P8hash_setIS0_Lb0E19default_hash_traitsIS0_EEPFS0_S1_S2_S5_S3_SA_E";
}

/// The offsets in a statement, which moved when GCC 15 widened locations.
struct Layout {
    operand_count: usize,
    location: usize,
    location_bytes: usize,
    block: usize,
}

const NARROW: Layout = Layout { operand_count: 12, location: 8, location_bytes: 4, block: 16 };
const WIDE: Layout = Layout { operand_count: 8, location: 16, location_bytes: 8, block: 24 };

/// In an SSA name.
const DEFINITION: usize = 24;

const SINGLE_RHS: u8 = 4;
/// A way to move the cursor that each version has, under one name or another. The cursor is not used again.
const ANY_UPDATE: c_uint = 2;
const VOLATILE_ASM: u16 = 2;
const UPDATE_SSA: c_uint = 1 << 11;
const CONST_OR_PURE: c_int = 3;
const POINTER_MODE_OF_TARGET: c_uint = 0;

static mut CONNECTION: Option<(Exports, Layout)> = None;

fn connection() -> &'static (Exports, Layout) {
    let connection = &raw const CONNECTION;
    unsafe { (*connection).as_ref().expect("nothing runs unless `connect` succeeded") }
}

fn gcc() -> &'static Exports {
    &connection().0
}

fn layout() -> &'static Layout {
    &connection().1
}

fn find(symbols: &[&CStr]) -> Option<*mut c_void> {
    symbols.iter().map(|name| unsafe { dlsym(core::ptr::null_mut(), name.as_ptr()) }).find(|at| !at.is_null())
}

fn field<T: Copy>(node: usize, offset: usize) -> T {
    unsafe { *((node + offset) as *const T) }
}

fn text(start: *const c_char) -> Option<&'static [u8]> {
    (!start.is_null()).then(|| unsafe { CStr::from_ptr(start) }.to_bytes())
}

/// Whether this process has all that we need of it.
pub fn connect() -> bool {
    let Some(exports) = find_exports() else { return false };
    let layout = if find(&[c"_Z15expand_locationm"]).is_some() { WIDE } else { NARROW };
    unsafe { CONNECTION = Some((exports, layout)) };
    true
}

pub fn subscribe(event: &CStr, callback: Callback, data: *mut c_void) {
    let name_of = |number: &c_int| text(unsafe { *(*gcc().plugin_event_name).offset(*number as isize) });
    let number = (0..).find(|number| name_of(number) == Some(event.to_bytes())).unwrap_or_default();
    (gcc().register_callback)(c"linklens".as_ptr(), number, callback, data);
    unsafe { *gcc().flag_plugin_added = true };
}

pub fn pass_name(pass: *mut c_void) -> &'static CStr {
    let name: *const c_char = field(pass as usize, 16);
    if name.is_null() { c"" } else { unsafe { CStr::from_ptr(name) } }
}

pub fn assembly_file() -> *mut c_void {
    unsafe { *gcc().asm_out_file }
}

pub fn current_function() -> Tree {
    unsafe { *gcc().current_function_decl }
}

/// Those of the current function, but for the entry and the exit, which hold no statements.
pub fn blocks() -> Vec<Block> {
    let next = |block: &Block| Some(Block(field(block.0, 56))).filter(|next| next.0 != 0);
    let entry = Block(field(field(unsafe { *gcc().cfun }, 8), 0));
    successors(next(&entry), next).filter(|block| next(block).is_some()).collect()
}

/// Links the new statements' reads and writes of memory with the others.
pub fn finish_function() {
    (gcc().rename_memory)(unsafe { *gcc().cfun });
    (gcc().update_ssa)(UPDATE_SSA);
}

impl Block {
    pub fn predecessors(self) -> impl Iterator<Item = Self> {
        let edges: usize = field(self.0, 0);
        let count = if edges == 0 { 0 } else { field::<u32>(edges, 4) as usize };
        (0..count).map(move |k| Self(field(field(edges, 8 + 8 * k), 0)))
    }

    /// The PHI nodes, then the rest.
    pub fn statements(self) -> impl Iterator<Item = Statement> {
        let at = |node: usize, offset: usize| Some(Statement(field(node, offset))).filter(|next| next.0 != 0);
        let list = move |offset| successors(at(self.0, offset), move |last| at(last.0, layout().block + 8));
        list(72).chain(list(64))
    }

    /// Whether GCC makes its code small rather than fast.
    pub fn is_cold(self) -> bool {
        (gcc().is_cold)(self) != 0
    }
}

impl Statement {
    /// Such as `gimple_call`.
    pub fn kind(self) -> &'static [u8] {
        text(unsafe { *gcc().gimple_code_name.add(field::<u8>(self.0, 0).into()) }).unwrap_or_default()
    }

    /// Of an assignment, such as `plus_expr`. For a copy, it is the kind of what is copied.
    pub fn operation(self) -> &'static [u8] {
        let code = field::<u16>(self.0, 2);
        let is_copy = unsafe { *gcc().rhs_class.add(code.into()) } == SINGLE_RHS;
        if is_copy { self.operands()[1].kind() } else { text((gcc().code_name)(code.into())).unwrap_or_default() }
    }

    /// The result comes first. Those of a call go on with the callee, the static chain and the arguments.
    pub fn operands(self) -> Vec<Tree> {
        let body = self.0 + layout().block + 24;
        if self.kind() == b"gimple_phi" {
            let arguments = (0..field::<u32>(body, 4) as usize).map(|k| field(body, 16 + 48 * k + 32));
            return [field(body, 8)].into_iter().chain(arguments).collect();
        }
        let structure = unsafe { *gcc().gss_for_code.add(field::<u8>(self.0, 0).into()) };
        let start = self.0 + unsafe { *gcc().gimple_ops_offset.add(structure as usize) };
        (0..field::<u32>(self.0, layout().operand_count) as usize).map(|k| field(start, 8 * k)).collect()
    }

    pub fn block(self) -> Block {
        field(self.0, layout().block)
    }

    /// The source file and line.
    pub fn place(self) -> (&'static [u8], c_int) {
        let location = field::<u64>(self.0, layout().location) & u64::MAX >> (64 - 8 * layout().location_bytes);
        let place = (gcc().expand_location)(location);
        (text(place.file).unwrap_or_default(), place.line)
    }

    pub fn ends_block(self) -> bool {
        (gcc().ends_block)(self)
    }

    /// Of an assignment: whether it is volatile, or only marks the end of a variable's life.
    pub fn has_side_effects(self) -> bool {
        (gcc().has_side_effects)(self)
    }

    pub fn is_pure_call(self) -> bool {
        (gcc().call_flags)(self) & CONST_OR_PURE != 0
    }

    pub fn assignment(result: Tree, value: Tree) -> Self {
        (gcc().assign)(result, value)
    }

    /// Of an external function, whose type is taken from the result and the arguments.
    pub fn call(result: Option<Tree>, name: &CStr, arguments: &[Tree]) -> Self {
        let types: Vec<Tree> = arguments.iter().map(|argument| argument.of_type()).collect();
        let kind = (gcc().build_fn_type)(result.map_or_else(void, Tree::of_type), types.len() as c_int, types.as_ptr());
        let callee = (gcc().build_fn_decl)(name.as_ptr(), kind);
        let mut all = [Tree::NONE; 27];
        all[..arguments.len()].copy_from_slice(arguments);
        macro_rules! spread {
            ($($k:literal)+) => { unsafe { (gcc().build_call)(callee, arguments.len() as c_uint, $(all[$k]),+) } };
        }
        let call = spread!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26);
        result.into_iter().for_each(|result| (gcc().set_lhs)(call, result));
        call
    }

    /// An `asm` that reads memory and changes the flags. Each operand comes with its constraint.
    pub fn assembly(template: &CStr, outputs: &[(&CStr, Tree)], inputs: &[(&CStr, Tree)]) -> Self {
        let pair = |purpose, value| (gcc().build_tree_list)(purpose, value);
        let word =
            |word: &CStr| pair(Tree::NONE, (gcc().build_string)(word.count_bytes() as c_uint + 1, word.as_ptr()));
        let operands = |all: &[(&CStr, Tree)]| all.iter().map(|&(rule, value)| pair(word(rule), value)).collect();
        let lists = [operands(inputs), operands(outputs), Vec::from([word(c"memory"), word(c"cc")])].map(|all| {
            let mut list = List { room: all.len() as u32, count: all.len() as u32, items: [Tree::NONE; 6] };
            list.items[..all.len()].copy_from_slice(&all);
            list
        });
        let statement = (gcc().build_asm)(template.as_ptr(), &lists[0], &lists[1], &lists[2], 0);
        // Otherwise GCC takes two with the same operands for one, whatever is stored between them.
        unsafe { *((statement.0 + 2) as *mut u16) |= VOLATILE_ASM };
        outputs.iter().for_each(|(_, name)| unsafe { *((name.0 + DEFINITION) as *mut Self) = statement });
        statement
    }

    /// The new statement takes this one's place in the source, and its scope.
    pub fn precede_with(self, new: Self) {
        let [from, to] = [self, new].map(|statement| (statement.0 + layout().location) as *mut u8);
        unsafe { to.copy_from(from, layout().location_bytes) };
        (gcc().insert_before)(&mut (gcc().iterator_at)(self), new, ANY_UPDATE);
    }

    /// Its result, if that is an SSA name, must have been given a new definition.
    pub fn remove(self) {
        let result = self.operands()[0];
        if result.is(b"ssa_name") {
            // GCC would release the name with the statement.
            (gcc().set_lhs)(self, Tree::new_name(result.of_type()));
        }
        (gcc().unlink_vdef)(self);
        (gcc().remove)(&mut (gcc().iterator_at)(self), true);
        (gcc().release_defs)(self);
    }
}

fn void() -> Tree {
    let known = (0..).map(|k| unsafe { *gcc().global_trees.add(k) });
    { known }.find(|tree| tree.is(b"void_type")).unwrap_or(Tree::NONE)
}

fn code(name: &[u8]) -> c_uint {
    (0..).find(|&code| text((gcc().code_name)(code)) == Some(name)).unwrap_or_default()
}

impl Tree {
    pub const NONE: Self = Self(0);

    /// Such as `ssa_name`. It is empty for `NONE`.
    pub fn kind(self) -> &'static [u8] {
        if self == Self::NONE {
            b""
        } else {
            text((gcc().code_name)(field::<u16>(self.0, 0).into())).unwrap_or_default()
        }
    }

    pub fn is(self, kind: &[u8]) -> bool {
        self.kind() == kind
    }

    pub fn of_type(self) -> Self {
        field(self.0, 8)
    }

    /// The size of a value, or -1 if that varies.
    pub fn bytes(self) -> i64 {
        (gcc().size_in_bytes)(self.of_type())
    }

    /// Of an expression or a reference.
    pub fn operand(self, k: usize) -> Self {
        field(self.0, 24 + 8 * k)
    }

    pub fn constant(self) -> Option<i64> {
        self.is(b"integer_cst").then(|| field(self.0, 16))
    }

    pub fn definition(self) -> Option<Statement> {
        self.is(b"ssa_name").then(|| field::<Statement>(self.0, DEFINITION)).filter(|statement| statement.0 != 0)
    }

    /// Of a declaration, or of the one whose address this is.
    pub fn name(self) -> Option<&'static [u8]> {
        text((gcc().get_name)(self))
    }

    /// Of a reference: the variable or `mem_ref` that it lies in, and where, if that is constant.
    pub fn base_and_offset(self) -> Option<(Self, i64)> {
        let mut offset = 0;
        let base = (gcc().get_base_and_offset)(self, &mut offset);
        (base != Self::NONE).then_some((base, offset))
    }

    /// Of a reference: whether the object has the type that it is accessed as. Eight stores of a character that GCC
    /// has merged into one of an integer have not, nor has a `memcpy` or an EQUIVALENCE.
    pub fn is_of_its_own_type(self) -> bool {
        let set = (gcc().get_alias_set)(self);
        set != 0 && set == (gcc().get_alias_set)(self.of_type())
    }

    /// The SSA names and variables in it.
    pub fn names(self) -> Vec<Self> {
        extern "C" fn visit(tree: &Tree, _: &mut c_int, found: &mut Vec<Tree>) -> Tree {
            if matches!(tree.kind(), b"ssa_name" | b"var_decl") {
                found.push(*tree);
            }
            Tree::NONE
        }
        let mut found = Vec::new();
        (gcc().walk_tree)(&self, visit, &mut found, 0, 0);
        found
    }

    /// Whether it may stand as an argument.
    pub fn is_value(self) -> bool {
        self != Self::NONE && (gcc().is_value)(self)
    }

    /// No expression may be part of two statements.
    pub fn copy(self) -> Self {
        (gcc().unshare)(self)
    }

    pub fn unsigned_type(bytes: i64) -> Self {
        (gcc().build_integer_type)(8 * bytes as u64, 1)
    }

    /// `char *`, through which any object may be reached.
    pub fn pointer_type() -> Self {
        (gcc().build_pointer_type)(Self::unsigned_type(1), POINTER_MODE_OF_TARGET, true)
    }

    /// For 1, 2, 4, 8 or 16 bytes.
    pub fn register_type(bytes: i64) -> Self {
        if bytes == 16 { (gcc().build_vector_type)(Self::unsigned_type(1), 16) } else { Self::unsigned_type(bytes) }
    }

    pub fn integer(of_type: Self, value: i64) -> Self {
        (gcc().build_int_cst)(of_type, value)
    }

    /// A constant of `register_type`.
    pub fn blanks(bytes: i64) -> Self {
        match bytes {
            16 => (gcc().build_vector)(Self::register_type(16), Self::blanks(1)),
            _ => Self::integer(Self::unsigned_type(bytes), 0x2020_2020_2020_2020 >> (64 - 8 * bytes)),
        }
    }

    pub fn new_name(of_type: Self) -> Self {
        (gcc().make_ssa_name)(unsafe { *gcc().cfun }, of_type, Statement(0), 0)
    }

    /// The address of a new local array.
    pub fn new_buffer(bytes: i64) -> Self {
        let array = (gcc().build_array_type)(Self::unsigned_type(1), bytes as u64);
        (gcc().create_tmp_var)(array, c"buffer".as_ptr()).address()
    }

    pub fn address(self) -> Self {
        (gcc().mark_addressable)(self);
        let of_type = (gcc().build_pointer_type)(self.of_type(), POINTER_MODE_OF_TARGET, false);
        (gcc().build1)(code(b"addr_expr"), of_type, self.copy())
    }

    pub fn converted_to(self, of_type: Self) -> Self {
        (gcc().build1)(code(b"nop_expr"), of_type, self.copy())
    }

    /// The result has this operand's type.
    pub fn combined(self, operation: &[u8], other: Self) -> Self {
        (gcc().build2)(code(operation), self.of_type(), self, other)
    }

    /// Unaligned bytes from this pointer on, as a reference of `register_type`.
    pub fn at(self, offset: i64, bytes: i64) -> Self {
        let of_type = (gcc().build_aligned_type)(Self::register_type(bytes), 8);
        (gcc().build2)(code(b"mem_ref"), of_type, self, Self::integer(Self::pointer_type(), offset))
    }
}

//! One instruction, in terms that hold for any machine. A new machine needs only a [`Machine`].

use object::read::elf::Crel;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Register(pub u8);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Registers(u64);

impl Registers {
    pub fn has(self, register: Register) -> bool {
        self.0 >> register.0 & 1 == 1
    }

    pub fn add(&mut self, register: Register) {
        self.0 |= 1 << register.0;
    }

    pub fn with(self, others: Self) -> Self {
        Self(self.0 | others.0)
    }

    pub fn without(self, others: Self) -> Self {
        Self(self.0 & !others.0)
    }

    pub fn meets(self, others: Self) -> bool {
        self.0 & others.0 != 0
    }

    pub fn shared_with(self, others: Self) -> Self {
        Self(self.0 & others.0)
    }
}

impl FromIterator<Register> for Registers {
    fn from_iter<T: IntoIterator<Item = Register>>(registers: T) -> Self {
        Self(registers.into_iter().fold(0, |all, register| all | 1 << register.0))
    }
}

/// In an object, an offset in a section. In a linked file, an address in section 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Location {
    pub section: u32,
    pub offset: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Code(Location),
    /// An index into the file's symbols, and the distance from that symbol.
    Symbol(u32, i64),
    /// Through a pointer.
    Indirect,
    /// The helper of a thread-local descriptor, which keeps every register but its result.
    Descriptor,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    Next,
    Jump(Target),
    Branch(Target),
    Call(Target),
    Return,
    /// A trap.
    Stop,
    /// A jump that may lead anywhere in the function.
    Computed,
}

/// What an instruction takes a value for, where only one type would make a compiler choose it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Integer(u8),
    Float(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Register(Register),
    /// The step's own [`Step::memory`].
    Memory,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Whatever it reads may be garbage, as in `xor %eax,%eax`, so it proves nothing.
    Other,
    Padding,
    Copy {
        to: Operand,
        from: Operand,
        bytes: u8,
    },
    Constant {
        to: Register,
        value: i64,
    },
    /// Takes the address of a symbol, which [`Step::memory`] names.
    Address {
        to: Register,
    },
    /// Adds a constant, as is done to the stack pointer and to find a local variable.
    Offset {
        to: Register,
        from: Register,
        by: i32,
    },
    /// Arithmetic or a comparison, on these registers and on any memory that it reads.
    Compute {
        inputs: Registers,
        takes: Option<Format>,
        gives: Option<Format>,
    },
    /// Chooses a value without a branch. Both choices are computed, even one made of garbage.
    Select,
    /// Compilers push any register to align the stack, and pop into any, so neither is a use.
    Push,
    Pop {
        to: Option<Register>,
    },
    /// Restores the stack pointer from the frame pointer, and pops that.
    Leave,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Memory {
    pub base: Option<Register>,
    /// The distance from the base or from the symbol, unless an index is added too.
    pub offset: i64,
    pub is_indexed: bool,
    pub symbol: Option<u32>,
    pub bytes: u8,
    pub is_read: bool,
    pub is_written: bool,
    /// Relative to the thread's own storage.
    pub is_per_thread: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub at: Location,
    pub flow: Flow,
    pub effect: Effect,
    pub memory: Option<Memory>,
    pub reads: Registers,
    /// A partial or conditional write counts.
    pub writes: Registers,
}

/// A stretch of code, with the relocations that fall in it, in order.
#[derive(Clone, Copy)]
pub struct Stretch<'a> {
    pub start: Location,
    pub bytes: &'a [u8],
    pub relocations: &'a [Crel],
}

/// A calling convention, and a decoder.
pub struct Machine {
    pub integer_arguments: &'static [Register],
    pub float_arguments: &'static [Register],
    /// In the order in which they are filled.
    pub integer_results: &'static [Register],
    pub float_results: &'static [Register],
    /// The rest, which hold nothing of use on entry.
    pub other_registers: &'static [Register],
    pub kept_by_calls: &'static [Register],
    /// Those that a callee of the machine's other convention, such as `ms_abi`, would keep.
    pub sometimes_kept: &'static [Register],
    /// Tells a variadic function how many floats it is given.
    pub float_count: Option<Register>,
    pub stack_pointer: Register,
    pub frame_pointer: Register,
    /// `None` unless every byte belongs to a valid instruction.
    pub decode: fn(Stretch, &mut Vec<Step>) -> Option<()>,
    /// The address of the table entry that a stub of the PLT jumps through.
    pub stub_slot: fn(Stretch) -> Option<u64>,
    /// The first instruction as assembly text. The function gives a name for each target.
    pub show: fn(Stretch, &dyn Fn(Target) -> Option<String>) -> String,
    pub name: fn(Register) -> String,
}

impl Machine {
    pub fn arguments(&self) -> impl Iterator<Item = Register> {
        self.integer_arguments.iter().chain(self.float_arguments).copied()
    }

    pub fn results(&self) -> impl Iterator<Item = Register> {
        self.integer_results.iter().chain(self.float_results).copied()
    }
}

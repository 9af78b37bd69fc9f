//! The System V convention for x86-64, and its instructions as [`Step`]s.
//!
//! Only instructions that are listed here count as using a value. Compilers let many others read
//! garbage: zeroing idioms, merges into part of a register, shuffles with an idle lane.

use iced_x86::{
    Decoder, DecoderOptions, FlowControl, Formatter, GasFormatter, Instruction, InstructionInfo,
    InstructionInfoFactory, Mnemonic, OpAccess, OpKind, Register as Iced, SymbolResolver, SymbolResult,
};
use object::elf;
use object::read::elf::Crel;

use super::step::{
    Effect, Flow, Format, Location, Machine, Memory, Operand, Register, Registers, Step, Stretch, Target,
};

const NAMES: [&str; 16] =
    ["rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15"];
const RAX: Register = Register(0);
const RCX: Register = Register(1);
const RDX: Register = Register(2);
const RBX: Register = Register(3);
const RSP: Register = Register(4);
const RBP: Register = Register(5);
const RSI: Register = Register(6);
const RDI: Register = Register(7);

const fn r(number: u8) -> Register {
    Register(number)
}

const fn xmm(number: u8) -> Register {
    Register(16 + number)
}

pub const MACHINE: Machine = Machine {
    integer_arguments: &[RDI, RSI, RDX, RCX, r(8), r(9)],
    float_arguments: &[xmm(0), xmm(1), xmm(2), xmm(3), xmm(4), xmm(5), xmm(6), xmm(7)],
    integer_results: &[RAX, RDX],
    float_results: &[xmm(0), xmm(1)],
    other_registers: &[RAX, RBX, RBP, r(10), r(11), r(12), r(13), r(14), r(15)],
    kept_by_calls: &[RBX, RSP, RBP, r(12), r(13), r(14), r(15)],
    sometimes_kept: &[RDI, RSI, xmm(6), xmm(7)],
    float_count: Some(RAX),
    stack_pointer: RSP,
    frame_pointer: RBP,
    decode,
    stub_slot,
    show,
    name: |register| NAMES.get(register.0 as usize).map_or_else(|| format!("xmm{}", register.0 - 16), |&it| it.into()),
};

fn register(iced: Iced) -> Option<Register> {
    match iced.full_register() {
        full if full.is_gpr64() => Some(r(full.number() as u8)),
        full if full.is_zmm() => Some(xmm(full.number() as u8)),
        _ => None,
    }
}

fn decoder<'a>(code: Stretch<'a>) -> Decoder<'a> {
    Decoder::with_ip(64, code.bytes, code.start.offset, DecoderOptions::NONE)
}

fn decode(code: Stretch, steps: &mut Vec<Step>) -> Option<()> {
    let (mut decoder, mut factory) = (decoder(code), InstructionInfoFactory::new());
    let mut instruction = Instruction::default();
    let mut relocations = code.relocations;
    while decoder.can_decode() {
        decoder.decode_out(&mut instruction);
        if instruction.is_invalid() {
            return None;
        }
        let count = relocations.iter().take_while(|it| it.r_offset < instruction.next_ip()).count();
        let (own, rest) = relocations.split_at(count);
        relocations = rest;
        let link = own.first().map(|relocation| Link::new(relocation, &instruction, &decoder));
        let at = Location { offset: instruction.ip(), ..code.start };
        steps.push(Decoded { instruction: &instruction, info: factory.info(&instruction), link, at }.step());
    }
    Some(())
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Via {
    Itself,
    /// A table entry that holds the symbol's address, or its offset in the thread's storage.
    Table,
    Descriptor,
    Unknown,
}

/// What a relocation makes of a field of the instruction.
#[derive(Clone, Copy)]
struct Link {
    symbol: u32,
    offset: i64,
    via: Via,
    is_displacement: bool,
}

impl Link {
    fn new(relocation: &Crel, instruction: &Instruction, decoder: &Decoder) -> Self {
        let to_end = instruction.next_ip().wrapping_sub(relocation.r_offset) as i64;
        let (via, offset) = match relocation.r_type {
            elf::R_X86_64_PC32 | elf::R_X86_64_PLT32 => (Via::Itself, relocation.r_addend.wrapping_add(to_end)),
            elf::R_X86_64_32 | elf::R_X86_64_32S | elf::R_X86_64_64 | elf::R_X86_64_TPOFF32 => {
                (Via::Itself, relocation.r_addend)
            }
            elf::R_X86_64_GOTPCREL | elf::R_X86_64_GOTPCRELX | elf::R_X86_64_REX_GOTPCRELX | elf::R_X86_64_GOTTPOFF => {
                (Via::Table, 0)
            }
            elf::R_X86_64_TLSDESC_CALL => (Via::Descriptor, 0),
            _ => (Via::Unknown, 0),
        };
        let fields = decoder.get_constant_offsets(instruction);
        let is_displacement = fields.has_displacement()
            && instruction.ip().wrapping_add(fields.displacement_offset() as u64) == relocation.r_offset;
        Self { symbol: relocation.r_sym, offset, via, is_displacement }
    }
}

struct Decoded<'a> {
    instruction: &'a Instruction,
    info: &'a InstructionInfo,
    link: Option<Link>,
    at: Location,
}

fn reads(access: OpAccess) -> bool {
    matches!(access, OpAccess::Read | OpAccess::CondRead | OpAccess::ReadWrite | OpAccess::ReadCondWrite)
}

fn writes(access: OpAccess) -> bool {
    matches!(access, OpAccess::Write | OpAccess::CondWrite | OpAccess::ReadWrite | OpAccess::ReadCondWrite)
}

impl Decoded<'_> {
    fn step(&self) -> Step {
        let (flow, effect, memory) = (self.flow(), self.effect(), self.memory());
        let mut step =
            Step { at: self.at, flow, effect, memory, reads: Registers::default(), writes: Registers::default() };
        // It clears only the upper lanes, which no scalar is in.
        if self.instruction.mnemonic() == Mnemonic::Vzeroupper {
            return step;
        }
        for used in self.info.used_registers() {
            let Some(register) = register(used.register()) else { continue };
            if reads(used.access()) {
                step.reads.add(register);
            }
            if writes(used.access()) {
                step.writes.add(register);
            }
        }
        if self.instruction.mnemonic() == Mnemonic::Syscall {
            step.writes.add(RAX);
        }
        if let (Effect::Address { .. }, Some(link)) = (effect, self.link) {
            step.memory = Some(Memory { symbol: Some(link.symbol), offset: link.offset, ..Memory::default() });
        }
        step
    }

    fn flow(&self) -> Flow {
        let it = self.instruction;
        let target = || match self.link {
            Some(Link { via: Via::Descriptor, .. }) => Target::Descriptor,
            Some(Link { via: Via::Table, symbol, .. }) => Target::Symbol(symbol, 0),
            _ if it.op0_kind() != OpKind::NearBranch64 => Target::Indirect,
            Some(link) => Target::Symbol(link.symbol, link.offset),
            None => Target::Code(Location { offset: it.near_branch64(), ..self.at }),
        };
        match it.flow_control() {
            _ if it.mnemonic() == Mnemonic::Syscall => Flow::Next,
            _ if it.mnemonic() == Mnemonic::Hlt => Flow::Stop,
            FlowControl::Next | FlowControl::Interrupt => Flow::Next,
            FlowControl::UnconditionalBranch => Flow::Jump(target()),
            FlowControl::ConditionalBranch => Flow::Branch(target()),
            FlowControl::Call | FlowControl::IndirectCall => Flow::Call(target()),
            FlowControl::Return => Flow::Return,
            FlowControl::Exception => Flow::Stop,
            // A table needs an index. Without one this is a tail call through a pointer.
            FlowControl::IndirectBranch if it.op0_kind() == OpKind::Memory && it.memory_index() == Iced::None => {
                Flow::Jump(target())
            }
            FlowControl::IndirectBranch | FlowControl::XbeginXabortXend => Flow::Computed,
        }
    }

    fn memory(&self) -> Option<Memory> {
        let it = self.instruction;
        let operand = (0..it.op_count()).find(|&operand| it.op_kind(operand) == OpKind::Memory)?;
        let link = self.link.filter(|link| link.is_displacement);
        if link.is_some_and(|link| link.via != Via::Itself) {
            return None;
        }
        // A masked access may touch nothing at all.
        let access = if it.op_mask() == Iced::None { self.info.op_access(operand) } else { OpAccess::None };
        let (base, is_indexed) = (register(it.memory_base()), it.memory_index() != Iced::None);
        // Of two registers that are simply added, either may be the address.
        let is_ambiguous = link.is_some() || (is_indexed && it.memory_index_scale() == 1 && base != Some(RSP));
        Some(Memory {
            base: base.filter(|_| !is_ambiguous),
            offset: link.map_or(it.memory_displacement64() as i64, |link| link.offset),
            is_indexed: is_indexed || (link.is_some() && base.is_some()),
            symbol: link.map(|link| link.symbol),
            bytes: it.memory_size().size().min(255) as u8,
            is_read: matches!(access, OpAccess::Read | OpAccess::ReadWrite | OpAccess::ReadCondWrite),
            is_written: matches!(access, OpAccess::Write | OpAccess::ReadWrite),
            is_per_thread: matches!(it.memory_segment(), Iced::FS | Iced::GS),
        })
    }

    fn register_at(&self, operand: u32) -> Option<Register> {
        let is_register =
            operand < self.instruction.op_count() && self.instruction.op_kind(operand) == OpKind::Register;
        is_register.then(|| register(self.instruction.op_register(operand))).flatten()
    }

    /// The bytes of a register or of memory.
    fn width(&self, operand: u32) -> u8 {
        match self.instruction.op_kind(operand) {
            OpKind::Register => self.instruction.op_register(operand).size() as u8,
            _ => self.instruction.memory_size().size() as u8,
        }
    }

    /// The first operand, unless writing it leaves part of the register as it was.
    fn whole_target(&self) -> Option<Register> {
        self.register_at(0).filter(|_| self.width(0) >= 4)
    }

    fn immediate(&self) -> Option<i64> {
        let last = self.instruction.op_count().checked_sub(1)?;
        let value = self.instruction.try_immediate(last).ok().filter(|_| self.link.is_none())?;
        Some(if self.width(0) == 4 { value as i32 as i64 } else { value as i64 })
    }

    fn copy(&self, most_bytes: u8) -> Option<Effect> {
        let it = self.instruction;
        let last = it.op_count().checked_sub(1)?;
        let operand = |at| match it.op_kind(at) {
            OpKind::Memory => Some(Operand::Memory),
            _ => self.register_at(at).map(Operand::Register),
        };
        let to =
            if it.op0_kind() == OpKind::Memory { Operand::Memory } else { Operand::Register(self.whole_target()?) };
        let bytes = self.width(0).min(self.width(last)).min(most_bytes);
        Some(Effect::Copy { to, from: operand(last)?, bytes }).filter(|_| it.op_mask() == Iced::None)
    }

    /// Computes with the registers among these operands that it reads.
    fn compute(&self, first: u32, takes: Option<Format>, gives: Option<Format>) -> Option<Effect> {
        let read = (first..self.instruction.op_count()).filter(|&operand| reads(self.info.op_access(operand)));
        let inputs = read.filter_map(|operand| self.register_at(operand)).collect();
        Some(Effect::Compute { inputs, takes, gives })
    }

    fn effect(&self) -> Effect {
        self.transfer()
            .or_else(|| self.integer_arithmetic())
            .or_else(|| self.float_arithmetic())
            .unwrap_or(Effect::Other)
    }

    fn transfer(&self) -> Option<Effect> {
        use Mnemonic::*;
        let it = self.instruction;
        match it.mnemonic() {
            Nop | Int3 => Some(Effect::Padding),
            Push | Pushfq => Some(Effect::Push),
            Pop | Popfq => Some(Effect::Pop { to: self.register_at(0) }),
            Leave => Some(Effect::Leave),
            Mov => match (self.link, self.immediate()) {
                (Some(Link { via: Via::Table, .. }), _)
                | (Some(Link { via: Via::Itself, is_displacement: false, .. }), _) => {
                    Some(Effect::Address { to: self.whole_target()? })
                }
                (_, Some(value)) => Some(Effect::Constant { to: self.register_at(0)?, value })
                    .filter(|_| self.width(0) >= 4 || it.op0_register() == Iced::AL),
                _ => self.copy(8),
            },
            Lea if it.memory_index() == Iced::None && self.width(0) == 8 => {
                match (self.link, register(it.memory_base())) {
                    (Some(Link { via: Via::Itself, .. }), None) => Some(Effect::Address { to: self.whole_target()? }),
                    (None, Some(from)) => {
                        Some(Effect::Offset { to: self.whole_target()?, from, by: it.memory_displacement64() as i32 })
                    }
                    _ => None,
                }
            }
            Add | Sub if it.op0_register() == Iced::RSP => {
                let by = self.immediate()? as i32;
                Some(Effect::Offset {
                    to: RSP,
                    from: RSP,
                    by: if it.mnemonic() == Add { by } else { by.wrapping_neg() },
                })
            }
            // These copies, and those of masks below, claim few bytes, so that no width is inferred through them.
            Cdqe | Cwde => Some(Effect::Copy { to: Operand::Register(RAX), from: Operand::Register(RAX), bytes: 2 }),
            // A mask may clear room in garbage for a member, so only what follows it can be a use.
            And if self.immediate().is_some() && it.op0_register() != Iced::RSP => {
                let own = Operand::Register(self.whole_target()?);
                Some(Effect::Copy { to: own, from: own, bytes: 1 })
            }
            Xor if self.register_at(0) == self.register_at(1) => {
                Some(Effect::Constant { to: self.whole_target()?, value: 0 })
            }
            Movss | Vmovss | Movd | Vmovd => self.copy(4),
            Movzx | Movsx | Movsxd | Movq | Vmovq | Movsd | Vmovsd => self.copy(8),
            Movaps | Movapd | Movups | Movupd | Movdqa | Movdqu | Vmovaps | Vmovapd | Vmovups | Vmovupd | Vmovdqa
            | Vmovdqu => self.copy(64),
            Adc | Sbb | Cmpss | Cmpsd | Vcmpss | Vcmpsd | Blendvps | Blendvpd | Vblendvps | Vblendvpd => {
                Some(Effect::Select)
            }
            _ if it.condition_code() != iced_x86::ConditionCode::None && it.flow_control() == FlowControl::Next => {
                Some(Effect::Select)
            }
            _ => None,
        }
    }

    fn integer_arithmetic(&self) -> Option<Effect> {
        use Mnemonic::*;
        let it = self.instruction;
        let is_with_itself = self.register_at(0).is_some() && self.register_at(0) == self.register_at(1);
        let exact = || Some(Format::Integer(self.width(0)));
        match it.mnemonic() {
            Sub | Xor | Cmp if is_with_itself => None,
            Lea => {
                let inputs = [it.memory_base(), it.memory_index()].into_iter().filter_map(register).collect();
                Some(Effect::Compute { inputs, takes: exact(), gives: exact() })
            }
            Add | Sub | Imul | Idiv => self.compute(0, exact(), exact()),
            Cmp | Test | Xor | Neg | Not | Inc | Dec | Shl | Shr | Sar | Mul | Div | Shlx | Shrx | Sarx => {
                self.compute(0, None, None)
            }
            Cdq | Cqo => Some(Effect::Compute { inputs: [RAX].into_iter().collect(), takes: None, gives: None }),
            Popcnt | Lzcnt | Tzcnt | Bsf | Bsr => self.compute(1, None, None),
            _ => None,
        }
    }

    fn float_arithmetic(&self) -> Option<Effect> {
        use Mnemonic::*;
        let (single, double) = (Some(Format::Float(4)), Some(Format::Float(8)));
        // A conversion merges its result into a register, whose other lanes do not matter.
        let last = self.instruction.op_count().checked_sub(1)?;
        let integer = || Some(Format::Integer(self.width(last)));
        match self.instruction.mnemonic() {
            Addss | Subss | Mulss | Divss | Minss | Maxss | Vaddss | Vsubss | Vmulss | Vdivss | Vminss | Vmaxss
            | Vfmadd132ss | Vfmadd213ss | Vfmadd231ss | Vfmsub132ss | Vfmsub213ss | Vfmsub231ss | Vfnmadd132ss
            | Vfnmadd213ss | Vfnmadd231ss => self.compute(0, single, single),
            Addsd | Subsd | Mulsd | Divsd | Minsd | Maxsd | Vaddsd | Vsubsd | Vmulsd | Vdivsd | Vminsd | Vmaxsd
            | Vfmadd132sd | Vfmadd213sd | Vfmadd231sd | Vfmsub132sd | Vfmsub213sd | Vfmsub231sd | Vfnmadd132sd
            | Vfnmadd213sd | Vfnmadd231sd => self.compute(0, double, double),
            Comiss | Ucomiss | Vcomiss | Vucomiss => self.compute(0, single, None),
            Comisd | Ucomisd | Vcomisd | Vucomisd => self.compute(0, double, None),
            Sqrtss | Vsqrtss => self.compute(last, single, single),
            Sqrtsd | Vsqrtsd => self.compute(last, double, double),
            Cvtss2sd | Vcvtss2sd => self.compute(last, single, double),
            Cvtsd2ss | Vcvtsd2ss => self.compute(last, double, single),
            Cvttss2si | Cvtss2si | Vcvttss2si | Vcvtss2si => self.compute(last, single, None),
            Cvttsd2si | Cvtsd2si | Vcvttsd2si | Vcvtsd2si => self.compute(last, double, None),
            Cvtsi2ss | Vcvtsi2ss => self.compute(last, integer(), single),
            Cvtsi2sd | Vcvtsi2sd => self.compute(last, integer(), double),
            // Negation and the absolute value, with a mask from memory.
            Xorps | Xorpd | Andps | Andpd | Vxorps | Vxorpd | Vandps | Vandpd if self.link.is_some() => {
                let (to, from) = (self.register_at(0)?, self.register_at(last - 1)?);
                Some(Effect::Copy { to: Operand::Register(to), from: Operand::Register(from), bytes: 1 })
            }
            _ => None,
        }
    }
}

fn stub_slot(code: Stretch) -> Option<u64> {
    let jump = decoder(code).into_iter().take(2).find(|it| it.mnemonic() != Mnemonic::Endbr64)?;
    (jump.is_jmp_near_indirect() && jump.is_ip_rel_memory_operand()).then(|| jump.ip_rel_memory_address())
}

/// Writes a name for the one field of an instruction that has one.
struct Naming {
    name: Option<String>,
    is_displacement: bool,
}

impl SymbolResolver for Naming {
    fn symbol(
        &mut self,
        it: &Instruction,
        _: u32,
        operand: Option<u32>,
        value: u64,
        _: u32,
    ) -> Option<SymbolResult<'_>> {
        let is_memory = it.op_kind(operand?) == OpKind::Memory;
        Some(SymbolResult::with_str(value, self.name.as_deref().filter(|_| is_memory == self.is_displacement)?))
    }
}

fn show(code: Stretch, name_of: &dyn Fn(Target) -> Option<String>) -> String {
    let mut decoder = decoder(code);
    let instruction = decoder.decode();
    let relocation = code.relocations.first().filter(|it| it.r_offset < instruction.next_ip());
    let naming = match relocation.map(|relocation| Link::new(relocation, &instruction, &decoder)) {
        Some(link) => {
            Naming { name: name_of(Target::Symbol(link.symbol, link.offset)), is_displacement: link.is_displacement }
        }
        None => {
            let target = Target::Code(Location { offset: instruction.near_branch64(), ..code.start });
            let is_branch = instruction.op0_kind() == OpKind::NearBranch64;
            Naming { name: is_branch.then(|| name_of(target)).flatten(), is_displacement: false }
        }
    };
    let mut formatter = GasFormatter::with_options(Some(Box::new(naming)), None);
    let options = formatter.options_mut();
    options.set_uppercase_hex(false);
    options.set_branch_leading_zeros(false);
    options.set_rip_relative_addresses(true);
    let mut text = String::new();
    formatter.format(&instruction, &mut text);
    text
}

//! The text around a kernel's instructions: directives, variables and registers.

use std::fmt::{self, Write};

use offramp_ir::{ConstantData, Error, LoweredKernel, Op, Result, Value};

use crate::emitter::{Body, Emitter};
use crate::operand::Class;
use crate::processor::Processor;

// Our own symbols start with `$`, which no kernel's name does.
pub(crate) const ARGS: &str = "$args";
pub(crate) const STATIC_LOCAL: &str = "$static_local";
pub(crate) const DYNAMIC_LOCAL: &str = "$dynamic_local";
pub(crate) const CONSTANT: &str = "$constant";
pub(crate) const SLOT: &str = "$slot";

const MAX_STATIC_LOCAL: u64 = 48 << 10;
const MAX_PRIVATE: u64 = 512 << 10;
const MAX_SMALL_ARGS: u64 = 4096;
const MAX_LARGE_ARGS: u64 = 32764;
const PTX_WITH_LARGE_ARGS: (u32, u32) = (8, 1);
/// The widest access. Aligning to it lets the assembler merge neighbouring loads and stores.
const VECTOR_ALIGN: u32 = 16;
const DYNAMIC_LOCAL_ALIGN: u32 = 128;
const WORDS_PER_LINE: usize = 8;

/// The PTX module that holds `kernel`.
pub(crate) fn write(kernel: &LoweredKernel, processor: Processor) -> Result<String> {
    let slots = kernel.function.slots().into_iter().filter_map(|slot| Slot::of(kernel, slot));
    let slots: Vec<_> = slots.collect();
    check_limits(kernel, processor, &slots)?;
    let body = Emitter::new(&kernel.function, processor).run()?;
    Ok(Module { kernel, processor, slots, body }.to_string())
}

struct Slot {
    value: Value,
    size: u64,
    align: u32,
}

impl Slot {
    fn of(kernel: &LoweredKernel, value: Value) -> Option<Self> {
        let Op::Slot { size, align } = kernel.function[value].op else { return None };
        Some(Self { value, size: size.max(1), align })
    }
}

fn check_limits(kernel: &LoweredKernel, processor: Processor, slots: &[Slot]) -> Result<()> {
    let private = slots.iter().fold(0, |sum: u64, slot| sum.saturating_add(slot.size));
    let max_args = if processor.has_large_args() { MAX_LARGE_ARGS } else { MAX_SMALL_ARGS };
    let limits = [
        ("arguments", kernel.arg_bytes.into(), max_args),
        ("local variables", kernel.static_local_bytes.into(), MAX_STATIC_LOCAL),
        ("private variables", private, MAX_PRIVATE),
    ];
    match limits.into_iter().find(|(_, found, limit)| found > limit) {
        None => Ok(()),
        Some((what, found, limit)) => {
            let what = format!("the size in bytes of the kernel's {what} on an NVIDIA GPU");
            Err(Error::Limit { what, found, limit })
        }
    }
}

struct Module<'a> {
    kernel: &'a LoweredKernel,
    processor: Processor,
    slots: Vec<Slot>,
    body: Body,
}

impl fmt::Display for Module<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (major, minor) = match u64::from(self.kernel.arg_bytes) {
            ..=MAX_SMALL_ARGS => self.processor.ptx,
            _ => self.processor.ptx.max(PTX_WITH_LARGE_ARGS),
        };
        writeln!(f, ".version {major}.{minor}")?;
        writeln!(f, ".target sm_{}", self.processor.sm)?;
        writeln!(f, ".address_size 64\n")?;
        for (index, data) in self.kernel.constants.iter().enumerate() {
            write_constant(f, index, data)?;
        }
        let func = &self.kernel.function;
        if func.placed().any(|value| func[value].op == Op::DynamicLocal) {
            writeln!(f, ".extern .shared .align {DYNAMIC_LOCAL_ALIGN} .b8 {DYNAMIC_LOCAL}[];")?;
        }
        self.write_signature(f)?;
        writeln!(f, "{{")?;
        self.write_variables(f)?;
        writeln!(f, "{}}}", self.body.text)
    }
}

impl Module<'_> {
    /// The whole argument block is one parameter, so the driver's layout cannot differ from ours.
    fn write_signature(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let LoweredKernel { function, arg_bytes, group_size, .. } = self.kernel;
        write!(f, ".visible .entry {}(", function.name)?;
        if *arg_bytes > 0 {
            write!(f, ".param .align {VECTOR_ALIGN} .b8 {ARGS}[{arg_bytes}]")?;
        }
        writeln!(f, ")")?;
        match group_size {
            Some([x, y, z]) => writeln!(f, ".reqntid {x}, {y}, {z}"),
            None => Ok(()),
        }
    }

    fn write_variables(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (class, count) in Class::ALL.into_iter().zip(self.body.registers) {
            if count > 0 {
                writeln!(f, "\t.reg .{class} {}<{count}>;", class.prefix())?;
            }
        }
        let func = &self.kernel.function;
        if func.placed().any(|value| func[value].op == Op::StaticLocal) {
            let size = self.kernel.static_local_bytes.max(1);
            let align = self.kernel.static_local_align.max(VECTOR_ALIGN);
            writeln!(f, "\t.shared .align {align} .b8 {STATIC_LOCAL}[{size}];")?;
        }
        for Slot { value, size, align } in &self.slots {
            writeln!(f, "\t.local .align {align} .b8 {SLOT}{}[{size}];", value.index())?;
        }
        Ok(())
    }
}

/// Constants are in global memory, not in `.const`: a constant pointer may also point at a buffer.
fn write_constant(f: &mut fmt::Formatter<'_>, index: usize, data: &ConstantData) -> fmt::Result {
    let words = data.bytes.chunks(size_of::<u64>());
    let align = data.align.max(VECTOR_ALIGN);
    write!(f, ".global .align {align} .b64 {CONSTANT}{index}[{}] = {{", words.len())?;
    for (position, bytes) in words.enumerate() {
        if position > 0 {
            f.write_char(',')?;
        }
        f.write_str(if position % WORDS_PER_LINE == 0 { "\n\t" } else { " " })?;
        let word = bytes.iter().rfold(0, |word: u64, &byte| word << 8 | u64::from(byte));
        write!(f, "{word:#x}")?;
    }
    writeln!(f, "\n}};")
}

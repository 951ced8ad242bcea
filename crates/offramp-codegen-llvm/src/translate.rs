//! Writes a lowered kernel as LLVM IR text.
//!
//! Each instruction becomes a few temporaries and then the right-hand side that defines its value.
//! Our IR has no poison, so an operation that would make poison of legal operands is frozen.

mod aarch64;
mod amd;
mod arithmetic;
mod host;
mod lanes;
mod memory;
mod operand;
mod x86;

use std::collections::BTreeSet;

use offramp_ir::{Block, Flags, Function, Inst, LoweredKernel, Op, SwitchTable, Target, Value};

use self::operand::Operand;
use crate::{Error, Result};

const RARELY_FIRST: &str = r#", !prof !{!"branch_weights", i32 1, i32 2000}"#;

/// The module for `kernel`, without its data layout and triple.
pub(crate) fn translate(kernel: &LoweredKernel, target: &Target) -> Result<String> {
    let mut writer = Writer {
        kernel,
        func: &kernel.function,
        target,
        text: String::new(),
        temporaries: 0,
        declarations: BTreeSet::new(),
    };
    writer.constants();
    if target.is_host() {
        writer.host_header();
    } else {
        writer.amd_header();
    }
    writer.body()?;
    writer.text.push_str(memory::METADATA);
    writer.text.push_str(arithmetic::METADATA);
    writer.text.extend(writer.declarations);
    Ok(writer.text)
}

struct Writer<'a> {
    kernel: &'a LoweredKernel,
    func: &'a Function,
    target: &'a Target,
    text: String,
    temporaries: u32,
    /// The intrinsics called so far.
    declarations: BTreeSet<String>,
}

impl Writer<'_> {
    fn line(&mut self, line: impl AsRef<str>) {
        self.text.push_str(line.as_ref());
        self.text.push('\n');
    }

    /// Writes `instruction`, whose result has the LLVM type `ty`.
    fn temporary(&mut self, ty: impl Into<String>, instruction: impl AsRef<str>) -> Operand {
        let name = format!("%t{}", self.temporaries);
        self.temporaries += 1;
        self.line(format!("{name} = {}", instruction.as_ref()));
        Operand::new(ty, name)
    }

    /// A call of the intrinsic `llvm.<name>`, with the given fast-math flags.
    fn call(&mut self, flags: &str, result: &str, name: &str, args: &[Operand]) -> String {
        let types = join(args.iter().map(|arg| &arg.ty));
        self.declarations.insert(format!("declare {result} @llvm.{name}({types})\n"));
        format!("call{flags} {result} @llvm.{name}({})", join(args))
    }

    fn constants(&mut self) {
        let space = self.space(offramp_ir::Space::Constant);
        for (index, constant) in self.kernel.constants.iter().enumerate() {
            let (size, align) = (constant.bytes.len(), constant.align);
            let bytes = escape(&constant.bytes);
            self.line(format!(
                "@.g{index} = private addrspace({space}) constant [{size} x i8] c\"{bytes}\", align {align}"
            ));
        }
    }

    fn body(&mut self) -> Result<()> {
        let func = self.func;
        for block in func.blocks() {
            self.line(format!("{block}:"));
            if block == Block::ENTRY {
                self.slots();
                if !self.target.is_host() {
                    self.amd_entry();
                }
            }
            for &value in &func[block].insts {
                let instruction = self.instruction(&func[value])?;
                self.define(value, &instruction);
            }
        }
        self.line("}");
        Ok(())
    }

    fn define(&mut self, value: Value, instruction: &str) {
        if self.func.ty(value).is_void() {
            self.line(instruction);
        } else {
            self.line(format!("%{value} = {instruction}"));
        }
    }

    fn slots(&mut self) {
        let space = self.space(offramp_ir::Space::Private);
        for slot in self.func.slots() {
            if let Op::Slot { size, align } = self.func[slot].op {
                self.define(
                    slot,
                    &format!("alloca [{size} x i8], align {align}, addrspace({space})"),
                );
            }
        }
    }

    /// Writes what `inst` needs first, and returns the instruction that gives its value.
    fn instruction(&mut self, inst: &Inst) -> Result<String> {
        let args: Vec<_> = inst.args.iter().map(|&arg| self.operand(arg)).collect();
        let translated = self
            .control(inst, &args)
            .or_else(|| self.aarch64(inst, &args))
            .or_else(|| self.x86(inst, &args))
            .or_else(|| self.arithmetic(inst, &args))
            .or_else(|| self.lanes(inst, &args))
            .or_else(|| self.memory(inst, &args))
            .or_else(|| self.amd(inst, &args));
        translated.ok_or_else(|| {
            Error::Untranslatable(format!(
                "{:?} of type {} for {}",
                inst.op, inst.ty, self.target.arch
            ))
        })
    }

    fn control(&self, inst: &Inst, args: &[Operand]) -> Option<String> {
        Some(match (&inst.op, args) {
            (Op::Phi(blocks), _) => {
                let entries = args.iter().zip(blocks);
                let entries = entries.map(|(arg, block)| format!("[{}, %{block}]", arg.name));
                format!("phi {} {}", self.ty(inst.ty), join(entries))
            }
            (Op::Jump(target), []) => format!("br label %{target}"),
            (Op::Branch([then, otherwise]), [condition]) => {
                let weights = if inst.flags.contains(Flags::RARE) { RARELY_FIRST } else { "" };
                format!("br {condition}, label %{then}, label %{otherwise}{weights}")
            }
            (Op::Switch(table), [selector]) => switch(table, selector)?,
            (Op::Return, []) => "ret void".to_owned(),
            _ => return None,
        })
    }
}

fn switch(table: &SwitchTable, selector: &Operand) -> Option<String> {
    let cases = table.cases.iter().zip(&table.targets);
    let cases: String =
        cases.map(|(case, block)| format!("{} {case}, label %{block}\n", selector.ty)).collect();
    Some(format!("switch {selector}, label %{} [\n{cases}]", table.targets.last()?))
}

fn join(items: impl IntoIterator<Item: ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// `bytes` as the inside of a quoted name or string.
fn escape(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for &byte in bytes {
        if byte.is_ascii_alphanumeric() || byte == b'_' {
            text.push(byte.into());
        } else {
            text.push('\\');
            text.extend(
                [byte >> 4, byte & 0xf].map(|digit| b"0123456789ABCDEF"[digit as usize] as char),
            );
        }
    }
    text
}

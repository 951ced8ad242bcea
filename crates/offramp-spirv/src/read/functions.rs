//! Functions and their signatures.

use offramp_ir::{FuncId, Function, Linkage, Space, Type};
use spirv::{Decoration, FunctionParameterAttribute, Op};

use super::decode::{Id, Instruction};
use super::types::Layout;
use super::{FunctionText, Reader, body};
use crate::error::{Result, bail, ensure, error};

/// What callers need to know of a function.
pub(super) struct Callee {
    pub(super) function: FuncId,
    /// A struct or array result is written through an extra first parameter.
    pub(super) result: Id,
    pub(super) params: Vec<Param>,
}

#[derive(Clone, Copy)]
pub(super) struct Param {
    pub(super) id: Id,
    pub(super) ty: Id,
    /// For a pointer that stands for a copy of what it points at, the layout of that.
    pub(super) by_value: Option<Layout>,
}

/// Sorts instructions into those outside functions and the functions.
pub(super) fn split<'m>(
    mut instructions: &'m [Instruction<'m>],
) -> Result<(Vec<Instruction<'m>>, Vec<FunctionText<'m>>)> {
    let (mut declarations, mut functions) = (Vec::new(), Vec::new());
    while let Some(&first) = instructions.first() {
        let mut last = 0;
        if first.op == Op::Function {
            last = (instructions.iter().position(|instruction| instruction.op == Op::FunctionEnd))
                .ok_or_else(|| error!(Invalid, "a function has no end; was the file cut short?"))?;
            functions.push(&instructions[..last]);
        } else {
            declarations.push(first);
        }
        instructions = &instructions[last + 1..];
    }
    Ok((declarations, functions))
}

impl<'m> Reader<'m> {
    pub(super) fn callee(&self, id: Id) -> Result<&Callee> {
        self.callees.get(&id).ok_or_else(|| error!(Invalid, "%{id} is not a function"))
    }

    pub(super) fn has_attribute(&self, param: Id, wanted: FunctionParameterAttribute) -> bool {
        let mut attributes = self.preamble.decorations(param, Decoration::FuncParamAttr);
        attributes.any(|mut operands| operands.optional() == Some(wanted as u32))
    }

    pub(super) fn read_functions(&mut self, functions: &[FunctionText<'m>]) -> Result<()> {
        let mut bodies = Vec::new();
        for text in functions {
            let start = text.iter().position(|instruction| instruction.op == Op::Label);
            let (header, blocks) = text.split_at(start.unwrap_or(text.len()));
            let id = self.declare_function(header, !blocks.is_empty())?;
            bodies.extend(start.map(|_| (id, blocks)));
        }
        for (id, blocks) in bodies {
            let function = self.callee(id)?.function;
            let mut func = self.module[function].clone();
            body::read(self, &mut func, id, blocks)?;
            self.module[function] = func;
        }
        Ok(())
    }

    fn declare_function(&mut self, header: FunctionText<'m>, has_body: bool) -> Result<Id> {
        let [result, id] = header[0].read(|operands| operands.words())?;
        let (name, linkage) = self.symbol(id)?;
        let mut func = Function::new(name, &[], Type::VOID);
        func.linkage = match (linkage, has_body) {
            (_, false) => Linkage::Import,
            // LLVM's `available_externally`: a copy of a definition that lives elsewhere.
            (Linkage::Import, true) => Linkage::Weak,
            _ => linkage,
        };
        if self.types.get(result)?.is_aggregate() {
            func.add_param(Type::ptr(Space::Private));
        } else {
            func.ret = self.types.value(result)?;
        }
        let mut params = Vec::new();
        for instruction in &header[1..] {
            instruction.read(|operands| match instruction.op {
                Op::FunctionParameter => {
                    let [ty, id] = operands.words()?;
                    params.push(self.parameter(ty, id)?);
                    func.add_param(self.types.passed(ty)?);
                    Ok(())
                }
                Op::Line | Op::NoLine | Op::ExtInst => Ok(()),
                _ => bail!(Invalid, "the instruction comes before the function's first label"),
            })?;
        }
        let callee = Callee { function: self.module.add_function(func), result, params };
        ensure!(self.callees.insert(id, callee).is_none(), Invalid, "%{id} is defined twice");
        Ok(id)
    }

    fn parameter(&self, ty: Id, id: Id) -> Result<Param> {
        self.types.layout(ty)?;
        let mut by_value = None;
        if self.has_attribute(id, FunctionParameterAttribute::ByVal) {
            let pointee = self.types.pointee(ty)?;
            let size = self.types.layout(pointee)?.size;
            by_value = Some(Layout { size, align: self.alignment(id, pointee)? });
        }
        Ok(Param { id, ty, by_value })
    }
}

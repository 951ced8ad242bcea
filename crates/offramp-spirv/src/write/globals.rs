//! Program-scope variables. An initial value is a packed struct of byte arrays and pointers.

use offramp_ir::{Global, GlobalId, Linkage, Relocation, Space, Type};
use spirv::{Decoration, Op};

use super::Writer;
use super::encode::{Id, Section};
use super::types::storage_class;
use crate::error::{Result, bail, ensure};

/// The most members in one composite, which is SPIR-V's limit for a struct.
const MEMBERS: usize = 16383;

/// A constant that is part of an initial value.
#[derive(Clone, Copy)]
struct Piece {
    ty: Id,
    value: Id,
    /// Whether an address is inside, which makes SPIR-V count it as a specialisation constant.
    has_address: bool,
}

impl Writer<'_> {
    pub(super) fn write_globals(&mut self) -> Result<()> {
        for id in self.definition_order()? {
            self.write_global(id)?;
        }
        Ok(())
    }

    /// The globals, each after those whose address it holds.
    fn definition_order(&self) -> Result<Vec<GlobalId>> {
        let globals = &self.module.globals;
        let mut holders = vec![Vec::new(); globals.len()];
        for (index, global) in globals.iter().enumerate() {
            for relocation in &global.relocations {
                holders[relocation.target.index()].push(index);
            }
        }
        let mut waiting: Vec<_> = globals.iter().map(|global| global.relocations.len()).collect();
        let mut order: Vec<_> = (0..globals.len()).filter(|&index| waiting[index] == 0).collect();
        let mut done = 0;
        while let Some(&target) = order.get(done) {
            done += 1;
            for &holder in &holders[target] {
                waiting[holder] -= 1;
                if waiting[holder] == 0 {
                    order.push(holder);
                }
            }
        }
        if let Some(index) = waiting.iter().position(|&count| count > 0) {
            let name = &globals[index].name;
            bail!(Unwritable, "the initial value of `{name}` leads to a cycle of addresses");
        }
        Ok(order.into_iter().map(GlobalId::new).collect())
    }

    fn write_global(&mut self, id: GlobalId) -> Result<()> {
        let (global, variable) = (&self.module[id], self.variables[id.index()]);
        let is_supported = matches!(global.space, Space::Global | Space::Constant | Space::Local);
        ensure!(is_supported, Unwritable, "`{}` is a {} variable", global.name, global.space);
        let mut operands = vec![storage_class(global.space)];
        let ty = if global.space == Space::Local || global.linkage == Linkage::Import {
            self.out.bytes(global.size)
        } else {
            let initial = self.initial_value(global)?;
            operands.push(initial.value);
            initial.ty
        };
        let pointer = self.out.pointer(global.space, ty);
        self.out.define(Section::Declarations, Op::Variable, pointer, variable, &operands);
        self.out.decorate(variable, Decoration::Alignment, &[global.align]);
        if global.space == Space::Constant {
            self.out.decorate(variable, Decoration::Constant, &[]);
        }
        self.symbol(variable, &global.name, global.linkage);
        Ok(())
    }

    fn initial_value(&mut self, global: &Global) -> Result<Piece> {
        let mut relocations = global.relocations.clone();
        relocations.sort_by_key(|relocation| relocation.offset);
        let (mut pieces, mut at) = (Vec::new(), 0);
        for relocation in relocations {
            ensure!(at <= relocation.offset, Unwritable, "addresses overlap in `{}`", global.name);
            self.add_bytes(&mut pieces, &global.init, at..relocation.offset);
            pieces.push(self.address(relocation));
            at = relocation.offset + u64::from(Type::I64.bytes());
        }
        self.add_bytes(&mut pieces, &global.init, at..global.size.max(1));
        while pieces.len() > 1 {
            pieces = pieces.chunks(MEMBERS).map(|members| self.packed_struct(members)).collect();
        }
        Ok(pieces[0])
    }

    /// Adds arrays that hold a range of `init`, which goes on with zeros.
    fn add_bytes(&mut self, pieces: &mut Vec<Piece>, init: &[u8], range: std::ops::Range<u64>) {
        let mut at = range.start;
        while at < range.end {
            let data = init.get(at as usize..).unwrap_or_default();
            let length =
                if data.is_empty() { range.end - at } else { (range.end - at).min(MEMBERS as u64) };
            let ty = self.out.bytes(length);
            let value = if data.is_empty() {
                self.out.null(ty)
            } else {
                let bytes = data.iter().chain(std::iter::repeat(&0)).take(length as usize);
                let bytes: Vec<_> =
                    bytes.map(|&byte| self.out.constant(Type::I8, byte.into())).collect();
                self.out.declare_constant(Op::ConstantComposite, ty, &bytes)
            };
            pieces.push(Piece { ty, value, has_address: false });
            at += length;
        }
    }

    fn address(&mut self, Relocation { target, addend, .. }: Relocation) -> Piece {
        let ty = self.out.ty(Type::ptr(self.module[target].space));
        let cast = [Op::Bitcast as u32, self.variables[target.index()]];
        let mut value = self.out.declare_constant(Op::SpecConstantOp, ty, &cast);
        if addend != 0 {
            let step =
                [Op::PtrAccessChain as u32, value, self.out.constant(Type::I64, addend as u64)];
            value = self.out.declare_constant(Op::SpecConstantOp, ty, &step);
        }
        Piece { ty, value, has_address: true }
    }

    fn packed_struct(&mut self, members: &[Piece]) -> Piece {
        let ty = self.out.id();
        let types: Vec<_> =
            [ty].into_iter().chain(members.iter().map(|member| member.ty)).collect();
        self.out.push(Section::Declarations, Op::TypeStruct, &types);
        self.out.decorate(ty, Decoration::CPacked, &[]);
        let has_address = members.iter().any(|member| member.has_address);
        let op = if has_address { Op::SpecConstantComposite } else { Op::ConstantComposite };
        let values: Vec<_> = members.iter().map(|member| member.value).collect();
        Piece { ty, value: self.out.declare_constant(op, ty, &values), has_address }
    }
}

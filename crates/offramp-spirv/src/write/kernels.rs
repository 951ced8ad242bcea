//! Entry points, their attributes and what is known of their arguments.

use offramp_ir::{ArgInfo, ArgKind, KernelInfo, Qualifiers, Space};
use spirv::{
    Capability, Decoration, ExecutionMode, ExecutionModel, FunctionParameterAttribute, Op,
};

use super::Writer;
use super::encode::{Id, Section, string};
use crate::{mapping, notes};

impl Writer<'_> {
    /// Comes after the functions, which make the input variables that it lists.
    pub(super) fn write_entry_points(&mut self) {
        for kernel in self.module.kernels() {
            let (func, id) = (&self.module[kernel], self.functions[kernel.index()]);
            let mut operands = vec![ExecutionModel::Kernel as u32, id];
            operands.extend(string(&func.name).chain(self.built_ins.iter().map(|input| input.1)));
            self.out.push(Section::EntryPoints, Op::EntryPoint, &operands);
            if let Some(info) = &func.kernel {
                self.write_modes(id, info);
                self.write_notes(&func.name, info);
            }
        }
    }

    fn mode(&mut self, id: Id, mode: ExecutionMode, operands: &[u32]) {
        self.out.push(Section::Modes, Op::ExecutionMode, &[&[id, mode as u32], operands].concat());
    }

    fn write_modes(&mut self, id: Id, info: &KernelInfo) {
        // What may be fused is already a `mad`.
        self.mode(id, ExecutionMode::ContractionOff, &[]);
        if let Some(size) = &info.required_group_size {
            self.mode(id, ExecutionMode::LocalSize, size);
        }
        if let Some(size) = &info.group_size_hint {
            self.mode(id, ExecutionMode::LocalSizeHint, size);
        }
        if let Some(hint) = info.vec_type_hint.as_deref().and_then(hint_number) {
            self.mode(id, ExecutionMode::VecTypeHint, &[hint]);
        }
        if let Some(size) = info.required_sub_group_size {
            self.out.version(1);
            self.out.capability(Capability::SubgroupDispatch);
            self.mode(id, ExecutionMode::SubgroupSize, &[size]);
        }
    }

    fn write_notes(&mut self, kernel: &str, info: &KernelInfo) {
        let list =
            |item: fn(&ArgInfo) -> String| info.args.iter().map(|arg| item(arg) + ",").collect();
        let all: [(_, Option<String>); 4] = [
            (notes::ARG_TYPES, Some(list(|arg| arg.type_name.clone()))),
            (notes::ARG_QUALIFIERS, Some(list(qualifier_words))),
            (notes::VEC_TYPE_HINT, info.vec_type_hint.clone()),
            (notes::UNIFORM_GROUPS, info.uniform_groups.then(String::new)),
        ];
        for (key, value) in all {
            if let Some(value) = value {
                self.out.add_string(&notes::format(key, kernel, &value));
            }
        }
    }

    /// The type of a parameter that stands for a struct of `size` bytes.
    pub(super) fn by_value_type(&mut self, size: u32) -> Id {
        let bytes = self.out.bytes(size.into());
        let structure = self.out.declare_type(Op::TypeStruct, &[bytes]);
        self.out.pointer(Space::Private, structure)
    }

    pub(super) fn describe_argument(&mut self, id: Id, arg: &ArgInfo, is_pointer: bool) {
        use FunctionParameterAttribute as Attribute;
        self.out.name(id, &arg.name);
        match arg.kind {
            ArgKind::Value { align, .. } if is_pointer => {
                self.out.decorate(id, Decoration::FuncParamAttr, &[Attribute::ByVal as u32]);
                self.out.decorate(id, Decoration::Alignment, &[align]);
            }
            ArgKind::Value { .. } | ArgKind::Image | ArgKind::Sampler => {}
            ArgKind::Pointer(_) => {
                if arg.qualifiers.contains(Qualifiers::RESTRICT) {
                    self.out.decorate(id, Decoration::FuncParamAttr, &[Attribute::NoAlias as u32]);
                }
                if arg.qualifiers.contains(Qualifiers::VOLATILE) {
                    self.out.decorate(id, Decoration::Volatile, &[]);
                }
            }
        }
    }
}

fn qualifier_words(arg: &ArgInfo) -> String {
    let present = notes::QUALIFIERS.iter().filter(|row| arg.qualifiers.contains(row.1));
    present.map(|row| row.0).collect::<Vec<_>>().join(" ")
}

/// The operand of `VecTypeHint` for a name such as `uint4`.
fn hint_number(name: &str) -> Option<u32> {
    let name = name.strip_prefix('u').unwrap_or(name);
    let element = name.trim_end_matches(|c: char| c.is_ascii_digit());
    let lanes = name[element.len()..].parse::<u16>().unwrap_or(0);
    let element = mapping::HINT_TYPES.iter().position(|&known| known == element)?;
    Some(u32::from(lanes) << 16 | element as u32)
}

//! Entry points: their names, attributes and arguments.

use offramp_ir::{
    ArgInfo, ArgKind, Builder, FuncId, Function, KernelInfo, Linkage, Qualifiers, Space, Type,
};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{Decoration, ExecutionMode, FunctionParameterAttribute};

use super::Reader;
use super::decode::{Id, Operands};
use super::functions::Param;
use super::preamble::EntryPoint;
use crate::error::{Result, bail, ensure};
use crate::handle::Handle;
use crate::{limits, mapping, notes};

/// The value of each note, by its key and its kernel.
type Notes<'m> = FxHashMap<(&'m str, &'m str), &'m str>;

impl Reader<'_> {
    pub(super) fn mark_kernels(&mut self) -> Result<()> {
        let preamble = self.preamble;
        let notes: Notes<'_> = preamble.strings.values().filter_map(|s| notes::parse(s)).collect();
        let mut names = FxHashSet::default();
        let mut uses = FxHashMap::<Id, usize>::default();
        for entry in &preamble.entry_points {
            let (name, limit) = (entry.name.as_str(), limits::ENTRY_POINTS_PER_FUNCTION);
            ensure!(names.insert(name), Invalid, "two kernels are called `{name}`");
            let uses = uses.entry(entry.function).or_default();
            *uses += 1;
            ensure!(
                *uses <= limit,
                TooLarge,
                "more than {limit} kernels share `{name}`'s function"
            );
            self.mark_kernel(entry, &notes)?;
        }
        // The Khronos translator exports each kernel's body under the kernel's own name.
        for func in &mut self.module.functions {
            if func.kernel.is_none() && !func.is_declaration() && names.contains(&*func.name) {
                func.linkage = Linkage::Internal;
                func.name.push_str(".body");
            }
        }
        Ok(())
    }

    fn mark_kernel(&mut self, entry: &EntryPoint, notes: &Notes<'_>) -> Result<()> {
        let name = &entry.name;
        let callee = self.callee(entry.function)?;
        let returns_nothing = self.types.get(callee.result)?.value_type() == Some(Type::VOID);
        ensure!(returns_nothing, Invalid, "the kernel `{name}` returns a value");
        let args = callee.params.iter().map(|param| self.argument(name, param));
        let mut info = KernelInfo { args: args.collect::<Result<_>>()?, ..KernelInfo::default() };
        for &(mode, mut operands) in self.preamble.modes.get(&entry.function).into_iter().flatten()
        {
            self.apply_mode(&mut info, mode, &mut operands)?;
        }
        apply_notes(&mut info, name, notes);

        let mut function = callee.function;
        let func = &self.module[function];
        let has_other_name = func.linkage != Linkage::Internal && func.name != *name;
        if has_other_name || func.kernel.is_some() {
            function = self.add_caller(function);
        }
        let func = &mut self.module[function];
        ensure!(!func.is_declaration(), Invalid, "the kernel `{name}` has no body");
        func.name.clone_from(name);
        func.linkage = Linkage::Export;
        func.kernel = Some(info);
        Ok(())
    }

    /// Adds a function that only calls `callee`.
    fn add_caller(&mut self, callee: FuncId) -> FuncId {
        let mut func = Function::new("", &self.module[callee].param_types(), Type::VOID);
        let args = func.params().to_vec();
        let mut builder = Builder::new(&mut func);
        builder.call(callee, Type::VOID, &args);
        builder.ret(None);
        self.module.add_function(func)
    }

    fn argument(&self, kernel: &str, param: &Param) -> Result<ArgInfo> {
        let info = self.types.get(param.ty)?;
        let ty = self.types.passed(param.ty)?;
        let mut arg = match param.by_value.or(info.is_aggregate().then_some(info.layout)) {
            Some(layout) => {
                ArgInfo::new(ArgKind::Value { size: layout.size as u32, align: layout.align })
            }
            None if ty.is_bool() || matches!(ty.space(), Some(Space::Private | Space::Generic)) => {
                bail!(Invalid, "the kernel `{kernel}` takes a `{ty}`, which no kernel may")
            }
            None => info.handle.map_or_else(|| ArgInfo::of_type(ty), Handle::argument),
        };
        arg.name = self.preamble.names.get(&param.id).cloned().unwrap_or_default();
        if let ArgKind::Pointer(space) = arg.kind {
            let has = |attribute| self.has_attribute(param.id, attribute);
            let is = |decoration| self.preamble.has(param.id, decoration);
            let is_const = space == Space::Constant || has(FunctionParameterAttribute::NoWrite);
            let is_restrict = is(Decoration::Restrict) || has(FunctionParameterAttribute::NoAlias);
            arg.qualifiers.set(Qualifiers::CONST, is_const);
            arg.qualifiers.set(Qualifiers::RESTRICT, is_restrict);
            arg.qualifiers.set(Qualifiers::VOLATILE, is(Decoration::Volatile));
        }
        Ok(arg)
    }

    fn apply_mode(
        &self,
        info: &mut KernelInfo,
        mode: ExecutionMode,
        operands: &mut Operands<'_>,
    ) -> Result<()> {
        match mode {
            ExecutionMode::LocalSize => info.required_group_size = Some(operands.words()?),
            ExecutionMode::LocalSizeId => info.required_group_size = Some(self.extent(operands)?),
            ExecutionMode::LocalSizeHint => info.group_size_hint = Some(operands.words()?),
            ExecutionMode::LocalSizeHintId => info.group_size_hint = Some(self.extent(operands)?),
            ExecutionMode::SubgroupSize => info.required_sub_group_size = Some(operands.word()?),
            ExecutionMode::VecTypeHint => info.vec_type_hint = hint_name(operands.word()?),
            ExecutionMode::ContractionOff => {}
            _ => bail!(Unsupported, "the {mode:?} execution mode"),
        }
        let has_zero = info.required_group_size.is_some_and(|size| size.contains(&0));
        ensure!(!has_zero, Invalid, "a required work-group size is 0");
        Ok(())
    }

    /// Reads the ids of three constants.
    fn extent(&self, operands: &mut Operands<'_>) -> Result<[u32; 3]> {
        let mut extent = operands.words()?;
        for size in &mut extent {
            *size = self.integer(*size)?.try_into().unwrap_or(u32::MAX);
        }
        Ok(extent)
    }
}

fn hint_name(hint: u32) -> Option<String> {
    let element = mapping::HINT_TYPES.get((hint & 0xffff) as usize)?;
    Some(match hint >> 16 {
        0 | 1 => (*element).to_owned(),
        lanes => format!("{element}{lanes}"),
    })
}

fn apply_notes(info: &mut KernelInfo, kernel: &str, notes: &Notes<'_>) {
    let note = |key| notes.get(&(key, kernel)).copied();
    let count = info.args.len();
    let list = |key| {
        let items = note(key).unwrap_or_default().split_terminator(',');
        let fits = items.clone().count() == count;
        items.filter(move |_| fits)
    };
    for (arg, name) in info.args.iter_mut().zip(list(notes::ARG_TYPES)) {
        name.clone_into(&mut arg.type_name);
    }
    for (arg, words) in info.args.iter_mut().zip(list(notes::ARG_QUALIFIERS)) {
        for &(word, qualifier) in notes::QUALIFIERS {
            arg.qualifiers.set(qualifier, words.split(' ').any(|found| found == word));
        }
    }
    if let Some(hint) = note(notes::VEC_TYPE_HINT) {
        info.vec_type_hint = Some(hint.to_owned());
    }
    info.uniform_groups = note(notes::UNIFORM_GROUPS).is_some();
}

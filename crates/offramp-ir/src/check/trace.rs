//! Finds what each pointer comes from.

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::{Action, Origin, OriginKind};
use crate::{
    ArgKind, AtomicOp, CastOp, ExtOp, Function, Global, ImageOp, Inst, KernelInfo, Op, Space, Value,
};

/// What is known of where a pointer comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Source {
    /// Always the origin of this index.
    One(u32),
    /// One of several origins.
    Several,
    /// An image or a hidden argument, which only offramp's own code addresses.
    Trusted,
    /// Perhaps memory or an integer.
    Unknown,
}

impl Source {
    fn join(self, other: Self) -> Self {
        match (self, other) {
            _ if self == other => self,
            (Self::One(_) | Self::Several, Self::One(_) | Self::Several) => Self::Several,
            _ => Self::Unknown,
        }
    }
}

/// The pointers that the pointer `inst` is made from, if it is made only by moving or choosing.
pub(super) fn parents(inst: &Inst) -> &[Value] {
    match inst.op {
        _ if !inst.ty.is_ptr() || inst.ty.is_vector() => &[],
        Op::Phi(_) => &inst.args,
        Op::Select => &inst.args[1..],
        Op::PtrAdd | Op::Cast(CastOp::Space) => &inst.args[..1],
        _ => &[],
    }
}

/// The operands through which `inst` touches memory, and what it does there.
pub(super) fn accesses(func: &Function, inst: &Inst) -> SmallVec<[(usize, Action); 2]> {
    let pointers = |action| {
        let positions = (0..inst.args.len()).filter(|&at| func.ty(inst.args[at]).is_ptr());
        positions.map(|at| (at, action)).collect()
    };
    match inst.op {
        Op::Load { .. } | Op::Atomic(AtomicOp::Load, ..) => smallvec![(0, Action::Read)],
        Op::Store { .. } | Op::MemSet { .. } => smallvec![(0, Action::Write)],
        Op::Atomic(..) => smallvec![(0, Action::Atomic)],
        Op::MemCopy { .. } | Op::AsyncCopy { .. } => {
            smallvec![(1, Action::Read), (0, Action::Write)]
        }
        Op::Image(ImageOp::Write, _) => smallvec![(0, Action::Write)],
        Op::Image(..) => smallvec![(0, Action::Read)],
        Op::Ext(ExtOp::Prefetch) => SmallVec::new(),
        Op::Ext(
            ExtOp::Printf
            | ExtOp::Vloadn
            | ExtOp::VloadHalf
            | ExtOp::VloadHalfn
            | ExtOp::VloadaHalfn,
        ) => pointers(Action::Read),
        Op::Ext(_) => pointers(Action::Write),
        _ => SmallVec::new(),
    }
}

/// The sources of all pointers of a compact function.
pub(super) struct Trace {
    pub origins: Vec<Origin>,
    /// The address of each origin.
    pub roots: Vec<Value>,
    sources: FxHashMap<Value, Source>,
}

impl Trace {
    pub(super) fn new(func: &Function, globals: &[Global], info: &KernelInfo) -> Self {
        let mut this =
            Self { origins: Vec::new(), roots: Vec::new(), sources: FxHashMap::default() };
        let mut children: FxHashMap<Value, Vec<Value>> = FxHashMap::default();
        let mut pending = Vec::new();
        for value in func.values().filter(|&value| func.ty(value).is_ptr()) {
            let parents = parents(&func[value]);
            parents.iter().for_each(|&parent| children.entry(parent).or_default().push(value));
            if parents.is_empty() {
                pending.push((value, this.add_root(func, value, globals, info)));
            }
        }
        while let Some((value, source)) = pending.pop() {
            let joined = this.sources.get(&value).map_or(source, |known| known.join(source));
            if this.sources.insert(value, joined) != Some(joined) {
                pending.extend(children.get(&value).into_iter().flatten().map(|&to| (to, joined)));
            }
        }
        for root in written_roots(func) {
            if let Source::One(origin) = this.source(root) {
                this.origins[origin as usize].written = true;
            }
        }
        this
    }

    pub(super) fn source(&self, pointer: Value) -> Source {
        self.sources.get(&pointer).copied().unwrap_or(Source::Unknown)
    }

    /// The roots that a pointer of unknown source may come from.
    pub(super) fn exposed(&self, func: &Function) -> Vec<Value> {
        let mut escaping = Vec::new();
        for value in func.placed() {
            let inst = &func[value];
            let is_followed = !parents(inst).is_empty() && self.source(value) != Source::Unknown;
            if !is_followed && !matches!(inst.op, Op::ICmp(_) | Op::IsSpace(_)) {
                let accessed = accesses(func, inst);
                let others = (0..inst.args.len()).filter(|&at| accessed.iter().all(|a| a.0 != at));
                escaping.extend(others.map(|at| inst.args[at]).filter(|&x| func.ty(x).is_ptr()));
            }
        }
        roots_of(func, escaping)
    }

    fn add_root(
        &mut self,
        func: &Function,
        value: Value,
        globals: &[Global],
        info: &KernelInfo,
    ) -> Source {
        let Some(space) = func.ty(value).space().filter(|_| !func.ty(value).is_vector()) else {
            return Source::Unknown;
        };
        let (name, kind) = match func[value].op {
            Op::Param(index) => {
                let arg = &info.args[index as usize];
                let kind = match arg.kind {
                    ArgKind::Pointer(_) => OriginKind::Argument(index),
                    ArgKind::Value { size, align } => {
                        OriginKind::Variable { size: size.into(), align }
                    }
                    _ => return Source::Trusted,
                };
                (arg.name.as_str(), kind)
            }
            Op::GlobalAddr(id) => {
                let Global { ref name, size, align, .. } = globals[id.index()];
                (source_name(name), OriginKind::Variable { size, align })
            }
            Op::Slot { size, align } => ("", OriginKind::Variable { size, align }),
            Op::Const(0) | Op::Undef => ("", OriginKind::Null),
            Op::Arg(_) => return Source::Trusted,
            _ => return Source::Unknown,
        };
        let space = if kind == OriginKind::Null { Space::Generic } else { space };
        self.origins.push(Origin { name: name.into(), space, kind, written: false });
        self.roots.push(value);
        Source::One(self.origins.len() as u32 - 1)
    }
}

/// Clang calls a function's variable `function.variable`, and a literal `.str`.
fn source_name(symbol: &str) -> &str {
    match symbol.strip_prefix("__const.").unwrap_or(symbol).split_once('.') {
        Some(("", _)) => "",
        Some((_, rest)) => rest.split('.').next().unwrap_or(rest),
        None => symbol,
    }
}

/// The roots of the pointers that `func` writes through.
pub(super) fn written_roots(func: &Function) -> Vec<Value> {
    let written = func.placed().flat_map(|value| {
        let writes = accesses(func, &func[value]).into_iter().filter(|access| access.1.writes());
        writes.map(move |(position, _)| func[value].args[position])
    });
    roots_of(func, written.collect())
}

/// The pointers with no parents that these are made from, in order.
pub(super) fn roots_of(func: &Function, mut pending: Vec<Value>) -> Vec<Value> {
    let mut seen = vec![false; func.value_count()];
    while let Some(pointer) = pending.pop() {
        if !std::mem::replace(&mut seen[pointer.index()], true) {
            pending.extend_from_slice(parents(&func[pointer]));
        }
    }
    func.values().filter(|&value| seen[value.index()] && parents(&func[value]).is_empty()).collect()
}

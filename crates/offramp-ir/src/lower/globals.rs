//! Where globals live: in the program's one buffer, in local memory, or in the kernel's code.

use super::launch::{Hidden, Launch};
use crate::passes::Aliases;
use crate::{
    Arch, Builder, CastOp, ConstantData, Error, Function, Global, GlobalId, Linkage, Module, Op,
    Result, Space, Target, Type, Value,
};

/// Larger constants are shared through the buffer, and not copied into each variant's code.
const MAX_EMBEDDED_BYTES: u64 = 64 << 10;
/// The most bytes that a program's variables, or a kernel's local variables, may take.
const MAX_BYTES: u64 = 1 << 30;
/// The alignment of local memory.
pub(crate) const LOCAL_ALIGN: u32 = 128;
/// What PTX lets a kernel declare. More must be asked for at launch.
const MAX_PTX_STATIC_LOCAL_BYTES: u32 = 48 << 10;

/// A variable that users can look up by name.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Variable {
    /// Its symbol.
    pub name: String,
    /// Where it is in the buffer.
    pub offset: u64,
    /// In bytes.
    pub size: u64,
    /// Whether kernels see writes to it.
    pub writable: bool,
}

/// The buffer that holds a program's variables, which all its kernels share.
#[derive(Clone, Debug, Default)]
pub struct Variables {
    /// In bytes; 0 if no buffer is needed.
    pub size: u64,
    /// A power of two.
    pub align: u32,
    /// The variables that are visible from outside.
    pub symbols: Vec<Variable>,
    addressed: Vec<GlobalId>,
    offsets: Vec<u64>,
    /// Initial bytes by offset.
    contents: Vec<(u64, Vec<u8>)>,
    /// Where each address goes, and the offset that it points at.
    relocations: Vec<(u64, u64)>,
}

/// Advances `end` past `global`, and gives the offset of that.
fn allocate(end: &mut u64, global: &Global, what: &str) -> Result<u64> {
    let offset = end.next_multiple_of(global.align.into());
    *end = offset.saturating_add(global.size.max(1));
    if *end > MAX_BYTES {
        return Err(Error::Limit {
            what: format!("the size of {what}"),
            found: *end,
            limit: MAX_BYTES,
        });
    }
    Ok(offset)
}

impl Variables {
    /// Lays out the variables of a verified module.
    ///
    /// # Errors
    /// [`Error::Limit`] past 1 GiB.
    pub fn new(module: &Module) -> Result<Self> {
        let mut pointed_at = vec![false; module.globals.len()];
        for relocation in module.globals.iter().flat_map(|global| &global.relocations) {
            pointed_at[relocation.target.index()] = true;
        }
        let mut this = Self { align: 1, ..Self::default() };
        let mut offsets = vec![0; module.globals.len()];
        for (index, global) in
            module.globals.iter().enumerate().filter(|(_, global)| global.space != Space::Local)
        {
            let writable = global.space == Space::Global;
            let is_linked = pointed_at[index] || !global.relocations.is_empty();
            let addressed = writable || is_linked || global.size > MAX_EMBEDDED_BYTES;
            let visible = writable || global.linkage != Linkage::Internal;
            if !addressed && !visible {
                continue;
            }
            let offset = allocate(&mut this.size, global, "the program's variables")?;
            offsets[index] = offset;
            this.align = this.align.max(global.align);
            this.contents.push((offset, global.init.clone()));
            if addressed {
                this.addressed.push(GlobalId::new(index));
                this.offsets.push(offset);
            }
            if visible {
                this.symbols.push(Variable {
                    name: global.name.clone(),
                    offset,
                    size: global.size,
                    writable,
                });
            }
        }
        for (global, start) in
            module.globals.iter().zip(&offsets).filter(|(global, _)| global.space != Space::Local)
        {
            this.relocations.extend(global.relocations.iter().map(|each| {
                (start + each.offset, offsets[each.target.index()].wrapping_add_signed(each.addend))
            }));
        }
        Ok(this)
    }

    /// The globals that kernels reach through the buffer. Other constants are copied into code.
    pub fn addressed(&self) -> &[GlobalId] {
        &self.addressed
    }

    /// The initial contents of a buffer at the device address `base`.
    pub fn image(&self, base: u64) -> Vec<u8> {
        let mut image = vec![0; self.size as usize];
        let mut write = |offset: u64, bytes: &[u8]| {
            image[offset as usize..][..bytes.len()].copy_from_slice(bytes)
        };
        self.contents.iter().for_each(|(offset, bytes)| write(*offset, bytes));
        for &(offset, target) in &self.relocations {
            write(offset, &base.wrapping_add(target).to_le_bytes());
        }
        image
    }
}

/// The bytes that these local variables take together.
pub fn local_bytes<'a>(globals: impl IntoIterator<Item = &'a Global>) -> u64 {
    let locals = globals.into_iter().filter(|global| global.space == Space::Local);
    locals.fold(0, |end: u64, global| {
        end.min(MAX_BYTES).next_multiple_of(global.align.into()).saturating_add(global.size)
    })
}

enum Home {
    Buffer(u64),
    Local(u64),
    Code(GlobalId),
}

/// The homes of the globals that one kernel uses.
pub(super) struct Placed {
    /// Each address, with its home and the size and alignment of what it points at.
    homes: Vec<(Value, Home, (u64, u32))>,
    pub constants: Vec<Global>,
    pub local_align: u32,
}

pub(super) fn place(
    func: &mut Function,
    globals: &[Global],
    variables: &Variables,
    target: &Target,
    launch: &mut Launch,
) -> Result<Placed> {
    func.compact();
    let mut placed = Placed { homes: Vec::new(), constants: Vec::new(), local_align: 1 };
    let mut local_end = 0;
    for value in func.values() {
        let Op::GlobalAddr(id) = func[value].op else { continue };
        let global = &globals[id.index()];
        let home = if let Some(&offset) = variables.offsets.get(id.index()) {
            Home::Buffer(offset)
        } else if global.space == Space::Local {
            placed.local_align = placed.local_align.max(global.align);
            Home::Local(allocate(&mut local_end, global, "the kernel's local variables")?)
        } else {
            placed.constants.push(Global {
                space: Space::Constant,
                linkage: Linkage::Internal,
                ..global.clone()
            });
            Home::Code(GlobalId::new(placed.constants.len() - 1))
        };
        placed.homes.push((value, home, (global.size, global.align)));
    }
    if placed.local_align > LOCAL_ALIGN {
        let what = format!("the alignment of a local variable of `{}`", func.name);
        return Err(Error::Limit {
            what,
            found: placed.local_align.into(),
            limit: LOCAL_ALIGN.into(),
        });
    }
    match local_end as u32 {
        bytes if target.arch == Arch::Nvptx && bytes > MAX_PTX_STATIC_LOCAL_BYTES => {
            launch.extra_local_bytes = bytes.next_multiple_of(LOCAL_ALIGN);
        }
        bytes => launch.static_local_bytes = bytes,
    }
    Ok(placed)
}

/// Replaces the address of each global by one into its home.
pub(super) fn lower_variables(func: &mut Function, placed: &Placed, launch: &mut Launch) {
    let mut aliases = Aliases::default();
    // Constants are renumbered, so the old addresses must not be taken for new ones.
    for (value, ..) in &placed.homes {
        func[*value].op = Op::Param(u32::MAX);
    }
    func.index_constants();
    func.prepend(|b| {
        for &(value, ref home, (size, align)) in &placed.homes {
            let address = address(b, home, launch);
            let ty = b.ty(value);
            if ty.space() == Some(Space::Private) {
                let slot = b.slot(size, align);
                b.mem_copy(slot, address, size, align);
                aliases.set(value, slot);
            } else {
                aliases.set(value, b.cast(CastOp::Space, address, ty));
            }
        }
    });
    aliases.apply(func);
}

fn address(b: &mut Builder<'_>, home: &Home, launch: &mut Launch) -> Value {
    let (base, offset) = match *home {
        Home::Code(id) => return b.global_addr(id, Space::Constant),
        Home::Buffer(offset) => (launch.read(b, Hidden::Variables), offset),
        Home::Local(offset) => {
            let op = if launch.extra_local_bytes == 0 { Op::StaticLocal } else { Op::DynamicLocal };
            (b.push(op, Type::ptr(Space::Local), &[]), offset)
        }
    };
    b.ptr_offset(base, offset as i64)
}

pub(super) fn constant_data(global: Global) -> ConstantData {
    let mut bytes = global.init;
    bytes.resize(global.size.max(1) as usize, 0);
    ConstantData { bytes, align: global.align }
}

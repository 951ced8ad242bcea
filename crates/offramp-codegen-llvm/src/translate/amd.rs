//! The kernel header and the GPU-only operations for AMDGPU, in version 5 of its code objects.

use offramp_ir::{Fences, Inst, Op, Order, Register, Scope, Space};

use super::operand::Operand;
use super::{Writer, escape, join};

const MAX_GROUP_SIZE: u32 = 1024;
const DYNAMIC_LOCAL_ALIGN: u32 = 128;
/// A pointer into the kernel's arguments.
const ARGUMENT_POINTER: &str = "ptr addrspace(4)";
const IMPLICIT_ARGUMENTS: &str = "%implicit";
/// The offsets of `hidden_block_count_x` and `hidden_group_size_x` among the implicit arguments.
const BLOCK_COUNT_OFFSET: u32 = 0;
const GROUP_SIZE_OFFSET: u32 = 12;

const MODULE_FLAGS: &str = r#"!llvm.module.flags = !{!20}
!20 = !{i32 1, !"amdhsa_code_object_version", i32 500}"#;

impl Writer<'_> {
    /// Writes the local memory, and opens the function. The argument block is one parameter.
    pub(super) fn amd_header(&mut self) {
        let kernel = self.kernel;
        self.line(MODULE_FLAGS);
        let local = self.space(Space::Local);
        let (bytes, align) = (kernel.static_local_bytes, kernel.static_local_align.max(1));
        self.line(format!(
            "@.static = internal addrspace({local}) global [{bytes} x i8] undef, align {align}"
        ));
        self.line(format!(
            "@.dynamic = external addrspace({local}) global [0 x i8], align {DYNAMIC_LOCAL_ALIGN}"
        ));

        let block = match kernel.arg_bytes {
            0 => String::new(),
            bytes => {
                format!("{ARGUMENT_POINTER} byref([{bytes} x i8]) align {} %args", kernel.arg_align)
            }
        };
        let (fewest, most, required) = match kernel.group_size {
            Some(size) => {
                let (items, size) = (size.iter().product(), join(size.map(|n| format!("i32 {n}"))));
                (items, items, format!("!reqd_work_group_size !{{{size}}}"))
            }
            None => (1, MAX_GROUP_SIZE, String::new()),
        };
        self.line(format!(
            "define protected amdgpu_kernel void @\"{}\"({block}) convergent nounwind \
             \"uniform-work-group-size\"=\"true\" \
             \"amdgpu-flat-work-group-size\"=\"{fewest},{most}\" {required} {{",
            escape(self.func.name.as_bytes())
        ));
    }

    /// Takes the address of the implicit arguments, once. Were it taken in each block that needs
    /// it, LLVM would join the copies in a phi, which release 22's structuriser can miscompile.
    pub(super) fn amd_entry(&mut self) {
        let address = self.call("", ARGUMENT_POINTER, "amdgcn.implicitarg.ptr", &[]);
        self.line(format!("{IMPLICIT_ARGUMENTS} = {address}"));
    }

    pub(super) fn amd(&mut self, inst: &Inst, args: &[Operand]) -> Option<String> {
        if self.target.is_host() {
            return None;
        }
        let ty = self.ty(inst.ty);
        Some(match (&inst.op, args) {
            (Op::Arg(offset), []) => {
                let load = self.argument(&Operand::new(ARGUMENT_POINTER, "%args"), *offset);
                self.read(inst.ty, |ty| load(ty, inst.ty.lane_bytes()))
            }
            (Op::Register(register, dimension), []) => self.register(*register, *dimension)?,
            (Op::StaticLocal, []) => format!("bitcast {ty} @.static to {ty}"),
            (Op::DynamicLocal, []) => format!("bitcast {ty} @.dynamic to {ty}"),
            (Op::Barrier { execution, memory, fences }, []) => {
                self.barrier(*execution, *memory, *fences)
            }
            (Op::IsSpace(Space::Local), _) => self.call("", "i1", "amdgcn.is.shared", args),
            (Op::IsSpace(Space::Private), _) => self.call("", "i1", "amdgcn.is.private", args),
            (Op::IsSpace(_), _) => {
                let local = self.intrinsic("i1", "amdgcn.is.shared", args);
                let private = self.intrinsic("i1", "amdgcn.is.private", args);
                let either = self.temporary("i1", format!("or {local}, {}", private.name));
                format!("xor {either}, true")
            }
            (Op::LaneShuffle, [value, lane]) => {
                let byte = self.temporary("i32", format!("mul {lane}, {}", size_of::<u32>()));
                self.call("", "i32", "amdgcn.ds.bpermute", &[byte, value.clone()])
            }
            (Op::LaneBallot, _) if self.target.sub_group_size == u64::BITS => {
                self.call("", "i64", "amdgcn.ballot.i64", args)
            }
            (Op::LaneBallot, _) => {
                format!("zext {} to i64", self.intrinsic("i32", "amdgcn.ballot.i32", args))
            }
            _ => return None,
        })
    }

    fn intrinsic(&mut self, result: &str, name: &str, args: &[Operand]) -> Operand {
        let call = self.call("", result, name, args);
        self.temporary(result, call)
    }

    /// Addresses the argument at `offset` from `base`, and gives the load for a type and alignment.
    fn argument(&mut self, base: &Operand, offset: u32) -> impl Fn(&str, u32) -> String + use<> {
        let address = format!("getelementptr inbounds i8, {base}, i64 {offset}");
        let address = self.temporary(ARGUMENT_POINTER, address);
        move |ty, align| format!("load {ty}, {address}, align {align}, !invariant.load !{{}}")
    }

    fn register(&mut self, register: Register, dimension: u8) -> Option<String> {
        let axis = ["x", "y", "z"].get(usize::from(dimension))?;
        let mut implicit = |first: u32, ty: &str, bytes: u32| {
            let base = Operand::new(ARGUMENT_POINTER, IMPLICIT_ARGUMENTS);
            self.argument(&base, first + u32::from(dimension) * bytes)(ty, bytes)
        };
        Some(match register {
            Register::GroupCount => implicit(BLOCK_COUNT_OFFSET, "i32", 4),
            Register::GroupSize => {
                let load = implicit(GROUP_SIZE_OFFSET, "i16", 2);
                format!("zext {} to i32", self.temporary("i16", load))
            }
            Register::LocalId => self.call("", "i32", &format!("amdgcn.workitem.id.{axis}"), &[]),
            Register::GroupId => self.call("", "i32", &format!("amdgcn.workgroup.id.{axis}"), &[]),
        })
    }

    /// The hardware's barrier orders no memory, so a release precedes it and an acquire follows.
    fn barrier(&mut self, execution: Scope, memory: Scope, fences: Fences) -> String {
        let name =
            if execution <= Scope::SubGroup { "amdgcn.wave.barrier" } else { "amdgcn.s.barrier" };
        let wait = self.call("", "void", name, &[]);
        if fences.is_empty() {
            return wait;
        }
        let scope = memory.max(execution);
        self.line(self.fence(Order::Release, scope));
        self.line(wait);
        self.fence(Order::Acquire, scope)
    }
}

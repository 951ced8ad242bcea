//! The host's own instructions: x86-64's, and those that LLVM has for every CPU.

use offramp_ir::{CpuOp, Inst, Op, Type, UnaryOp};

use super::operand::{Operand, shape};
use super::{Writer, join};

/// The `f32` lanes of the narrowest and of the widest register.
const REGISTER_LANES: [u16; 2] = [4, 16];
const CACHE_LINE: u32 = 64;
/// For a read, into the second-level cache, of data.
const PREFETCH_MODE: [u32; 3] = [0, 2, 1];

impl Writer<'_> {
    pub(super) fn x86(&mut self, inst: &Inst, args: &[Operand]) -> Option<String> {
        Some(match (&inst.op, args) {
            (Op::Cpu(CpuOp::Permute), _) => {
                let is_wide = inst.ty.bytes() * 8 == 512;
                let name = if is_wide { "x86.avx512.permvar.si.512" } else { "x86.avx2.permd" };
                self.call("", &self.ty(inst.ty), name, args)
            }
            (Op::Cpu(CpuOp::MaskBits), [mask]) => {
                let bits = format!("i{}", self.func.ty(inst.args[0]).lanes);
                let bits = self.temporary(&bits, format!("bitcast {mask} to {bits}"));
                format!("{} {bits} to i64", if bits.ty == "i64" { "bitcast" } else { "zext" })
            }
            (Op::Cpu(CpuOp::Prefetch), [pointer]) => {
                let mode = PREFETCH_MODE.map(|number| Operand::new("i32", number));
                self.call(
                    "",
                    "void",
                    "prefetch.p0",
                    &[std::slice::from_ref(pointer), &mode].concat(),
                )
            }
            (Op::Cpu(CpuOp::StreamStore), [pointer, data]) => {
                let align = self.func.ty(inst.args[1]).bytes().min(CACHE_LINE);
                format!("store {data}, {pointer}, align {align}, !nontemporal !{{i32 1}}")
            }
            (Op::Unary(UnaryOp::RsqrtEstimate), [x]) if self.target.root_estimate => {
                self.root_estimate(x, inst.ty)
            }
            _ => return None,
        })
    }

    /// Pads `x` to whole registers, and estimates in each.
    fn root_estimate(&mut self, x: &Operand, ty: Type) -> String {
        let [narrowest, widest] = REGISTER_LANES;
        let register = ty.with_lanes(ty.lanes.next_power_of_two().clamp(narrowest, widest));
        let name = format!("x86.avx512.rsqrt14.ps.{}", register.bytes() * 8);
        let listed = format!("<{} x float>", ty.lanes);
        let all = self.temporary(&listed, format!("bitcast {x} to {listed}"));
        let mut result = all.clone();
        for start in (0..ty.lanes).step_by(register.lanes.into()) {
            let picks = (start..start + register.lanes).map(|lane| lane.min(ty.lanes - 1));
            let part = self.pick(&all, &all, picks);
            let every_lane = Operand::new(format!("i{}", register.lanes.max(8)), -1);
            let call = self.call("", &part.ty, &name, &[part.clone(), part.clone(), every_lane]);
            let estimates = self.temporary(&part.ty, call);
            let spread =
                self.pick(&estimates, &estimates, (0..ty.lanes).map(|lane| lane % register.lanes));
            let is_new = |lane: u16| (start..start + register.lanes).contains(&lane);
            let picks = (0..ty.lanes).map(|lane| if is_new(lane) { ty.lanes + lane } else { lane });
            result = self.pick(&result, &spread, picks);
        }
        format!("bitcast {result} to {}", shape("float", ty.lanes))
    }

    /// Lanes of two vectors of `float`.
    fn pick(
        &mut self,
        x: &Operand,
        y: &Operand,
        picks: impl ExactSizeIterator<Item = u16>,
    ) -> Operand {
        let count = picks.len();
        let picks = join(picks.map(|pick| format!("i32 {pick}")));
        let shuffle = format!("shufflevector {x}, {y}, <{count} x i32> <{picks}>");
        self.temporary(format!("<{count} x float>"), shuffle)
    }
}

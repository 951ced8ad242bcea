//! Checks the coordinates of image writes, and of reads with no sampler.

use super::{Action, Test};
use crate::{Function, ImageOp, Inst, IntCmp, Op, Type};

/// The low bit of an early check's number says that it writes. The rest is one more than the number
/// of its image among the arguments, or zero.
const WRITES: u32 = 1;

/// Puts a check before each such access. It must run before images are expanded; lowering gives
/// the checks their sites.
pub fn check_images(func: &mut Function) {
    func.rewrite(|b, value| {
        let Op::Image(op @ (ImageOp::Read | ImageOp::Write), image_type) = b.func[value].op else {
            return None;
        };
        let (image, coordinates) = (b.func[value].args[0], b.func[value].args[1]);
        let ty = b.ty(coordinates);
        let size = b.push(Op::Image(ImageOp::Size, image_type), ty, &[image]);
        let outside = b.icmp(IntCmp::Uge, coordinates, size);
        let failed = if ty.is_vector() { b.push(Op::Any, Type::I1, &[outside]) } else { outside };
        let mut operands = vec![failed];
        for vector in [coordinates, size] {
            operands.extend((0..ty.lanes).map(|lane| b.extract(vector, lane)));
        }
        let argument = if let Op::Param(index) = b.func[image].op { index + 1 } else { 0 };
        let number = argument << 1 | if op == ImageOp::Write { WRITES } else { 0 };
        b.push(Op::Check(number), Type::VOID, &operands);
        None
    });
}

/// What the check that [`check_images`] numbered so tests.
pub(super) fn test_of(check: &Inst, number: u32) -> Test {
    Test::Pixel {
        action: if number & WRITES == 0 { Action::Read } else { Action::Write },
        argument: (number >> 1).checked_sub(1),
        coordinates: check.args.len() as u16 / 2,
    }
}

//! Layout and specialisation. `OpSpecConstantOp` shares its code with function bodies, so the
//! values here also check the instructions that the reader expands.

use offramp_ir::{Global, SpecConstant};
use offramp_spirv::{ErrorKind, ReadOptions, Specialization};

use crate::tools::module;

/// A module whose last variable starts as `%x`, of type `ty`.
fn holding(ty: &str, declarations: &str) -> Vec<u8> {
    module(&format!(
        "{declarations}\n%holder = OpTypePointer CrossWorkgroup {ty}\n\
         %variable = OpVariable %holder CrossWorkgroup %x"
    ))
}

fn variable(bytes: &[u8], options: &ReadOptions) -> Global {
    let mut global = offramp_spirv::read_with(bytes, options).unwrap().globals.pop().unwrap();
    global.init.resize(global.size as usize, 0);
    global
}

#[test]
fn structs_have_opencl_layout() {
    let text = "%byte = OpConstant %i8 9
        %vector = OpConstantComposite %i32x3 %1 %2 %3
        %s = OpTypeStruct %i8 %i32x3 %bool
        %x = OpConstantComposite %s %byte %vector %true";
    for (decoration, size, align, offsets) in
        [("", 48, 16, [0, 16, 20, 24, 32]), ("OpDecorate %s CPacked", 18, 1, [0, 1, 5, 9, 17])]
    {
        let global =
            variable(&holding("%s", &format!("{decoration}\n{text}")), &ReadOptions::default());
        assert_eq!((global.size, global.align), (size, align));
        assert_eq!(offsets.map(|at| global.init[at]), [9, 1, 2, 3, 1]);
    }
}

const SPECIALIZABLE: &str = "OpDecorate %count SpecId 7
    OpDecorate %flag SpecId 1
    %count = OpSpecConstant %i32 2
    %flag = OpSpecConstantTrue %bool
    %twice = OpSpecConstantOp %i32 IMul %count %2
    %chosen = OpSpecConstantOp %i32 Select %flag %twice %3
    %array = OpTypeArray %i32 %count
    %zeros = OpConstantNull %array
    %x = OpSpecConstantOp %array CompositeInsert %chosen %zeros 1";

fn options(values: &[(u32, &[u8])]) -> ReadOptions {
    let specializations =
        values.iter().map(|&(id, value)| Specialization { id, value: value.into() });
    ReadOptions { specializations: specializations.collect(), ..ReadOptions::default() }
}

#[test]
fn specialization_reaches_values_and_sizes() {
    let bytes = holding("%array", SPECIALIZABLE);
    let declared = offramp_spirv::read(&bytes).unwrap().spec_constants;
    assert_eq!(declared, [SpecConstant { id: 1, size: 1 }, SpecConstant { id: 7, size: 4 }]);
    let value = |given| variable(&bytes, &options(given)).init;
    assert_eq!(value(&[]), [0, 0, 0, 0, 4, 0, 0, 0]);
    assert_eq!(value(&[(7, &[3, 0, 0, 0]), (1, &[2])]), [0, 0, 0, 0, 6, 0, 0, 0, 0, 0, 0, 0]);
    assert_eq!(value(&[(1, &[1]), (1, &[0])]), [0, 0, 0, 0, 3, 0, 0, 0]);
}

#[test]
fn a_specialization_must_fit() {
    let bytes = holding("%array", SPECIALIZABLE);
    for (id, words) in [(7, "1 bytes given for constant 7, which has 4"), (8, "SpecId 8")] {
        let error = offramp_spirv::read_with(&bytes, &options(&[(id, &[1])])).unwrap_err();
        assert!(
            error.kind() == ErrorKind::Specialization && error.to_string().contains(words),
            "{error}"
        );
    }
}

/// `OpSpecConstantOp` with an opcode that the assembler does not allow there.
fn any_op(result: &str, ty: &str, op: spirv::Op, operands: &str) -> String {
    let length = 4 + operands.split_whitespace().count() as u32;
    format!(
        "!{} {ty} {result} !{} {operands}",
        length << 16 | spirv::Op::SpecConstantOp as u32,
        op as u32
    )
}

#[test]
fn operations_give_their_values() {
    use spirv::Op;
    let operands = "%minus7 = OpConstant %i32 0xfffffff9
        %minus3 = OpConstant %i32 0xfffffffd
        %8 = OpConstant %i32 8
        %32 = OpConstant %i32 32
        %bytes = OpConstant %i32 0x80ff0201
        %wide = OpConstant %i64 0x500000004
        %pair = OpConstantComposite %i32x2 %8 %32
        %triple = OpConstantComposite %i32x3 %1 %2 %3
        %real = OpConstant %f32 -5.5
        %two = OpConstant %f32 2
        %tiny = OpConstant %f32 0x1p-127
        %i5 = OpTypeInt 5 0
        %odd = OpConstant %i5 0x1d
        %square = OpSpecConstantOp %i5 IMul %odd %odd
        %halved = OpSpecConstantOp %i5 ShiftRightArithmetic %odd %1
        %boolx2 = OpTypeVector %bool 2
        %i2 = OpTypeInt 2 0
        %false = OpConstantFalse %bool
        %truths = OpConstantComposite %boolx2 %false %true
        %packed = OpSpecConstantOp %i2 Bitcast %truths
        %unpacked = OpSpecConstantOp %boolx2 Bitcast %packed";
    let cases: &[(&str, Op, &str, u64)] = &[
        ("%i32", Op::SMod, "%minus7 %3", 2),
        ("%i32", Op::SMod, "%8 %minus3", 0xffff_ffff),
        ("%i32", Op::SMod, "%minus3 %3", 0),
        ("%i32", Op::SRem, "%minus7 %3", 0xffff_ffff),
        ("%i32", Op::SNegate, "%minus7", 7),
        ("%i32", Op::Not, "%minus7", 6),
        ("%i64", Op::ShiftLeftLogical, "%wide %1", 0xa_0000_0008),
        ("%i64", Op::SConvert, "%minus3", -3_i64 as u64),
        ("%f32", Op::FRem, "%real %two", (-1.5_f32).to_bits().into()),
        ("%f32", Op::FMod, "%real %two", 0.5_f32.to_bits().into()),
        ("%i32", Op::ConvertFToS, "%real", 0xffff_fffb),
        ("%bool", Op::LogicalEqual, "%false %false", 1),
        ("%bool", Op::SignBitSet, "%real", 1),
        ("%bool", Op::IsNormal, "%real", 1),
        ("%bool", Op::IsNormal, "%tiny", 0),
        ("%bool", Op::IsFinite, "%tiny", 1),
        ("%bool", Op::IsNan, "%real", 0),
        ("%i32x2", Op::Bitcast, "%wide", 0x5_0000_0004),
        ("%i32x2", Op::VectorShuffle, "%pair %triple !4 !1", 0x20_0000_0003),
        ("%i32x2", Op::CompositeInsert, "%3 %pair !1", 0x3_0000_0008),
        ("%i32", Op::CompositeExtract, "%triple !2", 3),
        ("%i8", Op::BitCount, "%bytes", 11),
        ("%i32", Op::BitReverse, "%bytes", 0x8040_ff01),
        ("%i32", Op::BitFieldUExtract, "%bytes %8 %2", 2),
        ("%i32", Op::BitFieldSExtract, "%bytes %8 %2", 0xffff_fffe),
        ("%i32", Op::BitFieldUExtract, "%bytes %0 %32", 0x80ff_0201),
        ("%i32", Op::BitFieldUExtract, "%bytes %0 %0", 0),
        ("%i32", Op::BitFieldInsert, "%bytes %minus7 %8 %8", 0x80ff_f901),
        ("%i32", Op::BitFieldInsert, "%bytes %minus7 %8 %0", 0x80ff_0201),
        ("%i32", Op::UDot, "%bytes %bytes !0", 1 + 4 + 255 * 255 + 128 * 128),
        ("%i32", Op::SDot, "%bytes %bytes !0", 1 + 4 + 1 + 128 * 128),
        ("%i32", Op::UConvert, "%square", 9),
        ("%i32", Op::UConvert, "%halved", 0x1e),
        ("%i32", Op::SConvert, "%odd", 0xffff_fffd),
        ("%bool", Op::SLessThan, "%odd %square", 1),
        ("%i32", Op::UConvert, "%packed", 2),
        ("%boolx2", Op::CopyObject, "%unpacked", 0x100),
    ];
    for &(ty, op, arguments, expected) in cases {
        let text = format!("{operands}\nOpNop\n{}\nOpNop", any_op("%x", ty, op, arguments));
        let found = variable(&holding(ty, &text), &ReadOptions::default()).init;
        assert_eq!(found, expected.to_le_bytes()[..found.len()], "Op{op:?} {arguments}");
    }
}

#[test]
fn addresses_fold_and_may_come_later() {
    let text = "%pointers = OpTypeArray %global %2
        %early = OpVariable %global CrossWorkgroup
        %address = OpSpecConstantOp %i64 ConvertPtrToU %early
        %8 = OpConstant %i64 8
        %sum = OpSpecConstantOp %i64 IAdd %8 %address
        %pointer = OpSpecConstantOp %global ConvertUToPtr %sum
        %moved = OpSpecConstantOp %global PtrAccessChain %pointer %3
        %x = OpSpecConstantComposite %pointers %moved %variable";
    let relocations = variable(&holding("%pointers", text), &ReadOptions::default()).relocations;
    let found: Vec<_> =
        relocations.iter().map(|at| (at.offset, at.target.index(), at.addend)).collect();
    assert_eq!(found, [(0, 0, 20), (8, 1, 0)]);
}

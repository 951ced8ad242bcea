//! What particular instructions and decorations become.

use offramp_ir::{Flags, Linkage, Module, Qualifiers};
use offramp_spirv::ReadOptions;

use crate::tools::{assert_has, kernel};

fn read(declarations: &str, body: &str) -> Module {
    offramp_spirv::read(&kernel(declarations, body)).unwrap()
}

const PAIR: &str = "%pair = OpTypeStruct %i32 %i32
    %pair_pointer = OpTypePointer CrossWorkgroup %pair
    %first = OpConstantComposite %pair %1 %2
    %zeros = OpConstantNull %pair";

#[test]
fn blocks_may_come_in_any_order_and_dead_ones_go() {
    let module = read(
        "",
        "OpBranch %define
        %use = OpLabel
        %y = OpPhi %i32 %x %define %nothing %dead %x %define
        OpStore %p %y
        OpReturn
        %define = OpLabel
        %x = OpIAdd %i32 %n %1
        OpBranchConditional %true %use %use
        %dead = OpLabel",
    );
    let func = &module.functions[0];
    assert_eq!(func.block_count(), 3);
    assert_has(&module, &["add v, i32 1", "phi(b1) v", "store(4)"]);
}

#[test]
fn a_struct_phi_is_written_by_each_predecessor() {
    let module = read(
        PAIR,
        "OpBranch %loop
        %loop = OpLabel
        %x = OpPhi %pair %first %entry %y %loop
        %y = OpPhi %pair %zeros %entry %x %loop
        OpBranchConditional %true %loop %done
        %done = OpLabel
        %part = OpCompositeExtract %i32 %x 1
        OpStore %p %part",
    );
    let copy = "memcopy(4) v, v, i64 8";
    let entry = ["memcopy(4) v, constant* @", "memset(4)", "b1:"];
    assert_has(&module, &[&entry[..], &[copy; 4], &["branch", "ptradd v, i64 4"]].concat());
}

#[test]
fn structs_are_passed_and_returned_by_address() {
    let swap = "OpDecorate %swap LinkageAttributes \"swap\" LinkOnceODR
        %swap_type = OpTypeFunction %pair %pair
        %swap = OpFunction %pair None %swap_type
        %given = OpFunctionParameter %pair
        %start = OpLabel
        %low = OpCompositeExtract %i32 %given 0
        %result = OpCompositeInsert %pair %low %given 1
        OpReturnValue %result
        OpFunctionEnd";
    let module = read(&format!("{PAIR}\n{swap}"), "%x = OpFunctionCall %pair %swap %first");
    assert_eq!(module.functions[0].linkage, Linkage::Weak);
    assert_has(
        &module,
        &["@swap(v: private*, v: private*)", "kernel @k", "memcopy", "call(@swap) v, v"],
    );
}

#[test]
fn members_of_packed_structs_are_not_aligned() {
    let module = read(
        &format!("OpDecorate %pair CPacked\n{PAIR}"),
        "%whole = OpBitcast %pair_pointer %p
        %part = OpAccessChain %global %whole %1
        %x = OpLoad %i32 %part Volatile
        OpStore %p %x",
    );
    assert_has(&module, &["load(1) v +volatile", "store(4)"]);
}

#[test]
fn an_odd_integer_touches_only_its_bytes() {
    let module =
        read("%i24 = OpTypeInt 24 0", "%x = OpLoad %i24 %p Aligned 1\nOpStore %p %x Aligned 1");
    assert_has(
        &module,
        &["memcopy(1) v, v, i64 3", "and v, i32 16777215", "memcopy(1) v, v, i64 3"],
    );
}

#[test]
fn a_built_in_may_be_reached_through_a_pointer() {
    let module = read(
        "OpDecorate %id BuiltIn WorkgroupId
        %i64x3 = OpTypeVector %i64 3
        %vector_pointer = OpTypePointer Input %i64x3
        %lane_pointer = OpTypePointer Input %i64
        %id = OpVariable %vector_pointer Input",
        "%lane = OpAccessChain %lane_pointer %id %2\n%x = OpLoad %i64 %lane",
    );
    assert_has(&module, &["query(group_id 2)", "store(32)", "ptradd v, i64 16", "load(8)"]);
}

#[test]
fn decorations_come_through_groups() {
    let module = read(
        "OpDecorate %group Restrict
        OpDecorate %group NoSignedWrap
        %group = OpDecorationGroup
        OpGroupDecorate %group %p %x",
        "%x = OpSNegate %i32 %n",
    );
    assert_eq!(
        module.functions[0].kernel.as_ref().unwrap().args[0].qualifiers,
        Qualifiers::RESTRICT
    );
    assert_has(&module, &["sub i32 0, v +nsw"]);
}

#[test]
fn one_function_may_have_several_names() {
    let module =
        read("OpEntryPoint Kernel %k \"other\"\nOpDecorate %k LinkageAttributes \"f\" Export", "");
    assert_has(
        &module,
        &["func @f(", "export", "kernel @k(", "call(@f)", "kernel @other(", "call(@f)"],
    );
}

#[test]
fn attributes_may_be_constants() {
    let modes = "OpExecutionModeId %k LocalSizeId %3 %2 %1\nOpExecutionMode %k SubgroupSize 32";
    let info = read(modes, "").functions[0].kernel.take().unwrap();
    assert_eq!(
        (info.required_group_size, info.required_sub_group_size),
        (Some([3, 2, 1]), Some(32))
    );
}

#[test]
fn floating_point_freedom() {
    let flags = |declarations, options: &ReadOptions| {
        let body =
            "%x = OpConvertSToF %f32 %n\n%product = OpFMul %f32 %x %x\n%ratio = OpFDiv %f32 %x %x";
        let module = offramp_spirv::read_with(&kernel(declarations, body), options).unwrap();
        let func = &module.functions[0];
        func.placed().skip(1).take(2).map(|value| func[value].flags).collect::<Vec<_>>()
    };
    let exact = ReadOptions { correctly_rounded_divide_sqrt: true, ..ReadOptions::default() };
    let strict = "OpExecutionMode %k ContractionOff";
    assert_eq!(flags("", &ReadOptions::default()), [Flags::CONTRACT, Flags::RELAXED]);
    assert_eq!(flags(strict, &exact), [Flags::empty(); 2]);
    assert_eq!(
        flags("OpDecorate %ratio FPFastMathMode NotNaN|NSZ", &exact)[1],
        Flags::NO_NAN | Flags::NO_SIGNED_ZERO
    );
}

#[test]
fn a_vector_of_one_lane_is_a_scalar() {
    let module = read(
        "%i32x1 = OpTypeVector %i32 1\n%nothing = OpUndef %i32x1",
        "%one = OpCompositeInsert %i32x1 %n %nothing 0
        %two = OpVectorShuffle %i32x2 %one %nothing 0 0
        %back = OpVectorShuffle %i32x1 %two %two 1
        %x = OpCompositeExtract %i32 %back 0
        OpStore %p %x Aligned 4294967168",
    );
    assert!(module.to_string().contains("store(128) v0, v1"), "{module}");
}

#[test]
fn an_asynchronous_copy_moves_elements_not_arrays() {
    let module = read(
        "%array = OpTypeArray %i32 %3
        %global_array = OpTypePointer CrossWorkgroup %array
        %local_array = OpTypePointer Workgroup %array
        %tile = OpVariable %local_array Workgroup
        %event = OpTypeEvent
        %none = OpConstantNull %event",
        "%to = OpBitcast %global_array %p\n%done = OpGroupAsyncCopy %event %2 %to %tile %3 %1 %none",
    );
    assert_has(&module, &["async_copy(4)"]);
}

#[test]
fn flaws_whose_meaning_is_clear() {
    let module = read(
        "OpDecorate %narrow FPRoundingMode RTZ
        %f32x2 = OpTypeVector %f32 2
        %ints = OpConstantComposite %i32x2 %1 %2
        %floats = OpConstantNull %f32x2",
        "%any = OpAny %bool %ints
        %scaled = OpExtInst %f32x2 %std ldexp %floats %n
        %narrow = OpSConvert %i8 %n
        %old = OpAtomicCompareExchangeWeak %i32 %p %n %n %n %1 %2",
    );
    let exchange = "atomic(compare_exchange seq_cst system) v, i32 2, i32 1";
    assert_has(&module, &["icmp(slt)", "any v", "splat v", "ldexp", "trunc v", exchange]);
}

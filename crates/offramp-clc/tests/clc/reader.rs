//! What the module says of kernels, variables, linkage and lines.

use offramp_clc::{Error, Keep};
use offramp_ir::{ArgKind, BinaryOp, Flags, Function, Linkage, Module, Op, Qualifiers, Space};

use crate::{compile, modules, versions};

fn function<'m>(module: &'m Module, name: &str) -> &'m Function {
    &module[module.find_function(name).unwrap()]
}

#[test]
fn kernels_describe_their_arguments_and_attributes() {
    let source = "typedef struct { char c; float3 v; } S;
        __attribute__((reqd_work_group_size(8, 4, 1), vec_type_hint(uint4)))
        __attribute__((work_group_size_hint(2, 1, 1)))
        kernel void größe(global const float4 *restrict in, S s, local volatile int *l, uchar3 c) {}
        kernel void caller(S s) { größe(0, s, 0, 0); }";
    for module in modules(source) {
        assert_eq!(module.functions.len(), 2);
        let info = function(&module, "größe").kernel.as_ref().unwrap();
        let args = info.args.iter().map(|a| (&*a.name, &*a.type_name, a.kind, a.qualifiers));
        let constant_and_restrict = Qualifiers::CONST | Qualifiers::RESTRICT;
        assert_eq!(
            args.collect::<Vec<_>>(),
            [
                ("in", "float4*", ArgKind::Pointer(Space::Global), constant_and_restrict),
                ("s", "S", ArgKind::Value { size: 32, align: 16 }, Qualifiers::empty()),
                ("l", "int*", ArgKind::Pointer(Space::Local), Qualifiers::VOLATILE),
                ("c", "uchar3", ArgKind::Value { size: 4, align: 4 }, Qualifiers::empty()),
            ]
        );
        assert_eq!(info.required_group_size, Some([8, 4, 1]));
        assert_eq!(info.group_size_hint, Some([2, 1, 1]));
        assert_eq!(info.vec_type_hint.as_deref(), Some("uint4"));
        assert!(!info.uniform_groups);

        let caller = function(&module, "caller");
        let copies = caller.placed().filter(|&v| matches!(caller[v].op, Op::MemCopy { .. }));
        assert_eq!(copies.count(), 1, "the callee gets a struct of its own");
    }
}

#[test]
fn initial_values_have_the_layout_of_opencl() {
    let source = r#"#pragma OPENCL EXTENSION cl_khr_fp16 : enable
        global struct { char c; short3 v; half h; char text[4]; } a = {-1, (short3)7, 1, "\\\n"};
        global struct __attribute__((packed)) { char c; int i; } b = {1, 0x05040302};
        constant float c[3] __attribute__((aligned(64))) = {0.1f, -INFINITY, 1e-45f};
        global int table[100][3] = {[1] = {0, 9}};
        global int *global d[2] = {0, &table[2][1]};"#;
    for module in modules(source) {
        let global = |name| module.globals.iter().find(|global| global.name == name).unwrap();
        let bytes = |name| {
            let mut bytes = global(name).init.clone();
            bytes.resize(global(name).size as usize, 0);
            bytes
        };
        let a = [[255, 0, 0, 0, 0, 0, 0, 0], [7, 0, 7, 0, 7, 0, 0, 0], *b"\0\x3c\\\n\0\0\0\0"];
        assert_eq!(bytes("a"), a.as_flattened());
        assert_eq!(bytes("b"), [1, 2, 3, 4, 5]);
        assert_eq!(
            bytes("c"),
            [0.1, f32::NEG_INFINITY, 1e-45].map(f32::to_le_bytes).as_flattened()
        );
        assert_eq!((global("c").space, global("c").align), (Space::Constant, 64));
        assert_eq!((bytes("table").len(), bytes("table")[16]), (1200, 9));
        let [address] = global("d").relocations[..] else { panic!("{module}") };
        assert_eq!(
            (address.offset, &*module[address.target].name, address.addend),
            (8, "table", 28)
        );
    }
}

#[test]
fn only_what_is_kept_is_read() {
    let source = "extern global int elsewhere; int imported(int);
        inline int inlined(int x) { return imported(x); }
        int exported(void) { return 1; }
        kernel void k(global int *p) { *p = inlined(elsewhere); }";
    for clang in versions() {
        let linkages = |keep| {
            let module = compile(&clang, source, "-cl-std=CL2.0", keep).unwrap();
            assert_eq!(module.globals[0].linkage, Linkage::Import);
            ["k", "inlined", "imported", "exported"]
                .map(|name| module.find_function(name).map(|id| module[id].linkage))
        };
        let mut expected =
            [Linkage::Export, Linkage::Internal, Linkage::Import, Linkage::Export].map(Some);
        assert_eq!(linkages(Keep::Exports), expected);
        expected[3] = None;
        assert_eq!(linkages(Keep::Kernels), expected);
    }
}

#[test]
fn instructions_keep_their_lines_and_their_precision() {
    let source = "kernel void k(global float *p) {\n#line 40 \"other.cl\"\n*p = sqrt(1 / *p);\n}";
    for clang in versions() {
        for (options, expected) in [
            ("", Flags::RELAXED),
            ("-cl-fp32-correctly-rounded-divide-sqrt", Flags::empty()),
            ("-cl-fast-relaxed-math", Flags::RELAXED | Flags::FAST),
        ] {
            let module = compile(&clang, source, options, Keep::Kernels).unwrap();
            let func = function(&module, "k");
            let insts = func.placed().map(|value| &func[value]);
            let insts =
                insts.filter(|inst| matches!(inst.op, Op::Binary(BinaryOp::FDiv) | Op::Ext(_)));
            let found = insts.map(|i| (&*module.files[i.loc.file as usize], i.loc.line, i.flags));
            assert_eq!(found.collect::<Vec<_>>(), [("other.cl", 40, expected); 2], "{options}");
        }
    }
}

#[test]
fn the_corners_of_the_language_are_read_from_small_and_large_sources() {
    let source = "typedef struct { int a[4]; } A;
        constant char name[] = __FILE__;
        constant long address = (long)&name[1];
        static int pick(int x) {
            switch (x) { case 1 ... 300: return 1; case 400: goto out; }
            return x ?: 3;
            out: return 2;
        }
        kernel void k(global float3 *p, global int *q, global A *a) {
            local int t[4], u;
            float3 v = p[0];
            v.hi = v.lo; v[q[0]] = v[q[1]]; p[1] = v; p[2].z = 1; p[3].xy += 2;
            q[0] = (&t[3] - &u) + (&t[1] == &u) + ((size_t)t & 15) + pick(q[1]);
            int4 w = (int4)((int)(size_t)t, 1, 2, 3);
            w = (!w || w) << 3; w[1ULL + q[0]] = q[2ULL * q[0]];
            volatile A z = {0};
            a[1] = q[0] ? z : (A){{as_int4(v).w, w.x}};
            if (__builtin_expect(q[3], 0)) __builtin_unreachable();
            q[4] = __builtin_bswap32(q[4]) + __builtin_clz(q[5]) + __builtin_constant_p(q[1]);
            q[5] = q[6] && 7LL / q[7];
            q[6] = sub_group_reduce_add(rotate(q[6], 1));
        }";
    let large = format!("{source}{}", " ".repeat(1 << 20));
    for clang in versions() {
        for options in ["-cl-std=CL1.2", "-cl-std=CL2.0", "-cl-std=CL3.0"] {
            let [small, large] = [source, &large].map(|source| {
                compile(&clang, source, options, Keep::Kernels).unwrap_or_else(|e| panic!("{e}"))
            });
            assert_eq!(small.globals[0].init, b"<source>\0");
            assert_eq!(small.to_string(), large.to_string());
        }
    }
}

#[test]
fn what_is_not_implemented_is_named() {
    let nested = (0..200).map(|n| format!("struct s{} {{ struct s{n} a; }};", n + 1));
    let nested =
        format!("struct s0 {{ int a; }}; {} global struct s200 g;", String::from_iter(nested));
    for (source, cause) in [
        ("kernel void k(read_only pipe int p) {}", "in `k`: the program uses pipes"),
        ("kernel void k(queue_t q) {}", "device-side enqueue"),
        ("kernel void k() {\n__asm__(\"nop\"); }", "<source>:2: the program uses inline assembly"),
        (&nested, "nested more than 128 deep"),
    ] {
        for clang in versions() {
            match compile(&clang, source, "-cl-std=CL2.0", Keep::Kernels) {
                Err(Error::Unsupported(message)) => assert!(message.contains(cause), "{message}"),
                other => panic!("{cause}: {other:?}"),
            }
        }
    }
}

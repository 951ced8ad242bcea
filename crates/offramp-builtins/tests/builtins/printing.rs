//! `printf`, from the call to the text. The C library is the judge of scalar conversions.

use std::ffi::CString;

use offramp_builtins::printf::{self, Output};
use offramp_ir::{Builder, ExtOp, Function, Global, Module, Op, Space, Type};
use proptest::collection::vec;
use proptest::prelude::{any, prop_oneof, proptest};

use crate::machine::Machine;
use crate::{expanded, from_source, host, seeded};

const ROOMY: usize = 4096;

/// The buffer that the module's first function leaves.
fn record(module: Module, buffer_bytes: usize) -> Vec<u8> {
    let module = expanded(module, &host());
    let mut machine = Machine::new(&module, 1);
    let mut buffer = printf::header(buffer_bytes).to_vec();
    buffer.resize(buffer_bytes, 0xee);
    machine.printf_buffer = machine.allocate(&buffer);
    let guard = machine.allocate(&[0; ROOMY]) as usize;
    machine.call(&module.functions[0], &[]);
    let start = machine.printf_buffer as usize;
    let beyond = &machine.memory[start + buffer_bytes..guard + ROOMY];
    assert!(beyond.iter().all(|&byte| byte == 0), "wrote past the buffer");
    machine.memory[start..][..printf::used_bytes(&machine.memory[start..])].to_vec()
}

fn run(body: &str, buffer_bytes: usize) -> Output {
    printf::decode(&record(from_source(&format!("kernel void test() {{ {body} }}")), buffer_bytes))
}

#[track_caller]
fn assert_prints(body: &str, expected: &str) {
    let output = run(body, ROOMY);
    assert_eq!(String::from_utf8_lossy(&output.text), expected);
    assert!(!output.truncated);
}

/// A function that prints one number.
fn printing(format: &str, ty: Type, bits: u64) -> Module {
    let mut module = Module::default();
    let text = Global::new("format", Space::Constant, format.len() as u64 + 1, 1);
    let text = module.add_global(Global { init: format.into(), ..text });
    let mut func = Function::new("print", &[], Type::VOID);
    let mut b = Builder::new(&mut func);
    let args = [b.global_addr(text, Space::Constant), b.constant(ty, bits)];
    b.push(Op::Ext(ExtOp::Printf), Type::I32, &args);
    b.ret(None);
    module.add_function(func);
    module
}

fn assert_like_c(format: &str, ty: Type, bits: u64) {
    let (mut text, c_format) = (vec![0u8; ROOMY], CString::new(format).unwrap());
    let (out, c_format) = (text.as_mut_ptr().cast(), c_format.as_ptr());
    // SAFETY: `text` has `ROOMY` bytes, and the format has one conversion, for this type.
    let length = unsafe {
        match ty {
            Type::F64 => libc::snprintf(out, ROOMY, c_format, f64::from_bits(bits)),
            Type::I64 => libc::snprintf(out, ROOMY, c_format, bits),
            _ => libc::snprintf(out, ROOMY, c_format, bits as u32),
        }
    };
    let found = printf::decode(&record(printing(format, ty, bits), ROOMY)).text;
    assert_eq!(String::from_utf8_lossy(&found), String::from_utf8_lossy(&text[..length as usize]));
}

#[test]
fn vectors_print_each_lane() {
    assert_prints(
        r#"printf("%2.2v4hlf|%#v2hhx|%+v3ld", (float4)(1, 2, 3, 4), (uchar2)(250, 0), (long3)(-1, 0, 1));"#,
        "1.00,2.00,3.00,4.00|0xfa,0|-1,+0,+1",
    );
}

#[test]
fn strings_need_not_be_known_when_compiling() {
    assert_prints(
        r#"constant char *word = "left", *none = 0, *format = "%s|%c|";
        printf("%-6s|%4.2s|%s|100%%|", word, "right", none);
        printf(format, word + 1, 'x');"#,
        "left  |  ri||100%|eft|x|",
    );
}

#[test]
fn mistakes_are_printed_as_written() {
    assert_prints(r#"printf("%s %d %y %f %", 1, 2.0f);"#, "%s %d %y %f %");
}

#[test]
fn a_full_buffer_loses_whole_calls_and_says_so() {
    let body = r#"for (int i = 0; i < 9; i++) printf("%d,", i);"#;
    for (bytes, text) in [(16, ""), (55, ""), (56, "0,"), (100, "0,1,"), (120, "0,1,")] {
        let output = run(body, bytes);
        assert_eq!((output.text.as_slice(), output.truncated), (text.as_bytes(), true));
    }
    assert_prints(r#"printf("%d", printf("fits "));"#, "fits 0");
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn integers_match_c(
        format in r"%[-+ #0]{0,3}([1-9][0-9]?)?(\.[0-9]?)?(hh|h|l)?[diouxX]",
        bits in prop_oneof![0..3u64, any::<u64>()],
    ) {
        assert_like_c(&format, if format.contains('l') { Type::I64 } else { Type::I32 }, bits);
    }

    #[test]
    fn floats_match_c(
        format in r"%[-+ #0]{0,3}([1-9][0-9]?)?(\.[12]?[0-9]?)?[fFeEgGaA]",
        number in prop_oneof![any::<f64>(), -1e6..1e6, 0.0..1e-3, proptest::num::f64::INFINITE],
        eighths in 0..100u8,
    ) {
        assert_like_c(&format, Type::F64, number.to_bits());
        assert_like_c(&format, Type::F64, (f64::from(eighths) / 8.0).to_bits());
    }

    #[test]
    fn a_damaged_buffer_keeps_the_records_before_the_damage(damage in vec(any::<(u8, u8)>(), 1..6)) {
        let mut buffer = record(printing("%5d|", Type::I32, 7), ROOMY);
        let (first, size) = (printf::HEADER_BYTES, buffer.len() - printf::HEADER_BYTES);
        buffer.extend_from_within(first..);
        buffer[..8].copy_from_slice(&((first + 2 * size) as u64).to_le_bytes());
        for (place, byte) in damage {
            buffer[first + size + usize::from(place) % size] = byte;
        }
        assert!(printf::decode(&buffer).text.starts_with(b"    7|"));
    }
}

//! Random kernels give the same results before any pass and after lowering, at every vector width.
//!
//! `IR_SEEDS=FIRST..END` runs other seeds.

mod generate;

use offramp_ir::{Function, Module};

use crate::machine::{Frame, Machine};
use crate::{host, lower};

const GROUP_SIZES: [[u32; 3]; 7] =
    [[64, 1, 1], [16, 2, 1], [4, 8, 1], [8, 4, 2], [12, 1, 2], [3, 3, 1], [1, 4, 1]];
/// The id of the one group that runs.
const GROUP_ID: u64 = 1;

/// A machine with the kernel's buffer, and the address of that.
fn machine_with_buffer() -> (Machine, u64) {
    let mut machine = Machine::default();
    let buffer = machine.allocate(generate::BUFFER_BYTES);
    for word in 0..generate::BUFFER_BYTES / 4 {
        machine.write(buffer + 4 * word, 4, word.wrapping_mul(0x9e37_79b9) >> 7);
    }
    (machine, buffer)
}

/// Runs each work-item to its next barrier in turn.
fn run_items(module: &Module, size: [u32; 3]) -> Vec<u8> {
    let (mut machine, buffer) = machine_with_buffer();
    machine.globals = module.globals.iter().map(|global| machine.allocate(global.size)).collect();
    let [width, height, depth] = size.map(u64::from);
    let frame = |item: u64| {
        let mut frame = Frame::new(&module.functions[0], &[buffer, generate::SCALAR_ARGUMENT]);
        frame.ids = [item % width, GROUP_ID * width + item % width, item];
        frame
    };
    let mut frames: Vec<_> = (0..width * height * depth).map(frame).collect();
    while !frames.is_empty() {
        frames.retain_mut(|frame| frame.run_to_barrier(&mut machine));
    }
    machine.bytes(buffer, generate::BUFFER_BYTES).to_vec()
}

fn run_group(kernel: &offramp_ir::LoweredKernel, size: [u32; 3]) -> Vec<u8> {
    let (mut machine, buffer) = machine_with_buffer();
    machine.run_group(kernel, &[buffer, generate::SCALAR_ARGUMENT], GROUP_ID as u32, size);
    machine.bytes(buffer, generate::BUFFER_BYTES).to_vec()
}

fn has_masks(func: &Function) -> bool {
    func.placed().any(|value| func[value].op == offramp_ir::Op::Any)
}

#[test]
fn lowering_keeps_the_meaning_of_random_kernels() {
    let range = std::env::var("IR_SEEDS").unwrap_or_else(|_| "0..60".into());
    let (first, end) = range.split_once("..").expect("IR_SEEDS is FIRST..END");
    let (mut masked, mut failed) = (0, Vec::new());
    for seed in first.parse::<usize>().unwrap()..end.parse().unwrap() {
        let size = GROUP_SIZES[seed % GROUP_SIZES.len()];
        let module = generate::kernel(seed as u64, size.iter().product());
        offramp_ir::verify(&module).unwrap();
        let expected = run_items(&module, size);
        for (bits, is_fixed) in [(0, seed % 2 == 0), (128 << (seed % 3), true), (256, false)] {
            let lowered = lower(&module, is_fixed.then_some(size), &host(bits));
            let kernel =
                lowered.unwrap_or_else(|error| panic!("seed {seed}, {bits} bits: {error}")).kernel;
            masked += usize::from(has_masks(&kernel.function));
            if std::panic::catch_unwind(|| run_group(&kernel, size)).ok().as_ref()
                != Some(&expected)
            {
                failed.push((seed, bits, kernel.function.value_count()));
            }
        }
    }
    assert!(failed.is_empty(), "(seed, vector bits, size): {failed:?}");
    assert!(masked > 0, "no kernel was vectorised under masks");
}

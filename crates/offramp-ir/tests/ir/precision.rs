//! The floating-point sequences that legalisation writes give the right numbers.

use offramp_ir::{Target, Type, parse};

use crate::machine::Machine;
use crate::{host, lower};

/// Passes each input as an `x` of type `from` through `code`, which defines `y`.
fn map(code: &str, from: Type, inputs: &[u64], target: &Target) -> Vec<u64> {
    let text = format!(
        "kernel @k(data: global*) {{
        entry:
            id: i64 = query(local_id 0)
            offset: i64 = mul id, i64 8
            p: global* = ptradd data, offset
            x: {from} = load(8) p
            {code}
            store(8) p, y
            return
        }}"
    );
    let size = [inputs.len() as u32, 1, 1];
    let kernel = lower(&parse(&text).unwrap(), Some(size), target).unwrap().kernel;
    let mut machine = Machine::default();
    let data = machine.allocate(8 * inputs.len() as u64);
    let addresses = (data..).step_by(8).take(inputs.len());
    addresses.clone().zip(inputs).for_each(|(address, &bits)| machine.write(address, 8, bits));
    machine.run_group(&kernel, &[data], 0, size);
    addresses.map(|address| machine.read(address, 8)).collect()
}

fn assert_same(ty: Type, found: u64, expected: f64) {
    let found = ty.float_from_bits(found & ty.mask());
    let expected = ty.float_from_bits(ty.float_to_bits(expected));
    assert!(
        found.to_bits() == expected.to_bits() || (found.is_nan() && expected.is_nan()),
        "{found:e} is not {expected:e}"
    );
}

#[test]
fn half_conversions_in_software_are_exact() {
    let halves: Vec<u64> =
        (0..1 << 16).step_by(31).chain([0x7bff, 0x7c00, 0x3ff, 0x8000]).collect();
    let extended = map("y: f64 = fpext x", Type::F16, &halves, &host(0));
    let numbers = halves.iter().map(|&bits| Type::F16.float_from_bits(bits));
    extended.iter().zip(numbers).for_each(|(&found, number)| assert_same(Type::F64, found, number));

    // Each tie between neighbours, and the numbers just beside it.
    let ties =
        halves.iter().map(|&bits| [bits, bits + 1].map(|each| Type::F16.float_from_bits(each)));
    let ties = ties.map(|[low, high]| low.midpoint(high)).chain([65520.0, 1e300, 1e-300]);
    let inputs: Vec<_> =
        ties.flat_map(|tie| [tie.next_down(), tie, tie.next_up()]).map(f64::to_bits).collect();
    let truncated = map("y: f16 = fptrunc x", Type::F64, &inputs, &host(0));
    truncated
        .iter()
        .zip(inputs)
        .for_each(|(&found, bits)| assert_same(Type::F16, found, f64::from_bits(bits)));
}

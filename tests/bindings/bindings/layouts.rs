//! Structs, unions and enumerations mean the same to a kernel as to Rust.

use offramp::vector::{Float3, Float4};
use offramp::{Queue, f16};

use crate::{output, queue};

offramp::include_kernels!("layouts");

mod prebuilt {
    offramp::include_kernels!("pre-built");
}

mod random {
    offramp::include_kernels!("random");
}

fn start() -> (Kernels, Queue) {
    let queue = queue();
    (Kernels::new(queue.device()).unwrap(), queue)
}

fn point(tag: u8, x: f64, y: i16) -> Point {
    Point { tag, x, y, ..Default::default() }
}

#[test]
fn a_nested_struct_is_passed_by_value() {
    let (kernels, queue) = start();
    let mut scene = Scene {
        gain: f16::from_f32(1.5),
        visible: 1,
        points: [Point::default(), point(4, 5.5, -6)],
        limits: Scene_limits { low: -7, high: 8, ..Default::default() },
        mode: mode::BACK,
        ..Default::default()
    };
    scene.corners[1][2] = Float3::from([0.0, 0.0, 2.5]);
    scene.many[39] = 10;
    let found = output(&queue, 10, |out| kernels.read_scene(&queue, 1, scene, out));
    assert_eq!(found, [1.5, 2.5, 1.0, 4.0, 5.5, -6.0, -7.0, 8.0, 1.0, 10.0]);
}

#[test]
fn packed_and_aligned_structs_are_buffer_elements() {
    let (kernels, queue) = start();
    let wanted = |c| Mixed {
        c,
        packed: Packed {
            c: 2,
            i: -3,
            v: Unaligned(Float4([4.0, 5.0, 6.0, 7.0])),
            p: point(8, 9.5, -10),
        },
        aligned: PackedAligned { c: 11, i: Unaligned(12), ..Default::default() },
        two: PackedToTwo { c: 13, l: Unaligned(-14), s: 15, ..Default::default() },
        far: 16,
        ..Default::default()
    };
    assert_eq!(output(&queue, 2, |out| kernels.write_mixed(&queue, 2, out)), [0, 1].map(wanted));
    assert_eq!((size_of::<Packed>(), align_of::<Mixed>()), (45, 64));
}

#[test]
fn a_union_is_read_and_written_by_member() {
    let (kernels, queue) = start();
    let found = output(&queue, 1, |out| kernels.negate(&queue, 1, Pun::default().with_f(2.0), out));
    assert_eq!((found[0].f(), found[0].bits()), (-2.0, (-2f32).to_bits()));
}

#[test]
fn unnamed_atomic_pointer_and_flexible_members() {
    let (kernels, queue) = start();
    let unnamed = Odd_unnamed::default().with_i(5);
    let odd = Odd { unnamed, flag: 1u8, address: 0u64, count: 1, rest: [], ..Default::default() };
    let mut buffer = queue.upload(&[odd; 2]).unwrap();
    kernels.count(&queue, 3, &mut buffer).unwrap();
    assert_eq!(queue.download(&buffer).unwrap(), [odd, Odd { count: 16, ..odd }]);
}

#[test]
fn files_share_a_type_only_if_it_is_the_same() {
    let (kernels, queue) = start();
    let mut points = queue.upload(&[point(1, 2.0, 3)]).unwrap();
    kernels.mirror(&queue, 1, &mut points).unwrap();
    assert_eq!(queue.download(&points).unwrap(), [point(1, -2.0, 3)]);

    let (first, second) = (Namesake { only: 4 }, Namesake_ { a: 3.0, b: 1.0 });
    assert_eq!(output(&queue, 1, |out| kernels.first_namesake(&queue, 1, first, out)), [4]);
    assert_eq!(output(&queue, 1, |out| kernels.second_namesake(&queue, 1, second, out)), [2.0]);
}

#[test]
fn prebuilt_spirv_keeps_its_structs() {
    let queue = queue();
    let kernels = prebuilt::Kernels::new(queue.device()).unwrap();
    let found: Vec<prebuilt::Mixed> = output(&queue, 1, |out| kernels.write_mixed(&queue, 1, out));
    assert_eq!((found[0].far, found[0].two.s), (16, 15));
}

#[test]
fn random_records_compile_and_have_the_size_that_a_kernel_sees() {
    let queue = queue();
    let kernels = random::Kernels::new(queue.device()).unwrap();
    let record = queue.buffer::<random::R119>(1).unwrap();
    let size = output(&queue, 1, |size| kernels.size_119(&queue, 1, &record, size));
    assert_eq!(size, [size_of::<random::R119>() as u64]);
}

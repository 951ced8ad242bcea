//! Names that Rust, or the generated code, has another use for.

use crate::{output, queue};

mod generated {
    /// Items of the user's must not change what a name means in the generated code.
    #[allow(dead_code, non_upper_case_globals)]
    const out: () = ();
    #[allow(dead_code)]
    struct Into;

    offramp::include_kernels!("names");
}

use generated::{Default_, Kernels, Kernels_, Result, u32_};

#[test]
fn keywords_get_an_underscore() {
    let queue = queue();
    let kernels = Kernels::new(queue.device()).unwrap();
    assert_eq!(output(&queue, 1, |out| kernels.move_(&queue, 1, 1, 2, 3, 4, 5, out)), [12345]);

    let fields = Kernels_ {
        type_: 1,
        self_: 2,
        __: 4,
        _padding17: 8,
        gr__e: 16,
        a_b: 32,
        a_b_: 64,
        ..Default::default()
    };
    let (a, b, c) = (u32_ { value: 128 }, Result { value: 256 }, Default_ { value: 512 });
    let d = generated::queue::Self_;
    assert_eq!(output(&queue, 1, |out| kernels.new_(&queue, 1, fields, a, b, c, d, out)), [1023]);
}

#[test]
fn a_name_hides_no_crate_and_is_hidden_by_no_trait() {
    let queue = queue();
    let kernels = Kernels::new(queue.device()).unwrap();
    let (n, o) = (generated::N { value: 1 }, generated::offramp_ { value: 2 });
    assert_eq!(output(&queue, 1, |out| kernels.into_(&queue, 1, n, o, out)), [3]);
}

#[test]
fn each_name_reaches_its_own_kernel() {
    let queue = queue();
    let kernels = Kernels::new(queue.device()).unwrap();
    let found = [
        output(&queue, 1, |out| kernels.fill(&queue, 1, out)),
        output(&queue, 1, |out| kernels.fill_unchecked(&queue, 1, out)),
        output(&queue, 1, |out| kernels.fill_checked(&queue, 1, out)),
        output(&queue, 1, |out| kernels.programs_(&queue, 1, out)),
        output(&queue, 1, |out| kernels.toGrey(&queue, 1, out)),
        output(&queue, 1, |out| kernels.gr__e_(&queue, 1, out)),
        // SAFETY: the kernel writes one element.
        output(&queue, 1, |out| unsafe { kernels.fill_unchecked_(&queue, 1, out) }),
    ];
    assert_eq!(found.concat(), [1, 2, 3, 4, 5, 6, 1]);
    kernels.into_nothing(&queue, 1).unwrap();
}

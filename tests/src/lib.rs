//! The conformance suite that every device must pass. It is the test of the `Backend` contract and
//! of the runtime above it, through the public API.

mod allocations;
mod checked;
mod context;
pub mod differential;
mod failures;
mod images;
pub mod kernels;
pub mod math;
mod native;
mod portable;

pub use allocations::CountingAllocator;
pub use context::{Context, Outcome, Stop};

/// One test.
pub struct Case {
    /// Its module and function, such as `memory::fills`.
    pub name: &'static str,
    /// Fails by panicking or by returning an error.
    pub run: fn(&Context) -> Outcome,
}

impl Case {
    /// Whether its result can depend on the device's code generator.
    pub fn compiles_kernels(&self) -> bool {
        !native::GROUPS.iter().copied().flatten().any(|case| case.name == self.name)
    }
}

/// Lists the functions of a module as its `CASES`.
#[macro_export]
macro_rules! cases {
    ($module:ident: $($test:ident),* $(,)?) => {
        pub(crate) const CASES: &[$crate::Case] = &[$($crate::Case {
            name: concat!(stringify!($module), "::", stringify!($test)),
            run: $test,
        }),*];
    };
}

/// Every test, in the order of the table.
pub fn cases() -> impl Iterator<Item = &'static Case> {
    native::GROUPS
        .iter()
        .chain(portable::GROUPS)
        .chain(images::GROUPS)
        .chain(checked::GROUPS)
        .chain(failures::GROUPS)
        .copied()
        .flatten()
        .chain(math::CASES)
        .chain(differential::CASES)
}

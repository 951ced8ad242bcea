//! The text form.
//!
//! ```text
//! global @table constant 8 align 4 = 0100000002000000
//!
//! kernel @scale(v0: global*, v1: f32) {
//!     arg pointer(global) "data" "float*" none +restrict
//!     arg value(4 4) "by" "float" none
//! b0:
//!     v2: i64 = query(global_id 0)
//!     v3: i64 = mul v2, i64 4 +nsw
//!     v4: global* = ptradd v0, v3
//!     v5: f32 = load(4) v4 #0:7
//!     v6: f32 = fmul v5, v1
//!     store(4) v4, v6
//!     return
//! }
//! ```
//!
//! An instruction is its result, its operation with any fixed parts in parentheses, its operands,
//! its flags and its location. Constants are written in place, after their type.

mod body;
mod lex;
mod parse;
mod print;

pub use parse::parse;

//! Tests of the reader and the writer. They need `spirv-as` and `spirv-val`, clang 22, and clang 15
//! with the Khronos translator.

mod constants;
mod damage;
mod errors;
mod instructions;
mod operations;
mod producers;
mod tools;
mod writer;

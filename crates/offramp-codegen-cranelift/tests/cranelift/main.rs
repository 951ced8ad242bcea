//! Generated code, loaded and run by the host backend.

mod control;
mod lanewise;
mod memory;
mod movement;
mod support;

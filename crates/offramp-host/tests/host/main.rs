//! The host backend, through the `Backend` trait.

mod guest;
mod launching;
mod loading;
mod memory;
mod queues;
mod support;

//! What each entry point checks, in the words and with the codes of the specification.

pub(crate) mod absent;
pub(crate) mod buffer;
pub(crate) mod build;
pub(crate) mod command_buffer;
pub(crate) mod context;
pub(crate) mod device;
pub(crate) mod event;
pub(crate) mod image;
pub(crate) mod image_format;
pub(crate) mod image_transfer;
pub(crate) mod kernel;
pub(crate) mod kernel_info;
pub(crate) mod launch;
pub(crate) mod map;
mod options;
pub(crate) mod platform;
pub(crate) mod program;
pub(crate) mod queue;
pub(crate) mod rect;
pub(crate) mod sampler;
pub(crate) mod svm;
pub(crate) mod transfer;

use std::sync::Arc;

use crate::error::Result;
use crate::handle::{Object, Raw};

pub(crate) fn retain<T: Object>(object: Arc<T>) -> Result {
    object.retain();
    Ok(())
}

pub(crate) fn release<T: Object>(object: Arc<T>) -> Result {
    object.release()
}

fn handles<T: Object>(objects: &[Arc<T>]) -> Vec<Raw> {
    objects.iter().map(|object| object.handle()).collect()
}

/// `items` without the repeats.
fn distinct<T: PartialEq>(items: Vec<T>) -> Vec<T> {
    items.into_iter().fold(Vec::new(), |mut kept, item| {
        if !kept.contains(&item) {
            kept.push(item);
        }
        kept
    })
}

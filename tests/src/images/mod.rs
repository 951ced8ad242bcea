//! Tests of images and samplers.

use crate::Case;

pub(crate) const GROUPS: &[&[Case]] = &[];

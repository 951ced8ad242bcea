//! Tests of failures.

use crate::Case;

pub(crate) const GROUPS: &[&[Case]] = &[];

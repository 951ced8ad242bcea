//! Tests of checked mode.

use crate::Case;

pub(crate) const GROUPS: &[&[Case]] = &[];

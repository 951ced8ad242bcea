//! The compiled variants of a kernel, and which of them a launch gets.
//!
//! Code that knows its group size is faster, but each size costs a compile. So a kernel is
//! specialised for its first few sizes and for large launches, and otherwise shares one variant.

use std::sync::{Arc, OnceLock};

use offramp_compiler::Variant;
use offramp_compiler::ir::check::Checks;
use offramp_core::sync::Mutex;
use offramp_core::{KernelLimits, Result, fork};

use super::Portable;
use super::module::{cache, convert};
use crate::program::image::{Entry, Image};
use crate::trace;

/// A kernel with fewer variants than this is specialised for any launch.
const FEW_VARIANTS: usize = 3;
/// A launch of this many work-items is worth a variant of its own, up to a limit.
const LARGE_LAUNCH: u64 = 1 << 16;
const MOST_VARIANTS: usize = 32;

pub(super) struct Compiled {
    variant: Variant,
    pub(super) entry: Entry,
    pub(super) layout: offramp_compiler::Launch,
    /// Taken out of the layout, for launches to share.
    pub(super) checks: Option<Arc<Checks>>,
    next: OnceLock<Box<Compiled>>,
}

/// A list that only grows, so launches search it without a lock.
#[derive(Default)]
pub(super) struct Variants {
    first: OnceLock<Box<Compiled>>,
    compiling: Mutex<()>,
}

impl Variants {
    fn iter(&self) -> impl Iterator<Item = &Compiled> {
        std::iter::successors(self.first.get(), |compiled| compiled.next.get()).map(Box::as_ref)
    }

    #[inline]
    fn find(&self, wanted: &Variant) -> Option<&Compiled> {
        self.iter().find(|compiled| compiled.variant.is_same(wanted))
    }
}

impl Portable {
    /// The code for a launch of `kernel` with this many `groups` of size `group`. It is `wanted`,
    /// whose group size this overwrites.
    #[inline]
    pub(super) fn variant_for(
        &self,
        kernel: usize,
        groups: [u32; 3],
        group: [u32; 3],
        wanted: &mut Variant,
    ) -> Result<&Compiled> {
        wanted.group_size = Some(group);
        match self.variants[kernel].find(wanted) {
            Some(compiled) => Ok(compiled),
            None => self.choose(kernel, groups, group, wanted),
        }
    }

    /// Compiles `special` if that is worth it, and otherwise gives the variant that launches share.
    fn choose(
        &self,
        kernel: usize,
        groups: [u32; 3],
        group: [u32; 3],
        special: &Variant,
    ) -> Result<&Compiled> {
        let (variants, mut shared) = (&self.variants[kernel], Variant::default());
        (shared.general, shared.check) = (special.general, special.check);
        shared.bindings.clone_from(&special.bindings);
        let is_alike = |one: &&Compiled| {
            one.variant.bindings == special.bindings && one.variant.check == special.check
        };
        let count = variants.iter().filter(is_alike).count();
        let items =
            groups.iter().chain(&group).fold(1, |items: u64, &n| items.saturating_mul(n.into()));
        let is_worth_it = (items >= LARGE_LAUNCH && count < MOST_VARIANTS)
            || (count < FEW_VARIANTS && variants.find(&shared).is_none());
        // Only pieces that run the same code can find races with each other.
        let must_share = special.general && special.check.finds_races();
        if is_worth_it && !must_share {
            return self.variant(kernel, special);
        }
        let compiled = self.variant(kernel, &shared)?;
        if group.iter().product::<u32>() <= compiled.entry.limits.max_group_size {
            return Ok(compiled);
        }
        // Code for one size is made to fit it, by spilling registers if need be.
        shared.group_size = Some(group);
        self.variant(kernel, &shared)
    }

    /// The code that answers questions about `kernel` when no launch is in view, and the bytes of
    /// its local variables that a launch must ask for as dynamic local memory.
    pub(in crate::program) fn plain_entry(&self, kernel: usize) -> Result<(&Entry, u32)> {
        let mut plain = Variant::default();
        plain.group_size = self.compiled.kernels()[kernel].info.required_group_size;
        let compiled = self.variant(kernel, &plain)?;
        Ok((&compiled.entry, compiled.layout.extra_local_bytes))
    }

    pub(in crate::program) fn limits(&self, kernel: usize) -> Result<KernelLimits> {
        if !self.generator.target.is_host() {
            let (Entry { limits, .. }, extra) = self.plain_entry(kernel)?;
            return Ok(KernelLimits { static_local: limits.static_local + extra, ..*limits });
        }
        // No kernel lowers the host's limits, so asking costs no compile.
        let static_local =
            self.compiled.kernels()[kernel].local_bytes.try_into().unwrap_or(u32::MAX);
        Ok(KernelLimits {
            max_group_size: self.device.info().max_group_size,
            static_local,
            private_bytes: 0,
            registers: 0,
        })
    }

    fn variant(&self, kernel: usize, wanted: &Variant) -> Result<&Compiled> {
        let variants = &self.variants[kernel];
        if let Some(compiled) = variants.find(wanted) {
            return Ok(compiled);
        }
        fork::check()?;
        let _whole = fork::postpone();
        let _alone = variants.compiling.lock();
        if let Some(compiled) = variants.find(wanted) {
            return Ok(compiled);
        }
        let compiled = Box::new(self.compile(kernel, wanted.clone())?);
        let end = variants.iter().last().map_or(&variants.first, |last| &last.next);
        Ok(end.get_or_init(|| compiled))
    }

    fn compile(&self, kernel: usize, variant: Variant) -> Result<Compiled> {
        let name = &self.compiled.kernels()[kernel].name;
        let _span = trace::compile(format_args!("compile {name}"));
        tracing::debug!(?variant, "for");
        let super::Generator { code, target } = self.generator;
        let mut native =
            self.compiled.compile(kernel, &variant, target, *code, cache()?).map_err(convert)?;
        // SAFETY: the generator wrote a whole image for this device, and it has no constructors.
        let image = unsafe { Image::load(self.device, &native.code) }?;
        Ok(Compiled {
            variant,
            entry: image.entry(&native.symbol)?,
            checks: native.launch.checks.take().map(Arc::new),
            layout: native.launch,
            next: OnceLock::new(),
        })
    }
}

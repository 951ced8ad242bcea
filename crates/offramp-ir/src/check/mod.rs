//! Checked mode: a kernel that reports its own bugs, on every target.
//!
//! # Design
//! - **A check is one instruction**, [`Op::Check`], until just before code generation. It sits in
//!   front of its access and splits no block, so vectorising and unrolling go on as without it.
//! - **A work-item that fails leaves**, and on the host its whole group does. The first to fail
//!   writes a [`Record`]. Going on with a made-up value could turn a search into an endless loop.
//! - **A pointer's bounds are those of its [`Origin`]**, followed through offsets, casts, phis and
//!   selects. One that comes from memory or an integer is checked by its address instead.
//! - **The runtime does the arithmetic.** It works out a [`Window`] of allowed indices for each
//!   form of access before the launch, and the cause of a fault after it.

mod access;
mod barriers;
mod batches;
mod exits;
mod harden;
mod images;
mod index;
mod layout;
mod lookup;
mod parts;
mod race;
mod ranges;
mod spread;
mod survey;
mod trace;
mod trips;
mod waits;

pub use self::images::check_images;
pub use self::layout::{
    Action, Checks, DETAILS, Extent, Indexing, Input, Origin, OriginKind, Record, Row, Site, Test,
    Window, describe_place,
};
pub use self::race::{CELL_BYTES, Stamp, shadow_position};
pub use self::survey::{Survey, survey};
use self::trace::{Source, Trace};
use crate::lower::{self, Launch, Variant};
use crate::{
    ArgInfo, ArgKind, Block, Builder, Function, Global, KernelInfo, Loc, Op, Result, Scope, Space,
    Target, Type, Value, passes,
};

/// What a kernel checks as it runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Mode {
    /// Nothing.
    #[default]
    Off,
    /// Each access to memory or to an image, and each barrier.
    Bounds,
    /// As `Bounds`, and on the host that no two work-items race.
    Race,
    /// As `Bounds`, for a kernel that is not trusted: it cannot reach memory that it was not given,
    /// and one whose pointers cannot all be traced is refused.
    Safe,
    /// Both `Safe` and `Race`.
    SafeRace,
}

impl Mode {
    /// Whether the kernel is held to what it was given, whatever it does.
    pub fn is_safe(self) -> bool {
        matches!(self, Self::Safe | Self::SafeRace)
    }

    /// Whether races are looked for.
    pub fn finds_races(self) -> bool {
        matches!(self, Self::Race | Self::SafeRace)
    }

    /// The least mode that checks all that both do.
    #[must_use]
    pub fn and(self, other: Self) -> Self {
        match self.max(other) {
            Self::Safe if self.min(other) == Self::Race => Self::SafeRace,
            stronger => stronger,
        }
    }
}

/// The sites and inputs of the kernel that is being lowered.
struct Ledger<'a> {
    checks: &'a mut Checks,
    launch: &'a mut Launch,
}

impl Ledger<'_> {
    /// Reads the low bytes of `input`, adding it to the argument block on first use.
    fn read(&mut self, b: &mut Builder<'_>, input: Input, ty: Type) -> Value {
        let known = self.checks.inputs.iter().find(|entry| entry.0 == input).map(|entry| entry.1);
        let offset = known.unwrap_or_else(|| {
            let offset = self.launch.add_word();
            self.checks.inputs.push((input, offset));
            offset
        });
        b.push(Op::Arg(offset), ty, &[])
    }

    /// The address of the local memory that is the checks' own.
    fn scratch(&mut self, b: &mut Builder<'_>) -> Value {
        let memory = b.push(Op::DynamicLocal, Type::ptr(Space::Local), &[]);
        let offset = self.read(b, Input::Scratch, Type::I64);
        b.ptr_add(memory, offset)
    }

    fn add_site(&mut self, test: Test, loc: Loc) -> u32 {
        self.checks.sites.push(Site { test, loc });
        self.checks.sites.len() as u32 - 1
    }

    /// Emits a check at a new site.
    fn check(&mut self, b: &mut Builder<'_>, test: Test, failed: Value, details: &[Value]) {
        let site = self.add_site(test, b.loc);
        b.push(Op::Check(site), Type::VOID, &[&[failed], details].concat());
    }
}

/// Adds the checks of accesses to one function.
struct Instrumenter<'a> {
    ledger: Ledger<'a>,
    trace: Trace,
    /// The origins that an untraced pointer may come from.
    exposed: Vec<u32>,
    twins: parts::Twins,
    is_safe: bool,
    /// For each origin, its extent if the variant fixes that.
    extents: Vec<Option<Extent>>,
}

impl Instrumenter<'_> {
    fn run(&mut self, func: &mut Function, finds_races: bool) -> Result<()> {
        let clock = finds_races.then(|| race::Clock::new(func, &self.trace, &mut self.ledger));
        let (uses, first) = (func.use_counts(), func[Block::ENTRY].insts[0]);
        func.try_rewrite(|b, value| {
            if let Some(clock) = clock.filter(|_| value == first) {
                clock.start(b, &mut self.ledger);
            }
            match (b.func[value].op.clone(), clock) {
                // Of the checks that are there already, only those of images have details.
                (Op::Check(number), _) if b.func[value].args.len() > 1 => {
                    let test = images::test_of(&b.func[value], number);
                    b.func[value].op = Op::Check(self.ledger.add_site(test, b.loc));
                }
                (Op::Unreachable, _) => {
                    let always = b.constant(Type::I1, 1);
                    self.ledger.check(b, Test::Unreachable, always, &[]);
                }
                (Op::Barrier { execution, .. }, Some(clock)) => {
                    b.func[b.block].insts.push(value);
                    match execution {
                        Scope::WorkGroup => clock.tick(b, &mut self.ledger),
                        _ => clock.acquire(b, &mut self.ledger),
                    }
                    return Ok(Some(value));
                }
                _ => {
                    let accesses = self.check_accesses(b, value)?;
                    if let Some(clock) = clock.filter(|_| !accesses.is_empty()) {
                        self.watch(b, clock, value, &accesses, uses[value.index()] > 0);
                        return Ok(Some(value));
                    }
                }
            }
            Ok::<_, crate::Error>(None)
        })?;
        self.place_twins(func);
        Ok(())
    }
}

/// The three steps that make one kernel checked, in the order in which lowering takes them.
pub(crate) struct Checker<'a> {
    variant: &'a Variant,
    target: &'a Target,
    checks: Checks,
}

impl<'a> Checker<'a> {
    /// `None` for a variant that checks nothing.
    pub(crate) fn new(variant: &'a Variant, target: &'a Target, files: &[String]) -> Option<Self> {
        let checks = || Checks { files: files.to_vec(), ..Checks::default() };
        (variant.check != Mode::Off).then(|| Self { variant, target, checks: checks() })
    }

    /// Checks each access, while parameters and globals still show what pointers come from.
    ///
    /// # Errors
    /// In safe mode, if a pointer cannot be traced.
    pub(crate) fn check_accesses(
        &mut self,
        func: &mut Function,
        globals: &[Global],
        info: &KernelInfo,
        launch: &mut Launch,
    ) -> Result<()> {
        let is_safe = self.variant.check.is_safe();
        harden::drop_promises(func);
        lower::answer_queries(func, self.variant, self.target, launch);
        passes::optimize(func, globals);
        // Checks would make such a loop too large to unroll, and most fold once it is.
        if self.gains_from_unrolling() && passes::unroll_loops_with_barriers(func) {
            passes::optimize(func, globals);
        }
        if is_safe {
            harden::define_everything(func, self.target);
            func.compact();
        }
        waits::limit_waits(func, &mut Ledger { checks: &mut self.checks, launch });
        let trace = Trace::new(func, globals, info);
        let origin =
            |root| if let Source::One(origin) = trace.source(root) { Some(origin) } else { None };
        let exposed = trace.exposed(func).into_iter().filter_map(origin).collect();
        let extents = trace.origins.iter().map(|one| self.known_extent(one, info)).collect();
        let ledger = Ledger { checks: &mut self.checks, launch };
        let twins = parts::Twins::default();
        let mut instrumenter = Instrumenter { ledger, trace, exposed, twins, is_safe, extents };
        instrumenter.run(func, self.variant.check.finds_races() && self.target.is_host())?;
        self.checks.origins = instrumenter.trace.origins;
        self.tidy(func, globals);
        Ok(())
    }

    /// Whether loops with barriers are worth unrolling: on the host, only into vectors.
    fn gains_from_unrolling(&self) -> bool {
        let has_vectors = self.target.vector_bits > 0 && !self.variant.check.finds_races();
        !self.target.is_host() || (has_vectors && self.variant.group_size.is_some())
    }

    fn known_extent(&self, origin: &Origin, info: &KernelInfo) -> Option<Extent> {
        let (OriginKind::Argument(index), Space::Local) = (origin.kind, origin.space) else {
            return origin.fixed_extent();
        };
        let is_local = |arg: &&ArgInfo| arg.kind == ArgKind::Pointer(Space::Local);
        let earlier = info.args[..index as usize].iter().filter(is_local).count();
        let size = *self.variant.local_sizes.get(earlier)?;
        Some(Extent::new(lower::LOCAL_ALIGN.into(), size as u64, true))
    }

    fn tidy(&self, func: &mut Function, globals: &[Global]) {
        func.compact();
        passes::clean_up(func, globals);
        ranges::remove_needless_checks(func, self.variant.group_size, self.variant.check.is_safe());
        passes::remove_dead_code(func);
    }

    /// Checks barriers, in a lowered and reducible function for one work-item.
    pub(crate) fn check_flow(&mut self, func: &mut Function, launch: &mut Launch) {
        self.tidy(func, &[]);
        if self.variant.check.is_safe() {
            harden::mark_racy_loads(func);
        }
        let mut ledger = Ledger { checks: &mut self.checks, launch };
        if barriers::check_barriers(func, &mut ledger, self.target.is_host()) {
            passes::clean_up(func, &[]);
        }
        if self.target.is_host() {
            add_items(func, self.variant);
        }
    }

    /// Expands the checks of the finished function, and tells `launch` what they need.
    pub(crate) fn finish(mut self, func: &mut Function, launch: &mut Launch) {
        let (is_host, is_safe) = (self.target.is_host(), self.variant.check.is_safe());
        if is_safe {
            harden::mark_racy_loads(func);
        }
        if is_safe && !is_host {
            harden::pin_address_loads(func);
        }
        batches::advance_checks(func);
        let mut ledger = Ledger { checks: &mut self.checks, launch };
        exits::expand_checks(func, &mut ledger, self.variant, is_host);
        if is_host {
            crate::host::lower_group_operations(func);
        }
        launch.checks = Some(self.checks);
    }
}

/// Gives each check the work-item's linear id, which the function for a whole group cannot ask for.
fn add_items(func: &mut Function, variant: &Variant) {
    func.rewrite(|b, value| {
        if let Op::Check(_) = b.func[value].op {
            let item = lower::linear_id(b, variant.group_size);
            b.func[value].args.insert(1, item);
        }
        None
    });
}

//! Discovery: which platforms are present, and which of their devices a program sees.

use std::sync::{Arc, Once, OnceLock};

use offramp_core::{Error, Platform, Result, fork};

use crate::select::{self, Family, Selector, Term, VARIABLE};
use crate::{Device, Toolchain, log};

/// The platforms of one build. Each opens its driver when its devices are first asked for, and
/// never if `OFFRAMP_DEVICE` leaves it out.
pub struct Runtime {
    registry: Arc<Registry>,
    platforms: Vec<PlatformStatus>,
}

/// One platform, and what a program sees of it.
pub struct PlatformStatus {
    registry: Arc<Registry>,
    name: &'static str,
    visible: OnceLock<Result<Vec<Device>>>,
}

struct Registry {
    drivers: Vec<Driver>,
    /// The platforms that a selector may name, whether or not this build has them.
    names: Vec<&'static str>,
    /// `OFFRAMP_DEVICE`, if it is set.
    selection: Result<Option<Selector>>,
}

/// One platform, and what its discovery found.
struct Driver {
    platform: Platform,
    toolchain: Toolchain,
    found: OnceLock<Result<Vec<Device>>>,
}

impl Driver {
    fn devices(&self) -> Result<&[Device]> {
        fork::get_or_init(&self.found, || self.discover())?.as_deref().map_err(Error::clone)
    }

    fn discover(&self) -> Result<Vec<Device>> {
        let platform = self.platform.name;
        let backends = (self.platform.discover)()
            .inspect_err(|reason| tracing::debug!(platform, %reason, "absent"))?;
        tracing::debug!(platform, devices = backends.len(), "opened");
        Ok(backends
            .into_iter()
            .zip(0..)
            .map(|(backend, n)| Device::new(backend, n, self.toolchain))
            .collect())
    }
}

impl Registry {
    /// No terms for a bad `OFFRAMP_DEVICE`.
    fn terms(&self) -> &[Term] {
        static EVERYTHING: [Term; 1] = [Term::ALL];
        match &self.selection {
            Ok(Some(selector)) => &selector.terms,
            Ok(None) => &EVERYTHING,
            Err(_) => &[],
        }
    }

    fn selection(&self) -> Result<Option<&Selector>> {
        self.selection.as_ref().map(Option::as_ref).map_err(Error::clone)
    }

    /// The visible devices of `family`. A platform is opened when the iterator needs it.
    fn visible<'a>(&'a self, family: &'a Family) -> impl Iterator<Item = Device> + 'a {
        let is_shared = |term: &Term, driver: &Driver| {
            term.family.spans(driver.platform.name) && family.spans(driver.platform.name)
        };
        let terms = self.terms().iter();
        let terms = terms.filter(move |term| self.drivers.iter().any(|one| is_shared(term, one)));
        let chosen = terms.flat_map(move |term| {
            // `gpu:1` counts the GPUs of other platforms too.
            let matters = move |driver: &&Driver| {
                is_shared(term, driver)
                    || (!term.wants_every() && term.family.spans(driver.platform.name))
            };
            let drivers = self.drivers.iter().filter(matters);
            term.choose(drivers.flat_map(|driver| driver.devices().unwrap_or_default()).copied())
        });
        distinct(chosen.filter(|device| family.includes(*device)))
    }

    fn visible_of(&self, platform: &'static str) -> Result<Vec<Device>> {
        let selection = self.selection()?;
        let Some(driver) = self.drivers.iter().find(|driver| driver.platform.name == platform)
        else {
            return Err(Error::NotFound(format!(
                "this program was built without offramp's `{platform}` feature"
            )));
        };
        let text = selection.map_or("", |selector| &selector.text);
        if !self.terms().iter().any(|term| term.family.spans(platform)) {
            return Err(Error::Unavailable(format!("{VARIABLE} is `{text}`, which leaves it out")));
        }
        let found = driver.devices()?;
        let visible: Vec<Device> = self.visible(&Family::Platform(platform)).collect();
        if visible.is_empty() {
            let found = list(found);
            return Err(Error::Unavailable(format!(
                "{VARIABLE} is `{text}`, which selects none of {found}"
            )));
        }
        Ok(visible)
    }

    /// A line for each platform of `terms`, with its visible devices or why it has none.
    fn account(&self, terms: &[Term]) -> String {
        let is_built = |name| self.drivers.iter().any(|driver| driver.platform.name == name);
        let is_meant = |name: &&&'static str| {
            terms.iter().any(|term| match term.family {
                Family::Platform(named) => named == **name,
                _ => is_built(**name) && term.family.spans(name),
            })
        };
        let line = |name: &&'static str| match self.visible_of(name) {
            Ok(devices) => format!("\n  {name}: has {}", list(&devices)),
            Err(reason) => format!("\n  {name}: {reason}"),
        };
        self.names.iter().filter(is_meant).map(line).collect()
    }
}

impl PlatformStatus {
    /// The platform's name, such as `cuda`.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Whether `OFFRAMP_DEVICE` allows it to be opened.
    pub fn is_selected(&self) -> bool {
        self.registry.terms().iter().any(|term| term.family.spans(self.name))
    }

    /// The platform's visible devices.
    ///
    /// # Errors
    /// The reason why it has none.
    pub fn devices(&self) -> Result<&[Device]> {
        let visible = fork::get_or_init(&self.visible, || self.registry.visible_of(self.name))?;
        visible.as_deref().map_err(Error::clone)
    }
}

impl Runtime {
    /// A runtime over `platforms`, the most preferred first. Touches no driver.
    pub fn new(platforms: &[Platform], toolchain: Toolchain) -> Self {
        Self::with_names(platforms, toolchain, &[])
    }

    /// As [`Runtime::new`], but selectors may also name the platforms of `other_builds`, so that
    /// one `OFFRAMP_DEVICE` serves programs with different features.
    pub fn with_names(
        platforms: &[Platform],
        toolchain: Toolchain,
        other_builds: &[&'static str],
    ) -> Self {
        log::start();
        let built = platforms.iter().map(|platform| platform.name);
        let names: Vec<_> = distinct(built.clone().chain(other_builds.iter().copied())).collect();
        let driver = |&platform| Driver { platform, toolchain, found: OnceLock::new() };
        let registry = Arc::new(Registry {
            drivers: platforms.iter().map(driver).collect(),
            selection: Selector::from_env(&names),
            names,
        });
        let status = |name| PlatformStatus {
            registry: Arc::clone(&registry),
            name,
            visible: OnceLock::new(),
        };
        Self { platforms: built.map(status).collect(), registry }
    }

    /// Every platform of this build, present or not.
    pub fn platforms(&self) -> &[PlatformStatus] {
        &self.platforms
    }

    /// Checks that `OFFRAMP_DEVICE` is a selector.
    pub fn check_selection(&self) -> Result<()> {
        self.registry.selection().map(drop)
    }

    /// Every visible device, the most preferred first. A platform is opened when the iterator
    /// reaches it. A bad `OFFRAMP_DEVICE` leaves none, and is printed, since it cannot be returned.
    pub fn devices(&self) -> impl Iterator<Item = Device> {
        static PRINTED: Once = Once::new();
        if let Err(error) = self.check_selection() {
            PRINTED.call_once(|| log::complain(&error));
        }
        self.registry.visible(&Family::All)
    }

    /// The most preferred device.
    ///
    /// # Errors
    /// If there is none; the message gives each platform's reason.
    pub fn best_device(&self) -> Result<Device> {
        let selection = self.registry.selection()?;
        self.devices().next().ok_or_else(|| {
            let reasons = self.registry.account(self.registry.terms());
            Error::Unavailable(match selection {
                Some(Selector { text, .. }) => {
                    format!("no device was found with {VARIABLE} set to `{text}`{reasons}")
                }
                None => format!("no device was found{reasons}"),
            })
        })
    }

    /// The device of this process, when the ranks of an MPI or Slurm job on one machine take the
    /// devices of the most preferred type in turn.
    ///
    /// # Errors
    /// As [`Runtime::best_device`], and if the launcher's variable is not a number.
    pub fn device_for_local_rank(&self) -> Result<Device> {
        let best = self.best_device()?;
        let is_alike = |device: &Device| device.info().device_type == best.info().device_type;
        let alike = self.devices().filter(is_alike).collect();
        Ok(select::in_turn(alike, select::local_rank()?).unwrap_or(best))
    }

    /// The first device that `selector` matches. Opens no more platforms than it must.
    ///
    /// # Errors
    /// As [`Runtime::select`].
    pub fn device(&self, selector: &str) -> Result<Device> {
        self.matching(selector, 1).map(|devices| devices[0])
    }

    /// The visible devices that `selector` matches, in its order. There is at least one.
    ///
    /// # Errors
    /// If it is not a selector, or matches nothing; the message says what there is instead.
    pub fn select(&self, selector: &str) -> Result<Vec<Device>> {
        self.matching(selector, usize::MAX)
    }

    fn matching(&self, selector: &str, most: usize) -> Result<Vec<Device>> {
        self.check_selection()?;
        let registry = &*self.registry;
        let Selector { text, terms } = Selector::parse(selector, &registry.names)?;
        let chosen = terms.iter().flat_map(|term| term.choose(registry.visible(&term.family)));
        let devices: Vec<Device> = distinct(chosen).take(most).collect();
        if !devices.is_empty() {
            return Ok(devices);
        }
        let message = format!("there is no device `{text}`{}", registry.account(&terms));
        let absence = match &terms[..] {
            [Term { family: Family::Platform(name), .. }] => registry.visible_of(name).err(),
            _ => None,
        };
        // The kind tells an absent platform from a wrong index.
        Err(match absence {
            None | Some(Error::NotFound(_)) => Error::NotFound(message),
            Some(Error::Unavailable(_)) => Error::Unavailable(message),
            Some(other) => other,
        })
    }
}

/// `items` without repeats.
fn distinct<T: Copy + PartialEq>(items: impl Iterator<Item = T>) -> impl Iterator<Item = T> {
    let mut seen = Vec::new();
    items.filter(move |item| {
        let is_new = !seen.contains(item);
        seen.extend(is_new.then_some(*item));
        is_new
    })
}

fn list(devices: &[Device]) -> String {
    devices.iter().map(Device::to_string).collect::<Vec<_>>().join(", ")
}

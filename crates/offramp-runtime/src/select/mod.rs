//! Selectors: the words that choose devices, in code and in `OFFRAMP_DEVICE`.

mod rank;

use offramp_core::{DeviceType, Error, Result, setting};

pub(crate) use self::rank::{local_rank, world_rank};
use crate::Device;

pub(crate) const VARIABLE: &str = "OFFRAMP_DEVICE";
/// The platform whose device is the CPU. Those of every other are GPUs.
const HOST: &str = "host";
const FORMS: &str = "a list, with commas, of `all`, `gpu`, `cpu`, a platform (`cuda`, `hip`, \
    `host`), one device (`cuda:1`, `gpu:0`), this MPI rank's (`gpu:rank`), or `name=TEXT`";

/// Devices in order of preference.
pub(crate) struct Selector {
    /// As it was written.
    pub(crate) text: String,
    pub(crate) terms: Vec<Term>,
}

/// A family of devices, and which of them are wanted.
pub(crate) struct Term {
    pub(crate) family: Family,
    pick: Pick,
}

pub(crate) enum Family {
    All,
    Gpu,
    Platform(&'static str),
    /// Those whose product name holds this, once both are [`plain`].
    Named(String),
}

#[derive(Clone, Copy)]
enum Pick {
    Every,
    /// A device's index in its platform, or its place among the GPUs.
    Index(usize),
    /// Ranks take the devices in turn.
    Rank(usize),
}

impl Selector {
    /// Reads a selector that a program wrote. `platforms` are the names that it may use.
    pub(crate) fn parse(text: &str, platforms: &[&'static str]) -> Result<Self> {
        Self::read(text, platforms)?.ok_or_else(|| {
            Error::NotFound(format!("`{}` names no device\nhelp: write {FORMS}", text.trim()))
        })
    }

    pub(crate) fn from_env(platforms: &[&'static str]) -> Result<Option<Self>> {
        setting::read(VARIABLE, FORMS, |text| Self::read(text, platforms).transpose())?.transpose()
    }

    /// `None` for bad syntax.
    fn read(text: &str, platforms: &[&'static str]) -> Result<Option<Self>> {
        let words = plain(text);
        let terms = words.split(',').filter(|word| !word.is_empty());
        let terms = terms.map(|word| Term::read(word, platforms));
        let terms = terms.collect::<Result<Option<Vec<_>>>>()?.filter(|terms| !terms.is_empty());
        Ok(terms.map(|terms| Self { text: text.trim().to_owned(), terms }))
    }
}

impl Term {
    pub(crate) const ALL: Self = Self { family: Family::All, pick: Pick::Every };

    fn read(word: &str, platforms: &[&'static str]) -> Result<Option<Self>> {
        if let Some(name) = word.strip_prefix("name=").filter(|name| !name.is_empty()) {
            return Ok(Some(Self { family: Family::Named(name.to_owned()), pick: Pick::Every }));
        }
        let (family, pick) = match word.split_once(':') {
            None => (word, Some(Pick::Every)),
            Some((family, "rank")) => (family, Some(Pick::Rank(local_rank()?))),
            Some((family, index)) => (family, index.parse().ok().map(Pick::Index)),
        };
        let family = match family {
            "all" if family == word => Some(Family::All),
            "gpu" => Some(Family::Gpu),
            "cpu" => Some(Family::Platform(HOST)),
            _ => platforms.iter().find(|name| **name == family).copied().map(Family::Platform),
        };
        Ok(family.zip(pick).map(|(family, pick)| Self { family, pick }))
    }

    /// Whether each device is wanted or not whatever other devices there are.
    pub(crate) fn wants_every(&self) -> bool {
        matches!(self.pick, Pick::Every)
    }

    /// The wanted ones among `devices`, of which it takes no more than it must.
    pub(crate) fn choose<'a>(
        &'a self,
        devices: impl Iterator<Item = Device> + 'a,
    ) -> Box<dyn Iterator<Item = Device> + 'a> {
        let members = devices.filter(|device| self.family.includes(*device));
        match (self.pick, &self.family) {
            (Pick::Every, _) => Box::new(members),
            (Pick::Index(index), Family::Platform(name)) => {
                let id = format!("{name}:{index}");
                Box::new(members.filter(move |device| device.id() == id))
            }
            (Pick::Index(index), _) => Box::new(members.skip(index).take(1)),
            (Pick::Rank(rank), _) => Box::new(in_turn(members.collect(), rank).into_iter()),
        }
    }
}

impl Family {
    /// Whether it can have devices of `platform`. Asking opens no driver.
    pub(crate) fn spans(&self, platform: &str) -> bool {
        match self {
            Self::All | Self::Named(_) => true,
            Self::Gpu => platform != HOST,
            Self::Platform(name) => *name == platform,
        }
    }

    pub(crate) fn includes(&self, device: Device) -> bool {
        let info = device.info();
        match self {
            Self::All => true,
            Self::Gpu => info.device_type != DeviceType::Host,
            Self::Platform(name) => *name == info.platform,
            Self::Named(part) => plain(&info.name).contains(part),
        }
    }
}

/// The device of `rank`, when ranks take `devices` in turn.
pub(crate) fn in_turn(devices: Vec<Device>, rank: usize) -> Option<Device> {
    rank.checked_rem(devices.len()).map(|index| devices[index])
}

/// In lower case, and without spaces.
fn plain(text: &str) -> String {
    text.split_whitespace().collect::<String>().to_lowercase()
}

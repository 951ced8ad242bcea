//! Targets, and each vendor's rule for which code runs where.

use std::fmt;

use crate::Format;

pub(crate) const NVIDIA: &str = "nvptx64";
pub(crate) const AMD: &str = "amdgcn";

/// AMD's generic processors, and the real ones that run their code.
const AMD_FAMILIES: &[(&str, &[&str])] = &[
    ("gfx9-generic", &["gfx900", "gfx902", "gfx904", "gfx906", "gfx909", "gfx90c"]),
    ("gfx9-4-generic", &["gfx942", "gfx950"]),
    ("gfx10-1-generic", &["gfx1010", "gfx1011", "gfx1012", "gfx1013"]),
    (
        "gfx10-3-generic",
        &["gfx1030", "gfx1031", "gfx1032", "gfx1033", "gfx1034", "gfx1035", "gfx1036"],
    ),
    (
        "gfx11-generic",
        &["gfx1100", "gfx1101", "gfx1102", "gfx1103", "gfx1150", "gfx1151", "gfx1152", "gfx1153"],
    ),
    ("gfx12-generic", &["gfx1200", "gfx1201"]),
];

/// What a device runs, or what an image was built for, in LLVM's words.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Target {
    /// `nvptx64`, `amdgcn`, `x86_64` or `aarch64`.
    pub architecture: String,
    /// Such as `sm_90` or `gfx90a`. Host images name none.
    pub processor: String,
    /// Such as `xnack-`. Only AMD's decide anything.
    pub features: Vec<String>,
}

/// How well an image suits a device. Greater is better; earlier fields count for more.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Rank {
    machine_code: bool,
    closeness: u32,
    specialisation: usize,
}

impl Target {
    /// Makes a target from its parts.
    pub fn new(
        architecture: &str,
        processor: &str,
        features: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        Self {
            architecture: architecture.to_owned(),
            processor: processor.to_owned(),
            features: features.into_iter().map(Into::into).collect(),
        }
    }

    /// Reads `processor:feature:feature`.
    pub(crate) fn from_id(architecture: &str, id: &str) -> Self {
        let mut parts = id.split(':');
        Self::new(architecture, parts.next().unwrap_or_default(), parts)
    }

    /// The short name that the vendor's tools take: `sm_90`, `gfx90a:xnack-` or `x86_64`.
    pub fn id(&self) -> String {
        match self.architecture.as_str() {
            NVIDIA => self.processor.clone(),
            AMD => self.features.iter().fold(self.processor.clone(), |id, f| id + ":" + f),
            _ => self.architecture.clone(),
        }
    }

    /// The formats that such a device loads, for messages.
    pub(crate) fn native_formats(&self) -> &'static str {
        match self.architecture.as_str() {
            NVIDIA => "PTX, a cubin or a fatbin",
            AMD => "an AMD code object or a clang offload bundle",
            _ => "a shared object built with offramp_host.h",
        }
    }

    /// How well an image of `format` for this target suits `device`, if it runs there at all.
    pub(crate) fn rank_on(&self, device: &Self, format: Format) -> Option<Rank> {
        if self.architecture != device.architecture {
            return None;
        }
        match self.architecture.as_str() {
            NVIDIA => Sm::parse(&self.processor)?.rank_on(Sm::parse(&device.processor)?, format),
            AMD => self.amd_rank_on(device),
            _ => Some(Rank::default()),
        }
    }

    /// The processor must be the device's or its family's. A feature that the image leaves out may
    /// have either setting; one that it names must have the same on the device.
    fn amd_rank_on(&self, device: &Self) -> Option<Rank> {
        let exact = self.processor == device.processor;
        let in_family = AMD_FAMILIES.iter().any(|(family, members)| {
            self.processor == *family && members.contains(&device.processor.as_str())
        });
        let features_match = self.features.iter().all(|f| device.features.contains(f));
        ((exact || in_family) && features_match).then_some(Rank {
            machine_code: true,
            closeness: exact.into(),
            specialisation: self.features.len(),
        })
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let maker = match self.architecture.as_str() {
            NVIDIA => "NVIDIA",
            AMD => "AMD",
            _ => "host",
        };
        write!(f, "{maker} {}", self.id())
    }
}

/// An NVIDIA processor: `sm_90a` is version 90 with [`Scope::Exact`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sm {
    /// Ten times the major version, plus the minor.
    pub(crate) version: u32,
    pub(crate) scope: Scope,
}

/// How far the instructions used carry over to later processors.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Scope {
    Portable,
    /// Suffix `f`: to those of the same major version.
    Family,
    /// Suffix `a`: to none.
    Exact,
}

impl Sm {
    pub(crate) fn parse(name: &str) -> Option<Self> {
        let rest = name.strip_prefix("sm_").or_else(|| name.strip_prefix("compute_"))?;
        let (digits, scope) = match (rest.strip_suffix('a'), rest.strip_suffix('f')) {
            (Some(digits), _) => (digits, Scope::Exact),
            (_, Some(digits)) => (digits, Scope::Family),
            _ => (rest, Scope::Portable),
        };
        Some(Self { version: digits.parse().ok()?, scope })
    }

    pub(crate) fn target(self) -> Target {
        let suffix = match self.scope {
            Scope::Portable => "",
            Scope::Family => "f",
            Scope::Exact => "a",
        };
        Target::from_id(NVIDIA, &format!("sm_{}{suffix}", self.version))
    }

    /// PTX runs on every later processor, machine code on later ones of its major version.
    fn rank_on(self, device: Self, format: Format) -> Option<Rank> {
        let machine_code = format != Format::Ptx;
        let runs = match self.scope {
            Scope::Exact => self.version == device.version,
            Scope::Portable if !machine_code => self.version <= device.version,
            Scope::Portable | Scope::Family => {
                self.version <= device.version && self.version / 10 == device.version / 10
            }
        };
        let specialisation = self.scope as usize;
        runs.then_some(Rank { machine_code, closeness: self.version, specialisation })
    }
}

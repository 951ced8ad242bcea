//! What Linux says about the machine. Every answer is optional: containers and virtual machines
//! hide things.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use super::page_size;

const FIRST_CPU: &str = "/sys/devices/system/cpu/cpu0";

/// The first processor's entry in `/proc/cpuinfo`.
pub(crate) struct CpuInfo(Vec<String>);

impl CpuInfo {
    /// Reads no further than the first entry: the whole file takes milliseconds on a big machine.
    pub(crate) fn read() -> Self {
        const ABOUT_ONE_ENTRY: usize = 1024;
        let Ok(file) = File::open("/proc/cpuinfo") else { return Self(Vec::new()) };
        let lines = BufReader::with_capacity(ABOUT_ONE_ENTRY, file).lines().map_while(Result::ok);
        Self(lines.take_while(|line| !line.is_empty()).collect())
    }

    pub(crate) fn field(&self, name: &str) -> Option<&str> {
        let mut fields = self.0.iter().filter_map(|line| line.split_once(':'));
        let (_, value) = fields.find(|(key, _)| key.trim() == name)?;
        Some(value.trim()).filter(|value| !value.is_empty())
    }

    /// The highest clock if the kernel manages it, or else the current one.
    pub(crate) fn clock_mhz(&self) -> Option<u32> {
        let highest = number(format!("{FIRST_CPU}/cpufreq/cpuinfo_max_freq"));
        let current = || Some(self.field("cpu MHz")?.parse::<f64>().ok()?.round() as u32);
        highest.map(|khz| (khz / 1000) as u32).or_else(current).filter(|&mhz| mhz > 0)
    }
}

pub(crate) fn kernel_release() -> Option<String> {
    text("/proc/sys/kernel/osrelease")
}

pub(crate) fn last_level_cache() -> Option<u64> {
    const MOST_CACHES: u32 = 4;
    let size = |index| text(format!("{FIRST_CPU}/cache/index{index}/size"));
    let kib: u64 = (0..MOST_CACHES).rev().find_map(size)?.strip_suffix('K')?.parse().ok()?;
    Some(kib << 10).filter(|&bytes| bytes > 0)
}

pub(crate) fn cache_line() -> Option<u32> {
    let bytes = number(format!("{FIRST_CPU}/cache/index0/coherency_line_size"))?;
    u32::try_from(bytes).ok().filter(|&bytes| bytes > 0)
}

pub(crate) fn has_error_correction() -> bool {
    Path::new("/sys/devices/system/edac/mc/mc0").exists()
}

/// Physical memory, or the tightest limit of this process's control groups if that is less.
pub(crate) fn memory() -> u64 {
    // SAFETY: `sysconf` has no preconditions.
    let pages = unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) };
    let physical = pages.max(1) as u64 * page_size() as u64;
    let groups = text("/proc/self/cgroup").unwrap_or_default();
    let limits = groups.lines().filter_map(|line| memory_limit(Path::new("/sys/fs/cgroup"), line));
    limits.fold(physical, u64::min)
}

/// The tightest limit on the group that one line of `/proc/self/cgroup` names, or on its parents.
fn memory_limit(root: &Path, line: &str) -> Option<u64> {
    let (controllers, group) = line.split_once(':')?.1.split_once(":/")?;
    let file = match controllers {
        "" => "memory.max",
        "memory" => "memory.limit_in_bytes",
        _ => return None,
    };
    let limit = |group| number(root.join(controllers).join(group).join(file));
    Path::new(group).ancestors().filter_map(limit).min()
}

/// Reads one of the kernel's small files. They report no size, so `fs::read_to_string` would take
/// them in several sips.
fn text(path: impl AsRef<Path>) -> Option<String> {
    const LONGEST: usize = 16 << 10;
    let mut text = String::with_capacity(LONGEST);
    File::open(path).ok()?.take(LONGEST as u64).read_to_string(&mut text).ok()?;
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}

fn number(path: impl AsRef<Path>) -> Option<u64> {
    text(path)?.parse().ok()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::memory_limit;

    #[test]
    fn the_tightest_limit_among_a_group_and_its_parents_counts() {
        let root = tempfile::tempdir().unwrap();
        let root = root.path();
        fs::create_dir_all(root.join("a/b")).unwrap();
        fs::create_dir_all(root.join("memory")).unwrap();
        fs::write(root.join("memory.max"), "9000\n").unwrap();
        fs::write(root.join("a/memory.max"), "5000\n").unwrap();
        fs::write(root.join("a/b/memory.max"), "max\n").unwrap();
        fs::write(root.join("memory/memory.limit_in_bytes"), "7000\n").unwrap();
        assert_eq!(memory_limit(root, "0::/a/b"), Some(5000));
        assert_eq!(memory_limit(root, "0::/"), Some(9000));
        assert_eq!(memory_limit(root, "4:memory:/not/mounted"), Some(7000));
        assert_eq!(memory_limit(root, "3:cpuset:/a"), None);
    }
}

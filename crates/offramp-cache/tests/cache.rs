//! The cache under damage, pressure, other processes and kills.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, SystemTime};

use offramp_cache::{Cache, Key};

const BLOCK: u64 = 4096;
const ROOMY: u64 = 1 << 30;
const SHARED_KEYS: u8 = 8;
const SHARED_LEN: usize = 60_000;
/// Room for six of the shared entries, so that the writers keep sweeping.
const SHARED_LIMIT: u64 = 90 * BLOCK;

fn files(directory: &Path, extension: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(directory).unwrap().map(|file| file.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|found| found == extension)).collect()
}

fn bytes_in(directory: &Path) -> u64 {
    let all = [files(directory, "offramp"), files(directory, "offramp-partial")].concat();
    all.iter().map(|path| path.metadata().unwrap().len()).sum()
}

fn age(path: &Path, by: Duration) {
    let then = path.metadata().unwrap().modified().unwrap() - by;
    File::open(path).unwrap().set_modified(then).unwrap();
}

#[test]
fn an_entry_is_found_by_its_key_alone() {
    let root = tempfile::tempdir().unwrap();
    let directory = root.path().join("not yet/made");
    let cache = Cache::new(&directory, ROOMY);
    assert_eq!(cache.get(Key::of("a")), None);
    assert!(!directory.exists());
    cache.put(Key::of("a"), b"old");
    cache.put(Key::of("a"), b"new");
    cache.put(Key::of("empty"), b"");
    let reopened = Cache::new(&directory, ROOMY);
    assert_eq!(reopened.get(Key::of("a")).unwrap(), b"new");
    assert_eq!(reopened.get(Key::of("empty")).unwrap(), b"");
    assert_eq!(reopened.get(Key::of("b")), None);
}

#[test]
fn any_damage_is_a_miss_that_the_next_write_repairs() {
    let directory = tempfile::tempdir().unwrap();
    let cache = Cache::new(&directory, ROOMY);
    let key = Key::of("a");
    cache.put(key, b"some machine code");
    let path = files(directory.path(), "offramp").remove(0);
    let good = fs::read(&path).unwrap();
    for position in 0..good.len() {
        let mut flipped = good.clone();
        flipped[position] ^= 1;
        for damaged in [&flipped, &good[..position]] {
            fs::write(&path, damaged).unwrap();
            assert_eq!(cache.get(key), None, "at byte {position}");
        }
    }
    cache.put(Key::of("b"), b"another entry");
    let other = files(directory.path(), "offramp").into_iter().find(|other| *other != path);
    fs::rename(other.unwrap(), &path).unwrap();
    assert_eq!(cache.get(key), None);
    cache.put(key, b"again");
    assert_eq!(cache.get(key).unwrap(), b"again");
}

#[test]
fn a_place_that_cannot_be_written_is_a_miss() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let directory = tempfile::tempdir().unwrap();
    for cache in [
        Cache::new(file.path(), ROOMY),
        Cache::new(file.path().join("below a file"), ROOMY),
        Cache::new(&directory, 0),
        Cache::new(&directory, BLOCK),
    ] {
        cache.put(Key::of("a"), &[1; BLOCK as usize]);
        assert_eq!(cache.get(Key::of("a")), None);
    }
    assert_eq!(bytes_in(directory.path()), 0);
}

#[test]
fn the_least_recently_used_go_first_and_foreign_files_stay() {
    let directory = tempfile::tempdir().unwrap();
    let limit = 16 * BLOCK;
    let cache = Cache::new(&directory, limit);
    let foreign = directory.path().join("notes.txt");
    let abandoned = directory.path().join(".tmp123.offramp-partial");
    for path in [&foreign, &abandoned] {
        fs::write(path, "text").unwrap();
        age(path, Duration::from_secs(100_000));
    }
    let contents = [7; 4000];
    for index in 0..50 {
        cache.put(Key::of(&index), &contents);
        assert!(bytes_in(directory.path()) <= limit);
        for path in files(directory.path(), "offramp") {
            age(&path, Duration::from_secs(100));
        }
        assert!(cache.get(Key::of(&0)).is_some(), "the entry in use went at write {index}");
        if index % 20 == 0 {
            fs::remove_file(directory.path().join("offramp-ledger")).unwrap();
        }
    }
    assert!((40..50).all(|index| cache.get(Key::of(&index)).is_some()));
    assert!((1..30).all(|index| cache.get(Key::of(&index)).is_none()));
    assert!(foreign.exists() && !abandoned.exists());
}

#[test]
fn clearing_removes_what_usage_counts_and_nothing_else() {
    let root = tempfile::tempdir().unwrap();
    let cache = Cache::new(root.path().join("cache"), ROOMY);
    assert_eq!((cache.usage().unwrap().entries, cache.clear().unwrap().entries), (0, 0));
    cache.put(Key::of("a"), b"small");
    cache.put(Key::of("b"), &[0; BLOCK as usize]);
    fs::write(root.path().join("cache/notes.txt"), "text").unwrap();
    let usage = cache.usage().unwrap();
    assert_eq!((usage.entries, usage.bytes), (2, 3 * BLOCK));
    assert_eq!(cache.clear().unwrap(), usage);
    assert_eq!(fs::read_dir(root.path().join("cache")).unwrap().count(), 1);
}

#[test]
fn a_hit_on_a_recent_entry_writes_nothing() {
    let directory = tempfile::tempdir().unwrap();
    let cache = Cache::new(&directory, ROOMY);
    cache.put(Key::of("a"), b"contents");
    let path = files(directory.path(), "offramp").remove(0);
    let recently = SystemTime::now() - Duration::from_secs(1);
    File::open(&path).unwrap().set_modified(recently).unwrap();
    let before = path.metadata().unwrap().modified().unwrap();
    assert!(cache.get(Key::of("a")).is_some());
    assert_eq!(path.metadata().unwrap().modified().unwrap(), before);
}

fn read_and_write_each(cache: &Cache) {
    for index in 0..SHARED_KEYS {
        let expected = vec![index; SHARED_LEN];
        assert!(cache.get(Key::of(&index)).is_none_or(|found| found == expected));
        cache.put(Key::of(&index), &expected);
    }
}

/// Not a test: the other process of the test below. It ends when its output is closed.
#[test]
#[ignore = "run by `writers_may_share_a_cache_and_be_killed`"]
fn writer() {
    if std::env::var_os("BE_A_WRITER").is_some() {
        let cache = Cache::from_env().unwrap();
        loop {
            read_and_write_each(&cache);
            println!("written");
        }
    }
}

fn start_writer(directory: &Path) -> Child {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", "writer", "--ignored", "--nocapture"]).stdout(Stdio::piped());
    command.env("BE_A_WRITER", "1").env("OFFRAMP_CACHE_DIR", directory);
    command.env("OFFRAMP_CACHE_SIZE", SHARED_LIMIT.to_string()).spawn().unwrap()
}

#[test]
fn writers_may_share_a_cache_and_be_killed() {
    let directory = tempfile::tempdir().unwrap();
    let cache = Cache::new(&directory, SHARED_LIMIT);
    let mut hits = 0;
    for _ in 0..5 {
        let mut writers = [(); 3].map(|()| start_writer(directory.path()));
        for writer in &mut writers {
            let mut lines = BufReader::new(writer.stdout.as_mut().unwrap()).lines();
            assert!(lines.any(|line| line.unwrap().contains("written")));
        }
        read_and_write_each(&cache);
        for writer in &mut writers {
            assert_eq!(writer.try_wait().unwrap(), None, "a writer saw a wrong entry");
            writer.kill().unwrap();
            writer.wait().unwrap();
        }
        // Whatever has an entry's name is whole, without help from the checksum.
        let entries = files(directory.path(), "offramp");
        let intact = (0..SHARED_KEYS).filter(|index| cache.get(Key::of(index)).is_some()).count();
        assert_eq!(intact, entries.len());
        hits += intact;
    }
    assert!(hits > 0);
    read_and_write_each(&cache);
    assert!(bytes_in(directory.path()) <= SHARED_LIMIT);
}

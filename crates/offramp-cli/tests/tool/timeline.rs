//! `OFFRAMP_TRACE` and `OFFRAMP_LOG` in a Rust program.

use std::fs;
use std::io::Read as _;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use offramp::{Buffer, Device, Kernel, Queue, Range, Result};
use serde_json::{Value, json};

use crate::{Sandbox, assert_has, program, row};

const LEN: usize = 1024;

fn traced() -> Sandbox {
    let mut sandbox = Sandbox::with(&[]);
    sandbox.set("OFFRAMP_TRACE", "out.json");
    sandbox
}

fn events(path: &Path) -> Value {
    serde_json::from_slice::<Value>(&fs::read(path).unwrap()).unwrap()["traceEvents"].take()
}

fn named<'a>(events: &'a Value, name: &str) -> Vec<&'a Value> {
    events.as_array().unwrap().iter().filter(|event| event["name"] == name).collect()
}

/// In nanoseconds.
fn span(slice: &Value) -> std::ops::Range<u64> {
    let [start, len] = ["ts", "dur"].map(|key| (slice[key].as_f64().unwrap() * 1e3).round() as u64);
    start..start + len
}

fn traces_in(sandbox: &Sandbox) -> Vec<String> {
    let names = fs::read_dir(&sandbox.0).unwrap().map(|file| file.unwrap().file_name());
    let names = names.map(|name| name.into_string().unwrap());
    let mut names: Vec<_> = names.filter(|name| name.ends_with(".json")).collect();
    names.sort();
    names
}

struct Counter {
    queue: Queue,
    kernel: Kernel,
    counts: Buffer<u32>,
}

impl Counter {
    fn new() -> Result<Self> {
        let device = Device::host()?;
        let source = "kernel void count(global uint *n) { n[get_global_id(0)] += 1; }";
        let (queue, kernel) = (device.queue()?, device.compile(source)?.kernel("count")?);
        Ok(Self { counts: queue.upload(&[0; LEN])?, queue, kernel })
    }

    fn launch(&mut self, queue: Option<&Queue>, range: impl Into<Range>) -> Result<()> {
        // SAFETY: no range is longer than the buffer.
        unsafe { queue.unwrap_or(&self.queue).launch(&self.kernel, range, (&mut self.counts,)) }
    }
}

#[test]
fn calls_compiles_copies_and_kernels_are_on_their_tracks() {
    program::define(|| {
        let mut counter = Counter::new()?;
        let other = counter.queue.device().queue()?;
        counter.launch(None, Range::new(LEN).group(128))?;
        other.fill(&mut counter.counts, 7)?;
        assert_eq!(other.download(&counter.counts)?, [7; LEN]);
        // Nothing is dropped, as in a C program that releases nothing.
        std::process::exit(0)
    });
    let sandbox = traced();
    assert_eq!(sandbox.run_program(), "");
    let events = events(&sandbox.path("out.json"));
    let slice = |name| row(&events, "name", name);
    let (call, compile, kernel) = (slice("Queue::launch"), slice("compile count"), slice("count"));
    assert_eq!([&call["cat"], &compile["cat"], &kernel["cat"]], ["api", "compile", "kernel"]);
    assert_eq!(
        kernel["args"],
        json!({ "device": "host:0", "groups": "8x1x1", "group_size": "128x1x1" })
    );
    assert!(span(call).start <= span(compile).start && span(compile).end <= span(call).end);
    assert!(span(compile).start < span(kernel).start);
    assert_eq!(slice("compile OpenCL C")["tid"], call["tid"]);

    let (upload, fill, download) =
        (slice("copy host to device"), slice("fill"), slice("copy device to host"));
    assert_eq!(upload["args"]["bytes"], 4 * LEN);
    assert!(span(kernel).start <= span(fill).start && span(fill).end <= span(download).start);
    let track = |slice: &Value| {
        let names = named(&events, "thread_name");
        names.into_iter().find(|name| name["tid"] == slice["tid"]).unwrap()["args"]["name"].clone()
    };
    assert_eq!([upload, kernel].map(track), ["host:0 queue 1"; 2]);
    assert_eq!([fill, download].map(track), ["host:0 queue 2"; 2]);
}

#[test]
fn a_replay_shows_its_commands_and_a_launch_in_pieces_counts_once() {
    program::define(|| {
        let mut counter = Counter::new()?;
        let recording = counter.queue.device().record(|queue| {
            counter.launch(Some(queue), LEN)?;
            counter.launch(Some(queue), LEN)
        })?;
        (0..3).try_for_each(|_| counter.queue.replay(&recording))?;
        counter.launch(None, Range::new(LEN).group(100))?;
        assert_eq!(counter.queue.download(&counter.counts)?, [7; LEN]);
        Ok(())
    });
    let mut sandbox = traced();
    sandbox.run_program();
    let events = events(&sandbox.path("out.json"));
    let (replays, kernels) = (named(&events, "replay of 2 commands"), named(&events, "count"));
    assert_eq!((replays.len(), kernels.len()), (3, 8));
    for (replay, pair) in replays.iter().zip(kernels.chunks(2)) {
        assert_eq!(span(replay), span(pair[0]).start..span(pair[1]).end);
    }
    let report =
        sandbox.set("OFFRAMP_TRACE", "").json(&["profile", "--json", "--read", "out.json"]);
    assert_eq!(row(&report["kernels"], "name", "count")["calls"], 7);
}

#[test]
fn nothing_comes_between_the_commands_of_a_replay() {
    const THREADS: u32 = 3;
    const REPLAYS: u32 = 300;
    program::define(|| {
        let mut counter = Counter::new()?;
        let device = counter.queue.device();
        let mut saved = device.buffer::<u32>(LEN)?;
        // Adds one, but only if all four commands run together.
        let recording = device.record(|queue| {
            counter.launch(Some(queue), LEN)?;
            queue.copy(&mut saved, &counter.counts)?;
            queue.fill(&mut counter.counts, 0)?;
            queue.copy(&mut counter.counts, &saved)
        })?;
        let replay = || {
            let queue = device.queue().unwrap();
            (0..REPLAYS).for_each(|_| queue.replay(&recording).unwrap());
        };
        std::thread::scope(|scope| (0..THREADS).for_each(|_| drop(scope.spawn(replay))));
        assert_eq!(counter.queue.download(&counter.counts)?, [THREADS * REPLAYS; LEN]);
        Ok(())
    });
    let sandbox = traced();
    sandbox.run_program();
    let events = events(&sandbox.path("out.json"));
    assert_eq!(named(&events, "replay of 4 commands").len() as u32, THREADS * REPLAYS);
}

#[test]
fn a_callback_is_timed_and_may_use_its_own_queue() {
    const NAP: Duration = Duration::from_millis(20);
    program::define(|| {
        let queue = Device::host()?.queue()?;
        let (own, mut buffer) = (queue.clone(), queue.buffer::<u8>(1)?);
        queue.callback(move || {
            std::thread::sleep(NAP);
            own.fill(&mut buffer, 1).unwrap();
        })?;
        queue.upload(&[1u8])?;
        queue.sync()
    });
    let sandbox = traced();
    sandbox.run_program();
    let events = events(&sandbox.path("out.json"));
    let callback = span(row(&events, "name", "host callback"));
    assert!(Duration::from_nanos(callback.end - callback.start) >= NAP);
    assert!(callback.end <= span(row(&events, "name", "fill")).start);
}

#[test]
fn every_command_of_many_threads_is_there_and_none_overlap() {
    const THREADS: usize = 3;
    const FILLS: usize = 3000;
    program::define(|| {
        let queue = Device::host()?.queue()?;
        let fill = || {
            let mut buffer = queue.buffer::<u8>(1).unwrap();
            (0..FILLS).for_each(|_| queue.fill(&mut buffer, 1).unwrap());
        };
        std::thread::scope(|scope| (0..THREADS).for_each(|_| drop(scope.spawn(fill))));
        queue.sync()
    });
    let sandbox = traced();
    sandbox.run_program();
    let events = events(&sandbox.path("out.json"));
    let fills = named(&events, "fill");
    assert_eq!([fills.len(), named(&events, "Queue::fill").len()], [THREADS * FILLS; 2]);
    assert!(fills.is_sorted_by(|a, b| span(a).end <= span(b).start));
}

#[test]
fn the_programs_own_subscriber_is_left_its_place_and_gets_the_spans() {
    program::define(|| {
        let mut counter = Counter::new()?;
        assert!(!tracing::dispatcher::has_been_set());
        let own = tracing_subscriber::fmt().with_max_level(tracing::Level::TRACE);
        let own = own.with_span_events(tracing_subscriber::fmt::format::FmtSpan::NEW);
        own.with_writer(std::io::stderr).init();
        tracing::info!("the program's own event");
        counter.launch(None, LEN)?;
        counter.queue.sync()
    });
    let sandbox = traced();
    let log = sandbox.run_program();
    for part in ["the program's own event", "Queue::launch", "duration_ns"] {
        assert_has(&log, part);
    }
    let events = events(&sandbox.path("out.json"));
    row(&events, "name", "count");
    assert!(!events.to_string().contains("own event"));
}

#[test]
fn a_running_or_killed_process_has_a_whole_file_that_no_other_takes() {
    program::define(|| {
        let mut counter = Counter::new()?;
        counter.launch(None, LEN)?;
        std::io::stdin().read_to_end(&mut Vec::new()).unwrap();
        counter.queue.sync()
    });
    let sandbox = traced();
    let mut first = sandbox.program().stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    let has_kernel = || {
        fs::read_to_string(sandbox.path("out.json")).is_ok_and(|text| text.contains(r#""kernel""#))
    };
    while !has_kernel() {
        assert_eq!(first.try_wait().unwrap(), None);
        std::thread::sleep(Duration::from_millis(20));
    }
    sandbox.run_program();
    first.kill().unwrap();
    first.wait().unwrap();

    let files = traces_in(&sandbox);
    assert_eq!(files.len(), 2, "{files:?}");
    for file in files {
        let process = row(&events(&sandbox.path(&file)), "name", "count")["pid"].clone();
        assert_eq!(
            file,
            if process == first.id() { "out.json".into() } else { format!("out.{process}.json") }
        );
    }
}

#[test]
fn each_rank_and_each_forked_child_has_its_own_file() {
    program::define(|| {
        let work = |value: u8| Device::host()?.queue()?.upload(&vec![0u8; value.into()]).map(drop);
        work(1)?;
        // SAFETY: the child uses only offramp and the allocator, which both survive a fork.
        let child = unsafe { libc::fork() };
        if child == 0 {
            return work(2);
        }
        let mut status = -1;
        // SAFETY: the call only writes the status.
        unsafe { libc::waitpid(child, &raw mut status, 0) };
        assert_eq!(status, 0);
        Ok(())
    });
    let mut sandbox = traced();
    sandbox.set("OMPI_COMM_WORLD_RANK", "3").run_program();
    let files = traces_in(&sandbox);
    let [child, parent] = &files[..] else { panic!("{files:?}") };
    assert_eq!(parent, "out.rank3.json");
    for (file, bytes) in [(parent, 1), (child, 2)] {
        let events = events(&sandbox.path(file));
        assert_eq!(row(&events, "name", "copy host to device")["args"]["bytes"], bytes);
    }
}

#[test]
fn names_stay_text() {
    const NAME: &str = "a\"},\\\n\u{1b}[2J";
    program::define(|| {
        let thread = std::thread::Builder::new().name(NAME.into());
        thread
            .spawn(|| drop(offramp_runtime::trace::compile(format_args!("{NAME}"))))
            .unwrap()
            .join()
            .unwrap();
        Ok(())
    });
    let mut sandbox = traced();
    sandbox.run_program();
    let events = events(&sandbox.path("out.json"));
    assert_eq!(row(&events, "name", NAME)["cat"], "compile");
    assert_eq!(row(&events, "name", "thread_name")["args"]["name"], NAME);
    sandbox.set("OFFRAMP_TRACE", "").set("CLICOLOR_FORCE", "1");
    assert_has(&sandbox.output(&["profile", "--read", "out.json"]), r#"a"},\\n\u{1b}[2J"#);
}

#[test]
fn a_bad_setting_is_reported_and_the_program_still_works() {
    program::define(|| Device::host()?.queue()?.upload(&[1u8]).map(drop));
    for (variable, value, advice) in [
        ("OFFRAMP_TRACE", "no/such/out.json", "which cannot be written"),
        ("OFFRAMP_TRACE", "1", "but it takes a file to write"),
        ("OFFRAMP_LOG", "verbose", "but it takes a level"),
    ] {
        let said = Sandbox::with(&[]).set(variable, value).run_program();
        assert_has(&said, &format!("offramp: {variable} is `{value}`, {advice}"));
        assert_eq!(said.lines().count(), 1);
    }
}

#[test]
fn the_log_takes_a_level_or_a_filter() {
    program::define(|| Device::host()?.queue()?.upload(&[1u8]).map(drop));
    let log = |filter| Sandbox::with(&[]).set("OFFRAMP_LOG", filter).run_program();
    assert_eq!(log("off") + &log("warn"), "");
    let (debug, calls) = (log("DEBUG"), log("warn, offramp::api=trace"));
    assert!(debug.contains("opened") && !debug.contains("Device::queue"), "{debug}");
    assert!(calls.contains("Device::queue") && !calls.contains("opened"), "{calls}");
    assert_has(&log("offramp::device"), "copy host to device");
}

//! Holds a running command to its limits by looking at its processes and its files.
//!
//! An address-space limit would crash Node, a process limit does not bind root, and most users cannot make a cgroup.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{fmt, io};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use walkdir::WalkDir;

use super::SandboxSettings;
use crate::Observer;

const LOOK_EVERY: Duration = Duration::from_millis(50);
const BLOCK_BYTES: u64 = 4096;

#[derive(PartialEq)]
pub enum Ending {
    Exited(i32),
    /// The setting under [sandbox], and its value.
    PastLimit(&'static str, String),
    Cancelled,
}

impl fmt::Display for Ending {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exited(code) => write!(formatter, "it ended with exit code {code}"),
            Self::PastLimit(key, value) => {
                write!(formatter, "it was stopped at the limit of {value}, which is `{key}` under [sandbox]")
            }
            Self::Cancelled => formatter.write_str("it was cancelled"),
        }
    }
}

pub struct Watch<'a> {
    pub limits: &'a SandboxSettings,
    pub directories: [&'a Path; 2],
    pub log: &'a File,
    pub observer: &'a dyn Observer,
}

impl Watch<'_> {
    /// Runs `command`, which leads a process group, and leaves none of its processes running.
    pub fn run(&self, mut command: Command) -> io::Result<Ending> {
        let child = &mut command.spawn()?;
        let (limits, root, started) = (self.limits, Pid::from_child(child), Instant::now());
        let mut next_count = started + Duration::from_millis(500);
        let ending = loop {
            let status = child.try_wait()?;
            let family = if status.is_some() { Vec::new() } else { family_of(child.id()) };
            let is_counted = status.is_some() || Instant::now() >= next_count;
            let disk = is_counted.then(|| {
                let counting = Instant::now();
                let bytes =
                    self.directories.iter().map(|it| bytes_in(it)).fold(bytes_unlinked(&family), u64::saturating_add);
                // Counting a large tree is slow, so it is given at most a fifth of the time.
                next_count = Instant::now() + (4 * counting.elapsed()).max(Duration::from_millis(500));
                bytes
            });
            let breaches = [
                (
                    status.is_none() && started.elapsed() > limits.timeout,
                    "timeout",
                    humantime_serde::re::humantime::format_duration(limits.timeout).to_string(),
                ),
                (family.len() > limits.processes, "processes", format!("{} processes", limits.processes)),
                (
                    family.iter().map(|it| it.bytes).sum::<u64>() > limits.memory.as_u64(),
                    "memory",
                    limits.memory.to_string(),
                ),
                (self.log.metadata()?.len() > limits.output.as_u64(), "output", limits.output.to_string()),
                (disk >= Some(limits.disk.as_u64()), "disk", limits.disk.to_string()),
            ];
            if let Some((_, key, value)) = breaches.into_iter().find(|breach| breach.0) {
                break Ending::PastLimit(key, value);
            }
            match status {
                Some(status) => break Ending::Exited(status.code().unwrap_or(-1)),
                None if self.observer.is_cancelled() => break Ending::Cancelled,
                None => std::thread::sleep(LOOK_EVERY),
            }
        };
        let running = if child.try_wait()?.is_none() { family_of(child.id()) } else { Vec::new() };
        // Bubblewrap's child is the sandbox's init, and bubblewrap itself ends once the sandbox is empty.
        let doomed = running.iter().skip(1).take(if limits.enabled { 1 } else { usize::MAX });
        doomed.filter_map(|it| Pid::from_raw(it.id as i32)).for_each(|pid| _ = kill_process(pid, Signal::KILL));
        if !limits.enabled || running.len() == 1 {
            let _ = kill_process_group(root, Signal::KILL);
        }
        child.wait()?;
        Ok(ending)
    }
}

struct Process {
    id: u32,
    bytes: u64,
}

/// `root` and its descendants, parents first.
fn family_of(root: u32) -> Vec<Process> {
    let mut children: HashMap<u32, Vec<u32>> = HashMap::new();
    for id in
        fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(|it| it.file_name().to_str()?.parse().ok())
    {
        let stat = read_proc(id, "stat");
        if let Some(parent) = stat.rsplit(')').next().and_then(|rest| rest.split_whitespace().nth(1)?.parse().ok()) {
            children.entry(parent).or_default().push(id);
        }
    }
    let mut family = vec![root];
    for index in 0.. {
        let Some(&parent) = family.get(index) else { break };
        family.extend(children.remove(&parent).unwrap_or_default());
    }
    let bytes = |id: u32| {
        let status = read_proc(id, "status");
        let lines =
            status.lines().filter(|line| ["RssAnon:", "RssShmem:", "VmSwap:"].iter().any(|key| line.starts_with(key)));
        lines.filter_map(|line| line.split_whitespace().nth(1)?.parse::<u64>().ok()).sum::<u64>() * 1024
    };
    family.into_iter().map(|id| Process { id, bytes: bytes(id) }).collect()
}

/// A process chooses its own name, which need not be text.
fn read_proc(id: u32, file: &str) -> String {
    String::from_utf8_lossy(&fs::read(format!("/proc/{id}/{file}")).unwrap_or_default()).into_owned()
}

/// A directory that has been made unreadable could hide anything.
pub(crate) fn bytes_in(directory: &Path) -> u64 {
    let size = |entry: walkdir::Result<walkdir::DirEntry>| match entry.and_then(|it| it.metadata()) {
        Ok(metadata) => (metadata.blocks() * 512 / metadata.nlink().max(1)).max(BLOCK_BYTES),
        Err(error) if error.io_error().is_some_and(|it| it.kind() == io::ErrorKind::PermissionDenied) => u64::MAX,
        Err(_) => 0,
    };
    WalkDir::new(directory).into_iter().map(size).fold(0, u64::saturating_add)
}

/// Files that are open but have no name.
fn bytes_unlinked(family: &[Process]) -> u64 {
    let open = family.iter().filter_map(|it| fs::read_dir(format!("/proc/{}/fd", it.id)).ok()).flatten().flatten();
    let files = open.filter_map(|it| fs::metadata(it.path()).ok()).filter(|it| it.is_file() && it.nlink() == 0);
    let mut seen = HashSet::new();
    files.filter(|it| seen.insert((it.dev(), it.ino()))).map(|it| it.blocks() * 512).sum()
}

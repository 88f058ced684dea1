//! Process 1 inside the sandbox. It sets limits, relays a local port to the proxy's socket, and reaps orphans.

use std::process::Command;

use anyhow::{Context, Result};
use rustix::process::{Pid, Resource, Rlimit, WaitOptions, getrlimit, setrlimit, wait};

pub const INIT_COMMAND: &str = "sandbox-init";
/// The kernel counts threads against its limit, and Node starts about a dozen.
const THREADS_PER_PROCESS: u64 = 16;

/// Lowers the priority of this thread, and of whatever it starts.
pub fn lower_priority() {
    if cfg!(target_os = "linux") {
        let _ = rustix::process::nice(10);
    }
}

/// Runs `words` and returns its exit code.
pub fn run_as_init(processes: u64, disk: u64, words: &[String]) -> Result<u8> {
    for (resource, limit) in
        [(Resource::Nproc, processes.saturating_mul(THREADS_PER_PROCESS)), (Resource::Fsize, disk), (Resource::Core, 0)]
    {
        let limit = Some(getrlimit(resource).maximum.map_or(limit, |maximum| maximum.min(limit)));
        setrlimit(resource, Rlimit { current: limit, maximum: limit })?;
    }
    lower_priority();
    // If the machine runs short of memory between two looks at the sandbox, the kernel should pick it first.
    let _ = std::fs::write("/proc/self/oom_score_adj", "1000");
    #[cfg(target_os = "linux")]
    rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable)?;

    crate::network::relay_to_proxy()?;
    let (program, arguments) = words.split_first().context("no command was given")?;
    let child = Pid::from_child(&Command::new(program).args(arguments).spawn()?);
    loop {
        if let Some((_, status)) = wait(WaitOptions::empty())?.filter(|(pid, _)| *pid == child) {
            return Ok(
                status.exit_status().or(status.terminating_signal().map(|signal| 128 + signal)).unwrap_or(1) as u8
            );
        }
    }
}

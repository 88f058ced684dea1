//! Runs repository code where it can see nothing but its own checkout, reach nothing, and use only so much.

mod addresses;
mod bubblewrap;
mod init;
mod proxy;
mod room;
mod toolchains;
mod watch;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Result, bail};
use bytesize::ByteSize;
use serde::{Deserialize, Serialize};

pub use init::{INIT_COMMAND, give_way, run_as_init};
pub use room::{Finished, Room, Step};
pub use watch::Ending;

use self::toolchains::Toolchains;
use crate::Patterns;

const ADVICE: &str = "Install bubblewrap (`apt install bubblewrap`) and allow it user namespaces, as docs/synthesis.md \
    describes. To run repository code with no isolation at all, set `enabled = false` under [sandbox]";

#[derive(Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SandboxSettings {
    pub enabled: bool,
    /// For each install step and each synthesis.
    #[serde(with = "humantime_serde")]
    timeout: Duration,
    memory: ByteSize,
    processes: usize,
    disk: ByteSize,
    output: ByteSize,
    /// The only hosts that installs may reach. None allows every public one.
    allowed_hosts: Option<Patterns>,
    /// The hosts that may have private addresses.
    private_hosts: Patterns,
    read_only: Vec<PathBuf>,
    env: BTreeMap<String, String>,
    /// Variables of cdkfleet's own environment that installs receive.
    install_env: Vec<String>,
}

impl Default for SandboxSettings {
    fn default() -> Self {
        let (allowed_hosts, private_hosts, read_only, env, install_env) = Default::default();
        Self {
            enabled: true,
            timeout: Duration::from_secs(15 * 60),
            memory: ByteSize::gib(4),
            processes: 256,
            disk: ByteSize::gib(10),
            output: ByteSize::mib(32),
            allowed_hosts,
            private_hosts,
            read_only,
            env,
            install_env,
        }
    }
}

pub struct Sandbox {
    settings: SandboxSettings,
    /// Directories that stay out of sight even if they lie in one that is shown.
    hidden: Vec<PathBuf>,
    toolchains: OnceLock<Toolchains>,
    is_proven: OnceLock<()>,
}

impl Sandbox {
    pub fn new(settings: SandboxSettings, hidden: Vec<PathBuf>) -> Self {
        let hidden = hidden.into_iter().chain(std::env::home_dir()).collect();
        Self { settings, hidden, toolchains: OnceLock::new(), is_proven: OnceLock::new() }
    }

    /// Fails, with instructions, unless a command can be run. `scratch` is a directory to use and remove.
    pub fn require_working(&self, scratch: &Path) -> Result<()> {
        if self.is_proven.get().is_none() {
            if let Err(error) = self.try_out(scratch, "true") {
                bail!("the sandbox does not work, so no repository code was run ({error:#}). {ADVICE}");
            }
            let _ = self.is_proven.set(());
        }
        Ok(())
    }

    /// What a script prints in an empty sandbox.
    pub fn try_out(&self, scratch: &Path, script: &str) -> Result<String> {
        let room = Room::new(self, scratch, &scratch.join("cache"))?;
        let finished =
            room.run(&Step { directory: ".".to_owned(), script: script.to_owned(), ..Step::default() }, &())?;
        match finished.ending {
            Ending::Exited(0) => Ok(finished.log.trim().to_owned()),
            ending => bail!("{ending}: {}", finished.log.trim()),
        }
    }

    /// Runs an asset's command in a copy of `assembly`, and moves the file whose path it prints to `target`.
    pub fn produce(&self, scratch: &Path, assembly: &Path, words: &[String], target: &Path) -> Result<()> {
        self.require_working(scratch)?;
        let room = Room::new(self, scratch, &scratch.join("cache"))?;
        crate::files::copy_sources(assembly, &room.outside("repo"), &[], true)?;
        let command: Vec<String> = words.iter().map(|it| format!("'{}'", it.replace('\'', r"'\''"))).collect();
        let script = format!(r#"file=$({}) && cp -- "$file" "$CDKFLEET_OUT/asset""#, command.join(" "));
        let env = vec![("CDKFLEET_OUT".to_owned(), room.inside("out").display().to_string())];
        let finished = room.run(&Step { directory: ".".to_owned(), script, env, is_online: false }, &())?;
        let made = room.outside("out").join("asset");
        if finished.ending != Ending::Exited(0) || !made.symlink_metadata().is_ok_and(|it| it.is_file()) {
            bail!("the asset's command gave no file; {}: {}", finished.ending, finished.log.trim());
        }
        Ok(std::fs::rename(made, target)?)
    }

    fn toolchains(&self) -> &Toolchains {
        self.toolchains.get_or_init(|| Toolchains::find(&self.settings))
    }
}

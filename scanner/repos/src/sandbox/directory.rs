//! The directories in which one workspace is installed and synthesized, and the commands that run there.

use std::fs::{self, Permissions};
use std::io::{Read, Seek, SeekFrom};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};

use super::watch::{Ending, Watch, bytes_in};
use super::{Sandbox, bubblewrap};
use crate::network::{Connection, Refusal};
use crate::{Observer, remove_tree, without_secrets};

/// Each directory of a room, and where the sandbox sees it.
const WRITABLE: [(&str, &str); 5] =
    [("repo", "/repo"), ("out", "/out"), ("home", "/home/build"), ("tmp", "/tmp"), ("shm", "/dev/shm")];
const GIVEN: (&str, &str) = ("given", "/run/given");
const ETC: [(&str, &str); 3] = [
    ("/etc/passwd", "build:x:1000:1000::/home/build:/bin/sh\n"),
    ("/etc/group", "build:x:1000:\n"),
    ("/etc/hosts", "127.0.0.1 localhost sandbox\n"),
];
const LOG_TAIL_BYTES: u64 = 128 << 10;

#[derive(Clone, Debug, Default, PartialEq, serde::Serialize)]
pub struct Step {
    /// Relative to the repository.
    pub directory: String,
    pub script: String,
    pub env: Vec<(String, String)>,
    /// Directories of toolchains, which come before the machine's default ones on `PATH`.
    pub path: Vec<PathBuf>,
    /// Whether it may download through the proxy.
    pub is_online: bool,
}

pub struct Finished {
    pub ending: Ending,
    /// The end of what it printed.
    pub log: String,
    /// Why the proxy refused each host that it did.
    pub refusals: Vec<Refusal>,
}

/// Removed when it is dropped. Once repository code has run in it, nothing in its directories can be trusted.
pub struct SandboxDir<'a> {
    pub(super) sandbox: &'a Sandbox,
    directory: PathBuf,
    /// Downloads that outlast the room. Each repository has its own.
    cache: PathBuf,
}

impl<'a> SandboxDir<'a> {
    pub fn new(sandbox: &'a Sandbox, directory: &Path, cache: &Path) -> Result<Self> {
        remove_tree(directory)?;
        if bytes_in(cache) > sandbox.settings.disk.as_u64() / 2 {
            remove_tree(cache)?;
        }
        let room = Self { sandbox, directory: directory.to_owned(), cache: cache.to_owned() };
        WRITABLE.iter().chain([&GIVEN]).try_for_each(|(name, _)| fs::create_dir_all(room.outside(name)))?;
        fs::create_dir_all(cache)?;
        ETC.iter().try_for_each(|(path, text)| room.give(&path["/etc/".len()..], text).map(drop))?;
        Ok(room)
    }

    /// One of the room's directories, as this process sees it.
    pub fn outside(&self, name: &str) -> PathBuf {
        self.directory.join(name)
    }

    /// The same, as commands see it.
    pub fn inside(&self, name: &str) -> PathBuf {
        let mount = WRITABLE.iter().chain(&[GIVEN, ("cache", "/cache")]).find(|(own, _)| *own == name);
        match mount.filter(|_| self.sandbox.settings.enabled) {
            Some((_, path)) => path.into(),
            None if name == "cache" => self.cache.clone(),
            None => self.outside(name),
        }
    }

    /// Hands commands a file that they can read and run but not change, and returns their path to it.
    pub fn give(&self, name: &str, text: &str) -> Result<String> {
        let file = self.outside(GIVEN.0).join(name);
        fs::write(&file, text)?;
        fs::set_permissions(file, Permissions::from_mode(0o755))?;
        Ok(self.inside(GIVEN.0).join(name).display().to_string())
    }

    pub fn run(&self, step: &Step, observer: &dyn Observer) -> Result<Finished> {
        let settings = &self.sandbox.settings;
        let connection = step.is_online.then(|| self.sandbox.network.connect(&self.directory)).transpose()?;
        let mut command = self.shell(step, connection.as_ref())?;
        let env = super::environment::environment(self.sandbox.toolchains(), settings, step, |name| self.inside(name))?;
        command.env_clear().envs(connection.iter().flat_map(Connection::environment)).envs(env);
        let mut log = tempfile::tempfile_in(&self.directory)?;
        command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log.try_clone()?).process_group(0);
        let watch = Watch { limits: settings, directories: [&self.directory, &self.cache], log: &log, observer };
        let ending = watch.run(command).context("cannot run a shell")?;

        let mut tail = Vec::new();
        log.seek(SeekFrom::Start(log.metadata()?.len().saturating_sub(LOG_TAIL_BYTES)))?;
        log.take(LOG_TAIL_BYTES).read_to_end(&mut tail)?;
        let text = without_secrets(&String::from_utf8_lossy(&tail));
        Ok(match connection {
            Some(connection) => {
                Finished { ending, log: connection.hide_secrets(text), refusals: connection.refusals() }
            }
            None => Finished { ending, log: text, refusals: Vec::new() },
        })
    }

    fn shell(&self, step: &Step, connection: Option<&Connection>) -> Result<Command> {
        let directory = self.inside("repo").join(&step.directory);
        let mut command;
        if self.sandbox.settings.enabled {
            let writable = WRITABLE.iter().map(|&(name, path)| (self.outside(name), path));
            let writable: Vec<_> = writable.chain([(self.cache.clone(), "/cache")]).collect();
            let mut read_only =
                ETC.map(|(path, _)| (self.outside(GIVEN.0).join(&path["/etc/".len()..]), path)).to_vec();
            read_only.push((self.outside(GIVEN.0), GIVEN.1));
            read_only.extend(connection.into_iter().flat_map(Connection::mounts));
            command = bubblewrap::command(self.sandbox, &writable, &read_only, &directory)?;
            command.arg("/bin/sh");
        } else {
            command = Command::new("/bin/sh");
            command.current_dir(directory);
        }
        command.args(["-c", &step.script]);
        Ok(command)
    }
}

impl Drop for SandboxDir<'_> {
    fn drop(&mut self) {
        let _ = remove_tree(&self.directory);
    }
}

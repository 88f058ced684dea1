//! The directories in which one workspace is installed and synthesized, and the commands that run there.

use std::fs::{self, Permissions};
use std::io::{Read, Seek, SeekFrom};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};

use super::init::{PROXY_ADDRESS, PROXY_SOCKET};
use super::proxy::{self, Proxy};
use super::watch::{Ending, Watch, bytes_in};
use super::{Sandbox, bubblewrap};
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

#[derive(Clone, Default, PartialEq)]
pub struct Step {
    /// Relative to the repository.
    pub directory: String,
    pub script: String,
    pub env: Vec<(String, String)>,
    /// Whether it may download through the proxy.
    pub is_online: bool,
}

pub struct Finished {
    pub ending: Ending,
    /// The end of what it printed.
    pub log: String,
    /// Why the proxy refused each host that it did.
    pub refusals: Vec<String>,
}

/// Removed when it is dropped. Once repository code has run in it, nothing in its directories can be trusted.
pub struct Room<'a> {
    sandbox: &'a Sandbox,
    directory: PathBuf,
    /// Downloads that outlast the room. Each repository has its own.
    cache: PathBuf,
}

impl<'a> Room<'a> {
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
        let proxy = (step.is_online && settings.enabled).then(|| {
            let settings = settings.clone();
            Proxy::start(&self.directory, "proxy.sock", Box::new(move |host, port| proxy::admit(&settings, host, port)))
        });
        let proxy = proxy.transpose()?;
        let secrets = settings.install_env.iter().filter_map(|name| Some((name, std::env::var(name).ok()?)));
        let secrets: Vec<(&String, String)> = secrets.filter(|(_, value)| !value.is_empty()).collect();

        let mut command = self.shell(step, proxy.is_some())?;
        command.env_clear().envs(self.environment(step, proxy.is_some())?);
        command.envs(secrets.iter().filter(|_| step.is_online).cloned());
        let mut log = tempfile::tempfile_in(&self.directory)?;
        command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log.try_clone()?).process_group(0);
        let watch = Watch { limits: settings, directories: [&self.directory, &self.cache], log: &log, observer };
        let ending = watch.until_done(&mut command.spawn().context("cannot start a shell")?)?;

        let mut tail = Vec::new();
        log.seek(SeekFrom::Start(log.metadata()?.len().saturating_sub(LOG_TAIL_BYTES)))?;
        log.take(LOG_TAIL_BYTES).read_to_end(&mut tail)?;
        let text = without_secrets(&String::from_utf8_lossy(&tail));
        let log = secrets.iter().fold(text, |text, (_, secret)| text.replace(secret, "***"));
        Ok(Finished { ending, log, refusals: proxy.map(|proxy| proxy.refusals()).unwrap_or_default() })
    }

    fn shell(&self, step: &Step, has_proxy: bool) -> Result<Command> {
        let directory = self.inside("repo").join(&step.directory);
        let mut command;
        if self.sandbox.settings.enabled {
            let writable = WRITABLE.iter().map(|&(name, path)| (self.outside(name), path));
            let writable: Vec<_> = writable.chain([(self.cache.clone(), "/cache")]).collect();
            let mut read_only =
                ETC.map(|(path, _)| (self.outside(GIVEN.0).join(&path["/etc/".len()..]), path)).to_vec();
            read_only.push((self.outside(GIVEN.0), GIVEN.1));
            read_only.extend(has_proxy.then(|| (self.outside("proxy.sock"), PROXY_SOCKET)));
            command = bubblewrap::command(self.sandbox, &writable, &read_only, &directory)?;
            command.arg("/bin/sh");
        } else {
            command = Command::new("/bin/sh");
            command.current_dir(directory);
        }
        command.args(["-c", &step.script]);
        Ok(command)
    }

    /// Later entries replace earlier ones.
    fn environment(&self, step: &Step, has_proxy: bool) -> Result<Vec<(String, String)>> {
        let (toolchains, home) = (self.sandbox.toolchains(), self.inside("home"));
        let installed = ["venv/bin", "tools/node_modules/.bin", "tools/bin"].map(|it| home.join(it));
        let packages =
            Path::new(&step.directory).ancestors().map(|it| self.inside("repo").join(it).join("node_modules/.bin"));
        // A package's programs must not stand in for the tools that install it.
        let packages = packages.filter(|it| !step.is_online && !it.to_string_lossy().contains(':'));
        let path = std::env::join_paths(installed.into_iter().chain(packages).chain(toolchains.path.iter().cloned()))?;

        let directories = [
            ("UV_PROJECT_ENVIRONMENT", home.join("venv")),
            ("HOME", home),
            ("TMPDIR", self.inside("tmp")),
            ("XDG_CACHE_HOME", self.inside("cache")),
        ];
        let caches = ["npm_config_cache", "YARN_GLOBAL_FOLDER", "GOMODCACHE", "NUGET_PACKAGES"];
        let caches = caches.map(|name| (name, self.inside("cache").join(name.to_lowercase())));
        let mut env: Vec<(String, String)> = directories
            .into_iter()
            .chain(caches)
            .map(|(name, it)| (name.to_owned(), it.display().to_string()))
            .collect();
        let mut set = |pairs: &str| {
            let pairs = pairs.split_whitespace().filter_map(|pair| pair.split_once('='));
            env.extend(pairs.map(|(name, value)| (name.to_owned(), value.to_owned())));
        };
        set(
            "USER=build LANG=C.UTF-8 CI=true NO_COLOR=1 AWS_EC2_METADATA_DISABLED=true CDK_DISABLE_CLI_TELEMETRY=true \
             npm_config_update_notifier=false npm_config_audit=false npm_config_fund=false PIP_DISABLE_PIP_VERSION_CHECK=1 \
             UV_NATIVE_TLS=1 UV_LINK_MODE=copy COREPACK_ENABLE_STRICT=0 YARN_ENABLE_TELEMETRY=0 DOTNET_CLI_TELEMETRY_OPTOUT=1",
        );
        if !step.is_online {
            // Otherwise these tools wait for a network, some of them for minutes.
            set(
                "npm_config_offline=true npm_config_yes=false UV_OFFLINE=1 UV_NO_SYNC=1 PIP_NO_INDEX=1 YARN_ENABLE_NETWORK=0",
            );
        }
        if let Some((host, port)) = PROXY_ADDRESS.split_once(':').filter(|_| has_proxy) {
            for name in
                ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy", "YARN_HTTP_PROXY", "YARN_HTTPS_PROXY"]
            {
                set(&format!("{name}=http://{PROXY_ADDRESS}"));
            }
            let java =
                ["http", "https"].map(|scheme| format!("-D{scheme}.proxyHost={host} -D{scheme}.proxyPort={port}"));
            env.push(("JAVA_TOOL_OPTIONS".to_owned(), java.join(" ")));
        }
        env.extend(toolchains.env.clone().into_iter().chain(self.sandbox.settings.env.clone()));
        env.push(("PATH".to_owned(), path.to_string_lossy().into_owned()));
        env.extend(step.env.iter().cloned());
        Ok(env)
    }
}

impl Drop for Room<'_> {
    fn drop(&mut self) {
        let _ = remove_tree(&self.directory);
    }
}

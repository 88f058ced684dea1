//! What installs may reach, and how.

mod addresses;
mod proxy;

use std::collections::BTreeMap;
use std::net::TcpListener;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use anyhow::Result;
use cdkfleet_audit::{Cause, CauseKind};

use self::proxy::{Proxy, splice};
use crate::SandboxSettings;

const PROXY_ADDRESS: &str = "127.0.0.1:3128";
/// Present only while installing.
const PROXY_SOCKET: &str = "/run/proxy.sock";

pub struct Network {
    settings: SandboxSettings,
}

/// The way out of the sandbox for one install step. It closes when it is dropped.
pub struct Connection {
    proxy: Option<Proxy>,
    socket: PathBuf,
    secrets: Vec<(String, String)>,
}

/// A request that the proxy did not serve.
#[derive(Clone, Debug)]
pub struct Refusal {
    /// Its subject is the host.
    pub cause: Cause,
    /// What happened, and what would allow it.
    pub message: String,
}

impl Network {
    pub fn new(settings: SandboxSettings) -> Self {
        Self { settings }
    }

    /// `directory` is the sandbox's own, which commands cannot see.
    pub(crate) fn connect(&self, directory: &Path) -> Result<Connection> {
        let settings = self.settings.clone();
        let admit = Box::new(move |host: &str, port| proxy::admit(&settings, host, port));
        let proxy = self.settings.enabled.then(|| Proxy::start(directory, "proxy.sock", admit)).transpose()?;
        let secrets =
            self.settings.install_env.iter().filter_map(|name| Some((name.clone(), std::env::var(name).ok()?)));
        let secrets = secrets.filter(|(_, value)| !value.is_empty()).collect();
        Ok(Connection { proxy, socket: directory.join("proxy.sock"), secrets })
    }
}

impl Connection {
    /// Each path outside, and where the sandbox sees it read-only.
    pub(crate) fn mounts(&self) -> Vec<(PathBuf, &'static str)> {
        vec![(self.socket.clone(), PROXY_SOCKET)]
    }

    pub(crate) fn environment(&self) -> Vec<(String, String)> {
        let mut env: Vec<(String, String)> = registries().into_iter().chain(self.secrets.clone()).collect();
        if let Some((host, port)) = PROXY_ADDRESS.split_once(':').filter(|_| self.proxy.is_some()) {
            for name in
                ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy", "YARN_HTTP_PROXY", "YARN_HTTPS_PROXY"]
            {
                env.push((name.to_owned(), format!("http://{PROXY_ADDRESS}")));
            }
            let java =
                ["http", "https"].map(|scheme| format!("-D{scheme}.proxyHost={host} -D{scheme}.proxyPort={port}"));
            env.push(("JAVA_TOOL_OPTIONS".to_owned(), java.join(" ")));
        }
        env
    }

    pub(crate) fn hide_secrets(&self, log: String) -> String {
        self.secrets.iter().fold(log, |log, (_, secret)| log.replace(secret, "***"))
    }

    pub(crate) fn refusals(&self) -> Vec<Refusal> {
        let messages = self.proxy.iter().flat_map(Proxy::refusals);
        let refusal = |message: String| {
            let is_unreachable = message.ends_with("cannot be resolved");
            let kind = if is_unreachable { CauseKind::NetworkTrouble } else { CauseKind::HostRefused };
            Refusal { cause: Cause::about(kind, message.split(' ').next().unwrap_or_default()), message }
        };
        messages.map(refusal).collect()
    }
}

/// Run inside the sandbox: passes connections to a local port on to the proxy's socket, if there is one.
pub(crate) fn relay_to_proxy() -> Result<()> {
    if Path::new(PROXY_SOCKET).exists() {
        let listener = TcpListener::bind(PROXY_ADDRESS)?;
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                std::thread::spawn(move || UnixStream::connect(PROXY_SOCKET).map(|proxy| splice(&proxy, &client)));
            }
        });
    }
    Ok(())
}

/// The operator's package registries. The files that name them also hold tokens, so only the addresses are passed on.
fn registries() -> BTreeMap<String, String> {
    let home = std::env::home_dir().unwrap_or_default();
    let in_files = |files: &[PathBuf], key: &str| {
        let lines: Vec<String> = files.iter().filter_map(|file| std::fs::read_to_string(file).ok()).collect();
        let mut pairs = lines.iter().flat_map(|text| text.lines()).filter_map(|line| line.split_once('='));
        pairs.find(|(own, _)| own.trim() == key).map(|(_, value)| value.trim().to_owned())
    };
    let in_env = |names: &[&str]| names.iter().find_map(|name| std::env::var(name).ok());
    let npm = in_env(&["npm_config_registry", "NPM_CONFIG_REGISTRY"])
        .or_else(|| in_files(&[home.join(".npmrc")], "registry"));
    let pip_files = [home.join(".config/pip/pip.conf"), home.join(".pip/pip.conf"), "/etc/pip.conf".into()];
    let pip = in_env(&["PIP_INDEX_URL", "UV_DEFAULT_INDEX"]).or_else(|| in_files(&pip_files, "index-url"));
    let settings = [
        ("npm_config_registry", &npm),
        ("YARN_NPM_REGISTRY_SERVER", &npm),
        ("PIP_INDEX_URL", &pip),
        ("UV_DEFAULT_INDEX", &pip),
        ("GOPROXY", &in_env(&["GOPROXY"])),
    ];
    let has_no_login = |url: &String| crate::without_secrets(url) == *url;
    settings.into_iter().filter_map(|(name, url)| Some((name.to_owned(), url.clone().filter(has_no_login)?))).collect()
}

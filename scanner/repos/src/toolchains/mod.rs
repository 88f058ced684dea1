//! The parts of this machine that repository code may read, and the environment that points it at them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::SandboxSettings;

/// Programs and libraries. Not all of /usr, since /usr/src and /usr/local/etc hold people's own files.
const SYSTEM: &str = "/bin /sbin /lib /lib32 /lib64 /usr/bin /usr/sbin /usr/lib /usr/lib32 /usr/lib64 /usr/libexec \
    /usr/include /usr/share /usr/local/bin /usr/local/lib /usr/local/lib64 /usr/local/include /usr/local/share /usr/local/go \
    /etc/alternatives /etc/ld.so.cache /etc/ssl/certs /etc/ssl/openssl.cnf /etc/ca-certificates /etc/pki/ca-trust \
    /etc/pki/tls/certs /etc/crypto-policies /etc/maven/m2.conf /etc/maven/logging /etc/os-release";
const CERTIFICATE_VARIABLES: [&str; 6] =
    ["SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "PIP_CERT", "GIT_SSL_CAINFO"];

pub struct Toolchains {
    pub visible: Vec<PathBuf>,
    pub path: Vec<PathBuf>,
    pub env: BTreeMap<String, String>,
}

impl Toolchains {
    pub fn find(settings: &SandboxSettings) -> Self {
        let mut visible: Vec<PathBuf> = SYSTEM.split_whitespace().map(PathBuf::from).collect();
        let java = std::fs::read_dir("/etc").into_iter().flatten().flatten();
        visible.extend(java.filter(|it| it.file_name().to_string_lossy().starts_with("java-")).map(|it| it.path()));
        visible.extend(settings.read_only.iter().cloned());
        let mut path: Vec<PathBuf> = settings.env.get("PATH").iter().flat_map(std::env::split_paths).collect();

        // Version managers put shims on PATH, so each runtime is asked where it really is.
        let node = ask("node", "-p", "path.dirname(path.dirname(process.execPath))");
        for prefix in node.into_iter().chain(ask("python3", "-c", "import sys; print(sys.base_prefix)")) {
            visible.extend(["bin", "lib", "include"].map(|part| prefix.join(part)));
            path.extend((prefix != Path::new("/usr")).then(|| prefix.join("bin")));
        }
        if let Some(uv) = which::which("uv").ok().and_then(|uv| uv.canonicalize().ok()) {
            path.extend(
                uv.parent().filter(|it| !visible.iter().any(|shown| it.starts_with(shown))).map(Path::to_owned),
            );
            visible.push(uv);
        }
        let own = std::env::var_os("PATH").unwrap_or_default();
        path.extend(
            std::env::split_paths(&own)
                .filter(|it| !settings.enabled || visible.iter().any(|shown| it.starts_with(shown))),
        );
        path.extend(["/usr/local/bin", "/usr/bin", "/bin"].map(PathBuf::from));

        let mut env = BTreeMap::new();
        for (name, value) in CERTIFICATE_VARIABLES.iter().filter_map(|&name| Some((name, std::env::var(name).ok()?))) {
            visible.push(PathBuf::from(&value));
            env.insert(name.to_owned(), value);
        }
        visible.retain(|it| it.is_absolute() && it.exists());
        visible.sort();
        visible.dedup_by(|inner, outer| inner.starts_with(outer));
        Self { visible, path, env }
    }
}

fn ask(program: &str, flag: &str, script: &str) -> Option<PathBuf> {
    let output = Command::new(program).args([flag, script]).current_dir("/").stdin(Stdio::null()).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().into())
}

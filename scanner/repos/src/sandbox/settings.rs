//! The `[sandbox]` section of the configuration.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use bytesize::ByteSize;
use serde::{Deserialize, Serialize};

use crate::Patterns;

#[derive(Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SandboxSettings {
    pub enabled: bool,
    /// For each install step and each synthesis.
    #[serde(with = "humantime_serde")]
    pub(crate) timeout: Duration,
    pub(crate) memory: ByteSize,
    pub(crate) processes: usize,
    pub(crate) disk: ByteSize,
    pub(crate) output: ByteSize,
    /// The disk that the installs which are kept between scans may take, for all repositories together.
    pub(crate) kept_installs: ByteSize,
    /// The only hosts that installs may reach. None allows every public one.
    pub(crate) allowed_hosts: Option<Patterns>,
    /// The hosts that may have private addresses.
    pub(crate) private_hosts: Patterns,
    pub(crate) read_only: Vec<PathBuf>,
    pub(crate) env: BTreeMap<String, String>,
    /// Variables of cdkfleet's own environment that installs receive.
    pub(crate) install_env: Vec<String>,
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
            kept_installs: ByteSize::gib(20),
            allowed_hosts,
            private_hosts,
            read_only,
            env,
            install_env,
        }
    }
}

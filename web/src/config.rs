//! cdkfleet.toml. It lives with the server, and nothing in a scanned repository can loosen it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use cdkfleet_audit::Options;
use globset::{Glob, GlobSet};
use serde::{Deserialize, Deserializer};
use url::Url;

const DEFAULT_FILE: &str = "cdkfleet.toml";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub checks: Checks,
    pub server: Server,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Checks {
    #[serde(deserialize_with = "globs")]
    pub allowed_destinations: GlobSet,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Server {
    /// The address that people type, when it is not the one that the server listens on.
    pub public_url: Option<Url>,
}

impl Config {
    /// Reads the named file, else the default one unless it belongs to something in `audited`.
    pub fn load(named: Option<&Path>, audited: &[PathBuf]) -> Result<Self> {
        if let Some(file) = named {
            return Self::read(file);
        }
        let default = Path::new(DEFAULT_FILE);
        if !default.exists() {
            return Ok(Self::default());
        }
        let here = std::env::current_dir()?;
        if audited.iter().filter_map(|path| path.canonicalize().ok()).any(|path| here.starts_with(path)) {
            tracing::warn!(
                "{DEFAULT_FILE} is part of what is being checked, so it is ignored; pass --config to trust it"
            );
            return Ok(Self::default());
        }
        Self::read(default)
    }

    pub fn audit_options(&self) -> Options<'_> {
        Options {
            resources: true,
            selection: None,
            allowed_destinations: &self.checks.allowed_destinations,
            has_own_time: &cdkfleet_repos::has_own_time,
        }
    }

    fn read(file: &Path) -> Result<Self> {
        let bytes = std::fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
        toml::from_str(&encoding_rs::UTF_8.decode(&bytes).0).with_context(|| format!("{} is not valid", file.display()))
    }
}

fn globs<'de, D: Deserializer<'de>>(deserializer: D) -> Result<GlobSet, D::Error> {
    let patterns = Vec::<String>::deserialize(deserializer)?;
    let globs: Result<Vec<Glob>, _> = patterns.iter().map(|pattern| Glob::new(pattern.trim())).collect();
    globs.and_then(GlobSet::new).map_err(serde::de::Error::custom)
}

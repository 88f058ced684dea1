//! The variables that every command in the sandbox gets.

use std::path::Path;

use anyhow::Result;

use super::{Room, Step};

impl Room<'_> {
    /// Later entries replace earlier ones.
    pub(super) fn environment(&self, step: &Step) -> Result<Vec<(String, String)>> {
        let (toolchains, home) = (self.sandbox.toolchains(), self.inside("home"));
        let installed = ["venv/bin", "tools/node_modules/.bin", "tools/bin"].map(|it| home.join(it));
        let packages =
            Path::new(&step.directory).ancestors().map(|it| self.inside("repo").join(it).join("node_modules/.bin"));
        // A package's programs must not stand in for the tools that install it.
        let packages = packages.filter(|it| !step.is_online && !it.to_string_lossy().contains(':'));
        let path = std::env::join_paths(
            installed.into_iter().chain(packages).chain(step.path.clone()).chain(toolchains.path.iter().cloned()),
        )?;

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
        env.extend(toolchains.env.clone().into_iter().chain(self.sandbox.settings.env.clone()));
        env.push(("PATH".to_owned(), path.to_string_lossy().into_owned()));
        env.extend(step.env.iter().cloned());
        Ok(env)
    }
}

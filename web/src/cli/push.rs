//! `cdkfleet push`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use cdkfleet_audit::report::printable;
use cdkfleet_repos::{head_of, is_safe_for_secrets, web_client};
use clap::Args;
use url::Url;

use crate::jobs::directories::{Directories, Directory};
use crate::jobs::push::{Receipt, pack};

#[derive(Args)]
pub struct Push {
    /// Each is a repository or an assembly
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,
    /// The server's address
    #[arg(long, value_name = "URL", env = "CDKFLEET_SERVER")]
    server: Url,
    /// The repository's name on the server [default: the directory's]
    #[arg(long, value_name = "NAME")]
    repo: Option<String>,
    /// This machine or pipeline. A push replaces the last one of the same repository and source [default: the host name]
    #[arg(long, value_name = "NAME")]
    source: Option<String>,
}

impl Push {
    pub fn run(self) -> Result<ExitCode> {
        let token = std::env::var("CDKFLEET_TOKEN")
            .context("set CDKFLEET_TOKEN; `cdkfleet token create NAME --only-push` makes one")?;
        ensure!(is_safe_for_secrets(&self.server), "the token is sent only over HTTPS, or to this machine");
        let Directories { found, mut failures } = Directories::name(&self.paths, &[]);
        ensure!(self.repo.is_none() || found.len() <= 1, "--repo names one repository, so give one PATH");
        for directory in found {
            match self.send(&directory, token.trim()) {
                Ok(it) => {
                    println!(
                        "{}: assemblies {}, findings {}, not checked {}",
                        printable(&it.name),
                        it.assemblies,
                        it.findings,
                        it.unchecked
                    );
                    if !it.is_known_repo {
                        eprintln!("warning: the server scans no repository of that name; --repo gives another");
                    }
                }
                Err(error) => failures.push(format!("{}: {error:#}", directory.path.display())),
            }
        }
        ensure!(failures.is_empty(), failures.join("\n"));
        Ok(ExitCode::SUCCESS)
    }

    fn send(&self, directory: &Directory, token: &str) -> Result<Receipt> {
        let source = self.source.clone().unwrap_or(nix::unistd::gethostname()?.to_string_lossy().into_owned());
        let request = web_client(Duration::from_secs(600)).post(self.server.join("/api/v1/push")?.as_str());
        let request = request.query("repo", self.repo.as_ref().unwrap_or(&directory.name)).query("source", source);
        let request = request.query_pairs(head_of(&directory.path).map(|head| ("commit", head.commit)));
        // A refusal then arrives before the upload, and not as a broken connection during it.
        let request = request.header("authorization", format!("Bearer {token}")).header("expect", "100-continue");
        let mut reply = request
            .content_type("application/gzip")
            .send(pack(&directory.path)?)
            .context("the server cannot be reached")?;
        if !reply.status().is_success() {
            let body: serde_json::Value = reply.body_mut().read_json().unwrap_or_default();
            bail!("the server answered {}. {}", reply.status(), body["error"].as_str().unwrap_or_default());
        }
        Ok(reply.body_mut().read_json()?)
    }
}

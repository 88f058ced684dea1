//! `cdkfleet scan`, `report` and `forget`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Result, ensure};
use clap::Args;

use super::Global;
use super::output::{self, Output};
use crate::jobs::scan::scan_directories;

#[derive(Args)]
pub struct Scan {
    /// Each is a repository or an assembly
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    output: Output,
}

#[derive(Args)]
pub struct Report {
    /// Only this repository. Repeatable
    #[arg(long, value_name = "NAME")]
    repo: Vec<String>,
    #[command(flatten)]
    output: Output,
}

#[derive(Args)]
pub struct Forget {
    /// The repository's name, as reports give it
    name: String,
}

impl Scan {
    pub async fn run(self, global: &Global) -> Result<ExitCode> {
        let config = Arc::new(global.config(&self.paths)?);
        let store = global.store().await?;
        let scanned = scan_directories(&store, &config, &self.paths, output::progress(self.paths.len())).await?;
        let report = store.report(Some(&scanned.names), self.output.resources).await?;
        store.close().await;
        self.output.print(&report)?;
        Ok(self.output.exit_code(&report, &scanned.failures, false))
    }
}

impl Report {
    pub async fn run(self, global: &Global) -> Result<ExitCode> {
        let store = global.store().await?;
        let recorded = store.locations().await?;
        for name in &self.repo {
            ensure!(recorded.iter().any(|it| it.name == *name), "no repository named `{name}` is recorded");
        }
        if recorded.is_empty() {
            eprintln!("Nothing is recorded yet. Run `cdkfleet scan PATH` first.");
        }
        let report = store.report(Some(&*self.repo).filter(|names| !names.is_empty()), self.output.resources).await?;
        store.close().await;
        self.output.print(&report)?;
        Ok(self.output.exit_code(&report, &[], false))
    }
}

impl Forget {
    pub async fn run(self, global: &Global) -> Result<ExitCode> {
        let store = global.store().await?;
        let was_recorded = store.forget(&self.name).await?;
        store.close().await;
        ensure!(was_recorded, "no repository named `{}` is recorded", self.name);
        Ok(ExitCode::SUCCESS)
    }
}

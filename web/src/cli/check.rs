//! `cdkfleet check`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use cdkfleet_audit::report::Gate;
use cdkfleet_audit::{Options, RepoAudit, Selection, audit_repository, check_fleet};
use clap::Args;
use rayon::prelude::*;

use super::Global;
use super::output::{self, Output};
use crate::jobs::directories::Directories;

#[derive(Args)]
pub struct Check {
    /// Each is a repository or an assembly
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,
    /// Check only the stacks that match, such as 'Prod/*', and what they depend on. Repeatable
    #[arg(long, value_name = "GLOB")]
    stack: Vec<String>,
    #[command(flatten)]
    output: Output,
}

impl Check {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        let config = global.config(&self.paths)?;
        let selection = (!self.stack.is_empty()).then(|| Selection::new(&self.stack)).transpose()?;
        let options = Options {
            resources: self.output.resources,
            declarations: false,
            selection: selection.as_ref(),
            ..config.audit_options()
        };
        let Directories { found, mut failures } = Directories::name(&self.paths, &[]);
        ensure!(!found.is_empty(), failures.join("\n"));

        let progress = output::progress(found.len(), "repositories");
        let audits: Vec<_> = found
            .par_iter()
            .map(|it| audit_repository(&it.name, &it.path, &options))
            .inspect(|_| progress.inc(1))
            .collect();
        drop(progress);
        let audits = audits.into_iter().zip(&found).map(|(audit, directory)| {
            audit.unwrap_or_else(|error| {
                failures.push(format!("{}: {error}", directory.path.display()));
                RepoAudit::unchecked(&directory.name, ".", format!("the repository cannot be read: {error}"))
            })
        });
        let report = check_fleet(audits.collect());

        selection.iter().try_for_each(Selection::require_matches)?;
        self.output.print(&report)?;
        let code = self.output.exit_code(&report, &failures, report.findings.iter().any(|it| it.gate == Gate::Refuse));
        // The process is about to end, and freeing a large report row by row takes a noticeable time.
        std::mem::forget(report);
        Ok(code)
    }
}

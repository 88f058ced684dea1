//! Checks directories as they are, with no database.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use cdkfleet_audit::report::Report;
use cdkfleet_audit::{Baseline, Options, Ownership, RepoAudit, audit_repository, check_fleet};
use indicatif::ProgressBar;
use rayon::prelude::*;

use super::directories::{Directories, Directory};
use crate::config::Config;

/// Returns the report, and why each repository that could not be read at all could not.
pub fn check(
    config: &Config,
    paths: &[PathBuf],
    options: &Options<'_>,
    baseline: Option<&Baseline>,
    progress: ProgressBar,
) -> Result<(Report, Vec<String>)> {
    let Directories { found, mut failures } = Directories::name(paths, &[]);
    ensure!(!found.is_empty(), failures.join("\n"));
    let audit = |Directory { name, path }: &Directory| {
        let team = config.repos().find(|it| it.path.as_ref() == Some(path)).and_then(|it| it.team.as_deref());
        audit_repository(name, path, options).map(|mut audit| {
            audit.attribute(name, Some(path), Ownership { team, source_link: None });
            audit
        })
    };
    let audits: Vec<_> = found.par_iter().map(audit).inspect(|_| progress.inc(1)).collect();
    let audits = audits.into_iter().zip(&found).map(|(audit, directory)| {
        audit.unwrap_or_else(|error| {
            failures.push(format!("{}: {error}", directory.path.display()));
            RepoAudit::unchecked(&directory.name, ".", format!("the repository cannot be read: {error}"))
        })
    });
    Ok((check_fleet(audits.collect(), baseline), failures))
}

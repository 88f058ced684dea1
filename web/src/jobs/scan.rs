//! Audits directories in parallel and records each in a transaction of its own.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use cdkfleet_audit::audit_repository;
use cdkfleet_audit::report::printable;
use chrono::Utc;
use futures_util::{StreamExt, stream};
use indicatif::ProgressBar;

use super::directories::Directories;
use crate::config::Config;
use crate::store::{Attempt, Location, Store};

pub struct Scanned {
    pub names: Vec<String>,
    pub failures: Vec<String>,
}

pub async fn scan_directories(
    store: &Store,
    config: &Arc<Config>,
    paths: &[PathBuf],
    progress: ProgressBar,
) -> Result<Scanned> {
    let Directories { found, mut failures } = Directories::name(paths, &store.locations().await?)?;
    let names = found.iter().map(|directory| directory.name.clone()).collect();
    let audits = stream::iter(found).map(|directory| {
        let config = config.clone();
        tokio::task::spawn_blocking(move || {
            let started_at = Utc::now();
            let audit = audit_repository(&directory.name, &directory.path, &config.audit_options());
            let repository = Location { name: directory.name, location: directory.path.display().to_string() };
            (Attempt { repository, started_at }, audit)
        })
    });
    // Recording in order of name keeps shared fingerprints the same as `check` gives.
    let mut audits = audits.buffered(2 * rayon::current_num_threads());
    while let Some(audited) = audits.next().await {
        let (attempt, audit) = audited?;
        progress.set_message(printable(&attempt.repository.name));
        let recorded = match audit {
            Ok(audit) => store
                .record_scan(&attempt, audit)
                .await
                .map_err(|error| format!("the results could not be recorded: {error}")),
            Err(error) => Err(format!("the repository cannot be read: {error}")),
        };
        if let Err(cause) = recorded {
            store.record_failure(&attempt, &cause).await?;
            failures.push(format!("{}: {cause}", attempt.repository.location));
        }
        progress.inc(1);
    }
    store.judge_fleet().await?;
    Ok(Scanned { names, failures })
}

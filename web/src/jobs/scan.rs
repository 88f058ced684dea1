//! Scans one repository, and records it wholly or not at all.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context as _, Result};
use cdkfleet_repos::{Failure, FailureKind, Observer, remove_tree};
use chrono::Utc;
pub use inspect::only_loads;
use tokio::task::spawn_blocking;

use super::Context;
use super::inspect::{self, Built};
use crate::config::Repo;
use crate::store::queue::Lock;
use crate::store::{Attempt, Finished, Location};

/// One scan's link to whoever waits for it.
pub struct ScanProgress {
    on_activity: Box<dyn Fn(&str) + Send + Sync>,
    is_cancelled: AtomicBool,
}

/// A scan that has yet to be recorded.
pub struct Prepared {
    pub(super) attempt: Attempt,
    pub(super) found: Result<Found>,
}

pub(super) enum Found {
    /// The inputs, which are those of the recorded results.
    Nothing(String),
    Loaded(Box<Finished>),
    /// With the failures that a later try may not have.
    Built(Box<Finished>, Vec<Failure>, Lock),
}

/// Why a scan did not do its whole job.
pub struct ScanFailure {
    pub cause: String,
    pub kind: FailureKind,
    pub is_total: bool,
}

impl ScanProgress {
    pub fn new(on_activity: impl Fn(&str) + Send + Sync + 'static) -> Arc<Self> {
        Arc::new(Self { on_activity: Box::new(on_activity), is_cancelled: AtomicBool::new(false) })
    }

    pub fn cancel(&self) {
        self.is_cancelled.store(true, Ordering::Relaxed);
    }
}

impl Observer for ScanProgress {
    fn report(&self, activity: &str) {
        (self.on_activity)(activity);
    }

    fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(Ordering::Relaxed)
    }
}

pub fn attempt(repo: &Repo) -> Attempt {
    Attempt { repository: Location { name: repo.name.clone(), location: repo.location() }, started_at: Utc::now() }
}

pub async fn prepare(context: Arc<Context>, repo: Repo, force: bool, progress: Arc<ScanProgress>) -> Prepared {
    let attempt = attempt(&repo);
    Prepared { found: find(context, Arc::new(repo), attempt.clone(), force, progress).await, attempt }
}

async fn find(
    context: Arc<Context>,
    repo: Arc<Repo>,
    attempt: Attempt,
    force: bool,
    progress: Arc<ScanProgress>,
) -> Result<Found> {
    let (shared, own, same) = (context.clone(), repo.clone(), attempt.clone());
    let loaded = spawn_blocking(move || match only_loads(&own) {
        Some(path) => rayon::scope(|_| Ok(Ok(Finished::new(same, inspect::load(&shared, &own, path)?)?))),
        None => inspect::state(&shared, &own).map(Err),
    });
    let state = match loaded.await?? {
        Ok(finished) => return Ok(Found::Loaded(Box::new(finished))),
        Err(state) => state,
    };
    let is_current =
        async || anyhow::Ok(!force && context.store.inputs(&repo.name).await?.as_ref() == Some(&state.inputs));
    if is_current().await? {
        return Ok(Found::Nothing(state.inputs));
    }
    progress.report("waiting for its turn");
    let lock = context.store.lock(&repo.name).await?;
    if is_current().await? {
        return Ok(Found::Nothing(state.inputs));
    }
    let (_slot, shared) = (context.slots.acquire().await?, context.clone());
    let built = spawn_blocking(move || {
        let Built { results, troubles } = inspect::build(&shared, &repo, &state, force, &*progress)?;
        Ok(Found::Built(Box::new(Finished::new(attempt, results)?), troubles, lock))
    });
    built.await?
}

/// `judge_fleet` must follow.
pub async fn record(context: &Context, Prepared { attempt, found }: Prepared) -> Result<Option<ScanFailure>> {
    let store = &context.store;
    let save = async |finished: Box<Finished>| {
        store
            .record_scans(vec![*finished], context.config.rule_set())
            .await
            .context("the results could not be recorded")
    };
    let troubles = match found {
        Ok(Found::Nothing(inputs)) => return Ok(store.record_skip(&attempt, &inputs).await.map(|()| None)?),
        Ok(Found::Loaded(finished)) => save(finished).await.map(|()| Vec::new()),
        Ok(Found::Built(finished, troubles, _lock)) => save(finished).await.map(|()| troubles),
        Err(error) => Err(error),
    };
    match troubles {
        Ok(troubles) => {
            let worst = troubles
                .into_iter()
                .max_by_key(|it| (it.kind == FailureKind::NoSandbox, it.kind == FailureKind::Transient));
            Ok(worst.map(|it| ScanFailure { cause: it.message, kind: it.kind, is_total: false }))
        }
        Err(error) => {
            let cause = format!("{error:#}");
            store.record_failure(&attempt, &cause).await?;
            Ok(Some(ScanFailure { cause, kind: FailureKind::Transient, is_total: true }))
        }
    }
}

/// Removes a repository's record and this machine's files for it, and says whether there was one.
pub async fn forget(context: &Context, actor: &str, name: &str) -> Result<bool> {
    let _lock = context.store.lock(name).await?;
    remove_tree(&inspect::home_of(context, name)?)?;
    Ok(context.store.forget(actor, name).await?)
}

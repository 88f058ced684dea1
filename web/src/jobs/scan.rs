//! Scans repositories, and records each in a transaction of its own.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use cdkfleet_audit::report::printable;
use cdkfleet_repos::{Observer, Outlook, remove_tree};
use chrono::Utc;
use futures_util::{Stream, StreamExt, stream};
use indicatif::ProgressBar;
use tokio::task::{JoinError, spawn_blocking};

use super::inspect::{self, Built};
use super::{Context, webhooks};
use crate::config::Repo;
use crate::store::queue::Lock;
use crate::store::{Attempt, Location};

pub use inspect::only_loads;

/// One scan's link to whoever waits for it.
pub struct Follower {
    on_activity: Box<dyn Fn(&str) + Send + Sync>,
    is_cancelled: AtomicBool,
}

/// A scan that has yet to be recorded.
pub struct Prepared {
    attempt: Attempt,
    found: Result<Found>,
}

enum Found {
    /// The inputs, which are those of the recorded results.
    Nothing(String),
    Results(Box<Built>, Option<Lock>),
}

/// Why a scan did not do its whole job.
pub struct Shortfall {
    pub cause: String,
    pub outlook: Outlook,
    pub is_total: bool,
}

impl Follower {
    pub fn new(on_activity: impl Fn(&str) + Send + Sync + 'static) -> Arc<Self> {
        Arc::new(Self { on_activity: Box::new(on_activity), is_cancelled: AtomicBool::new(false) })
    }

    pub fn cancel(&self) {
        self.is_cancelled.store(true, Ordering::Relaxed);
    }
}

impl Observer for Follower {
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

/// Scans in this process, and returns what could not be done at all.
pub async fn scan_all(
    context: &Arc<Context>,
    repos: Vec<Repo>,
    force: bool,
    progress: ProgressBar,
) -> Result<Vec<String>> {
    context.store.note_scanning(&repos.iter().map(|it| it.name.clone()).collect::<Vec<_>>()).await?;
    let _embargo = webhooks::embargo(context).await?;
    let start = |repo: Repo| {
        let (bar, name) = (progress.clone(), repo.name.clone());
        let follower = Follower::new(move |activity| bar.set_message(printable(&format!("{name}: {activity}"))));
        tokio::spawn(prepare(context.clone(), repo, force, follower))
    };
    let width = (2 * rayon::current_num_threads()).max(2 * context.config.jobs.concurrency.get());
    let (clones, directories): (Vec<Repo>, Vec<Repo>) = repos.into_iter().partition(|it| it.url.is_some());
    // Recording directories in order of name keeps shared fingerprints the same as `check` gives.
    let mut failures = record_all(context, stream::iter(directories).map(start).buffered(width), &progress).await?;
    failures.extend(record_all(context, stream::iter(clones).map(start).buffer_unordered(width), &progress).await?);
    context.store.judge_fleet().await?;
    Ok(failures)
}

async fn record_all(
    context: &Context,
    mut scans: impl Stream<Item = Result<Prepared, JoinError>> + Unpin,
    progress: &ProgressBar,
) -> Result<Vec<String>> {
    let mut failures = Vec::new();
    while let Some(prepared) = scans.next().await.transpose()? {
        let location = prepared.attempt.repository.location.clone();
        progress.set_message(printable(&prepared.attempt.repository.name));
        let shortfall = record(context, prepared).await?.filter(|it| it.is_total || it.outlook == Outlook::Refused);
        failures.extend(shortfall.map(|it| format!("{location}: {}", it.cause)));
        progress.inc(1);
    }
    Ok(failures)
}

pub async fn prepare(context: Arc<Context>, repo: Repo, force: bool, follower: Arc<Follower>) -> Prepared {
    Prepared { attempt: attempt(&repo), found: find(context, Arc::new(repo), force, follower).await }
}

async fn find(context: Arc<Context>, repo: Arc<Repo>, force: bool, follower: Arc<Follower>) -> Result<Found> {
    let (shared, own) = (context.clone(), repo.clone());
    let loaded = spawn_blocking(move || match only_loads(&own) {
        Some(path) => inspect::load(&shared, &own, path).map(Ok),
        None => inspect::state(&shared, &own).map(Err),
    });
    let state = match loaded.await?? {
        Ok(results) => return Ok(Found::Results(Box::new(Built { results, troubles: Vec::new() }), None)),
        Err(state) => state,
    };
    let is_current =
        async || anyhow::Ok(!force && context.store.inputs(&repo.name).await?.as_ref() == Some(&state.inputs));
    if is_current().await? {
        return Ok(Found::Nothing(state.inputs));
    }
    follower.report("waiting for its turn");
    let lock = context.store.lock(&repo.name).await?;
    if is_current().await? {
        return Ok(Found::Nothing(state.inputs));
    }
    let (_slot, shared) = (context.slots.acquire().await?, context.clone());
    let built = spawn_blocking(move || inspect::build(&shared, &repo, &state, force, &*follower)).await??;
    Ok(Found::Results(Box::new(built), Some(lock)))
}

/// `judge_fleet` must follow.
pub async fn record(context: &Context, Prepared { attempt, found }: Prepared) -> Result<Option<Shortfall>> {
    let store = &context.store;
    let cause = match found {
        Ok(Found::Nothing(inputs)) => return Ok(store.record_skip(&attempt, &inputs).await.map(|()| None)?),
        Ok(Found::Results(built, _lock)) => match store.record_scan(&attempt, built.results).await {
            Ok(()) => {
                let worst = built
                    .troubles
                    .into_iter()
                    .max_by_key(|it| (it.outlook == Outlook::Refused, it.outlook == Outlook::Passing));
                return Ok(worst.map(|it| Shortfall { cause: it.cause, outlook: it.outlook, is_total: false }));
            }
            Err(error) => format!("the results could not be recorded: {error}"),
        },
        Err(error) => format!("{error:#}"),
    };
    store.record_failure(&attempt, &cause).await?;
    Ok(Some(Shortfall { cause, outlook: Outlook::Passing, is_total: true }))
}

/// Removes a repository's record and this machine's files for it, and says whether there was one.
pub async fn forget(context: &Context, actor: &str, name: &str) -> Result<bool> {
    let _lock = context.store.lock(name).await?;
    remove_tree(&inspect::home_of(context, name)?)?;
    Ok(context.store.forget(actor, name).await?)
}

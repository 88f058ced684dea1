//! One drift pass: reads every configured environment, and judges the recorded fleet against them.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Result, ensure};
use cdkfleet_audit::live::{Comparison, Comparisons, Environment, Fleet, Lens, Pair, Verdict, compare};
use cdkfleet_audit::placement::StackMatch;
use cdkfleet_audit::report::printable;
use cdkfleet_aws::{Account, Aws, Reading};
use futures_util::{StreamExt, TryStreamExt, stream};
use graphile_worker::{IntoTaskHandlerResult, TaskHandler, WorkerContext};
use indicatif::ProgressBar;
use serde::{Deserialize, Serialize};
use tokio::task::spawn_blocking;

use super::Context;
use super::worker::Shift;
use crate::store::Store;
use crate::store::queue::Lock;

pub const NO_ACCOUNT: &str =
    "no [[account]] is configured, so there is nothing to compare with; docs/aws.md shows how to add one";

#[derive(Serialize, Deserialize)]
pub struct Drift {
    pub deep: bool,
}

impl TaskHandler for Drift {
    const IDENTIFIER: &'static str = "drift";

    async fn run(self, job: WorkerContext) -> impl IntoTaskHandlerResult {
        self.run_as_job(&Shift::of(&job).context).await.map_err(|error| format!("{error:#}"))
    }
}

impl Drift {
    /// Queues the pass that is due, if any.
    pub async fn schedule(context @ Context { store, config, .. }: &Context) -> Result<()> {
        for (label, interval, deep) in
            [("drift", config.jobs.drift_every, false), ("deep drift", config.jobs.deep_every, true)]
        {
            if interval.is_some() && has_work(context).await? && store.is_due(label, interval).await? {
                store.request_drift(None, deep).await?;
                store.reset_timer(label).await?;
            }
        }
        Ok(())
    }

    /// Queues a pass once the scans that a new answer or a new place called for have ended.
    pub async fn follow_scans(context: &Context) -> Result<()> {
        if context.store.take_awaited_scans().await? && has_work(context).await? {
            context.store.request_drift(None, false).await?;
        }
        Ok(())
    }

    async fn run_as_job(&self, context: &Arc<Context>) -> Result<()> {
        let Pass { unknown, moved } = self.pass(context, &ProgressBar::hidden()).await?;
        unknown.iter().for_each(|environment| tracing::warn!("{environment}"));
        Ok(context.store.request_scans_then_drift("schedule", &moved).await?)
    }

    /// For a command, which may have no worker behind it, and so builds the apps for their new places itself.
    ///
    /// Returns the environments that could not be read, each with the cause.
    pub async fn run_as_command(&self, context: &Arc<Context>, progress: &ProgressBar) -> Result<Vec<String>> {
        let first = self.pass(context, progress).await?;
        if first.moved.is_empty() {
            return Ok(first.unknown);
        }
        let mut left_to_workers = Vec::new();
        for name in first.moved {
            let Some(repo) = context.store.source(&name).await? else { continue };
            progress.set_message(printable(&format!("{name}: building it for where its stacks were found")));
            if let Some(cause) = super::scan::scan_if_able(context, repo).await? {
                tracing::warn!("{}", printable(&format!("{name} must be scanned before it can be compared: {cause}")));
                left_to_workers.push(name);
            }
        }
        let second = self.pass(context, &ProgressBar::hidden()).await?;
        left_to_workers.extend(second.moved);
        context.store.request_scans_then_drift("schedule", &left_to_workers).await?;
        Ok(second.unknown)
    }

    async fn pass(&self, context: &Arc<Context>, progress: &ProgressBar) -> Result<Pass> {
        let Rechecked { unknown, fleet, moved, .. } = recheck(context, &|_| self.deep, progress).await?;
        context.store.save_stack_matches(&fleet.matches).await?;
        context.store.reset_timer("drift").await?;
        Ok(Pass { unknown, moved })
    }
}

struct Pass {
    unknown: Vec<String>,
    moved: Vec<String>,
}

/// Once the last account has left the configuration, a pass must still mark what was read from it as unknown.
async fn has_work(Context { store, config, .. }: &Context) -> Result<bool> {
    Ok(!config.environments().is_empty() || (config.is_from_file && store.has_environments().await?))
}

/// Whether to run drift detection on the stack with this account, region and name.
type Depth<'a> = &'a (dyn Fn((&str, &str, &str)) -> bool + Sync);

pub struct Rechecked {
    /// The environments that could not be read, each with the cause.
    pub unknown: Vec<String>,
    pub fleet: Fleet,
    pub verdict: Verdict,
    /// The repositories with a stack that has gained or lost a place since the last pass.
    moved: Vec<String>,
}

/// Reads, judges and records. Reading alone would put a new time beside old verdicts.
pub async fn recheck(context: &Arc<Context>, is_deep: Depth<'_>, progress: &ProgressBar) -> Result<Rechecked> {
    let (_lock, unknown) = read_all(context, is_deep, progress).await?;
    let mut fleet = context.store.fleet().await?;
    let (fleet, moved) = spawn_blocking(move || {
        let matches = fleet.find_matches();
        let moved = moved_repositories(&fleet.matches, &matches);
        fleet.matches = matches;
        (fleet, moved)
    })
    .await?;
    let (fleet, verdict) = judge(&context.store, fleet).await?;
    context.store.record_drift(&verdict).await?;
    Ok(Rechecked { unknown, fleet, verdict, moved })
}

fn moved_repositories(before: &[StackMatch], after: &[StackMatch]) -> Vec<String> {
    let places = |matches: &[StackMatch]| matches.iter().filter_map(StackMatch::as_scan_input).collect::<BTreeSet<_>>();
    let repos: BTreeSet<String> = (&places(before) ^ &places(after)).into_iter().map(|([repo, ..], _)| repo).collect();
    repos.into_iter().collect()
}

/// Reads every environment. The lock keeps a slower pass from recording older data after it.
async fn read_all(context: &Arc<Context>, is_deep: Depth<'_>, progress: &ProgressBar) -> Result<(Lock, Vec<String>)> {
    let Context { store, config, .. } = &**context;
    ensure!(has_work(context).await?, NO_ACCOUNT);
    let (lock, aws) = (store.lock("aws:drift").await?, &Aws::new(&config.aws));
    // A repository that has never been scanned, or a forge that has never been listed, may own any stack.
    store.register("schedule", "config", &config.repos().cloned().collect::<Vec<_>>()).await?;
    for forge in config.forges() {
        if store.is_due(&forge.label(), None).await? {
            super::fleet::configured(context, "schedule", false).await?;
            break;
        }
    }
    let reads: Vec<_> = config
        .environments()
        .into_iter()
        .map(|(account, region)| read(store, aws, account, region, is_deep, progress))
        .collect();
    let read: Vec<(String, Option<String>)> =
        stream::iter(reads).buffer_unordered(config.aws.environments.get()).try_collect().await?;
    store.retire_environments(&read.iter().map(|it| it.0.clone()).collect::<Vec<_>>()).await?;
    Ok((
        lock,
        read.into_iter().filter_map(|(holder, failure)| Some(format!("{holder} is unknown: {}", failure?))).collect(),
    ))
}

pub async fn judge(store: &Store, fleet: Fleet) -> Result<(Fleet, Verdict)> {
    let mut comparisons = Comparisons::new();
    for pair in fleet.pairs() {
        if let Some(comparison) = comparison(store, &pair).await? {
            comparisons.insert(pair, comparison);
        }
    }
    let (verdict, fleet) = spawn_blocking(move || (fleet.judge(&comparisons), fleet)).await?;
    Ok((fleet, verdict))
}

async fn read(
    store: &Store,
    aws: &Aws,
    account: &Account,
    region: &str,
    is_deep: Depth<'_>,
    progress: &ProgressBar,
) -> Result<(String, Option<String>)> {
    let mut deep = store.declared_names(&account.id, region).await?;
    deep.retain(|name| is_deep((&account.id, region, name)));
    let read = aws.read(Reading { account, region, previous: store.snapshot(&account.id, region).await?, deep }).await;
    let (id, name, failure) = (account.id.clone(), account.name.clone(), read.failure.map(|it| it.to_string()));
    let environment = Environment { account: id, region: region.to_owned(), name, failure, snapshot: read.snapshot };
    store.save_environment(&environment, &read.templates).await?;
    progress.inc(1);
    Ok((environment.holder(), environment.failure))
}

async fn comparison(store: &Store, pair: &Pair) -> Result<Option<Comparison>> {
    if let Some(known) = store.comparison(pair).await? {
        return Ok(Some(known));
    }
    let (templates, lens) = (store.templates_of(pair).await?, Lens::Deployed { masks_assets: pair.masks_assets });
    let found =
        spawn_blocking(move || templates.and_then(|(code, deployed)| compare(&code, &deployed, &lens).ok())).await?;
    if let Some(comparison) = &found {
        store.save_comparison(pair, comparison).await?;
    }
    Ok(found)
}

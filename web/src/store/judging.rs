//! Keeps every verdict a function of the latest code and the latest reading of AWS.
//!
//! Whatever changes either notes that in its own transaction, and `judge_fleet` works the notes off.

use std::collections::BTreeSet;

use cdkfleet_audit::live::{Comparison, Fleet, Lens, Pair, Verdict, compare};
use cdkfleet_audit::placement::StackMatch;
use chrono::{DateTime, Utc};
use sqlx::PgConnection;
use tokio::task::spawn_blocking;

use super::Store;
use super::fleet::FirstScans;
use crate::edition;

/// Held by a drift pass, so that a slower one does not record an older reading after it.
pub const READING_LOCK: &str = "aws:drift";
/// Keeps a verdict on older facts from being recorded after one on newer facts. Nobody holds it while AWS is read.
const VERDICT_LOCK: &str = "aws:verdict";

/// Whether to look again for where stacks are deployed.
enum Places {
    Find,
    Keep,
}

/// The notes that a verdict accounts for. A repository that changes again meanwhile keeps its note.
pub(super) struct Notes {
    repos: Vec<String>,
    times: Vec<DateTime<Utc>>,
}

pub struct Judged {
    pub fleet: Fleet,
    pub verdict: Verdict,
    /// The repositories with a stack that has gained or lost a place. Their scans are queued.
    pub moved: Vec<String>,
}

pub(super) async fn note_changes(connection: &mut PgConnection, repos: &[String]) -> sqlx::Result<()> {
    if repos.is_empty() {
        return Ok(());
    }
    let upsert = sqlx::query(
        "INSERT INTO unjudged_changes SELECT repo, clock_timestamp() FROM (SELECT DISTINCT unnest($1::text[]) ORDER BY 1) changed (repo)
         ON CONFLICT (repo) DO UPDATE SET at = excluded.at",
    );
    upsert.bind(repos).execute(connection).await.map(drop)
}

impl Notes {
    async fn read(connection: &mut PgConnection) -> sqlx::Result<Self> {
        let rows: Vec<(String, DateTime<Utc>)> =
            sqlx::query_as("SELECT repo, at FROM unjudged_changes").fetch_all(connection).await?;
        let (repos, times) = rows.into_iter().unzip();
        Ok(Self { repos, times })
    }

    pub(super) async fn clear(&self, connection: &mut PgConnection) -> sqlx::Result<()> {
        let delete = sqlx::query(
            "DELETE FROM unjudged_changes WHERE (repo, at) IN (SELECT * FROM unnest($1::text[], $2::timestamptz[]))",
        );
        delete.bind(&self.repos).bind(&self.times).execute(connection).await.map(drop)
    }
}

impl Store {
    /// Judges what has changed, without a call to AWS. Returns the repositories whose stacks have changed places.
    pub async fn judge_fleet(&self, first_scans: FirstScans) -> sqlx::Result<Vec<String>> {
        let moved = self.judge_changes().await?;
        self.judge_names(first_scans).await?;
        Ok(moved)
    }

    /// Judges what a process that was killed has left, and everything if the rules are not those of the stored verdicts.
    pub(super) async fn catch_up(&self) -> sqlx::Result<()> {
        if self.may_judge_against_aws().await? {
            let outdate = sqlx::query(
                "WITH upgrade AS (UPDATE judged_by SET edition = $1 WHERE edition <> $1 RETURNING edition),
                      rescans AS (UPDATE sources SET queued_at = NULL FROM upgrade),
                      names AS (INSERT INTO unjudged_names SELECT DISTINCT repo, name FROM exports, upgrade WHERE name IS NOT NULL)
                 INSERT INTO unjudged_changes SELECT holder, clock_timestamp() FROM environments, upgrade
                 ON CONFLICT (repo) DO UPDATE SET at = excluded.at",
            );
            outdate.bind(edition::RULES).execute(&self.pool).await?;
        }
        let has_names = sqlx::query_scalar("SELECT EXISTS (SELECT FROM unjudged_names)").fetch_one(&self.pool).await?;
        if has_names {
            self.judge_names(FirstScans::Await).await?;
        }
        self.judge_changes().await.map(drop)
    }

    /// Judges the fleet against AWS if something has changed. A restricted scan worker leaves that to another process.
    pub async fn judge_changes(&self) -> sqlx::Result<Vec<String>> {
        if !self.has_unjudged_changes().await? || !self.may_judge_against_aws().await? {
            return Ok(Vec::new());
        }
        let forget_idle = sqlx::query(
            "DELETE FROM unjudged_changes WHERE NOT EXISTS (SELECT FROM environments) AND NOT EXISTS (SELECT FROM cells)
                 AND NOT EXISTS (SELECT FROM export_states) AND NOT EXISTS (SELECT FROM edges)",
        );
        if forget_idle.execute(&self.pool).await?.rows_affected() > 0 {
            return Ok(Vec::new());
        }
        let _lock = self.lock(VERDICT_LOCK).await?;
        // Whoever held the lock may have judged these changes too.
        if !self.has_unjudged_changes().await? {
            return Ok(Vec::new());
        }
        // Half a pass would place a stack in the first account read, before its rival in another is known.
        let places = if self.is_locked(READING_LOCK).await? { Places::Keep } else { Places::Find };
        Ok(self.judge_and_record(places).await?.moved)
    }

    pub async fn judge_against_aws(&self) -> sqlx::Result<Judged> {
        let _lock = self.lock(VERDICT_LOCK).await?;
        self.judge_and_record(Places::Find).await
    }

    /// Only templates that have not been compared before are compared.
    pub async fn verdict_on(&self, mut fleet: Fleet) -> sqlx::Result<(Fleet, Verdict)> {
        fleet.conceal_secrets(&self.known_secrets().await?);
        let (pairs, fleet) = off_runtime(move || (fleet.pairs(), fleet)).await?;
        let mut comparisons = self.comparisons(&pairs).await?;
        for pair in pairs {
            if !comparisons.contains_key(&pair)
                && let Some(comparison) = self.compare(&pair).await?
            {
                comparisons.insert(pair, comparison);
            }
        }
        let (verdict, fleet) = off_runtime(move || (fleet.judge(&comparisons), fleet)).await?;
        Ok((fleet, verdict))
    }

    async fn judge_and_record(&self, places: Places) -> sqlx::Result<Judged> {
        self.sweep_templates().await?;
        // The notes are read first, so that each is of a change which the fleet shows.
        let notes = Notes::read(&mut *self.pool.acquire().await?).await?;
        let mut fleet = self.fleet().await?;
        let (fleet, moved) = off_runtime(move || {
            let Places::Find = places else { return (fleet, Vec::new()) };
            let matches = fleet.find_matches();
            let moved = moved_repositories(&fleet.matches, &matches);
            fleet.matches = matches;
            (fleet, moved)
        })
        .await?;
        let (fleet, verdict) = match fleet.environments.is_empty() {
            true => (fleet, Verdict::default()),
            false => self.verdict_on(fleet).await?,
        };
        self.record_drift(&verdict, &fleet.matches, &notes).await?;
        self.request_scans("schedule", &moved, super::queue::ScanEffort::Usual).await?;
        self.judge_names(FirstScans::Await).await?;
        Ok(Judged { fleet, verdict, moved })
    }

    async fn compare(&self, pair: &Pair) -> sqlx::Result<Option<Comparison>> {
        let Some((code, deployed)) = self.templates_of(pair).await? else { return Ok(None) };
        let lens = Lens::Deployed { masks_assets: pair.masks_assets };
        let found = off_runtime(move || compare(&code, &deployed, &lens).ok()).await?;
        if let Some(comparison) = &found {
            self.save_comparison(pair, comparison).await?;
        }
        Ok(found)
    }

    /// A pass that is under way judges its own readings when it has them all.
    async fn has_unjudged_changes(&self) -> sqlx::Result<bool> {
        let query = sqlx::query_scalar("SELECT bool_and(starts_with(repo, 'aws:')) FROM unjudged_changes");
        match query.fetch_one(&self.pool).await? {
            None::<bool> => Ok(false),
            Some(are_all_readings) => Ok(!are_all_readings || !self.is_locked(READING_LOCK).await?),
        }
    }

    async fn may_judge_against_aws(&self) -> sqlx::Result<bool> {
        let query =
            "SELECT has_table_privilege('cells', 'INSERT') AND NOT current_setting('transaction_read_only')::boolean";
        sqlx::query_scalar(query).fetch_one(&self.pool).await
    }
}

async fn off_runtime<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> sqlx::Result<T> {
    spawn_blocking(work).await.map_err(|error| sqlx::Error::Io(error.into()))
}

fn moved_repositories(before: &[StackMatch], after: &[StackMatch]) -> Vec<String> {
    let places = |matches: &[StackMatch]| matches.iter().filter_map(StackMatch::as_scan_input).collect::<BTreeSet<_>>();
    let repos: BTreeSet<String> = (&places(before) ^ &places(after)).into_iter().map(|([repo, ..], _)| repo).collect();
    repos.into_iter().collect()
}

//! Writes one repository's scan.

use cdkfleet_audit::RepoAudit;
use cdkfleet_audit::live::Declared;
use cdkfleet_audit::report::{Excerpt, Party, Stack};
use chrono::{DateTime, Utc};
use serde::Serialize;
use sha2::{Digest, Sha256};
use sqlx::{AssertSqlSafe, FromRow, PgConnection};

use super::findings::{self, Scope};
use super::rows::SynthesisRow;
use super::totals::refresh_totals;
use super::{Store, audit_log, changes, fleet, history, json, templates};

pub(super) const INVENTORY: [&str; 10] = [
    "assemblies",
    "stacks",
    "resources",
    "outputs",
    "exports",
    "imports",
    "unchecked",
    "removed",
    "suppressions",
    "blind_spots",
];

#[derive(Clone, FromRow)]
pub struct Location {
    pub name: String,
    pub location: String,
}

pub struct Attempt {
    pub repository: Location,
    pub started_at: DateTime<Utc>,
}

/// What a scan that did not fail has found.
#[derive(Default)]
pub struct Results {
    pub audit: RepoAudit,
    pub commit: Option<String>,
    /// None if a scan of the same commit and settings might find something else.
    pub inputs: Option<String>,
    /// The directory of every app.
    pub apps: Vec<String>,
    pub syntheses: Vec<SynthesisRow>,
    /// For a build agent's assemblies: the repository that they are of, and who sent them.
    pub pushed: Option<(String, String)>,
}

/// An audit as batches of JSON, in the order of `INVENTORY`.
struct Rows {
    tables: [Vec<(i32, String)>; INVENTORY.len()],
    seen: findings::Seen,
}

impl Rows {
    fn of(RepoAudit { report, blind_spots, .. }: &mut RepoAudit) -> sqlx::Result<Self> {
        report.sort();
        let tables = [
            json::batches(&report.assemblies)?,
            json::batches(
                &report.stacks.iter().map(|row| WithDeclared { row, declared: &row.declared }).collect::<Vec<_>>(),
            )?,
            json::batches(&report.resources)?,
            json::batches(&report.outputs)?,
            json::batches(&with_evidence(&report.exports, |export| &export.by))?,
            json::batches(&with_evidence(&report.imports, |import| &import.by))?,
            json::batches(&report.unchecked)?,
            json::batches(&report.removed)?,
            json::batches(&report.suppressions)?,
            json::batches(blind_spots)?,
        ];
        Ok(Self { tables, seen: findings::Seen::new(&report.findings)? })
    }

    fn digest(&self) -> String {
        let parts = self.tables.iter().flatten().chain(&self.seen.batches);
        hex::encode(parts.fold(Sha256::new(), |hasher, (_, json)| hasher.chain_update(json)).finalize())
    }
}

/// A row with the excerpt that reports leave out.
#[derive(Serialize)]
struct WithEvidence<'a, T> {
    #[serde(flatten)]
    row: &'a T,
    evidence: &'a Option<Excerpt>,
}

#[derive(Serialize)]
struct WithDeclared<'a> {
    #[serde(flatten)]
    row: &'a Stack,
    declared: &'a Option<Box<Declared>>,
}

fn with_evidence<T>(rows: &[T], party: fn(&T) -> &Party) -> Vec<WithEvidence<'_, T>> {
    rows.iter().map(|row| WithEvidence { row, evidence: &party(row).evidence }).collect()
}

impl Store {
    pub async fn locations(&self) -> sqlx::Result<Vec<Location>> {
        sqlx::query_as("SELECT name, location FROM repositories").fetch_all(&self.pool).await
    }

    /// The hash of what the repository's results were made from, if they need not be made again.
    pub async fn inputs(&self, repo: &str) -> sqlx::Result<Option<String>> {
        let query = sqlx::query_scalar("SELECT inputs FROM repositories WHERE name = $1").bind(repo);
        Ok(query.fetch_optional(&self.pool).await?.flatten())
    }

    /// Replaces what is known of a repository, wholly or not at all. `judge_fleet` must follow.
    pub async fn record_scan(&self, attempt: &Attempt, mut results: Results) -> sqlx::Result<()> {
        let repo = &attempt.repository.name;
        let mut rows = Rows::of(&mut results.audit)?;
        let digest = rows.digest();

        let mut transaction = self.pool.begin().await?;
        let Some(previous) = begin_scan(&mut transaction, attempt).await? else { return Ok(()) };
        let is_changed = previous.digest.as_ref() != Some(&digest);
        let (pushed_for, pushed_by) = results.pushed.clone().unzip();
        sqlx::query(
            "WITH failure AS (DELETE FROM unchecked WHERE repo = $1 AND seq = 0)
             UPDATE repositories SET digest = $4, previous_commit = commit, commit = $5, inputs = $6, pushed_for = $7, pushed_by = $8,
                 previous_scan_at = scanned_at, scanned_at = now(), failure = NULL, scanned_location = location
            WHERE name = $1 RETURNING note_scan($1, $2, $3, $5, NULL)",
        )
        .bind(repo)
        .bind(attempt.started_at)
        .bind(if is_changed { "changed" } else { "unchanged" })
        .bind(&digest)
        .bind(&results.commit)
        .bind(&results.inputs)
        .bind(&pushed_for)
        .bind(&pushed_by)
        .execute(&mut *transaction)
        .await?;

        if is_changed {
            let before = changes::Before::of(&mut transaction, repo, previous.digest.is_some()).await?;
            if pushed_by.is_none() && (previous.digest.is_some() || !results.syntheses.is_empty()) {
                // The name may now stand for another repository, whose stacks were never this one's to remove.
                if previous.scanned_location.as_ref() != Some(&attempt.repository.location) {
                    clear_inventory(&mut transaction, repo).await?;
                }
                history::continue_history(&mut transaction, repo, previous.commit.as_deref(), &mut results).await?;
                rows = Rows::of(&mut results.audit)?;
            }
            if previous.digest.is_some() {
                clear_inventory(&mut transaction, repo).await?;
            }
            templates::save(&mut transaction, &results.audit.templates).await?;
            for (table, batches) in INVENTORY.iter().zip(&rows.tables) {
                for (first, rows) in batches {
                    insert(&mut transaction, table, repo, *first, rows).await?;
                }
            }
            before.note_changes(&mut transaction, repo).await?;
            fleet::queue_names(&mut transaction, repo).await?;
            findings::reconcile(&mut transaction, Scope::Repository(repo), &rows.seen).await?;
        }
        if !results.syntheses.is_empty() || (is_changed && previous.digest.is_some()) {
            history::save_syntheses(&mut transaction, repo, &results).await?;
        }
        if let Some(actor) = &pushed_by {
            audit_log::append(&mut transaction, actor, "push", repo, "").await?;
        }
        if is_changed || previous.failure.is_some() {
            refresh_totals(&mut transaction, std::slice::from_ref(repo)).await?;
        }
        transaction.commit().await
    }

    /// Notes a scan that found `inputs` to be those of the recorded results, and so read nothing.
    pub async fn record_skip(&self, attempt: &Attempt, inputs: &str) -> sqlx::Result<()> {
        let update = sqlx::query(
            "WITH repository AS (
                      UPDATE repositories SET previous_scan_at = scanned_at, scanned_at = now(), failure = NULL,
                          unchecked = unchecked - (failure IS NOT NULL)::integer
                      WHERE name = $1 AND inputs = $3 RETURNING name, commit),
                  failure AS (DELETE FROM unchecked USING repository WHERE repo = name AND seq = 0)
             SELECT note_scan(name, $2, 'skipped', commit, NULL) FROM repository",
        );
        update.bind(&attempt.repository.name).bind(attempt.started_at).bind(inputs).execute(&self.pool).await.map(drop)
    }

    /// Notes that a scan failed. Its repository keeps the earlier results, and none of its findings change.
    pub async fn record_failure(&self, attempt: &Attempt, cause: &str) -> sqlx::Result<()> {
        let repo = &attempt.repository.name;
        let mut transaction = self.pool.begin().await?;
        let Some(previous) = begin_scan(&mut transaction, attempt).await? else { return Ok(()) };
        let aftermath = if previous.digest.is_some() { "; what is shown comes from an earlier scan" } else { "" };
        sqlx::query(
            "WITH repository AS (
                UPDATE repositories SET failure = $3 WHERE name = $1 RETURNING note_scan($1, $2, 'failed', NULL, $3))
             INSERT INTO unchecked (repo, seq, path, reason) VALUES ($1, 0, '.', $3 || $4)
             ON CONFLICT (repo, seq) DO UPDATE SET reason = excluded.reason",
        )
        .bind(repo)
        .bind(attempt.started_at)
        .bind(json::storable(cause))
        .bind(aftermath)
        .execute(&mut *transaction)
        .await?;
        refresh_totals(&mut transaction, std::slice::from_ref(repo)).await?;
        transaction.commit().await
    }

    /// Removes a repository with its history, and says whether there was one.
    pub async fn forget(&self, actor: &str, repo: &str) -> sqlx::Result<bool> {
        let mut transaction = self.pool.begin().await?;
        fleet::hold_off_judging(&mut transaction).await?;
        let deleted =
            sqlx::query("DELETE FROM repositories WHERE name = $1").bind(repo).execute(&mut *transaction).await?;
        clear_inventory(&mut transaction, repo).await?;
        let others = sqlx::query_scalar(
            "WITH edges AS (DELETE FROM edges WHERE $1 IN (producer ->> 'repo', consumer ->> 'repo')),
                changes AS (DELETE FROM changes WHERE repo = $1)
             DELETE FROM findings WHERE source = 'drift' AND 'aws:' || account || '/' || region = $1 RETURNING repo",
        );
        let others: Vec<String> = others.bind(repo).fetch_all(&mut *transaction).await?;
        refresh_totals(&mut transaction, &others).await?;
        if deleted.rows_affected() > 0 {
            audit_log::append(&mut transaction, actor, "repo.forget", repo, "").await?;
        }
        transaction.commit().await?;
        self.judge_fleet().await?;
        Ok(deleted.rows_affected() > 0)
    }
}

#[derive(FromRow)]
struct Previous {
    digest: Option<String>,
    scanned_location: Option<String>,
    commit: Option<String>,
    failure: Option<String>,
}

/// Locks the repository's row. None means that a scan which began later has already been recorded.
async fn begin_scan(connection: &mut PgConnection, attempt: &Attempt) -> sqlx::Result<Option<Previous>> {
    fleet::hold_off_judging(connection).await?;
    let Location { name, location } = &attempt.repository;
    let previous = sqlx::query_as(
        "INSERT INTO repositories (name, location) VALUES ($1, $2)
         ON CONFLICT (name) DO UPDATE SET location = $2 RETURNING digest, commit, failure, scanned_location",
    );
    let previous = previous.bind(name).bind(location).fetch_one(&mut *connection).await?;
    // A start that lies in the future comes from a wrong clock, and must not shut out every later scan.
    let overtaken = sqlx::query_scalar(
        "SELECT started_at > $2 AND started_at <= $3 FROM scans
         WHERE repo = $1 AND outcome IN ('changed', 'unchanged') ORDER BY id DESC LIMIT 1",
    );
    let overtaken = overtaken.bind(name).bind(attempt.started_at).bind(Utc::now()).fetch_optional(connection).await?;
    Ok((overtaken != Some(true)).then_some(previous))
}

async fn clear_inventory(connection: &mut PgConnection, repo: &str) -> sqlx::Result<()> {
    fleet::queue_names(connection, repo).await?;
    let deletes = INVENTORY.map(|table| format!("from_{table} AS (DELETE FROM {table} WHERE repo = $1)"));
    sqlx::query(AssertSqlSafe(format!("WITH {} SELECT", deletes.join(", "))))
        .bind(repo)
        .execute(connection)
        .await
        .map(drop)
}

pub(super) async fn insert(
    connection: &mut PgConnection,
    table: &str,
    repo: &str,
    first: i32,
    rows: &str,
) -> sqlx::Result<()> {
    let sql = format!(
        "INSERT INTO {table}
         SELECT filled.* FROM jsonb_array_elements($3::jsonb) WITH ORDINALITY AS given (fields, position),
              jsonb_populate_record(NULL::{table}, fields || jsonb_build_object('repo', $1, 'seq', $2 + position)) filled"
    );
    sqlx::query(AssertSqlSafe(sql)).bind(repo).bind(first).bind(rows).execute(connection).await.map(drop)
}

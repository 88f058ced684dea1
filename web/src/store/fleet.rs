//! Judges the rules that span repositories over everything recorded, one export name at a time.

use std::collections::BTreeSet;

use cdkfleet_audit::report::{Export, Import};
use cdkfleet_audit::rules::judge_references;
use sqlx::PgConnection;

use super::Store;
use super::findings::{self, Scope, Seen};
use super::report::rows_where;
use super::totals::{note_trend, refresh_totals};

/// Scans hold this advisory lock shared and judging holds it alone, so the fleet stands still while it is judged.
const FLEET_LOCK: i64 = 0x6364_6b66_0001;

pub(super) async fn hold_off_judging(connection: &mut PgConnection) -> sqlx::Result<()> {
    sqlx::query("SELECT pg_advisory_xact_lock_shared($1)").bind(FLEET_LOCK).execute(connection).await.map(drop)
}

pub(super) async fn hold_off_scans(connection: &mut PgConnection) -> sqlx::Result<()> {
    sqlx::query("SELECT pg_advisory_xact_lock($1)").bind(FLEET_LOCK).execute(connection).await.map(drop)
}

/// Marks for judging every name that the repositories export or import, or that a doubt about one holds open.
pub(super) async fn queue_names(connection: &mut PgConnection, repos: &[String]) -> sqlx::Result<()> {
    let insert = sqlx::query(
        "INSERT INTO unjudged_names SELECT * FROM (
            SELECT repo, name FROM exports WHERE repo = ANY($1) UNION SELECT repo, name FROM imports WHERE repo = ANY($1)
            UNION SELECT own, export FROM findings, unnest(ARRAY[repo, rests_on ->> 'repo']) own
                WHERE state = 'unconfirmed' AND own = ANY($1)) touched
        WHERE name IS NOT NULL",
    );
    insert.bind(repos).execute(connection).await.map(drop)
}

impl Store {
    pub(super) async fn judge_unjudged(&self) -> sqlx::Result<()> {
        let is_due = sqlx::query_scalar("SELECT EXISTS (SELECT FROM unjudged_names)").fetch_one(&self.pool).await?;
        if is_due { self.judge_fleet().await } else { Ok(()) }
    }

    /// Judges the names that scans have touched since the last time, and notes the new totals.
    pub async fn judge_fleet(&self) -> sqlx::Result<()> {
        let mut transaction = self.pool.begin().await?;
        hold_off_scans(&mut transaction).await?;
        let (names, rescanned): (Option<Vec<String>>, Option<Vec<String>>) = sqlx::query_as(
            "WITH due AS (DELETE FROM unjudged_names RETURNING *)
             SELECT array_agg(DISTINCT name), array_agg(DISTINCT repo) FROM due",
        )
        .fetch_one(&mut *transaction)
        .await?;

        if let Some((names, rescanned)) = names.zip(rescanned) {
            let exports: Vec<Export> = rows_where(&mut transaction, "exports", "name = ANY($1)", Some(&names)).await?;
            let imports: Vec<Import> = rows_where(&mut transaction, "imports", "name = ANY($1)", Some(&names)).await?;
            let found = judge_references(&exports, &imports);
            let scope = Scope::Names { names: &names, rescanned: &rescanned };
            let closed = findings::reconcile(&mut transaction, scope, &[&Seen::new(&found)?]).await?;
            let affected: BTreeSet<String> = found.into_iter().map(|finding| finding.repo).chain(closed).collect();
            refresh_totals(&mut transaction, &Vec::from_iter(affected)).await?;
        }
        note_trend(&mut transaction).await?;
        transaction.commit().await
    }
}

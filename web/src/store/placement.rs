//! Where stacks have been found, and the scans that follow from that.

use cdkfleet_audit::placement::StackMatch;
use sqlx::types::Json;

use super::copy::{Rows, copy};
use super::{Location, Store, fleet};

impl Store {
    /// None are returned if the name has since passed to a repository somewhere else.
    pub async fn stack_matches(&self, repository: &Location) -> sqlx::Result<Vec<StackMatch>> {
        let query = sqlx::query_scalar(
            "SELECT to_json(m) FROM stack_matches m JOIN repositories r ON r.name = m.repo
             WHERE (r.name, r.scanned_location) = ($1, $2) ORDER BY seq",
        );
        let rows: Vec<Json<StackMatch>> =
            query.bind(&repository.name).bind(&repository.location).fetch_all(&self.pool).await?;
        Ok(rows.into_iter().map(|Json(found)| found).collect())
    }

    pub async fn save_stack_matches(&self, matches: &[StackMatch]) -> sqlx::Result<()> {
        let mut transaction = self.pool.begin().await?;
        // This also keeps a repository from being forgotten meanwhile.
        fleet::hold_off_scans(&mut transaction).await?;
        let known: std::collections::HashSet<String> = sqlx::query_scalar("SELECT name FROM repositories")
            .fetch_all(&mut *transaction)
            .await?
            .into_iter()
            .collect();
        sqlx::query("DELETE FROM stack_matches").execute(&mut *transaction).await?;
        let rows = Rows::of(None, matches.iter().filter(|found| known.contains(&found.repo)))?;
        copy(&mut transaction, "stack_matches", &[&rows]).await?;
        transaction.commit().await
    }

    /// Queues scans, and notes that a drift pass is to follow them.
    pub async fn request_scans_then_drift(&self, actor: &str, repos: &[String]) -> sqlx::Result<()> {
        let upsert = sqlx::query(
            "INSERT INTO awaited_scans SELECT name, now() FROM sources WHERE name = ANY($1)
             ON CONFLICT (repo) DO UPDATE SET since = excluded.since",
        );
        upsert.bind(repos).execute(&self.pool).await?;
        self.request_scans(actor, repos, false).await.map(drop)
    }

    /// Whether awaited scans have ended, so that a drift pass is due. Each is reported once.
    ///
    /// It waits for the others for a while, so that many scans lead to few passes.
    pub async fn take_awaited_scans(&self) -> sqlx::Result<bool> {
        let delete = sqlx::query(
            "WITH awaited AS (
                 SELECT repo, since, EXISTS (SELECT FROM scans s WHERE s.repo = a.repo AND started_at >= since) AS has_ended
                 FROM awaited_scans a)
             DELETE FROM awaited_scans WHERE (repo, since) IN (SELECT repo, since FROM awaited WHERE has_ended)
                 AND NOT EXISTS (SELECT FROM awaited WHERE NOT has_ended AND since > now() - interval '10 minutes')",
        );
        Ok(delete.execute(&self.pool).await?.rows_affected() > 0)
    }
}

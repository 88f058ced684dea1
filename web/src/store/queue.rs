//! Puts jobs on graphile_worker's queue, and keeps what the queue does not: progress, crashes and locks.

use std::time::Duration;

use graphile_worker::WorkerOptions;
use sqlx::{ConnectOptions, PgConnection};

use super::{Store, audit_log, json};

pub const SCAN_ATTEMPTS: i16 = 5;
/// The first half of a named advisory lock; a hash of its name is the second.
const NAMED_LOCKS: i32 = 0x6364_6b66;

/// Each repository has a queue of its own, which runs one job at a time, and at most one job waiting in it.
macro_rules! add_scan_jobs {
    ($chosen:literal, $priority:literal) => {
        concat!(
            "WITH chosen AS (UPDATE sources SET queued_at = now() WHERE ",
            $chosen,
            " RETURNING name)
             SELECT name FROM chosen, graphile_worker.add_job('scan', json_build_object('repo', name, 'force', $2),
                 queue_name => 'scan:' || name, job_key => 'scan:' || name, max_attempts => $3, priority => ",
            $priority,
            ")"
        )
    };
}

/// Held for the length of a scan or a drift pass. It ends with its connection, however that ends.
pub struct Lock {
    _connection: PgConnection,
}

impl Store {
    pub fn worker_options(&self) -> WorkerOptions {
        WorkerOptions::default().pg_pool(self.pool.clone())
    }

    /// Queues scans ahead of the scheduled ones, and returns the names that have a source.
    pub async fn request_scans(&self, actor: &str, names: &[String], force: bool) -> sqlx::Result<Vec<String>> {
        let mut transaction = self.pool.begin().await?;
        let names: Vec<String> = names.iter().map(|name| json::storable(name)).collect();
        let add = sqlx::query_scalar(add_scan_jobs!("name = ANY($1)", "-1")).bind(names).bind(force);
        let queued: Vec<String> = add.bind(i32::from(SCAN_ATTEMPTS)).fetch_all(&mut *transaction).await?;
        for name in &queued {
            audit_log::append(&mut transaction, actor, "scan.request", name, if force { "forced" } else { "" }).await?;
        }
        transaction.commit().await?;
        Ok(queued)
    }

    /// Queues the sources that are new, changed, or were last queued `interval` ago.
    pub async fn queue_due_scans(&self, interval: Option<Duration>) -> sqlx::Result<()> {
        // The schedule runs once a minute, a little late or early.
        let add = sqlx::query(add_scan_jobs!(
            "queued_at IS NULL OR (queued_at < now() - make_interval(secs => $1 - 20)
                 AND NOT EXISTS (SELECT FROM graphile_worker.jobs WHERE key = 'scan:' || name))",
            "0"
        ));
        add.bind(interval.map(|it| it.as_secs_f64()))
            .bind(false)
            .bind(i32::from(SCAN_ATTEMPTS))
            .execute(&self.pool)
            .await
            .map(drop)
    }

    /// Queues a drift pass behind the scans that are waiting. At most one deep and one other pass wait at a time.
    pub async fn request_drift(&self, actor: Option<&str>, deep: bool) -> sqlx::Result<()> {
        let mut transaction = self.pool.begin().await?;
        let add = sqlx::query(
            "SELECT FROM graphile_worker.add_job('drift', json_build_object('deep', $1), queue_name => 'drift',
                 job_key => 'drift:' || $1, max_attempts => 3, priority => 1)",
        );
        add.bind(deep).execute(&mut *transaction).await?;
        if let Some(actor) = actor {
            audit_log::append(&mut transaction, actor, "drift.request", "", if deep { "deep" } else { "" }).await?;
        }
        transaction.commit().await
    }

    /// Whether a timer was never reset, or was more than `interval` ago.
    pub async fn is_due(&self, label: &str, interval: Option<Duration>) -> sqlx::Result<bool> {
        let query = sqlx::query_scalar(
            "SELECT NOT EXISTS (SELECT FROM timers WHERE label = $1 AND coalesce(at > now() - make_interval(secs => $2 - 20), true))",
        );
        query.bind(label).bind(interval.map(|it| it.as_secs_f64())).fetch_one(&self.pool).await
    }

    pub async fn reset_timer(&self, label: &str) -> sqlx::Result<()> {
        let upsert = sqlx::query("INSERT INTO timers VALUES ($1, now()) ON CONFLICT (label) DO UPDATE SET at = now()");
        upsert.bind(label).execute(&self.pool).await.map(drop)
    }

    /// Tells the schedule that these are being scanned without it.
    pub async fn note_scanning(&self, names: &[String]) -> sqlx::Result<()> {
        sqlx::query("UPDATE sources SET queued_at = now() WHERE name = ANY($1)")
            .bind(names)
            .execute(&self.pool)
            .await
            .map(drop)
    }

    /// Returns how many scans of the repository have started since one ended, this one included.
    pub async fn note_start(&self, repo: &str) -> sqlx::Result<i32> {
        let upsert = sqlx::query_scalar(
            "INSERT INTO scan_progress VALUES ($1, 1, NULL)
             ON CONFLICT (repo) DO UPDATE SET starts = scan_progress.starts + 1, activity = NULL RETURNING starts",
        );
        upsert.bind(repo).fetch_one(&self.pool).await
    }

    pub async fn note_activity(&self, repo: &str, activity: &str) -> sqlx::Result<()> {
        let update = sqlx::query("UPDATE scan_progress SET activity = $2 WHERE repo = $1");
        update.bind(repo).bind(json::storable(activity)).execute(&self.pool).await.map(drop)
    }

    pub async fn note_end(&self, repo: &str) -> sqlx::Result<()> {
        sqlx::query("DELETE FROM scan_progress WHERE repo = $1").bind(repo).execute(&self.pool).await.map(drop)
    }

    /// Waits for whoever else holds the lock of this name, whether a job or a command.
    pub async fn lock(&self, name: &str) -> sqlx::Result<Lock> {
        let mut connection = self.pool.connect_options().connect().await?;
        // Without these, the lock of a machine that lost power would last for hours.
        sqlx::raw_sql("SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10")
            .execute(&mut connection)
            .await?;
        sqlx::query("SELECT pg_advisory_lock($1, hashtext($2))")
            .bind(NAMED_LOCKS)
            .bind(name)
            .execute(&mut connection)
            .await?;
        Ok(Lock { _connection: connection })
    }
}

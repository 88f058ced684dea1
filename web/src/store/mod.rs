//! The record in Postgres. All SQL is in this module.

pub mod announcements;
mod audit_log;
mod changes;
pub mod cluster;
pub mod deploys;
pub mod dossier;
mod drift;
mod environments;
mod filters;
mod findings;
mod fleet;
mod grants;
mod history;
mod json;
pub mod lists;
mod overview;
pub mod paging;
mod params;
pub mod queue;
mod report;
pub mod rows;
mod scans;
mod schema;
mod sessions;
mod sources;
mod templates;
mod tokens;
mod totals;
mod users;
pub mod waivers;

use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::{ConnectOptions, Connection, PgPool};

pub use filters::moment;
pub use overview::{Counts, Overview, TrendPoint};
pub use scans::{Attempt, Location, Results};
pub use sessions::Identity;
pub use tokens::NewToken;
pub use users::{ChangeError, Role};

#[derive(Clone)]
pub struct Store {
    pool: PgPool,
    /// Keeps the private cluster running, when that is the database.
    lease: Option<Arc<cluster::Lease>>,
}

impl Store {
    pub async fn connect(url: &str) -> Result<Self> {
        let is_postgres = url.starts_with("postgres://") || url.starts_with("postgresql://");
        let options = PgConnectOptions::from_str(url).ok().filter(|_| is_postgres);
        let options = options.context("DATABASE_URL must look like postgres://user:password@host:5432/database")?;
        Self::open(options, None).await.context("cannot use the database in DATABASE_URL")
    }

    pub async fn open_private(data_dir: &Path) -> Result<Self> {
        let lease = cluster::Lease::take(&data_dir.join("postgres")).await?;
        Self::open(lease.connect_options(), Some(lease)).await
    }

    async fn open(options: PgConnectOptions, lease: Option<Arc<cluster::Lease>>) -> Result<Self> {
        let options = options.application_name("cdkfleet").disable_statement_logging();
        // A pool would retry in silence and then report only a timeout.
        let first = tokio::time::timeout(Duration::from_secs(15), options.connect()).await;
        let mut first = first.context("the database did not answer")??;
        let pool = PgPoolOptions::new().max_connections(16).acquire_timeout(Duration::from_secs(15));
        let store = Self { pool: pool.connect_lazy_with(options), lease };
        schema::bring_up_to_date(&mut first, &store.pool)
            .await
            .context("cannot bring the database's schema up to date")?;
        first.close().await?;
        // Finishes the work of a scan that was killed after it had recorded some repositories.
        store.judge_unjudged().await?;
        Ok(store)
    }

    pub async fn ping(&self) -> sqlx::Result<()> {
        self.pool.acquire().await?.ping().await
    }

    pub async fn close(&self) {
        self.pool.close().await;
        if let Some(lease) = &self.lease {
            lease.release().await;
        }
    }
}

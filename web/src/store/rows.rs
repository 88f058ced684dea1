//! Rows that the record adds to those of a report.

use cdkfleet_audit::report::{Export, Finding, Party};
use cdkfleet_audit::word_enum;
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Counts;

word_enum!(
    /// `unconfirmed` means that the finding was not seen again, but its evidence could not be read either.
    FindingState { Open = "open", Unconfirmed = "unconfirmed", Fixed = "fixed" }
);

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Repository {
    pub name: String,
    pub location: String,
    /// When a scan last succeeded.
    pub scanned_at: Option<DateTime<Utc>>,
    /// Why the latest scan failed, if it did.
    pub failure: Option<String>,
    pub assemblies: i64,
    pub stacks: i64,
    pub stale_exports: i64,
    pub unchecked: i64,
    #[serde(flatten)]
    pub findings: Counts,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Scan {
    pub id: i64,
    pub repo: String,
    pub started_at: DateTime<Utc>,
    pub finished_at: DateTime<Utc>,
    /// `changed`, `unchanged` or `failed`.
    pub outcome: String,
    pub failure: Option<String>,
    /// The repository's findings that were opened or reopened between this scan and the next.
    pub opened: i64,
    pub fixed: i64,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct RecordedFinding {
    #[serde(flatten)]
    pub finding: Finding,
    pub state: FindingState,
    pub first_seen: DateTime<Utc>,
    pub last_seen: DateTime<Utc>,
    pub fixed_at: Option<DateTime<Utc>>,
    pub reopened_at: Option<DateTime<Utc>>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct FindingEvent {
    pub at: DateTime<Utc>,
    /// `opened`, `fixed`, `reopened`, `unconfirmed` or `confirmed`.
    pub event: String,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct RecordedExport {
    #[serde(flatten)]
    pub export: Export,
    /// The first ten stacks that import this name and could be in this account and region.
    pub importers: Vec<Party>,
    pub importer_count: i64,
}

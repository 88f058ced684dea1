//! Reads what a drift pass judges, and writes its verdict.

use std::collections::{BTreeSet, HashSet};

use cdkfleet_audit::live::{Cell, CellState, Fleet, Member, Verdict};
use cdkfleet_audit::placement::StackMatch;
use cdkfleet_audit::report::{Origin, Unchecked};
use serde::Serialize;
use sqlx::{AssertSqlSafe, PgConnection};

use super::copy::{Rows, copy};
use super::findings::{self, Scope, Seen};
use super::judging::Notes;
use super::report::rows_where;
use super::totals::refresh_totals;
use super::{Store, fleet, json, placement, templates};

const OF_BRANCHES: &str =
    "$1::text[] IS NULL AND repo IN (SELECT name FROM repositories WHERE pushed_for IS NULL AND NOT is_environment)";

/// A cell with what the API leaves out.
#[derive(Serialize)]
struct CellRow<'a> {
    #[serde(flatten)]
    cell: &'a Cell,
    rank: Option<usize>,
    is_worst_of_row: bool,
    code: &'a [Member],
    deployed: &'a [Member],
}

#[derive(Serialize)]
struct GapRow<'a> {
    #[serde(flatten)]
    gap: &'a Unchecked,
    seq: i32,
}

impl Store {
    pub async fn fleet(&self) -> sqlx::Result<Fleet> {
        let snapshot = &mut *self.pool.begin_with(super::report::SNAPSHOT).await?;
        let deployable = format!("{OF_BRANCHES} AND coalesce(assembly, '') NOT LIKE '%.snapshot' ORDER BY repo, seq");
        let doubts = "(SELECT repo, path, spec -> 'accounts' AS accounts
                       FROM (SELECT repo, path FROM blind_spots WHERE may_hide_stacks AND path NOT LIKE '%.snapshot'
                             UNION SELECT repo, '.' FROM unchecked WHERE seq = 0) gaps LEFT JOIN sources ON name = repo)";
        let incomplete =
            "(SELECT repo, path, spec -> 'accounts' AS accounts FROM assemblies LEFT JOIN sources ON name = repo
                           WHERE status = 'incomplete' AND NOT superseded AND NOT snapshot)";
        let placeable =
            "(SELECT placeable.*, spec -> 'accounts' AS accounts FROM placeable LEFT JOIN sources ON name = repo)";
        let answers = "(SELECT repo, app, id, key, shown, answer AS value FROM lookups WHERE answer IS NOT NULL)";
        // A leftover that has been deleted is still evidence of whose its stack was.
        let leftovers = "(SELECT repo, file, stack FROM findings WHERE rule = 'leftover-template' AND state = ANY($1))";
        let any_state = ["open", "unconfirmed", "fixed"].map(str::to_owned);
        Ok(Fleet {
            leftovers: rows_where(snapshot, leftovers, "true ORDER BY repo, file", Some(&any_state)).await?,
            placeable: rows_where(snapshot, placeable, &deployable, None).await?,
            matches: rows_where(snapshot, "stack_matches", OF_BRANCHES, None).await?,
            answers: rows_where(snapshot, answers, &format!("{OF_BRANCHES} ORDER BY id"), None).await?,
            incomplete: rows_where(snapshot, incomplete, OF_BRANCHES, None).await?,
            assemblies: rows_where(snapshot, "assemblies", &format!("{OF_BRANCHES} AND NOT snapshot"), None).await?,
            stacks: rows_where(snapshot, "stacks", &deployable, None).await?,
            removed: rows_where(snapshot, "removed", &deployable, None).await?,
            exports: rows_where(snapshot, "exports", &deployable, None).await?,
            doubts: rows_where(snapshot, doubts, OF_BRANCHES, None).await?,
            environments: rows_where(snapshot, "environments", "$1::text[] IS NULL ORDER BY holder", None).await?,
        })
    }

    /// Replaces the verdict before, wholly or not at all.
    pub(super) async fn record_drift(
        &self,
        verdict: &Verdict,
        matches: &[StackMatch],
        notes: &Notes,
    ) -> sqlx::Result<()> {
        let mut transaction = self.pool.begin().await?;
        fleet::hold_off_scans(&mut transaction).await?;
        notes.clear(&mut transaction).await?;
        placement::save_matches(&mut transaction, matches).await?;
        sqlx::raw_sql(
            "DELETE FROM unchecked WHERE seq < 0 OR starts_with(repo, 'aws:');
             DELETE FROM exports WHERE origin = 'deployed';
             DELETE FROM export_states;
             DELETE FROM edges;
             DELETE FROM drift_causes;
             INSERT INTO unchecked SELECT holder, '.', 'the environment is unknown, because ' || failure || '. ' ||
                 coalesce('Its last good data is from ' || to_char(read_at AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI \"UTC\"'), 'It has never been read'), 0
             FROM environments WHERE failure IS NOT NULL",
        )
        .execute(&mut *transaction)
        .await?;
        let gaps: Vec<GapRow<'_>> =
            verdict.unchecked.iter().zip(i32::MIN..).map(|(gap, seq)| GapRow { gap, seq }).collect();
        for rows in json::batches(&gaps)? {
            let add =
                sqlx::query("INSERT INTO unchecked SELECT * FROM jsonb_populate_recordset(NULL::unchecked, $1::jsonb)");
            add.bind(rows).execute(&mut *transaction).await?;
        }
        let deployed = verdict.exports.iter().map(|it| &it.export).filter(|it| it.by.origin == Origin::Deployed);
        let deployed = Rows::of(None, deployed)?;
        copy(&mut transaction, "exports", &[&deployed]).await?;
        for rows in json::batches(&verdict.exports)? {
            let add = sqlx::query(
                "INSERT INTO export_states SELECT * FROM jsonb_populate_recordset(NULL::export_states, $1::jsonb)",
            );
            add.bind(rows).execute(&mut *transaction).await?;
        }
        copy(&mut transaction, "edges", &[&Rows::of(None, &verdict.edges)?]).await?;
        copy(&mut transaction, "drift_causes", &[&Rows::of(None, &verdict.causes)?]).await?;
        let moved = save_cells(&mut transaction, &verdict.cells).await?;

        let holds = json::encode(&verdict.holds)?;
        let closed =
            findings::reconcile(&mut transaction, Scope::Drift { holds: &holds }, &[&Seen::new(&verdict.findings)?])
                .await?;
        let recounted: Vec<String> = sqlx::query_scalar(
            "SELECT name FROM repositories
             WHERE is_environment OR unchecked <> (SELECT count(*) FROM unchecked WHERE repo = name)",
        )
        .fetch_all(&mut *transaction)
        .await?;
        let affected: Vec<String> =
            verdict.findings.iter().map(|it| it.repo.clone()).chain(closed).chain(recounted).chain(moved).collect();
        refresh_totals(&mut transaction, &affected).await?;
        templates::remove_unused(&mut transaction).await?;
        transaction.commit().await
    }
}

/// Returns the repositories whose cells changed.
async fn save_cells(connection: &mut PgConnection, cells: &[Cell]) -> sqlx::Result<BTreeSet<String>> {
    const COLUMNS: &str = "\"row\", label, repo, stage, state, rank, is_worst_of_row, is_compared, notes, status,
        differences, resource_differences, code, deployed";
    let rank = |cell: &Cell| CellState::ALL.iter().position(|it| *it == cell.state);
    // The same stack may be given twice, and is saved once.
    let mut cells: Vec<&Cell> = cells.iter().collect();
    let mut keys = HashSet::new();
    cells.retain(|it| keys.insert(&it.key));
    cells.sort_by_key(|it| (rank(it), &it.key));
    let (mut rows, mut moved) = (HashSet::new(), BTreeSet::new());
    let row = |&cell| CellRow {
        cell,
        rank: rank(cell),
        is_worst_of_row: rows.insert(&cell.row),
        code: &cell.code,
        deployed: &cell.deployed,
    };
    let of = |table: &str| {
        COLUMNS.split(',').map(|column| format!("{table}.{}", column.trim())).collect::<Vec<_>>().join(", ")
    };
    let (stored, given) = (of("cells"), of("excluded"));
    for rows in json::batches(&cells.iter().map(row).collect::<Vec<CellRow<'_>>>())? {
        let upsert = format!(
            "WITH saved AS (
                 INSERT INTO cells SELECT filled.* FROM jsonb_array_elements($1::jsonb) fields,
                     jsonb_populate_record(NULL::cells, fields || jsonb_build_object('since', now())) filled
                 ON CONFLICT (key) DO UPDATE SET ({COLUMNS}) = ({given}),
                     since = CASE WHEN cells.state = excluded.state THEN cells.since ELSE now() END
                 WHERE ({stored}) IS DISTINCT FROM ({given}) RETURNING key, repo, state, since),
            noted AS (INSERT INTO cell_events (cell, event) SELECT key, state FROM saved WHERE since = now())
            SELECT repo FROM saved UNION SELECT repo FROM cells WHERE key = ANY(ARRAY(SELECT key FROM saved))"
        );
        moved.extend(
            sqlx::query_scalar::<_, String>(AssertSqlSafe(upsert)).bind(rows).fetch_all(&mut *connection).await?,
        );
    }
    let delete = sqlx::query_scalar::<_, String>(
        "DELETE FROM cells WHERE NOT EXISTS (SELECT FROM unnest($1::text[]) kept WHERE kept = key) RETURNING repo",
    );
    moved.extend(delete.bind(cells.iter().map(|it| &*it.key).collect::<Vec<_>>()).fetch_all(connection).await?);
    Ok(moved)
}

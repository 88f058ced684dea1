//! Notes how a scan changed a repository's inventory. The database notes changes to findings by itself.

use sqlx::{FromRow, PgConnection};

/// For first scans, whose parts are not listed one by one.
pub async fn note_added(connection: &mut PgConnection, repos: &[String]) -> sqlx::Result<()> {
    let insert = sqlx::query(
        "INSERT INTO changes (repo, kind, change, name, owners, commit)
        SELECT name, 'repository', 'added', name, array_remove(ARRAY[team], NULL), commit
        FROM repositories WHERE name = ANY($1)",
    );
    insert.bind(repos).execute(connection).await.map(drop)
}

/// The inventory and the blind spots that a scan is about to replace, as JSON.
#[derive(FromRow)]
pub struct Before {
    repo: String,
    parts: String,
    spots: String,
}

impl Before {
    pub async fn of(connection: &mut PgConnection, repo: &str) -> sqlx::Result<Self> {
        let query = sqlx::query_as(
            "SELECT $1 AS repo, (SELECT coalesce(json_agg(parts), '[]')::text FROM parts WHERE repo = $1) AS parts,
                (SELECT coalesce(json_agg(blind_spots), '[]')::text FROM blind_spots WHERE repo = $1) AS spots",
        );
        query.bind(repo).fetch_one(connection).await
    }

    /// A part that goes into or comes out of a blind spot has not been removed or added.
    pub async fn note_changes(self, connection: &mut PgConnection) -> sqlx::Result<()> {
        let insert = sqlx::query(
            "WITH sides AS (
                SELECT true AS is_old, * FROM json_populate_recordset(NULL::parts, $2::json)
                UNION ALL SELECT false, * FROM parts WHERE repo = $1),
            joined AS (
                SELECT kind, assembly, stack, name, min(file) AS file, account,
                    string_agg(DISTINCT coalesce(detail, ''), ', ') FILTER (WHERE is_old) AS before,
                    string_agg(DISTINCT coalesce(detail, ''), ', ') FILTER (WHERE NOT is_old) AS after
                FROM sides GROUP BY kind, assembly, stack, name, account)
            INSERT INTO changes (repo, kind, change, assembly, stack, name, detail, account, owners, commit)
            SELECT $1, kind,
                CASE WHEN after IS NULL AND is_in_blind_spot($1, file, stack) THEN 'unreadable'
                    WHEN after IS NULL THEN 'removed'
                    WHEN before IS NOT NULL THEN 'changed'
                    WHEN EXISTS (
                        SELECT FROM json_populate_recordset(NULL::blind_spots, $3::json) spot
                        WHERE covers(spot, joined.file, joined.stack)) THEN 'readable'
                    ELSE 'added' END,
                assembly, stack, name,
                CASE WHEN kind <> 'stack' THEN nullif(concat_ws(' → ', before, after), '') END,
                account, owners_of($1, assembly, file), (SELECT commit FROM repositories WHERE name = $1)
            FROM joined WHERE before IS DISTINCT FROM after ORDER BY assembly, stack, kind, name",
        );
        insert.bind(self.repo).bind(self.parts).bind(self.spots).execute(connection).await.map(drop)
    }
}

//! Templates by their hash, and what comparing two of them gave.

use std::collections::{BTreeSet, HashMap};

use cdkfleet_audit::live::{Comparison, Comparisons, Member, Pair};
use sqlx::PgConnection;
use sqlx::types::Json;

use super::{Store, json};

pub async fn save(connection: &mut PgConnection, bodies: &HashMap<String, impl AsRef<str>>) -> sqlx::Result<()> {
    if bodies.is_empty() {
        return Ok(());
    }
    // In one order, so that two scans with the same new templates do not deadlock.
    let absent = sqlx::query_scalar(
        "SELECT * FROM (SELECT unnest($1::text[]) EXCEPT SELECT hash FROM templates WHERE hash = ANY($1)) absent ORDER BY 1",
    );
    let absent: Vec<String> =
        absent.bind(bodies.keys().cloned().collect::<Vec<_>>()).fetch_all(&mut *connection).await?;
    for hashes in absent.chunks(50) {
        let insert = sqlx::query(
            "INSERT INTO templates (hash, body) SELECT * FROM unnest($1::text[], $2::text[]) ON CONFLICT DO NOTHING",
        );
        insert
            .bind(hashes)
            .bind(hashes.iter().map(|it| bodies[it].as_ref()).collect::<Vec<_>>())
            .execute(&mut *connection)
            .await?;
    }
    Ok(())
}

/// The caller must hold off scans, which count on a template that they found staying there.
pub async fn remove_unused(connection: &mut PgConnection) -> sqlx::Result<()> {
    let delete = sqlx::query(
        "WITH used AS (SELECT jsonb_path_query(declared, '$.templates[*].hash') #>> '{}' AS hash FROM stacks
                       UNION SELECT jsonb_path_query(code || deployed, '$[*].hash') #>> '{}' FROM cells
                       UNION SELECT jsonb_path_query(snapshot, '$.stacks[*].outline.hash') #>> '{}' FROM environments)
         DELETE FROM templates t WHERE added_at < now() - interval '1 day' AND NOT EXISTS (SELECT FROM used WHERE hash = t.hash)",
    );
    delete.execute(connection).await.map(drop)
}

fn method(pair: &Pair) -> String {
    format!("{} {}", crate::edition::RULES, pair.masks_assets)
}

impl Store {
    pub async fn save_templates(&self, bodies: &HashMap<String, impl AsRef<str>>) -> sqlx::Result<()> {
        save(&mut *self.pool.acquire().await?, bodies).await
    }

    pub async fn templates(&self, members: &[Member]) -> sqlx::Result<HashMap<String, String>> {
        let query = sqlx::query_as("SELECT hash, body FROM templates WHERE hash = ANY($1)");
        Ok(query
            .bind(members.iter().map(|it| &*it.hash).collect::<Vec<_>>())
            .fetch_all(&self.pool)
            .await?
            .into_iter()
            .collect())
    }

    pub async fn templates_of(&self, pair: &Pair) -> sqlx::Result<Option<(String, String)>> {
        let query =
            sqlx::query_as("SELECT a.body, b.body FROM templates a, templates b WHERE (a.hash, b.hash) = ($1, $2)");
        query.bind(&pair.left).bind(&pair.right).fetch_optional(&self.pool).await
    }

    /// Those of `pairs` that have been compared by these rules.
    pub async fn comparisons(&self, pairs: &BTreeSet<Pair>) -> sqlx::Result<Comparisons> {
        let pairs: Vec<&Pair> = pairs.iter().collect();
        let query = sqlx::query_as(
            "SELECT position, comparison
             FROM unnest($1::text[], $2::text[], $3::text[]) WITH ORDINALITY AS given (code, deployed, method, position)
             JOIN comparisons USING (code, deployed, method)",
        );
        let rows: Vec<(i64, Json<Comparison>)> = query
            .bind(pairs.iter().map(|pair| &*pair.left).collect::<Vec<_>>())
            .bind(pairs.iter().map(|pair| &*pair.right).collect::<Vec<_>>())
            .bind(pairs.iter().map(|pair| method(pair)).collect::<Vec<_>>())
            .fetch_all(&self.pool)
            .await?;
        Ok(rows.into_iter().map(|(position, Json(found))| (pairs[position as usize - 1].clone(), found)).collect())
    }

    pub async fn save_comparison(&self, pair: &Pair, comparison: &Comparison) -> sqlx::Result<()> {
        let insert = sqlx::query("INSERT INTO comparisons VALUES ($1, $2, $3, $4::jsonb) ON CONFLICT DO NOTHING");
        insert
            .bind(&pair.left)
            .bind(&pair.right)
            .bind(method(pair))
            .bind(json::encode(comparison)?)
            .execute(&self.pool)
            .await
            .map(drop)
    }
}

//! A finding's life: opened, fixed, reopened, or unconfirmed while its evidence cannot be read.

use cdkfleet_audit::report::{Excerpt, Finding};
use serde::Serialize;
use serde_json::{Value, json};
use sqlx::{AssertSqlSafe, PgConnection};

use super::json;

/// What one pass has looked at, and so may close.
#[derive(Clone, Copy)]
pub enum Scope<'a> {
    /// The assemblies of one repository, whose scan is being recorded.
    Repository(&'a String),
    /// These export names in every repository, after scans of the repositories in `rescanned`.
    Names { names: &'a [String], rescanned: &'a [String] },
    /// Everything about AWS, except what matches one of these holds, which are a JSON array.
    Drift { holds: &'a str },
}

/// The findings of one pass, ready to be sent.
pub struct Seen {
    pub batches: Vec<(i32, String)>,
    repos: Vec<String>,
    identities: Vec<String>,
}

#[derive(Serialize)]
struct Row<'a> {
    #[serde(flatten)]
    finding: &'a Finding,
    qualified: String,
    evidence: &'a Option<Excerpt>,
    rests_on: Option<Value>,
    properties: Option<Vec<String>>,
}

impl Seen {
    pub fn new(findings: &[Finding]) -> sqlx::Result<Self> {
        let mut rows: Vec<Row<'_>> = (findings.iter())
            .map(|finding| Row {
                finding,
                qualified: finding.qualified_fingerprint(),
                evidence: &finding.evidence,
                properties: drifted_properties(finding),
                rests_on: finding
                    .rests_on
                    .as_ref()
                    .map(|it| json!({"repo": it.repo, "file": it.file, "stack": it.stack})),
            })
            .collect();
        // Scans that insert the same fingerprints in the same order wait for each other instead of deadlocking.
        rows.sort_by_key(|row| (&row.finding.fingerprint, &row.finding.repo));
        let (repos, identities) = findings.iter().map(|it| (it.repo.clone(), it.fingerprint.clone())).unzip();
        Ok(Self { batches: json::batches(&rows)?, repos, identities })
    }
}

const SEEN: &str = "jsonb_to_recordset($1::jsonb) AS seen (
    repo text, fingerprint text, qualified text, rule text, severity text, gate text, assembly text, stack text,
    file text, line integer, export text, message text, help text, evidence jsonb, rests_on jsonb,
    account text, region text, live jsonb, resource text, resource_type text, properties text[], construct text,
    source_file text, source_line integer, source_url text, owners text[])";
const DETAILS: &str = "rule severity gate assembly stack file line export message help evidence rests_on account \
    region live resource resource_type properties construct source_file source_line source_url owners";

/// The finding `t`'s fields that are worked out when it is read.
pub(super) const AS_OF_NOW: &str = "(SELECT jsonb_build_object(
    'last_seen', coalesce(t.last_seen, greatest(scanned_at, t.first_seen, t.reopened_at)),
    'source_url', CASE WHEN t.source_url IS NOT NULL THEN replace(t.source_url, '{commit}', coalesce(
        t.last_commit,
        (SELECT last_whole FROM syntheses WHERE (repo, assembly) = (t.repo, t.assembly) AND failure IS NOT NULL),
        commit)) END)
    FROM repositories WHERE name = t.repo)";

fn drifted_properties(finding: &Finding) -> Option<Vec<String>> {
    let differences = finding.live.as_ref().filter(|_| finding.rule == "resource-drift")?.differences.iter();
    let name = |path: &[String]| path.get(3..).map_or("(deleted)".to_owned(), |it| it.join("."));
    Some(differences.map(|it| name(&it.path)).collect())
}

/// Makes `seen` the open findings of `scope`. Returns the repositories whose findings were closed.
pub async fn reconcile(connection: &mut PgConnection, scope: Scope<'_>, seen: &Seen) -> sqlx::Result<Vec<String>> {
    let (source, within, keys, rescanned, holds) = match scope {
        Scope::Repository(repo) => {
            ("assembly", "f.repo = ANY($2)", std::slice::from_ref(repo), std::slice::from_ref(repo), "[]")
        }
        Scope::Names { names, rescanned } => ("references", "f.export = ANY($2)", names, rescanned, "[]"),
        Scope::Drift { holds } => ("drift", "true", &[][..], &[][..], holds),
    };
    let details =
        |prefix: &str| DETAILS.split(' ').map(|column| format!("{prefix}{column}")).collect::<Vec<_>>().join(", ");
    let (columns, stored, mut given) = (details(""), details("f."), details("seen."));
    // Only a scan has the checkout, and so CODEOWNERS.
    if !matches!(scope, Scope::Repository(_)) {
        given = given.replace("seen.owners", "owners_of(seen.repo, seen.assembly, seen.file)");
    }
    for (_, batch) in &seen.batches {
        let update = format!(
            "UPDATE findings f SET ({columns}) = ({given}), state = 'open', last_seen = NULL, fixed_at = NULL, last_commit = NULL,
                 reopened_at = CASE WHEN f.state = 'fixed' THEN now() ELSE f.reopened_at END
             FROM {SEEN} WHERE (f.repo, f.identity) = (seen.repo, seen.fingerprint)
                 AND (f.state <> 'open' OR ({stored}) IS DISTINCT FROM ({given}))"
        );
        sqlx::query(AssertSqlSafe(update)).bind(batch).execute(&mut *connection).await?;
        for fingerprint in ["fingerprint", "qualified"] {
            let insert = format!(
                "INSERT INTO findings (repo, identity, fingerprint, source, {columns})
                 SELECT seen.repo, seen.fingerprint, seen.{fingerprint}, $2, {given} FROM {SEEN} ON CONFLICT DO NOTHING"
            );
            sqlx::query(AssertSqlSafe(insert)).bind(batch).bind(source).execute(&mut *connection).await?;
        }
    }

    // Other findings were last seen when their repository was last scanned, which needs no write.
    if matches!(scope, Scope::Drift { .. }) {
        let update = sqlx::query(
            "UPDATE findings SET last_seen = now() WHERE (repo, identity) IN (SELECT * FROM unnest($1::text[], $2::text[]))",
        );
        update.bind(&seen.repos).bind(&seen.identities).execute(&mut *connection).await?;
    }

    let close = format!(
        "WITH unseen AS (
             SELECT f.id,
                 CASE WHEN is_in_blind_spot(f.repo, f.file, f.stack)
                        OR is_in_blind_spot(f.rests_on ->> 'repo', f.rests_on ->> 'file', f.rests_on ->> 'stack')
                      THEN 'unconfirmed' ELSE 'fixed' END AS state,
                 CASE WHEN r.name = ANY($3) THEN r.previous_scan_at ELSE r.scanned_at END AS last_scan,
                coalesce(
                    (SELECT last_whole FROM syntheses s
                        WHERE (s.repo, s.assembly) = (f.repo, f.assembly) AND s.failure IS NOT NULL),
                    CASE WHEN r.name = ANY($3) THEN r.previous_commit ELSE r.commit END) AS commit
             FROM findings f JOIN repositories r ON r.name = f.repo
             WHERE f.source = $1 AND {within} AND f.state IN ('open', 'unconfirmed')
               AND (f.repo, f.identity) NOT IN (SELECT * FROM unnest($4::text[], $5::text[]))
               AND NOT EXISTS (
                   SELECT FROM jsonb_to_recordset($6::jsonb) hold (account text, region text, stack_name text, rule text)
                   WHERE (hold.account, hold.region) = (f.account, f.region)
                     AND coalesce(hold.stack_name = f.live ->> 'stack_name', true) AND coalesce(hold.rule = f.rule, true)))
         UPDATE findings f SET state = unseen.state,
             fixed_at = CASE WHEN unseen.state = 'fixed' THEN now() END,
            waiver = CASE WHEN unseen.state <> 'fixed' THEN f.waiver END,
            last_commit = coalesce(f.last_commit, unseen.commit),
             last_seen = coalesce(f.last_seen, greatest(f.first_seen, f.reopened_at, unseen.last_scan))
         FROM unseen WHERE f.id = unseen.id AND f.state <> unseen.state RETURNING f.repo"
    );
    let close = sqlx::query_scalar(AssertSqlSafe(close)).bind(source).bind(keys).bind(rescanned);
    close.bind(&seen.repos).bind(&seen.identities).bind(holds).fetch_all(connection).await
}

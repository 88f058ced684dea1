//! Every list that the pages and the API offer.

use std::marker::PhantomData;

use cdkfleet_audit::live::{CellState, Edge, LiveState};
use cdkfleet_audit::report::{AssemblyRow, Import, Output, RemovedStack, Resource, Stack, Unchecked};

use super::deploys::{Deploy, DeployState};
use super::paging::{Filter, List, Sort};
use super::rows::{
    AuditEntry, EnvironmentRow, Event, Job, MatrixRow, RecordedCell, RecordedExport, RecordedFinding, Repository, Scan,
    SynthesisRow, Token, User,
};

const NO_EXTRAS: &str = "'{}'::jsonb";
const YES_OR_NO: &[&str] = &["true", "false"];

const REPO: Filter = Filter::new("repo", "The repository's name", "t.repo = ?");
const ASSEMBLY: Filter = Filter::new("assembly", "The assembly's path", "t.assembly = ?");
const STACK: Filter = Filter::new("stack", "The stack's id", "t.stack = ?");
const ACCOUNT: Filter = Filter::new("account", "The AWS account id", "t.account = ?");
const REGION: Filter = Filter::new("region", "The AWS region", "t.region = ?");
const EXPORT_NAME: Filter = Filter::new("name", "The export's exact name", "t.name = ?");
const STALE: Filter = Filter::new("stale", "Whether it is stale", "t.stale = ?::boolean").one_of(YES_OR_NO);

macro_rules! search {
    ($columns:literal) => {
        Filter::new(
            "q",
            "Text to search for, in any case",
            concat!("strpos(lower(concat_ws(' ', ", $columns, ")), lower(trim(?))) > 0"),
        )
    };
}

const fn ascending(name: &'static str, keys: &'static [(&'static str, &'static str)]) -> Sort {
    Sort { name, keys, is_descending: false }
}

const NEWEST: Sort = Sort { name: "newest", keys: &[("t.id", "bigint")], is_descending: true };
const BY_NAME: Sort = ascending("name", &[("t.name", "text")]);
const BY_REPO: Sort = ascending("repo", &[("t.repo", "text"), ("t.seq", "integer")]);

const fn plain<T>(table: &'static str, filters: &'static [Filter], sorts: &'static [Sort]) -> List<T> {
    List { table, extras: NO_EXTRAS, filters, sorts, row: PhantomData }
}

/// A table of the inventory, in the report's order.
const fn inventory<T>(table: &'static str, filters: &'static [Filter]) -> List<T> {
    plain(table, filters, &[BY_REPO])
}

pub static REPOSITORIES: List<Repository> = List {
    table: "(SELECT * FROM repositories WHERE NOT is_environment)",
    extras: NO_EXTRAS,
    filters: &[
        Filter::new("name", "The repository's name", "t.name = ?"),
        Filter::new("team", "The team that owns it", "t.team = ?"),
        Filter::new("pushed_for", "Only what build agents pushed for this repository", "t.pushed_for = ?"),
        search!("t.name, t.location, t.team"),
    ],
    sorts: &[
        ascending(
            "worst",
            &[
                ("-t.critical", "integer"),
                ("-t.high", "integer"),
                ("-t.unchecked", "integer"),
                ("-t.medium", "integer"),
                ("-t.low", "integer"),
                ("t.name", "text"),
            ],
        ),
        BY_NAME,
    ],
    row: PhantomData,
};

pub static SCANS: List<Scan> = List {
    table: "scans",
    extras: "(SELECT jsonb_build_object('opened', count(*) FILTER (WHERE event IN ('opened', 'reopened')),
                                        'fixed', count(*) FILTER (WHERE event = 'fixed'))
              FROM finding_events e WHERE e.repo = t.repo AND e.at >= t.finished_at AND e.at < coalesce(
                  (SELECT finished_at FROM scans WHERE repo = t.repo AND id > t.id ORDER BY id LIMIT 1), 'infinity'))",
    filters: &[REPO],
    sorts: &[NEWEST],
    row: PhantomData,
};

pub static ASSEMBLIES: List<AssemblyRow> = inventory(
    "assemblies",
    &[
        REPO,
        Filter::new("path", "The assembly's path", "t.path = ?"),
        Filter::new("status", "How much could be read", "t.status = ?").one_of(&[
            "ok",
            "incomplete",
            "unverified",
            "failed",
        ]),
    ],
);

pub static STACKS: List<Stack> = inventory(
    "stacks",
    &[
        REPO,
        ASSEMBLY,
        Filter::new("id", "The stack's id", "t.id = ?"),
        ACCOUNT,
        REGION,
        search!("t.id, t.name, t.file"),
    ],
);

pub static RESOURCES: List<Resource> = inventory(
    "resources",
    &[REPO, ASSEMBLY, STACK, Filter::new("type", "The resource type", "t.type = ?"), search!("t.logical_id, t.type")],
);

pub static OUTPUTS: List<Output> = inventory("outputs", &[REPO, ASSEMBLY, STACK, STALE, search!("t.key")]);

pub static IMPORTS: List<Import> = inventory("imports", &[REPO, ASSEMBLY, STACK, EXPORT_NAME, ACCOUNT, REGION]);

pub static UNCHECKED: List<Unchecked> = inventory("unchecked", &[REPO]);

pub static EXPORTS: List<RecordedExport> = List {
    table: "judged_exports",
    extras: "(WITH importers AS (
                  SELECT * FROM imports i WHERE i.name = t.name
                  AND coalesce(i.account = t.account, true) AND coalesce(i.region = t.region, true))
              SELECT jsonb_build_object(
                  'importer_count', (SELECT count(*) FROM importers),
                  'importers', (SELECT coalesce(jsonb_agg(to_jsonb(i) - 'evidence'), '[]') FROM (
                      SELECT * FROM importers ORDER BY repo <> t.repo, repo, seq LIMIT 10) i)))",
    filters: &[
        REPO,
        ASSEMBLY,
        STACK,
        EXPORT_NAME,
        STALE,
        Filter::new("live", "Its state in AWS", "coalesce(t.live, 'unknown') = ?").one_of(LiveState::WORDS),
        ACCOUNT,
        REGION,
        search!("t.name, t.stack, t.key, t.repo"),
    ],
    sorts: &[ascending("stale", &[("NOT t.stale", "boolean"), ("t.repo", "text"), ("t.seq", "integer")]), BY_REPO],
    row: PhantomData,
};

pub static FINDINGS: List<RecordedFinding> = List {
    table: "findings",
    extras: "jsonb_build_object('last_seen', coalesce(t.last_seen,
                 (SELECT greatest(scanned_at, t.first_seen, t.reopened_at) FROM repositories WHERE name = t.repo)))",
    filters: &[
        Filter {
            default: Some("open"),
            ..Filter::new("state", "Where the finding is in its life", "? IN (t.state, 'all')").one_of(&[
                "open",
                "unconfirmed",
                "fixed",
                "all",
            ])
        },
        Filter::new("severity", "The severity", "t.severity = ?").one_of(&["critical", "high", "medium", "low"]),
        Filter::new("gate", "The effect on a deploy", "t.gate = ?").one_of(&["refuse", "acknowledge", "none"]),
        Filter::new("rule", "The rule's id", "t.rule = ?"),
        Filter::new("fingerprint", "The finding's fingerprint", "t.fingerprint = ?"),
        Filter::new("export", "The export that the finding is about", "t.export = ?"),
        REPO,
        ASSEMBLY,
        STACK,
        ACCOUNT,
        REGION,
        Filter::new(
            "stack_name",
            "For a finding about AWS, CloudFormation's name for the stack",
            "t.live ->> 'stack_name' = ?",
        ),
        search!("t.message, t.file, t.stack, t.rule, t.repo"),
    ],
    sorts: &[
        ascending("severity", &[("t.rank", "smallint"), ("t.repo", "text"), ("t.id", "bigint")]),
        NEWEST,
        ascending("repo", &[("t.repo", "text"), ("t.rank", "smallint"), ("t.id", "bigint")]),
        ascending("rule", &[("t.rule", "text"), ("t.severity", "text"), ("t.repo", "text"), ("t.id", "bigint")]),
    ],
    row: PhantomData,
};

pub static FINDING_EVENTS: List<Event> = List {
    table: "finding_events",
    extras: NO_EXTRAS,
    filters: &[Filter::new(
        "fingerprint",
        "The finding",
        "t.finding = (SELECT id FROM findings WHERE fingerprint = ?)",
    )],
    sorts: &[NEWEST],
    row: PhantomData,
};

pub static REMOVED: List<RemovedStack> =
    inventory("removed", &[REPO, ASSEMBLY, Filter::new("id", "The stack's id", "t.id = ?"), ACCOUNT, REGION]);

pub static SYNTHESES: List<SynthesisRow> =
    plain("syntheses", &[REPO, ASSEMBLY], &[ascending("repo", &[("t.repo", "text"), ("t.assembly", "text")])]);

pub static JOBS: List<Job> = plain(
    "(SELECT id, task_identifier AS kind, substring(queue_name FROM '^scan:(.*)') AS repo, attempts, run_at, last_error,
          CASE WHEN locked_at IS NOT NULL THEN 'running' WHEN attempts > 0 THEN 'retrying' ELSE 'queued' END AS state,
          (SELECT activity FROM scan_progress WHERE repo = substring(queue_name FROM 6) AND locked_at IS NOT NULL) AS activity
      FROM graphile_worker.jobs WHERE attempts < max_attempts OR locked_at IS NOT NULL)",
    &[REPO, Filter::new("kind", "The kind of job", "t.kind = ?"), Filter::new("state", "Where the job is", "t.state = ?").one_of(&["running", "queued", "retrying"])],
    &[ascending("state", &[("t.state <> 'running'", "boolean"), ("t.id", "bigint")])],
);

pub static USERS: List<User> = plain("users", &[], &[BY_NAME]);

pub static TOKENS: List<Token> = plain("tokens", &[], &[BY_NAME]);

pub static AUDIT_LOG: List<AuditEntry> = plain(
    "audit_log",
    &[
        Filter::new("actor", "Who did it", "t.actor = ?"),
        Filter::new("action", "What was done", "t.action = ?"),
        search!("t.actor, t.action, t.subject, t.detail"),
    ],
    &[NEWEST],
);

const CELL_STATE: Filter = Filter::new("state", "The cell's state", "t.state = ?").one_of(CellState::WORDS);

pub static CELLS: List<RecordedCell> = plain(
    "cells",
    &[
        REPO,
        ASSEMBLY,
        STACK,
        ACCOUNT,
        REGION,
        CELL_STATE,
        Filter::new("key", "The cell's key", "t.key = ?"),
        Filter::new("row", "The row's key", "t.row = ?"),
    ],
    &[ascending("state", &[("t.rank", "smallint"), ("t.repo", "text"), ("t.key", "text")])],
);

pub static CELL_EVENTS: List<Event> =
    plain("cell_events", &[Filter::new("key", "The cell's key", "t.cell = ?")], &[NEWEST]);

pub static MATRIX: List<MatrixRow> = List {
    table: "(SELECT \"row\", min(repo) AS repo, min(label) AS label, min(rank) AS rank, array_agg(state) AS states,
                 array_agg(account) AS accounts, array_agg(region) AS regions FROM cells GROUP BY \"row\")",
    extras: "(SELECT jsonb_build_object('cells', jsonb_agg(to_jsonb(c) - '{differences,resource_differences,code,deployed}'::text[] ORDER BY stack))
              FROM cells c WHERE c.row = t.row)",
    filters: &[
        REPO,
        Filter { sql: "? = ANY(t.states)", ..CELL_STATE },
        Filter { sql: "? = ANY(t.accounts)", ..ACCOUNT },
        Filter { sql: "? = ANY(t.regions)", ..REGION },
        search!("t.repo, t.label"),
    ],
    sorts: &[ascending("worst", &[("t.rank", "smallint"), ("t.repo", "text"), ("t.label", "text"), ("t.row", "text")])],
    row: PhantomData,
};

pub static ENVIRONMENTS: List<EnvironmentRow> = plain(
    "(SELECT account, region, name, failure, attempted_at, read_at FROM environments)",
    &[ACCOUNT, REGION],
    &[ascending("account", &[("t.account", "text"), ("t.region", "text")])],
);

pub static EDGES: List<Edge> = plain(
    "edges",
    &[
        Filter::new("kind", "How it is read", "t.target ->> 'kind' = ?").one_of(&["export", "output", "parameter"]),
        Filter::new("name", "The export's exact name", "t.target ->> 'name' = ?"),
        Filter { sql: "? IN (t.producer ->> 'repo', t.consumer ->> 'repo')", ..REPO },
        search!("t.target ->> 'name', t.target ->> 'key', t.producer ->> 'name', t.consumer ->> 'name'"),
    ],
    &[ascending("target", &[("t.seq", "integer")])],
);

pub static DEPLOYS: List<Deploy> = List {
    table: "deploys",
    extras: "jsonb_build_object(
        'consented', ARRAY(SELECT concern FROM deploy_consents WHERE deploy = t.id),
        'approvers', ARRAY(SELECT a.person FROM deploy_approvals a WHERE (a.deploy, a.basis) = (t.id, t.basis)
            AND (strpos(a.person, ':') > 0 OR a.person IN (SELECT name FROM users WHERE role IN ('deployer', 'admin')))))",
    filters: &[
        Filter::new("id", "The deploy's number", "t.id = CASE WHEN ? ~ '^[0-9]{1,18}$' THEN (?)::text::bigint END"),
        Filter { sql: "t.request ->> 'repo' = ?", ..REPO },
        Filter::new("state", "Where it stands", "t.state = ?").one_of(DeployState::WORDS),
    ],
    sorts: &[NEWEST],
    row: PhantomData,
};

pub static DEPLOY_EVENTS: List<Event> = plain(
    "deploy_events",
    &[Filter::new("deploy", "The deploy's number", "t.deploy = ?::bigint")],
    &[ascending("oldest", &[("t.id", "bigint")])],
);

//! Every list that the pages and the API offer.

use std::marker::PhantomData;

use cdkfleet_audit::live::{CellState, Edge, LiveState};
use cdkfleet_audit::report::{AssemblyRow, Import, Output, RemovedStack, Resource, Stack, Suppression, Unchecked};

use super::deploys::{Deploy, DeployState};
use super::filters::*;
use super::paging::{Filter, List, Sort};
use super::rows::{
    AuditEntry, Change, EnvironmentRow, Event, Job, MatrixRow, Owner, RecordedCell, RecordedExport, RecordedFinding,
    Repository, Scan, SynthesisRow, Token, User,
};
use super::waivers::Waiver;

const NO_EXTRAS: &str = "'{}'::jsonb";

const fn ascending(name: &'static str, keys: &'static [(&'static str, &'static str)]) -> Sort {
    Sort { name, keys, is_descending: false }
}

const NEWEST: Sort = Sort { name: "newest", keys: &[("t.id", "bigint")], is_descending: true };
const BY_NAME: Sort = ascending("name", &[("t.name", "text")]);
const BY_REPO: Sort = ascending("repo", &[("t.repo", "text"), ("t.seq", "integer")]);

const fn plain<T>(table: &'static str, filters: &'static [Filter], sorts: &'static [Sort]) -> List<T> {
    List { table, extras: NO_EXTRAS, filters, facets: &[], sorts, row: PhantomData }
}

/// A table of the inventory, in the report's order.
const fn inventory<T>(table: &'static str, filters: &'static [Filter], facets: &'static [Filter]) -> List<T> {
    List { facets, ..plain(table, filters, &[BY_REPO]) }
}

const OF_REPOSITORY: &[Filter] = facets_of_repository!("t.repo");
const OF_STACK: &[Filter] =
    facets_of_part!("t.owners", "f.stack = t.id AND f.assembly IS NOT DISTINCT FROM t.assembly");
const IN_STACK: &[Filter] =
    facets_of_part!("owners_of(t.repo, t.assembly, t.file)", "(f.file, f.stack) = (t.file, t.stack)");

pub static REPOSITORIES: List<Repository> = List {
    table: "(SELECT * FROM repositories WHERE NOT is_environment)",
    extras: NO_EXTRAS,
    filters: &[
        Filter::new("name", "The repository's name", "t.name = ?"),
        Filter::new("team", "The team that owns it", "t.team = ?"),
        Filter::new("pushed_for", "Only what build agents pushed for this repository", "t.pushed_for = ?"),
        search!("t.name, t.location, t.team"),
    ],
    facets: &[owner("? = ANY(t.owners)"), account("? = ANY(t.accounts)"), has_finding!("f.repo = t.name")],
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

pub static OWNERS: List<Owner> = List {
    table: "(SELECT owner AS name, count(*) AS repositories, sum(unchecked) AS unchecked
        FROM repositories, unnest(owners) owner GROUP BY owner)",
    extras: "(SELECT to_jsonb(counts) FROM (
        SELECT count(*) FILTER (WHERE is_counted AND rank = 0) AS critical, count(*) FILTER (WHERE is_counted AND rank = 1) AS high,
            count(*) FILTER (WHERE is_counted AND rank = 2) AS medium, count(*) FILTER (WHERE is_counted AND rank = 3) AS low,
            count(*) FILTER (WHERE state = 'open' AND NOT is_counted) AS waived,
            count(*) FILTER (WHERE state = 'unconfirmed') AS unconfirmed
        FROM findings WHERE owners @> ARRAY[t.name]) counts)",
    filters: &[search!("t.name")],
    facets: &[
        owner("t.name = ?"),
        account("t.name IN (SELECT unnest(owners) FROM stacks WHERE account = ?)"),
        has_finding!("f.owners @> ARRAY[t.name]"),
    ],
    sorts: &[BY_NAME],
    row: PhantomData,
};

pub static SCANS: List<Scan> = List {
    table: "scans",
    extras: "(SELECT jsonb_build_object('opened', count(*) FILTER (WHERE change IN ('opened', 'reopened')),
            'fixed', count(*) FILTER (WHERE change = 'fixed'))
        FROM changes c WHERE c.repo = t.repo AND c.at >= t.finished_at AND c.at < coalesce(
            (SELECT finished_at FROM scans WHERE repo = t.repo AND id > t.id ORDER BY id LIMIT 1), 'infinity'))",
    filters: &[REPO],
    facets: OF_REPOSITORY,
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
        Filter::new(
            "cdk_version",
            "Of aws-cdk-lib, or `unknown`; `*` stands for any text",
            "fits(coalesce(t.cdk_version, 'unknown'), ?)",
        ),
        search!("t.repo, t.path"),
    ],
    &[
        owner(concat!(among!("t.repo", "owners"), " AND ? = ANY(t.owners)")),
        account("EXISTS (SELECT FROM stacks s WHERE (s.repo, s.assembly, s.account) = (t.repo, t.path, ?))"),
        has_finding!("(f.repo, f.assembly) = (t.repo, t.path)"),
    ],
);

pub static STACKS: List<Stack> = inventory(
    "stacks",
    &[REPO, ASSEMBLY, Filter::new("id", "The stack's id", "t.id = ?"), REGION, search!("t.id, t.name, t.file")],
    OF_STACK,
);

pub static RESOURCES: List<Resource> = inventory(
    "resources",
    &[
        REPO,
        ASSEMBLY,
        STACK,
        REGION,
        Filter {
            clean: |it| Ok(it.trim().to_owned()),
            ..Filter::new(
                "type",
                "The resource type; `*` stands for any text",
                "CASE WHEN strpos(?, '*') = 0 THEN t.type = ? ELSE fits(t.type, ?) END",
            )
        },
        search!("t.logical_id, t.type, t.stack"),
    ],
    facets_of_part!("owners_of(t.repo, t.assembly, t.file)", "(f.file, f.resource) = (t.file, t.logical_id)"),
);

pub static OUTPUTS: List<Output> =
    inventory("outputs", &[REPO, ASSEMBLY, STACK, STALE, search!("t.key, t.export, t.stack")], IN_STACK);

pub static IMPORTS: List<Import> = inventory("imports", &[REPO, ASSEMBLY, STACK, EXPORT_NAME, REGION], IN_STACK);

pub static SUPPRESSIONS: List<Suppression> = inventory(
    "suppressions",
    &[
        REPO,
        ASSEMBLY,
        STACK,
        Filter::new("tool", "The tool whose rule is turned off", "t.tool = ?"),
        Filter::new("has_reason", "Whether a reason is given", "(t.reason IS NOT NULL) = ?::boolean").one_of(YES_OR_NO),
        search!("t.rule, t.reason, t.resource, t.construct, t.file"),
    ],
    &const { [IN_STACK[0], IN_STACK[1], Filter { description: "The other tool's rule", ..rule("t.rule = ?") }] },
);

const MAY_HIDE_ANY: &str = "Narrows nothing, since what was not read may be of any";

pub static UNCHECKED: List<Unchecked> = inventory(
    "unchecked",
    &[REPO],
    &[
        // A repository with no known owner may be anyone's.
        owner(
            "t.repo IN (SELECT name FROM repositories WHERE ? = ANY(owners) OR is_environment OR (digest IS NULL AND team IS NULL))",
        ),
        Filter { description: MAY_HIDE_ANY, ..account("? IS NOT NULL") },
        Filter { description: MAY_HIDE_ANY, ..rule("? IS NOT NULL") },
    ],
);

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
        REGION,
        search!("t.name, t.stack, t.key, t.repo"),
    ],
    facets: facets_of_part!("owners_of(t.repo, t.assembly, t.file)", "f.export = t.name"),
    sorts: &[ascending("stale", &[("NOT t.stale", "boolean"), ("t.repo", "text"), ("t.seq", "integer")]), BY_REPO],
    row: PhantomData,
};

pub static FINDINGS: List<RecordedFinding> = List {
    table: "findings",
    extras: super::findings::AS_OF_NOW,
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
        Filter::new("waived", "Whether a waiver covers it", "(t.waiver IS NOT NULL) = ?::boolean").one_of(YES_OR_NO),
        Filter::new("waiver", "The id of the waiver that covers it", "t.waiver IS NOT NULL AND t.waiver ->> 'id' = ?"),
        Filter::new("fingerprint", "The finding's fingerprint", "t.fingerprint = ?"),
        Filter::new("export", "The export that the finding is about", "t.export = ?"),
        REPO,
        ASSEMBLY,
        STACK,
        REGION,
        Filter::new(
            "stack_name",
            "For a finding about AWS, CloudFormation's name for the stack",
            "t.live ->> 'stack_name' = ?",
        ),
        search!("t.message, t.file, t.stack, t.rule, t.repo, t.construct"),
    ],
    facets: &[owner("t.owners @> ARRAY[?]"), account("t.account = ?"), rule(is_rule!("t.rule"))],
    sorts: &[
        ascending("severity", &[("t.rank", "smallint"), ("t.repo", "text"), ("t.id", "bigint")]),
        NEWEST,
        ascending("repo", &[("t.repo", "text"), ("t.rank", "smallint"), ("t.id", "bigint")]),
        ascending("rule", &[("t.rule", "text"), ("t.severity", "text"), ("t.repo", "text"), ("t.id", "bigint")]),
    ],
    row: PhantomData,
};

pub static FINDING_EVENTS: List<Event> = plain(
    "(SELECT id, at, finding, change AS event FROM changes)",
    &[Filter::new("fingerprint", "The finding", "t.finding = (SELECT id FROM findings WHERE fingerprint = ?)")],
    &[NEWEST],
);

pub static CHANGES: List<Change> = List {
    table: "changes",
    extras: "coalesce((SELECT jsonb_build_object('fingerprint', fingerprint, 'severity', severity,
        'detail', concat_ws('. Waived: ', message, t.detail)) FROM findings WHERE id = t.finding), '{}')",
    filters: &[
        FROM,
        TO,
        REPO,
        STACK,
        Filter::new("kind", "What changed", "t.kind = ?").one_of(CHANGE_KINDS),
        Filter::new("change", "How it changed", "t.change = ?"),
        search!("t.name, t.detail, t.stack, t.repo"),
    ],
    facets: &[
        owner("? = ANY(t.owners)"),
        account("t.account = ?"),
        rule(concat!("t.kind = 'finding' AND ", is_rule!("t.name"))),
    ],
    sorts: &[Sort { name: "newest", keys: &[("t.at", "timestamptz"), ("t.id", "bigint")], is_descending: true }],
    row: PhantomData,
};
pub const CHANGE_KINDS: &[&str] = &["finding", "repository", "stack", "resource", "export", "suppression", "library"];

/// The waiver `t` waives a finding `f` that meets the condition.
macro_rules! waives {
    ($condition:literal) => {
        concat!(
            "EXISTS (SELECT FROM findings f WHERE f.waiver IS NOT NULL AND f.waiver ->> 'id' = t.id::text AND ",
            $condition,
            ")"
        )
    };
}

pub static WAIVERS: List<Waiver> = List {
    table: "waivers",
    extras: "(SELECT jsonb_build_object('findings', count(*)) FROM findings WHERE waiver IS NOT NULL AND waiver ->> 'id' = t.id::text)",
    filters: &[
        Filter {
            default: Some("active"),
            ..Filter::new("state", "Whether it holds", "? IN (t.state, 'all')")
                .one_of(&["active", "expired", "revoked", "all"])
        },
        Filter::new("unused", "Whether it waives no finding", concat!("?::boolean <> ", waives!("true")))
            .one_of(YES_OR_NO),
        Filter { sql: "fits(?, t.repo)", ..REPO },
        search!("t.reason, t.created_by, t.rule, t.repo, t.fingerprint"),
    ],
    facets: &[owner(waives!("? = ANY(f.owners)")), account(waives!("f.account = ?")), rule("fits(?, t.rule)")],
    sorts: &[NEWEST, ascending("expiry", &[("t.expires_at", "timestamptz"), ("t.id", "bigint")])],
    row: PhantomData,
};

pub static REMOVED: List<RemovedStack> =
    inventory("removed", &[REPO, ASSEMBLY, Filter::new("id", "The stack's id", "t.id = ?"), REGION], OF_STACK);

pub static SYNTHESES: List<SynthesisRow> = List {
    facets: OF_REPOSITORY,
    ..plain("syntheses", &[REPO, ASSEMBLY], &[ascending("repo", &[("t.repo", "text"), ("t.assembly", "text")])])
};

pub static JOBS: List<Job> = List { facets: OF_REPOSITORY, ..plain(
    "(SELECT id, task_identifier AS kind, substring(queue_name FROM '^scan:(.*)') AS repo, attempts, run_at, last_error,
          CASE WHEN locked_at IS NOT NULL THEN 'running' WHEN attempts > 0 THEN 'retrying' ELSE 'queued' END AS state,
          (SELECT activity FROM scan_progress WHERE repo = substring(queue_name FROM 6) AND locked_at IS NOT NULL) AS activity
      FROM graphile_worker.jobs WHERE attempts < max_attempts OR locked_at IS NOT NULL)",
    &[REPO, Filter::new("kind", "The kind of job", "t.kind = ?"), Filter::new("state", "Where the job is", "t.state = ?").one_of(&["running", "queued", "retrying"])],
    &[ascending("state", &[("t.state <> 'running'", "boolean"), ("t.id", "bigint")])]) };

pub static USERS: List<User> = plain("users", &[], &[BY_NAME]);

pub static TOKENS: List<Token> = plain("tokens", &[], &[BY_NAME]);

pub static AUDIT_LOG: List<AuditEntry> = plain(
    "audit_log",
    &[
        FROM,
        TO,
        Filter::new("actor", "Who did it", "t.actor = ?"),
        Filter::new("action", "What was done", "t.action = ?"),
        search!("t.actor, t.action, t.subject, t.detail"),
    ],
    &[NEWEST],
);

const CELL_STATE: Filter = Filter::new("state", "The cell's state", "t.state = ?").one_of(CellState::WORDS);

pub static CELLS: List<RecordedCell> = List {
    table: "cells",
    extras: NO_EXTRAS,
    filters: &[
        REPO,
        ASSEMBLY,
        STACK,
        REGION,
        CELL_STATE,
        Filter::new("key", "The cell's key", "t.key = ?"),
        Filter::new("row", "The row's key", "t.row = ?"),
        search!("t.repo, t.label"),
    ],
    facets: facets_of_part!("owners_of(t.repo, t.assembly, t.stack)", "f.stack = t.stack"),
    sorts: &[ascending("state", &[("t.rank", "smallint"), ("t.repo", "text"), ("t.key", "text")])],
    row: PhantomData,
};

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

        Filter { sql: "? = ANY(t.regions)", ..REGION },
        search!("t.repo, t.label")], facets: &[
owner("EXISTS (SELECT FROM cells c WHERE c.row = t.row AND ? = ANY(owners_of(c.repo, c.assembly, c.stack)))"),
account("? = ANY(t.accounts)"),
has_finding!("f.repo = t.repo AND f.stack IN (SELECT stack FROM cells c WHERE c.row = t.row)")], sorts: &[ascending("worst", &[("t.rank", "smallint"), ("t.repo", "text"), ("t.label", "text"), ("t.row", "text")])],
    row: PhantomData,
};

pub static ENVIRONMENTS: List<EnvironmentRow> = plain(
    "(SELECT account, region, name, failure, attempted_at, read_at FROM environments)",
    &[account("t.account = ?"), REGION],
    &[ascending("account", &[("t.account", "text"), ("t.region", "text")])],
);

pub static EDGES: List<Edge> = List {
    table: "edges",
    extras: NO_EXTRAS,
    facets: &[
        owner(
            "? = ANY(owners_of(t.producer ->> 'repo', t.producer ->> 'assembly', t.producer ->> 'stack')
            || owners_of(t.consumer ->> 'repo', t.consumer ->> 'assembly', t.consumer ->> 'stack'))",
        ),
        account("? IN (t.producer ->> 'account', t.consumer ->> 'account')"),
        has_finding!("f.export = t.target ->> 'name'"),
    ],
    filters: &[
        Filter::new("kind", "How it is read", "t.target ->> 'kind' = ?").one_of(&["export", "output", "parameter"]),
        Filter::new("name", "The export's exact name", "t.target ->> 'name' = ?"),
        Filter { sql: "? IN (t.producer ->> 'repo', t.consumer ->> 'repo')", ..REPO },
        search!("t.target ->> 'name', t.target ->> 'key', t.producer ->> 'name', t.consumer ->> 'name'"),
    ],
    sorts: &[ascending("target", &[("t.seq", "integer")])],
    row: PhantomData,
};

pub static DEPLOYS: List<Deploy> = List {
    table: "deploys",
    extras: "jsonb_build_object(
        'consented', ARRAY(SELECT concern FROM deploy_consents WHERE deploy = t.id),
        'approvers', ARRAY(SELECT a.person FROM deploy_approvals a WHERE (a.deploy, a.basis) = (t.id, t.basis)
            AND (strpos(a.person, ':') > 0 OR a.person IN (SELECT name FROM users WHERE role IN ('deployer', 'admin')))))",
    filters: &[
        Filter::new("id", "The deploy's number", "t.id = CASE WHEN ? ~ '^[0-9]{1,18}$' THEN (?)::text::bigint END"),
        Filter { sql: "t.request ->> 'repo' = ?", ..REPO },
        Filter::new("state", "Where it stands", "t.state = ?").one_of(DeployState::WORDS)], facets: &[
owner(among!("t.request ->> 'repo'", "owners")),
account("t.plan -> 'steps' @> jsonb_build_array(jsonb_build_object('account', ?))"),
has_finding!("f.repo = t.request ->> 'repo'")],
    sorts: &[NEWEST],
    row: PhantomData,
};

pub static DEPLOY_EVENTS: List<Event> = plain(
    "deploy_events",
    &[Filter::new("deploy", "The deploy's number", "t.deploy = ?::bigint")],
    &[ascending("oldest", &[("t.id", "bigint")])],
);

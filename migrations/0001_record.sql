-- Columns are named after the report's fields, so rows travel as JSON in both directions.

CREATE TABLE repositories (
    name text PRIMARY KEY,
    location text NOT NULL,
    -- Where the recorded results are from.
    scanned_location text,
    team text,
    -- Not a repository, but what holds the findings of an account and region that belong to none.
    is_environment boolean GENERATED ALWAYS AS (starts_with(name, 'aws:')) STORED,
    -- For a build agent's assemblies: the repository that they are of, and who sent them.
    pushed_for text,
    pushed_by text,
    commit text,
    previous_commit text,
    -- A hash of the commit and the settings of the last scan, unless that scan should be repeated.
    inputs text,
    -- A hash of the rows of the last successful scan. A scan with the same hash rewrites nothing.
    digest text,
    scanned_at timestamptz,
    previous_scan_at timestamptz,
    -- Whether the configuration changed the rules of the last successful scan.
    has_own_rules boolean NOT NULL DEFAULT false,
    -- Why the latest scan failed, if it did.
    failure text,
    -- Totals that the lists sort by, refreshed in the transaction that changes them.
    assemblies integer NOT NULL DEFAULT 0,
    stacks integer NOT NULL DEFAULT 0,
    stale_exports integer NOT NULL DEFAULT 0,
    unchecked integer NOT NULL DEFAULT 0,
    unconfirmed integer NOT NULL DEFAULT 0,
    critical integer NOT NULL DEFAULT 0,
    high integer NOT NULL DEFAULT 0,
    medium integer NOT NULL DEFAULT 0,
    low integer NOT NULL DEFAULT 0,
    waived integer NOT NULL DEFAULT 0,
    -- All that occur in it, which narrows a filtered list to a few repositories.
    owners text[] NOT NULL DEFAULT '{}',
    accounts text[] NOT NULL DEFAULT '{}'
    -- Every scan updates every row, and with room beside it the table does not grow.
) WITH (fillfactor = 45);

CREATE INDEX ON repositories ((-critical), (-high), (-unchecked), (-medium), (-low), name);
CREATE INDEX ON repositories (name) WHERE is_environment OR (digest IS NULL AND team IS NULL);
CREATE INDEX ON repositories USING gin (owners) WITH (fastupdate = off);
CREATE INDEX ON repositories USING gin (accounts) WITH (fastupdate = off);

-- Counts over the fleet, and how many repositories have a share in each. One count may be spread over several rows.
CREATE TABLE tallies (kind text NOT NULL, name text NOT NULL, part text NOT NULL, amount bigint NOT NULL, repos bigint NOT NULL);

CREATE VIEW fleet_tallies AS
SELECT kind, name, part, sum(amount)::bigint AS amount, sum(repos)::bigint AS repos FROM tallies
GROUP BY 1, 2, 3 HAVING sum(repos) > 0;

-- What each repository has added to them.
CREATE TABLE shares (repo text NOT NULL, counts tallies[] NOT NULL);
CREATE INDEX ON shares (repo);

CREATE TABLE scans (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    repo text NOT NULL REFERENCES repositories ON DELETE CASCADE,
    started_at timestamptz NOT NULL,
    finished_at timestamptz NOT NULL DEFAULT now(),
    outcome text NOT NULL,
    commit text,
    failure text,
    -- How many like scans in a row it stands for. Its times are those of the last.
    repeats integer NOT NULL DEFAULT 1
) WITH (fillfactor = 90);
CREATE INDEX ON scans (repo, id);

CREATE FUNCTION note_scan(in_repo text, started timestamptz, in_outcome text, in_commit text, in_failure text)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF in_outcome <> 'changed' THEN
        UPDATE scans SET started_at = started, finished_at = now(), repeats = repeats + 1
        WHERE id = (SELECT max(id) FROM scans WHERE repo = in_repo)
            AND (outcome, commit, failure) IS NOT DISTINCT FROM (in_outcome, in_commit, in_failure);
    END IF;
    IF NOT FOUND THEN
        INSERT INTO scans (repo, started_at, outcome, commit, failure)
        VALUES (in_repo, started, in_outcome, in_commit, in_failure);
    END IF;
END
$$;

-- The inventory is replaced a repository at a time, and `seq` keeps each list in the report's order.
-- These tables have no foreign keys, because checking them would cost more than the inserts.

CREATE TABLE assemblies (
    repo text, path text NOT NULL, status text NOT NULL, reason text, version text, snapshot boolean NOT NULL,
    source text NOT NULL, app text, superseded boolean NOT NULL, audit_only boolean NOT NULL, unpinned boolean NOT NULL,
    variant text NOT NULL, cdk_version text, owners text[] NOT NULL,
    seq integer, PRIMARY KEY (repo, seq)
);
CREATE INDEX ON assemblies USING gin (owners) WITH (fastupdate = off);

CREATE TABLE stacks (
    repo text, assembly text, file text NOT NULL, id text NOT NULL, name text, account text, region text,
    origin text NOT NULL, owners text[] NOT NULL, declared jsonb,
    seq integer, PRIMARY KEY (repo, seq)
);

CREATE TABLE removed (
    repo text, assembly text, file text NOT NULL, id text NOT NULL, name text, account text, region text,
    origin text NOT NULL, owners text[] NOT NULL, commit text, last_commit text,
    seq integer, PRIMARY KEY (repo, seq)
);

CREATE TABLE resources (
    repo text, assembly text, stack text NOT NULL, file text NOT NULL, logical_id text NOT NULL, type text NOT NULL,
    account text, region text,
    seq integer, PRIMARY KEY (repo, seq)
);
CREATE INDEX ON resources (type, repo, seq);

CREATE TABLE suppressions (
    repo text, assembly text, stack text, file text NOT NULL, line integer, account text, region text,
    resource text, construct text, tool text NOT NULL, rule text NOT NULL, reason text,
    seq integer, PRIMARY KEY (repo, seq)
);
CREATE INDEX ON suppressions (rule);

CREATE TABLE outputs (
    repo text, assembly text, stack text NOT NULL, file text NOT NULL, key text NOT NULL,
    stale boolean NOT NULL, stale_reason text, export text, account text,
    seq integer, PRIMARY KEY (repo, seq)
);
CREATE INDEX ON outputs (account);

CREATE TABLE exports (
    repo text, assembly text, stack text NOT NULL, file text NOT NULL, line integer, stack_name text,
    account text, region text, origin text NOT NULL, evidence jsonb,
    name text, key text NOT NULL, stale boolean NOT NULL, stale_reason text,
    seq integer, PRIMARY KEY (repo, seq)
);
CREATE INDEX ON exports (name);
CREATE INDEX ON exports (account);
CREATE INDEX ON exports ((NOT stale), repo, seq);

CREATE TABLE imports (
    repo text, assembly text, stack text NOT NULL, file text NOT NULL, line integer, stack_name text,
    account text, region text, origin text NOT NULL, evidence jsonb,
    name text,
    seq integer, PRIMARY KEY (repo, seq)
);
CREATE INDEX ON imports (account);
CREATE INDEX ON imports (name, repo, seq);
CREATE INDEX ON imports (name, coalesce(account, ''), repo, seq);

-- Row 0 of a repository, where there is one, is the failure of its latest scan, or says that it has had none.
-- Rows below 0 come from the latest drift pass.
CREATE TABLE unchecked (
    repo text, path text NOT NULL, reason text NOT NULL,
    seq integer, PRIMARY KEY (repo, seq)
);
CREATE INDEX ON unchecked (repo) WHERE path LIKE '%CODEOWNERS';

-- Their owners are not known, so what could not be checked in them may be anyone's.
CREATE VIEW unattributed_repositories AS
    SELECT name FROM repositories WHERE is_environment OR (digest IS NULL AND team IS NULL)
    UNION ALL SELECT repo FROM unchecked WHERE path LIKE '%CODEOWNERS';

-- Where a finding's absence proves nothing.
CREATE TABLE blind_spots (
    repo text, path text NOT NULL, stack text, may_hide_stacks boolean NOT NULL, owners text[] NOT NULL,
    seq integer, PRIMARY KEY (repo, seq)
);

CREATE FUNCTION covers(spot blind_spots, in_file text, in_stack text) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    SELECT (spot.path = '.' OR starts_with(in_file || '/', spot.path || '/'))
        AND (spot.stack IS NULL OR starts_with(in_stack || '/', spot.stack || '/'))
$$;

CREATE FUNCTION is_in_blind_spot(in_repo text, in_file text, in_stack text) RETURNS boolean
LANGUAGE sql STABLE AS $$
    SELECT EXISTS (SELECT FROM blind_spots spot WHERE spot.repo = in_repo AND covers(spot, in_file, in_stack))
$$;

-- The owners of an app or else of a hand-written template, and otherwise the repository's team.
CREATE FUNCTION owners_of(in_repo text, in_assembly text, in_file text) RETURNS text[]
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN coalesce(
        (SELECT owners FROM assemblies WHERE repo = in_repo AND path = in_assembly LIMIT 1),
        (SELECT owners FROM stacks WHERE repo = in_repo AND file = in_file LIMIT 1),
        (SELECT array_remove(ARRAY[team], NULL) FROM repositories WHERE name = in_repo),
        '{}');
END
$$;

-- Export names that a scan touched and the fleet-wide rules have yet to judge. It outlasts a crash between the two.
CREATE TABLE unjudged_names (repo text NOT NULL, name text NOT NULL);

CREATE TABLE findings (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    repo text NOT NULL REFERENCES repositories ON DELETE CASCADE,
    -- The fingerprint as the rule made it. It differs from `fingerprint` when another repository had that first.
    identity text NOT NULL,
    fingerprint text NOT NULL UNIQUE,
    -- Which pass reports it, and so which pass may close it.
    source text NOT NULL,
    rule text NOT NULL,
    severity text NOT NULL,
    rank smallint GENERATED ALWAYS AS
        (CASE severity WHEN 'critical' THEN 0 WHEN 'high' THEN 1 WHEN 'medium' THEN 2 ELSE 3 END) STORED,
    gate text NOT NULL,
    assembly text,
    stack text,
    file text NOT NULL,
    line integer,
    export text,
    account text,
    region text,
    live jsonb,
    message text NOT NULL,
    help text NOT NULL,
    evidence jsonb,
    rests_on jsonb,
    resource text,
    resource_type text,
    -- For resource drift, the properties that differ.
    properties text[],
    construct text,
    source_file text,
    source_line integer,
    -- With `{commit}` left in it, so that a new commit rewrites no row.
    source_url text,
    -- Once it is no longer seen, the last commit at which it was.
    last_commit text,
    owners text[] NOT NULL,
    waiver jsonb,
    state text NOT NULL DEFAULT 'open',
    first_seen timestamptz NOT NULL DEFAULT now(),
    -- Null while the finding is open, when it was last seen by its repository's latest scan.
    last_seen timestamptz,
    fixed_at timestamptz,
    reopened_at timestamptz,
    sole_owner text GENERATED ALWAYS AS (CASE WHEN cardinality(owners) = 1 THEN owners[1] END) STORED,
    is_counted boolean GENERATED ALWAYS AS (state = 'open' AND waiver IS NULL) STORED,
    UNIQUE (repo, identity)
);
CREATE INDEX ON findings (state, rank, repo, id);
CREATE INDEX ON findings (state, sole_owner, rank, repo, id);
CREATE INDEX ON findings (state, rank, repo, id) WHERE sole_owner IS NULL;
CREATE INDEX ON findings (state, repo, rank, id);
CREATE INDEX ON findings (state, rule, rank, repo, id);
CREATE INDEX ON findings (state, id);
CREATE INDEX ON findings (export) WHERE export IS NOT NULL;
CREATE INDEX ON findings (state, account, rank, repo, id);
CREATE INDEX ON findings USING gin (owners) WITH (fastupdate = off);
CREATE INDEX ON findings ((waiver ->> 'id')) WHERE waiver IS NOT NULL;

-- What happened to findings and to the inventory.
CREATE TABLE changes (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at timestamptz NOT NULL DEFAULT now(),
    repo text NOT NULL,
    kind text NOT NULL,
    change text NOT NULL,
    assembly text,
    stack text,
    -- For a finding, its rule.
    name text NOT NULL,
    detail text,
    account text,
    owners text[] NOT NULL,
    commit text,
    finding bigint REFERENCES findings ON DELETE CASCADE,
    -- What it did to the number of findings that count, and of those that are unconfirmed.
    delta smallint NOT NULL DEFAULT 0,
    doubt smallint NOT NULL DEFAULT 0
);
CREATE INDEX ON changes (finding) WHERE finding IS NOT NULL;
CREATE INDEX ON changes (repo, at);
CREATE INDEX ON changes (at, id);
CREATE INDEX ON changes (kind, at, id);
CREATE INDEX ON changes (account);
CREATE INDEX ON changes (name) WHERE kind = 'finding';

CREATE FUNCTION note_opened_findings() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO changes (repo, kind, change, assembly, stack, name, account, owners, commit, finding, delta)
    SELECT repo, 'finding', 'opened', assembly, stack, rule, account, owners,
        (SELECT commit FROM repositories WHERE name = repo AND source <> 'drift'), id, 1
    FROM later ORDER BY id;
    RETURN NULL;
END
$$;
CREATE TRIGGER note_opened AFTER INSERT ON findings REFERENCING NEW TABLE AS later
    FOR EACH STATEMENT EXECUTE FUNCTION note_opened_findings();

CREATE FUNCTION note_changed_finding() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO changes (repo, kind, change, assembly, stack, name, detail, account, owners, commit, finding, delta, doubt)
    VALUES (NEW.repo, 'finding',
        CASE
            WHEN NEW.state = OLD.state THEN CASE WHEN NEW.waiver IS NULL THEN 'returned' ELSE 'waived' END
            WHEN NEW.state <> 'open' THEN NEW.state
            WHEN OLD.state = 'fixed' THEN 'reopened'
            ELSE 'confirmed'
        END,
        NEW.assembly, NEW.stack, NEW.rule, NEW.waiver ->> 'reason', NEW.account, NEW.owners,
        (SELECT commit FROM repositories WHERE name = NEW.repo AND NEW.source <> 'drift' AND NEW.state <> OLD.state),
        NEW.id, NEW.is_counted::integer - OLD.is_counted::integer,
        (NEW.state = 'unconfirmed')::integer - (OLD.state = 'unconfirmed')::integer);
    RETURN NULL;
END
$$;
CREATE TRIGGER note_changed AFTER UPDATE ON findings FOR EACH ROW
    WHEN (NEW.state <> OLD.state OR (NEW.waiver IS NULL) <> (OLD.waiver IS NULL))
    EXECUTE FUNCTION note_changed_finding();

-- The fleet's open findings each time their number changed.
CREATE TABLE finding_counts (
    at timestamptz PRIMARY KEY DEFAULT clock_timestamp(),
    critical integer NOT NULL,
    high integer NOT NULL,
    medium integer NOT NULL,
    low integer NOT NULL,
    unconfirmed integer NOT NULL
);

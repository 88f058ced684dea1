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
    -- A hash of the commit and the settings of the last scan, unless that scan should be repeated.
    inputs text,
    -- A hash of the rows of the last successful scan. A scan with the same hash rewrites nothing.
    digest text,
    scanned_at timestamptz,
    previous_scan_at timestamptz,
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
    low integer NOT NULL DEFAULT 0
);

CREATE TABLE scans (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    repo text NOT NULL REFERENCES repositories ON DELETE CASCADE,
    started_at timestamptz NOT NULL,
    finished_at timestamptz NOT NULL DEFAULT now(),
    outcome text NOT NULL,
    commit text,
    failure text
);
CREATE INDEX ON scans (repo, id);

-- The inventory is replaced a repository at a time, and `seq` keeps each list in the report's order.
-- These tables have no foreign keys, because checking them would cost more than the inserts.

CREATE TABLE assemblies (
    repo text, path text NOT NULL, status text NOT NULL, reason text, version text, snapshot boolean NOT NULL,
    source text NOT NULL, app text, superseded boolean NOT NULL, audit_only boolean NOT NULL, unpinned boolean NOT NULL,
    variant text NOT NULL,
    seq integer, PRIMARY KEY (repo, seq)
);

CREATE TABLE stacks (
    repo text, assembly text, file text NOT NULL, id text NOT NULL, name text, account text, region text,
    origin text NOT NULL, declared jsonb,
    seq integer, PRIMARY KEY (repo, seq)
);

CREATE TABLE removed (
    repo text, assembly text, file text NOT NULL, id text NOT NULL, name text, account text, region text,
    origin text NOT NULL, commit text, last_commit text,
    seq integer, PRIMARY KEY (repo, seq)
);

CREATE TABLE resources (
    repo text, assembly text, stack text NOT NULL, file text NOT NULL, logical_id text NOT NULL, type text NOT NULL,
    seq integer, PRIMARY KEY (repo, seq)
);

CREATE TABLE outputs (
    repo text, assembly text, stack text NOT NULL, file text NOT NULL, key text NOT NULL,
    stale boolean NOT NULL, stale_reason text,
    seq integer, PRIMARY KEY (repo, seq)
);

CREATE TABLE exports (
    repo text, assembly text, stack text NOT NULL, file text NOT NULL, line integer, stack_name text,
    account text, region text, origin text NOT NULL, evidence jsonb,
    name text, key text NOT NULL, stale boolean NOT NULL, stale_reason text,
    seq integer, PRIMARY KEY (repo, seq)
);
CREATE INDEX ON exports (name);
CREATE INDEX ON exports ((NOT stale), repo, seq);

CREATE TABLE imports (
    repo text, assembly text, stack text NOT NULL, file text NOT NULL, line integer, stack_name text,
    account text, region text, origin text NOT NULL, evidence jsonb,
    name text,
    seq integer, PRIMARY KEY (repo, seq)
);
CREATE INDEX ON imports (name, repo, seq);

-- Row 0 of a repository, where there is one, is the failure of its latest scan, or says that it has had none.
CREATE TABLE unchecked (
    repo text, path text NOT NULL, reason text NOT NULL,
    seq integer, PRIMARY KEY (repo, seq)
);

-- Where a finding's absence proves nothing.
CREATE TABLE blind_spots (
    repo text, path text NOT NULL, stack text, may_hide_stacks boolean NOT NULL,
    seq integer, PRIMARY KEY (repo, seq)
);

CREATE FUNCTION is_in_blind_spot(in_repo text, in_file text, in_stack text) RETURNS boolean
LANGUAGE sql STABLE AS $$
    SELECT EXISTS (
        SELECT FROM blind_spots spot
        WHERE spot.repo = in_repo
          AND (spot.path = '.' OR starts_with(in_file || '/', spot.path || '/'))
          AND (spot.stack IS NULL OR starts_with(in_stack || '/', spot.stack || '/'))
    )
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
    state text NOT NULL DEFAULT 'open',
    first_seen timestamptz NOT NULL DEFAULT now(),
    -- Null while the finding is open, when it was last seen by its repository's latest scan.
    last_seen timestamptz,
    fixed_at timestamptz,
    reopened_at timestamptz,
    UNIQUE (repo, identity)
);
CREATE INDEX ON findings (state, rank, repo, id);
CREATE INDEX ON findings (state, repo, rank, id);
CREATE INDEX ON findings (state, rule, severity, repo, id);
CREATE INDEX ON findings (export) WHERE export IS NOT NULL;

CREATE TABLE finding_events (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    finding bigint NOT NULL REFERENCES findings ON DELETE CASCADE,
    repo text NOT NULL,
    at timestamptz NOT NULL DEFAULT now(),
    event text NOT NULL
);
CREATE INDEX ON finding_events (finding);
CREATE INDEX ON finding_events (repo, at);

CREATE FUNCTION note_finding_event() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP = 'INSERT' OR NEW.state <> OLD.state THEN
        INSERT INTO finding_events (finding, repo, event) VALUES (NEW.id, NEW.repo, CASE
            WHEN TG_OP = 'INSERT' THEN 'opened'
            WHEN NEW.state <> 'open' THEN NEW.state
            WHEN OLD.state = 'fixed' THEN 'reopened'
            ELSE 'confirmed'
        END);
    END IF;
    RETURN NULL;
END
$$;
CREATE TRIGGER note_event AFTER INSERT OR UPDATE OF state ON findings
FOR EACH ROW EXECUTE FUNCTION note_finding_event();

-- The fleet's open findings each time their number changed.
CREATE TABLE finding_counts (
    at timestamptz PRIMARY KEY DEFAULT clock_timestamp(),
    critical integer NOT NULL,
    high integer NOT NULL,
    medium integer NOT NULL,
    low integer NOT NULL,
    unconfirmed integer NOT NULL
);

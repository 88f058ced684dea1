-- What apps have asked of AWS. A row with neither an answer nor a failure is waiting for a worker that reads AWS.
CREATE TABLE lookups (
    repo text REFERENCES repositories ON DELETE CASCADE,
    -- The app's directory.
    app text,
    -- A digest of the key, which can be too long for an index.
    id text,
    -- Where the repository was. Another repository that takes its name does not get its answers.
    location text NOT NULL,
    -- Not jsonb, which would reorder the members that an app iterates over.
    question json NOT NULL,
    answer json,
    -- The key and the answer without their secrets, for people to read.
    key text NOT NULL,
    shown text,
    failure text,
    cause jsonb,
    asked_at timestamptz NOT NULL DEFAULT now(),
    claimed_at timestamptz,
    answered_at timestamptz,
    PRIMARY KEY (repo, app, id),
    CHECK ((answered_at IS NULL) = (answer IS NULL AND failure IS NULL)),
    CHECK ((failure IS NULL) = (cause IS NULL))
);
CREATE INDEX ON lookups (asked_at) WHERE answered_at IS NULL;

ALTER TABLE assemblies ADD placement jsonb;
ALTER TABLE exports ADD is_in_first_place boolean NOT NULL DEFAULT false;
ALTER TABLE imports ADD is_in_first_place boolean NOT NULL DEFAULT false;

-- Part of the inventory: the stacks whose account or region is open, or may follow the app's variables.
CREATE TABLE placeable (
    repo text, assembly text NOT NULL, stack text NOT NULL, name_pattern text NOT NULL, account text, region text,
    may_change_account boolean NOT NULL, may_change_region boolean NOT NULL,
    constructs text[] NOT NULL, not_built_as text[] NOT NULL,
    seq integer, PRIMARY KEY (repo, seq)
);

-- The deployed stacks that they may be, as of the latest drift pass.
CREATE TABLE stack_matches (
    repo text REFERENCES repositories ON DELETE CASCADE,
    assembly text NOT NULL, stack text NOT NULL, name text NOT NULL, stack_id text NOT NULL,
    account text NOT NULL, region text NOT NULL, default_region text NOT NULL,
    state text NOT NULL CHECK (state IN ('placed', 'possible', 'not-built', 'weak', 'ambiguous', 'claimed')),
    shared_constructs integer NOT NULL, code_constructs integer NOT NULL, deployed_constructs integer NOT NULL,
    rivals text[] NOT NULL, is_first boolean NOT NULL,
    seq integer, PRIMARY KEY (repo, seq)
);

-- The path of an assembly without the place that it was built for.
CREATE FUNCTION unplaced_path(assembly text) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT regexp_replace(assembly, '@[0-9]{12},[a-z0-9-]+$', '')
$$;

-- Scans that a new answer or a new place has made necessary. A drift pass follows them.
CREATE TABLE awaited_scans (repo text PRIMARY KEY REFERENCES repositories ON DELETE CASCADE, since timestamptz NOT NULL);

CREATE DOMAIN cause_kind AS text CHECK (VALUE IN (
    'no-sandbox', 'toolchain-missing', 'host-refused', 'registry-login', 'network-trouble', 'package-unavailable',
    'install-failed', 'app-settings', 'context-missing', 'variable-missing', 'environment-missing', 'needs-network',
    'app-error', 'limit-reached', 'needs-docker', 'asset-not-built', 'account-not-configured', 'lookup-not-allowed',
    'lookup-denied', 'lookup-failed', 'lookup-waiting', 'unplaced', 'placement-uncertain', 'environment-unreadable',
    'not-synthesized', 'assembly-unreadable', 'scan-failed'));

-- Why apps have no full verdict. The first table is part of the inventory, and a drift pass replaces the second.
CREATE TABLE causes (
    repo text, assembly text NOT NULL, kind cause_kind NOT NULL, subject text, message text NOT NULL,
    seq integer, PRIMARY KEY (repo, seq)
);
CREATE TABLE drift_causes (LIKE causes INCLUDING ALL);

CREATE VIEW app_causes AS
SELECT DISTINCT ON (repo, assembly, kind, subject)
    repo, assembly, kind::text, subject, message, concat_ws(':', kind, subject) AS cause
FROM (
    SELECT repo, assembly, kind, subject, message FROM causes
    UNION ALL
    SELECT repo, assembly, kind, subject, message FROM drift_causes d
    WHERE EXISTS (SELECT FROM assemblies a WHERE (a.repo, a.path) = (d.repo, d.assembly))
    UNION ALL
    SELECT repo, path, CASE WHEN status = 'failed' THEN 'app-error' ELSE 'assembly-unreadable' END, NULL, coalesce(reason, status)
    FROM assemblies a
    WHERE status <> 'ok' AND NOT superseded AND NOT snapshot
        AND NOT EXISTS (SELECT FROM causes c WHERE (c.repo, c.assembly) = (a.repo, a.path))
    UNION ALL
    SELECT repo, path, 'scan-failed', NULL, reason FROM unchecked WHERE seq = 0 AND NOT starts_with(repo, 'aws:')
) all_causes
ORDER BY repo, assembly, kind, subject, message;

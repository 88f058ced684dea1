-- Declared and deployed templates, as JSON.
CREATE TABLE templates (hash text PRIMARY KEY, body text NOT NULL, added_at timestamptz NOT NULL DEFAULT now());
DO $$
BEGIN
    EXECUTE 'ALTER TABLE templates ALTER body SET COMPRESSION lz4';
EXCEPTION WHEN syntax_error OR feature_not_supported THEN
    -- This server has only the slower default.
END
$$;

CREATE TABLE comparisons (
    code text REFERENCES templates ON DELETE CASCADE,
    deployed text REFERENCES templates ON DELETE CASCADE,
    -- How they were compared, since that changes between versions.
    method text,
    comparison jsonb NOT NULL,
    PRIMARY KEY (code, deployed, method)
);
CREATE INDEX ON comparisons (deployed);

CREATE TABLE environments (
    holder text PRIMARY KEY REFERENCES repositories ON DELETE CASCADE,
    account text NOT NULL,
    region text NOT NULL,
    name text,
    snapshot jsonb NOT NULL,
    failure text,
    attempted_at timestamptz NOT NULL,
    read_at timestamptz
);

CREATE TABLE cells (
    key text PRIMARY KEY,
    "row" text NOT NULL,
    label text NOT NULL,
    repo text NOT NULL REFERENCES repositories ON DELETE CASCADE,
    assembly text, stack text NOT NULL, stage text, name text NOT NULL, account text, region text,
    state text NOT NULL,
    -- The position of the state, worst first.
    rank smallint NOT NULL,
    -- True for one cell of each row, by which the matrix is ordered.
    is_worst_of_row boolean NOT NULL,
    is_compared boolean NOT NULL,
    notes jsonb NOT NULL,
    status text,
    differences jsonb NOT NULL,
    resource_differences jsonb NOT NULL,
    code jsonb NOT NULL,
    deployed jsonb NOT NULL,
    since timestamptz NOT NULL
);
CREATE INDEX ON cells ("row");
CREATE INDEX ON cells (rank, repo, key);
CREATE INDEX ON cells (repo, stack);
CREATE INDEX ON cells (account);
CREATE INDEX ON cells (rank, repo, label, "row") WHERE is_worst_of_row;

CREATE TABLE cell_events (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    cell text NOT NULL REFERENCES cells ON DELETE CASCADE,
    at timestamptz NOT NULL DEFAULT now(),
    event text NOT NULL
);
CREATE INDEX ON cell_events (cell, id);

-- A verdict is about an export as it stood. Once a scan changes its origin, it has none until the next pass.
CREATE TABLE export_states (
    repo text NOT NULL REFERENCES repositories ON DELETE CASCADE,
    file text NOT NULL, stack text NOT NULL, key text NOT NULL, name text, origin text NOT NULL,
    live text NOT NULL, live_reason text NOT NULL
);
CREATE INDEX ON export_states (repo, file, key);

CREATE FUNCTION state_of(e exports) RETURNS SETOF export_states LANGUAGE sql STABLE AS $$
    SELECT * FROM export_states s
    WHERE (s.repo, s.file, s.key, s.stack, s.origin) = (e.repo, e.file, e.key, e.stack, e.origin)
      AND s.name IS NOT DISTINCT FROM e.name
    LIMIT 1
$$;

-- Unlike a join, these lookups are left out of a query that only counts.
CREATE VIEW judged_exports AS
SELECT e.*, (SELECT live FROM state_of(e)), (SELECT live_reason FROM state_of(e)) FROM exports e;

CREATE TABLE edges (
    seq integer PRIMARY KEY,
    target jsonb NOT NULL, producer jsonb, consumer jsonb NOT NULL, in_code boolean NOT NULL, in_aws boolean NOT NULL
);
CREATE INDEX ON edges ((target ->> 'name'));

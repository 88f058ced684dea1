-- A waiver is never edited or deleted, only ended.
CREATE TABLE waivers (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- A finding must fit all of these five that are set.
    fingerprint text,
    rule text,
    repo text,
    resource_type text,
    properties text[],
    reason text NOT NULL,
    created_by text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz NOT NULL,
    state text NOT NULL DEFAULT 'active',
    ended_at timestamptz
);
CREATE INDEX ON waivers (expires_at) WHERE state = 'active';
CREATE INDEX ON waivers (fingerprint) WHERE state = 'active';

-- Only `*` is special, and a null pattern fits anything.
CREATE FUNCTION fits(value text, pattern text) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT pattern IS NULL
        OR coalesce(value LIKE replace(regexp_replace(pattern, '[\\%_]', '\\\&', 'g'), '*', '%'), false)
$$;

-- The last row of `changes` that webhooks have been told of.
CREATE TABLE announced (is_only boolean PRIMARY KEY CHECK (is_only), up_to bigint NOT NULL);

-- The parts of the inventory whose coming and going is recorded. A different `detail` is a change.
CREATE VIEW parts AS
SELECT repo, 'stack' AS kind, assembly, id AS stack, id AS name, file, account,
    declared ->> 'revision' AS detail
FROM stacks
UNION ALL SELECT repo, 'resource', assembly, stack, logical_id, file, account, type FROM resources
UNION ALL SELECT repo, 'export', assembly, stack, coalesce(name, key), file, account,
    CASE WHEN stale THEN 'stale' ELSE 'current' END
FROM exports
UNION ALL SELECT repo, 'suppression', assembly, stack,
    concat_ws(' ', tool, rule, 'for', coalesce(construct, resource, file)), file, account, reason
FROM suppressions
UNION ALL SELECT repo, 'library', path, NULL, 'aws-cdk-lib', path, NULL, cdk_version
FROM assemblies WHERE cdk_version IS NOT NULL;

-- Parts as they last were, before their file became unreadable. They may yet turn out to be changed or removed.
CREATE TABLE hidden_parts (
    repo text NOT NULL REFERENCES repositories ON DELETE CASCADE,
    kind text NOT NULL, assembly text, stack text, name text NOT NULL, file text, account text, detail text,
    owners text[] NOT NULL
);
CREATE INDEX ON hidden_parts (repo);

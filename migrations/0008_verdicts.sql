-- Repositories and environments that have changed since the fleet was last judged against AWS. A row outlasts a crash
-- between the change and its verdict.
CREATE TABLE unjudged_changes (repo text PRIMARY KEY, at timestamptz NOT NULL);

DROP TABLE awaited_scans;

-- The edition of the rules that made the stored verdicts.
CREATE TABLE judged_by (edition text NOT NULL);
INSERT INTO judged_by VALUES ('');

ALTER TABLE repositories ADD scanned_branch text;
ALTER TABLE assemblies ADD written_at text;

-- A template that no manifest accounts for is listed under a guessed name, so its parts have neither come nor changed.
CREATE OR REPLACE VIEW parts AS
SELECT * FROM (
    SELECT repo, 'stack' AS kind, assembly, id AS stack, id AS name, file, account, declared ->> 'revision' AS detail
    FROM stacks
    UNION ALL SELECT repo, 'resource', assembly, stack, logical_id, file, account, type FROM resources
    UNION ALL SELECT repo, 'export', assembly, stack, coalesce(name, key), file, account,
        CASE WHEN stale THEN 'stale' ELSE 'current' END
    FROM exports
    UNION ALL SELECT repo, 'suppression', assembly, stack,
        concat_ws(' ', tool, rule, 'for', coalesce(construct, resource, file)), file, account, reason
    FROM suppressions
    UNION ALL SELECT repo, 'library', path, NULL, 'aws-cdk-lib', path, NULL, cdk_version
    FROM assemblies WHERE cdk_version IS NOT NULL
) part
WHERE kind = 'library' OR NOT EXISTS (SELECT FROM blind_spots spot WHERE (spot.repo, spot.path) = (part.repo, part.file));

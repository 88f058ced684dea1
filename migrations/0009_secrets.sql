-- The key of the digests that stand for secrets. It is part of the record, so that every worker makes the same digests
-- and a restored backup keeps its waivers.
CREATE TABLE digest_key (
    is_only boolean PRIMARY KEY CHECK (is_only),
    key bytea NOT NULL,
    -- False until the program has replaced the secrets in the rows that were written before there was a key.
    is_record_concealed boolean NOT NULL
);
INSERT INTO digest_key
VALUES (true, sha256(convert_to(concat(gen_random_uuid(), gen_random_uuid(), gen_random_uuid()), 'UTF8')), false);

-- A role that could run scan jobs before this migration still can.
DO $$
DECLARE
    scanner text;
BEGIN
    FOR scanner IN
        SELECT DISTINCT grantee::regrole::text FROM pg_class, aclexplode(relacl)
        WHERE pg_class.oid = 'syntheses'::regclass AND privilege_type = 'INSERT' AND grantee NOT IN (0, relowner)
    LOOP
        EXECUTE format('GRANT SELECT ON digest_key TO %s', scanner);
    END LOOP;
END
$$;

-- These list only their first 500 differences.
DELETE FROM comparisons WHERE comparison -> 'is_cut_short' = 'true';

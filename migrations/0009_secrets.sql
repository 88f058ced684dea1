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

-- The secrets that have been met and cannot be guessed, so that they are recognized under any name. A digest is not
-- unique, because scans that waited for each other's rows could deadlock.
CREATE TABLE known_secrets (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    digest text NOT NULL,
    length integer NOT NULL,
    hint integer NOT NULL,
    -- Whether the templates that were stored before it became known have been searched for it.
    is_swept boolean NOT NULL DEFAULT false
);
CREATE INDEX ON known_secrets (digest);

-- `answer` has digests in place of secrets. If it has any, the real answer is sealed for the worker that asked.
ALTER TABLE lookups ADD recipient bytea, ADD sealed bytea;
DELETE FROM lookups WHERE answered_at IS NULL;

-- These list only their first 500 differences.
DELETE FROM comparisons WHERE comparison -> 'is_cut_short' = 'true';

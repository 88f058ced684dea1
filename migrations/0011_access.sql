-- For single sign-on: the user's sessions and tokens work until then, unless the provider confirms the user again.
ALTER TABLE users ADD trusted_until timestamptz;
UPDATE users SET trusted_until = now() + interval '12 hours' WHERE subject IS NOT NULL;

-- What cdkfleet needs in order to ask the provider about a user between sign-ins.
CREATE TABLE refresh_tokens (
    owner text PRIMARY KEY REFERENCES users ON DELETE CASCADE,
    -- Encrypted with the client secret, which is not in the database.
    sealed bytea NOT NULL,
    -- Whether the provider stated the user's groups at sign-in.
    had_groups boolean NOT NULL,
    checked_at timestamptz NOT NULL DEFAULT now(),
    is_being_checked boolean NOT NULL DEFAULT false
);

-- Who has seen the token's secret.
ALTER TABLE tokens ADD created_by text;
UPDATE tokens t SET created_by = (
    SELECT actor FROM audit_log WHERE action = 'token.create' AND subject = t.name ORDER BY id DESC LIMIT 1);

CREATE FUNCTION version_numbers(version text) RETURNS numeric[] LANGUAGE sql IMMUTABLE AS $$
    SELECT string_to_array(substring(version FROM '[0-9]+(?:\.[0-9]+)*'), '.')::numeric[]
$$;

-- `bound` is such as `<2.250.0`. A version that is not known may be on either side of it.
CREATE FUNCTION is_within_bound(version text, bound text) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT coalesce(CASE substring(bound FROM '^[<>]=?')
        WHEN '<' THEN version_numbers(version) < version_numbers(bound)
        WHEN '<=' THEN version_numbers(version) <= version_numbers(bound)
        WHEN '>' THEN version_numbers(version) > version_numbers(bound)
        WHEN '>=' THEN version_numbers(version) >= version_numbers(bound) END, true)
$$;

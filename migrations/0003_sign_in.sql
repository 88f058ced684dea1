-- Sessions, tokens and set-up links are stored only as hashes.

CREATE TABLE users (
    name text PRIMARY KEY,
    role text NOT NULL,
    password_hash text,
    -- For single sign-on, the issuer and its id for the person.
    subject text UNIQUE,
    created_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE sessions (
    hash text PRIMARY KEY,
    owner text NOT NULL REFERENCES users ON DELETE CASCADE,
    expires_at timestamptz NOT NULL
);

CREATE TABLE tokens (
    name text PRIMARY KEY,
    hash text NOT NULL UNIQUE,
    role text NOT NULL,
    only_push boolean NOT NULL,
    owner text REFERENCES users ON DELETE CASCADE,
    created_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz NOT NULL
);

CREATE TABLE setup_links (hash text PRIMARY KEY, expires_at timestamptz NOT NULL);

-- A row is added before a password is checked, and removed if it was right.
CREATE TABLE sign_in_attempts (name text NOT NULL, address text NOT NULL, at timestamptz NOT NULL DEFAULT now());

CREATE TABLE audit_log (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at timestamptz NOT NULL DEFAULT now(),
    actor text NOT NULL,
    action text NOT NULL,
    subject text NOT NULL,
    detail text NOT NULL
);

CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION '% is append-only', TG_TABLE_NAME;
END
$$;
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON audit_log
FOR EACH STATEMENT EXECUTE FUNCTION refuse_change();

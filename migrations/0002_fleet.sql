-- What to scan. Apart from `repositories`, because machines that run repository code may read it and not write it.
CREATE TABLE sources (
    name text PRIMARY KEY REFERENCES repositories ON DELETE CASCADE,
    -- A [[repo]] of the configuration, which holds no secret.
    spec jsonb NOT NULL,
    -- `config`, `command`, or the label of a forge listing.
    origin text NOT NULL,
    queued_at timestamptz
);

-- When each piece of periodic work was last done.
CREATE TABLE timers (label text PRIMARY KEY, at timestamptz NOT NULL);

CREATE TABLE scan_progress (
    repo text PRIMARY KEY REFERENCES repositories ON DELETE CASCADE,
    -- Starts since a scan last ended. The queue does not count a start whose worker died.
    starts integer NOT NULL,
    activity text
);

-- The stacks and exports that a repository no longer builds.
CREATE TABLE memories (repo text PRIMARY KEY REFERENCES repositories ON DELETE CASCADE, memory jsonb NOT NULL);

CREATE TABLE syntheses (
    repo text REFERENCES repositories ON DELETE CASCADE,
    assembly text,
    commit text,
    -- The last commit at which the assembly was complete.
    last_whole text,
    failure text,
    log text NOT NULL,
    versions jsonb NOT NULL,
    logged_at timestamptz NOT NULL,
    PRIMARY KEY (repo, assembly)
);

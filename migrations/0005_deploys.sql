CREATE TABLE deploys (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    request jsonb NOT NULL,
    -- The actor who asked, and the person behind that actor, if there is one.
    requester text NOT NULL,
    person text,
    state text NOT NULL DEFAULT 'planning',
    is_over boolean GENERATED ALWAYS AS (state NOT IN ('planning', 'needs-consent', 'needs-approval', 'running')) STORED,
    plan jsonb NOT NULL,
    -- What approvals are bound to, and how many are needed.
    basis text,
    approvals_needed integer NOT NULL DEFAULT 1,
    outcome text,
    created_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz NOT NULL,
    -- Whether its unused change sets have been removed.
    is_tidied boolean NOT NULL DEFAULT false,
    -- The basis that webhooks have been told of.
    announced text
);
-- A second click on the same button leads to the same deploy.
CREATE UNIQUE INDEX ON deploys (requester, md5(request::text)) WHERE NOT is_over;
CREATE INDEX ON deploys (id) WHERE NOT is_tidied;

CREATE TABLE deploy_consents (
    deploy bigint REFERENCES deploys, concern text, actor text NOT NULL,
    PRIMARY KEY (deploy, concern)
);

CREATE TABLE deploy_approvals (
    deploy bigint REFERENCES deploys, basis text, person text,
    PRIMARY KEY (deploy, basis, person)
);

CREATE TABLE deploy_events (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    deploy bigint NOT NULL REFERENCES deploys,
    at timestamptz NOT NULL DEFAULT clock_timestamp(),
    event text NOT NULL,
    -- CloudFormation's id for it, so that following a stack again repeats nothing.
    aws_id text,
    UNIQUE (deploy, aws_id)
);

-- While it has a row, nothing is deployed.
CREATE TABLE deploy_freeze (is_on boolean PRIMARY KEY CHECK (is_on), actor text NOT NULL, reason text NOT NULL);

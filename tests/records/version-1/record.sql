SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

CREATE SCHEMA graphile_worker;

CREATE TYPE graphile_worker.job_spec AS (
	identifier text,
	payload json,
	queue_name text,
	run_at timestamp with time zone,
	max_attempts smallint,
	job_key text,
	priority smallint,
	flags text[]
);

CREATE FUNCTION graphile_worker._private_return_jobs(worker_id text, job_ids bigint[], recovery_delay_ms bigint DEFAULT NULL::bigint, recovery_error text DEFAULT NULL::text, update_recovery_metadata boolean DEFAULT false) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    PERFORM 1 FROM graphile_worker._private_jobs AS jobs
    WHERE jobs.id = ANY(job_ids) AND jobs.locked_by = worker_id
    ORDER BY jobs.id
    FOR UPDATE;

    WITH returned AS (
        UPDATE graphile_worker._private_jobs AS jobs
        SET
            attempts = CASE WHEN EXISTS (
                SELECT 1 FROM graphile_worker._private_job_retirements AS retired
                WHERE retired.id = jobs.id
            ) THEN jobs.attempts ELSE GREATEST(0, jobs.attempts - 1) END,
            locked_by = NULL,
            locked_at = NULL,
            run_at = CASE WHEN update_recovery_metadata AND recovery_delay_ms IS NOT NULL
                THEN GREATEST(jobs.run_at, now() + recovery_delay_ms * interval '1 millisecond')
                ELSE jobs.run_at END,
            last_error = CASE WHEN update_recovery_metadata
                THEN COALESCE(recovery_error, jobs.last_error) ELSE jobs.last_error END,
            updated_at = CASE WHEN update_recovery_metadata THEN now() ELSE jobs.updated_at END
        WHERE jobs.id = ANY(job_ids) AND jobs.locked_by = worker_id
        RETURNING jobs.job_queue_id
    )
    UPDATE graphile_worker._private_job_queues AS queues
    SET locked_by = NULL, locked_at = NULL
    FROM returned
    WHERE queues.id = returned.job_queue_id AND queues.locked_by = worker_id;
END;
$$;

SET default_tablespace = '';

SET default_table_access_method = heap;

CREATE TABLE graphile_worker._private_jobs (
    id bigint NOT NULL,
    job_queue_id integer,
    task_id integer NOT NULL,
    payload json DEFAULT '{}'::json NOT NULL,
    priority smallint DEFAULT 0 NOT NULL,
    run_at timestamp with time zone DEFAULT now() NOT NULL,
    attempts smallint DEFAULT 0 NOT NULL,
    max_attempts smallint DEFAULT 25 NOT NULL,
    last_error text,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    updated_at timestamp with time zone DEFAULT now() NOT NULL,
    key text,
    locked_at timestamp with time zone,
    locked_by text,
    revision integer DEFAULT 0 NOT NULL,
    flags jsonb,
    is_available boolean GENERATED ALWAYS AS (((locked_at IS NULL) AND (attempts < max_attempts))) STORED NOT NULL,
    CONSTRAINT jobs_key_check CHECK (((length(key) > 0) AND (length(key) <= 512))),
    CONSTRAINT jobs_max_attempts_check CHECK ((max_attempts >= 1))
);

CREATE FUNCTION graphile_worker.add_job(identifier text, payload json DEFAULT NULL::json, queue_name text DEFAULT NULL::text, run_at timestamp with time zone DEFAULT NULL::timestamp with time zone, max_attempts integer DEFAULT NULL::integer, job_key text DEFAULT NULL::text, priority integer DEFAULT NULL::integer, flags text[] DEFAULT NULL::text[], job_key_mode text DEFAULT 'replace'::text) RETURNS graphile_worker._private_jobs
    LANGUAGE plpgsql
    AS $$
declare
    v_job graphile_worker._private_jobs;
begin
    if (job_key is null or job_key_mode is null or job_key_mode in ('replace', 'preserve_run_at')) then
        select * into v_job
        from graphile_worker.add_jobs(
            ARRAY[(
                identifier,
                payload,
                queue_name,
                run_at,
                max_attempts::smallint,
                job_key,
                priority::smallint,
                flags
            )::graphile_worker.job_spec],
            (job_key_mode = 'preserve_run_at')
        )
        limit 1;

        if v_job.id is null then
            raise exception 'Unable to schedule job for key "%"', coalesce(job_key, '<null>') using errcode = 'GWNOR';
        end if;

        return v_job;
    elsif job_key_mode = 'unsafe_dedupe' then
        insert into graphile_worker._private_tasks as tasks (identifier)
        select add_job.identifier
        where not exists (
            select 1 from graphile_worker._private_tasks as existing
            where existing.identifier = add_job.identifier
        )
        on conflict do nothing;

        if queue_name is not null then
            insert into graphile_worker._private_job_queues as job_queues (queue_name)
            select add_job.queue_name
            where not exists (
                select 1 from graphile_worker._private_job_queues as existing
                where existing.queue_name = add_job.queue_name
            )
            on conflict do nothing;
        end if;

        insert into graphile_worker._private_jobs as jobs (
            job_queue_id,
            task_id,
            payload,
            run_at,
            max_attempts,
            key,
            priority,
            flags
        )
        select
            job_queues.id,
            tasks.id,
            coalesce(payload, '{}'::json),
            coalesce(run_at, now()),
            coalesce(max_attempts::smallint, 25::smallint),
            job_key,
            coalesce(priority::smallint, 0::smallint),
            (
                select jsonb_object_agg(flag, true)
                from unnest(flags) as item(flag)
            )
        from graphile_worker._private_tasks as tasks
        left join graphile_worker._private_job_queues as job_queues
        on job_queues.queue_name = add_job.queue_name
        where tasks.identifier = add_job.identifier
        on conflict (key)
        do update set
            revision = jobs.revision + 1,
            updated_at = now()
        returning *
        into v_job;

        if v_job.revision = 0 then
            perform pg_notify('jobs:insert', '{"r":' || random()::text || ',"count":1}');
        end if;

        return v_job;
    else
        raise exception 'Invalid job_key_mode value, expected ''replace'', ''preserve_run_at'' or ''unsafe_dedupe''.' using errcode = 'GWBKM';
    end if;
end;
$$;

CREATE FUNCTION graphile_worker.add_jobs(specs graphile_worker.job_spec[], job_key_preserve_run_at boolean DEFAULT false) RETURNS SETOF graphile_worker._private_jobs
    LANGUAGE plpgsql
    AS $$
declare
    locked_key text;
begin
    for locked_key in
        select distinct spec.job_key
        from unnest(specs) spec
        where spec.job_key is not null
        order by spec.job_key
    loop
        perform pg_advisory_xact_lock(hashtext(locked_key));
    end loop;

    perform 1
    from graphile_worker._private_jobs as jobs
    where jobs.key = any(
        array(
            select distinct spec.job_key
            from unnest(specs) spec
            where spec.job_key is not null
        )
    )
    for update;

    insert into graphile_worker._private_tasks as tasks (identifier)
    select distinct spec.identifier
    from unnest(specs) spec
    where not exists (
        select 1 from graphile_worker._private_tasks as existing
        where existing.identifier = spec.identifier
    )
    on conflict do nothing;

    insert into graphile_worker._private_job_queues as job_queues (queue_name)
    select distinct spec.queue_name
    from unnest(specs) spec
    where spec.queue_name is not null
    and not exists (
        select 1 from graphile_worker._private_job_queues as existing
        where existing.queue_name = spec.queue_name
    )
    on conflict do nothing;

    with retired as (
        update graphile_worker._private_jobs as jobs
        set
            key = null,
            attempts = jobs.max_attempts,
            updated_at = now()
        from unnest(specs) spec
        where spec.job_key is not null
        and jobs.key = spec.job_key
        and is_available is not true
        returning jobs.id
    )
    insert into graphile_worker._private_job_retirements(id)
    select id from retired
    on conflict do nothing;

    perform pg_notify('jobs:insert', '{"r":' || random()::text || ',"count":' || array_length(specs, 1)::text || '}');

    return query insert into graphile_worker._private_jobs as jobs (
        job_queue_id,
        task_id,
        payload,
        run_at,
        max_attempts,
        key,
        priority,
        flags
    )
        select
            job_queues.id,
            tasks.id,
            coalesce(spec.payload, '{}'::json),
            coalesce(spec.run_at, now()),
            coalesce(spec.max_attempts, 25),
            spec.job_key,
            coalesce(spec.priority, 0),
            (
                select jsonb_object_agg(flag, true)
                from unnest(spec.flags) as item(flag)
            )
        from unnest(specs) spec
        inner join graphile_worker._private_tasks as tasks
        on tasks.identifier = spec.identifier
        left join graphile_worker._private_job_queues as job_queues
        on job_queues.queue_name = spec.queue_name
    on conflict (key) do update set
        job_queue_id = excluded.job_queue_id,
        task_id = excluded.task_id,
        payload =
            case
            when json_typeof(jobs.payload) = 'array' and json_typeof(excluded.payload) = 'array' then
                (jobs.payload::jsonb || excluded.payload::jsonb)::json
            else
                excluded.payload
            end,
        max_attempts = excluded.max_attempts,
        run_at = (case
            when job_key_preserve_run_at is true and jobs.attempts = 0 then jobs.run_at
            else excluded.run_at
        end),
        priority = excluded.priority,
        revision = jobs.revision + 1,
        flags = excluded.flags,
        attempts = 0,
        last_error = null,
        updated_at = now()
    where jobs.locked_at is null
    returning *;
end;
$$;

CREATE FUNCTION graphile_worker.complete_jobs(job_ids bigint[]) RETURNS SETOF graphile_worker._private_jobs
    LANGUAGE sql
    AS $$
    delete from graphile_worker._private_jobs as jobs
        where id = any(job_ids)
        and (
            locked_at is null
        or
            locked_at < now() - interval '4 hours'
        )
        returning *;
$$;

CREATE FUNCTION graphile_worker.delete_stale_workers(worker_ids text[]) RETURNS void
    LANGUAGE sql
    AS $$
    DELETE FROM graphile_worker._private_workers AS workers
    WHERE workers.id = ANY(worker_ids);
$$;

CREATE FUNCTION graphile_worker.force_unlock_workers(worker_ids text[]) RETURNS void
    LANGUAGE sql
    AS $$
        update graphile_worker._private_jobs as jobs
        set locked_at = null, locked_by = null
        where locked_by = any(worker_ids);
        update graphile_worker._private_job_queues as job_queues
        set locked_at = null, locked_by = null
        where locked_by = any(worker_ids);
$$;

CREATE FUNCTION graphile_worker.list_orphan_locked_workers(stale_threshold interval) RETURNS TABLE(worker_id text)
    LANGUAGE sql
    AS $$
    SELECT DISTINCT locks.locked_by AS worker_id
    FROM (
        SELECT jobs.locked_by, jobs.locked_at
        FROM graphile_worker._private_jobs AS jobs
        WHERE jobs.locked_by IS NOT NULL
        UNION ALL
        SELECT job_queues.locked_by, job_queues.locked_at
        FROM graphile_worker._private_job_queues AS job_queues
        WHERE job_queues.locked_by IS NOT NULL
    ) AS locks
    WHERE locks.locked_at < now() - stale_threshold
    AND NOT EXISTS (
        SELECT 1
        FROM graphile_worker._private_workers AS workers
        WHERE workers.id = locks.locked_by
    );
$$;

CREATE FUNCTION graphile_worker.list_stale_workers(stale_threshold interval) RETURNS TABLE(worker_id text)
    LANGUAGE sql
    AS $$
    SELECT workers.id AS worker_id
    FROM graphile_worker._private_workers AS workers
    WHERE workers.last_heartbeat_at < now() - stale_threshold;
$$;

CREATE FUNCTION graphile_worker.permanently_fail_jobs(job_ids bigint[], error_message text DEFAULT NULL::text) RETURNS SETOF graphile_worker._private_jobs
    LANGUAGE sql
    AS $$
    WITH retired AS (
    UPDATE graphile_worker._private_jobs AS jobs
    SET
        last_error = COALESCE(error_message, 'Manually marked as failed'),
        attempts = max_attempts,
        updated_at = now()
    WHERE id = ANY(job_ids)
    AND (
        locked_at IS NULL
    OR
        locked_at < NOW() - interval '4 hours'
    )
    RETURNING *
    ), marked AS (
        INSERT INTO graphile_worker._private_job_retirements(id)
        SELECT id FROM retired
        ON CONFLICT DO NOTHING
    )
    SELECT * FROM retired;
$$;

CREATE FUNCTION graphile_worker.recover_dead_worker_jobs(worker_ids text[], recovery_delay interval DEFAULT '00:00:00'::interval) RETURNS integer
    LANGUAGE plpgsql
    AS $$
DECLARE
    recovered_count integer := 0;
BEGIN
    -- Take row locks before the statement that reads retirement markers.
    PERFORM 1 FROM graphile_worker._private_jobs AS jobs
    WHERE jobs.locked_by = ANY(worker_ids)
    ORDER BY jobs.id
    FOR UPDATE;

    WITH j AS (
        UPDATE graphile_worker._private_jobs AS jobs
        SET
            attempts = CASE WHEN EXISTS (
                SELECT 1 FROM graphile_worker._private_job_retirements AS retired
                WHERE retired.id = jobs.id
            ) THEN jobs.attempts
                ELSE GREATEST(0, jobs.attempts - 1) END,
            locked_by = NULL,
            locked_at = NULL,
            run_at = GREATEST(jobs.run_at, now() + recovery_delay),
            last_error = 'Job recovered after worker interruption',
            updated_at = now()
        WHERE jobs.locked_by = ANY(worker_ids)
        RETURNING jobs.job_queue_id
    )
    SELECT COUNT(*) INTO recovered_count FROM j;

    UPDATE graphile_worker._private_job_queues AS job_queues
    SET locked_by = NULL, locked_at = NULL
    WHERE job_queues.locked_by = ANY(worker_ids);

    RETURN recovered_count;
END;
$$;

CREATE FUNCTION graphile_worker.remove_job(job_key text) RETURNS graphile_worker._private_jobs
    LANGUAGE plpgsql STRICT
    AS $$
declare
    v_job graphile_worker._private_jobs;
begin
    -- Delete job if not locked
    DELETE FROM graphile_worker._private_jobs AS jobs
    WHERE key = job_key
    AND (
        locked_at IS NULL
    OR
        locked_at < NOW() - interval '4 hours'
    )
    RETURNING * INTO v_job;
    IF NOT (v_job IS NULL) THEN
        RETURN v_job;
    END IF;
    -- Otherwise prevent job from retrying, and clear the key
    UPDATE graphile_worker._private_jobs AS jobs
    SET
        key = NULL,
        attempts = jobs.max_attempts,
        updated_at = now()
    WHERE key = job_key
    RETURNING * INTO v_job;
    IF v_job.id IS NOT NULL THEN
        INSERT INTO graphile_worker._private_job_retirements(id)
        VALUES (v_job.id) ON CONFLICT DO NOTHING;
    END IF;
    RETURN v_job;
end;
$$;

CREATE FUNCTION graphile_worker.reschedule_jobs(job_ids bigint[], run_at timestamp with time zone DEFAULT NULL::timestamp with time zone, priority integer DEFAULT NULL::integer, attempts integer DEFAULT NULL::integer, max_attempts integer DEFAULT NULL::integer) RETURNS SETOF graphile_worker._private_jobs
    LANGUAGE plpgsql
    AS $$
BEGIN
    -- Explicit revival must see and clear a concurrently committed retirement.
    PERFORM 1 FROM graphile_worker._private_jobs AS jobs
    WHERE jobs.id = ANY(job_ids)
    AND (jobs.locked_at IS NULL OR jobs.locked_at < now() - interval '4 hours')
    ORDER BY jobs.id
    FOR UPDATE;

    RETURN QUERY WITH updated AS (
    UPDATE graphile_worker._private_jobs AS jobs
    SET
        run_at = COALESCE(reschedule_jobs.run_at, jobs.run_at),
        priority = COALESCE(reschedule_jobs.priority::smallint, jobs.priority),
        attempts = COALESCE(reschedule_jobs.attempts::smallint, jobs.attempts),
        max_attempts = COALESCE(reschedule_jobs.max_attempts::smallint, jobs.max_attempts),
        updated_at = now()
    WHERE id = ANY(job_ids)
    AND (
        locked_at IS NULL
    OR
        locked_at < NOW() - interval '4 hours'
    )
    RETURNING *
    ), cleared AS (
        DELETE FROM graphile_worker._private_job_retirements AS retired
        USING updated
        WHERE retired.id = updated.id
    )
    SELECT * FROM updated;
END;
$$;

CREATE FUNCTION graphile_worker.worker_deregister(worker_id text) RETURNS void
    LANGUAGE sql
    AS $$
    DELETE FROM graphile_worker._private_workers
    WHERE id = worker_deregister.worker_id;
$$;

CREATE FUNCTION graphile_worker.worker_heartbeat(worker_id text, metadata json DEFAULT NULL::json) RETURNS void
    LANGUAGE sql
    AS $$
    INSERT INTO graphile_worker._private_workers AS workers (id, last_heartbeat_at, metadata)
    VALUES (worker_heartbeat.worker_id, now(), metadata::jsonb)
    ON CONFLICT (id) DO UPDATE
    SET
        last_heartbeat_at = now(),
        metadata = COALESCE(EXCLUDED.metadata, workers.metadata);
$$;

CREATE TABLE public.blind_spots (
    repo text NOT NULL,
    path text NOT NULL,
    stack text,
    may_hide_stacks boolean NOT NULL,
    owners text[] NOT NULL,
    seq integer NOT NULL
);

CREATE FUNCTION public.covers(spot public.blind_spots, in_file text, in_stack text) RETURNS boolean
    LANGUAGE sql IMMUTABLE
    AS $$
    SELECT (spot.path = '.' OR starts_with(in_file || '/', spot.path || '/'))
        AND (spot.stack IS NULL OR starts_with(in_stack || '/', spot.stack || '/'))
$$;

CREATE FUNCTION public.fits(value text, pattern text) RETURNS boolean
    LANGUAGE sql IMMUTABLE
    AS $$
    SELECT pattern IS NULL
        OR coalesce(value LIKE replace(regexp_replace(pattern, '[\\%_]', '\\\&', 'g'), '*', '%'), false)
$$;

CREATE FUNCTION public.is_in_blind_spot(in_repo text, in_file text, in_stack text) RETURNS boolean
    LANGUAGE sql STABLE
    AS $$
    SELECT EXISTS (SELECT FROM blind_spots spot WHERE spot.repo = in_repo AND covers(spot, in_file, in_stack))
$$;

CREATE FUNCTION public.note_changed_finding() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    INSERT INTO changes (repo, kind, change, assembly, stack, name, detail, account, owners, commit, finding, delta, doubt)
    VALUES (NEW.repo, 'finding',
        CASE
            WHEN NEW.state = OLD.state THEN CASE WHEN NEW.waiver IS NULL THEN 'returned' ELSE 'waived' END
            WHEN NEW.state <> 'open' THEN NEW.state
            WHEN OLD.state = 'fixed' THEN 'reopened'
            ELSE 'confirmed'
        END,
        NEW.assembly, NEW.stack, NEW.rule, NEW.waiver ->> 'reason', NEW.account, NEW.owners,
        (SELECT commit FROM repositories WHERE name = NEW.repo AND NEW.source <> 'drift' AND NEW.state <> OLD.state),
        NEW.id, NEW.is_counted::integer - OLD.is_counted::integer,
        (NEW.state = 'unconfirmed')::integer - (OLD.state = 'unconfirmed')::integer);
    RETURN NULL;
END
$$;

CREATE FUNCTION public.note_opened_findings() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    INSERT INTO changes (repo, kind, change, assembly, stack, name, account, owners, commit, finding, delta)
    SELECT repo, 'finding', 'opened', assembly, stack, rule, account, owners,
        (SELECT commit FROM repositories WHERE name = repo AND source <> 'drift'), id, 1
    FROM later ORDER BY id;
    RETURN NULL;
END
$$;

CREATE FUNCTION public.note_scan(in_repo text, started timestamp with time zone, in_outcome text, in_commit text, in_failure text) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    IF in_outcome <> 'changed' THEN
        UPDATE scans SET started_at = started, finished_at = now(), repeats = repeats + 1
        WHERE id = (SELECT max(id) FROM scans WHERE repo = in_repo)
            AND (outcome, commit, failure) IS NOT DISTINCT FROM (in_outcome, in_commit, in_failure);
    END IF;
    IF NOT FOUND THEN
        INSERT INTO scans (repo, started_at, outcome, commit, failure)
        VALUES (in_repo, started, in_outcome, in_commit, in_failure);
    END IF;
END
$$;

CREATE FUNCTION public.owners_of(in_repo text, in_assembly text, in_file text) RETURNS text[]
    LANGUAGE plpgsql STABLE
    AS $$
BEGIN
    RETURN coalesce(
        (SELECT owners FROM assemblies WHERE repo = in_repo AND path = in_assembly LIMIT 1),
        (SELECT owners FROM stacks WHERE repo = in_repo AND file = in_file LIMIT 1),
        (SELECT array_remove(ARRAY[team], NULL) FROM repositories WHERE name = in_repo),
        '{}');
END
$$;

CREATE FUNCTION public.refuse_change() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    RAISE EXCEPTION '% is append-only', TG_TABLE_NAME;
END
$$;

CREATE TABLE public.export_states (
    repo text NOT NULL,
    file text NOT NULL,
    stack text NOT NULL,
    key text NOT NULL,
    name text,
    origin text NOT NULL,
    live text NOT NULL,
    live_reason text NOT NULL
);

CREATE TABLE public.exports (
    repo text NOT NULL,
    assembly text,
    stack text NOT NULL,
    file text NOT NULL,
    line integer,
    stack_name text,
    account text,
    region text,
    origin text NOT NULL,
    evidence jsonb,
    name text,
    key text NOT NULL,
    stale boolean NOT NULL,
    stale_reason text,
    seq integer NOT NULL
);

CREATE FUNCTION public.state_of(e public.exports) RETURNS SETOF public.export_states
    LANGUAGE sql STABLE
    AS $$
    SELECT * FROM export_states s
    WHERE (s.repo, s.file, s.key, s.stack, s.origin) = (e.repo, e.file, e.key, e.stack, e.origin)
      AND s.name IS NOT DISTINCT FROM e.name
    LIMIT 1
$$;

CREATE TABLE graphile_worker._private_job_queues (
    id integer NOT NULL,
    queue_name text NOT NULL,
    locked_at timestamp with time zone,
    locked_by text,
    is_available boolean GENERATED ALWAYS AS ((locked_at IS NULL)) STORED NOT NULL,
    CONSTRAINT job_queues_queue_name_check CHECK ((length(queue_name) <= 128))
);

CREATE TABLE graphile_worker._private_job_retirements (
    id bigint NOT NULL
);

CREATE TABLE graphile_worker._private_known_crontabs (
    identifier text NOT NULL,
    known_since timestamp with time zone NOT NULL,
    last_execution timestamp with time zone
);

CREATE TABLE graphile_worker._private_tasks (
    id integer NOT NULL,
    identifier text NOT NULL,
    CONSTRAINT tasks_identifier_check CHECK ((length(identifier) <= 128))
);

CREATE TABLE graphile_worker._private_workers (
    id text NOT NULL,
    last_heartbeat_at timestamp with time zone NOT NULL,
    started_at timestamp with time zone DEFAULT now() NOT NULL,
    metadata jsonb
);

ALTER TABLE graphile_worker._private_job_queues ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME graphile_worker.job_queues_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE VIEW graphile_worker.jobs AS
 SELECT jobs.id,
    job_queues.queue_name,
    tasks.identifier AS task_identifier,
    jobs.priority,
    jobs.run_at,
    jobs.attempts,
    jobs.max_attempts,
    jobs.last_error,
    jobs.created_at,
    jobs.updated_at,
    jobs.key,
    jobs.locked_at,
    jobs.locked_by,
    jobs.revision,
    jobs.flags
   FROM ((graphile_worker._private_jobs jobs
     JOIN graphile_worker._private_tasks tasks ON ((tasks.id = jobs.task_id)))
     LEFT JOIN graphile_worker._private_job_queues job_queues ON ((job_queues.id = jobs.job_queue_id)));

ALTER TABLE graphile_worker._private_jobs ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME graphile_worker.jobs_id_seq1
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE graphile_worker.migrations (
    id integer NOT NULL,
    ts timestamp with time zone DEFAULT now() NOT NULL,
    breaking boolean DEFAULT false NOT NULL
);

ALTER TABLE graphile_worker._private_tasks ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME graphile_worker.tasks_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE public._sqlx_migrations (
    version bigint NOT NULL,
    description text NOT NULL,
    installed_on timestamp with time zone DEFAULT now() NOT NULL,
    success boolean NOT NULL,
    checksum bytea NOT NULL,
    execution_time bigint NOT NULL
);

CREATE TABLE public.announced (
    is_only boolean NOT NULL,
    up_to bigint NOT NULL,
    CONSTRAINT announced_is_only_check CHECK (is_only)
);

CREATE TABLE public.assemblies (
    repo text NOT NULL,
    path text NOT NULL,
    status text NOT NULL,
    reason text,
    version text,
    snapshot boolean NOT NULL,
    source text NOT NULL,
    app text,
    superseded boolean NOT NULL,
    audit_only boolean NOT NULL,
    unpinned boolean NOT NULL,
    variant text NOT NULL,
    cdk_version text,
    owners text[] NOT NULL,
    seq integer NOT NULL
);

CREATE TABLE public.audit_log (
    id bigint NOT NULL,
    at timestamp with time zone DEFAULT now() NOT NULL,
    actor text NOT NULL,
    action text NOT NULL,
    subject text NOT NULL,
    detail text NOT NULL
);

ALTER TABLE public.audit_log ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.audit_log_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE public.cell_events (
    id bigint NOT NULL,
    cell text NOT NULL,
    at timestamp with time zone DEFAULT now() NOT NULL,
    event text NOT NULL
);

ALTER TABLE public.cell_events ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.cell_events_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE public.cells (
    key text NOT NULL,
    "row" text NOT NULL,
    label text NOT NULL,
    repo text NOT NULL,
    assembly text,
    stack text NOT NULL,
    stage text,
    name text NOT NULL,
    account text,
    region text,
    state text NOT NULL,
    rank smallint NOT NULL,
    is_worst_of_row boolean NOT NULL,
    is_compared boolean NOT NULL,
    notes jsonb NOT NULL,
    status text,
    differences jsonb NOT NULL,
    resource_differences jsonb NOT NULL,
    code jsonb NOT NULL,
    deployed jsonb NOT NULL,
    since timestamp with time zone NOT NULL
);

CREATE TABLE public.changes (
    id bigint NOT NULL,
    at timestamp with time zone DEFAULT now() NOT NULL,
    repo text NOT NULL,
    kind text NOT NULL,
    change text NOT NULL,
    assembly text,
    stack text,
    name text NOT NULL,
    detail text,
    account text,
    owners text[] NOT NULL,
    commit text,
    finding bigint,
    delta smallint DEFAULT 0 NOT NULL,
    doubt smallint DEFAULT 0 NOT NULL
);

ALTER TABLE public.changes ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.changes_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE public.comparisons (
    code text NOT NULL,
    deployed text NOT NULL,
    method text NOT NULL,
    comparison jsonb NOT NULL
);

CREATE TABLE public.deploy_approvals (
    deploy bigint NOT NULL,
    basis text NOT NULL,
    person text NOT NULL
);

CREATE TABLE public.deploy_consents (
    deploy bigint NOT NULL,
    concern text NOT NULL,
    actor text NOT NULL
);

CREATE TABLE public.deploy_events (
    id bigint NOT NULL,
    deploy bigint NOT NULL,
    at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    event text NOT NULL,
    aws_id text
);

ALTER TABLE public.deploy_events ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.deploy_events_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE public.deploy_freeze (
    is_on boolean NOT NULL,
    actor text NOT NULL,
    reason text NOT NULL,
    CONSTRAINT deploy_freeze_is_on_check CHECK (is_on)
);

CREATE TABLE public.deploys (
    id bigint NOT NULL,
    request jsonb NOT NULL,
    requester text NOT NULL,
    person text,
    state text DEFAULT 'planning'::text NOT NULL,
    is_over boolean GENERATED ALWAYS AS ((state <> ALL (ARRAY['planning'::text, 'needs-consent'::text, 'needs-approval'::text, 'running'::text]))) STORED,
    plan jsonb NOT NULL,
    basis text,
    approvals_needed integer DEFAULT 1 NOT NULL,
    outcome text,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    expires_at timestamp with time zone NOT NULL,
    is_tidied boolean DEFAULT false NOT NULL,
    announced text
);

ALTER TABLE public.deploys ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.deploys_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE public.edges (
    seq integer NOT NULL,
    target jsonb NOT NULL,
    producer jsonb,
    consumer jsonb NOT NULL,
    in_code boolean NOT NULL,
    in_aws boolean NOT NULL
);

CREATE TABLE public.environments (
    holder text NOT NULL,
    account text NOT NULL,
    region text NOT NULL,
    name text,
    snapshot jsonb NOT NULL,
    failure text,
    attempted_at timestamp with time zone NOT NULL,
    read_at timestamp with time zone
);

CREATE TABLE public.finding_counts (
    at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    critical integer NOT NULL,
    high integer NOT NULL,
    medium integer NOT NULL,
    low integer NOT NULL,
    unconfirmed integer NOT NULL
);

CREATE TABLE public.findings (
    id bigint NOT NULL,
    repo text NOT NULL,
    identity text NOT NULL,
    fingerprint text NOT NULL,
    source text NOT NULL,
    rule text NOT NULL,
    severity text NOT NULL,
    rank smallint GENERATED ALWAYS AS (
CASE severity
    WHEN 'critical'::text THEN 0
    WHEN 'high'::text THEN 1
    WHEN 'medium'::text THEN 2
    ELSE 3
END) STORED,
    gate text NOT NULL,
    assembly text,
    stack text,
    file text NOT NULL,
    line integer,
    export text,
    account text,
    region text,
    live jsonb,
    message text NOT NULL,
    help text NOT NULL,
    evidence jsonb,
    rests_on jsonb,
    resource text,
    resource_type text,
    properties text[],
    construct text,
    source_file text,
    source_line integer,
    source_url text,
    last_commit text,
    owners text[] NOT NULL,
    waiver jsonb,
    state text DEFAULT 'open'::text NOT NULL,
    first_seen timestamp with time zone DEFAULT now() NOT NULL,
    last_seen timestamp with time zone,
    fixed_at timestamp with time zone,
    reopened_at timestamp with time zone,
    sole_owner text GENERATED ALWAYS AS (
CASE
    WHEN (cardinality(owners) = 1) THEN owners[1]
    ELSE NULL::text
END) STORED,
    is_counted boolean GENERATED ALWAYS AS (((state = 'open'::text) AND (waiver IS NULL))) STORED
);

ALTER TABLE public.findings ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.findings_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE public.tallies (
    kind text NOT NULL,
    name text NOT NULL,
    part text NOT NULL,
    amount bigint NOT NULL,
    repos bigint NOT NULL
);

CREATE VIEW public.fleet_tallies AS
 SELECT tallies.kind,
    tallies.name,
    tallies.part,
    (sum(tallies.amount))::bigint AS amount,
    (sum(tallies.repos))::bigint AS repos
   FROM public.tallies
  GROUP BY tallies.kind, tallies.name, tallies.part
 HAVING (sum(tallies.repos) > (0)::numeric);

CREATE TABLE public.hidden_parts (
    repo text NOT NULL,
    kind text NOT NULL,
    assembly text,
    stack text,
    name text NOT NULL,
    file text,
    account text,
    detail text,
    owners text[] NOT NULL
);

CREATE TABLE public.imports (
    repo text NOT NULL,
    assembly text,
    stack text NOT NULL,
    file text NOT NULL,
    line integer,
    stack_name text,
    account text,
    region text,
    origin text NOT NULL,
    evidence jsonb,
    name text,
    seq integer NOT NULL
);

CREATE VIEW public.judged_exports AS
 SELECT e.repo,
    e.assembly,
    e.stack,
    e.file,
    e.line,
    e.stack_name,
    e.account,
    e.region,
    e.origin,
    e.evidence,
    e.name,
    e.key,
    e.stale,
    e.stale_reason,
    e.seq,
    ( SELECT state_of.live
           FROM public.state_of(e.*) state_of(repo, file, stack, key, name, origin, live, live_reason)) AS live,
    ( SELECT state_of.live_reason
           FROM public.state_of(e.*) state_of(repo, file, stack, key, name, origin, live, live_reason)) AS live_reason
   FROM public.exports e;

CREATE TABLE public.memories (
    repo text NOT NULL,
    memory jsonb NOT NULL
);

CREATE TABLE public.outputs (
    repo text NOT NULL,
    assembly text,
    stack text NOT NULL,
    file text NOT NULL,
    key text NOT NULL,
    stale boolean NOT NULL,
    stale_reason text,
    export text,
    account text,
    seq integer NOT NULL
);

CREATE TABLE public.resources (
    repo text NOT NULL,
    assembly text,
    stack text NOT NULL,
    file text NOT NULL,
    logical_id text NOT NULL,
    type text NOT NULL,
    account text,
    region text,
    seq integer NOT NULL
);

CREATE TABLE public.stacks (
    repo text NOT NULL,
    assembly text,
    file text NOT NULL,
    id text NOT NULL,
    name text,
    account text,
    region text,
    origin text NOT NULL,
    owners text[] NOT NULL,
    declared jsonb,
    seq integer NOT NULL
);

CREATE TABLE public.suppressions (
    repo text NOT NULL,
    assembly text,
    stack text,
    file text NOT NULL,
    line integer,
    account text,
    region text,
    resource text,
    construct text,
    tool text NOT NULL,
    rule text NOT NULL,
    reason text,
    seq integer NOT NULL
);

CREATE VIEW public.parts AS
 SELECT stacks.repo,
    'stack'::text AS kind,
    stacks.assembly,
    stacks.id AS stack,
    stacks.id AS name,
    stacks.file,
    stacks.account,
    (stacks.declared ->> 'revision'::text) AS detail
   FROM public.stacks
UNION ALL
 SELECT resources.repo,
    'resource'::text AS kind,
    resources.assembly,
    resources.stack,
    resources.logical_id AS name,
    resources.file,
    resources.account,
    resources.type AS detail
   FROM public.resources
UNION ALL
 SELECT exports.repo,
    'export'::text AS kind,
    exports.assembly,
    exports.stack,
    COALESCE(exports.name, exports.key) AS name,
    exports.file,
    exports.account,
        CASE
            WHEN exports.stale THEN 'stale'::text
            ELSE 'current'::text
        END AS detail
   FROM public.exports
UNION ALL
 SELECT suppressions.repo,
    'suppression'::text AS kind,
    suppressions.assembly,
    suppressions.stack,
    concat_ws(' '::text, suppressions.tool, suppressions.rule, 'for', COALESCE(suppressions.construct, suppressions.resource, suppressions.file)) AS name,
    suppressions.file,
    suppressions.account,
    suppressions.reason AS detail
   FROM public.suppressions
UNION ALL
 SELECT assemblies.repo,
    'library'::text AS kind,
    assemblies.path AS assembly,
    NULL::text AS stack,
    'aws-cdk-lib'::text AS name,
    assemblies.path AS file,
    NULL::text AS account,
    assemblies.cdk_version AS detail
   FROM public.assemblies
  WHERE (assemblies.cdk_version IS NOT NULL);

CREATE TABLE public.removed (
    repo text NOT NULL,
    assembly text,
    file text NOT NULL,
    id text NOT NULL,
    name text,
    account text,
    region text,
    origin text NOT NULL,
    owners text[] NOT NULL,
    commit text,
    last_commit text,
    seq integer NOT NULL
);

CREATE TABLE public.repositories (
    name text NOT NULL,
    location text NOT NULL,
    scanned_location text,
    team text,
    is_environment boolean GENERATED ALWAYS AS (starts_with(name, 'aws:'::text)) STORED,
    pushed_for text,
    pushed_by text,
    commit text,
    previous_commit text,
    inputs text,
    digest text,
    scanned_at timestamp with time zone,
    previous_scan_at timestamp with time zone,
    has_own_rules boolean DEFAULT false NOT NULL,
    failure text,
    assemblies integer DEFAULT 0 NOT NULL,
    stacks integer DEFAULT 0 NOT NULL,
    stale_exports integer DEFAULT 0 NOT NULL,
    unchecked integer DEFAULT 0 NOT NULL,
    unconfirmed integer DEFAULT 0 NOT NULL,
    critical integer DEFAULT 0 NOT NULL,
    high integer DEFAULT 0 NOT NULL,
    medium integer DEFAULT 0 NOT NULL,
    low integer DEFAULT 0 NOT NULL,
    waived integer DEFAULT 0 NOT NULL,
    owners text[] DEFAULT '{}'::text[] NOT NULL,
    accounts text[] DEFAULT '{}'::text[] NOT NULL
)
WITH (fillfactor='45');

CREATE TABLE public.scan_progress (
    repo text NOT NULL,
    starts integer NOT NULL,
    activity text
);

CREATE TABLE public.scans (
    id bigint NOT NULL,
    repo text NOT NULL,
    started_at timestamp with time zone NOT NULL,
    finished_at timestamp with time zone DEFAULT now() NOT NULL,
    outcome text NOT NULL,
    commit text,
    failure text,
    repeats integer DEFAULT 1 NOT NULL
)
WITH (fillfactor='90');

ALTER TABLE public.scans ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.scans_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE public.sessions (
    hash text NOT NULL,
    owner text NOT NULL,
    expires_at timestamp with time zone NOT NULL
);

CREATE TABLE public.setup_links (
    hash text NOT NULL,
    expires_at timestamp with time zone NOT NULL
);

CREATE TABLE public.shares (
    repo text NOT NULL,
    counts public.tallies[] NOT NULL
);

CREATE TABLE public.sign_in_attempts (
    name text NOT NULL,
    address text NOT NULL,
    at timestamp with time zone DEFAULT now() NOT NULL
);

CREATE TABLE public.sources (
    name text NOT NULL,
    spec jsonb NOT NULL,
    origin text NOT NULL,
    queued_at timestamp with time zone
);

CREATE TABLE public.syntheses (
    repo text NOT NULL,
    assembly text NOT NULL,
    commit text,
    last_whole text,
    failure text,
    log text NOT NULL,
    versions jsonb NOT NULL,
    logged_at timestamp with time zone NOT NULL
);

CREATE TABLE public.templates (
    hash text NOT NULL,
    body text NOT NULL,
    added_at timestamp with time zone DEFAULT now() NOT NULL
);
ALTER TABLE ONLY public.templates ALTER COLUMN body SET COMPRESSION lz4;

CREATE TABLE public.timers (
    label text NOT NULL,
    at timestamp with time zone NOT NULL
);

CREATE TABLE public.tokens (
    name text NOT NULL,
    hash text NOT NULL,
    role text NOT NULL,
    only_push boolean NOT NULL,
    owner text,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    expires_at timestamp with time zone NOT NULL
);

CREATE TABLE public.unchecked (
    repo text NOT NULL,
    path text NOT NULL,
    reason text NOT NULL,
    seq integer NOT NULL
);

CREATE VIEW public.unattributed_repositories AS
 SELECT repositories.name
   FROM public.repositories
  WHERE (repositories.is_environment OR ((repositories.digest IS NULL) AND (repositories.team IS NULL)))
UNION ALL
 SELECT unchecked.repo AS name
   FROM public.unchecked
  WHERE (unchecked.path ~~ '%CODEOWNERS'::text);

CREATE TABLE public.unjudged_names (
    repo text NOT NULL,
    name text NOT NULL
);

CREATE TABLE public.users (
    name text NOT NULL,
    role text NOT NULL,
    password_hash text,
    subject text,
    created_at timestamp with time zone DEFAULT now() NOT NULL
);

CREATE TABLE public.waivers (
    id bigint NOT NULL,
    fingerprint text,
    rule text,
    repo text,
    resource_type text,
    properties text[],
    reason text NOT NULL,
    created_by text NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    expires_at timestamp with time zone NOT NULL,
    state text DEFAULT 'active'::text NOT NULL,
    ended_at timestamp with time zone
);

ALTER TABLE public.waivers ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.waivers_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

COPY graphile_worker._private_job_queues (id, queue_name, locked_at, locked_by) FROM stdin;
1	deploy:1	\N	\N
2	deploy:2	\N	\N
\.

COPY graphile_worker._private_job_retirements (id) FROM stdin;
\.

COPY graphile_worker._private_jobs (id, job_queue_id, task_id, payload, priority, run_at, attempts, max_attempts, last_error, created_at, updated_at, key, locked_at, locked_by, revision, flags) FROM stdin;
\.

COPY graphile_worker._private_known_crontabs (identifier, known_since, last_execution) FROM stdin;
schedule	2026-12-29 11:35:55.19848+00	2026-12-29 11:36:00+00
\.

COPY graphile_worker._private_tasks (id, identifier) FROM stdin;
1	deploy
2	drift
3	scan
4	schedule
5	webhook
\.

COPY graphile_worker._private_workers (id, last_heartbeat_at, started_at, metadata) FROM stdin;
\.

COPY graphile_worker.migrations (id, ts, breaking) FROM stdin;
1	2026-12-29 11:35:44.951838+00	t
2	2026-12-29 11:35:44.990072+00	f
3	2026-12-29 11:35:45.002935+00	t
4	2026-12-29 11:35:45.008694+00	f
5	2026-12-29 11:35:45.014927+00	f
6	2026-12-29 11:35:45.022878+00	f
7	2026-12-29 11:35:45.034986+00	f
8	2026-12-29 11:35:45.038705+00	f
9	2026-12-29 11:35:45.053858+00	f
10	2026-12-29 11:35:45.059094+00	f
11	2026-12-29 11:35:45.06288+00	t
12	2026-12-29 11:35:45.214572+00	f
13	2026-12-29 11:35:45.235052+00	t
14	2026-12-29 11:35:45.238874+00	t
15	2026-12-29 11:35:45.241155+00	f
16	2026-12-29 11:35:45.246611+00	t
17	2026-12-29 11:35:45.314989+00	f
18	2026-12-29 11:35:45.327003+00	f
19	2026-12-29 11:35:45.338853+00	f
20	2026-12-29 11:35:45.346581+00	f
21	2026-12-29 11:35:45.398726+00	f
22	2026-12-29 11:35:45.406773+00	f
\.

COPY public._sqlx_migrations (version, description, installed_on, success, checksum, execution_time) FROM stdin;
1	record	2026-12-29 11:35:44.1039+00	t	\\x5e486d0057e0eb1b3b17fc43c67e109475a59aa40a5605db54734caaf3782061cb626d2b207d4705713efa33f6892330	383327167
2	fleet	2026-12-29 11:35:44.575269+00	t	\\x16adb24729a9b50d8b170111ad0e3124e6d6c1a43957be8a43eb0cd50ff4f9b7b5006869fdc5b32d51f14d662d3c90be	79548067
3	sign in	2026-12-29 11:35:44.657298+00	t	\\x67403a85298e8d05d32d70f489d68cb5fb7277b42ddcbcc8fe75380167218ee32882e5c80f2c69aaec98548c772ca5b9	85520405
4	drift	2026-12-29 11:35:44.746146+00	t	\\x3d37e6025c356a1e6b7048a15c5bc2eeb42055c7a36c24b524e45b2fda82eb005fb2777b891d305249ea3b4a04c9b5e7	92222018
5	deploys	2026-12-29 11:35:44.842826+00	t	\\xeb4690ab49390939b65eb603908e799eb3b25bb0eeace3262e128a395da2b05e2e367b0f2d90c70617eb94dd03e1a66d	56072924
6	audits	2026-12-29 11:35:44.906861+00	t	\\xb32be78970ae403a8214d2926eb5de48b3089f48baa312afd17f2ea8a4cce73c5bf2392e1059c0a1e26f2b90e0a71c82	31676601
\.

COPY public.announced (is_only, up_to) FROM stdin;
\.

COPY public.assemblies (repo, path, status, reason, version, snapshot, source, app, superseded, audit_only, unpinned, variant, cdk_version, owners, seq) FROM stdin;
shop	cdk.out	ok	\N	55.0.0	f	synthesized	.	f	f	f	f3ad035e71717e23ba50e9e5791852cf	\N	{retail}	1
portal	cdk.out	incomplete	cdk.out/Jobs.assets.json is malformed at line 2: EOF while parsing an object	55.0.0	f	disk	.	f	f	f		\N	{@acme/partners}	1
\.

COPY public.audit_log (id, at, actor, action, subject, detail) FROM stdin;
1	2026-12-29 11:35:45.544667+00	cli:operator	user.add	vera	viewer
2	2026-12-29 11:35:47.368535+00	cli:operator	user.add	audrey	auditor
3	2026-12-29 11:35:48.044026+00	cli:operator	user.add	dana	deployer
4	2026-12-29 11:35:48.650819+00	cli:operator	user.add	ada	admin
5	2026-12-29 11:35:49.115231+00	cli:operator	token.create	reader	viewer
6	2026-12-29 11:35:49.670227+00	cli:operator	token.create	audits	auditor
7	2026-12-29 11:35:50.055939+00	cli:operator	token.create	deploys	deployer
8	2026-12-29 11:35:50.544859+00	cli:operator	token.create	admin	admin
9	2026-12-29 11:35:51.094565+00	cli:operator	token.create	agent	push only
10	2026-12-29 11:35:51.509927+00	cli:operator	token.create	revoked	viewer
11	2026-12-29 11:35:51.994591+00	cli:operator	token.revoke	revoked	
12	2026-12-29 11:35:52.499638+00	cli:operator	repo.configure	shop	file:///srv/fleet/shop
13	2026-12-29 11:35:52.499638+00	cli:operator	repo.configure	portal	/srv/fleet/portal
14	2026-12-29 11:35:55.15533+00	token:audits	waiver.create	waiver 1	finding 430da295cf9a1d0dbabbc4b7, rule open-port, repository portal, until 2027-03-29 11:35 UTC: Only the VPN routes here
15	2026-12-29 11:35:55.226877+00	token:audits	waiver.create	waiver 2	finding cdcc98c366ce520ce5585d4a, rule open-port, repository portal, until 2026-12-29 11:35 UTC: Until the migration
16	2026-12-29 11:35:55.282422+00	token:audits	waiver.create	waiver 3	finding 01408046854ff1a8b5ad472a, rule open-port, repository portal, until 2027-03-29 11:35 UTC: Granted by mistake
17	2026-12-29 11:35:55.323611+00	token:audits	waiver.revoke	waiver 3	
18	2026-12-29 11:35:55.348845+00	token:audits	waiver.create	waiver 4	rule stale-export, repository port*, until 2027-03-29 11:35 UTC: Nothing reads these
19	2026-12-29 11:35:59.36844+00	cdkfleet	waiver.expire	waiver 2	Until the migration
20	2026-12-29 11:36:01.212724+00	token:deploys	deploy.request	deploy 1	deploy shop Search
21	2026-12-29 11:36:01.731345+00	cdkfleet	deploy.plan	deploy 1	41d14b5f0d7c47a4d775c3d231fb348430b325f8e3a530fc40c56d452975c30c
22	2026-12-29 11:36:01.847986+00	cdkfleet	deploy.change-set	deploy 1	Search: arn:aws:cloudformation:eu-west-1:111111111111:changeSet/cdkfleet-1-1798544161212724-0/c7da30e0-072b-4cf8-b21a-b4acc8526442
23	2026-12-29 11:36:01.854708+00	cdkfleet	deploy.needs-approval	deploy 1	ea9f136c19ac95a6d8324bf0
24	2026-12-29 11:36:01.976961+00	token:admin	deploy.approve	deploy 1	ea9f136c19ac95a6d8324bf0
25	2026-12-29 11:36:02.164901+00	cdkfleet	deploy.execute	deploy 1	Search
26	2026-12-29 11:36:02.208854+00	cdkfleet	deploy.stack-done	deploy 1	Search 
27	2026-12-29 11:36:02.446569+00	cdkfleet	deploy.recheck	deploy 1	
28	2026-12-29 11:36:02.448707+00	cdkfleet	deploy.succeeded	deploy 1	Every stack was changed as planned.
29	2026-12-29 11:36:02.699232+00	token:deploys	deploy.request	deploy 2	deploy shop Mail
30	2026-12-29 11:36:02.927782+00	cdkfleet	deploy.plan	deploy 2	41d14b5f0d7c47a4d775c3d231fb348430b325f8e3a530fc40c56d452975c30c
31	2026-12-29 11:36:02.992221+00	cdkfleet	deploy.change-set	deploy 2	Mail: arn:aws:cloudformation:eu-west-1:111111111111:changeSet/cdkfleet-2-1798544162699232-0/856aa767-844f-457f-98d5-60cdc5de8d66
32	2026-12-29 11:36:03.000132+00	cdkfleet	deploy.needs-approval	deploy 2	2447b8fefdeb1f58523bac7d
\.

COPY public.blind_spots (repo, path, stack, may_hide_stacks, owners, seq) FROM stdin;
portal	cdk.out	Jobs	f	{}	1
\.

COPY public.cell_events (id, cell, at, event) FROM stdin;
1	d7f4cf27a811e651c1c37a2f	2026-12-29 11:35:54.236393+00	behind
2	1026d0c9b041978f473532ad	2026-12-29 11:35:54.236393+00	missing
3	ff56f7456d5f42701a0e22b1	2026-12-29 11:35:54.236393+00	missing
4	7f230f7ce10da9822f781f49	2026-12-29 11:35:54.236393+00	unknown
5	8112be0a270157ef636f9ecb	2026-12-29 11:35:54.236393+00	unknown
6	9dd4d4f5763233068060f4e0	2026-12-29 11:35:54.236393+00	unknown
8	c16be1d45eed6ca69fe25712	2026-12-29 11:35:54.236393+00	in-sync
9	f301aa33624a16b6390eec15	2026-12-29 11:35:54.236393+00	in-sync
10	c16be1d45eed6ca69fe25712	2026-12-29 11:36:01.0914+00	drifted
11	93d3e37db9d43cedf894fe44	2026-12-29 11:36:01.0914+00	unclaimed
12	1026d0c9b041978f473532ad	2026-12-29 11:36:02.350705+00	in-sync
\.

COPY public.cells (key, "row", label, repo, assembly, stack, stage, name, account, region, state, rank, is_worst_of_row, is_compared, notes, status, differences, resource_differences, code, deployed, since) FROM stdin;
ff56f7456d5f42701a0e22b1	5c12917ef8500a5d4ee4ccf1	Mail	shop	cdk.out	Mail	\N	Mail	111111111111	eu-west-1	missing	3	t	t	[]	\N	[]	[]	[{"hash": "1eeab1614230dffbe5d6bd75", "children": {}}]	[]	2026-12-29 11:35:54.236393+00
7f230f7ce10da9822f781f49	d70233b7075c98054d56c310	Abroad	shop	cdk.out	Abroad	\N	Abroad	111111111111	us-east-1	unknown	5	t	f	["no [[account]] covers 111111111111/us-east-1"]	\N	[]	[]	[{"hash": "9bdcfcf2d8d5543b25739b0f", "children": {}}]	[]	2026-12-29 11:35:54.236393+00
8112be0a270157ef636f9ecb	354024b65c8059c485b60653	Jobs	portal	cdk.out	Jobs	\N	Jobs	222222222222	eu-west-1	unknown	5	t	f	["no [[account]] covers 222222222222/eu-west-1"]	\N	[]	[]	[{"hash": "2bb003e7d4ff2817535b89c0", "children": {}}]	[]	2026-12-29 11:35:54.236393+00
9dd4d4f5763233068060f4e0	7eeafbd2c545b091d22e4472	Web	portal	cdk.out	Web	\N	Web	222222222222	eu-west-1	unknown	5	t	f	["no [[account]] covers 222222222222/eu-west-1"]	\N	[]	[]	[{"hash": "6a94385158668a84cbe16985", "children": {}}]	[]	2026-12-29 11:35:54.236393+00
c16be1d45eed6ca69fe25712	8126ff8b82cf65ef1357c859	Mode	shop	cdk.out	Mode	\N	Mode	111111111111	eu-west-1	drifted	1	t	t	["drift detection checked 1 of 1 resources at 2026-12-29T11:36:01Z"]	CREATE_COMPLETE	[]	[{"path": ["Resources", "Setting", "Properties", "Value"], "type": "AWS::SSM::Parameter", "actual": "by hand", "nested": [], "expected": "safe"}]	[{"hash": "02e2399316b9445edc75c4bc", "children": {}}]	[{"hash": "0064358c54434ff1cc360227", "children": {}}]	2026-12-29 11:36:01.0914+00
d7f4cf27a811e651c1c37a2f	85a9bd7461e3e232934c99a8	Api	shop	cdk.out	Api	\N	Api	111111111111	eu-west-1	behind	2	t	t	["drift detection checked 1 of 1 resources at 2026-12-29T11:36:01Z"]	CREATE_COMPLETE	[{"path": ["Resources", "Setting", "Properties", "Value"], "type": "AWS::SSM::Parameter", "actual": "old", "nested": [], "expected": "new"}]	[]	[{"hash": "749a2c89f07a8b01eec24320", "children": {}}]	[{"hash": "a575c79780355fc020833962", "children": {}}]	2026-12-29 11:35:54.236393+00
93d3e37db9d43cedf894fe44	2e572ba3306515a6b69a5e6b	Ledger	shop	\N	Ledger	\N	Ledger	111111111111	eu-west-1	unclaimed	4	t	f	[]	CREATE_COMPLETE	[]	[]	[]	[{"hash": "1250168bd5b06b0f03c6ee0e", "children": {}}]	2026-12-29 11:36:01.0914+00
f301aa33624a16b6390eec15	af2662d168d5e60c9f2285f7	Data	shop	cdk.out	Data	\N	Data	111111111111	eu-west-1	in-sync	6	t	t	["drift detection checked 1 of 1 resources at 2026-12-29T11:36:01Z"]	CREATE_COMPLETE	[]	[]	[{"hash": "5a155d776383fb78c6fc56cf", "children": {}}]	[{"hash": "1a2109e46aa9685404f7d1b4", "children": {}}]	2026-12-29 11:35:54.236393+00
1026d0c9b041978f473532ad	db174cdb0723a84a284f9261	Search	shop	cdk.out	Search	\N	Search	111111111111	eu-west-1	in-sync	6	t	t	["resources have not been checked for changes by hand; `cdkfleet drift --deep` does that"]	CREATE_COMPLETE	[]	[]	[{"hash": "208b66b6b089b3a85c98610c", "children": {}}]	[{"hash": "208b66b6b089b3a85c98610c", "children": {}}]	2026-12-29 11:36:02.350705+00
\.

COPY public.changes (id, at, repo, kind, change, assembly, stack, name, detail, account, owners, commit, finding, delta, doubt) FROM stdin;
1	2026-12-29 11:35:53.188544+00	portal	repository	added	\N	\N	portal	\N	\N	{partners}	\N	\N	0	0
2	2026-12-29 11:35:53.188544+00	portal	finding	opened	cdk.out	Old	leftover-template	\N	\N	{@acme/partners}	\N	1	1	0
3	2026-12-29 11:35:53.188544+00	portal	finding	opened	cdk.out	Web	open-port	\N	222222222222	{@acme/partners}	\N	2	1	0
4	2026-12-29 11:35:53.188544+00	portal	finding	opened	cdk.out	Web	open-port	\N	222222222222	{@acme/partners}	\N	3	1	0
5	2026-12-29 11:35:53.188544+00	portal	finding	opened	cdk.out	Gone	leftover-template	\N	\N	{@acme/partners}	\N	4	1	0
6	2026-12-29 11:35:53.188544+00	portal	finding	opened	cdk.out	Jobs	path-escape	\N	222222222222	{@acme/partners}	\N	5	1	0
7	2026-12-29 11:35:53.188544+00	portal	finding	opened	cdk.out	Web	open-port	\N	222222222222	{@acme/partners}	\N	6	1	0
8	2026-12-29 11:35:53.188544+00	portal	finding	opened	cdk.out	Web	open-port	\N	222222222222	{@acme/partners}	\N	7	1	0
9	2026-12-29 11:35:53.227123+00	shop	repository	added	\N	\N	shop	\N	\N	{retail}	5ae2a16eba5d770854523c5bf95d7e3829599a6b	\N	0	0
10	2026-12-29 11:35:53.258502+00	portal	finding	opened	cdk.out	Old	stale-export	\N	\N	{@acme/partners}	\N	8	1	0
11	2026-12-29 11:35:53.258502+00	portal	finding	opened	cdk.out	Gone	stale-export	\N	\N	{@acme/partners}	\N	9	1	0
12	2026-12-29 11:35:54.236393+00	shop	finding	opened	cdk.out	Mail	stack-not-deployed	\N	111111111111	{retail}	\N	10	1	0
13	2026-12-29 11:35:54.236393+00	shop	finding	opened	cdk.out	Api	template-drift	\N	111111111111	{retail}	\N	11	1	0
14	2026-12-29 11:35:54.236393+00	shop	finding	opened	cdk.out	Search	stack-not-deployed	\N	111111111111	{retail}	\N	12	1	0
15	2026-12-29 11:35:55.15533+00	portal	finding	waived	cdk.out	Web	open-port	Only the VPN routes here	222222222222	{@acme/partners}	\N	3	-1	0
16	2026-12-29 11:35:55.226877+00	portal	finding	waived	cdk.out	Web	open-port	Until the migration	222222222222	{@acme/partners}	\N	7	-1	0
17	2026-12-29 11:35:55.282422+00	portal	finding	waived	cdk.out	Web	open-port	Granted by mistake	222222222222	{@acme/partners}	\N	2	-1	0
18	2026-12-29 11:35:55.323611+00	portal	finding	returned	cdk.out	Web	open-port	\N	222222222222	{@acme/partners}	\N	2	1	0
19	2026-12-29 11:35:55.348845+00	portal	finding	waived	cdk.out	Old	stale-export	Nothing reads these	\N	{@acme/partners}	\N	8	-1	0
20	2026-12-29 11:35:55.348845+00	portal	finding	waived	cdk.out	Gone	stale-export	Nothing reads these	\N	{@acme/partners}	\N	9	-1	0
21	2026-12-29 11:35:59.36844+00	portal	finding	returned	cdk.out	Web	open-port	\N	222222222222	{@acme/partners}	\N	7	1	0
22	2026-12-29 11:36:00.128786+00	portal	export	removed	cdk.out	Gone	gone-name	stale	\N	{@acme/partners}	\N	\N	0	0
23	2026-12-29 11:36:00.128786+00	portal	resource	removed	cdk.out	Web	Cache	AWS::EC2::SecurityGroup	222222222222	{@acme/partners}	\N	\N	0	0
24	2026-12-29 11:36:00.128786+00	portal	stack	changed	cdk.out	Web	Web	\N	222222222222	{@acme/partners}	\N	\N	0	0
25	2026-12-29 11:36:00.128786+00	portal	finding	fixed	cdk.out	Gone	leftover-template	\N	\N	{@acme/partners}	\N	4	-1	0
26	2026-12-29 11:36:00.128786+00	portal	finding	fixed	cdk.out	Web	open-port	\N	222222222222	{@acme/partners}	\N	6	-1	0
27	2026-12-29 11:36:00.220577+00	shop	export	changed	cdk.out	Ledger	ledger-name	current → stale	111111111111	{retail}	3596aac700b2c43ea94247536a2fc7125087593a	\N	0	0
28	2026-12-29 11:36:00.220577+00	shop	resource	removed	cdk.out	Ledger	Setting	AWS::SSM::Parameter	111111111111	{retail}	3596aac700b2c43ea94247536a2fc7125087593a	\N	0	0
29	2026-12-29 11:36:00.220577+00	shop	stack	removed	cdk.out	Ledger	Ledger	\N	111111111111	{retail}	3596aac700b2c43ea94247536a2fc7125087593a	\N	0	0
30	2026-12-29 11:36:00.285005+00	portal	finding	fixed	cdk.out	Gone	stale-export	\N	\N	{@acme/partners}	\N	9	0	0
31	2026-12-29 11:36:00.706563+00	portal	resource	added	cdk.out	Web	Cache	AWS::EC2::SecurityGroup	222222222222	{@acme/partners}	\N	\N	0	0
32	2026-12-29 11:36:00.706563+00	portal	stack	changed	cdk.out	Web	Web	\N	222222222222	{@acme/partners}	\N	\N	0	0
33	2026-12-29 11:36:00.706563+00	portal	finding	opened	cdk.out	Jobs	assembly-file-unreadable	\N	222222222222	{@acme/partners}	\N	13	1	0
34	2026-12-29 11:36:00.706563+00	portal	finding	reopened	cdk.out	Web	open-port	\N	222222222222	{@acme/partners}	\N	6	1	0
35	2026-12-29 11:36:00.706563+00	portal	finding	unconfirmed	cdk.out	Jobs	path-escape	\N	222222222222	{@acme/partners}	\N	5	-1	1
36	2026-12-29 11:36:01.0914+00	shop	finding	opened	cdk.out	Mode	resource-drift	\N	111111111111	{retail}	\N	14	1	0
37	2026-12-29 11:36:01.0914+00	shop	finding	opened	\N	Ledger	stack-unclaimed	\N	111111111111	{retail}	\N	15	1	0
38	2026-12-29 11:36:02.350705+00	shop	finding	fixed	cdk.out	Search	stack-not-deployed	\N	111111111111	{retail}	\N	12	-1	0
\.

COPY public.comparisons (code, deployed, method, comparison) FROM stdin;
02e2399316b9445edc75c4bc	0064358c54434ff1cc360227	0.1.0 false	{"differences": [], "is_cut_short": false, "has_masked_text": false}
5a155d776383fb78c6fc56cf	1a2109e46aa9685404f7d1b4	0.1.0 false	{"differences": [], "is_cut_short": false, "has_masked_text": false}
69468fbb799d01553eee21a4	1250168bd5b06b0f03c6ee0e	0.1.0 false	{"differences": [], "is_cut_short": false, "has_masked_text": false}
749a2c89f07a8b01eec24320	a575c79780355fc020833962	0.1.0 false	{"differences": [{"path": ["Resources", "Setting", "Properties", "Value"], "type": "AWS::SSM::Parameter", "actual": "old", "nested": [], "expected": "new"}], "is_cut_short": false, "has_masked_text": false}
\.

COPY public.deploy_approvals (deploy, basis, person) FROM stdin;
1	ea9f136c19ac95a6d8324bf0	ada
\.

COPY public.deploy_consents (deploy, concern, actor) FROM stdin;
\.

COPY public.deploy_events (id, deploy, at, event, aws_id) FROM stdin;
1	1	2026-12-29 11:36:01.220007+00	request by token:deploys: deploy shop Search	\N
2	1	2026-12-29 11:36:01.733254+00	plan: 41d14b5f0d7c47a4d775c3d231fb348430b325f8e3a530fc40c56d452975c30c	\N
3	1	2026-12-29 11:36:01.849916+00	change-set: Search: arn:aws:cloudformation:eu-west-1:111111111111:changeSet/cdkfleet-1-1798544161212724-0/c7da30e0-072b-4cf8-b21a-b4acc8526442	\N
4	1	2026-12-29 11:36:01.855791+00	needs-approval: ea9f136c19ac95a6d8324bf0	\N
5	1	2026-12-29 11:36:02.00029+00	approve by token:admin: ea9f136c19ac95a6d8324bf0	\N
6	1	2026-12-29 11:36:02.16866+00	execute: Search	\N
7	1	2026-12-29 11:36:02.18759+00	Search: Search (AWS::CloudFormation::Stack) CREATE_IN_PROGRESS	69bbcdf9-3bf4-4744-b1e6-7a29da2934e7
8	1	2026-12-29 11:36:02.195412+00	Search: Setting (AWS::SSM::Parameter) CREATE_IN_PROGRESS	bf333630-7883-4df9-989e-f4287ee3ddfe
9	1	2026-12-29 11:36:02.202225+00	Search: Setting (AWS::SSM::Parameter) CREATE_COMPLETE	2c383a12-537a-4788-bc50-709d252b1864
10	1	2026-12-29 11:36:02.206664+00	Search: Search (AWS::CloudFormation::Stack) CREATE_COMPLETE	c0dc4b08-6fc6-435f-991b-d376a933c55b
11	1	2026-12-29 11:36:02.209515+00	stack-done: Search	\N
12	1	2026-12-29 11:36:02.447915+00	recheck	\N
13	1	2026-12-29 11:36:02.449392+00	succeeded: Every stack was changed as planned.	\N
14	2	2026-12-29 11:36:02.700724+00	request by token:deploys: deploy shop Mail	\N
15	2	2026-12-29 11:36:02.92879+00	plan: 41d14b5f0d7c47a4d775c3d231fb348430b325f8e3a530fc40c56d452975c30c	\N
16	2	2026-12-29 11:36:02.99485+00	change-set: Mail: arn:aws:cloudformation:eu-west-1:111111111111:changeSet/cdkfleet-2-1798544162699232-0/856aa767-844f-457f-98d5-60cdc5de8d66	\N
17	2	2026-12-29 11:36:03.00106+00	needs-approval: 2447b8fefdeb1f58523bac7d	\N
\.

COPY public.deploy_freeze (is_on, actor, reason) FROM stdin;
\.

COPY public.deploys (id, request, requester, person, state, plan, basis, approvals_needed, outcome, created_at, expires_at, is_tidied, announced) FROM stdin;
1	{"app": null, "repo": "shop", "remedy": "deploy", "stacks": ["Search"], "is_dry_run": false, "is_by_admin": false}	token:deploys	dana	succeeded	{"steps": [{"name": "Search", "after": [], "stack": "Search", "state": "done", "losses": [], "region": "eu-west-1", "account": "111111111111", "failure": null, "deployed": null, "protects": false, "consumers": [], "broadening": [], "change_set": {"id": "arn:aws:cloudformation:eu-west-1:111111111111:changeSet/cdkfleet-1-1798544161212724-0/c7da30e0-072b-4cf8-b21a-b4acc8526442", "changes": [{"path": "Setting", "type": "AWS::SSM::Parameter", "action": "Add", "is_retained": false, "replacement": null}], "stack_id": "arn:aws:cloudformation:eu-west-1:111111111111:stack/Search/e0f6c691-05d9-46f4-8bb9-a1a457d39819"}, "is_covered": false, "differences": []}], "commit": "3596aac700b2c43ea94247536a2fc7125087593a", "digest": "41d14b5f0d7c47a4d775c3d231fb348430b325f8e3a530fc40c56d452975c30c", "source": {"assembly": "cdk.out", "placement": {"region": null, "account": null}}, "concerns": [], "refusals": []}	ea9f136c19ac95a6d8324bf0	1	Every stack was changed as planned.	2026-12-29 11:36:01.212724+00	2026-12-30 11:36:01.853831+00	t	\N
2	{"app": null, "repo": "shop", "remedy": "deploy", "stacks": ["Mail"], "is_dry_run": false, "is_by_admin": false}	token:deploys	dana	needs-approval	{"steps": [{"name": "Mail", "after": [], "stack": "Mail", "state": "ready", "losses": [], "region": "eu-west-1", "account": "111111111111", "failure": null, "deployed": null, "protects": false, "consumers": [], "broadening": [], "change_set": {"id": "arn:aws:cloudformation:eu-west-1:111111111111:changeSet/cdkfleet-2-1798544162699232-0/856aa767-844f-457f-98d5-60cdc5de8d66", "changes": [{"path": "Setting", "type": "AWS::SSM::Parameter", "action": "Add", "is_retained": false, "replacement": null}], "stack_id": "arn:aws:cloudformation:eu-west-1:111111111111:stack/Mail/d5447799-4682-4af6-ae07-261451d0f745"}, "is_covered": false, "differences": []}], "commit": "3596aac700b2c43ea94247536a2fc7125087593a", "digest": "41d14b5f0d7c47a4d775c3d231fb348430b325f8e3a530fc40c56d452975c30c", "source": {"assembly": "cdk.out", "placement": {"region": null, "account": null}}, "concerns": [], "refusals": []}	2447b8fefdeb1f58523bac7d	1	\N	2026-12-29 11:36:02.699232+00	2999-01-01 00:00:00+00	f	\N
\.

COPY public.edges (seq, target, producer, consumer, in_code, in_aws) FROM stdin;
1	{"kind": "export", "name": "data-name"}	\N	{"name": "Abroad", "repo": "shop", "stack": "Abroad", "region": "us-east-1", "account": "111111111111", "assembly": "cdk.out"}	t	f
\.

COPY public.environments (holder, account, region, name, snapshot, failure, attempted_at, read_at) FROM stdin;
aws:111111111111/eu-west-1	111111111111	eu-west-1	prod	{"stacks": [{"id": "arn:aws:cloudformation:eu-west-1:111111111111:stack/Api/10dd347f-6f99-4510-859f-b86c5a890a0c", "name": "Api", "nested": {}, "parent": null, "status": "CREATE_COMPLETE", "unread": null, "outline": {"hash": "a575c79780355fc020833962", "links": {"reads": [], "offers": [], "unnamed_exports": []}, "is_cdk": false, "resources": [{"type": "AWS::SSM::Parameter", "logical_id": "Setting", "is_retained": false}], "is_bootstrap": false, "has_nested_stacks": false}, "outputs": {}, "revision": "CREATE_COMPLETE 1798544139712000000 ", "detection": {"at": "2026-12-29T11:36:01Z", "checked": 1, "drifted": [], "problem": null, "resources": 1}, "qualifier": null, "export_names": {}, "status_reason": ""}, {"id": "arn:aws:cloudformation:eu-west-1:111111111111:stack/CDKToolkit/f8060a16-e4ee-4289-b5ac-e8205944ae4b", "name": "CDKToolkit", "nested": {}, "parent": null, "status": "CREATE_COMPLETE", "unread": null, "outline": {"hash": "844a1b5dd85702560f2ec0d3", "links": {"reads": [], "offers": [{"key": "BootstrapVersion", "file": "CDKToolkit", "line": 1, "value": "2f8370d7108241319baa29e3", "region": "eu-west-1", "target": {"key": "BootstrapVersion", "kind": "output", "stack": "CDKToolkit"}, "account": "111111111111", "is_conditional": false}, {"key": "BucketName", "file": "CDKToolkit", "line": 1, "value": "6bfb43adc1c07718ccebf970", "region": "eu-west-1", "target": {"key": "BucketName", "kind": "output", "stack": "CDKToolkit"}, "account": "111111111111", "is_conditional": false}], "unnamed_exports": []}, "is_cdk": false, "resources": [{"type": "AWS::S3::Bucket", "logical_id": "StagingBucket", "is_retained": false}, {"type": "AWS::SSM::Parameter", "logical_id": "CdkBootstrapVersion", "is_retained": false}], "is_bootstrap": true, "has_nested_stacks": false}, "outputs": {"BucketName": "", "BootstrapVersion": "30"}, "revision": "CREATE_COMPLETE 1798544135367000000 ", "detection": null, "qualifier": "hnb659fds", "export_names": {}, "status_reason": ""}, {"id": "arn:aws:cloudformation:eu-west-1:111111111111:stack/Data/401e4aa6-ad83-4c4c-b904-08df4440530c", "name": "Data", "nested": {}, "parent": null, "status": "CREATE_COMPLETE", "unread": null, "outline": {"hash": "1a2109e46aa9685404f7d1b4", "links": {"reads": [], "offers": [{"key": "Out", "file": "Data", "line": 1, "value": "b0ac0d081bc23feb282d8597", "region": "eu-west-1", "target": {"key": "Out", "kind": "output", "stack": "Data"}, "account": "111111111111", "is_conditional": false}, {"key": "Out", "file": "Data", "line": 1, "value": "b0ac0d081bc23feb282d8597", "region": "eu-west-1", "target": {"kind": "export", "name": "data-name"}, "account": "111111111111", "is_conditional": false}], "unnamed_exports": []}, "is_cdk": false, "resources": [{"type": "AWS::SSM::Parameter", "logical_id": "Setting", "is_retained": false}], "is_bootstrap": false, "has_nested_stacks": false}, "outputs": {"Out": ""}, "revision": "CREATE_COMPLETE 1798544136685000000 ", "detection": {"at": "2026-12-29T11:36:01Z", "checked": 1, "drifted": [], "problem": null, "resources": 1}, "qualifier": null, "export_names": {"Out": "data-name"}, "status_reason": ""}, {"id": "arn:aws:cloudformation:eu-west-1:111111111111:stack/Ledger/b1cdddec-8b5f-4576-b033-59a5075d2878", "name": "Ledger", "nested": {}, "parent": null, "status": "CREATE_COMPLETE", "unread": null, "outline": {"hash": "1250168bd5b06b0f03c6ee0e", "links": {"reads": [], "offers": [{"key": "Out", "file": "Ledger", "line": 1, "value": "b0ac0d081bc23feb282d8597", "region": "eu-west-1", "target": {"key": "Out", "kind": "output", "stack": "Ledger"}, "account": "111111111111", "is_conditional": false}, {"key": "Out", "file": "Ledger", "line": 1, "value": "b0ac0d081bc23feb282d8597", "region": "eu-west-1", "target": {"kind": "export", "name": "ledger-name"}, "account": "111111111111", "is_conditional": false}], "unnamed_exports": []}, "is_cdk": false, "resources": [{"type": "AWS::SSM::Parameter", "logical_id": "Setting", "is_retained": false}], "is_bootstrap": false, "has_nested_stacks": false}, "outputs": {"Out": ""}, "revision": "CREATE_COMPLETE 1798544138696000000 ", "detection": null, "qualifier": null, "export_names": {"Out": "ledger-name"}, "status_reason": ""}, {"id": "arn:aws:cloudformation:eu-west-1:111111111111:stack/Mode/ff267ce8-4acb-4de8-b462-f446d51a2cff", "name": "Mode", "nested": {}, "parent": null, "status": "CREATE_COMPLETE", "unread": null, "outline": {"hash": "0064358c54434ff1cc360227", "links": {"reads": [], "offers": [], "unnamed_exports": []}, "is_cdk": false, "resources": [{"type": "AWS::SSM::Parameter", "logical_id": "Setting", "is_retained": false}], "is_bootstrap": false, "has_nested_stacks": false}, "outputs": {}, "revision": "CREATE_COMPLETE 1798544137690000000 ", "detection": {"at": "2026-12-29T11:36:01Z", "checked": 1, "drifted": [{"kind": "AWS::SSM::Parameter", "is_deleted": false, "logical_id": "Setting", "differences": [{"path": ["Resources", "Setting", "Properties", "Value"], "type": null, "actual": "by hand", "nested": [], "expected": "safe"}]}], "problem": null, "resources": 1}, "qualifier": null, "export_names": {}, "status_reason": ""}, {"id": "arn:aws:cloudformation:eu-west-1:111111111111:stack/Search/e0f6c691-05d9-46f4-8bb9-a1a457d39819", "name": "Search", "nested": {}, "parent": null, "status": "CREATE_COMPLETE", "unread": null, "outline": {"hash": "208b66b6b089b3a85c98610c", "links": {"reads": [], "offers": [], "unnamed_exports": []}, "is_cdk": false, "resources": [{"type": "AWS::SSM::Parameter", "logical_id": "Setting", "is_retained": false}], "is_bootstrap": false, "has_nested_stacks": false}, "outputs": {}, "revision": "CREATE_COMPLETE 1798544162175000000 ", "detection": null, "qualifier": null, "export_names": {}, "status_reason": ""}], "exports": [{"name": "data-name", "stack_id": "arn:aws:cloudformation:eu-west-1:111111111111:stack/Data/401e4aa6-ad83-4c4c-b904-08df4440530c", "importers": []}, {"name": "ledger-name", "stack_id": "arn:aws:cloudformation:eu-west-1:111111111111:stack/Ledger/b1cdddec-8b5f-4576-b033-59a5075d2878", "importers": []}]}	\N	2026-12-29 11:36:02.854779+00	2026-12-29 11:36:02.854779+00
\.

COPY public.export_states (repo, file, stack, key, name, origin, live, live_reason) FROM stdin;
portal	cdk.out/Old.template.json	Old	Out	old-name	leftover	unknown	no [[account]] covers 222222222222/eu-west-1
shop	cdk.out/Data.template.json	Data	Out	data-name	manifest	unused	no deployed stack imports it
shop	cdk.out/Ledger.template.json	Ledger	Out	ledger-name	removed	lingering	Ledger still exports it in 111111111111/eu-west-1, and no deployed stack imports it
\.

COPY public.exports (repo, assembly, stack, file, line, stack_name, account, region, origin, evidence, name, key, stale, stale_reason, seq) FROM stdin;
shop	cdk.out	Data	cdk.out/Data.template.json	16	Data	111111111111	eu-west-1	manifest	{"line": 16, "above": ["  \\"Outputs\\": {", "    \\"Out\\": {", "      \\"Value\\": \\"v\\",", "      \\"Export\\": {"], "after": "", "below": ["      }", "    }", "  }", "}"], "before": "        \\"Name\\": ", "marked": "\\"data-name\\""}	data-name	Out	f	\N	1
shop	cdk.out	Ledger	cdk.out/Ledger.template.json	\N	Ledger	111111111111	eu-west-1	removed	\N	ledger-name	Out	t	stack Ledger was removed: the app no longer builds it, as of commit 3596aac700b2	2
portal	cdk.out	Old	cdk.out/Old.template.json	16	Old	\N	\N	leftover	{"line": 16, "above": [], "after": "", "below": [], "before": "        \\"Name\\": ", "marked": "\\"old-name\\""}	old-name	Out	t	cdk.out/Old.template.json is a leftover: the app's manifest no longer leads to it; the stack name Old is inferred from the file name; part of the app could not be read, and may have taken its place	1
\.

COPY public.finding_counts (at, critical, high, medium, low, unconfirmed) FROM stdin;
2026-12-29 11:35:53.274798+00	1	4	2	2	0
2026-12-29 11:35:54.286141+00	1	4	3	4	0
2026-12-29 11:35:55.20876+00	1	3	3	4	0
2026-12-29 11:35:55.2667+00	1	2	3	4	0
2026-12-29 11:35:55.315452+00	1	1	3	4	0
2026-12-29 11:35:55.340043+00	1	2	3	4	0
2026-12-29 11:35:55.361018+00	1	2	1	4	0
2026-12-29 11:35:59.380684+00	1	3	1	4	0
2026-12-29 11:36:00.310898+00	1	2	1	3	0
2026-12-29 11:36:00.805469+00	0	4	1	3	1
2026-12-29 11:36:01.143933+00	0	5	2	3	1
2026-12-29 11:36:02.440541+00	0	5	2	2	1
\.

COPY public.findings (id, repo, identity, fingerprint, source, rule, severity, gate, assembly, stack, file, line, export, account, region, live, message, help, evidence, rests_on, resource, resource_type, properties, construct, source_file, source_line, source_url, last_commit, owners, waiver, state, first_seen, last_seen, fixed_at, reopened_at) FROM stdin;
1	portal	013dad7358f331737bc6a927	013dad7358f331737bc6a927	assembly	leftover-template	low	none	cdk.out	Old	cdk.out/Old.template.json	\N	\N	\N	\N	\N	The app no longer builds Old: nothing in its manifest leads to this template	Delete the output directory and synthesize again. If the stack is still deployed, removing it from the code did not delete it.	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	{@acme/partners}	\N	open	2026-12-29 11:35:53.188544+00	\N	\N	\N
7	portal	cdcc98c366ce520ce5585d4a	cdcc98c366ce520ce5585d4a	assembly	open-port	high	none	cdk.out	Web	cdk.out/Web.template.json	26	\N	222222222222	eu-west-1	\N	`Desktop` (AWS::EC2::SecurityGroup) opens port 3389 (Remote Desktop) to the whole internet, `0.0.0.0/0`	Allow only your own address ranges or security groups, or reach the host through Session Manager.	{"line": 26, "above": ["          {", "            \\"IpProtocol\\": \\"tcp\\",", "            \\"FromPort\\": 3389,", "            \\"ToPort\\": 3389,"], "after": "", "below": ["          }", "        ]", "      }", "    },"], "before": "            \\"CidrIp\\": ", "marked": "\\"0.0.0.0/0\\""}	\N	Desktop	AWS::EC2::SecurityGroup	\N	\N	\N	\N	\N	\N	{@acme/partners}	\N	open	2026-12-29 11:35:53.188544+00	\N	\N	\N
4	portal	64a1bc950fbeb3b262a7d348	64a1bc950fbeb3b262a7d348	assembly	leftover-template	low	none	cdk.out	Gone	cdk.out/Gone.template.json	\N	\N	\N	\N	\N	The app no longer builds Gone: nothing in its manifest leads to this template	Delete the output directory and synthesize again. If the stack is still deployed, removing it from the code did not delete it.	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	{@acme/partners}	\N	fixed	2026-12-29 11:35:53.188544+00	2026-12-29 11:35:53.188544+00	2026-12-29 11:36:00.128786+00	\N
9	portal	f2c97c276968670c358cbef4	f2c97c276968670c358cbef4	references	stale-export	medium	none	cdk.out	Gone	cdk.out/Gone.template.json	16	gone-name	\N	\N	\N	No live stack exports `gone-name`. cdk.out/Gone.template.json is a leftover: the app's manifest no longer leads to it; the stack name Gone is inferred from the file name	Do not import this name. Move any importers to a live export, then delete the output directory and synthesize again.	{"line": 16, "above": [], "after": "", "below": [], "before": "        \\"Name\\": ", "marked": "\\"gone-name\\""}	\N	\N	\N	\N	\N	\N	\N	\N	\N	{@acme/partners}	\N	fixed	2026-12-29 11:35:53.258502+00	2026-12-29 11:35:53.258502+00	2026-12-29 11:36:00.285005+00	\N
6	portal	c094a2818dfdc9a811fb218c	c094a2818dfdc9a811fb218c	assembly	open-port	high	none	cdk.out	Web	cdk.out/Web.template.json	54	\N	222222222222	eu-west-1	\N	`Cache` (AWS::EC2::SecurityGroup) opens port 6379 (Redis) to the whole internet, `0.0.0.0/0`	Allow only your own address ranges or security groups, or reach the host through Session Manager.	{"line": 54, "above": ["          {", "            \\"IpProtocol\\": \\"tcp\\",", "            \\"FromPort\\": 6379,", "            \\"ToPort\\": 6379,"], "after": "", "below": ["          }", "        ]", "      }", "    }"], "before": "            \\"CidrIp\\": ", "marked": "\\"0.0.0.0/0\\""}	\N	Cache	AWS::EC2::SecurityGroup	\N	\N	\N	\N	\N	\N	{@acme/partners}	\N	open	2026-12-29 11:35:53.188544+00	\N	\N	2026-12-29 11:36:00.706563+00
5	portal	7c3acc936c72b6fba2882269	7c3acc936c72b6fba2882269	assembly	path-escape	critical	refuse	cdk.out	Jobs	cdk.out/Jobs.assets.json	6	\N	222222222222	eu-west-1	\N	The asset path `../code` resolves to /srv/fleet/portal/code, outside cdk.out	Synthesize into an empty directory, and keep everything that a deploy needs inside the assembly.	{"line": 6, "above": ["  \\"version\\": \\"55.0.0\\",", "  \\"files\\": {", "    \\"code\\": {", "      \\"source\\": {"], "after": ",", "below": ["        \\"packaging\\": \\"zip\\"", "      },", "      \\"destinations\\": {", "        \\"here\\": {"], "before": "        \\"path\\": ", "marked": "\\"../code\\""}	\N	\N	\N	\N	\N	\N	\N	\N	\N	{@acme/partners}	\N	unconfirmed	2026-12-29 11:35:53.188544+00	2026-12-29 11:36:00.128786+00	\N	\N
3	portal	430da295cf9a1d0dbabbc4b7	430da295cf9a1d0dbabbc4b7	assembly	open-port	high	none	cdk.out	Web	cdk.out/Web.template.json	12	\N	222222222222	eu-west-1	\N	`Ssh` (AWS::EC2::SecurityGroup) opens port 22 (SSH) to the whole internet, `0.0.0.0/0`	Allow only your own address ranges or security groups, or reach the host through Session Manager.	{"line": 12, "above": ["          {", "            \\"IpProtocol\\": \\"tcp\\",", "            \\"FromPort\\": 22,", "            \\"ToPort\\": 22,"], "after": "", "below": ["          }", "        ]", "      }", "    },"], "before": "            \\"CidrIp\\": ", "marked": "\\"0.0.0.0/0\\""}	\N	Ssh	AWS::EC2::SecurityGroup	\N	\N	\N	\N	\N	\N	{@acme/partners}	{"id": 1, "reason": "Only the VPN routes here", "created_by": "token:audits", "expires_at": "2999-01-01T00:00:00Z"}	open	2026-12-29 11:35:53.188544+00	\N	\N	\N
13	portal	250e9f3cad65413d0f6e8cd5	250e9f3cad65413d0f6e8cd5	assembly	assembly-file-unreadable	high	refuse	cdk.out	Jobs	cdk.out/Jobs.assets.json	2	\N	222222222222	eu-west-1	\N	The asset manifest cdk.out/Jobs.assets.json is malformed at line 2: EOF while parsing an object	Synthesize again, and check that the assembly was copied or committed whole.	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	{@acme/partners}	\N	open	2026-12-29 11:36:00.706563+00	\N	\N	\N
2	portal	01408046854ff1a8b5ad472a	01408046854ff1a8b5ad472a	assembly	open-port	high	none	cdk.out	Web	cdk.out/Web.template.json	40	\N	222222222222	eu-west-1	\N	`Database` (AWS::EC2::SecurityGroup) opens port 5432 (PostgreSQL) to the whole internet, `0.0.0.0/0`	Allow only your own address ranges or security groups, or reach the host through Session Manager.	{"line": 40, "above": ["          {", "            \\"IpProtocol\\": \\"tcp\\",", "            \\"FromPort\\": 5432,", "            \\"ToPort\\": 5432,"], "after": "", "below": ["          }", "        ]", "      }", "    },"], "before": "            \\"CidrIp\\": ", "marked": "\\"0.0.0.0/0\\""}	\N	Database	AWS::EC2::SecurityGroup	\N	\N	\N	\N	\N	\N	{@acme/partners}	\N	open	2026-12-29 11:35:53.188544+00	\N	\N	\N
10	shop	dd52cf51c0b938082c38d8a8	dd52cf51c0b938082c38d8a8	drift	stack-not-deployed	low	none	cdk.out	Mail	cdk.out/Mail.template.json	\N	\N	111111111111	eu-west-1	{"readers": [], "resources": [], "stack_name": "Mail", "differences": []}	The app builds Mail in 111111111111/eu-west-1, and no such stack is deployed	Deploy the stack, or remove it from the app if it is not meant to exist.	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	{retail}	\N	open	2026-12-29 11:35:54.236393+00	2026-12-29 11:36:02.890009+00	\N	\N
12	shop	f8f5144e65ea3dc8d263edc4	f8f5144e65ea3dc8d263edc4	drift	stack-not-deployed	low	none	cdk.out	Search	cdk.out/Search.template.json	\N	\N	111111111111	eu-west-1	{"readers": [], "resources": [], "stack_name": "Search", "differences": []}	The app builds Search in 111111111111/eu-west-1, and no such stack is deployed	Deploy the stack, or remove it from the app if it is not meant to exist.	\N	\N	\N	\N	\N	\N	\N	\N	\N	3596aac700b2c43ea94247536a2fc7125087593a	{retail}	\N	fixed	2026-12-29 11:35:54.236393+00	2026-12-29 11:36:01.60491+00	2026-12-29 11:36:02.350705+00	\N
14	shop	5ff1497a8a77a7fff17f3b1b	5ff1497a8a77a7fff17f3b1b	drift	resource-drift	high	none	cdk.out	Mode	cdk.out/Mode.template.json	\N	\N	111111111111	eu-west-1	{"readers": [], "resources": [], "stack_name": "Mode", "differences": [{"path": ["Resources", "Setting", "Properties", "Value"], "type": "AWS::SSM::Parameter", "actual": "by hand", "nested": [], "expected": "safe"}]}	`Setting` (AWS::SSM::Parameter) of Mode in 111111111111/eu-west-1 was changed outside CloudFormation: `Value`	Revert the change, or bring it into the code. Deploying the same template again does not revert it.	\N	\N	Setting	AWS::SSM::Parameter	{Value}	\N	\N	\N	\N	\N	{retail}	\N	open	2026-12-29 11:36:01.0914+00	2026-12-29 11:36:02.890009+00	\N	\N
15	shop	c1dc8c48a27850cfb868bf37	c1dc8c48a27850cfb868bf37	drift	stack-unclaimed	medium	none	\N	Ledger	Ledger	\N	\N	111111111111	eu-west-1	{"readers": [], "resources": [{"type": "AWS::SSM::Parameter", "logical_id": "Setting", "is_retained": false}], "stack_name": "Ledger", "differences": []}	Ledger is deployed in 111111111111/eu-west-1, and no app builds it. It was last built by Ledger in shop/cdk.out, at commit 5ae2a16eba5d	If it is still needed, put it back in an app or add its repository to the fleet. Otherwise retire it.	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	{retail}	\N	open	2026-12-29 11:36:01.0914+00	2026-12-29 11:36:02.890009+00	\N	\N
11	shop	f61bd479862c8cfe9bc2f618	f61bd479862c8cfe9bc2f618	drift	template-drift	medium	none	cdk.out	Api	cdk.out/Api.template.json	\N	\N	111111111111	eu-west-1	{"readers": [], "resources": [], "stack_name": "Api", "differences": [{"path": ["Resources", "Setting", "Properties", "Value"], "type": "AWS::SSM::Parameter", "actual": "old", "nested": [], "expected": "new"}]}	The deployed template of Api in 111111111111/eu-west-1 differs from the code in `Setting.Value`	Deploy the stack if the code is right. If the deployed template is, bring the change into the code first.	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	{retail}	\N	open	2026-12-29 11:35:54.236393+00	2026-12-29 11:36:02.890009+00	\N	\N
8	portal	14004f8747dd431a1170181b	14004f8747dd431a1170181b	references	stale-export	medium	none	cdk.out	Old	cdk.out/Old.template.json	16	old-name	\N	\N	\N	No live stack exports `old-name`. cdk.out/Old.template.json is a leftover: the app's manifest no longer leads to it; the stack name Old is inferred from the file name; part of the app could not be read, and may have taken its place	Do not import this name. Move any importers to a live export, then delete the output directory and synthesize again.	{"line": 16, "above": [], "after": "", "below": [], "before": "        \\"Name\\": ", "marked": "\\"old-name\\""}	\N	\N	\N	\N	\N	\N	\N	\N	\N	{@acme/partners}	{"id": 4, "reason": "Nothing reads these", "created_by": "token:audits", "expires_at": "2999-01-01T00:00:00Z"}	open	2026-12-29 11:35:53.258502+00	\N	\N	\N
\.

COPY public.hidden_parts (repo, kind, assembly, stack, name, file, account, detail, owners) FROM stdin;
\.

COPY public.imports (repo, assembly, stack, file, line, stack_name, account, region, origin, evidence, name, seq) FROM stdin;
shop	cdk.out	Abroad	cdk.out/Abroad.template.json	9	Abroad	111111111111	us-east-1	manifest	{"line": 9, "above": ["      \\"Properties\\": {", "        \\"Type\\": \\"String\\",", "        \\"Name\\": \\"/abroad\\",", "        \\"Value\\": {"], "after": "", "below": ["        }", "      }", "    }", "  }"], "before": "          \\"Fn::ImportValue\\": ", "marked": "\\"data-name\\""}	data-name	1
\.

COPY public.memories (repo, memory) FROM stdin;
shop	{"stacks": [[{"id": "Ledger", "file": "cdk.out/Ledger.template.json", "name": "Ledger", "repo": "shop", "commit": "3596aac700b2c43ea94247536a2fc7125087593a", "origin": "manifest", "owners": ["retail"], "region": "eu-west-1", "account": "111111111111", "assembly": "cdk.out", "last_commit": "5ae2a16eba5d770854523c5bf95d7e3829599a6b"}, [{"key": "Out", "file": "cdk.out/Ledger.template.json", "repo": "shop", "stack": "Ledger", "stale": true, "export": "ledger-name", "account": "111111111111", "assembly": "cdk.out", "stale_reason": "stack Ledger was removed: the app no longer builds it, as of commit 3596aac700b2"}]]], "exports": [{"key": "Out", "file": "cdk.out/Ledger.template.json", "line": null, "live": null, "name": "ledger-name", "repo": "shop", "stack": "Ledger", "stale": true, "origin": "removed", "region": "eu-west-1", "account": "111111111111", "assembly": "cdk.out", "stack_name": "Ledger", "stale_reason": "stack Ledger was removed: the app no longer builds it, as of commit 3596aac700b2"}]}
portal	{"stacks": [], "exports": []}
\.

COPY public.outputs (repo, assembly, stack, file, key, stale, stale_reason, export, account, seq) FROM stdin;
shop	cdk.out	Data	cdk.out/Data.template.json	Out	f	\N	data-name	111111111111	1
shop	cdk.out	Ledger	cdk.out/Ledger.template.json	Out	t	stack Ledger was removed: the app no longer builds it, as of commit 3596aac700b2	ledger-name	111111111111	2
portal	cdk.out	Old	cdk.out/Old.template.json	Out	t	cdk.out/Old.template.json is a leftover: the app's manifest no longer leads to it; the stack name Old is inferred from the file name; part of the app could not be read, and may have taken its place	old-name	\N	1
\.

COPY public.removed (repo, assembly, file, id, name, account, region, origin, owners, commit, last_commit, seq) FROM stdin;
shop	cdk.out	cdk.out/Ledger.template.json	Ledger	Ledger	111111111111	eu-west-1	manifest	{retail}	3596aac700b2c43ea94247536a2fc7125087593a	5ae2a16eba5d770854523c5bf95d7e3829599a6b	1
\.

COPY public.repositories (name, location, scanned_location, team, pushed_for, pushed_by, commit, previous_commit, inputs, digest, scanned_at, previous_scan_at, has_own_rules, failure, assemblies, stacks, stale_exports, unchecked, unconfirmed, critical, high, medium, low, waived, owners, accounts) FROM stdin;
portal	/srv/fleet/portal	/srv/fleet/portal	partners	\N	\N	\N	\N	\N	d686a00f8f807bb471b9578a32c557448ca236d777150307cdf9c818b3729e70	2026-12-29 11:36:00.706563+00	2026-12-29 11:36:00.128786+00	t	\N	1	2	1	2	1	0	4	0	1	2	{@acme/partners,partners}	{222222222222}
aws:111111111111/eu-west-1	aws:111111111111/eu-west-1	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	f	\N	0	0	0	0	0	0	0	0	0	0	{}	{111111111111}
shop	file:///srv/fleet/shop	file:///srv/fleet/shop	retail	\N	\N	3596aac700b2c43ea94247536a2fc7125087593a	5ae2a16eba5d770854523c5bf95d7e3829599a6b	416a09c1a1395b1082b62af65607d9c1	4e7ae1f2e6d16116a0b9081c0e58d71ae6b535648761a9c68b613ee13fa0d256	2026-12-29 11:36:00.785723+00	2026-12-29 11:36:00.220577+00	t	\N	1	6	1	1	0	0	1	2	1	0	{retail}	{111111111111}
\.

COPY public.resources (repo, assembly, stack, file, logical_id, type, account, region, seq) FROM stdin;
shop	cdk.out	Abroad	cdk.out/Abroad.template.json	Setting	AWS::SSM::Parameter	111111111111	us-east-1	1
shop	cdk.out	Api	cdk.out/Api.template.json	Setting	AWS::SSM::Parameter	111111111111	eu-west-1	2
shop	cdk.out	Data	cdk.out/Data.template.json	Setting	AWS::SSM::Parameter	111111111111	eu-west-1	3
shop	cdk.out	Mail	cdk.out/Mail.template.json	Setting	AWS::SSM::Parameter	111111111111	eu-west-1	4
shop	cdk.out	Mode	cdk.out/Mode.template.json	Setting	AWS::SSM::Parameter	111111111111	eu-west-1	5
shop	cdk.out	Search	cdk.out/Search.template.json	Setting	AWS::SSM::Parameter	111111111111	eu-west-1	6
portal	cdk.out	Jobs	cdk.out/Jobs.template.json	Queue	AWS::SQS::Queue	222222222222	eu-west-1	1
portal	cdk.out	Web	cdk.out/Web.template.json	Cache	AWS::EC2::SecurityGroup	222222222222	eu-west-1	2
portal	cdk.out	Web	cdk.out/Web.template.json	Database	AWS::EC2::SecurityGroup	222222222222	eu-west-1	3
portal	cdk.out	Web	cdk.out/Web.template.json	Desktop	AWS::EC2::SecurityGroup	222222222222	eu-west-1	4
portal	cdk.out	Web	cdk.out/Web.template.json	Ssh	AWS::EC2::SecurityGroup	222222222222	eu-west-1	5
\.

COPY public.scan_progress (repo, starts, activity) FROM stdin;
\.

COPY public.scans (id, repo, started_at, finished_at, outcome, commit, failure, repeats) FROM stdin;
1	portal	2026-12-29 11:35:52.547383+00	2026-12-29 11:35:53.188544+00	changed	\N	\N	1
2	shop	2026-12-29 11:35:52.749127+00	2026-12-29 11:35:53.227123+00	changed	5ae2a16eba5d770854523c5bf95d7e3829599a6b	\N	1
3	portal	2026-12-29 11:35:59.587474+00	2026-12-29 11:36:00.128786+00	changed	\N	\N	1
4	shop	2026-12-29 11:35:59.726683+00	2026-12-29 11:36:00.220577+00	changed	3596aac700b2c43ea94247536a2fc7125087593a	\N	1
5	portal	2026-12-29 11:36:00.546939+00	2026-12-29 11:36:00.706563+00	changed	\N	\N	1
6	shop	2026-12-29 11:36:00.698654+00	2026-12-29 11:36:00.785723+00	skipped	3596aac700b2c43ea94247536a2fc7125087593a	\N	1
\.

COPY public.sessions (hash, owner, expires_at) FROM stdin;
\.

COPY public.setup_links (hash, expires_at) FROM stdin;
\.

COPY public.shares (repo, counts) FROM stdin;
portal	{"(rule,assembly-file-unreadable,high,1,1)","(rule,leftover-template,low,1,1)","(rule,open-port,high,3,1)","(owner,@acme/partners,high,4,1)","(owner,@acme/partners,low,1,1)","(owner,@acme/partners,unconfirmed,1,1)","(owner,@acme/partners,waived,2,1)","(owner,@acme/partners,unchecked,2,1)","(owner,partners,unchecked,2,1)","(fleet,repositories,\\"\\",1,1)","(fleet,assemblies,\\"\\",1,1)","(fleet,stacks,\\"\\",2,1)","(fleet,stale_exports,\\"\\",1,1)","(fleet,unchecked,\\"\\",2,1)","(fleet,high,\\"\\",4,1)","(fleet,low,\\"\\",1,1)","(fleet,unconfirmed,\\"\\",1,1)","(fleet,waived,\\"\\",2,1)","(assemblies.cdk_version,\\"\\",\\"\\",1,1)","(cells.state,unknown,\\"\\",2,1)"}
shop	{"(rule,resource-drift,high,1,1)","(rule,stack-not-deployed,low,1,1)","(rule,stack-unclaimed,medium,1,1)","(rule,template-drift,medium,1,1)","(owner,retail,high,1,1)","(owner,retail,low,1,1)","(owner,retail,medium,2,1)","(owner,retail,unchecked,1,1)","(fleet,repositories,\\"\\",1,1)","(fleet,assemblies,\\"\\",1,1)","(fleet,stacks,\\"\\",6,1)","(fleet,stale_exports,\\"\\",1,1)","(fleet,unchecked,\\"\\",1,1)","(fleet,high,\\"\\",1,1)","(fleet,medium,\\"\\",2,1)","(fleet,low,\\"\\",1,1)","(assemblies.cdk_version,\\"\\",\\"\\",1,1)","(cells.state,behind,\\"\\",1,1)","(cells.state,drifted,\\"\\",1,1)","(cells.state,in-sync,\\"\\",2,1)","(cells.state,missing,\\"\\",1,1)","(cells.state,unclaimed,\\"\\",1,1)","(cells.state,unknown,\\"\\",1,1)"}
\.

COPY public.sign_in_attempts (name, address, at) FROM stdin;
\.

COPY public.sources (name, spec, origin, queued_at) FROM stdin;
shop	{"app": [], "tag": null, "url": "file:///srv/fleet/shop", "mode": "auto", "name": "shop", "path": null, "team": "retail", "branch": null, "commit": null, "exclude": [], "accounts": null, "submodules": null, "source_link": null}	config	2026-12-29 11:36:00.5432+00
portal	{"app": [], "tag": null, "url": null, "mode": "auto", "name": "portal", "path": "/srv/fleet/portal", "team": "partners", "branch": null, "commit": null, "exclude": [], "accounts": ["222222222222"], "submodules": null, "source_link": null}	config	2026-12-29 11:36:00.5432+00
\.

COPY public.stacks (repo, assembly, file, id, name, account, region, origin, owners, declared, seq) FROM stdin;
shop	cdk.out	cdk.out/Abroad.template.json	Abroad	Abroad	111111111111	us-east-1	manifest	{retail}	{"links": {"reads": [{"key": null, "file": "cdk.out/Abroad.template.json", "line": 9, "value": null, "region": "us-east-1", "target": {"kind": "export", "name": "data-name"}, "account": "111111111111", "is_conditional": false}], "offers": [], "unnamed_exports": []}, "stage": null, "revision": "acb258395583ed2e0a5941d5", "bootstrap": null, "templates": [{"hash": "9bdcfcf2d8d5543b25739b0f", "children": {}}], "is_lagging": false}	1
shop	cdk.out	cdk.out/Api.template.json	Api	Api	111111111111	eu-west-1	manifest	{retail}	{"links": {"reads": [], "offers": [], "unnamed_exports": []}, "stage": null, "revision": "453bd42830d927f99a29020f", "bootstrap": null, "templates": [{"hash": "749a2c89f07a8b01eec24320", "children": {}}], "is_lagging": false}	2
shop	cdk.out	cdk.out/Data.template.json	Data	Data	111111111111	eu-west-1	manifest	{retail}	{"links": {"reads": [], "offers": [{"key": "Out", "file": "cdk.out/Data.template.json", "line": 13, "value": "b0ac0d081bc23feb282d8597", "region": "eu-west-1", "target": {"key": "Out", "kind": "output", "stack": "Data"}, "account": "111111111111", "is_conditional": false}, {"key": "Out", "file": "cdk.out/Data.template.json", "line": 13, "value": "b0ac0d081bc23feb282d8597", "region": "eu-west-1", "target": {"kind": "export", "name": "data-name"}, "account": "111111111111", "is_conditional": false}], "unnamed_exports": []}, "stage": null, "revision": "3e9aae5b28dfe70b1f2288e8", "bootstrap": null, "templates": [{"hash": "5a155d776383fb78c6fc56cf", "children": {}}], "is_lagging": false}	3
shop	cdk.out	cdk.out/Mail.template.json	Mail	Mail	111111111111	eu-west-1	manifest	{retail}	{"links": {"reads": [], "offers": [], "unnamed_exports": []}, "stage": null, "revision": "16c8abe36ad54e50e3afa6b0", "bootstrap": null, "templates": [{"hash": "1eeab1614230dffbe5d6bd75", "children": {}}], "is_lagging": false}	4
shop	cdk.out	cdk.out/Mode.template.json	Mode	Mode	111111111111	eu-west-1	manifest	{retail}	{"links": {"reads": [], "offers": [], "unnamed_exports": []}, "stage": null, "revision": "0f61473331429a213b88a165", "bootstrap": null, "templates": [{"hash": "02e2399316b9445edc75c4bc", "children": {}}], "is_lagging": false}	5
shop	cdk.out	cdk.out/Search.template.json	Search	Search	111111111111	eu-west-1	manifest	{retail}	{"links": {"reads": [], "offers": [], "unnamed_exports": []}, "stage": null, "revision": "27095fe22204ef33415d6824", "bootstrap": null, "templates": [{"hash": "208b66b6b089b3a85c98610c", "children": {}}], "is_lagging": false}	6
portal	cdk.out	cdk.out/Jobs.template.json	Jobs	Jobs	222222222222	eu-west-1	manifest	{@acme/partners}	{"links": {"reads": [], "offers": [], "unnamed_exports": []}, "stage": null, "revision": "b721a017746ae10f2ee0e063", "bootstrap": null, "templates": [{"hash": "2bb003e7d4ff2817535b89c0", "children": {}}], "is_lagging": false}	1
portal	cdk.out	cdk.out/Web.template.json	Web	Web	222222222222	eu-west-1	manifest	{@acme/partners}	{"links": {"reads": [], "offers": [], "unnamed_exports": []}, "stage": null, "revision": "5b101ea442cf15cd71c6bd2f", "bootstrap": null, "templates": [{"hash": "6a94385158668a84cbe16985", "children": {}}], "is_lagging": false}	2
\.

COPY public.suppressions (repo, assembly, stack, file, line, account, region, resource, construct, tool, rule, reason, seq) FROM stdin;
portal	cdk.out	Jobs	cdk.out/Jobs.template.json	8	222222222222	eu-west-1	Queue	\N	cdk-nag	AwsSolutions-SQS3	It is the dead-letter queue	1
\.

COPY public.syntheses (repo, assembly, commit, last_whole, failure, log, versions, logged_at) FROM stdin;
shop	cdk.out	3596aac700b2c43ea94247536a2fc7125087593a	3596aac700b2c43ea94247536a2fc7125087593a	\N	[.] $ cp -R site-packages/. "$CDK_OUTDIR"\n\n	{}	2026-12-29 11:36:00.220577+00
\.

COPY public.tallies (kind, name, part, amount, repos) FROM stdin;
fleet	repositories		2	2
assemblies.cdk_version			2	2
fleet	assemblies		2	2
cells.state	behind		1	1
cells.state	unknown		3	2
owner	retail	unchecked	1	1
rule	template-drift	medium	1	1
rule	leftover-template	low	1	1
owner	@acme/partners	low	1	1
fleet	stacks		8	2
fleet	stale_exports		2	2
fleet	waived		2	1
owner	@acme/partners	waived	2	1
fleet	unconfirmed		1	1
fleet	unchecked		3	2
rule	assembly-file-unreadable	high	1	1
owner	@acme/partners	high	4	1
owner	@acme/partners	unchecked	2	1
rule	open-port	high	3	1
owner	@acme/partners	unconfirmed	1	1
owner	partners	unchecked	2	1
cells.state	drifted		1	1
fleet	high		5	2
fleet	medium		2	1
cells.state	unclaimed		1	1
rule	resource-drift	high	1	1
rule	stack-unclaimed	medium	1	1
owner	retail	high	1	1
owner	retail	medium	2	1
fleet	low		2	2
owner	retail	low	1	1
cells.state	missing		1	1
rule	stack-not-deployed	low	1	1
cells.state	in-sync		2	1
\.

COPY public.templates (hash, body, added_at) FROM stdin;
2bb003e7d4ff2817535b89c0	{\n  "Resources": {\n    "Queue": {\n      "Type": "AWS::SQS::Queue",\n      "Metadata": {\n        "cdk_nag": {\n          "rules_to_suppress": [\n            {\n              "id": "AwsSolutions-SQS3",\n              "reason": "It is the dead-letter queue"\n            }\n          ]\n        }\n      }\n    }\n  }\n}\n	2026-12-29 11:35:53.188544+00
6a94385158668a84cbe16985	{\n  "Resources": {\n    "Ssh": {\n      "Type": "AWS::EC2::SecurityGroup",\n      "Properties": {\n        "GroupDescription": "Open",\n        "SecurityGroupIngress": [\n          {\n            "IpProtocol": "tcp",\n            "FromPort": 22,\n            "ToPort": 22,\n            "CidrIp": "0.0.0.0/0"\n          }\n        ]\n      }\n    },\n    "Desktop": {\n      "Type": "AWS::EC2::SecurityGroup",\n      "Properties": {\n        "GroupDescription": "Open",\n        "SecurityGroupIngress": [\n          {\n            "IpProtocol": "tcp",\n            "FromPort": 3389,\n            "ToPort": 3389,\n            "CidrIp": "0.0.0.0/0"\n          }\n        ]\n      }\n    },\n    "Database": {\n      "Type": "AWS::EC2::SecurityGroup",\n      "Properties": {\n        "GroupDescription": "Open",\n        "SecurityGroupIngress": [\n          {\n            "IpProtocol": "tcp",\n            "FromPort": 5432,\n            "ToPort": 5432,\n            "CidrIp": "0.0.0.0/0"\n          }\n        ]\n      }\n    },\n    "Cache": {\n      "Type": "AWS::EC2::SecurityGroup",\n      "Properties": {\n        "GroupDescription": "Open",\n        "SecurityGroupIngress": [\n          {\n            "IpProtocol": "tcp",\n            "FromPort": 6379,\n            "ToPort": 6379,\n            "CidrIp": "0.0.0.0/0"\n          }\n        ]\n      }\n    }\n  }\n}\n	2026-12-29 11:35:53.188544+00
02e2399316b9445edc75c4bc	{\n  "Resources": {\n    "Setting": {\n      "Type": "AWS::SSM::Parameter",\n      "Properties": {\n        "Type": "String",\n        "Name": "/mode",\n        "Value": "safe"\n      }\n    }\n  }\n}\n	2026-12-29 11:35:53.227123+00
1eeab1614230dffbe5d6bd75	{\n  "Resources": {\n    "Setting": {\n      "Type": "AWS::SSM::Parameter",\n      "Properties": {\n        "Type": "String",\n        "Name": "/mail",\n        "Value": "approved"\n      }\n    }\n  }\n}\n	2026-12-29 11:35:53.227123+00
208b66b6b089b3a85c98610c	{\n  "Resources": {\n    "Setting": {\n      "Type": "AWS::SSM::Parameter",\n      "Properties": {\n        "Type": "String",\n        "Name": "/search",\n        "Value": "deployed"\n      }\n    }\n  }\n}\n	2026-12-29 11:35:53.227123+00
5a155d776383fb78c6fc56cf	{\n  "Resources": {\n    "Setting": {\n      "Type": "AWS::SSM::Parameter",\n      "Properties": {\n        "Type": "String",\n        "Name": "/data",\n        "Value": "same"\n      }\n    }\n  },\n  "Outputs": {\n    "Out": {\n      "Value": "v",\n      "Export": {\n        "Name": "data-name"\n      }\n    }\n  }\n}\n	2026-12-29 11:35:53.227123+00
69468fbb799d01553eee21a4	{\n  "Resources": {\n    "Setting": {\n      "Type": "AWS::SSM::Parameter",\n      "Properties": {\n        "Type": "String",\n        "Name": "/ledger",\n        "Value": "old"\n      }\n    }\n  },\n  "Outputs": {\n    "Out": {\n      "Value": "v",\n      "Export": {\n        "Name": "ledger-name"\n      }\n    }\n  }\n}\n	2026-12-29 11:35:53.227123+00
749a2c89f07a8b01eec24320	{\n  "Resources": {\n    "Setting": {\n      "Type": "AWS::SSM::Parameter",\n      "Properties": {\n        "Type": "String",\n        "Name": "/api",\n        "Value": "new"\n      }\n    }\n  }\n}\n	2026-12-29 11:35:53.227123+00
9bdcfcf2d8d5543b25739b0f	{\n  "Resources": {\n    "Setting": {\n      "Type": "AWS::SSM::Parameter",\n      "Properties": {\n        "Type": "String",\n        "Name": "/abroad",\n        "Value": {\n          "Fn::ImportValue": "data-name"\n        }\n      }\n    }\n  }\n}\n	2026-12-29 11:35:53.227123+00
0064358c54434ff1cc360227	{"Resources": {"Setting": {"Type": "AWS::SSM::Parameter", "Properties": {"Type": "String", "Name": "/mode", "Value": "safe"}}}}	2026-12-29 11:35:54.151097+00
1250168bd5b06b0f03c6ee0e	{"Resources": {"Setting": {"Type": "AWS::SSM::Parameter", "Properties": {"Type": "String", "Name": "/ledger", "Value": "old"}}}, "Outputs": {"Out": {"Value": "v", "Export": {"Name": "ledger-name"}}}}	2026-12-29 11:35:54.151097+00
1a2109e46aa9685404f7d1b4	{"Resources": {"Setting": {"Type": "AWS::SSM::Parameter", "Properties": {"Type": "String", "Name": "/data", "Value": "same"}}}, "Outputs": {"Out": {"Value": "v", "Export": {"Name": "data-name"}}}}	2026-12-29 11:35:54.151097+00
844a1b5dd85702560f2ec0d3	{"Parameters": {"Qualifier": {"Type": "String", "Default": "hnb659fds"}}, "Resources": {"StagingBucket": {"Type": "AWS::S3::Bucket", "Properties": {"BucketName": "cdk-hnb659fds-assets-111111111111-eu-west-1"}}, "CdkBootstrapVersion": {"Type": "AWS::SSM::Parameter", "Properties": {"Type": "String", "Name": "/cdk-bootstrap/hnb659fds/version", "Value": "30"}}}, "Outputs": {"BootstrapVersion": {"Value": "30"}, "BucketName": {"Value": "cdk-hnb659fds-assets-111111111111-eu-west-1"}}}	2026-12-29 11:35:54.151097+00
a575c79780355fc020833962	{"Resources": {"Setting": {"Type": "AWS::SSM::Parameter", "Properties": {"Type": "String", "Name": "/api", "Value": "old"}}}}	2026-12-29 11:35:54.151097+00
27871cd8d3ac2adbba84e603	{\n  "Resources": {\n    "Ssh": {\n      "Type": "AWS::EC2::SecurityGroup",\n      "Properties": {\n        "GroupDescription": "Open",\n        "SecurityGroupIngress": [\n          {\n            "IpProtocol": "tcp",\n            "FromPort": 22,\n            "ToPort": 22,\n            "CidrIp": "0.0.0.0/0"\n          }\n        ]\n      }\n    },\n    "Desktop": {\n      "Type": "AWS::EC2::SecurityGroup",\n      "Properties": {\n        "GroupDescription": "Open",\n        "SecurityGroupIngress": [\n          {\n            "IpProtocol": "tcp",\n            "FromPort": 3389,\n            "ToPort": 3389,\n            "CidrIp": "0.0.0.0/0"\n          }\n        ]\n      }\n    },\n    "Database": {\n      "Type": "AWS::EC2::SecurityGroup",\n      "Properties": {\n        "GroupDescription": "Open",\n        "SecurityGroupIngress": [\n          {\n            "IpProtocol": "tcp",\n            "FromPort": 5432,\n            "ToPort": 5432,\n            "CidrIp": "0.0.0.0/0"\n          }\n        ]\n      }\n    }\n  }\n}\n	2026-12-29 11:36:00.128786+00
\.

COPY public.timers (label, at) FROM stdin;
retention	2026-12-29 11:35:53.284009+00
drift	2026-12-29 11:36:01.150563+00
\.

COPY public.tokens (name, hash, role, only_push, owner, created_at, expires_at) FROM stdin;
reader	355253057e3766c169b9f935b73afecaac90117727ff66738305521221516d53	viewer	f	\N	2026-12-29 11:35:49.115231+00	2999-01-01 00:00:00+00
audits	a670d506a37f07a0b1ea29b9e0b1789b871e9c0cf965ad1decee6f2c5e472586	auditor	f	audrey	2026-12-29 11:35:49.670227+00	2999-01-01 00:00:00+00
deploys	e28d37bfa7d80b6d8c2fa0a87fedf59cf9103201020872831901a41f6870e0fa	deployer	f	dana	2026-12-29 11:35:50.055939+00	2999-01-01 00:00:00+00
admin	985b6a8d836edd33e07a93d6202b73676c66dd553c0ab38ece95c59aefb530ba	admin	f	ada	2026-12-29 11:35:50.544859+00	2999-01-01 00:00:00+00
agent	8ac8fd1e470eae8d662522b2e2e28cd697c7d3a691999098cbcb4e83cfd4f675	viewer	t	\N	2026-12-29 11:35:51.094565+00	2999-01-01 00:00:00+00
\.

COPY public.unchecked (repo, path, reason, seq) FROM stdin;
portal	cdk.out	cdk.out/Jobs.assets.json is malformed at line 2: EOF while parsing an object	1
portal	cdk.out	Jobs, Web cannot be compared with AWS: no [[account]] covers 222222222222/eu-west-1	-2147483648
shop	cdk.out	Abroad cannot be compared with AWS: no [[account]] covers 111111111111/us-east-1	-2147483647
\.

COPY public.unjudged_names (repo, name) FROM stdin;
\.

COPY public.users (name, role, password_hash, subject, created_at) FROM stdin;
vera	viewer	$argon2id$v=19$m=19456,t=2,p=1$U+krD3Ajdt2dmmN/f1Hkdg$e4/0bNHtgKt0Q8cNZyEVSbG1+Z1NhogdzWxnO3dcCEY	\N	2026-12-29 11:35:45.544667+00
audrey	auditor	$argon2id$v=19$m=19456,t=2,p=1$+s/LnGlsftGbFc4xJ91pfg$axL2MaDPRTQULO4/T30V/2miF7nkOjLYl86wqYsEqdg	\N	2026-12-29 11:35:47.368535+00
dana	deployer	$argon2id$v=19$m=19456,t=2,p=1$6BQsbj0uwO73y0qasIsjGg$kCjdoWTDVG3/cx9JqCFTuMyREOnO7KljN7Efza5v0jo	\N	2026-12-29 11:35:48.044026+00
ada	admin	$argon2id$v=19$m=19456,t=2,p=1$roKhu5VD2gdmilE9LJG5ag$1hPOj8enH85ndnFtWVV7WykgjrvGbiB5ikTRB6Fy3Dc	\N	2026-12-29 11:35:48.650819+00
\.

COPY public.waivers (id, fingerprint, rule, repo, resource_type, properties, reason, created_by, created_at, expires_at, state, ended_at) FROM stdin;
3	01408046854ff1a8b5ad472a	open-port	portal	\N	\N	Granted by mistake	token:audits	2026-12-29 11:35:55.282422+00	2027-03-29 11:35:55.2823+00	revoked	2026-12-29 11:35:55.323611+00
2	cdcc98c366ce520ce5585d4a	open-port	portal	\N	\N	Until the migration	token:audits	2026-12-29 11:35:55.226877+00	2026-12-29 11:35:58.226778+00	expired	2026-12-29 11:35:58.226778+00
1	430da295cf9a1d0dbabbc4b7	open-port	portal	\N	\N	Only the VPN routes here	token:audits	2026-12-29 11:35:55.15533+00	2999-01-01 00:00:00+00	active	\N
4	\N	stale-export	port*	\N	\N	Nothing reads these	token:audits	2026-12-29 11:35:55.348845+00	2999-01-01 00:00:00+00	active	\N
\.

SELECT pg_catalog.setval('graphile_worker.job_queues_id_seq', 2, true);

SELECT pg_catalog.setval('graphile_worker.jobs_id_seq1', 4, true);

SELECT pg_catalog.setval('graphile_worker.tasks_id_seq', 5, true);

SELECT pg_catalog.setval('public.audit_log_id_seq', 32, true);

SELECT pg_catalog.setval('public.cell_events_id_seq', 12, true);

SELECT pg_catalog.setval('public.changes_id_seq', 38, true);

SELECT pg_catalog.setval('public.deploy_events_id_seq', 17, true);

SELECT pg_catalog.setval('public.deploys_id_seq', 2, true);

SELECT pg_catalog.setval('public.findings_id_seq', 15, true);

SELECT pg_catalog.setval('public.scans_id_seq', 6, true);

SELECT pg_catalog.setval('public.waivers_id_seq', 4, true);

ALTER TABLE ONLY graphile_worker._private_job_retirements
    ADD CONSTRAINT _private_job_retirements_pkey PRIMARY KEY (id);

ALTER TABLE ONLY graphile_worker._private_workers
    ADD CONSTRAINT _private_workers_pkey PRIMARY KEY (id);

ALTER TABLE ONLY graphile_worker._private_job_queues
    ADD CONSTRAINT job_queues_pkey1 PRIMARY KEY (id);

ALTER TABLE ONLY graphile_worker._private_job_queues
    ADD CONSTRAINT job_queues_queue_name_key UNIQUE (queue_name);

ALTER TABLE ONLY graphile_worker._private_jobs
    ADD CONSTRAINT jobs_key_key1 UNIQUE (key);

ALTER TABLE ONLY graphile_worker._private_jobs
    ADD CONSTRAINT jobs_pkey1 PRIMARY KEY (id);

ALTER TABLE ONLY graphile_worker._private_known_crontabs
    ADD CONSTRAINT known_crontabs_pkey PRIMARY KEY (identifier);

ALTER TABLE ONLY graphile_worker.migrations
    ADD CONSTRAINT migrations_pkey PRIMARY KEY (id);

ALTER TABLE ONLY graphile_worker._private_tasks
    ADD CONSTRAINT tasks_identifier_key UNIQUE (identifier);

ALTER TABLE ONLY graphile_worker._private_tasks
    ADD CONSTRAINT tasks_pkey PRIMARY KEY (id);

ALTER TABLE ONLY public._sqlx_migrations
    ADD CONSTRAINT _sqlx_migrations_pkey PRIMARY KEY (version);

ALTER TABLE ONLY public.announced
    ADD CONSTRAINT announced_pkey PRIMARY KEY (is_only);

ALTER TABLE ONLY public.assemblies
    ADD CONSTRAINT assemblies_pkey PRIMARY KEY (repo, seq);

ALTER TABLE ONLY public.audit_log
    ADD CONSTRAINT audit_log_pkey PRIMARY KEY (id);

ALTER TABLE ONLY public.blind_spots
    ADD CONSTRAINT blind_spots_pkey PRIMARY KEY (repo, seq);

ALTER TABLE ONLY public.cell_events
    ADD CONSTRAINT cell_events_pkey PRIMARY KEY (id);

ALTER TABLE ONLY public.cells
    ADD CONSTRAINT cells_pkey PRIMARY KEY (key);

ALTER TABLE ONLY public.changes
    ADD CONSTRAINT changes_pkey PRIMARY KEY (id);

ALTER TABLE ONLY public.comparisons
    ADD CONSTRAINT comparisons_pkey PRIMARY KEY (code, deployed, method);

ALTER TABLE ONLY public.deploy_approvals
    ADD CONSTRAINT deploy_approvals_pkey PRIMARY KEY (deploy, basis, person);

ALTER TABLE ONLY public.deploy_consents
    ADD CONSTRAINT deploy_consents_pkey PRIMARY KEY (deploy, concern);

ALTER TABLE ONLY public.deploy_events
    ADD CONSTRAINT deploy_events_deploy_aws_id_key UNIQUE (deploy, aws_id);

ALTER TABLE ONLY public.deploy_events
    ADD CONSTRAINT deploy_events_pkey PRIMARY KEY (id);

ALTER TABLE ONLY public.deploy_freeze
    ADD CONSTRAINT deploy_freeze_pkey PRIMARY KEY (is_on);

ALTER TABLE ONLY public.deploys
    ADD CONSTRAINT deploys_pkey PRIMARY KEY (id);

ALTER TABLE ONLY public.edges
    ADD CONSTRAINT edges_pkey PRIMARY KEY (seq);

ALTER TABLE ONLY public.environments
    ADD CONSTRAINT environments_pkey PRIMARY KEY (holder);

ALTER TABLE ONLY public.exports
    ADD CONSTRAINT exports_pkey PRIMARY KEY (repo, seq);

ALTER TABLE ONLY public.finding_counts
    ADD CONSTRAINT finding_counts_pkey PRIMARY KEY (at);

ALTER TABLE ONLY public.findings
    ADD CONSTRAINT findings_fingerprint_key UNIQUE (fingerprint);

ALTER TABLE ONLY public.findings
    ADD CONSTRAINT findings_pkey PRIMARY KEY (id);

ALTER TABLE ONLY public.findings
    ADD CONSTRAINT findings_repo_identity_key UNIQUE (repo, identity);

ALTER TABLE ONLY public.imports
    ADD CONSTRAINT imports_pkey PRIMARY KEY (repo, seq);

ALTER TABLE ONLY public.memories
    ADD CONSTRAINT memories_pkey PRIMARY KEY (repo);

ALTER TABLE ONLY public.outputs
    ADD CONSTRAINT outputs_pkey PRIMARY KEY (repo, seq);

ALTER TABLE ONLY public.removed
    ADD CONSTRAINT removed_pkey PRIMARY KEY (repo, seq);

ALTER TABLE ONLY public.repositories
    ADD CONSTRAINT repositories_pkey PRIMARY KEY (name);

ALTER TABLE ONLY public.resources
    ADD CONSTRAINT resources_pkey PRIMARY KEY (repo, seq);

ALTER TABLE ONLY public.scan_progress
    ADD CONSTRAINT scan_progress_pkey PRIMARY KEY (repo);

ALTER TABLE ONLY public.scans
    ADD CONSTRAINT scans_pkey PRIMARY KEY (id);

ALTER TABLE ONLY public.sessions
    ADD CONSTRAINT sessions_pkey PRIMARY KEY (hash);

ALTER TABLE ONLY public.setup_links
    ADD CONSTRAINT setup_links_pkey PRIMARY KEY (hash);

ALTER TABLE ONLY public.sources
    ADD CONSTRAINT sources_pkey PRIMARY KEY (name);

ALTER TABLE ONLY public.stacks
    ADD CONSTRAINT stacks_pkey PRIMARY KEY (repo, seq);

ALTER TABLE ONLY public.suppressions
    ADD CONSTRAINT suppressions_pkey PRIMARY KEY (repo, seq);

ALTER TABLE ONLY public.syntheses
    ADD CONSTRAINT syntheses_pkey PRIMARY KEY (repo, assembly);

ALTER TABLE ONLY public.templates
    ADD CONSTRAINT templates_pkey PRIMARY KEY (hash);

ALTER TABLE ONLY public.timers
    ADD CONSTRAINT timers_pkey PRIMARY KEY (label);

ALTER TABLE ONLY public.tokens
    ADD CONSTRAINT tokens_hash_key UNIQUE (hash);

ALTER TABLE ONLY public.tokens
    ADD CONSTRAINT tokens_pkey PRIMARY KEY (name);

ALTER TABLE ONLY public.unchecked
    ADD CONSTRAINT unchecked_pkey PRIMARY KEY (repo, seq);

ALTER TABLE ONLY public.users
    ADD CONSTRAINT users_pkey PRIMARY KEY (name);

ALTER TABLE ONLY public.users
    ADD CONSTRAINT users_subject_key UNIQUE (subject);

ALTER TABLE ONLY public.waivers
    ADD CONSTRAINT waivers_pkey PRIMARY KEY (id);

CREATE INDEX _private_workers_last_heartbeat_at_idx ON graphile_worker._private_workers USING btree (last_heartbeat_at);

CREATE INDEX jobs_main_index ON graphile_worker._private_jobs USING btree (priority, run_at) INCLUDE (id, task_id, job_queue_id) WHERE (is_available = true);

CREATE INDEX jobs_no_queue_index ON graphile_worker._private_jobs USING btree (priority, run_at) INCLUDE (id, task_id) WHERE ((is_available = true) AND (job_queue_id IS NULL));

CREATE INDEX assemblies_owners_idx ON public.assemblies USING gin (owners) WITH (fastupdate=off);

CREATE INDEX cell_events_cell_id_idx ON public.cell_events USING btree (cell, id);

CREATE INDEX cells_account_idx ON public.cells USING btree (account);

CREATE INDEX cells_rank_repo_key_idx ON public.cells USING btree (rank, repo, key);

CREATE INDEX cells_rank_repo_label_row_idx ON public.cells USING btree (rank, repo, label, "row") WHERE is_worst_of_row;

CREATE INDEX cells_repo_stack_idx ON public.cells USING btree (repo, stack);

CREATE INDEX cells_row_idx ON public.cells USING btree ("row");

CREATE INDEX changes_account_idx ON public.changes USING btree (account);

CREATE INDEX changes_at_id_idx ON public.changes USING btree (at, id);

CREATE INDEX changes_finding_idx ON public.changes USING btree (finding) WHERE (finding IS NOT NULL);

CREATE INDEX changes_kind_at_id_idx ON public.changes USING btree (kind, at, id);

CREATE INDEX changes_name_idx ON public.changes USING btree (name) WHERE (kind = 'finding'::text);

CREATE INDEX changes_repo_at_idx ON public.changes USING btree (repo, at);

CREATE INDEX comparisons_deployed_idx ON public.comparisons USING btree (deployed);

CREATE INDEX deploys_id_idx ON public.deploys USING btree (id) WHERE (NOT is_tidied);

CREATE UNIQUE INDEX deploys_requester_md5_idx ON public.deploys USING btree (requester, md5((request)::text)) WHERE (NOT is_over);

CREATE INDEX edges_expr_idx ON public.edges USING btree (((target ->> 'name'::text)));

CREATE INDEX export_states_repo_file_key_idx ON public.export_states USING btree (repo, file, key);

CREATE INDEX exports_account_idx ON public.exports USING btree (account);

CREATE INDEX exports_expr_repo_seq_idx ON public.exports USING btree (((NOT stale)), repo, seq);

CREATE INDEX exports_name_idx ON public.exports USING btree (name);

CREATE INDEX findings_export_idx ON public.findings USING btree (export) WHERE (export IS NOT NULL);

CREATE INDEX findings_expr_idx ON public.findings USING btree (((waiver ->> 'id'::text))) WHERE (waiver IS NOT NULL);

CREATE INDEX findings_owners_idx ON public.findings USING gin (owners) WITH (fastupdate=off);

CREATE INDEX findings_state_account_rank_repo_id_idx ON public.findings USING btree (state, account, rank, repo, id);

CREATE INDEX findings_state_id_idx ON public.findings USING btree (state, id);

CREATE INDEX findings_state_rank_repo_id_idx ON public.findings USING btree (state, rank, repo, id);

CREATE INDEX findings_state_rank_repo_id_idx1 ON public.findings USING btree (state, rank, repo, id) WHERE (sole_owner IS NULL);

CREATE INDEX findings_state_repo_rank_id_idx ON public.findings USING btree (state, repo, rank, id);

CREATE INDEX findings_state_rule_rank_repo_id_idx ON public.findings USING btree (state, rule, rank, repo, id);

CREATE INDEX findings_state_sole_owner_rank_repo_id_idx ON public.findings USING btree (state, sole_owner, rank, repo, id);

CREATE INDEX hidden_parts_repo_idx ON public.hidden_parts USING btree (repo);

CREATE INDEX imports_account_idx ON public.imports USING btree (account);

CREATE INDEX imports_name_coalesce_repo_seq_idx ON public.imports USING btree (name, COALESCE(account, ''::text), repo, seq);

CREATE INDEX imports_name_repo_seq_idx ON public.imports USING btree (name, repo, seq);

CREATE INDEX outputs_account_idx ON public.outputs USING btree (account);

CREATE INDEX repositories_accounts_idx ON public.repositories USING gin (accounts) WITH (fastupdate=off);

CREATE INDEX repositories_expr_expr1_expr2_expr3_expr4_name_idx ON public.repositories USING btree (((- critical)), ((- high)), ((- unchecked)), ((- medium)), ((- low)), name);

CREATE INDEX repositories_name_idx ON public.repositories USING btree (name) WHERE (is_environment OR ((digest IS NULL) AND (team IS NULL)));

CREATE INDEX repositories_owners_idx ON public.repositories USING gin (owners) WITH (fastupdate=off);

CREATE INDEX resources_type_repo_seq_idx ON public.resources USING btree (type, repo, seq);

CREATE INDEX scans_repo_id_idx ON public.scans USING btree (repo, id);

CREATE INDEX shares_repo_idx ON public.shares USING btree (repo);

CREATE INDEX suppressions_rule_idx ON public.suppressions USING btree (rule);

CREATE INDEX unchecked_repo_idx ON public.unchecked USING btree (repo) WHERE (path ~~ '%CODEOWNERS'::text);

CREATE INDEX waivers_expires_at_idx ON public.waivers USING btree (expires_at) WHERE (state = 'active'::text);

CREATE INDEX waivers_fingerprint_idx ON public.waivers USING btree (fingerprint) WHERE (state = 'active'::text);

CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON public.audit_log FOR EACH STATEMENT EXECUTE FUNCTION public.refuse_change();

CREATE TRIGGER note_changed AFTER UPDATE ON public.findings FOR EACH ROW WHEN (((new.state <> old.state) OR ((new.waiver IS NULL) <> (old.waiver IS NULL)))) EXECUTE FUNCTION public.note_changed_finding();

CREATE TRIGGER note_opened AFTER INSERT ON public.findings REFERENCING NEW TABLE AS later FOR EACH STATEMENT EXECUTE FUNCTION public.note_opened_findings();

ALTER TABLE ONLY graphile_worker._private_job_retirements
    ADD CONSTRAINT _private_job_retirements_id_fkey FOREIGN KEY (id) REFERENCES graphile_worker._private_jobs(id) ON DELETE CASCADE;

ALTER TABLE ONLY public.cell_events
    ADD CONSTRAINT cell_events_cell_fkey FOREIGN KEY (cell) REFERENCES public.cells(key) ON DELETE CASCADE;

ALTER TABLE ONLY public.cells
    ADD CONSTRAINT cells_repo_fkey FOREIGN KEY (repo) REFERENCES public.repositories(name) ON DELETE CASCADE;

ALTER TABLE ONLY public.changes
    ADD CONSTRAINT changes_finding_fkey FOREIGN KEY (finding) REFERENCES public.findings(id) ON DELETE CASCADE;

ALTER TABLE ONLY public.comparisons
    ADD CONSTRAINT comparisons_code_fkey FOREIGN KEY (code) REFERENCES public.templates(hash) ON DELETE CASCADE;

ALTER TABLE ONLY public.comparisons
    ADD CONSTRAINT comparisons_deployed_fkey FOREIGN KEY (deployed) REFERENCES public.templates(hash) ON DELETE CASCADE;

ALTER TABLE ONLY public.deploy_approvals
    ADD CONSTRAINT deploy_approvals_deploy_fkey FOREIGN KEY (deploy) REFERENCES public.deploys(id);

ALTER TABLE ONLY public.deploy_consents
    ADD CONSTRAINT deploy_consents_deploy_fkey FOREIGN KEY (deploy) REFERENCES public.deploys(id);

ALTER TABLE ONLY public.deploy_events
    ADD CONSTRAINT deploy_events_deploy_fkey FOREIGN KEY (deploy) REFERENCES public.deploys(id);

ALTER TABLE ONLY public.environments
    ADD CONSTRAINT environments_holder_fkey FOREIGN KEY (holder) REFERENCES public.repositories(name) ON DELETE CASCADE;

ALTER TABLE ONLY public.export_states
    ADD CONSTRAINT export_states_repo_fkey FOREIGN KEY (repo) REFERENCES public.repositories(name) ON DELETE CASCADE;

ALTER TABLE ONLY public.findings
    ADD CONSTRAINT findings_repo_fkey FOREIGN KEY (repo) REFERENCES public.repositories(name) ON DELETE CASCADE;

ALTER TABLE ONLY public.hidden_parts
    ADD CONSTRAINT hidden_parts_repo_fkey FOREIGN KEY (repo) REFERENCES public.repositories(name) ON DELETE CASCADE;

ALTER TABLE ONLY public.memories
    ADD CONSTRAINT memories_repo_fkey FOREIGN KEY (repo) REFERENCES public.repositories(name) ON DELETE CASCADE;

ALTER TABLE ONLY public.scan_progress
    ADD CONSTRAINT scan_progress_repo_fkey FOREIGN KEY (repo) REFERENCES public.repositories(name) ON DELETE CASCADE;

ALTER TABLE ONLY public.scans
    ADD CONSTRAINT scans_repo_fkey FOREIGN KEY (repo) REFERENCES public.repositories(name) ON DELETE CASCADE;

ALTER TABLE ONLY public.sessions
    ADD CONSTRAINT sessions_owner_fkey FOREIGN KEY (owner) REFERENCES public.users(name) ON DELETE CASCADE;

ALTER TABLE ONLY public.sources
    ADD CONSTRAINT sources_name_fkey FOREIGN KEY (name) REFERENCES public.repositories(name) ON DELETE CASCADE;

ALTER TABLE ONLY public.syntheses
    ADD CONSTRAINT syntheses_repo_fkey FOREIGN KEY (repo) REFERENCES public.repositories(name) ON DELETE CASCADE;

ALTER TABLE ONLY public.tokens
    ADD CONSTRAINT tokens_owner_fkey FOREIGN KEY (owner) REFERENCES public.users(name) ON DELETE CASCADE;

ALTER TABLE graphile_worker._private_job_queues ENABLE ROW LEVEL SECURITY;

ALTER TABLE graphile_worker._private_jobs ENABLE ROW LEVEL SECURITY;

ALTER TABLE graphile_worker._private_known_crontabs ENABLE ROW LEVEL SECURITY;

ALTER TABLE graphile_worker._private_tasks ENABLE ROW LEVEL SECURITY;

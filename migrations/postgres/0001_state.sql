-- The state authority. migrations/sqlite holds the same tables in SQLite's words.
-- Times are milliseconds since the epoch. Signed and hashed records are kept as bytes, because
-- jsonb keeps neither their spelling nor a NUL. The bodies of receipts, fragments and expired traces,
-- and the reliance of a dependency, are Zstandard frames: `zstd -d -D migrations/dictionary.txt` reads one.

CREATE TABLE installation (id text PRIMARY KEY);
INSERT INTO installation VALUES (replace(gen_random_uuid()::text, '-', ''));

-- Raw-free facts of spans, kept for a while so that a run can be assembled across requests.
CREATE TABLE fragments (
    trace_id  bytea  NOT NULL,
    digest    bytea  NOT NULL,
    body      bytea  NOT NULL,
    staged_at bigint NOT NULL,
    compiled  bigint NOT NULL DEFAULT 0,
    PRIMARY KEY (trace_id, digest)
);
CREATE INDEX fragments_uncompiled ON fragments (staged_at) WHERE compiled = 0;

-- Each trace that has fragments: how many spans it has sent, and when the last came.
CREATE TABLE traces (
    trace_id  bytea  PRIMARY KEY,
    spans     bigint NOT NULL,
    staged_at bigint NOT NULL
);
CREATE INDEX traces_by_age ON traces (staged_at, trace_id);

-- An index over the fragments of long traces, so that a request reads only those that it bears on.
CREATE TABLE fragment_keys (
    trace_id bytea  NOT NULL,
    number   bigint NOT NULL,
    digest   bytea  NOT NULL,
    PRIMARY KEY (trace_id, number, digest)
);

-- The ids of an agent's expired spans, by which a span that comes later still finds its run.
CREATE TABLE expired_traces (
    trace_id bytea PRIMARY KEY,
    body     bytea NOT NULL
);

CREATE TABLE refusals (
    trace_id    bytea  NOT NULL,
    span_id     bytea  NOT NULL,
    code        text   NOT NULL,
    message     text   NOT NULL,
    run_id      text,
    recorded_at bigint NOT NULL,
    PRIMARY KEY (trace_id, span_id, code)
);
CREATE INDEX refusals_by_run ON refusals (run_id);
CREATE INDEX refusals_by_time ON refusals (recorded_at);

-- An index over receipts: one row a decision, pointing at its best-informed receipt.
-- It is blind if that receipt is known to lack reads or spans.
CREATE TABLE runs (
    seq      bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    run_id   text   NOT NULL UNIQUE,
    agent    text   NOT NULL,
    trace_id bytea,
    origin   bytea  NOT NULL,
    ended_at bigint NOT NULL,
    revision bigint NOT NULL,
    blind    bigint NOT NULL,
    receipt  bytea  NOT NULL
);
CREATE INDEX runs_by_trace ON runs (trace_id);
CREATE INDEX runs_by_agent ON runs (agent, seq);
CREATE INDEX runs_by_time ON runs (ended_at, seq);
CREATE INDEX runs_blind ON runs (seq) WHERE blind = 1;

CREATE TABLE receipts (
    id            bytea  PRIMARY KEY,
    run           bigint NOT NULL,
    unproven      bytea  NOT NULL,
    body          bytea  NOT NULL,
    registered_at bigint NOT NULL
);
CREATE INDEX receipts_by_run ON receipts (run);

-- A body that stays in its row needs no second table and index. LZ4 soon gives up on what is compressed already.
ALTER TABLE receipts ALTER body SET COMPRESSION lz4, ALTER body SET STORAGE MAIN;
ALTER TABLE fragments ALTER body SET COMPRESSION lz4, ALTER body SET STORAGE MAIN;

-- An index over receipts: what each run read of each asset. An asset is the digest of its URN.
-- Where the time of a read is unknown, the first and last are the ends of time.
CREATE TABLE dependencies (
    asset      bytea  NOT NULL,
    run        bigint NOT NULL,
    revision   bigint NOT NULL,
    reliance   bytea  NOT NULL,
    first_read bigint NOT NULL,
    last_read  bigint NOT NULL,
    PRIMARY KEY (asset, run)
);
CREATE INDEX dependencies_by_time ON dependencies (asset, last_read);

-- An index over receipts: the decisions that each run used or called, by the digest of the URN that names them.
CREATE TABLE uses (
    used     bytea  NOT NULL,
    run      bigint NOT NULL,
    revision bigint NOT NULL,
    reliance bytea  NOT NULL,
    PRIMARY KEY (used, run)
);

-- The assets that some decision depends on, and what was last seen of each in the catalog.
CREATE TABLE assets (id bytea PRIMARY KEY, urn text NOT NULL, baseline bytea);

-- A lasting condition has a source, which also reports its end.
CREATE TABLE campaigns (
    seq         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id          bytea  NOT NULL UNIQUE,
    source      text,
    asset       bytea  NOT NULL,
    occurred_at bigint NOT NULL,
    change      bytea  NOT NULL,
    truncated   bigint NOT NULL,
    recorded_at bigint NOT NULL
);
CREATE INDEX campaigns_by_condition ON campaigns (source, asset, occurred_at) WHERE source IS NOT NULL;

-- An empty asset ends the condition on all of them.
CREATE TABLE endings (
    source   text   NOT NULL,
    asset    bytea  NOT NULL,
    ended_at bigint NOT NULL,
    PRIMARY KEY (source, asset, ended_at)
);

-- Each time that a condition was reported, under the campaign that stands for it.
CREATE TABLE reports (
    campaign    bigint NOT NULL,
    reported_at bigint NOT NULL,
    since       bigint,
    PRIMARY KEY (campaign, reported_at)
);

-- The assets that a campaign reaches. Where reports and endings have moved its span from the one in
-- the body, the present one is beside it. The horizon is the span's end.
CREATE TABLE targets (
    campaign bigint NOT NULL,
    step     bigint NOT NULL,
    asset    bytea  NOT NULL,
    horizon  bigint NOT NULL,
    body     bytea  NOT NULL,
    span     bytea,
    PRIMARY KEY (campaign, step)
);
CREATE INDEX targets_by_asset ON targets (asset, horizon);

-- One row: every change that DataHub had logged by this time has been recorded.
CREATE TABLE intake (caught_up_at bigint);
INSERT INTO intake VALUES (NULL);

CREATE TABLE missed_events (
    seq         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id          bytea  NOT NULL UNIQUE,
    kind        text   NOT NULL,
    position    text   NOT NULL,
    cause       text   NOT NULL,
    recorded_at bigint NOT NULL
);

-- The basis is the step of a target, or, negated, the run that this one used.
-- The generation is how many findings with the same key have been withdrawn before.
CREATE TABLE findings (
    campaign    bigint NOT NULL,
    run         bigint NOT NULL,
    basis       bigint NOT NULL,
    revision    bigint NOT NULL,
    severity    bigint NOT NULL,
    assessment  bytea  NOT NULL,
    recorded_at bigint NOT NULL,
    generation  bigint NOT NULL DEFAULT 0,
    PRIMARY KEY (campaign, run, basis, revision, generation)
);
CREATE INDEX findings_by_run ON findings (run);

-- Findings that were made before the span of a condition was known in full.
CREATE TABLE withdrawals (
    campaign   bigint NOT NULL,
    run        bigint NOT NULL,
    basis      bigint NOT NULL,
    revision   bigint NOT NULL,
    generation bigint NOT NULL,
    PRIMARY KEY (campaign, run, basis, revision, generation)
);

CREATE TABLE releases (id bytea PRIMARY KEY, body bytea NOT NULL, applied_at bigint NOT NULL);

-- A release covers a run's findings up to the severity that they had when it was signed.
CREATE TABLE released (
    campaign bigint NOT NULL,
    run      bigint NOT NULL,
    release  bytea  NOT NULL,
    severity bigint NOT NULL,
    PRIMARY KEY (campaign, run, severity)
);

-- An index over findings: each agent that a campaign has hit, and when it last did.
CREATE TABLE quarantines (
    name     text   PRIMARY KEY,
    campaign bigint NOT NULL,
    agent    text   NOT NULL,
    as_of    bigint NOT NULL DEFAULT 0
);
CREATE INDEX quarantines_by_campaign ON quarantines (campaign);

-- A plan runs only at its home: the copy of the database in which it was made.
CREATE TABLE plans (id bytea PRIMARY KEY, body bytea NOT NULL, home text NOT NULL);
CREATE TABLE bundles (id bytea PRIMARY KEY, body bytea NOT NULL);

CREATE TABLE approvals (
    id            bytea  PRIMARY KEY,
    campaign      bytea  NOT NULL,
    decisions     bigint NOT NULL,
    body          bytea  NOT NULL,
    authorized_at bigint NOT NULL
);
CREATE INDEX approvals_by_time ON approvals (authorized_at, id);
CREATE INDEX approvals_by_campaign ON approvals (campaign, authorized_at, id);

CREATE TABLE approval_ends (approval bytea PRIMARY KEY, reason text NOT NULL, ended_at bigint NOT NULL);

-- What came of each bundle under an approval, and the incident's generation that reflects it.
CREATE TABLE replays (
    approval   bytea  NOT NULL,
    bundle     bytea  NOT NULL,
    outcome    text   NOT NULL,
    generation bigint NOT NULL,
    PRIMARY KEY (approval, bundle)
);

-- The key allows one successor a decision. A supersession settles the findings of its run.
CREATE TABLE supersessions (
    run       bigint PRIMARY KEY,
    id        bytea  NOT NULL UNIQUE,
    approval  bytea  NOT NULL,
    source    bytea  NOT NULL,
    successor bytea  NOT NULL UNIQUE,
    body      bytea  NOT NULL
);
CREATE INDEX supersessions_by_approval ON supersessions (approval, run);
CREATE INDEX supersessions_by_successor ON supersessions (successor);

-- The findings that stand, and what has become of each.
CREATE VIEW verdicts AS
SELECT f.*,
    CASE
        WHEN EXISTS (
            SELECT 1 FROM released r WHERE r.campaign = f.campaign AND r.run = f.run AND r.severity >= f.severity
        ) THEN 'RELEASED'
        WHEN EXISTS (SELECT 1 FROM supersessions s WHERE s.run = f.run) THEN 'RECOVERED'
        ELSE 'OPEN'
    END AS settlement
FROM findings f
WHERE NOT EXISTS (
    SELECT 1 FROM withdrawals w
    WHERE w.campaign = f.campaign AND w.run = f.run AND w.basis = f.basis AND w.revision = f.revision
        AND w.generation = f.generation
);

-- An index over verdicts, for browsing: each run's worst open finding, and how it is counted in `shares`.
CREATE TABLE standings (run bigint PRIMARY KEY, severity bigint, counted bytea NOT NULL);
CREATE INDEX standings_held ON standings (severity, run) WHERE severity IS NOT NULL;

-- How many decisions each campaign has hit. Campaign 0 is all of them, and counts a decision once.
CREATE TABLE shares (
    campaign   bigint NOT NULL,
    agent      text   NOT NULL,
    reason     text   NOT NULL,
    settlement text   NOT NULL,
    decisions  bigint NOT NULL,
    PRIMARY KEY (campaign, agent, reason, settlement)
);
CREATE INDEX shares_open ON shares (campaign) WHERE settlement = 'OPEN' AND decisions > 0;

-- How many decisions were made, held and recovered in each hour. Writers spread over shards.
CREATE TABLE activity (
    hour      bigint NOT NULL,
    series    text   NOT NULL,
    shard     bigint NOT NULL,
    decisions bigint NOT NULL,
    PRIMARY KEY (hour, series, shard)
);

-- The outboxes and the leased work. An obligation is open while done < wanted.
CREATE TABLE obligations (
    duty         text   NOT NULL,
    subject      bytea  NOT NULL,
    wanted       bigint NOT NULL DEFAULT 1,
    done         bigint NOT NULL DEFAULT 0,
    due_at       bigint NOT NULL,
    leased_until bigint NOT NULL DEFAULT 0,
    fence        bigint NOT NULL DEFAULT 0,
    attempts     bigint NOT NULL DEFAULT 0,
    step         bigint NOT NULL DEFAULT 0,
    progress     bigint NOT NULL DEFAULT 0,
    last_error   text,
    sealed_at    bigint,
    opened_at    bigint NOT NULL DEFAULT (extract(epoch FROM statement_timestamp()) * 1000)::bigint,
    PRIMARY KEY (duty, subject)
);
CREATE INDEX obligations_open ON obligations (duty, due_at) WHERE done < wanted;
CREATE INDEX incidents_by_seal ON obligations (sealed_at) WHERE duty = 'incident';

-- The runs whose tags are owed, and have no obligation for it yet.
CREATE TABLE retags (run bigint NOT NULL, opened_at bigint NOT NULL);
CREATE INDEX retags_by_run ON retags (run);

-- Raised by each operator that is elected, which fences out those before it.
CREATE TABLE leadership (epoch bigint NOT NULL);
INSERT INTO leadership VALUES (0);

-- An obligation's age starts again when it is opened again, or is sealed with more already wanted.
CREATE FUNCTION reopen() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW.opened_at := extract(epoch FROM statement_timestamp()) * 1000;
    RETURN NEW;
END $$;
CREATE TRIGGER reopened BEFORE UPDATE OF wanted, done ON obligations FOR EACH ROW
WHEN (NEW.done < NEW.wanted AND (OLD.done >= OLD.wanted OR NEW.done > OLD.done)) EXECUTE FUNCTION reopen();

CREATE TABLE audit (
    seq         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    subject     text   NOT NULL,
    event       text   NOT NULL,
    detail      text   NOT NULL,
    recorded_at bigint NOT NULL
);
CREATE INDEX audit_by_subject ON audit (subject, seq);

CREATE FUNCTION refuse_edit() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION '% is append-only', TG_TABLE_NAME;
END $$;

DO $$
DECLARE
    facts text;
BEGIN
    FOREACH facts IN ARRAY ARRAY[
        'installation', 'refusals', 'receipts', 'campaigns', 'findings', 'reports', 'plans', 'bundles',
        'approvals', 'approval_ends', 'replays', 'supersessions', 'audit',
        'endings', 'withdrawals', 'releases', 'released'
    ] LOOP
        EXECUTE format(
            'CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON %I EXECUTE FUNCTION refuse_edit()',
            facts
        );
    END LOOP;
END $$;

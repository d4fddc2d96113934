-- The state authority. migrations/postgres holds the same tables, and says what each is for.

CREATE TABLE installation (id TEXT PRIMARY KEY) STRICT;
INSERT INTO installation VALUES (lower(hex(randomblob(16))));

CREATE TABLE fragments (
    trace_id  BLOB    NOT NULL,
    digest    BLOB    NOT NULL,
    body      BLOB    NOT NULL,
    staged_at INTEGER NOT NULL,
    compiled  INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (trace_id, digest)
) STRICT;
CREATE INDEX fragments_uncompiled ON fragments (staged_at) WHERE compiled = 0;

CREATE TABLE traces (
    trace_id  BLOB    PRIMARY KEY,
    spans     INTEGER NOT NULL,
    staged_at INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX traces_by_age ON traces (staged_at, trace_id);

CREATE TABLE fragment_keys (
    trace_id BLOB    NOT NULL,
    number   INTEGER NOT NULL,
    digest   BLOB    NOT NULL,
    PRIMARY KEY (trace_id, number, digest)
) STRICT, WITHOUT ROWID;

CREATE TABLE expired_traces (
    trace_id BLOB PRIMARY KEY,
    body     BLOB NOT NULL
) STRICT;

CREATE TABLE refusals (
    trace_id    BLOB    NOT NULL,
    span_id     BLOB    NOT NULL,
    code        TEXT    NOT NULL,
    message     TEXT    NOT NULL,
    run_id      TEXT,
    recorded_at INTEGER NOT NULL,
    PRIMARY KEY (trace_id, span_id, code)
) STRICT, WITHOUT ROWID;
CREATE INDEX refusals_by_run ON refusals (run_id);
CREATE INDEX refusals_by_time ON refusals (recorded_at);

CREATE TABLE runs (
    seq      INTEGER PRIMARY KEY,
    run_id   TEXT    NOT NULL UNIQUE,
    agent    TEXT    NOT NULL,
    trace_id BLOB,
    origin   BLOB    NOT NULL,
    ended_at INTEGER NOT NULL,
    revision INTEGER NOT NULL,
    blind    INTEGER NOT NULL,
    receipt  BLOB    NOT NULL
) STRICT;
CREATE INDEX runs_by_trace ON runs (trace_id);
CREATE INDEX runs_by_agent ON runs (agent, seq);
CREATE INDEX runs_by_time ON runs (ended_at, seq);
CREATE INDEX runs_blind ON runs (seq) WHERE blind = 1;

CREATE TABLE receipts (
    id            BLOB    PRIMARY KEY,
    run           INTEGER NOT NULL,
    unproven      BLOB    NOT NULL,
    body          BLOB    NOT NULL,
    registered_at INTEGER NOT NULL
) STRICT;
CREATE INDEX receipts_by_run ON receipts (run);

CREATE TABLE dependencies (
    asset      BLOB    NOT NULL,
    run        INTEGER NOT NULL,
    revision   INTEGER NOT NULL,
    reliance   BLOB    NOT NULL,
    first_read INTEGER NOT NULL,
    last_read  INTEGER NOT NULL,
    PRIMARY KEY (asset, run)
) STRICT, WITHOUT ROWID;
CREATE INDEX dependencies_by_time ON dependencies (asset, last_read);

CREATE TABLE uses (
    used     BLOB    NOT NULL,
    run      INTEGER NOT NULL,
    revision INTEGER NOT NULL,
    reliance BLOB    NOT NULL,
    PRIMARY KEY (used, run)
) STRICT, WITHOUT ROWID;

CREATE TABLE assets (id BLOB PRIMARY KEY, urn TEXT NOT NULL, baseline BLOB) STRICT;

CREATE TABLE campaigns (
    seq         INTEGER PRIMARY KEY,
    id          BLOB    NOT NULL UNIQUE,
    source      TEXT,
    asset       BLOB    NOT NULL,
    occurred_at INTEGER NOT NULL,
    change      BLOB    NOT NULL,
    truncated   INTEGER NOT NULL,
    recorded_at INTEGER NOT NULL
) STRICT;
CREATE INDEX campaigns_by_condition ON campaigns (source, asset, occurred_at) WHERE source IS NOT NULL;

CREATE TABLE endings (
    source   TEXT    NOT NULL,
    asset    BLOB    NOT NULL,
    ended_at INTEGER NOT NULL,
    PRIMARY KEY (source, asset, ended_at)
) STRICT, WITHOUT ROWID;

CREATE TABLE reports (
    campaign    INTEGER NOT NULL,
    reported_at INTEGER NOT NULL,
    since       INTEGER,
    PRIMARY KEY (campaign, reported_at)
) STRICT, WITHOUT ROWID;

CREATE TABLE targets (
    campaign INTEGER NOT NULL,
    step     INTEGER NOT NULL,
    asset    BLOB    NOT NULL,
    horizon  INTEGER NOT NULL,
    body     BLOB    NOT NULL,
    span     BLOB,
    PRIMARY KEY (campaign, step)
) STRICT;
CREATE INDEX targets_by_asset ON targets (asset, horizon);

CREATE TABLE intake (caught_up_at INTEGER) STRICT;
INSERT INTO intake VALUES (NULL);

CREATE TABLE missed_events (
    seq         INTEGER PRIMARY KEY,
    id          BLOB    NOT NULL UNIQUE,
    kind        TEXT    NOT NULL,
    position    TEXT    NOT NULL,
    cause       TEXT    NOT NULL,
    recorded_at INTEGER NOT NULL
) STRICT;

CREATE TABLE findings (
    campaign    INTEGER NOT NULL,
    run         INTEGER NOT NULL,
    basis       INTEGER NOT NULL,
    revision    INTEGER NOT NULL,
    severity    INTEGER NOT NULL,
    assessment  BLOB    NOT NULL,
    recorded_at INTEGER NOT NULL,
    generation  INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (campaign, run, basis, revision, generation)
) STRICT, WITHOUT ROWID;
CREATE INDEX findings_by_run ON findings (run);

CREATE TABLE withdrawals (
    campaign   INTEGER NOT NULL,
    run        INTEGER NOT NULL,
    basis      INTEGER NOT NULL,
    revision   INTEGER NOT NULL,
    generation INTEGER NOT NULL,
    PRIMARY KEY (campaign, run, basis, revision, generation)
) STRICT, WITHOUT ROWID;

CREATE TABLE releases (id BLOB PRIMARY KEY, body BLOB NOT NULL, applied_at INTEGER NOT NULL) STRICT;

CREATE TABLE released (
    campaign INTEGER NOT NULL,
    run      INTEGER NOT NULL,
    release  BLOB    NOT NULL,
    severity INTEGER NOT NULL,
    PRIMARY KEY (campaign, run, severity)
) STRICT, WITHOUT ROWID;

CREATE TABLE quarantines (
    name     TEXT    PRIMARY KEY,
    campaign INTEGER NOT NULL,
    agent    TEXT    NOT NULL,
    as_of    INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX quarantines_by_campaign ON quarantines (campaign);

CREATE TABLE plans (id BLOB PRIMARY KEY, body BLOB NOT NULL, home TEXT NOT NULL) STRICT;
CREATE TABLE bundles (id BLOB PRIMARY KEY, body BLOB NOT NULL) STRICT;

CREATE TABLE approvals (
    id            BLOB    PRIMARY KEY,
    campaign      BLOB    NOT NULL,
    decisions     INTEGER NOT NULL,
    body          BLOB    NOT NULL,
    authorized_at INTEGER NOT NULL
) STRICT;
CREATE INDEX approvals_by_time ON approvals (authorized_at, id);
CREATE INDEX approvals_by_campaign ON approvals (campaign, authorized_at, id);

CREATE TABLE approval_ends (approval BLOB PRIMARY KEY, reason TEXT NOT NULL, ended_at INTEGER NOT NULL) STRICT;

CREATE TABLE replays (
    approval   BLOB    NOT NULL,
    bundle     BLOB    NOT NULL,
    outcome    TEXT    NOT NULL,
    generation INTEGER NOT NULL,
    PRIMARY KEY (approval, bundle)
) STRICT, WITHOUT ROWID;

CREATE TABLE supersessions (
    run       INTEGER PRIMARY KEY,
    id        BLOB    NOT NULL UNIQUE,
    approval  BLOB    NOT NULL,
    source    BLOB    NOT NULL,
    successor BLOB    NOT NULL UNIQUE,
    body      BLOB    NOT NULL
) STRICT;
CREATE INDEX supersessions_by_approval ON supersessions (approval, run);
CREATE INDEX supersessions_by_successor ON supersessions (successor);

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

CREATE TABLE standings (run INTEGER PRIMARY KEY, severity INTEGER, counted BLOB NOT NULL) STRICT;
CREATE INDEX standings_held ON standings (severity, run) WHERE severity IS NOT NULL;

CREATE TABLE shares (
    campaign   INTEGER NOT NULL,
    agent      TEXT    NOT NULL,
    reason     TEXT    NOT NULL,
    settlement TEXT    NOT NULL,
    decisions  INTEGER NOT NULL,
    PRIMARY KEY (campaign, agent, reason, settlement)
) STRICT, WITHOUT ROWID;
CREATE INDEX shares_open ON shares (campaign) WHERE settlement = 'OPEN' AND decisions > 0;

CREATE TABLE activity (
    hour      INTEGER NOT NULL,
    series    TEXT    NOT NULL,
    shard     INTEGER NOT NULL,
    decisions INTEGER NOT NULL,
    PRIMARY KEY (hour, series, shard)
) STRICT, WITHOUT ROWID;

CREATE TABLE obligations (
    duty         TEXT    NOT NULL,
    subject      BLOB    NOT NULL,
    wanted       INTEGER NOT NULL DEFAULT 1,
    done         INTEGER NOT NULL DEFAULT 0,
    due_at       INTEGER NOT NULL,
    leased_until INTEGER NOT NULL DEFAULT 0,
    fence        INTEGER NOT NULL DEFAULT 0,
    attempts     INTEGER NOT NULL DEFAULT 0,
    step         INTEGER NOT NULL DEFAULT 0,
    progress     INTEGER NOT NULL DEFAULT 0,
    last_error   TEXT,
    sealed_at    INTEGER,
    opened_at    INTEGER NOT NULL DEFAULT (CAST(unixepoch('subsec') * 1000 AS INTEGER)),
    PRIMARY KEY (duty, subject)
) STRICT, WITHOUT ROWID;
CREATE INDEX obligations_open ON obligations (duty, due_at) WHERE done < wanted;
CREATE INDEX incidents_by_seal ON obligations (sealed_at) WHERE duty = 'incident';

CREATE TABLE retags (run INTEGER NOT NULL, opened_at INTEGER NOT NULL) STRICT;
CREATE INDEX retags_by_run ON retags (run);

-- Raised by each operator that is elected, which fences out those before it.
CREATE TABLE leadership (epoch INTEGER NOT NULL) STRICT;
INSERT INTO leadership VALUES (0);

CREATE TRIGGER reopened AFTER UPDATE OF wanted, done ON obligations
WHEN (NEW.done < NEW.wanted AND (OLD.done >= OLD.wanted OR NEW.done > OLD.done)) BEGIN
    UPDATE obligations SET opened_at = CAST(unixepoch('subsec') * 1000 AS INTEGER) WHERE duty = NEW.duty AND subject = NEW.subject;
END;

CREATE TABLE audit (
    seq         INTEGER PRIMARY KEY,
    subject     TEXT    NOT NULL,
    event       TEXT    NOT NULL,
    detail      TEXT    NOT NULL,
    recorded_at INTEGER NOT NULL
) STRICT;
CREATE INDEX audit_by_subject ON audit (subject, seq);

CREATE TRIGGER installation_no_update BEFORE UPDATE ON installation BEGIN SELECT RAISE(ABORT, 'installation is append-only'); END;
CREATE TRIGGER installation_no_delete BEFORE DELETE ON installation BEGIN SELECT RAISE(ABORT, 'installation is append-only'); END;
CREATE TRIGGER refusals_no_update BEFORE UPDATE ON refusals BEGIN SELECT RAISE(ABORT, 'refusals is append-only'); END;
CREATE TRIGGER refusals_no_delete BEFORE DELETE ON refusals BEGIN SELECT RAISE(ABORT, 'refusals is append-only'); END;
CREATE TRIGGER receipts_no_update BEFORE UPDATE ON receipts BEGIN SELECT RAISE(ABORT, 'receipts is append-only'); END;
CREATE TRIGGER receipts_no_delete BEFORE DELETE ON receipts BEGIN SELECT RAISE(ABORT, 'receipts is append-only'); END;
CREATE TRIGGER campaigns_no_update BEFORE UPDATE ON campaigns BEGIN SELECT RAISE(ABORT, 'campaigns is append-only'); END;
CREATE TRIGGER campaigns_no_delete BEFORE DELETE ON campaigns BEGIN SELECT RAISE(ABORT, 'campaigns is append-only'); END;
CREATE TRIGGER findings_no_update BEFORE UPDATE ON findings BEGIN SELECT RAISE(ABORT, 'findings is append-only'); END;
CREATE TRIGGER findings_no_delete BEFORE DELETE ON findings BEGIN SELECT RAISE(ABORT, 'findings is append-only'); END;
CREATE TRIGGER reports_no_update BEFORE UPDATE ON reports BEGIN SELECT RAISE(ABORT, 'reports is append-only'); END;
CREATE TRIGGER reports_no_delete BEFORE DELETE ON reports BEGIN SELECT RAISE(ABORT, 'reports is append-only'); END;
CREATE TRIGGER plans_no_update BEFORE UPDATE ON plans BEGIN SELECT RAISE(ABORT, 'plans is append-only'); END;
CREATE TRIGGER plans_no_delete BEFORE DELETE ON plans BEGIN SELECT RAISE(ABORT, 'plans is append-only'); END;
CREATE TRIGGER bundles_no_update BEFORE UPDATE ON bundles BEGIN SELECT RAISE(ABORT, 'bundles is append-only'); END;
CREATE TRIGGER bundles_no_delete BEFORE DELETE ON bundles BEGIN SELECT RAISE(ABORT, 'bundles is append-only'); END;
CREATE TRIGGER approvals_no_update BEFORE UPDATE ON approvals BEGIN SELECT RAISE(ABORT, 'approvals is append-only'); END;
CREATE TRIGGER approvals_no_delete BEFORE DELETE ON approvals BEGIN SELECT RAISE(ABORT, 'approvals is append-only'); END;
CREATE TRIGGER approval_ends_no_update BEFORE UPDATE ON approval_ends BEGIN SELECT RAISE(ABORT, 'approval_ends is append-only'); END;
CREATE TRIGGER approval_ends_no_delete BEFORE DELETE ON approval_ends BEGIN SELECT RAISE(ABORT, 'approval_ends is append-only'); END;
CREATE TRIGGER replays_no_update BEFORE UPDATE ON replays BEGIN SELECT RAISE(ABORT, 'replays is append-only'); END;
CREATE TRIGGER replays_no_delete BEFORE DELETE ON replays BEGIN SELECT RAISE(ABORT, 'replays is append-only'); END;
CREATE TRIGGER supersessions_no_update BEFORE UPDATE ON supersessions BEGIN SELECT RAISE(ABORT, 'supersessions is append-only'); END;
CREATE TRIGGER supersessions_no_delete BEFORE DELETE ON supersessions BEGIN SELECT RAISE(ABORT, 'supersessions is append-only'); END;
CREATE TRIGGER audit_no_update BEFORE UPDATE ON audit BEGIN SELECT RAISE(ABORT, 'audit is append-only'); END;
CREATE TRIGGER audit_no_delete BEFORE DELETE ON audit BEGIN SELECT RAISE(ABORT, 'audit is append-only'); END;
CREATE TRIGGER endings_no_update BEFORE UPDATE ON endings BEGIN SELECT RAISE(ABORT, 'endings is append-only'); END;
CREATE TRIGGER endings_no_delete BEFORE DELETE ON endings BEGIN SELECT RAISE(ABORT, 'endings is append-only'); END;
CREATE TRIGGER withdrawals_no_update BEFORE UPDATE ON withdrawals BEGIN SELECT RAISE(ABORT, 'withdrawals is append-only'); END;
CREATE TRIGGER withdrawals_no_delete BEFORE DELETE ON withdrawals BEGIN SELECT RAISE(ABORT, 'withdrawals is append-only'); END;
CREATE TRIGGER releases_no_update BEFORE UPDATE ON releases BEGIN SELECT RAISE(ABORT, 'releases is append-only'); END;
CREATE TRIGGER releases_no_delete BEFORE DELETE ON releases BEGIN SELECT RAISE(ABORT, 'releases is append-only'); END;
CREATE TRIGGER released_no_update BEFORE UPDATE ON released BEGIN SELECT RAISE(ABORT, 'released is append-only'); END;
CREATE TRIGGER released_no_delete BEFORE DELETE ON released BEGIN SELECT RAISE(ABORT, 'released is append-only'); END;

-- Each scope's balance: what it has spent and holds in a day or a month.
-- A row is a `Balance`. The table keeps the name that it had in format 1, which may share the file.
CREATE TABLE IF NOT EXISTS meters (
    period TEXT, scope TEXT,
    tokens INTEGER, nanousd INTEGER, held_tokens INTEGER, held_nanousd INTEGER,
    PRIMARY KEY (scope, period)  -- a scope's day and month then share a page, and one write
) WITHOUT ROWID;

-- The rate limits. `level` drains at `per_minute`.
CREATE TABLE IF NOT EXISTS buckets (
    scope TEXT, unit TEXT, level REAL, updated_s REAL, per_minute INTEGER,
    PRIMARY KEY (scope, unit)
) WITHOUT ROWID;

-- `state` is open, lapsed or settled. At `due_s` an open hold lapses, and any other is forgotten.
-- `hold` is a JSON object with the fields of `Hold`.
CREATE TABLE IF NOT EXISTS holds (id TEXT PRIMARY KEY, state TEXT, due_s REAL, hold BLOB) WITHOUT ROWID;

-- Spend by day, key and model, and by hour for '*'. A period that is a day, a space and an upstream's
-- name repeats that upstream's part of the day. Earlier releases, which may share the file, never ask for one.
-- For a team's member that period goes on with a tab, and a JSON array of the team and its labels.
CREATE TABLE IF NOT EXISTS usage (
    period TEXT, key TEXT, model TEXT,
    requests INTEGER, input_tokens INTEGER, output_tokens INTEGER,
    cache_creation_input_tokens INTEGER, cache_read_input_tokens INTEGER,
    nanousd INTEGER, estimated_requests INTEGER,
    PRIMARY KEY (period, key, model)
) WITHOUT ROWID;

-- What has been added to a scope's dollar budget, for one day or one month.
CREATE TABLE IF NOT EXISTS raises (
    period TEXT, scope TEXT, nanousd INTEGER, PRIMARY KEY (period, scope)
) WITHOUT ROWID;

-- Each `LedgerNote`, which is forgotten at `due_s`.
CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, value TEXT, due_s REAL) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS notes_by_due_s ON notes (due_s);

-- Each `DailyCount`.
CREATE TABLE IF NOT EXISTS counts (
    day TEXT, topic TEXT, name TEXT, amount INTEGER, last_s INTEGER, PRIMARY KEY (day, topic, name)
) WITHOUT ROWID;

-- The entries of each `Shelf`.
CREATE TABLE IF NOT EXISTS shelves (shelf TEXT, name TEXT, value TEXT, PRIMARY KEY (shelf, name)) WITHOUT ROWID;

-- Each board, which is forgotten at `due_s`, and its entries. These may be large, so they have row ids.
CREATE TABLE IF NOT EXISTS boards (board TEXT PRIMARY KEY, due_s REAL) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS posts (board TEXT, name TEXT, value BLOB, PRIMARY KEY (board, name));

-- Each `StoredRecord`.
CREATE TABLE IF NOT EXISTS records (
    id TEXT, failed INTEGER, key TEXT, other_id TEXT, value BLOB, UNIQUE (failed, id)
);
CREATE INDEX IF NOT EXISTS records_by_key ON records (key, failed, id);
CREATE INDEX IF NOT EXISTS records_by_other_id ON records (other_id);

-- One row, by which guard.py tells this file from another ledger, and from an older copy.
CREATE TABLE IF NOT EXISTS identity (id TEXT, checkpoints INTEGER);
INSERT INTO identity SELECT hex(randomblob(8)), 0 WHERE NOT EXISTS (SELECT 1 FROM identity);

-- Times are microseconds since the Unix epoch.

-- What many calls have in common: a JSON array of their subject and their conclusion.
CREATE TABLE kinds (
    id INTEGER PRIMARY KEY,
    json TEXT NOT NULL UNIQUE
);

-- Rows are narrow, and the columns that filters read come first, so that a scan is quick.
CREATE TABLE calls (
    position INTEGER PRIMARY KEY,
    kind INTEGER NOT NULL,
    duration INTEGER NOT NULL,
    ended INTEGER NOT NULL,
    session TEXT,
    caller TEXT NOT NULL,
    error TEXT,
    has_detail INTEGER NOT NULL,
    request_id TEXT,
    trace_id TEXT,
    parent_span_id TEXT,
    run INTEGER NOT NULL,
    exchange INTEGER NOT NULL,
    ordinal INTEGER NOT NULL,
    request_bytes INTEGER NOT NULL,
    response_bytes INTEGER NOT NULL,
    captured INTEGER NOT NULL,
    shelf INTEGER NOT NULL,
    -- About how many bytes the call takes in this file.
    weight INTEGER NOT NULL
);
CREATE UNIQUE INDEX calls_by_id ON calls (run, exchange, ordinal);
CREATE INDEX calls_by_kind ON calls (kind);
CREATE INDEX calls_by_shelf ON calls (shelf);

CREATE TABLE details (
    position INTEGER PRIMARY KEY,
    json TEXT NOT NULL
);

-- The weight of the calls on each shelf.
CREATE TABLE shelves (
    shelf INTEGER PRIMARY KEY,
    weight INTEGER NOT NULL
);
INSERT INTO shelves VALUES (0, 0), (1, 0), (2, 0);

CREATE TRIGGER call_added AFTER INSERT ON calls BEGIN
    UPDATE shelves SET weight = weight + NEW.weight WHERE shelf = NEW.shelf;
END;
CREATE TRIGGER call_removed AFTER DELETE ON calls BEGIN
    UPDATE shelves SET weight = weight - OLD.weight WHERE shelf = OLD.shelf;
    DELETE FROM details WHERE position = OLD.position;
END;

-- The lines of the violation log. Ids are never used again, since a reader may be following them.
CREATE TABLE violations (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    at INTEGER NOT NULL,
    json TEXT NOT NULL
);

CREATE TABLE lists (
    fingerprint TEXT PRIMARY KEY,
    json TEXT NOT NULL
);

-- The last tool list of each caller.
CREATE TABLE holders (
    upstream TEXT NOT NULL,
    holder TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    seen INTEGER NOT NULL,
    PRIMARY KEY (upstream, holder)
) WITHOUT ROWID;

-- JSON that is replaced whole: the report, each upstream's counts, the traffic and the hash key.
CREATE TABLE documents (
    name TEXT PRIMARY KEY,
    saved INTEGER NOT NULL,
    json TEXT NOT NULL
);

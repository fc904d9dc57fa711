-- Large values come last in each row, so that reading the others does not touch their pages.
CREATE TABLE boards (
    name TEXT PRIMARY KEY,
    id TEXT NOT NULL,
    revision TEXT NOT NULL,
    holder TEXT NOT NULL DEFAULT '',
    token TEXT NOT NULL DEFAULT '',
    publishes INTEGER NOT NULL DEFAULT 0,
    shown INTEGER NOT NULL DEFAULT 0,  -- the last delta that the heads reflect
    letters INTEGER NOT NULL DEFAULT 0,  -- all dead letters ever, kept or not
    manifest BLOB NOT NULL,
    last BLOB NOT NULL
);
CREATE TABLE configs (
    board TEXT PRIMARY KEY REFERENCES boards ON DELETE CASCADE,
    config BLOB NOT NULL
);
CREATE TABLE positions (
    board TEXT REFERENCES boards ON DELETE CASCADE,
    source TEXT,
    position TEXT NOT NULL,
    PRIMARY KEY (board, source)
) WITHOUT ROWID;
CREATE TABLE receipts (
    board TEXT REFERENCES boards ON DELETE CASCADE,
    id TEXT,
    expires REAL NOT NULL,
    PRIMARY KEY (board, id)
) WITHOUT ROWID;
CREATE INDEX receipts_by_age ON receipts (expires);
CREATE TABLE deltas (
    board TEXT REFERENCES boards ON DELETE CASCADE,
    number INTEGER,
    id TEXT NOT NULL,
    offset INTEGER NOT NULL,
    previous TEXT NOT NULL,
    time REAL NOT NULL,
    data BLOB NOT NULL,
    PRIMARY KEY (board, number)
);
CREATE TABLE chunks (
    board TEXT REFERENCES boards ON DELETE CASCADE,
    generation TEXT,
    number INTEGER,
    data BLOB NOT NULL,
    PRIMARY KEY (board, generation, number)
);
CREATE TABLE letters (
    board TEXT REFERENCES boards ON DELETE CASCADE,
    number INTEGER,
    letter BLOB NOT NULL,
    PRIMARY KEY (board, number)
);
CREATE TABLE heads (
    board TEXT REFERENCES boards ON DELETE CASCADE,
    view TEXT,
    stamp TEXT NOT NULL,
    document BLOB NOT NULL,
    PRIMARY KEY (board, view)
);
CREATE TABLE blobs (
    board TEXT REFERENCES boards ON DELETE CASCADE,
    view TEXT,
    name TEXT,
    data BLOB NOT NULL,
    PRIMARY KEY (board, view, name)
);
CREATE TABLE schedulers (
    name TEXT PRIMARY KEY,
    expires REAL NOT NULL
)

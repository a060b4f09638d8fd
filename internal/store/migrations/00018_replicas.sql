-- +goose Up
-- These describe running servers, and stay empty on SQLite.
CREATE TABLE replicas (
    id      BIGINT PRIMARY KEY, -- the epoch at which it joined
    name    TEXT NOT NULL,
    address TEXT NOT NULL,      -- empty if it runs alone
    traits  TEXT NOT NULL,
    beats   BIGINT NOT NULL,
    writes  BIGINT NOT NULL     -- the number of its last transaction that was committed
);

CREATE TABLE leases (
    sandbox_id TEXT PRIMARY KEY,
    replica_id BIGINT NOT NULL REFERENCES replicas ON DELETE CASCADE,
    fence      BIGINT NOT NULL
);
CREATE INDEX leases_by_replica ON leases (replica_id);

CREATE TABLE locks (
    name       TEXT PRIMARY KEY,
    replica_id BIGINT NOT NULL REFERENCES replicas ON DELETE CASCADE
);

-- The data folder whose key and blobs a new replica on the same machine takes up. At most one row.
CREATE TABLE commons (
    folder TEXT PRIMARY KEY
);

-- +goose Up
CREATE TABLE machines (
    id           TEXT PRIMARY KEY, -- the sandbox's
    driver       TEXT NOT NULL,
    binding      TEXT NOT NULL,
    instance_id  TEXT NOT NULL,
    suspended    BOOLEAN NOT NULL,
    open_network BOOLEAN NOT NULL
);
CREATE INDEX machines_by_instance ON machines (instance_id);

CREATE TABLE lost_machines (
    driver  TEXT NOT NULL,
    binding TEXT NOT NULL,
    sandbox TEXT NOT NULL, -- that would take it back; empty once that has other files, or none
    PRIMARY KEY (driver, binding)
);
CREATE INDEX lost_machines_by_sandbox ON lost_machines (sandbox);

CREATE TABLE machine_snapshots (
    driver    TEXT NOT NULL,
    reference TEXT NOT NULL,
    PRIMARY KEY (driver, reference)
);

CREATE TABLE snapshot_claims (
    id            TEXT PRIMARY KEY, -- a checkpoint's, or a sandbox's
    is_checkpoint BOOLEAN NOT NULL,
    driver        TEXT NOT NULL,
    reference     TEXT NOT NULL,
    missed        BOOLEAN NOT NULL,
    FOREIGN KEY (driver, reference) REFERENCES machine_snapshots
);
CREATE INDEX snapshot_claims_by_snapshot ON snapshot_claims (driver, reference);

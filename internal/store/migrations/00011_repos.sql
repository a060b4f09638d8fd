-- +goose Up
CREATE TABLE repos (
    id             TEXT PRIMARY KEY,
    workspace_id   TEXT NOT NULL REFERENCES workspaces,
    owner_id       TEXT NOT NULL REFERENCES users,
    name           TEXT NOT NULL,
    url            TEXT NOT NULL,
    is_local       BOOLEAN NOT NULL,
    secret         TEXT NOT NULL, -- its name
    username       TEXT NOT NULL,
    shared         BOOLEAN NOT NULL,
    policy_exempt  BOOLEAN NOT NULL,
    default_branch TEXT NOT NULL,
    fetched_at     BIGINT NOT NULL,
    fetch_error    TEXT NOT NULL,
    created_at     BIGINT NOT NULL,
    UNIQUE (workspace_id, name)
);

-- These rows are the refs of the branches that the server keeps. Their objects are in mirror_files.
CREATE TABLE branches (
    id         TEXT PRIMARY KEY,
    repo_id    TEXT NOT NULL REFERENCES repos,
    name       TEXT NOT NULL,
    owner_id   TEXT NOT NULL,
    sandbox_id TEXT NOT NULL, -- the one that holds it; empty once it is released
    head       TEXT NOT NULL,
    saved      TEXT NOT NULL,
    replaced   TEXT NOT NULL,
    offered    TEXT NOT NULL,
    sent       TEXT NOT NULL,
    pushed     TEXT NOT NULL,
    theirs     TEXT NOT NULL,
    push_state TEXT NOT NULL,
    push_error TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    UNIQUE (repo_id, name)
);
CREATE INDEX branches_by_sandbox ON branches (sandbox_id);
CREATE INDEX branches_by_push_state ON branches (push_state);

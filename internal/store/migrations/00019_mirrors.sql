-- +goose Up
-- A part is one folder of a repository's mirror. Its files are blobs, which each server caches.
CREATE TABLE mirror_parts (
    repo_id TEXT NOT NULL REFERENCES repos ON DELETE CASCADE,
    path    TEXT NOT NULL,
    version TEXT NOT NULL, -- new after each change
    source  TEXT NOT NULL, -- what a submodule's mirror follows
    refs    TEXT NOT NULL, -- upstream's, in a part that has upstream's objects
    PRIMARY KEY (repo_id, path)
);

CREATE TABLE mirror_files (
    repo_id    TEXT NOT NULL,
    path       TEXT NOT NULL,
    name       TEXT NOT NULL,
    blob_key   TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (repo_id, path, name),
    FOREIGN KEY (repo_id, path) REFERENCES mirror_parts ON DELETE CASCADE
);

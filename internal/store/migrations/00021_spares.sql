-- +goose Up
CREATE TABLE spares (
    instance_id  TEXT PRIMARY KEY,
    sandbox_id   TEXT NOT NULL UNIQUE,
    server       BIGINT NOT NULL,
    image_digest TEXT NOT NULL
);

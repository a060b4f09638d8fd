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

-- Each list, with each of its filters, reads a page from an index that is already in its order.
-- Where that order is another table's, the columns are repeated.
ALTER TABLE sandbox_labels ADD COLUMN sandbox_owner TEXT NOT NULL DEFAULT '';
ALTER TABLE sandbox_labels ADD COLUMN sandbox_created_at BIGINT NOT NULL DEFAULT 0;
DELETE FROM sandbox_labels WHERE sandbox_id IN (SELECT id FROM sandboxes WHERE deleted_at <> 0);
UPDATE sandbox_labels SET (sandbox_owner, sandbox_created_at) = (SELECT owner_id, created_at FROM sandboxes WHERE id = sandbox_id);
CREATE INDEX sandbox_labels_by_name ON sandbox_labels (name, sandbox_created_at, sandbox_id);
CREATE INDEX sandbox_labels_by_value ON sandbox_labels (name, value, sandbox_created_at, sandbox_id);
CREATE INDEX sandbox_labels_by_owner ON sandbox_labels (sandbox_owner, name, value, sandbox_created_at, sandbox_id);

CREATE INDEX sandboxes_by_workspace ON sandboxes (workspace_id, created_at, id) WHERE deleted_at = 0;
CREATE INDEX sandboxes_by_state ON sandboxes (workspace_id, state, created_at, id) WHERE deleted_at = 0;
CREATE INDEX sandboxes_by_owner_and_state ON sandboxes (workspace_id, owner_id, state, created_at, id) WHERE deleted_at = 0;
CREATE INDEX sandboxes_by_scope ON sandboxes (workspace_id, scope_kind, created_at, id) WHERE deleted_at = 0 AND scope_kind <> '';
CREATE INDEX sandboxes_by_owner_and_scope ON sandboxes (workspace_id, owner_id, scope_kind, created_at, id) WHERE deleted_at = 0 AND scope_kind <> '';
CREATE INDEX sandboxes_orphaned ON sandboxes (created_at, id) WHERE deleted_at = 0 AND scope_kind <> '' AND binding = '';
CREATE INDEX sandboxes_tended ON sandboxes (id) WHERE deleted_at = 0 AND (instance_id <> '' OR state = 'stopping' OR settings LIKE '%"lease_ms"%');
CREATE INDEX sandboxes_failed_jobs ON sandboxes (started_at) WHERE deleted_at = 0 AND scope_kind || state = 'jobfailed';
CREATE INDEX sandboxes_deleted ON sandboxes (deleted_at) WHERE deleted_at > 0; -- not "<> 0", or the search for tombstones with an instance would use it
CREATE INDEX trash_by_workspace ON sandboxes (workspace_id, deleted_at, id) WHERE in_trash;
CREATE INDEX trash_by_owner ON sandboxes (workspace_id, owner_id, deleted_at, id) WHERE in_trash;

DROP INDEX commands_unsettled;
CREATE INDEX commands_unsettled ON commands (sandbox_id, started_at, id) WHERE settled_at = 0;
CREATE INDEX commands_unknown ON commands (sandbox_id, started_at, id) WHERE state = 'unknown';
DROP INDEX commands_to_stop;
CREATE INDEX commands_to_stop ON commands (conversation_id, started_at, id) WHERE conversation_id <> '' AND (settled_at = 0 OR relaunch);
CREATE INDEX tasks_by_workspace ON commands (workspace_id, started_at, id) WHERE is_task;
CREATE INDEX tasks_by_sandbox ON commands (sandbox_id, started_at, id) WHERE is_task;
CREATE INDEX tasks_by_status ON commands (workspace_id, status, started_at, id) WHERE is_task;
CREATE INDEX tasks_by_owner_and_status ON commands (workspace_id, owner_id, status, started_at, id) WHERE is_task;
CREATE INDEX tasks_unsettled ON commands (started_at, id) WHERE is_task AND settled_at = 0;
CREATE INDEX tasks_unknown ON commands (started_at, id) WHERE is_task AND state = 'unknown';

CREATE INDEX events_by_workspace ON events (workspace_id, id);
CREATE INDEX events_by_owner ON events (workspace_id, owner_id, id);
CREATE INDEX events_by_sandbox ON events (sandbox_id, id) WHERE sandbox_id <> '';
-- A command's own events are most of the log, so a search for them is short without this.
CREATE INDEX events_by_type ON events (type, id) WHERE type NOT IN ('command.started', 'command.finished');

CREATE INDEX audit_by_user ON audit (workspace_id, user_id, began_at, id);
CREATE INDEX audit_by_token ON audit (token_id, began_at, id) WHERE token_id <> '';
CREATE INDEX audit_by_action ON audit (workspace_id, action, began_at, id);
CREATE INDEX audit_by_outcome ON audit (workspace_id, outcome, began_at, id) WHERE outcome <> 'ok';
CREATE TABLE audit_targets (
    entry_began_at BIGINT NOT NULL,
    entry_id       TEXT NOT NULL,
    target         TEXT NOT NULL,
    FOREIGN KEY (entry_began_at, entry_id) REFERENCES audit ON DELETE CASCADE
);
CREATE INDEX audit_targets_by_entry ON audit_targets (entry_began_at, entry_id);
CREATE INDEX audit_targets_by_target ON audit_targets (target, entry_began_at, entry_id);

CREATE INDEX decisions_by_workspace ON decisions (workspace_id, created_at, id);
CREATE INDEX decisions_by_user ON decisions (workspace_id, user_id, created_at, id);
CREATE INDEX decisions_by_rule ON decisions (workspace_id, rule, created_at, id);
CREATE INDEX decisions_by_sandbox ON decisions (sandbox_id, created_at, id) WHERE sandbox_id <> '';
CREATE INDEX decisions_by_command ON decisions (command_id, created_at, id) WHERE command_id <> '';
CREATE INDEX decisions_by_mission ON decisions (mission_id, created_at, id) WHERE mission_id <> '';
CREATE INDEX decisions_by_work_item ON decisions (work_item_id, created_at, id) WHERE work_item_id <> '';
CREATE INDEX decisions_by_branch ON decisions (branch, created_at, id) WHERE branch <> '';
CREATE INDEX decisions_by_path ON decisions (path, created_at, id) WHERE path <> '';

CREATE INDEX conversations_by_workspace ON conversations (workspace_id, created_at, id) WHERE deleted_at = 0;
ALTER TABLE participants ADD COLUMN conversation_created_at BIGINT NOT NULL DEFAULT 0;
UPDATE participants SET conversation_created_at = (SELECT created_at FROM conversations WHERE id = conversation_id);
DROP INDEX participants_by_user;
CREATE INDEX participants_by_user ON participants (user_id, conversation_created_at, conversation_id);
CREATE INDEX runs_ended ON runs (expires_at) WHERE state <> 'active';
CREATE INDEX confirmations_closed ON confirmations (expires_at) WHERE state <> 'open';
CREATE INDEX confirmations_by_age ON confirmations (conversation_id, created_at, id);
CREATE INDEX webhook_deliveries_by_state ON webhook_deliveries (webhook_id, state, event_id);

CREATE INDEX checkpoints_by_workspace ON checkpoints (workspace_id, created_at, id) WHERE state = 'ready';
CREATE INDEX artifacts_by_workspace ON artifacts (workspace_id, created_at, id);
CREATE INDEX artifacts_by_name ON artifacts (workspace_id, name, created_at, id);
CREATE INDEX artifacts_by_owner_and_name ON artifacts (workspace_id, owner_id, name, created_at, id);
CREATE INDEX artifacts_by_sandbox ON artifacts (sandbox_id, created_at, id);
CREATE INDEX branches_by_age ON branches (repo_id, created_at, id);
CREATE INDEX branches_by_owner ON branches (repo_id, owner_id, created_at, id);
CREATE INDEX checkouts_by_workspace ON checkouts (workspace_id, created_at, id);
DROP INDEX checkouts_by_conversation;
CREATE INDEX checkouts_by_conversation ON checkouts (conversation_id, created_at, id) WHERE conversation_id <> '';

CREATE INDEX missions_by_workspace ON missions (workspace_id, created_at, id);
ALTER TABLE work_items ADD COLUMN workspace_id TEXT NOT NULL DEFAULT '';
ALTER TABLE work_items ADD COLUMN owner_id TEXT NOT NULL DEFAULT '';
ALTER TABLE work_items ADD COLUMN place BIGINT NOT NULL DEFAULT 0; -- its mission's created_at, plus its ordinal
UPDATE work_items SET (workspace_id, owner_id, place) = (SELECT m.workspace_id, m.owner_id, m.created_at + ordinal FROM missions m WHERE m.id = mission_id);
CREATE INDEX work_items_by_workspace ON work_items (workspace_id, place, id);
CREATE INDEX work_items_by_owner ON work_items (workspace_id, owner_id, place, id);
CREATE INDEX work_items_by_status ON work_items (workspace_id, status, place, id);
CREATE INDEX work_items_by_owner_and_status ON work_items (workspace_id, owner_id, status, place, id);
CREATE INDEX work_items_by_mission ON work_items (mission_id, place, id);
CREATE INDEX worktrees_by_workspace ON worktrees (workspace_id, created_at, id);
CREATE INDEX worktrees_by_state ON worktrees (workspace_id, state, created_at, id);
CREATE INDEX worktrees_by_owner_and_state ON worktrees (workspace_id, owner_id, state, created_at, id);
CREATE INDEX worktrees_by_mission ON worktrees (mission_id, created_at, id);
DROP INDEX worktrees_by_sandbox;
CREATE INDEX worktrees_by_sandbox ON worktrees (sandbox_id, created_at, id);
DROP INDEX worktrees_by_item;
CREATE INDEX worktrees_by_item ON worktrees (work_item_id, created_at, id);

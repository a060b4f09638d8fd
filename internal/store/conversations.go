package store

import (
	"context"
	"slices"
	"time"

	"github.com/sandlot/sandlot/api"
)

// Conversation is a conversation's record, or its tombstone.
type Conversation struct {
	// Key is what other records refer to. The caller's ID may be used again after a delete, and
	// the new conversation then inherits nothing.
	Key, ID          string
	Workspace, Owner string
	Title            string
	Participants     []string
	Topic            string // its key
	Sandbox          string // the selected one
	Repo             string
	Defaults         api.SandboxSettings
	Generation       int64
	CreatedAt        time.Time
	DeletedAt        time.Time
}

// Deleted reports whether the record is a tombstone.
func (c Conversation) Deleted() bool { return !c.DeletedAt.IsZero() }

// Includes reports whether a user is its owner or a participant.
func (c Conversation) Includes(user string) bool {
	return user == c.Owner || slices.Contains(c.Participants, user)
}

// IsGroup reports whether anybody but its owner takes part.
func (c Conversation) IsGroup() bool {
	return slices.ContainsFunc(c.Participants, func(user string) bool { return user != c.Owner })
}

const (
	conversationColumns = "id, name, workspace_id, owner_id, title, participants, topic_id, sandbox_id, repo, defaults, generation, created_at, deleted_at"
	selectConversations = "SELECT " + conversationColumns + " FROM conversations"
)

func conversationFields(c *Conversation) []any {
	return []any{&c.Key, &c.ID, &c.Workspace, &c.Owner, &c.Title, document{&c.Participants},
		&c.Topic, &c.Sandbox, &c.Repo, document{&c.Defaults}, &c.Generation, micros{&c.CreatedAt}, micros{&c.DeletedAt}}
}

// Conversation returns the latest conversation with the caller's id, which may be a tombstone.
func (r Reader) Conversation(ctx context.Context, workspace, id string) (Conversation, error) {
	return one(ctx, r, conversationFields,
		selectConversations+` WHERE workspace_id = $1 AND name = $2 ORDER BY deleted_at = 0 DESC, deleted_at DESC LIMIT 1`, workspace, id)
}

// ConversationByKey returns a record or a tombstone.
func (r Reader) ConversationByKey(ctx context.Context, key string) (Conversation, error) {
	return one(ctx, r, conversationFields, selectConversations+` WHERE id = $1`, key)
}

// Conversations lists those that the scope's user owns or takes part in.
func (r Reader) Conversations(ctx context.Context, scope Scope, p api.Paging) (api.Page[Conversation], error) {
	var w where
	w.add("workspace_id = ?", scope.Workspace)
	w.add("deleted_at = 0")
	list := listing[Conversation]{selectConversations, [2]string{"created_at", "id"}, conversationFields,
		func(c Conversation) (time.Time, string) { return c.CreatedAt, c.Key }}
	if scope.Owner != "" {
		list.from, list.order = "SELECT "+conversationColumns+" FROM participants CROSS JOIN conversations", [2]string{"conversation_created_at", "conversation_id"}
		w.only("conversation_id = id AND user_id = ?", scope.Owner)
	}
	return list.page(ctx, r, w, p)
}

// PutConversation adds or replaces a record.
func (tx *Tx) PutConversation(ctx context.Context, c Conversation) error {
	if err := tx.upsert(ctx, "conversations", conversationColumns, conversationFields(&c)); err != nil {
		return err
	}
	if err := tx.exec(ctx, `DELETE FROM participants WHERE conversation_id = $1`, c.Key); err != nil {
		return err
	}
	for _, user := range slices.Compact(slices.Sorted(slices.Values(append([]string{c.Owner}, c.Participants...)))) {
		if err := tx.insert(ctx, "participants", "conversation_id, user_id, conversation_created_at", []any{c.Key, user, micros{&c.CreatedAt}}); err != nil {
			return err
		}
	}
	return nil
}

// NoteUse records that a conversation uses a sandbox, unless either is empty.
func (tx *Tx) NoteUse(ctx context.Context, conversation, sandbox string) error {
	if conversation == "" || sandbox == "" {
		return nil
	}
	return tx.exec(ctx, `INSERT INTO conversation_sandboxes (conversation_id, sandbox_id) VALUES ($1, $2) ON CONFLICT DO NOTHING`, conversation, sandbox)
}

// UnattendedSandboxes returns the sandboxes with an instance that a conversation has used, in
// which no command is running, and that no active run can be about to use.
func (r Reader) UnattendedSandboxes(ctx context.Context, conversation string) ([]string, error) {
	return all(ctx, r, scalar[string], `
		SELECT s.id FROM conversation_sandboxes mine JOIN sandboxes s ON s.id = mine.sandbox_id
		WHERE mine.conversation_id = $1 AND s.instance_id <> ''
		AND NOT EXISTS (SELECT 1 FROM commands WHERE sandbox_id = s.id AND settled_at = 0)
		AND NOT EXISTS (SELECT 1 FROM conversation_sandboxes used JOIN runs ON runs.conversation_id = used.conversation_id AND runs.state = 'active'
			WHERE used.sandbox_id = s.id
			AND NOT EXISTS (SELECT 1 FROM confirmations WHERE conversation_id = used.conversation_id AND state = 'open'))`, conversation)
}

package scale

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"hash/crc64"
	"iter"
	"time"

	"github.com/sandlot/sandlot/internal/record"
	"github.com/sandlot/sandlot/internal/store"
)

// size is that of an installation.
type size struct{ sandboxes, commands int }

// cohort is a part of a history, with one owner.
type cohort struct {
	size
	name, workspace, owner string
	from, span             time.Duration // when it began, before now, and for how long it went on
	odd                    bool          // its records have the states, labels and names that no others do
}

const day = 24 * time.Hour

// cohorts returns a history. Its oldest records are the same at any size, and they are what filters
// look for, so a query that lacks an index must pass all the others first.
func cohorts(total size) []cohort {
	few := size{10, 200}
	return []cohort{
		{few, "odd", "main", "admin", 20 * day, time.Hour, true},
		{few, "member", "main", "member", 20*day - time.Hour, time.Hour, false},
		{few, "quiet", "quiet", "neighbour", 20*day - 2*time.Hour, time.Hour, false},
		{size{total.sandboxes - 3*few.sandboxes, total.commands - 3*few.commands}, "bulk", "main", "admin", 19 * day, 19*day - time.Hour, false},
	}
}

var (
	now   = time.Now()
	table = crc64.MakeTable(crc64.ECMA)
)

// id returns that of a cohort's nth record of a kind. Like real ones, they come in no order.
func id(cohort, kind string, n int) string {
	hash := (crc64.Checksum([]byte(cohort+kind), table) + uint64(n)) * 0x9e3779b97f4a7c15
	return fmt.Sprintf("%016xaaaa", hash^hash>>32)
}

func (c cohort) id(kind string, n int) string { return id(c.name, kind, n) }

func (c cohort) at(n, of int) int64 {
	return now.Add(-c.from + c.span/time.Duration(of)*time.Duration(n)).UnixMicro()
}

func (c cohort) pick(usual, odd string) string {
	if c.odd {
		return odd
	}
	return usual
}

// row has the columns that aren't zero. Those that name an owner or a workspace are the cohort's.
type row map[string]any

// Every sandbox has one of most things. There is a deleted sandbox for every two, and a conversation for every five.
func (c cohort) perSandbox(name string, n int) row {
	sandbox, at := c.id("sandbox", n), c.at(n, c.sandboxes)
	r := row{"id": c.id(name, n), "sandbox_id": sandbox, "created_at": at}
	switch name {
	case "sandboxes":
		r = row{"id": sandbox, "created_at": at, "state": c.pick("off", "failed"), "scope_kind": c.pick("", "personal"), "provisioned": true, "forked_from": "null",
			"settings": fmt.Sprintf(`{"labels":{"team":"core",%q:"yes"}}`, c.pick("usual", "odd"))}
	case "checkpoints":
		r["kind"], r["state"], r["has_files"] = "manual", "ready", true
	case "artifacts":
		r["name"], r["ready"] = c.pick("report", "odd"), true
	case "checkouts":
		r["conversation_id"], r["saved_aside"], r["saved_nested"] = c.id("conversations", n/5), "null", "null"
	case "work_items":
		r["mission_id"], r["status"], r["place"] = c.id("missions", n), c.pick("done", "todo"), at
	case "worktrees":
		r["mission_id"], r["work_item_id"], r["branch"], r["state"], r["conflicts"] = c.id("missions", n), c.id("work_items", n), sandbox, c.pick("pruned", "error"), "null"
	case "missions":
	default:
		return nil
	}
	return r
}

// command is one of a cohort's. A tenth are in its first sandbox, a fifth are tasks, and a quarter are in conversations.
type command struct {
	id, sandbox, conversation string
	at                        int64
	task                      bool
	recent                    bool // the newest quarter: its log, events, audit entry and decision haven't been swept
}

func (c cohort) eachCommand(yield func(command) bool) {
	for n := range c.commands {
		sandbox := n * c.sandboxes / c.commands
		if n%10 == 0 {
			sandbox = 0
		}
		cmd := command{id: c.id("command", n), sandbox: c.id("sandbox", sandbox), at: c.at(n, c.commands), task: n%5 == 0, recent: c.name != "bulk" || n >= c.commands*3/4}
		if n%4 == 0 {
			cmd.conversation = c.id("conversations", sandbox/5)
		}
		if !yield(cmd) {
			return
		}
	}
}

var output = record.Append(nil, record.Stdout, []byte("done\n"))

func (c cohort) perCommand(name string, cmd command) (rows []row) {
	switch {
	case name == "commands":
		return []row{{"id": cmd.id, "sandbox_id": cmd.sandbox, "conversation_id": cmd.conversation, "kind": "exec", "is_task": cmd.task, "state": c.pick("exited", "unknown"),
			"status": c.pick("succeeded", "lost"), "result": "ready", "log_erased": !cmd.recent, "started_at": cmd.at, "settled_at": cmd.at, "request": `{"command":"make test"}`}}
	case name == "results" && cmd.task:
		r := row{"id": cmd.id, "command_id": cmd.id, "sandbox_id": cmd.sandbox, "conversation_id": cmd.conversation, "kind": "exec", "status": "succeeded", "created_at": cmd.at}
		if !c.odd {
			r["delivered_at"] = cmd.at
		}
		return []row{r}
	case !cmd.recent:
	case name == "log_chunks":
		return []row{{"command_id": cmd.id, "end_offset": int64(5), "stdout_end": int64(5), "records": output}}
	case name == "events":
		for _, kind := range []string{"command.started", c.pick("command.finished", "sandbox.failed")} {
			rows = append(rows, row{"type": kind, "sandbox_id": cmd.sandbox, "created_at": cmd.at, "details": `{"command_id":"` + cmd.id + `"}`})
		}
	case name == "audit":
		return []row{{"began_at": cmd.at, "id": cmd.id, "token_id": c.name, "action": c.pick("startCommand", "oddAction"), "targets": `["` + cmd.sandbox + `"]`, "outcome": c.pick("ok", "forbidden")}}
	case name == "audit_targets":
		return []row{{"entry_began_at": cmd.at, "entry_id": cmd.id, "target": cmd.sandbox}}
	case name == "decisions" && cmd.conversation != "":
		r := row{"id": cmd.id, "conversation_id": cmd.conversation, "command_id": cmd.id, "sandbox_id": cmd.sandbox, "created_at": cmd.at, "rule": c.pick("conversation", "odd"), "details": "{}"}
		for _, column := range []string{"mission_id", "work_item_id", "worktree_id", "branch", "path"} {
			r[column] = c.pick("", "odd")
		}
		return []row{r}
	}
	return rows
}

// rows yields a cohort's records in a table.
func (c cohort) rows(name string, emit func(...row)) {
	for n := range c.sandboxes {
		at := c.at(n, c.sandboxes)
		if r := c.perSandbox(name, n); r != nil {
			emit(r)
		}
		switch conversation := c.id("conversations", n/5); {
		case name == "sandboxes" && n%2 == 0:
			emit(row{"id": c.id("deleted", n), "created_at": at, "deleted_at": now.Add(-day).UnixMicro() - (now.UnixMicro()-at)/20, "in_trash": true, "state": "off", "forked_from": "null", "settings": "{}"})
		case name == "sandbox_labels":
			for label, value := range map[string]string{"team": "core", c.pick("usual", "odd"): "yes"} {
				emit(row{"sandbox_id": c.id("sandbox", n), "name": label, "value": value, "sandbox_owner": c.owner, "sandbox_created_at": at})
			}
		case name == "conversations" && n%5 == 0:
			emit(row{"id": conversation, "name": fmt.Sprint(c.name, n/5), "participants": "null", "defaults": "{}", "sandbox_id": c.id("sandbox", n), "generation": int64(1), "created_at": at})
		case name == "participants" && n%5 == 0:
			emit(row{"conversation_id": conversation, "conversation_created_at": at})
		case name == "runs" || name == "confirmations":
			emit(row{"id": c.id(name, n), "conversation_id": conversation, "state": map[string]string{"runs": "released", "confirmations": "answered"}[name], "created_at": at, "expires_at": at})
		}
	}
	switch name {
	case "commands", "results", "log_chunks", "events", "audit", "audit_targets", "decisions":
		for cmd := range c.eachCommand {
			emit(c.perCommand(name, cmd)...)
		}
	}
}

// people are the users, by id. Each has a token that is tokenOf that.
var people = map[string]struct{ workspace, role string }{"admin": {"main", "admin"}, "member": {"main", "member"}, "neighbour": {"quiet", "admin"}}

func tokenOf(user string) string { return "token-of-" + user }

func founding(name string) (rows []row) {
	switch name {
	case "installation", "event_log":
		return []row{{"id": "scale"}}
	case "workspaces":
		return []row{{"id": "main", "name": "default"}, {"id": "quiet", "name": "quiet"}}
	case "users", "members", "tokens":
		for user, p := range people {
			hash := sha256.Sum256([]byte(tokenOf(user)))
			rows = append(rows, row{"id": user, "name": user, "user_id": user, "workspace_id": p.workspace, "role": p.role, "hash": hash[:]})
		}
	}
	return rows
}

// history yields the rows of one table of an installation.
func history(total size, t store.Table) iter.Seq2[[]any, error] {
	zero := map[store.Kind]any{store.String: "", store.Int64: int64(0), store.Bool: false, store.Bytes: []byte{}}
	return func(yield func([]any, error) bool) {
		var defaults row
		var count int64
		wanted := true
		emit := func(rows ...row) {
			for _, r := range rows {
				if count++; t.Name == "events" {
					r["id"] = count
				}
				values := make([]any, len(t.Columns))
				for i, c := range t.Columns {
					values[i] = cmp.Or(r[c.Name], defaults[c.Name], zero[c.Kind])
				}
				wanted = wanted && yield(values, nil)
			}
		}
		emit(founding(t.Name)...)
		for _, c := range cohorts(total) {
			defaults = row{"workspace_id": c.workspace, "owner_id": c.owner, "user_id": c.owner}
			c.rows(t.Name, emit)
		}
	}
}

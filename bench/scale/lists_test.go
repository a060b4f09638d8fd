package scale

import "strings"

// lists are the requests, by who makes them. The admin owns nearly everything, and the member and the
// neighbour, who has another workspace, only some old things. Names in braces stand for old records,
// but for {busy}, the sandbox that has a tenth of all commands.
var lists = map[string][]string{
	"admin": {
		"sandboxes", "sandboxes?all=true", "sandboxes?state=failed", "sandboxes?state=running", "sandboxes?all=true&state=failed",
		"sandboxes?scope=personal", "sandboxes?all=true&scope=personal", "sandboxes?orphaned=true", "sandboxes?all=true&orphaned=true",
		"sandboxes?label=team=core", "sandboxes?label=odd=yes", "sandboxes?label=odd", "sandboxes?all=true&label=odd=yes", "trash",
		"sandboxes/{sandbox}/commands", "sandboxes/{busy}/commands", "sandboxes/{busy}/commands?state=exited",
		"sandboxes/{sandbox}/commands?state=unknown", "sandboxes/live0/commands?state=running", "sandboxes/{busy}/commands?state=running!",
		"tasks", "tasks?all=true", "tasks?state=running", "tasks?state=unknown", "tasks?status=lost", "tasks?all=true&state=running", "tasks?all=true&status=lost",
		"tasks?sandbox={sandbox}", "tasks?sandbox={busy}", "tasks?conversation=odd0", "tasks?conversation=bulk0",
		"conversations", "conversations/odd0/commands", "conversations/bulk0/commands", "conversations/bulk0/commands?unfinished=true!",
		"conversations/odd0/confirmations", "conversations/odd0/results", "results",
		"decisions", "decisions?conversation=odd0", "decisions?sandbox={sandbox}", "decisions?command={command}", "decisions?mission=odd", "decisions?work_item=odd",
		"decisions?worktree=odd", "decisions?branch=odd", "decisions?path=odd", "decisions?rule=odd",
		"events", "events?sandbox=live0", "events?type=sandbox.running", "events?type=task.started&type=sandbox.created",
		"audit", "audit?user=member", "audit?token=odd", "audit?action=oddAction", "audit?outcome=forbidden", "audit?target={sandbox}", "audit?target={busy}", "audit?until={then}",
		"checkpoints", "checkpoints?all=true", "sandboxes/{sandbox}/checkpoints",
		"artifacts", "artifacts?all=true", "artifacts?name=odd", "artifacts?sandbox={sandbox}",
		"checkouts", "checkouts?sandbox={sandbox}", "checkouts?conversation=odd0",
		"missions", "missions?all=true", "work-items", "work-items?all=true", "work-items?status=todo", "work-items?mission={mission}",
		"worktrees", "worktrees?all=true", "worktrees?state=error", "worktrees?mission={mission}", "worktrees?work_item={item}", "worktrees?sandbox={sandbox}",
		"users", "tokens", "workspaces",
	},
	"member": {
		"sandboxes", "sandboxes?state=off", "sandboxes?label=team=core", "trash", "tasks", "tasks?status=succeeded", "conversations", "decisions",
		"events?cursor=795", "checkpoints", "artifacts", "checkouts", "missions", "work-items", "worktrees",
	},
	"neighbour": {
		"sandboxes?all=true", "trash", "tasks?all=true", "conversations", "decisions", "events?cursor=1195", "audit", "checkpoints?all=true", "artifacts?all=true",
		"checkouts", "missions?all=true", "worktrees?all=true",
	},
}

// request returns the request for a page of a list, and whether that is meant to be empty, which a final ! says.
func request(list string) (_ string, empty bool) {
	list, empty = strings.CutSuffix(list, "!")
	if !strings.Contains(list, "?") {
		list += "?"
	}
	return "GET /v1/" + strings.NewReplacer(
		"{sandbox}", id("odd", "sandbox", 0), "{busy}", id("bulk", "sandbox", 0), "{command}", id("odd", "command", 0),
		"{mission}", id("odd", "missions", 0), "{item}", id("odd", "work_items", 0), "{then}", now.Add(-19*day).UTC().Format("2006-01-02T15:04:05Z"),
	).Replace(list) + "&limit=10", empty
}

package store_test

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/store"
	"github.com/sandlot/sandlot/internal/store/storetest"
)

func failure[T any](_ T, err error) error { return err }

// A query that starts from another index, or sorts, gets slower with the history. bench/scale
// measures that, on PostgreSQL too.
func TestListsAndSweepsReadFromTheirIndexes(t *testing.T) {
	type read = func(store.Reader) error
	var (
		ctx, db, p, now = t.Context(), storetest.SQLite(t), api.Paging{}, time.Now()
		own, all        = store.Scope{Workspace: "w", Owner: "o"}, store.Scope{Workspace: "w"}
		talk            = store.Conversation{Key: "c"}
	)
	sandboxes := func(s store.Scope, f store.SandboxFilter) read {
		return func(r store.Reader) error { return failure(r.Sandboxes(ctx, s, f, p)) }
	}
	commands := func(state api.CommandState) read {
		return func(r store.Reader) error { return failure(r.Commands(ctx, "s", state, p)) }
	}
	tasks := func(s store.Scope, f store.TaskFilter) read {
		return func(r store.Reader) error { return failure(r.Tasks(ctx, s, f, p)) }
	}
	events := func(s store.Scope, f store.EventFilter) read {
		return func(r store.Reader) error { return failure(r.Events(ctx, s, f, 0, 1)) }
	}
	audit := func(f api.AuditFilter) read {
		return func(r store.Reader) error { return failure(r.AuditEntries(ctx, all, f, p)) }
	}
	decisions := func(s store.Scope, f store.DecisionFilter) read {
		return func(r store.Reader) error { return failure(r.Decisions(ctx, s, f, p)) }
	}
	work := func(f api.WorkFilter) read { return decisions(own, store.DecisionFilter{WorkFilter: f}) }
	artifacts := func(s store.Scope, f api.ArtifactFilter) read {
		return func(r store.Reader) error { return failure(r.Artifacts(ctx, s, f, p)) }
	}
	checkouts := func(s store.Scope, f store.CheckoutFilter) read {
		return func(r store.Reader) error { return failure(r.Checkouts(ctx, s, f, p)) }
	}
	items := func(s store.Scope, f api.WorkItemFilter) read {
		return func(r store.Reader) error { return failure(r.WorkItemsOf(ctx, store.WorkScope{Scope: s}, "", f, p)) }
	}
	worktrees := func(s store.Scope, f api.WorktreeFilter) read {
		return func(r store.Reader) error { return failure(r.Worktrees(ctx, s, f, p)) }
	}
	label := func(anyValue bool) store.SandboxFilter {
		return store.SandboxFilter{Labels: []store.LabelFilter{{Name: "n", Value: "v", AnyValue: anyValue}}}
	}

	// By the index that each starts from. One with a star has few rows, and may sort them.
	for index, read := range map[string]read{
		"sandboxes_by_owner":            sandboxes(own, store.SandboxFilter{NoJobs: true}),
		"sandboxes_by_workspace":        sandboxes(all, store.SandboxFilter{NoJobs: true}),
		"sandboxes_by_owner_and_state":  sandboxes(own, store.SandboxFilter{State: api.StateFailed}),
		"sandboxes_by_state":            sandboxes(all, store.SandboxFilter{State: api.StateFailed}),
		"sandboxes_by_owner_and_scope":  sandboxes(own, store.SandboxFilter{Scope: api.ScopeJob}),
		"sandboxes_by_scope":            sandboxes(all, store.SandboxFilter{Scope: api.ScopeJob}),
		"sandboxes_orphaned":            sandboxes(own, store.SandboxFilter{Orphaned: true}),
		"sqlite_autoindex_sandboxes_1*": sandboxes(own, store.SandboxFilter{IDPrefix: "a"}),
		"sandbox_labels_by_owner":       sandboxes(own, label(false)),
		"sandbox_labels_by_value":       sandboxes(all, label(false)),
		"sandbox_labels_by_name":        sandboxes(own, label(true)),
		"trash_by_owner":                func(r store.Reader) error { return failure(r.TrashedSandboxes(ctx, own, p)) },
		"trash_by_workspace":            func(r store.Reader) error { return failure(r.TrashedSandboxes(ctx, all, p)) },

		"commands_by_sandbox":       commands(""),
		"commands_unsettled":        commands(api.CommandRunning),
		"commands_unknown":          commands(api.CommandUnknown),
		"commands_by_conversation":  func(r store.Reader) error { return failure(r.ConversationCommands(ctx, own, talk, false, p)) },
		"commands_to_stop":          func(r store.Reader) error { return failure(r.ConversationCommands(ctx, own, talk, true, p)) },
		"tasks_by_owner":            tasks(own, store.TaskFilter{}),
		"tasks_by_workspace":        tasks(all, store.TaskFilter{}),
		"tasks_by_sandbox":          tasks(all, store.TaskFilter{Sandbox: "s"}),
		"tasks_by_conversation":     tasks(own, store.TaskFilter{Conversation: "c", Shared: talk.Shared()}),
		"tasks_by_owner_and_status": tasks(own, store.TaskFilter{Status: api.StatusLost}),
		"tasks_by_status":           tasks(all, store.TaskFilter{Status: api.StatusLost}),
		"tasks_unknown":             tasks(own, store.TaskFilter{State: api.CommandUnknown}),
		"tasks_unsettled":           tasks(own, store.TaskFilter{State: api.CommandRunning}),
		"results_by_age":            func(r store.Reader) error { return failure(r.Results(ctx, store.Inbox{Scope: own}, p)) },
		"results_by_conversation": func(r store.Reader) error {
			return failure(r.Results(ctx, store.Inbox{Scope: own, Conversation: "c"}, p))
		},

		"events_by_owner":         events(own, store.EventFilter{}),
		"events_by_workspace":     events(all, store.EventFilter{}),
		"events_by_sandbox":       events(own, store.EventFilter{Sandbox: "s"}),
		"events_by_type":          events(own, store.EventFilter{Types: []api.EventType{api.EventTaskFinished}}),
		"audit_by_workspace":      audit(api.AuditFilter{Since: now, Until: now}),
		"audit_by_user":           audit(api.AuditFilter{User: "u"}),
		"audit_by_token":          audit(api.AuditFilter{Token: "t"}),
		"audit_by_action":         audit(api.AuditFilter{Action: "a"}),
		"audit_by_outcome":        audit(api.AuditFilter{Outcome: "forbidden"}),
		"audit_targets_by_target": audit(api.AuditFilter{Target: "t"}),

		"conversations_by_workspace": func(r store.Reader) error { return failure(r.Conversations(ctx, all, p)) },
		"participants_by_user":       func(r store.Reader) error { return failure(r.Conversations(ctx, own, p)) },
		"confirmations_by_age":       func(r store.Reader) error { return failure(r.Confirmations(ctx, "c", "", p)) },
		"decisions_by_user":          decisions(own, store.DecisionFilter{}),
		"decisions_by_workspace":     decisions(all, store.DecisionFilter{}),
		"decisions_by_conversation":  decisions(own, store.DecisionFilter{Conversation: "c"}),
		"decisions_by_sandbox":       decisions(own, store.DecisionFilter{Sandbox: "s"}),
		"decisions_by_command":       decisions(own, store.DecisionFilter{Command: "c"}),
		"decisions_by_rule":          decisions(all, store.DecisionFilter{WorkFilter: api.WorkFilter{Rule: "r"}}),
		"decisions_by_mission":       work(api.WorkFilter{Mission: "m"}),
		"decisions_by_work_item":     work(api.WorkFilter{WorkItem: "i"}),
		"decisions_by_worktree":      work(api.WorkFilter{Worktree: "w"}),
		"decisions_by_branch":        work(api.WorkFilter{Branch: "b"}),
		"decisions_by_path":          work(api.WorkFilter{Path: "p"}),

		"checkpoints_by_owner":        func(r store.Reader) error { return failure(r.Checkpoints(ctx, own, "", p)) },
		"checkpoints_by_workspace":    func(r store.Reader) error { return failure(r.Checkpoints(ctx, all, "", p)) },
		"checkpoints_by_sandbox":      func(r store.Reader) error { return failure(r.Checkpoints(ctx, own, "s", p)) },
		"artifacts_by_owner":          artifacts(own, api.ArtifactFilter{}),
		"artifacts_by_workspace":      artifacts(all, api.ArtifactFilter{}),
		"artifacts_by_owner_and_name": artifacts(own, api.ArtifactFilter{Name: "n"}),
		"artifacts_by_name":           artifacts(all, api.ArtifactFilter{Name: "n"}),
		"artifacts_by_sandbox":        artifacts(own, api.ArtifactFilter{Sandbox: "s"}),
		"branches_by_age":             func(r store.Reader) error { return failure(r.Branches(ctx, "r", "", p)) },
		"branches_by_owner":           func(r store.Reader) error { return failure(r.Branches(ctx, "r", "o", p)) },
		"checkouts_by_owner":          checkouts(own, store.CheckoutFilter{}),
		"checkouts_by_workspace":      checkouts(all, store.CheckoutFilter{}),
		"checkouts_by_sandbox":        checkouts(own, store.CheckoutFilter{Sandbox: "s"}),
		"checkouts_by_conversation":   checkouts(own, store.CheckoutFilter{Conversation: "c"}),
		"webhook_deliveries_by_state": func(r store.Reader) error { return failure(r.Deliveries(ctx, "w", api.DeliveryPending, p)) },

		"missions_by_owner":              func(r store.Reader) error { return failure(r.Missions(ctx, own, p)) },
		"missions_by_workspace":          func(r store.Reader) error { return failure(r.Missions(ctx, all, p)) },
		"work_items_by_owner":            items(own, api.WorkItemFilter{}),
		"work_items_by_workspace":        items(all, api.WorkItemFilter{}),
		"work_items_by_owner_and_status": items(own, api.WorkItemFilter{Status: "todo"}),
		"work_items_by_status":           items(all, api.WorkItemFilter{Status: "todo"}),
		"work_items_by_mission":          items(own, api.WorkItemFilter{Mission: "m"}),
		"worktrees_by_owner":             worktrees(own, api.WorktreeFilter{}),
		"worktrees_by_workspace":         worktrees(all, api.WorktreeFilter{}),
		"worktrees_by_owner_and_state":   worktrees(own, api.WorktreeFilter{State: api.WorktreeError}),
		"worktrees_by_state":             worktrees(all, api.WorktreeFilter{State: api.WorktreeError}),
		"worktrees_by_mission":           worktrees(own, api.WorktreeFilter{Mission: "m"}),
		"worktrees_by_item":              worktrees(own, api.WorktreeFilter{WorkItem: "i"}),
		"worktrees_by_sandbox":           worktrees(own, api.WorktreeFilter{Sandbox: "s"}),

		"sandboxes_tended":      func(r store.Reader) error { return failure(r.TendedSandboxes(ctx)) },
		"sandboxes_by_instance": func(r store.Reader) error { return failure(r.Instances(ctx)) },
		"sandboxes_failed_jobs": func(r store.Reader) error { return failure(r.FailedJobs(ctx, now)) },
		"sandboxes_in_trash":    func(r store.Reader) error { return failure(r.Trash(ctx, now)) },
		"sandboxes_unsaved":     func(r store.Reader) error { return failure(r.UnsavedSandboxes(ctx)) },
		"sandboxes_deleted":     func(r store.Reader) error { return failure(r.DeletedWithNetworkDecisions(ctx, now)) },
		"commands_with_logs":    func(r store.Reader) error { return failure(r.ExpiredLogs(ctx, now, 1)) },
		"runs_ended":            func(r store.Reader) error { return failure(r.RunsEndedBefore(ctx, now, 1)) },
		"confirmations_closed":  func(r store.Reader) error { return failure(r.ConfirmationsLapsedBefore(ctx, now, 1)) },
		"checkpoints_to_erase":  func(r store.Reader) error { return failure(r.ErasableCheckpoints(ctx, "")) },
	} {
		index, maySort := strings.CutSuffix(index, "*")
		plan, err := db.PlanOf(ctx, read)
		first := regexp.MustCompile(`(?m)^(?:SCAN|SEARCH) \w+(?: USING (?:COVERING )?INDEX (\w+))?`).FindStringSubmatch(plan)
		if err != nil || first == nil || first[1] != index || !maySort && strings.Contains(plan, "TEMP B-TREE") || regexp.MustCompile(`(?m)^SCAN \w+$`).MatchString(plan) {
			t.Errorf("the plan should use %s (%v):\n%s", index, err, plan)
		}
		if index == "sandboxes_tended" && !strings.Contains(plan, "sandboxes_by_instance") {
			t.Errorf("tombstones should be found by their instances:\n%s", plan)
		}
	}
}

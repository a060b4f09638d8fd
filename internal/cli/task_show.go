package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/client"
	"github.com/sandlot/sandlot/internal/cli/common"
)

func (a *app) taskLsCommand() *cobra.Command {
	var (
		filter        client.TaskFilter
		quiet, asJSON bool
	)
	cmd := &cobra.Command{
		Use:     "ls [flags]",
		Aliases: []string{"list"},
		Short:   "List tasks, newest first",
		Args:    common.Arguments(0, 0),
		RunE: a.withClient(func(ctx context.Context, c *client.Client, _ []string) error {
			t := table[api.Command]{header: []string{"ID", "KIND", "STATUS", "EXIT", "DELIVERY", "CONVERSATION", "STARTED", "COMMAND"}, row: taskRow}
			if quiet {
				t = table[api.Command]{row: func(task api.Command) []string { return []string{task.ID} }}
			}
			return t.print(a.stdout, asJSON, c.Tasks(ctx, filter))
		}),
	}
	cmd.Flags().BoolVarP(&filter.All, "all", "a", false, "include other users' tasks (admins only)")
	a.conversationFlag(cmd, &filter.Conversation, "only those of the conversation with this `id`")
	cmd.Flags().StringVar(&filter.Sandbox, "sandbox", "", "only those in this `sandbox`")
	cmd.Flags().StringVar((*string)(&filter.State), "state", "", "only those in this `state`: running, stopping, exited or unknown")
	cmd.Flags().StringVar((*string)(&filter.Status), "status", "", "only those that ended with this `status`: succeeded, failed, timed_out, stopped or lost")
	cmd.Flags().BoolVarP(&quiet, "quiet", "q", false, "print only ids")
	common.JSONFlag(cmd, &asJSON)
	_ = cmd.RegisterFlagCompletionFunc("sandbox", a.completing(sandboxNames))
	completeFlag(cmd, "state", api.CommandRunning, api.CommandStopping, api.CommandExited, api.CommandUnknown)
	completeFlag(cmd, "status", api.StatusSucceeded, api.StatusFailed, api.StatusTimedOut, api.StatusStopped, api.StatusLost)
	return cmd
}

func taskRow(task api.Command) []string {
	return []string{
		task.ID, string(task.Kind), statusOf(task), exitText(task.ExitCode), string(task.Delivery),
		task.Conversation, common.Ago(task.StartedAt), common.Brief(commandLine(task.Request)),
	}
}

// statusOf is how a command turned out, or until that is settled, its state.
func statusOf(cmd api.Command) string { return cmp.Or(string(cmd.Status), string(cmd.State)) }

func exitText(code *int) string {
	if code == nil {
		return ""
	}
	return strconv.Itoa(*code)
}

func (a *app) taskShowCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:               "show [flags] TASK",
		Aliases:           []string{"inspect"},
		Short:             "Show a task's command, its options and how it is going",
		Args:              common.Arguments(1, 1),
		ValidArgsFunction: first(a.completing(taskIDs)),
		RunE: a.withClient(func(ctx context.Context, c *client.Client, args []string) error {
			task, err := c.Command(ctx, args[0])
			if err != nil {
				return err
			}
			if asJSON {
				return common.PrintJSON(a.stdout, task)
			}
			_, err = fmt.Fprintf(a.stdout, "Command:\n%s\nOptions:\n%s\nTask:\n%s",
				common.Indent(commandLine(task.Request)), common.Indent(optionsOf(task.Request).String()), common.Indent(factsOf(*task).String()))
			return err
		}),
	}
	common.JSONFlag(cmd, &asJSON)
	return cmd
}

// optionsOf leaves out the values of variables, which may be secret.
func optionsOf(req api.CommandRequest) fields {
	timeout := elapsed(cmp.Or(req.TimeoutMS, api.DefaultTimeoutMS))
	if req.Kind == api.KindService || req.Persistent {
		timeout = "none"
	}
	return fields{
		{"kind", string(cmp.Or(req.Kind, api.KindExec))},
		{"timeout", timeout},
		{"relaunch", common.When(req.Relaunch, "at each start")},
		{"notify", common.When(req.NotifyOnComplete != nil && !*req.NotifyOnComplete, "no")},
		{"conversation", req.Conversation},
		{"cwd", req.Cwd},
		{"user", req.User},
		{"env", strings.Join(slices.Sorted(maps.Keys(req.Env)), " ")},
		{"tty", common.When(req.TTY, "yes")},
	}
}

func factsOf(task api.Command) fields {
	return fields{
		{"id", task.ID},
		{"sandbox", task.SandboxID},
		{"pid", common.When(task.PID != 0, strconv.Itoa(task.PID))},
		{"generation", common.When(task.Generation != 0, fmt.Sprint(task.Generation))},
		{"started", task.StartedAt.Local().Format(time.DateTime)},
		{"duration", elapsed(task.DurationMS)},
		{"status", statusOf(task)},
		{"exit", exitText(task.ExitCode)},
		{"reason", task.Reason},
		{"output", fmt.Sprint(task.StdoutBytes+task.StderrBytes, " bytes", common.When(task.Result == api.ResultUnavailable, ", incomplete or erased"))},
		{"result", task.ResultID},
		{"delivery", string(task.Delivery)},
	}
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// commandLine is a request's command as it would be typed in a shell.
func commandLine(req api.CommandRequest) string {
	words := slices.Clone(req.Argv)
	for i, word := range words {
		if !plainWord.MatchString(word) {
			words[i] = shellQuote(word)
		}
	}
	return cmp.Or(req.Command, strings.Join(words, " "))
}

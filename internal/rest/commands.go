package rest

import (
	"context"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/command"
	"github.com/sandlot/sandlot/internal/idempotency"
)

func (r *routes) addCommands() {
	handleRaw(r, route{
		pattern: "POST /v1/sandboxes/{id}/commands", id: "runCommand", summary: "Run a command", repeat: rerun, responses: r.commandResponses(),
	}, func(w http.ResponseWriter, req *http.Request, in *struct {
		BySandbox
		Streaming
		Body api.CommandRequest
	}) error {
		h, err := r.Scopes.Run(req.Context(), newID(req.Context()), in.Sandbox, in.Body)
		if err != nil {
			return err
		}
		return attend(w, req, h, in.Streaming)
	})

	handle(r, route{pattern: "GET /v1/sandboxes/{id}/commands", id: "listCommands", summary: "List a sandbox's commands, newest first"},
		func(ctx context.Context, in *struct {
			BySandbox
			api.Paging
			State api.CommandState `query:"state"`
		}) (*reply[api.Page[api.Command]], error) {
			return page(r.Commands.List(ctx, in.Sandbox, in.State, in.Paging))
		})

	for _, noun := range []string{"Command", "Task"} {
		path := "/v1/" + strings.ToLower(noun) + "s/{id}"
		handleRaw(r, route{
			pattern: "GET " + path, id: "get" + noun, summary: "Show a command, or wait until it has ended and its result is settled",
			responses: responses{http.StatusOK: r.withOutputEvents(jsonOf[api.Command](r, "The command."))},
		}, r.getCommand)
		handle(r, route{
			pattern: "POST " + path + "/stop", id: "stop" + noun, summary: "End a command's whole process tree", repeat: replayOrRerun,
			responses: responses{http.StatusAccepted: jsonOf[api.Command](r, describeUnconfirmed)},
		}, r.stopCommand)
	}

	handle(r, route{pattern: "GET /v1/tasks", id: "listTasks", summary: "List tasks, newest first"},
		func(ctx context.Context, in *struct {
			api.Paging
			All          bool             `query:"all" doc:"Everyone's in the workspace; for admins."`
			Conversation string           `query:"conversation"`
			Sandbox      string           `query:"sandbox"`
			State        api.CommandState `query:"state"`
			Status       api.Status       `query:"status"`
		}) (*reply[api.Page[api.Command]], error) {
			filter := command.TaskFilter{All: in.All, Conversation: in.Conversation, Sandbox: in.Sandbox, State: in.State, Status: in.Status}
			return page(r.Commands.Tasks(ctx, filter, in.Paging))
		})

	r.addProcesses()
	r.addInput()
}

func (r *routes) commandResponses() responses {
	return responses{
		http.StatusOK:       r.withOutputEvents(jsonOf[api.Command](r, "The finished command, or with Accept: text/event-stream its events.")),
		http.StatusAccepted: jsonOf[api.Command](r, "The command, which goes on as a task."),
	}
}

// attend answers the call that started a command.
func attend(w http.ResponseWriter, req *http.Request, h *command.Handle, streaming Streaming) error {
	ctx := req.Context()
	admitRetries(ctx)
	if wantsEvents(req) {
		return streamForeground(w, req, h, streaming)
	}
	if err := h.Foreground(ctx, h.Await); err != nil {
		return err
	}
	h.AwaitStart(ctx)
	view, err := h.View(ctx)
	if err != nil {
		return err
	}
	return sendJSON(w, req, acceptedUnless(view.TaskID == "", http.StatusOK), view)
}

func (r *routes) getCommand(w http.ResponseWriter, req *http.Request, in *struct {
	ByID
	Polling
	Streaming
}) error {
	h, err := r.Commands.Open(req.Context(), in.ID)
	if err != nil {
		return err
	}
	if wantsEvents(req) {
		return streamOutput(w, req, h, api.Combined, 0, in.Streaming)
	}
	view, err := h.Wait(req.Context(), in.wait())
	if err != nil {
		return err
	}
	return sendJSON(w, req, http.StatusOK, view)
}

func (r *routes) stopCommand(ctx context.Context, in *struct {
	ByID
	Confirming
}) (*reply[api.Command], error) {
	h, err := r.Commands.Open(ctx, in.ID)
	if err == nil {
		err = h.Stop(ctx)
	}
	if err != nil {
		return nil, err
	}
	view, err := h.Wait(ctx, in.wait())
	return answer(acceptedUnless(view.State == api.CommandExited, http.StatusOK), view, err)
}

func (r *routes) addProcesses() {
	handle(r, route{pattern: "GET /v1/sandboxes/{id}/processes", id: "listProcesses", summary: "List a sandbox's processes, without waking it"},
		func(ctx context.Context, in *BySandbox) (*reply[api.Processes], error) {
			return ok(r.Commands.Processes(ctx, in.Sandbox))
		})

	handle(r, route{pattern: "DELETE /v1/sandboxes/{id}/processes/{pid}", id: "stopProcess", summary: "End a process and its descendants"},
		func(ctx context.Context, in *struct {
			BySandbox
			PID      int    `path:"pid" minimum:"1"`
			Instance string `query:"instance_id" doc:"Only in this instance, since the next one uses the same pids."`
		}) (*struct{}, error) {
			return nil, r.Commands.StopProcess(ctx, in.Sandbox, in.Instance, in.PID)
		})
}

func (r *routes) addInput() {
	handleRaw(r, route{
		pattern: "POST /v1/commands/{id}/stdin", id: "writeStdin", summary: "Send bytes to a command's input",
		status: http.StatusNoContent, accepts: mediaBytes, repeat: replayOrRerun,
	}, func(w http.ResponseWriter, req *http.Request, in *struct {
		ByID
		Close bool `query:"close" doc:"Close the input afterwards; in a terminal, type Ctrl-D."`
	}) error {
		h, err := r.Commands.Open(req.Context(), in.ID)
		if err == nil {
			err = h.Stdin(req.Context(), idempotency.Reserved(req.Context()), req.Body, in.Close)
		}
		if err == nil {
			w.WriteHeader(http.StatusNoContent)
		}
		return err
	})

	handle(r, route{pattern: "POST /v1/commands/{id}/signal", id: "signalCommand", summary: "Signal a command"},
		onCommand(r, func(h *command.Handle, ctx context.Context, body api.SignalRequest) error {
			return h.Signal(ctx, body.Signal)
		}))
	handle(r, route{pattern: "POST /v1/commands/{id}/resize", id: "resizeTerminal", summary: "Resize a command's terminal"},
		onCommand(r, (*command.Handle).Resize))
}

type commandInput[B any] struct {
	ByID
	Body B
}

// onCommand makes the handler of an action that has a body and no reply.
func onCommand[B any](r *routes, act func(*command.Handle, context.Context, B) error) func(context.Context, *commandInput[B]) (*struct{}, error) {
	return func(ctx context.Context, in *commandInput[B]) (*struct{}, error) {
		h, err := r.Commands.Open(ctx, in.ID)
		if err != nil {
			return nil, err
		}
		return nil, act(h, ctx, in.Body)
	}
}

func (r *routes) withOutputEvents(response *huma.Response) *huma.Response {
	return withEvents(response, schemaOf[api.Command](r), schemaOf[api.Output](r), schemaOf[api.Dropped](r), schemaOf[api.Error](r))
}

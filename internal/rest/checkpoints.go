package rest

import (
	"context"
	"net/http"
	"slices"

	"github.com/sandlot/sandlot/api"
)

func (r *routes) addCheckpoints() {
	handle(r, route{
		pattern: "POST /v1/sandboxes/{id}/checkpoints", id: "createCheckpoint", summary: "Copy a sandbox's volume, without ending its processes",
		status: http.StatusCreated, repeat: replayOrRerun,
	}, func(ctx context.Context, in *struct {
		BySandbox
		Body *api.CheckpointRequest
	}) (*reply[api.Checkpoint], error) {
		return newCheckpoint(r.Checkpoints.Create(ctx, newID(ctx), in.Sandbox, orZero(in.Body)))
	})

	handle(r, route{pattern: "GET /v1/sandboxes/{id}/checkpoints", id: "listSandboxCheckpoints", summary: "List a sandbox's checkpoints, newest first"},
		func(ctx context.Context, in *struct {
			BySandbox
			api.Paging
		}) (*reply[api.Page[api.Checkpoint]], error) {
			return page(r.Checkpoints.ListOf(ctx, in.Sandbox, in.Paging))
		})

	handle(r, route{pattern: "GET /v1/checkpoints", id: "listCheckpoints", summary: "List checkpoints, those of deleted sandboxes and imported ones too"},
		func(ctx context.Context, in *struct {
			api.Paging
			All bool `query:"all" doc:"Everyone's in the workspace; for admins."`
		}) (*reply[api.Page[api.Checkpoint]], error) {
			return page(r.Checkpoints.List(ctx, in.All, in.Paging))
		})

	handle(r, route{pattern: "GET /v1/checkpoints/{id}", id: "getCheckpoint", summary: "Show a checkpoint"},
		func(ctx context.Context, in *ByID) (*reply[api.Checkpoint], error) {
			return ok(r.Checkpoints.Get(ctx, in.ID))
		})

	handle(r, route{pattern: "DELETE /v1/checkpoints/{id}", id: "deleteCheckpoint", summary: "Delete a checkpoint; its forks live on"},
		func(ctx context.Context, in *ByID) (*struct{}, error) { return nil, r.Checkpoints.Delete(ctx, in.ID) })

	r.addCheckpointContent()
	r.addForks()
	r.addTrash()
}

func newCheckpoint(c api.Checkpoint, err error) (*reply[api.Checkpoint], error) {
	return answer(http.StatusCreated, c, err)
}

func (r *routes) addCheckpointContent() {
	handle(r, route{pattern: "GET /v1/checkpoints/{id}/changes", id: "listCheckpointChanges", summary: "List what changed from another checkpoint to this one"},
		func(ctx context.Context, in *struct {
			ByID
			api.Paging
			From string `query:"from" doc:"The id of the other checkpoint; by default, an empty volume."`
		}) (*reply[api.Page[api.Change]], error) {
			return page(r.Checkpoints.Changes(ctx, in.From, in.ID, in.Paging))
		})

	handleRaw(r, route{
		pattern: "GET /v1/checkpoints/{id}/export", id: "exportCheckpoint", summary: "Read a checkpoint as a tar file",
		responses: responses{http.StatusOK: {Description: "The archive. If it can't all be sent, the connection is cut.", Content: binary(mediaTar)}},
	}, func(w http.ResponseWriter, req *http.Request, in *ByID) error {
		w.Header().Set("Content-Type", mediaTar)
		return r.Checkpoints.Export(req.Context(), in.ID, w)
	})

	handleRaw(r, route{
		pattern: "POST /v1/checkpoints/import", id: "importCheckpoint", summary: "Make a checkpoint of a tar file that was exported",
		status: http.StatusCreated, accepts: mediaTar, repeat: replayOrRerun,
		responses: responses{http.StatusCreated: jsonOf[api.Checkpoint](r, "The checkpoint.")},
	}, func(w http.ResponseWriter, req *http.Request, in *struct {
		Name string `query:"name"`
	}) error {
		c, err := r.Checkpoints.Import(req.Context(), newID(req.Context()), in.Name, req.Body)
		if err != nil {
			return err
		}
		return sendJSON(w, req, http.StatusCreated, c)
	})
}

func (r *routes) addForks() {
	handle(r, route{
		pattern: "POST /v1/sandboxes/{id}/fork", id: "forkSandbox", summary: "Make new sandboxes from a sandbox's current state, or an earlier one",
		status: http.StatusCreated, repeat: replayOrRerun, responses: responses{http.StatusAccepted: jsonOf[api.Forks](r, describeUnconfirmed)},
	}, func(ctx context.Context, in *struct {
		BySandbox
		Confirming
		Body *api.ForkRequest
	}) (*reply[api.Forks], error) {
		forks, err := r.Checkpoints.Fork(ctx, newID(ctx), in.Sandbox, orZero(in.Body), in.wait())
		underWay := slices.ContainsFunc(forks, func(sb api.Sandbox) bool { return !sb.State.Settled() })
		return answer(acceptedUnless(!underWay, http.StatusCreated), api.Forks{Items: forks}, err)
	})

	handle(r, route{
		pattern: "POST /v1/sandboxes/{id}/restore", id: "restoreSandbox", summary: "End a sandbox's processes, and put its volume back as a checkpoint has it",
		responses: r.unconfirmed(),
	}, func(ctx context.Context, in *struct {
		BySandbox
		Confirming
		Body api.RestoreRequest
	}) (*reply[api.Sandbox], error) {
		return progress(r.Checkpoints.Restore(ctx, in.Sandbox, in.Body, in.wait()))
	})
}

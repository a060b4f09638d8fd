package rest

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/sandbox"
)

const describeUnconfirmed = "Accepted, but not confirmed within wait_ms."

type lifecycleInput struct {
	BySandbox
	Confirming
}

func (r *routes) addLifecycle() {
	action := func(verb, summary string) route {
		return route{pattern: "POST /v1/sandboxes/{id}/" + verb, id: verb + "Sandbox", summary: summary, responses: r.unconfirmed()}
	}
	plain := func(call func(*sandbox.Service, context.Context, string, time.Duration) (sandbox.Progress, error)) func(context.Context, *lifecycleInput) (*reply[api.Sandbox], error) {
		return func(ctx context.Context, in *lifecycleInput) (*reply[api.Sandbox], error) {
			return progress(call(r.Sandboxes, ctx, in.Sandbox, in.wait()))
		}
	}
	handle(r, action("start", "Start a sandbox, or resume it if it is paused"), plain((*sandbox.Service).Start))
	handle(r, action("resume", "Resume a sandbox, or start it if it is off"), plain((*sandbox.Service).Start))
	handle(r, action("pause", "Freeze a sandbox's processes"), plain((*sandbox.Service).Pause))

	handle(r, action("stop", "End a sandbox's processes, and keep its volume"),
		func(ctx context.Context, in *struct {
			BySandbox
			Confirming
			DiscardCheckpoints bool `query:"discard_checkpoints" doc:"The same as in the body."`
			Body               *api.StopRequest
		}) (*reply[api.Sandbox], error) {
			req := orZero(in.Body)
			req.DiscardCheckpoints = req.DiscardCheckpoints || in.DiscardCheckpoints
			return progress(r.Sandboxes.Stop(ctx, in.Sandbox, req, in.wait()))
		})

	handle(r, action("restart", "Discard a sandbox's instance, even a failed or hung one; the next use starts it"),
		func(ctx context.Context, in *struct {
			BySandbox
			Confirming
			Body *api.RestartRequest
		}) (*reply[api.Sandbox], error) {
			return progress(r.Sandboxes.Restart(ctx, in.Sandbox, orZero(in.Body).InstanceID, in.wait()))
		})

	handle(r, route{pattern: "POST /v1/sandboxes/{id}/heartbeat", id: "heartbeatSandbox", summary: "Keep a sandbox from being reaped", repeat: replayOrRerun},
		func(ctx context.Context, in *lifecycleInput) (*reply[api.Sandbox], error) {
			return ok(r.Sandboxes.Heartbeat(ctx, in.Sandbox))
		})
	handle(r, route{pattern: "POST /v1/sandboxes/{id}/forget", id: "forgetSandbox", summary: "Orphan a sandbox, so that its scope builds a new one", repeat: replayOrRerun},
		func(ctx context.Context, in *BySandbox) (*reply[api.Sandbox], error) {
			return ok(r.Sandboxes.Forget(ctx, in.Sandbox))
		})
	r.addBatch("init", "Start the workspace's sandboxes ahead of their use", (*sandbox.Service).InitAll)
	r.addBatch("stop", "Stop all of the workspace's sandboxes", (*sandbox.Service).StopAll)
	r.addBatch("destroy", "Delete all of the workspace's sandboxes", (*sandbox.Service).DestroyAll)

	handleRaw(r, route{
		pattern: "DELETE /v1/sandboxes/{id}", id: "deleteSandbox", summary: "Delete a sandbox",
		status: http.StatusNoContent, responses: r.unconfirmed(),
	}, r.deleteSandbox)

	handleRaw(r, route{
		pattern: "POST /v1/sandboxes/{id}/lease", id: "holdLease", summary: "Hold a sandbox's lease while the reply stays open", repeat: rerun,
		responses: responses{http.StatusOK: withEvents(&huma.Response{Description: "Keep-alives, until the sandbox is deleted."})},
	}, r.holdLease)
}

func (r *routes) addBatch(verb, summary string, call func(*sandbox.Service, context.Context, time.Duration) (api.Batch, error)) {
	handle(r, route{
		pattern: "POST /v1/workspace/" + verb, id: verb + "Workspace", summary: summary,
		responses: responses{http.StatusAccepted: jsonOf[api.Batch](r, describeUnconfirmed)},
	}, func(ctx context.Context, in *Confirming) (*reply[api.Batch], error) {
		batch, err := call(r.Sandboxes, ctx, in.wait())
		underWay := slices.ContainsFunc(batch.Items, func(item api.BatchItem) bool { return !item.Confirmed && item.Error == nil })
		return answer(acceptedUnless(!underWay, http.StatusOK), batch, err)
	})
}

func (r *routes) deleteSandbox(w http.ResponseWriter, req *http.Request, in *struct {
	BySandbox
	Confirming
	Purge bool `query:"purge" doc:"Erase its volume and logs at once."`
}) error {
	p, err := r.Sandboxes.Delete(req.Context(), in.Sandbox, in.Purge, in.wait())
	switch {
	case err != nil:
		return err
	case !p.Confirmed:
		return sendJSON(w, req, http.StatusAccepted, p.Sandbox)
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

func (r *routes) holdLease(w http.ResponseWriter, req *http.Request, in *BySandbox) error {
	release, ended, err := r.Sandboxes.HoldLease(req.Context(), in.Sandbox)
	if err != nil {
		return err
	}
	defer release()
	admitRetries(req.Context())
	return streamEvents(w, req, func(e *events) error {
		e.ping()
		select {
		case <-ended:
		case <-req.Context().Done():
		}
		return nil
	})
}

func (r *routes) unconfirmed() responses {
	return responses{http.StatusAccepted: jsonOf[api.Sandbox](r, describeUnconfirmed)}
}

func progress(p sandbox.Progress, err error) (*reply[api.Sandbox], error) {
	return answer(acceptedUnless(p.Confirmed, http.StatusOK), p.Sandbox, err)
}

func acceptedUnless(confirmed bool, status int) int {
	if confirmed {
		return status
	}
	return http.StatusAccepted
}

package rest

import (
	"context"
	"mime"
	"net/http"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/artifact"
)

// ByArtifact names an artifact.
type ByArtifact struct {
	Artifact string `path:"id" doc:"The artifact's id, or a name for the caller's newest that has it."`
}

func (r *routes) addArtifacts() {
	handleRaw(r, route{
		pattern: "POST /v1/artifacts", id: "publishArtifact", summary: "Store the body as an artifact",
		status: http.StatusCreated, accepts: mediaBytes, repeat: replayOrRerun,
		responses: responses{http.StatusCreated: jsonOf[api.Artifact](r, "The artifact.")},
	}, func(w http.ResponseWriter, req *http.Request, in *api.ArtifactRequest) error {
		a, err := r.Artifacts.Publish(req.Context(), newID(req.Context()), artifact.Upload{ArtifactRequest: *in, Body: req.Body, Size: req.ContentLength})
		if err != nil {
			return err
		}
		return sendJSON(w, req, http.StatusCreated, a)
	})

	handle(r, route{pattern: "POST /v1/sandboxes/{id}/artifacts", id: "publishFile", summary: "Store a sandbox's file as an artifact", status: http.StatusCreated, repeat: replayOrRerun},
		func(ctx context.Context, in *struct {
			BySandbox
			Body api.PublishRequest
		}) (*reply[api.Artifact], error) {
			a, err := r.Artifacts.PublishFile(ctx, newID(ctx), in.Sandbox, in.Body)
			return answer(http.StatusCreated, a, err)
		})

	handle(r, route{pattern: "GET /v1/artifacts", id: "listArtifacts", summary: "List artifacts, newest first"},
		func(ctx context.Context, in *struct {
			api.ArtifactFilter
			api.Paging
		}) (*reply[api.Page[api.Artifact]], error) {
			return page(r.Artifacts.List(ctx, in.ArtifactFilter, in.Paging))
		})

	handle(r, route{pattern: "GET /v1/artifacts/{id}", id: "getArtifact", summary: "Describe an artifact"},
		func(ctx context.Context, in *ByArtifact) (*reply[api.Artifact], error) {
			return ok(r.Artifacts.Get(ctx, in.Artifact))
		})

	handleRaw(r, route{
		pattern: "GET /v1/artifacts/{id}/content", id: "readArtifact", summary: "Read an artifact",
		responses: responses{
			http.StatusOK:             {Description: "Its bytes, as an attachment. The ETag is their SHA-256.", Content: binary(mediaBytes)},
			http.StatusPartialContent: {Description: "The bytes that a Range header asked for.", Content: binary(mediaBytes)},
		},
	}, r.readArtifact)

	handle(r, route{pattern: "POST /v1/artifacts/{id}/deliver", id: "deliverArtifact", summary: "Write an artifact to a file in a sandbox"},
		func(ctx context.Context, in *struct {
			ByArtifact
			Body api.DeliverRequest
		}) (*reply[api.FileInfo], error) {
			return ok(r.Artifacts.Deliver(ctx, in.Artifact, in.Body))
		})

	handle(r, route{pattern: "DELETE /v1/artifacts/{id}", id: "deleteArtifact", summary: "Erase an artifact"},
		func(ctx context.Context, in *ByArtifact) (*struct{}, error) {
			return nil, r.Artifacts.Delete(ctx, in.Artifact)
		})
}

// readArtifact serves what a sandbox made from the API's own origin, so a browser must only save it.
func (r *routes) readArtifact(w http.ResponseWriter, req *http.Request, in *ByArtifact) error {
	a, content, err := r.Artifacts.Open(req.Context(), in.Artifact)
	if err != nil {
		return err
	}
	defer content.Close()
	defer context.AfterFunc(req.Context(), func() { content.Close() })() // for a caller who is dismissed
	h := w.Header()
	h.Set("Content-Type", mediaBytes)
	h.Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": a.Name}))
	h.Set("Content-Security-Policy", "default-src 'none'; sandbox")
	h.Set("Cache-Control", "private, no-cache")
	h.Set("ETag", `"`+a.SHA256+`"`)
	http.ServeContent(w, req, "", a.CreatedAt, content)
	return nil
}

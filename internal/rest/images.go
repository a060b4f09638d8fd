package rest

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"mime/multipart"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/image"
)

const mediaForm = "multipart/form-data"

// ByImage names an image.
type ByImage struct {
	Image string `path:"id" doc:"The image's id, its digest, or its name with each / written as %2F."`
}

func (r *routes) addImages() {
	handle(r, route{pattern: "GET /v1/images", id: "listImages", summary: "List the workspace's images and the caller's own"},
		func(ctx context.Context, in *struct {
			api.Paging
			All bool `query:"all" doc:"Every member's too; for admins."`
		}) (*reply[api.Page[api.Image]], error) {
			return page(r.Images.List(ctx, in.All, in.Paging))
		})

	handle(r, route{pattern: "GET /v1/images/{id}", id: "getImage", summary: "Show an image"},
		func(ctx context.Context, in *ByImage) (*reply[api.Image], error) {
			return ok(r.Images.Get(ctx, in.Image))
		})

	handle(r, route{pattern: "DELETE /v1/images/{id}", id: "removeImage", summary: "Remove an image that no sandbox is made from"},
		func(ctx context.Context, in *ByImage) (*struct{}, error) { return nil, r.Images.Remove(ctx, in.Image) })

	handle(r, route{pattern: "GET /v1/default-image", id: "getDefaultImage", summary: "Show the workspace's default image"},
		func(ctx context.Context, _ *struct{}) (*reply[api.DefaultImage], error) {
			return ok(r.Images.Default(ctx))
		})

	handle(r, route{pattern: "PUT /v1/default-image", id: "setDefaultImage", summary: "Choose the workspace's default image"},
		func(ctx context.Context, in *struct{ Body api.DefaultImage }) (*reply[api.DefaultImage], error) {
			return ok(r.Images.SetDefault(ctx, in.Body.Image))
		})

	handleRaw(r, route{
		pattern: "POST /v1/images/load", id: "loadImages", summary: "Load a file from docker save, or a tar file of an OCI layout", accepts: mediaTar,
		repeat: replayOrRerun, responses: responses{http.StatusOK: jsonOf[api.LoadedImages](r, "The images that the file held.")},
	}, func(w http.ResponseWriter, req *http.Request, in *struct {
		Name string `query:"name" doc:"For the file's one image, in place of the names that it has there."`
	}) error {
		loaded, err := r.Images.Load(req.Context(), in.Name, req.Body)
		if err != nil {
			return err
		}
		return sendJSON(w, req, http.StatusOK, loaded)
	})

	watched := func() responses {
		return responses{http.StatusOK: withEvents(jsonOf[api.Image](r, "The image. As events: any number of update, and then image or error."),
			schemaOf[api.ImageUpdate](r), schemaOf[api.Image](r))}
	}
	handleRaw(r, route{pattern: "POST /v1/images/pull", id: "pullImage", summary: "Pull an image from its registry", repeat: rerun, responses: watched()},
		func(w http.ResponseWriter, req *http.Request, in *struct{ Body api.PullRequest }) error {
			return sendImage(w, req, func(ctx context.Context, watch image.Watcher) (api.Image, error) {
				return r.Images.Pull(ctx, in.Body, watch)
			})
		})

	handleRaw(r, route{pattern: "POST /v1/images/build", id: "buildImage", summary: "Build an image from a Dockerfile", accepts: mediaForm, repeat: rerun, responses: watched()},
		func(w http.ResponseWriter, req *http.Request, _ *struct{}) error {
			build, files, err := readBuild(req)
			if err != nil {
				return err
			}
			return sendImage(w, req, func(ctx context.Context, watch image.Watcher) (api.Image, error) {
				return r.Images.Build(ctx, build, files, watch)
			})
		})
	r.api.OpenAPI().Paths["/v1/images/build"].Post.RequestBody.Content = map[string]*huma.MediaType{
		mediaJSON: {Schema: schemaOf[api.BuildRequest](r)},
		mediaForm: {Schema: &huma.Schema{
			Type: huma.TypeObject, Required: []string{"request"}, Description: "The request, and then a tar archive of what it can COPY.",
			Properties: map[string]*huma.Schema{"request": schemaOf[api.BuildRequest](r), "context": binary(mediaTar)[mediaTar].Schema},
		}},
	}
}

// readBuild reads a request that is JSON, or a form with that as its first part. The context is
// left to be read. As elsewhere the body's label is ignored: a form begins with its boundary.
func readBuild(req *http.Request) (build api.BuildRequest, files io.Reader, err error) {
	const longestBoundary = len("--") + 70 + len("\r\n")
	body := bufio.NewReader(req.Body)
	head, _ := body.Peek(longestBoundary) // an error comes again
	line, _, _ := strings.Cut(string(head), "\n")
	boundary, isForm := strings.CutPrefix(strings.TrimSpace(line), "--")
	if !isForm {
		err = decodeBuild(body, &build)
		return build, nil, err
	}
	malformed := api.Errorf(api.CodeInvalid, "body: the form must have a part named request, and then may have one named context")
	form := multipart.NewReader(body, boundary)
	first, err := form.NextPart()
	if err != nil || first.FormName() != "request" {
		return build, nil, malformed
	}
	if err := decodeBuild(first, &build); err != nil {
		return build, nil, err
	}
	switch second, err := form.NextPart(); {
	case errors.Is(err, io.EOF):
		_, _ = drained{body}.Read(nil)
		return build, nil, nil
	case err != nil || second.FormName() != "context":
		return build, nil, malformed
	default:
		return build, io.MultiReader(second, drained{body}), nil
	}
}

// drained discards the end of a body. Only then does the server notice a caller that hangs up.
type drained struct{ body io.Reader }

func (d drained) Read([]byte) (int, error) {
	_, err := io.CopyN(io.Discard, d.body, api.MaxBodySize)
	return 0, cmp.Or(err, io.EOF)
}

func decodeBuild(r io.Reader, build *api.BuildRequest) error {
	text, err := io.ReadAll(io.LimitReader(r, api.MaxBodySize+1))
	if len(text) > api.MaxBodySize {
		return errBodyTooLarge()
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := cmp.Or(err, decoder.Decode(build)); err != nil {
		return api.Errorf(api.CodeInvalid, "body: %v", err)
	}
	return nil
}

// sendImage answers with what work makes, and streams its updates to a caller who wants events.
// The stream begins with the first of them, so that an earlier failure is still a problem.
func sendImage(w http.ResponseWriter, req *http.Request, work func(context.Context, image.Watcher) (api.Image, error)) error {
	if !wantsEvents(req) {
		made, err := work(req.Context(), nil)
		if err != nil {
			return err
		}
		return sendJSON(w, req, http.StatusOK, made)
	}
	var made api.Image
	var failure error
	updates := make(chan api.ImageUpdate)
	go func() {
		defer close(updates)
		made, failure = work(req.Context(), func(update api.ImageUpdate) { updates <- update })
	}()
	update, more := <-updates
	if !more && failure != nil {
		return failure
	}
	return streamEvents(w, req, func(e *events) error {
		for ; more; update, more = <-updates {
			_ = cmp.Or(e.send(api.SSEImageUpdate, "", update), e.flush()) // a caller that has gone ends the work
		}
		if failure != nil {
			return failure
		}
		return e.send(api.SSEImage, "", made)
	})
}

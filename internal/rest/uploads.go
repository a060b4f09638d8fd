package rest

import (
	"net/http"

	"github.com/sandlot/sandlot/api"
)

func (r *routes) addUploads() {
	handleRaw(r, route{
		pattern: "POST /v1/sandboxes/{id}/uploads", id: "attachFile", summary: "Store an attachment in uploads/, never overwriting",
		status: http.StatusCreated, accepts: mediaBytes,
		responses: responses{http.StatusCreated: jsonOf[api.FileInfo](r, "The file, with the path that it got.")},
	}, func(w http.ResponseWriter, req *http.Request, in *struct {
		BySandbox
		Name string `query:"name" required:"true" doc:"The file's own name. It is made safe, and numbered if it is taken."`
	}) error {
		info, err := r.Files.Attach(req.Context(), in.Sandbox, in.Name, req.Body, req.ContentLength)
		if err != nil {
			return err
		}
		return sendJSON(w, req, http.StatusCreated, info)
	})
}

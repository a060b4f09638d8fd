package rest

import (
	"io"
	"net/http"
	"strconv"

	"github.com/danielgtaylor/huma/v2"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/files"
)

const (
	mediaTar = "application/x-tar"

	downloadBufferSize = 128 << 10
)

func (r *routes) addFileContent() {
	handleRaw(r, route{
		pattern: "GET /v1/sandboxes/{id}/files", id: "readFile", summary: "Read a file",
		responses: responses{http.StatusOK: {
			Description: "The file's bytes. If they can't all be sent, the connection is cut.",
			Content:     binary(mediaBytes),
			Headers:     map[string]*huma.Header{"ETag": {Description: "The file's version, for If-Match.", Schema: &huma.Schema{Type: huma.TypeString}}},
		}},
	}, r.readFile)

	handleRaw(r, route{
		pattern: "PUT /v1/sandboxes/{id}/files", id: "writeFile", summary: "Write a file atomically, making its parents", accepts: mediaBytes,
		responses: responses{
			http.StatusOK:      jsonOf[api.FileInfo](r, "The file, which replaced another."),
			http.StatusCreated: jsonOf[api.FileInfo](r, "The file, which is new."),
		},
	}, r.writeFile)
}

func (r *routes) readFile(w http.ResponseWriter, req *http.Request, in *ByPath) error {
	content, err := r.Files.Open(req.Context(), in.Sandbox, in.Path)
	if err != nil {
		return err
	}
	defer content.Close()
	w.Header().Set("ETag", content.ETag)
	if content.Size >= 0 {
		w.Header().Set("Content-Length", strconv.FormatInt(content.Size, 10))
	}
	return sendBytes(w, req, mediaBytes, content)
}

func (r *routes) writeFile(w http.ResponseWriter, req *http.Request, in *struct {
	ByPath
	Overwrite bool   `query:"overwrite" doc:"Replace a file that exists."`
	Mode      string `query:"mode" doc:"The permission bits in octal. By default those of the file that is replaced, or 0644."`
	IfMatch   string `header:"If-Match" doc:"Replace the file only if this is still its ETag."`
}) error {
	info, created, err := r.Files.Write(req.Context(), in.Sandbox, files.Upload{
		Path: in.Path, Body: req.Body, Size: req.ContentLength, Mode: in.Mode, Overwrite: in.Overwrite, IfMatch: in.IfMatch,
	})
	switch {
	case err != nil:
		return err
	case created:
		return sendJSON(w, req, http.StatusCreated, info)
	default:
		return sendJSON(w, req, http.StatusOK, info)
	}
}

func (r *routes) addArchives() {
	handleRaw(r, route{
		pattern: "GET /v1/sandboxes/{id}/archive", id: "readArchive", summary: "Read a folder's contents, or one file, as a tar archive",
		responses: responses{http.StatusOK: {Description: "The archive. If it can't all be sent, the connection is cut.", Content: binary(mediaTar)}},
	}, func(w http.ResponseWriter, req *http.Request, in *ByPath) error {
		archive, err := r.Files.Pack(req.Context(), in.Sandbox, in.Path)
		if err != nil {
			return err
		}
		defer archive.Close()
		return sendBytes(w, req, mediaTar, archive)
	})

	handleRaw(r, route{
		pattern: "PUT /v1/sandboxes/{id}/archive", id: "unpackArchive", summary: "Unpack a tar archive into a folder, making it",
		status: http.StatusNoContent, accepts: mediaTar,
	}, func(w http.ResponseWriter, req *http.Request, in *struct {
		ByPath
		Overwrite bool `query:"overwrite" doc:"Replace files that exist."`
	}) error {
		err := r.Files.Unpack(req.Context(), in.Sandbox, in.Path, req.Body, in.Overwrite)
		if err == nil {
			w.WriteHeader(http.StatusNoContent)
		}
		return err
	})
}

// sendBytes begins the reply with body's first byte, so that an earlier failure is still a problem.
func sendBytes(w http.ResponseWriter, req *http.Request, media string, body io.Reader) error {
	w.Header().Set("Content-Type", media)
	if req.Method != http.MethodHead {
		if n, err := io.CopyBuffer(w, body, make([]byte, downloadBufferSize)); err != nil || n > 0 {
			return err
		}
	}
	w.WriteHeader(http.StatusOK)
	return nil
}

package repo

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/repo/git"
)

func answerLFS(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", git.LFSMediaType)
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

func (v visit) pullLarge() error { return v.mirror.PullLarge(v.Context(), v.sandbox, idsOf(v.held)) }

// find returns the path of an LFS object that the sandbox may read without asking upstream, or "".
func (v visit) find(object git.Large) string {
	return v.mirror.FindLarge(object, v.sandbox, idsOf(v.held))
}

// batch points each LFS transfer at the server. Upstream is asked only when an object is downloaded.
func (s *Service) batch(w http.ResponseWriter, v visit) error {
	var batch git.Batch
	if err := json.NewDecoder(io.LimitReader(v.Body, 1<<20)).Decode(&batch); err != nil || batch.Operation != "download" && batch.Operation != "upload" {
		return api.Errorf(api.CodeInvalid, "that isn't an LFS batch of at most 1 MiB")
	}
	uploading := batch.Operation == "upload"
	if uploading && len(v.held) == 0 {
		return errReadOnly
	}
	if err := v.pullLarge(); err != nil {
		return err
	}
	reply := git.Batch{Objects: []git.BatchEntry{}}
	for _, asked := range batch.Objects {
		entry := git.BatchEntry{Large: asked.Large, Authenticated: true}
		switch {
		case !entry.Valid():
			entry.Error = &git.BatchError{Code: http.StatusUnprocessableEntity, Message: "that isn't an LFS object's id and size"}
		case uploading && v.find(entry.Large) != "":
		case uploading && entry.Size > s.opts.MaxBranch:
			entry.Error = &git.BatchError{Code: http.StatusUnprocessableEntity, Message: fmt.Sprintf("it is over %d MiB, which is max_branch_mb under [repos]", s.opts.MaxBranch>>20)}
		default:
			href := fmt.Sprintf("http://%s%s%s/%d", Host, strings.TrimSuffix(v.URL.EscapedPath(), "batch"), entry.OID, entry.Size)
			entry.Actions = map[string]git.Action{batch.Operation: {Href: href}}
		}
		reply.Objects = append(reply.Objects, entry)
	}
	answerLFS(w, http.StatusOK, reply)
	return nil
}

func (v visit) object() (git.Large, error) {
	size, err := strconv.ParseInt(v.PathValue("bytes"), 10, 64)
	object := git.Large{OID: v.PathValue("oid"), Size: size}
	if err != nil || !object.Valid() {
		return object, api.Errorf(api.CodeInvalid, "that isn't an LFS object's id and size")
	}
	return object, nil
}

func (s *Service) downloadLarge(w http.ResponseWriter, v visit) error {
	object, err := v.object()
	if err == nil {
		err = v.pullLarge()
	}
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	if path := v.find(object); path != "" {
		http.ServeFile(w, v.Request, path)
		return nil
	}
	if object.Size > s.opts.MaxFetch {
		return api.Errorf(api.CodeTooLarge, "the LFS object is over %d MiB, which is max_fetch_mb under [repos]", s.opts.MaxFetch>>20)
	}
	leave, err := s.enter(v)
	if err != nil {
		return err
	}
	defer leave()
	reply := &flushing{ResponseWriter: w}
	err = s.within(v.Context(), func(ctx context.Context) error {
		return v.mirror.FetchLarge(ctx, s.remote(v.repo, v.source), object, reply)
	})
	if reply.begun {
		return nil // the client checks the hash too
	}
	return err
}

func (s *Service) uploadLarge(_ http.ResponseWriter, v visit) error {
	object, err := v.object()
	if err != nil {
		return err
	}
	if len(v.held) == 0 {
		return errReadOnly
	}
	leave, err := s.enter(v)
	if err != nil {
		return err
	}
	defer leave()
	return v.mirror.ReceiveLarge(v.Context(), object, v.sandbox, v.Body, s.opts.MaxBranch)
}

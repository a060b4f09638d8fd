package repo

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/repo/git"
	"github.com/sandlot/sandlot/internal/repo/mirror"
	"github.com/sandlot/sandlot/internal/store"
)

const (
	maxRequest = 16 << 20 // apart from a pack
	// maxServed is how many of one sandbox's requests may have git running at once. More wait.
	maxServed = 8
	// refreshWait is how long a sandbox's fetch waits for upstream, before it gets what the mirror has.
	refreshWait = 15 * time.Second
)

type sandboxKey struct{}

// Serve is an egress.BuiltIn: it answers one connection of a sandbox with git's smart HTTP, and LFS.
func (s *Service) Serve(ctx context.Context, sandbox string, client net.Conn) {
	ctx, done := context.WithCancel(context.WithValue(ctx, sandboxKey{}, sandbox))
	defer done()
	server := http.Server{
		Handler: s.routes(), ErrorLog: log.New(io.Discard, "", 0), MaxHeaderBytes: 16 << 10,
		ReadHeaderTimeout: time.Minute, IdleTimeout: time.Minute, ReadTimeout: s.opts.Timeout, WriteTimeout: 3 * s.opts.Timeout,
		BaseContext: func(net.Listener) context.Context { return ctx },
		ConnState: func(_ net.Conn, state http.ConnState) {
			if state == http.StateClosed {
				done()
			}
		},
	}
	_ = server.Serve(&single{client}) // which returns while the connection is still being served
	<-ctx.Done()
}

// single is a listener with one connection.
type single struct{ conn net.Conn }

func (l *single) Accept() (conn net.Conn, err error) {
	if conn, l.conn = l.conn, nil; conn == nil {
		return nil, net.ErrClosed
	}
	return conn, nil
}

func (*single) Close() error   { return nil }
func (*single) Addr() net.Addr { return &net.TCPAddr{} }

// visit is a sandbox's request to a repository that it has, or to one of that repository's submodules.
type visit struct {
	*http.Request
	sandbox string
	repo    api.Repo
	mirror  *follower
	source  string         // what the mirror follows
	held    []store.Branch // none in a submodule, which can only be read
}

func (s *Service) newRoutes() *http.ServeMux {
	mux := http.NewServeMux()
	for pattern, handle := range map[string]func(http.ResponseWriter, visit) error{
		"GET %s/info/refs":                      s.advertise,
		"POST %s/" + git.UploadPack:             s.upload,
		"POST %s/" + git.ReceivePack:            s.receive,
		"POST %s/info/lfs/objects/batch":        s.batch,
		"GET %s/info/lfs/objects/{oid}/{bytes}": s.downloadLarge,
		"PUT %s/info/lfs/objects/{oid}/{bytes}": s.uploadLarge,
	} {
		for _, base := range []string{"/{repo}", "/{repo}/modules/{module}"} {
			mux.HandleFunc(fmt.Sprintf(pattern, base), func(w http.ResponseWriter, r *http.Request) {
				v, err := s.admit(r)
				if err == nil {
					err = handle(w, v)
				}
				if err != nil && r.Context().Err() == nil {
					s.refuse(w, r, err)
				}
			})
		}
	}
	return mux
}

// refuse answers so that git, or its LFS filter, shows the cause.
func (s *Service) refuse(w http.ResponseWriter, r *http.Request, err error) {
	if !strings.Contains(r.URL.Path, "/info/lfs/") {
		http.Error(w, s.public(err), api.CodeOf(err).Status())
		return
	}
	answerLFS(w, api.CodeOf(err).Status(), map[string]string{"message": s.public(err)})
}

func (s *Service) admit(r *http.Request) (v visit, err error) {
	ctx, name := r.Context(), strings.TrimSuffix(r.PathValue("repo"), ".git")
	v = visit{Request: r, sandbox: ctx.Value(sandboxKey{}).(string)}
	sb, err := s.db.Sandbox(ctx, v.sandbox)
	if err == nil {
		v.repo, err = s.db.FindRepo(ctx, sb.Workspace, name)
	}
	if err == nil {
		v.held, err = s.db.HeldBranches(ctx, v.repo.ID, v.sandbox)
	}
	if store.IsNotFound(err) || err == nil && len(v.held) == 0 {
		return v, api.Errorf(api.CodeNotFound, "this sandbox has no repository %.100q", name)
	} else if err != nil {
		return v, err
	}
	if r.PathValue("module") == "" {
		v.source = v.repo.URL
		v.mirror, err = s.follower(ctx, v.repo, "")
		return v, err
	}
	key := strings.TrimSuffix(r.PathValue("module"), ".git")
	if known, err := s.hasModule(ctx, v.repo, key); !known {
		return v, cmp.Or(err, api.Errorf(api.CodeNotFound, "%s has no such submodule", name))
	}
	if v.mirror, err = s.follower(ctx, v.repo, key); err == nil {
		v.source, v.held = v.mirror.Source(), nil
	}
	return v, err
}

func (s *Service) hasModule(ctx context.Context, rp api.Repo, key string) (bool, error) {
	if !git.IsHex(key) {
		return false, nil
	}
	return mirror.New(s.vault, rp.ID, key).HasSource(ctx)
}

// enter waits for one of the sandbox's places.
func (s *Service) enter(v visit) (leave func(), err error) {
	return s.places.Lock(v.Context(), fmt.Sprint(v.sandbox, "/", s.requests.Add(1)%maxServed))
}

// body undoes the compression that git may have applied.
func (v visit) body() (io.Reader, error) {
	if !strings.HasSuffix(v.Header.Get("Content-Encoding"), "gzip") {
		return v.Body, nil
	}
	body, err := gzip.NewReader(v.Body)
	if err != nil {
		return nil, api.Errorf(api.CodeInvalid, "the request isn't gzip")
	}
	return body, nil
}

func (v visit) version2() bool { return strings.Contains(v.Header.Get("Git-Protocol"), "version=2") }

func (s *Service) advertise(w http.ResponseWriter, v visit) error {
	service := v.URL.Query().Get("service")
	if service == git.ReceivePack {
		return advertiseReceive(w, v)
	} else if service != git.UploadPack {
		return api.Errorf(api.CodeForbidden, "only git's smart protocol is served")
	}
	// Kept work must be within reach while upstream isn't. The repository's record has the failure.
	patient, cancel := context.WithTimeout(v.Context(), refreshWait)
	defer cancel()
	if err := s.update(patient, v.repo, v.mirror, v.source); err != nil && v.mirror.Refs().IDs == nil {
		return api.Errorf(api.CodeUnavailable, "%s hasn't been fetched yet; `sandlot repo show` says why", v.repo.Name)
	}
	var reply bytes.Buffer
	if !v.version2() {
		reply.WriteString(git.Packet("# service=%s\n", service) + git.Flush)
	}
	if err := s.runUpload(v, nil, &reply); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/x-"+service+"-advertisement")
	_, _ = reply.WriteTo(w)
	return nil
}

func (s *Service) upload(w http.ResponseWriter, v visit) error {
	body, err := v.body()
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/x-"+git.UploadPack+"-result")
	// Git may answer before it has read the whole request.
	_ = http.NewResponseController(w).EnableFullDuplex()
	reply := &flushing{ResponseWriter: w}
	if err := s.runUpload(v, io.LimitReader(body, maxRequest), reply); !reply.begun {
		return err
	}
	return nil // git has said what went wrong
}

func (s *Service) runUpload(v visit, request io.Reader, reply io.Writer) error {
	leave, err := s.enter(v)
	if err != nil {
		return err
	}
	defer leave()
	view, err := v.mirror.View(v.Context(), idsOf(v.held)...)
	if err != nil {
		return err
	}
	defer view.Close()
	if err := view.Show(hiddenRefs(v.held)); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(v.Context(), s.opts.Timeout)
	defer cancel()
	return view.Upload(ctx, v.version2(), request, reply)
}

// flushing passes each write on at once, since some are only signs of life.
type flushing struct {
	http.ResponseWriter
	begun bool
}

func (f *flushing) Write(p []byte) (int, error) {
	f.begun = true
	n, err := f.ResponseWriter.Write(p)
	_ = http.NewResponseController(f.ResponseWriter).Flush()
	return n, err
}

// Package artifact is the service of files that outlive the sandboxes which made them.
//
// An artifact never changes. Its record is written before its blob and deleted after it, so
// whatever a crash leaves is found and erased, and only a whole one is ever shown.
package artifact

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/auth"
	"github.com/sandlot/sandlot/internal/blob"
	"github.com/sandlot/sandlot/internal/files"
	"github.com/sandlot/sandlot/internal/sandbox"
	"github.com/sandlot/sandlot/internal/store"
)

// Options is what the service is made of.
type Options struct {
	DB        *store.DB
	Blobs     blob.Store
	Sandboxes *sandbox.Service
	Files     *files.Service
	Epoch     int64

	MaxSize int64       // of one
	PerUser store.Stock // in each workspace
	MinFree int64       // the bytes that are left free in the blob store
}

// Service manages artifacts.
type Service struct {
	opts Options
	db   *store.DB
	busy *store.Locks // by id, while any server writes or erases its blob
}

// New returns the service.
func New(opts Options) *Service {
	return &Service{opts: opts, db: opts.DB, busy: opts.DB.Locks("artifact")}
}

func key(id string) string { return "artifacts/" + id }

// Get returns an artifact by id, or the newest of the actor's own with that name.
func (s *Service) Get(ctx context.Context, ref string) (api.Artifact, error) {
	found, err := s.find(ctx, ref)
	if err != nil {
		return api.Artifact{}, err
	}
	return found[0], nil
}

// Open is Get with the artifact's bytes, which the caller closes.
func (s *Service) Open(ctx context.Context, ref string) (api.Artifact, io.ReadSeekCloser, error) {
	a, err := s.Get(ctx, ref)
	if err != nil {
		return a, nil, err
	}
	content, err := s.opts.Blobs.Open(ctx, key(a.ID))
	if errors.Is(err, fs.ErrNotExist) {
		err = api.Errorf(api.CodeNotFound, "the bytes of artifact %s are gone", a.ID)
	}
	return a, content, err
}

// List lists the actor's artifacts, or all of the workspace's, newest first.
func (s *Service) List(ctx context.Context, f api.ArtifactFilter, p api.Paging) (none api.Page[api.Artifact], _ error) {
	actor, only, err := s.bounds(ctx)
	scope := actor.Own()
	if err == nil && f.All {
		scope, err = actor.Reach(), actor.RequireAdmin("list everyone's artifacts")
	}
	if err != nil {
		return none, err
	}
	if f.Sandbox != "" {
		switch sb, err := s.opts.Sandboxes.Find(ctx, f.Sandbox); {
		case err == nil:
			f.Sandbox = sb.ID
		case api.CodeOf(err) != api.CodeNotFound: // which a deleted one is
			return none, err
		}
	}
	if f.Sandbox = cmp.Or(f.Sandbox, only); only != "" && f.Sandbox != only {
		return none, nil
	}
	return s.db.Artifacts(ctx, scope, f, p)
}

// Delete erases an artifact. A name will do only if no other has it.
func (s *Service) Delete(ctx context.Context, ref string) error {
	found, err := s.find(ctx, ref)
	switch actor, _ := auth.From(ctx); {
	case err != nil:
		return err
	case len(found) > 1:
		return api.Errorf(api.CodeConflict, "several artifacts are named %q: give the id of one, such as the newest, %s", ref, found[0].ID)
	case !actor.MayReach(found[0].Sandbox):
		return api.Errorf(api.CodeForbidden, "a sandbox may delete only the artifacts that it published")
	}
	a := found[0]
	err = s.db.WriteSynced(ctx, func(tx *store.Tx) error {
		if _, err := tx.Artifact(ctx, a.ID); err != nil {
			return err
		}
		return cmp.Or(tx.PutArtifact(ctx, store.Artifact{Artifact: a}), tx.AddEvent(ctx, event(api.EventArtifactDeleted, a)))
	})
	if store.IsNotFound(err) {
		return notFound(ref)
	}
	if err != nil {
		return err
	}
	return s.Sweep(context.WithoutCancel(ctx), time.Now())
}

// Sweep erases what was deleted, and what a server that is gone left half written.
func (s *Service) Sweep(ctx context.Context, _ time.Time) error {
	ids, err := s.db.AbandonedArtifacts(ctx, s.opts.Epoch)
	for _, id := range ids {
		err = errors.Join(err, s.eraseAbandoned(ctx, id))
	}
	return err
}

func (s *Service) eraseAbandoned(ctx context.Context, id string) error {
	unlock, err := s.busy.Lock(ctx, id)
	if err != nil {
		return err
	}
	defer unlock()
	if _, err := s.db.Artifact(ctx, id); !store.IsNotFound(err) { // a retry has written it since
		return err
	}
	return s.erase(ctx, id)
}

// erase removes a blob, and then its record. The caller holds its lock.
func (s *Service) erase(ctx context.Context, id string) error {
	if err := s.opts.Blobs.Delete(ctx, key(id)); err != nil {
		return err
	}
	return s.db.Write(ctx, func(tx *store.Tx) error { return tx.DeleteArtifact(ctx, id) })
}

// find is the one place that decides who may reach an artifact: its owner, and admins. It returns
// the one with an id, or the two newest with a name.
func (s *Service) find(ctx context.Context, ref string) ([]api.Artifact, error) {
	actor, only, err := s.bounds(ctx)
	if err != nil {
		return nil, err
	}
	switch a, err := s.db.Artifact(ctx, ref); {
	case err == nil && actor.Reach().Covers(a.Workspace, a.Owner) && (only == "" || a.Sandbox == only):
		return []api.Artifact{a}, nil
	case err != nil && !store.IsNotFound(err):
		return nil, err
	}
	named, err := s.db.Artifacts(ctx, actor.Own(), api.ArtifactFilter{Name: ref, Sandbox: only}, api.Paging{Limit: 2})
	switch {
	case err != nil:
		return nil, err
	case ref != "" && len(named.Items) > 0:
		auth.Reached(ctx, ref, named.Items[0].ID)
		return named.Items, nil
	case only != "":
		return nil, api.Errorf(api.CodeNotFound, "there is no artifact %.80q here: a hardened sandbox, or a conversation's or a topic's, reaches only those that it published", ref)
	default:
		return nil, notFound(ref)
	}
}

// bounds returns the actor, and for the delegate of a sandbox that isn't private, that sandbox: it
// reaches only what came from there.
func (s *Service) bounds(ctx context.Context) (actor auth.Actor, only string, err error) {
	if actor, err = auth.From(ctx); err != nil || actor.Sandbox == "" {
		return actor, "", err
	}
	sb, err := s.db.Sandbox(ctx, actor.Sandbox)
	if err == nil && sb.IsPrivateTo(actor.ID) {
		return actor, "", nil
	}
	return actor, actor.Sandbox, err
}

func notFound(ref string) error {
	return api.Errorf(api.CodeNotFound, "there is no artifact %.80q", ref)
}

func event(t api.EventType, a api.Artifact) api.Event {
	return api.Event{Type: t, Workspace: a.Workspace, Owner: a.Owner, SandboxID: a.Sandbox, EventDetails: api.EventDetails{Artifact: a.ID}}
}

package rental

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/auth"
	"github.com/sandlot/sandlot/internal/store"
)

// Sandbox is a sandbox with its rental. One that was made by another door has no deadline, and
// resumes by itself.
type Sandbox struct {
	api.Sandbox
	Terms
	TemplateID, Alias string
	StartedAt, EndAt  time.Time

	rented      bool
	resumeAfter time.Duration // the time that a resume gives it
	sealed      string        // the network's rules
	cameUp      bool          // it has been through a whole start
	leaving     bool
}

// Terms is what was chosen for a sandbox beyond its settings. Forks inherit it.
type Terms struct {
	Profile    Profile `json:"profile"`
	AutoPause  bool    `json:"auto_pause,omitempty"`  // at its deadline it is paused, and not killed
	FilesOnly  bool    `json:"files_only,omitempty"`  // that pause ends its processes
	AutoResume bool    `json:"auto_resume,omitempty"` // a call into it undoes a pause that kept its processes
	Traffic    Network `json:"network"`
}

// Paused reports whether E2B would call it so. That includes a sandbox which has only its files.
func (sb Sandbox) Paused() bool { return !slices.Contains(awakeStates, sb.State) }

var awakeStates = []api.State{api.StateStarting, api.StateRunning, api.StateResuming}

// Frozen reports whether it is paused with its processes.
func (sb Sandbox) Frozen() bool { return sb.State == api.StatePaused || sb.State == api.StatePausing }

// Get returns one of the actor's sandboxes by its whole id.
func (s *Service) Get(ctx context.Context, id string) (Sandbox, error) {
	record, err := s.find(ctx, id)
	if err != nil {
		return Sandbox{}, err
	}
	return s.complete(ctx, s.db.Reader, record)
}

func (s *Service) find(ctx context.Context, id string) (store.Sandbox, error) {
	record, err := s.sandboxes.Find(ctx, id)
	if err == nil && (record.ID != id || record.Intent.Deletes()) || api.CodeOf(err) == api.CodeAmbiguousSandbox {
		err = notFound(id)
	}
	return record, err
}

func notFound(id string) error {
	return api.Errorf(api.CodeNotFound, "there is no sandbox %.80q", id)
}

// read is Get that checks no actor, and also returns one that is leaving.
func (s *Service) read(ctx context.Context, r store.Reader, id string) (Sandbox, error) {
	record, err := r.Sandbox(ctx, id)
	if store.IsNotFound(err) {
		err = notFound(id)
	}
	if err != nil {
		return Sandbox{}, err
	}
	return s.complete(ctx, r, record)
}

func (s *Service) complete(ctx context.Context, r store.Reader, record store.Sandbox) (Sandbox, error) {
	row, err := r.Rental(ctx, record.ID)
	if store.IsNotFound(err) {
		sb := s.view(record)
		sb.TemplateID, sb.StartedAt, sb.AutoResume, sb.Traffic.AllowPublicTraffic = sb.Image, record.StartedAt, true, new(false)
		return sb, nil
	}
	if err != nil {
		return Sandbox{}, err
	}
	return s.join(record, row)
}

func (s *Service) view(record store.Sandbox) Sandbox {
	sb := Sandbox{Sandbox: s.sandboxes.View(record), cameUp: record.Provisioned, leaving: record.Deleted() || record.Intent.Deletes()}
	r, host := &sb.Resources, s.opts.Host
	r.CPUs, r.MemoryMB, r.DiskMB = cmp.Or(r.CPUs, host.CPUs), cmp.Or(r.MemoryMB, host.MemoryMB), cmp.Or(r.DiskMB, host.DiskMB)
	return sb
}

func (s *Service) join(record store.Sandbox, row store.Rental) (Sandbox, error) {
	sb := s.view(record)
	sb.TemplateID, sb.Alias, sb.StartedAt, sb.EndAt = row.Template, row.Alias, row.StartedAt, row.EndAt
	sb.rented, sb.resumeAfter, sb.sealed = true, time.Duration(row.ResumeMS)*time.Millisecond, row.Sealed
	return sb, json.Unmarshal(row.Terms, &sb.Terms)
}

// put writes a sandbox's rental.
func (s *Service) put(ctx context.Context, tx *store.Tx, sb Sandbox) error {
	terms, err := json.Marshal(sb.Terms)
	if err != nil {
		return err
	}
	if sb.sealed != "" { // and for good, so that its programs go on trusting the authority
		s.supplied.Store(sb.ID, nil)
	}
	tx.Announce(newsTerms, "")
	tx.Finally(func(bool) { s.moved.Broadcast() })
	return tx.PutRental(ctx, store.Rental{Sandbox: sb.ID, Template: sb.TemplateID, Alias: sb.Alias,
		StartedAt: sb.StartedAt, EndAt: sb.EndAt, ResumeMS: sb.resumeAfter.Milliseconds(), Terms: terms, Sealed: sb.sealed})
}

// edit changes a sandbox's rental, if it has one, and returns the sandbox as it then is.
func (s *Service) edit(ctx context.Context, id string, change func(*Sandbox)) (sb Sandbox, err error) {
	err = s.db.Write(ctx, func(tx *store.Tx) error {
		if sb, err = s.read(ctx, tx.Reader, id); err == nil && sb.leaving {
			err = notFound(id)
		}
		if err != nil || !sb.rented {
			return err
		}
		change(&sb)
		return s.put(ctx, tx, sb)
	})
	return sb, err
}

// asOwner returns the context for what the service does to a sandbox by itself, on its terms.
func asOwner(ctx context.Context, sb Sandbox) context.Context {
	return auth.With(ctx, auth.Actor{User: api.User{ID: sb.Owner, Workspace: sb.Workspace, Role: api.RoleMember}, Sandbox: sb.ID})
}

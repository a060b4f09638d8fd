package preview

import (
	"context"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/auth"
	"github.com/sandlot/sandlot/internal/sandbox"
	"github.com/sandlot/sandlot/internal/store"
)

var (
	errNoPreview = api.Errorf(api.CodeNotFound, "there is no such preview; it may have been revoked")
	errPrivate   = api.Errorf(api.CodeUnauthenticated, "this preview is private: open it by its browser_url or a signed URL, or send its token as %s", api.HeaderPreviewToken)
	errExpired   = api.Errorf(api.CodeUnauthenticated, "the signed URL has expired; ask for a new one")
)

// Admission is somebody's right to one request to a preview.
type Admission struct {
	Token   string    // the one that let them in; empty for an anonymous visitor
	Expires time.Time // zero for never

	target Target
	cuts   uint64 // the service's, from before the records were read
}

// Admit lets a visitor in, on the first of their tokens that is good or because the preview is public.
func (s *Service) Admit(ctx context.Context, t Target, tokens []string) (Admission, error) {
	s.mu.Lock()
	a := Admission{target: t, cuts: s.cuts}
	s.mu.Unlock()
	p, err := s.db.Preview(ctx, t.Sandbox, t.Port)
	var sb store.Sandbox
	if err == nil {
		sb, err = s.db.Sandbox(ctx, t.Sandbox)
	}
	if store.IsNotFound(err) {
		err = errNoPreview
	}
	if err != nil {
		return Admission{}, err
	}
	refusal := errPrivate
	for _, token := range tokens {
		switch pass, genuine := s.readPass(token, p); {
		case !genuine:
		case !pass.expires.IsZero() && !time.Now().Before(pass.expires):
			refusal = errExpired
		default:
			if works, err := s.worksIn(ctx, pass.user, sb); works || err != nil {
				a.Token, a.Expires = token, pass.expires
				return a, err
			}
		}
	}
	if !s.isPublic(sb, p) {
		return Admission{}, refusal
	}
	return a, nil
}

// worksIn reports whether a user may still work in a sandbox.
func (s *Service) worksIn(ctx context.Context, user string, sb store.Sandbox) (bool, error) {
	member, err := s.db.Member(ctx, sb.Workspace, user)
	if store.IsNotFound(err) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	return sandbox.Admits(ctx, s.db.Reader, sb, auth.Actor{User: member})
}

// visit is a connection into a sandbox, from before it is dialled until it is closed.
type visit struct {
	Target
	token  string
	tunnel bool // it came by the API, and needs no preview
	end    context.CancelCauseFunc
}

func (v *visit) anonymous() bool { return v.token == "" && !v.tunnel }

// Connect wakes the sandbox if it may, and connects a visitor to the port. The connection lasts
// until ctx ends or they lose their right to it.
func (s *Service) Connect(ctx context.Context, a Admission) (*Conn, error) {
	ctx, end := context.WithCancelCause(ctx)
	v := &visit{Target: a.target, token: a.Token, end: end}
	cuts, err := s.begin(ctx, v)
	if err == nil && cuts != a.cuts { // a cut may have missed it
		_, err = s.Admit(ctx, a.target, []string{a.Token})
	}
	if err != nil {
		end(err)
		return nil, err
	}
	if !a.Expires.IsZero() {
		expiry := time.AfterFunc(time.Until(a.Expires), func() { end(errExpired) })
		context.AfterFunc(ctx, func() { expiry.Stop() })
	}
	return s.dial(ctx, v, s.sandboxes.Visit)
}

// begin counts a visit until ctx ends. Every cut after those that it returns will find it.
func (s *Service) begin(ctx context.Context, v *visit) (cuts uint64, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.visits[v.Sandbox]) >= s.opts.MaxConnections {
		return 0, api.Errorf(api.CodeExhausted, "the sandbox has %d connections open, which is max_connections under [previews]", s.opts.MaxConnections)
	}
	if s.visits[v.Sandbox] == nil {
		s.visits[v.Sandbox] = map[*visit]struct{}{}
	}
	s.visits[v.Sandbox][v] = struct{}{}
	context.AfterFunc(ctx, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if delete(s.visits[v.Sandbox], v); len(s.visits[v.Sandbox]) == 0 {
			delete(s.visits, v.Sandbox)
		}
	})
	return s.cuts, nil
}

// cutAfter ends a sandbox's visits that match, once tx is committed. That is before the next
// transaction, so none of them can wake a sandbox that tx stops.
func (s *Service) cutAfter(tx *store.Tx, sandbox string, why error, matches func(*visit) bool) {
	tx.Announce(newsCut, "")
	tx.Finally(func(committed bool) {
		if !committed {
			return
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.cuts++
		for v := range s.visits[sandbox] {
			if matches(v) {
				v.end(why)
			}
		}
	})
}

// newsCut says that some visitors have lost their right.
const newsCut store.News = "previews"

// followCut is cutAfter for what another replica has committed.
func (s *Service) followCut(ctx context.Context, _ string) {
	s.mu.Lock()
	s.cuts++
	s.mu.Unlock()
	_ = s.Sweep(ctx, time.Now()) // or else the next one does
}

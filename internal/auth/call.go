package auth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/ident"
	"github.com/sandlot/sandlot/internal/store"
)

// Operation is what a call asks for, as the audit trail will show it.
type Operation struct {
	Action  string
	Targets []string // the ids or names of what it concerns; never a value or a body
	Reads   bool     // it changes nothing, so only its refusal is recorded
}

// Call is an operation that has been admitted.
type Call struct {
	service *Service
	actor   Actor
	reads   bool
	cancel  context.CancelCauseFunc
	expiry  *time.Timer // nil if the credentials have none

	mu       sync.Mutex // guards the rest
	entry    api.AuditEntry
	created  string
	reached  bool // the actor may reach what the call named
	recorded bool
	loans    []Loan
}

type callKey struct{}

// Admit is the only way from a secret to an actor, so no front door can skip the audit trail. It
// returns the context for the services, which ends early if the caller loses the right to the call:
// see Dismissal. Unless it fails, the call must be ended.
func (s *Service) Admit(ctx context.Context, credentials Credentials, op Operation) (context.Context, *Call, error) {
	s.admitting.RLock()
	defer s.admitting.RUnlock()
	if credentials.Session != nil {
		return s.admitSession(ctx, credentials, op)
	}
	token, err := s.token(ctx, credentials.Secret)
	if err != nil {
		return nil, nil, err // it belongs to no workspace's trail
	}
	return s.admit(ctx, Actor{token: token}, credentials, op)
}

// admit opens a call for an actor of whom only the token is known, with any session or sandbox that
// bounds it. The caller holds admitting.
func (s *Service) admit(ctx context.Context, known Actor, credentials Credentials, op Operation) (_ context.Context, _ *Call, err error) {
	c := &Call{service: s, reads: op.Reads, entry: newEntry(known.token, op)}
	if c.actor, err = s.actor(ctx, known.token, credentials); err != nil {
		c.Record(err)
		return nil, nil, err
	}
	c.actor.Sandbox, c.actor.session = known.Sandbox, known.session
	return c.begin(ctx), c, nil
}

// begin opens a call whose actor is known. The caller holds admitting.
func (c *Call) begin(ctx context.Context) context.Context {
	c.entry.Workspace, c.entry.User = c.actor.Workspace, c.actor.ID
	ctx, c.cancel = context.WithCancelCause(context.WithValue(With(ctx, c.actor), callKey{}, c))
	if session := c.actor.session; session.ID != "" { // it doesn't outlast its token
		c.expiry = time.AfterFunc(time.Until(session.ExpiresAt), func() { c.cancel(dismissal{errNoSession}) })
	} else if token := c.actor.token; !token.ExpiresAt.IsZero() {
		c.expiry = time.AfterFunc(time.Until(token.ExpiresAt), func() { c.cancel(dismissal{errExpired(token)}) })
	}
	c.service.open.Store(c, nil)
	return ctx
}

func newEntry(token api.Token, op Operation) api.AuditEntry {
	e := api.AuditEntry{Time: store.Now(), Workspace: token.Workspace, User: token.User, Token: token.ID, Action: op.Action, Targets: []string{}}
	if token.Service {
		e.ServiceUser = token.User
	}
	for _, target := range op.Targets {
		if secret := api.TokenOfKey(target); strings.HasPrefix(secret, secretPrefix) && len(secret) >= secretSize { // given for the token's id, by mistake
			target = "(a secret)"
		}
		e.Targets = append(e.Targets, fmt.Sprintf("%.*s", api.MaxTitleSize, target))
	}
	return e
}

// Record gives the call its outcome, as soon as that is known. Only the first one counts.
func (c *Call) Record(outcome error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.recorded {
		return
	}
	c.recorded = true
	code := api.CodeOf(outcome)
	if c.reads && !c.isRefusal(code) {
		return
	}
	e := c.entry
	e.ID, e.Outcome, e.Targets = ident.New(), cmp.Or(string(code), api.OutcomeOK), slices.Clone(e.Targets)
	if mayExist := outcome == nil || code.Status() >= 500; c.created != "" && mayExist {
		e.Targets = append(e.Targets, c.created)
	}
	c.service.trail.Add(e)
}

// isRefusal counts not_found, since that is the answer for what is somebody else's.
func (c *Call) isRefusal(code api.Code) bool {
	return code == api.CodeUnauthenticated || code == api.CodeForbidden || code == api.CodePolicyDenied ||
		code == api.CodeNotFound && !c.reached
}

// End ends the call's context. A call that has no outcome by now is recorded as cut short.
func (c *Call) End() {
	c.Record(errCutShort)
	c.service.open.Delete(c)
	c.cancel(nil)
	if c.expiry != nil {
		c.expiry.Stop()
	}
}

var errCutShort = api.Errorf(api.CodeUnavailable, "the call was cut short")

// Close ends the calls that are still open, so that the trail has them before it closes.
func (s *Service) Close() {
	for c := range s.open.Range {
		c.(*Call).End()
	}
}

// amend changes what the context's call will record. Work that no caller asked for has no call.
func amend(ctx context.Context, change func(*Call)) {
	if c, ok := ctx.Value(callKey{}).(*Call); ok {
		c.mu.Lock()
		defer c.mu.Unlock()
		change(c)
	}
}

// Creating tells the audit trail the id of what the context's call creates, or has found in its
// place. The last word counts.
func Creating(ctx context.Context, id string) { amend(ctx, func(c *Call) { c.created = id }) }

// Reached tells the audit trail that the actor may reach what they called ref, and its id. After
// that a not_found, as for a file in a sandbox, is no refusal.
func Reached(ctx context.Context, ref, id string) {
	amend(ctx, func(c *Call) {
		c.reached = true
		if i := slices.Index(c.entry.Targets, ref); i >= 0 {
			c.entry.Targets[i] = id
		} else if !slices.Contains(c.entry.Targets, id) {
			c.entry.Targets = append(c.entry.Targets, id)
		}
	})
}

// dismissal is the cause of a context that ended because its caller lost the right to the call.
type dismissal struct{ error }

// Dismissal returns why the context's caller has lost the right to the call, or nil if they haven't.
func Dismissal(ctx context.Context) error {
	d, _ := errors.AsType[dismissal](context.Cause(ctx))
	return d.error
}

// dismiss ends the open calls of the actors that match, before it returns. It follows the commit
// that refuses their next ones.
func (s *Service) dismiss(why error, matches func(Actor) bool) {
	s.db.Announce(context.Background(), newsRights, "")
	s.admitting.Lock()
	defer s.admitting.Unlock()
	for key := range s.open.Range {
		if c := key.(*Call); matches(c.actor) {
			c.cancel(dismissal{why})
		}
	}
}

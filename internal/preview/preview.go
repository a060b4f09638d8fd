// Package preview is the service that lets visitors reach the ports of sandboxes.
//
// A preview is a port with a host name of its own and a salt. That and the server's key sign tokens,
// each for one user and perhaps for a while. So deleting the preview ends them all, and the database
// alone yields none.
package preview

import (
	"cmp"
	"context"
	"crypto/rand"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/auth"
	"github.com/sandlot/sandlot/internal/check"
	"github.com/sandlot/sandlot/internal/sandbox"
	"github.com/sandlot/sandlot/internal/seal"
	"github.com/sandlot/sandlot/internal/store"
)

// Options is what the service is made of.
type Options struct {
	DB        *store.DB
	Sandboxes *sandbox.Service
	Key       *seal.Key

	AllowPublic    bool
	Wait           time.Duration // how long after a start its services are waited for
	MaxConnections int           // into one sandbox
}

// Service manages previews, and the connections that go into sandboxes.
type Service struct {
	opts      Options
	db        *store.DB
	sandboxes *sandbox.Service
	site      func() (Site, error)

	mu        sync.Mutex
	visits    map[string]map[*visit]struct{} // by sandbox
	cuts      uint64                         // how often rights have been taken away
	restarted map[string]time.Time           // when each sandbox last came back, for as long as that matters
}

// New returns the service, which takes its part in the life of sandboxes.
func New(opts Options) *Service {
	s := &Service{opts: opts, db: opts.DB, sandboxes: opts.Sandboxes,
		visits: map[string]map[*visit]struct{}{}, restarted: map[string]time.Time{}}
	s.sandboxes.Extend(sandbox.Extension{Changed: s.changed, StopAsked: s.stopAsked})
	s.db.Hear(newsCut, s.followCut)
	return s
}

// ServedAt says where previews are served, before the first request. site is called whenever a URL is needed.
func (s *Service) ServedAt(site func() (Site, error)) { s.site = site }

// Open gives a port a preview, or makes the one that it has public or private.
func (s *Service) Open(ctx context.Context, ref string, req api.PreviewRequest) (_ api.Preview, created bool, _ error) {
	sb, err := s.sandboxes.Find(ctx, ref)
	if err := cmp.Or(err, checkPort(req.Port)); err != nil {
		return api.Preview{}, false, err
	}
	site, err := s.site()
	if err != nil {
		return api.Preview{}, false, err
	}
	var p store.Preview
	err = s.db.WriteSynced(ctx, func(tx *store.Tx) (err error) {
		p, created, err = s.put(ctx, tx, sb.ID, req)
		return err
	})
	if err != nil {
		return api.Preview{}, false, err
	}
	actor, _ := auth.From(ctx)
	v := view(site, p, p.Public)
	v.Token, v.BrowserURL = s.token(pass{user: actor.ID}, p), v.URL+"/"
	if !p.Public {
		v.BrowserURL += "?" + api.PreviewTokenParameter + "=" + v.Token
	}
	return v, created, nil
}

func (s *Service) put(ctx context.Context, tx *store.Tx, id string, req api.PreviewRequest) (p store.Preview, created bool, _ error) {
	sb, err := tx.Sandbox(ctx, id)
	if err == nil && leaving(sb) {
		err = api.Errorf(api.CodeConflict, "sandbox %s is being deleted", id)
	}
	if err == nil && req.Public {
		err = s.MayBePublic("public", sb.Settings)
	}
	if err != nil {
		return p, false, err
	}
	all, err := tx.Previews(ctx, id)
	switch i := slices.IndexFunc(all, func(p store.Preview) bool { return p.Port == req.Port }); {
	case err != nil:
		return p, false, err
	case i >= 0:
		p = all[i]
	case len(all) >= api.MaxPreviews:
		return p, false, api.Errorf(api.CodeExhausted, "the sandbox has %d previews, which is the limit; revoke one", api.MaxPreviews)
	default:
		p, created = store.Preview{Sandbox: id, Port: req.Port, Salt: rand.Text(), CreatedAt: store.Now()}, true
	}
	if p.Public && !req.Public {
		s.cutAfter(tx, id, errPrivate, func(v *visit) bool { return v.Port == p.Port && v.anonymous() })
	}
	p.Public = req.Public
	return p, created, tx.PutPreview(ctx, p)
}

// MayBePublic refuses the field, unless a sandbox with these settings may have anonymous visitors.
func (s *Service) MayBePublic(field string, settings api.SandboxSettings) error {
	switch {
	case settings.Hardened:
		return api.Errorf(api.CodePolicyDenied, "%s: a hardened sandbox has no public previews", field)
	case !s.opts.AllowPublic:
		return api.Errorf(api.CodePolicyDenied, "%s: this server has no public previews; see allow_public under [previews]", field)
	}
	return nil
}

// isPublic also holds for rules that came after the preview.
func (s *Service) isPublic(sb store.Sandbox, p store.Preview) bool {
	return p.Public && s.MayBePublic("public", sb.Settings) == nil
}

// List lists a sandbox's previews, by port and without tokens.
func (s *Service) List(ctx context.Context, ref string) (page api.Page[api.Preview], _ error) {
	sb, err := s.sandboxes.Find(ctx, ref)
	if err != nil {
		return page, err
	}
	all, err := s.db.Previews(ctx, sb.ID)
	if err != nil || len(all) == 0 {
		return page, err
	}
	site, err := s.site()
	for _, p := range all {
		page.Items = append(page.Items, view(site, p, s.isPublic(sb, p)))
	}
	return page, err
}

// Revoke deletes a preview, and with it its tokens, signed URLs and open connections.
func (s *Service) Revoke(ctx context.Context, ref string, port int) error {
	sb, err := s.sandboxes.Find(ctx, ref)
	if err := cmp.Or(err, checkPort(port)); err != nil {
		return err
	}
	return s.db.WriteSynced(ctx, func(tx *store.Tx) error {
		s.cutAfter(tx, sb.ID, errNoPreview, func(v *visit) bool { return v.Port == port && !v.tunnel })
		return orNoPreview(tx.DeletePreview(ctx, sb.ID, port), port)
	})
}

// Sign returns a URL that opens a preview for a while.
func (s *Service) Sign(ctx context.Context, ref string, port int, req api.SignRequest) (api.SignedURL, error) {
	sb, err := s.sandboxes.Find(ctx, ref)
	page, pathErr := url.Parse(cmp.Or(req.Path, "/"))
	err = cmp.Or(err, checkPort(port),
		check.Range("expires_in_ms", req.ExpiresInMS, 1, api.MaxSignedURLMS),
		check.Line("path", req.Path, api.MaxSignedPathSize),
		check.That(pathErr == nil && page.Scheme == "" && page.Host == "" && page.User == nil && strings.HasPrefix(page.Path, "/"),
			"path", "must be the part of a URL from its first slash on, such as /app?tab=1"))
	if err != nil {
		return api.SignedURL{}, err
	}
	p, err := s.db.Preview(ctx, sb.ID, port)
	if err != nil {
		return api.SignedURL{}, orNoPreview(err, port)
	}
	site, err := s.site()
	if err != nil {
		return api.SignedURL{}, err
	}
	actor, _ := auth.From(ctx)
	expires := time.UnixMilli(time.Now().UnixMilli() + cmp.Or(req.ExpiresInMS, api.DefaultSignedURLMS)).UTC()
	if page.RawQuery != "" {
		page.RawQuery = strings.ReplaceAll(page.RawQuery, " ", "%20") + "&"
	}
	page.RawQuery += api.PreviewTokenParameter + "=" + s.token(pass{actor.ID, expires}, p)
	return api.SignedURL{URL: site.origin(Target{sb.ID, port}) + page.String(), ExpiresAt: expires}, nil
}

func view(site Site, p store.Preview, public bool) api.Preview {
	return api.Preview{SandboxID: p.Sandbox, Port: p.Port, Public: public, URL: site.origin(Target{p.Sandbox, p.Port}), CreatedAt: p.CreatedAt}
}

func checkPort(port int) error {
	return check.That(1 <= port && port <= api.MaxPort, "port", "must be from 1 to %d, not %d", api.MaxPort, port)
}

func orNoPreview(err error, port int) error {
	if store.IsNotFound(err) {
		return api.Errorf(api.CodeNotFound, "port %d has no preview", port)
	}
	return err
}

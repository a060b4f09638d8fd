package browse

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/browse/cdp"
	"github.com/sandlot/sandlot/internal/browse/page"
	"github.com/sandlot/sandlot/internal/check"
)

var (
	errDisabled        = api.Errorf(api.CodeUnsupported, "browsing is off; with the native driver, the operator can set enabled under [browser]")
	errClosedOnRequest = ended("it was closed on request")
)

// turn is one call's use of a page.
type turn struct {
	api.BrowserCall
	invalid error // what is wrong with the rest of the request
	opens   bool  // it may start the browser, and make the page
	work    func(ctx context.Context, p *page.Page, timeout time.Duration) error
}

func (t turn) name() string { return cmp.Or(t.Page, api.DefaultBrowserPage) }

func (t turn) check() error {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"
	return cmp.Or(
		check.Line("page", t.Page, api.MaxBrowserPageNameSize),
		check.That(strings.Trim(t.Page, letters) == "", "page", "a name has only letters, digits, - and _"),
		check.String("wait_for", t.WaitFor, api.MaxBrowserTargetSize),
		check.Range("timeout_ms", t.TimeoutMS, 0, api.MaxBrowserTimeoutMS),
		t.invalid)
}

// take authorises a turn, wakes the sandbox for it, and waits for the turns before it.
func (s *Service) take(ctx context.Context, ref string, t turn) error {
	sb, err := s.opts.Sandboxes.Find(ctx, ref)
	switch err := cmp.Or(err, t.check()); {
	case err != nil:
		return err
	case !s.opts.Enabled:
		return errDisabled
	case !t.opens && s.current(sb.ID) == nil: // which is no reason to wake anything
		return noPage(t.name())
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	session, err := s.opts.Sandboxes.Use(ctx, sb.ID)
	if err != nil {
		return err
	}
	unlock, err := s.turns.Lock(ctx, sb.ID)
	if err != nil {
		return err
	}
	defer unlock()

	if b := s.current(sb.ID); b != nil {
		// A browser may have died unnoticed, so a turn that opens gets a new one if this one fails it.
		err := s.takeIn(ctx, b, t)
		if err == nil || !t.opens || b.life.Err() == nil || errors.Is(context.Cause(b.life), errClosedOnRequest) {
			return err
		}
		if err := b.discard(ctx, err); err != nil {
			return err
		}
	} else if !t.opens {
		return noPage(t.name())
	}
	b, err := s.launch(session)
	if err != nil {
		return err
	}
	return s.takeIn(ctx, b, t)
}

func (s *Service) takeIn(ctx context.Context, b *browser, t turn) error {
	b.idle.Stop()
	defer b.idle.Reset(s.opts.Idle)
	select {
	case <-b.ready:
	case <-b.gone:
		return context.Cause(b.life)
	case <-ctx.Done():
		return ctx.Err()
	}
	p, err := s.pageFor(ctx, b, t)
	if err == nil {
		err = t.work(ctx, p, cmp.Or(time.Duration(t.TimeoutMS)*time.Millisecond, s.opts.Timeout))
		if p.Err() != nil {
			b.closePage(t.name())
		}
	}
	switch {
	case errors.Is(err, cdp.ErrClosed):
		<-b.life.Done()
		return context.Cause(b.life)
	case api.CodeOf(err) == api.CodeInternal && ctx.Err() == nil:
		return api.Errorf(api.CodeUnavailable, "the browser couldn't do it: %v", err)
	default:
		return err
	}
}

// pageFor returns a turn's page. One that has failed is replaced if the turn opens, and else reported.
func (s *Service) pageFor(ctx context.Context, b *browser, t turn) (*page.Page, error) {
	b.mu.Lock()
	p, count := b.pages[t.name()], len(b.pages)
	b.mu.Unlock()
	switch {
	case p != nil && p.Err() == nil:
		return p, nil
	case p != nil:
		if b.closePage(t.name()); !t.opens {
			return nil, p.Err()
		}
	case !t.opens:
		return nil, noPage(t.name())
	case count >= s.opts.MaxPages:
		return nil, api.Errorf(api.CodeExhausted, "the browser has %d pages, which is max_pages under [browser]; close one, or open the URL in one of them", count)
	}
	// A tab that is half made would be nobody's, so the caller's leaving doesn't end this.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), startTimeout)
	defer cancel()
	p, err := page.New(ctx, b.process.Conn, b.process.Context, b.explain)
	if err != nil {
		if !errors.Is(err, cdp.ErrClosed) {
			b.end(ended("it couldn't make a page"))
		}
		return nil, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.pages[t.name()] = p
	return p, nil
}

// closePage reports whether there was such a page.
func (b *browser) closePage(name string) bool {
	b.mu.Lock()
	p := b.pages[name]
	delete(b.pages, name)
	b.mu.Unlock()
	if p != nil {
		p.Close()
	}
	return p != nil
}

func noPage(name string) error {
	return api.Errorf(api.CodeNotFound, "there is no page %.80q: it was never opened, or has been closed or has ended with its browser", name)
}

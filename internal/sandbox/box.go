package sandbox

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/internal/store"
)

// This file passes on what a driver knows about a box, as the sandbox's reason.

const (
	maxDriverReason = 500
	// unconfirmed follows the reason for a stop, until the driver has its evidence.
	unconfirmed = "the end of its instance is unconfirmed: "
)

// RequireNetworkPolicy refuses what, unless all of a sandbox's traffic goes through the tunnel.
func (s *Service) RequireNetworkPolicy(what string) error { return s.caps.NetworkPolicy.Require(what) }

// patience returns the time that a call to the driver gets.
func (s *Service) patience(usual time.Duration) time.Duration { return max(usual, s.caps.CallTimeout) }

func clip(words string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(words[:min(len(words), maxDriverReason)], "\x00", ""), "")
}

// because adds a cause to a reason, if there is one.
func because(reason, cause string) string {
	if cause == "" {
		return reason
	}
	return reason + ": " + clip(cause)
}

// forUsers returns what a driver's error has to say to the user.
func forUsers(err error) string {
	if problem, ok := errors.AsType[*api.Error](err); ok {
		return problem.Detail
	}
	return ""
}

func (m *machine) setReason(ctx context.Context, sb store.Sandbox, reason string) error {
	return m.report(ctx, sb, func(sb *store.Sandbox) { sb.Reason = reason })
}

// startBox is the driver's Start, with what it waits for on the record meanwhile.
func (m *machine) startBox(ctx context.Context, sb store.Sandbox, spec driver.Spec) error {
	var mu sync.Mutex
	var shown string
	var over bool
	show := func(reason string, last bool) {
		mu.Lock()
		defer mu.Unlock()
		if !over && reason != shown && m.setReason(ctx, sb, clip(reason)) == nil {
			shown = reason
		}
		over = over || last
	}
	if sb.State == api.StateStarting { // a stop that needs an instance has a reason of its own
		spec.OnWait = func(reason string) { show(reason, false) }
		defer show("", true)
	}
	starting, cancel := context.WithTimeout(ctx, max(bootTimeout, m.caps.StartTimeout))
	defer cancel()
	return m.opts.Driver.Start(starting, spec)
}

// examine records why an instance doesn't answer, and reports whether it is gone for certain.
func (m *machine) examine(ctx context.Context, sb store.Sandbox, cause error) (gone bool, _ error) {
	asking, cancel := context.WithTimeout(ctx, m.patience(destroyTimeout))
	defer cancel()
	alive, unknown := m.opts.Driver.Alive(asking, sb.Instance)
	if unknown == nil && !alive {
		reason := reasonDied
		if explainer, ok := m.opts.Driver.(driver.Explainer); ok {
			reason = because(reason, explainer.WhyEnded(asking, sb.Instance))
		}
		return true, m.report(ctx, sb, func(sb *store.Sandbox) { beginStop(sb, store.IntentOff, reason) })
	}
	if reason := because(reasonSilent, forUsers(unknown)); cause != nil && sb.Reason != reason {
		return false, errors.Join(cause, m.setReason(ctx, sb, reason))
	}
	return false, cause
}

// destroyBox is the driver's Destroy, with what holds that up on the record.
func (m *machine) destroyBox(ctx context.Context, sb store.Sandbox) error {
	destroying, cancel := context.WithTimeout(ctx, m.patience(destroyTimeout))
	defer cancel()
	err := m.opts.Driver.Destroy(destroying, sb.Instance)
	reason, _, _ := strings.Cut(sb.Reason, unconfirmed)
	reason = strings.TrimSuffix(reason, "; ")
	if cause := forUsers(err); cause != "" {
		reason = strings.TrimPrefix(reason+"; "+unconfirmed+clip(cause), "; ")
	}
	if reason == sb.Reason {
		return err
	}
	return errors.Join(err, m.setReason(ctx, sb, reason))
}

package server

import (
	"context"
	"errors"
	"net/http"
	"net/netip"
	"slices"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/internal/audit"
	"github.com/sandlot/sandlot/internal/auth"
	"github.com/sandlot/sandlot/internal/blob"
	"github.com/sandlot/sandlot/internal/buildinfo"
	"github.com/sandlot/sandlot/internal/cluster"
	"github.com/sandlot/sandlot/internal/command"
	"github.com/sandlot/sandlot/internal/config"
	"github.com/sandlot/sandlot/internal/conversation"
	"github.com/sandlot/sandlot/internal/datadir"
	"github.com/sandlot/sandlot/internal/doctor"
	"github.com/sandlot/sandlot/internal/e2b"
	"github.com/sandlot/sandlot/internal/e2b/template"
	"github.com/sandlot/sandlot/internal/event"
	"github.com/sandlot/sandlot/internal/files"
	"github.com/sandlot/sandlot/internal/idempotency"
	"github.com/sandlot/sandlot/internal/image/layer"
	"github.com/sandlot/sandlot/internal/instructions"
	"github.com/sandlot/sandlot/internal/metrics"
	"github.com/sandlot/sandlot/internal/outlog"
	"github.com/sandlot/sandlot/internal/policy"
	"github.com/sandlot/sandlot/internal/quota"
	"github.com/sandlot/sandlot/internal/rest"
	"github.com/sandlot/sandlot/internal/sandbox"
	"github.com/sandlot/sandlot/internal/scope"
	"github.com/sandlot/sandlot/internal/store"
	"github.com/sandlot/sandlot/internal/variable"
	"github.com/sandlot/sandlot/internal/webhook"
)

// services is everything behind the front doors.
type services struct {
	rest.Services
	config    config.Config
	dir       datadir.Dir
	db        *store.DB
	blobs     blob.Store
	driver    driver.Driver
	epoch     int64
	node      *cluster.Node // nil on SQLite
	logs      *outlog.Logs
	layers    *layer.Store
	e2b       *e2b.Door
	templates *template.Service

	// What the services that extend sandboxes need of the server.
	doors     []func(next http.Handler) http.Handler // each takes its own requests, and passes on the rest
	listening []func(url string, own []netip.AddrPort)
	sweeps    []func(ctx context.Context, now time.Time) error
	closers   []func()
}

// extend adds the services that have a part in the life of sandboxes, in the order of those parts.
func (s *services) extend() error {
	s.Sandboxes.Extend(s.Sandboxes.HardenedMode())
	for _, add := range []func() error{s.addBlobs, s.addConsole, s.addCheckpoints, s.addImages, s.addMounts, s.addEgress, s.addSecrets, s.addPreviews, s.addBrowser,
		s.addRepos, s.addCheckouts, s.addWorktrees, s.addKnowledge, s.addInside, s.addBackup, s.addMCP, s.addE2B, s.addPool} {
		if err := add(); err != nil {
			return err
		}
	}
	return nil
}

func newServices(o Options, dir datadir.Dir, db *store.DB, blobs blob.Store, d driver.Driver, epoch int64, node *cluster.Node) *services {
	c := o.Config
	logs := outlog.New(db, blobs, c.Limits.LogMB<<20)
	figures := metrics.New(metrics.Options{DB: db, Slots: c.Limits.MaxRunning, Open: c.Metrics.Open})
	variables, policies := variable.New(db, c.Env), policy.New(db, c.CommandPolicy)
	sandboxes := sandbox.New(sandbox.Options{
		DB: db, Logs: logs, Driver: d, Policy: policies, Log: o.Log, Epoch: epoch, Peers: node,
		Started:       figures.ObserveStart,
		MaxRunning:    c.Limits.MaxRunning,
		MinFreeMB:     c.Limits.MinFreeMB,
		Defaults:      api.Resources{CPUs: c.Sandbox.CPUs, MemoryMB: c.Sandbox.MemoryMB, PIDs: c.Sandbox.PIDs},
		IdlePauseMS:   c.Sandbox.IdlePauseMS,
		IdleStopMS:    c.Sandbox.IdleStopMS,
		MaxLifetimeMS: c.Limits.MaxLifetimeMS,
		AllowRoot:     c.Sandbox.AllowRoot,
		Trash:         time.Duration(c.Retention.TrashMS) * time.Millisecond,
	})
	trail := audit.New(db, time.Duration(c.Retention.AuditMS)*time.Millisecond, o.Log)
	conversations := conversation.New(db, sandboxes, o.Log)
	commands := command.New(command.Options{
		DB: db, Logs: logs, Sandboxes: sandboxes, Conversations: conversations, Variables: variables, Policy: policies, Log: o.Log,
	})
	return &services{config: c, dir: dir, db: db, blobs: blobs, driver: d, epoch: epoch, node: node, logs: logs, Services: rest.Services{
		Auth:          auth.New(db, trail),
		Audit:         trail,
		Sandboxes:     sandboxes,
		Commands:      commands,
		Conversations: conversations,
		Scopes:        scope.New(db, sandboxes, commands),
		Files:         files.New(sandboxes),
		Events:        event.New(db, sandboxes, time.Duration(c.Retention.EventsMS)*time.Millisecond),
		Webhooks:      webhook.New(db, c.Webhooks.AllowPrivate, o.Log),
		Instructions:  instructions.New(sandboxes, variables, policies),
		Metrics:       figures,
		Doctor:        &doctor.Service{Examine: func(ctx context.Context) api.Report { return Doctor(ctx, c) }},
		Quotas:        quota.New(db, sandboxes.Defaults()),
		Variables:     variables,
		Policy:        policies,
		Keys:          idempotency.New(db),
		Log:           o.Log,
		Version:       buildinfo.Version(),
	}}
}

// sweep does the housekeeping that is due by now.
func (s *services) sweep(ctx context.Context, now time.Time) error {
	err := errors.Join(
		s.Sandboxes.Reconcile(ctx, now),
		s.Commands.Adopt(ctx),
		s.Auth.Sweep(ctx, now),
		s.Keys.Sweep(ctx, now),
		s.Scopes.Sweep(ctx, now.Add(-time.Duration(s.config.Retention.EventsMS)*time.Millisecond)),
		s.Conversations.Sweep(ctx, now.Add(-time.Duration(s.config.Retention.EventsMS)*time.Millisecond)),
		s.Events.Sweep(ctx, now),
		s.Audit.Sweep(ctx, now),
		s.logs.EraseBefore(ctx, now.Add(-time.Duration(s.config.Retention.LogsMS)*time.Millisecond)),
	)
	for _, sweep := range s.sweeps {
		err = errors.Join(err, sweep(ctx, now))
	}
	return err
}

func (s *services) busy() bool { return s.Sandboxes.Busy() || s.Commands.Busy() }

func (s *services) close() {
	if s.Worktrees != nil { // before the links go, which would fail what the next server can finish
		s.Worktrees.Close()
	}
	if s.templates != nil { // while its steps' sandboxes can still be deleted
		s.templates.Close()
	}
	s.Auth.Close()
	s.Audit.Close()
	s.Webhooks.Close()
	s.Commands.Close()
	s.Sandboxes.Close()
	for _, closeService := range slices.Backward(s.closers) {
		closeService()
	}
}

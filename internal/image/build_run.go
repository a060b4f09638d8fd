package image

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/internal/ident"
	"github.com/sandlot/sandlot/internal/image/dockerfile"
	"github.com/sandlot/sandlot/internal/image/oci"
	"github.com/sandlot/sandlot/internal/sandbox"
	"github.com/sandlot/sandlot/internal/store"
	"github.com/sandlot/sandlot/internal/wire"
)

const (
	// buildImage stands in the settings of a step's sandbox. It is no valid name, so nobody else can ask for it.
	buildImage = "(building)"

	// stepLeaseMS is how long a step's sandbox is left to a new server, which has no use for it.
	stepLeaseMS  = 5000
	stepPatience = time.Minute // for a sandbox to start or to go, and for a guest to keep a deadline
)

type buildKey struct{}

func isBuild(ctx context.Context) bool { return ctx.Value(buildKey{}) != nil }

// settings are those of a step's sandbox. It is a job's, and so is ephemeral and in no list.
func (b *build) settings(id string) api.SandboxSettings {
	persist := api.PersistEverything
	if !b.caps.Persistence.OK {
		persist = api.PersistVolume // such a Layerer reads the instance
	}
	return api.SandboxSettings{
		Image: buildImage, Scope: api.Scope{Kind: api.ScopeJob, Key: "build-" + id}, Bare: true, Persist: persist,
		Resources: b.req.Resources, Network: b.req.Network, Sudo: b.req.Sudo,
		Lifecycle: api.Lifecycle{LeaseMS: stepLeaseMS, HeartbeatIntervalMS: api.MaxDurationMS},
	}
}

func (b *build) runCommand(ctx context.Context, in dockerfile.Instruction) error {
	who, err := b.account(b.config.User)
	if err := cmp.Or(err, b.requireOnlyRoot(who, "USER "+b.config.User)); err != nil {
		return err
	}
	if err := b.makeWorkDir(ctx); err != nil { // a base may name one that it lacks
		return err
	}
	argv := in.List
	if argv == nil {
		argv = []string{"/bin/sh", "-c", in.Rest}
		if len(b.config.Shell) > 0 {
			argv = append(slices.Clone(b.config.Shell), in.Rest)
		}
	}
	return b.runCached(ctx, b.spec(who, b.absolute("."), argv), func(cached bool) { b.announce(in, cached) })
}

func (b *build) spec(who account, dir string, argv []string) wire.Spec {
	spec := wire.Spec{Argv: argv, Cwd: dir, Env: b.vars(), Root: true}
	if !who.isRoot() {
		spec.As = &who.Account
		spec.Env["USER"], spec.Env["LOGNAME"] = who.name, who.name
	}
	spec.Env["HOME"] = cmp.Or(spec.Env["HOME"], who.home)
	return spec
}

// runCached adds what a command changes as a layer.
func (b *build) runCached(ctx context.Context, spec wire.Spec, announce func(cached bool)) error {
	return b.cached(ctx, spec, announce, func() (id oci.Digest, err error) {
		spec.TimeoutMS = cmp.Or(b.req.TimeoutMS, api.DefaultBuildTimeoutMS)
		err = b.inSandbox(ctx, func(session sandbox.Session) error {
			if err := b.execute(ctx, session.Link, spec, b.watch); err != nil {
				return err
			}
			id, err = b.addChanges(ctx, session)
			return err
		})
		return id, err
	})
}

// addChanges ends a sandbox's processes, and stores what has changed in its root.
func (b *build) addChanges(ctx context.Context, session sandbox.Session) (oci.Digest, error) {
	if err := session.Link.Call(ctx, wire.OpDrain, wire.None{}, nil); err != nil {
		return "", err
	}
	return b.addLayer(ctx, func(w io.Writer) error {
		return b.opts.Driver.(driver.Layerer).ExportLayer(ctx, session.Sandbox.ID, w)
	})
}

// inSandbox calls use with a new sandbox whose root is the image so far, and purges that afterwards.
func (b *build) inSandbox(ctx context.Context, use func(sandbox.Session) error) (err error) {
	if _, ok := b.opts.Driver.(driver.Layerer); !ok {
		return api.Errorf(api.CodeUnsupported, "the driver %s can't build images", b.opts.Driver.Name())
	}
	if len(b.config.Layers) == 0 {
		return api.Errorf(api.CodeInvalid, "the image is empty, so it has no program to run")
	}
	id, sandboxes := ident.New(), b.opts.Sandboxes
	b.setBuilding(id, b.root(b.config))
	defer b.setBuilding(id, nil)

	ctx, cancel := context.WithCancel(context.WithValue(ctx, buildKey{}, true))
	defer cancel()
	blueprint := sandbox.Blueprint{ID: id, Workspace: b.Workspace, Owner: b.Owner, Settings: b.settings(id)}
	blueprint.Binding = store.Bind(api.ScopeJob, b.Workspace, b.Owner, blueprint.Settings.Scope.Key)
	var sb store.Sandbox
	err = b.db.Write(ctx, func(tx *store.Tx) error {
		sb, _, err = sandboxes.Provide(ctx, tx, blueprint)
		if sb.Settings.Hardened { // since vet, and whatever else that has made Provide refuse
			return errHardened()
		}
		return err
	})
	if err != nil {
		return err
	}
	defer func() {
		if _, purgeErr := sandboxes.Delete(context.WithoutCancel(ctx), id, true, stepPatience); purgeErr != nil && !isAbsent(purgeErr) {
			b.opts.Log.Warn("a build's sandbox is left to its lease", "sandbox", id, "error", purgeErr)
		}
	}()
	release, _, err := sandboxes.HoldLease(ctx, id)
	if err != nil {
		return err
	}
	defer release()
	started, err := sandboxes.Connect(ctx, sb, api.OutcomeCreated, stepPatience)
	if err == nil && started.State != api.StateRunning {
		err = api.Errorf(api.CodeUnavailable, "its sandbox is %s: %s", started.State, cmp.Or(started.Reason, "it took too long"))
	}
	if err != nil {
		return err
	}
	session, err := sandboxes.Use(ctx, id)
	if err != nil {
		return err
	}
	return use(session)
}

func (s *Service) setBuilding(sandbox string, root *driver.Root) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.building[sandbox] = root; root == nil {
		delete(s.building, sandbox)
	}
}

// provisionStep has root allowed, whatever the operator allows others: it lasts for one command.
func (s *Service) provisionStep(sb store.Sandbox, spec *driver.Spec) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if spec.Root = s.building[sb.ID]; spec.Root == nil {
		return errors.New("the build that it belongs to has ended")
	}
	spec.RootOnly, spec.AllowRoot = true, s.caps.Root.OK
	return nil
}

package image

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/internal/check"
	"github.com/sandlot/sandlot/internal/ident"
	"github.com/sandlot/sandlot/internal/image/dockerfile"
	"github.com/sandlot/sandlot/internal/image/oci"
	"github.com/sandlot/sandlot/internal/link"
	"github.com/sandlot/sandlot/internal/record"
	"github.com/sandlot/sandlot/internal/sandbox"
	"github.com/sandlot/sandlot/internal/store"
	"github.com/sandlot/sandlot/internal/wire"
)

const (
	// buildImage stands in the settings of a step's sandbox. It is no valid name, so nobody else can ask for it.
	buildImage = "(building)"

	// stepLeaseMS is how long a step's sandbox is left to a new server, which has no use for it.
	stepLeaseMS   = 5000
	stepPatience  = time.Minute // for a sandbox to start or to go, and for a guest to keep a deadline
	lastWordsSize = 1000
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

// vet refuses a build whose commands wouldn't be allowed, before any of them has run.
func (b *build) vet(ctx context.Context) error {
	checked := false
	for _, in := range b.file.Steps {
		if in.Keyword != dockerfile.Run {
			continue
		}
		req := api.CommandRequest{Argv: in.List}
		if in.List == nil {
			req.Command = in.Rest
		}
		if err := cmp.Or(b.vetCommand(ctx, req), check.String("command", in.Rest, api.MaxStringSize)); err != nil {
			return in.Blame(err)
		}
		if !checked {
			if err := b.vetSandbox(ctx); err != nil {
				return err
			}
		}
		checked = true
	}
	return nil
}

func (b *build) vetCommand(ctx context.Context, req api.CommandRequest) error {
	verdict, err := b.opts.Policy.Check(ctx, req)
	if err == nil && verdict.Action == api.PolicyConfirm {
		err = api.Errorf(api.CodePolicyDenied, "%s; a build has nobody to confirm it", verdict.Why)
	}
	return err
}

// vetSandbox refuses a build whose steps couldn't have their sandboxes.
func (b *build) vetSandbox(ctx context.Context) error {
	hardening, err := b.opts.Sandboxes.Hardening(ctx)
	if hardening.Enforced {
		return errHardened()
	}
	return cmp.Or(err, b.opts.Sandboxes.Check(context.WithValue(ctx, buildKey{}, true), b.settings(ident.New())))
}

func errHardened() error {
	return api.Errorf(api.CodePolicyDenied, "this workspace's sandboxes are hardened, so nothing runs as root; build the image elsewhere, and load it")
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

// execute runs a command to its end, and passes its output on. It returns nil if that succeeds.
func (b *build) execute(ctx context.Context, l *link.Link, spec wire.Spec, watch Watcher) error {
	ctx, cancel := context.WithTimeout(ctx, time.Duration(spec.TimeoutMS)*time.Millisecond+stepPatience)
	defer cancel()
	out := transcript{watch: watch}
	run := wire.Run{ID: ident.New(), Spec: &spec}
	exit, err := collect(ctx, l, run, out.write)
	switch {
	case err != nil:
		abandon(ctx, l, run.ID)
		return link.Explain(ctx, err)
	case exit.Cause == wire.CauseTimeout:
		err = fmt.Errorf("it took longer than %v, the build's timeout", time.Duration(spec.TimeoutMS)*time.Millisecond)
	case exit.Cause == wire.CauseMemory || exit.Cause == wire.CausePIDs:
		err = fmt.Errorf("it reached the limit on %s; give the build more", exit.Cause)
	case exit.Cause != "":
		err = errors.New("its sandbox was stopped")
	case exit.Code != 0:
		err = fmt.Errorf("it exited with status %d", exit.Code)
	default:
		return nil
	}
	words := strings.TrimSpace(strings.ToValidUTF8(string(out.tail), ""))
	if !b.caps.Root.OK && (strings.Contains(words, "Invalid argument") || strings.Contains(words, "not permitted")) {
		err = fmt.Errorf("%w, perhaps because it needs other ids than root's (%s)", err, b.caps.Root.Why)
	}
	return api.Errorf(api.CodeInvalid, "%s", strings.TrimSuffix(err.Error()+": "+words, ": "))
}

// abandon has a guest forget a command, so that the stop doesn't wait for its output to be collected.
func abandon(ctx context.Context, l *link.Link, command string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = l.Call(ctx, wire.OpForget, []string{command}, nil) // or else the stop only takes longer
}

// collect runs a command in a guest. Its output isn't stored, so nothing could resume it.
func collect(ctx context.Context, l *link.Link, run wire.Run, output func([]byte)) (*wire.Exit, error) {
	stream, err := l.Open(ctx, wire.OpRun, run)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	if err := stream.Recv(&wire.Started{}); err != nil {
		return nil, err
	}
	var records []byte
	for offset := int64(0); ; {
		var batch wire.Batch
		if err := stream.Recv(&batch); err != nil {
			return nil, err
		}
		if records = records[:0]; !batch.Empty {
			if records, err = stream.RecvBytes(records); err != nil {
				return nil, err
			}
		}
		for _, data := range record.All(records) {
			offset += int64(len(data))
			output(data)
		}
		if batch.Last && batch.Exit == nil {
			return nil, wire.ErrProtocol
		}
		if err := stream.Send(wire.Control{Stored: offset, Release: batch.Last}); err != nil || batch.Last {
			return batch.Exit, err
		}
	}
}

// transcript passes output on in whole characters, and keeps its end.
type transcript struct {
	watch         Watcher
	partial, tail []byte
}

func (t *transcript) write(data []byte) {
	t.tail = append(t.tail, data...)
	t.tail = t.tail[max(0, len(t.tail)-lastWordsSize):]

	text := slices.Concat(t.partial, data)
	whole := len(text)
	for i := max(0, len(text)-utf8.UTFMax+1); i < whole; i++ {
		if utf8.RuneStart(text[i]) && !utf8.FullRune(text[i:]) {
			whole = i
		}
	}
	if t.partial = text[whole:]; whole > 0 {
		t.watch(api.ImageUpdate{Output: string(text[:whole])})
	}
}

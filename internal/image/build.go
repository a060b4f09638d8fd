package image

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"maps"
	"path"
	"slices"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/check"
	"github.com/sandlot/sandlot/internal/image/dockerfile"
	"github.com/sandlot/sandlot/internal/image/layer"
	"github.com/sandlot/sandlot/internal/image/oci"
	"github.com/sandlot/sandlot/internal/store"
)

// scratch is the base of an image that has none.
const scratch = "scratch"

// build is the state of a Dockerfile's image, as it grows.
type build struct {
	*job
	req     api.BuildRequest
	file    *dockerfile.File
	context layer.Stack // nil if none was sent
	config  oci.Config
	globals map[string]string // the ARGs before FROM
	args    map[string]string // those since
	number  int               // of the current step
}

// Build makes an image from a Dockerfile. files, which may be nil, is a tar archive of what it can
// COPY, and is read before the first update. The build ends with ctx.
func (s *Service) Build(ctx context.Context, req api.BuildRequest, files io.Reader, watch Watcher) (api.Image, error) {
	j, end, err := s.begin(ctx, "build an image", watch)
	if err != nil {
		return api.Image{}, err
	}
	defer end()
	b := &build{job: j, req: req, args: map[string]string{}}
	ref, err := s.parseNewName(req.Name)
	if err := cmp.Or(err, check.Env("args", req.Args), check.Range("timeout_ms", req.TimeoutMS, 1, api.MaxDurationMS)); err != nil {
		return api.Image{}, err
	}
	if b.file, err = dockerfile.Parse(req.Dockerfile); err != nil {
		return api.Image{}, err
	}
	if err := b.vet(ctx); err != nil {
		return api.Image{}, err
	}
	if files != nil {
		if b.context, err = j.work.Extract(ctx, files); err != nil {
			return api.Image{}, about("context", err)
		}
	}
	if err := b.run(ctx); err != nil {
		return api.Image{}, err
	}
	n, err := j.recordOne(ctx, store.ImageName{Name: ref.String(), Source: api.ImageBuilt, Image: store.Image{Digest: digestOf(b.config), Config: b.config}})
	return view(n), err
}

// digestOf is for values that can't fail to be encoded.
func digestOf(values ...any) oci.Digest {
	text, _ := json.Marshal(values)
	return oci.DigestOf(text)
}

func (b *build) run(ctx context.Context) error {
	if err := b.from(ctx); err != nil {
		return err
	}
	for _, in := range b.file.Steps {
		b.number++
		err := b.step(ctx, in)
		if err := cmp.Or(ctx.Err(), err, b.config.Validate()); err != nil {
			return in.Blame(err)
		}
	}
	return nil
}

func (b *build) announce(in dockerfile.Instruction, cached bool) {
	b.watch(api.ImageUpdate{Step: &api.BuildStep{
		Number: b.number + 1, Total: len(b.file.Steps) + 1, Instruction: in.Text, Cached: cached, Ignored: in.Ignored(),
	}})
}

func (b *build) from(ctx context.Context) (err error) {
	in := b.file.From
	var name string
	if name, b.globals, err = b.file.Base(b.req.Args); err != nil {
		return err
	}
	b.announce(in, false)
	return in.Blame(b.startFrom(ctx, name))
}

func (b *build) startFrom(ctx context.Context, name string) error {
	if b.supplied(name) || name == "host" { // which is nobody's on Docker Hub, whatever the driver
		return api.Errorf(api.CodeUnsupported, "%s is this machine's own programs, which can't be built on; start from an image such as debian", name)
	}
	if name != scratch {
		base, err := b.obtain(ctx, b.user, name, b.req.Credentials, b.watch)
		if err == nil && slices.ContainsFunc(base.Config.Layers, func(id oci.Digest) bool { return !b.work.Hold(id) }) {
			err = errRemoved(name)
		}
		if err != nil {
			return err
		}
		b.config = base.Config
	}
	b.config.Env = b.root(b.config).Env
	return nil
}

// vars returns the variables that an instruction sees.
func (b *build) vars() map[string]string {
	vars := maps.Clone(b.args)
	maps.Copy(vars, b.config.Env)
	return vars
}

func (b *build) stack() layer.Stack { return b.layers.Stack(b.config.Layers) }

// absolute makes a path start at the working folder, unless it starts at the root.
func (b *build) absolute(name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join("/", b.config.WorkDir, name)
}

func (b *build) step(ctx context.Context, in dockerfile.Instruction) (err error) {
	switch in.Keyword {
	case dockerfile.Run:
		return b.runCommand(ctx, in)
	case dockerfile.Copy:
		return b.copy(ctx, in)
	}
	switch b.announce(in, false); in.Keyword {
	case dockerfile.Arg:
		return in.Declare(b.args, b.vars(), b.globals, b.req.Args)
	case dockerfile.Env:
		assignments, err := in.Assignments(b.vars())
		for _, a := range assignments {
			b.config.Env[a.Name] = a.Value
		}
		return err
	case dockerfile.User:
		b.config.User, err = in.Expand(in.Rest, b.vars())
	case dockerfile.Shell:
		b.config.Shell = in.List
	case dockerfile.WorkDir:
		dir, err := in.Expand(in.Rest, b.vars())
		if err != nil {
			return err
		}
		b.config.WorkDir = b.absolute(dir)
		return b.makeWorkDir(ctx)
	}
	return err
}

// cached adds the layer that an earlier build of the user's made from the same layers and inputs,
// or else the one that produce makes. Users share no steps, since each can tamper with their own.
func (b *build) cached(ctx context.Context, inputs any, announce func(cached bool), produce func() (oci.Digest, error)) error {
	step := store.BuildStep{Key: digestOf(b.Scope, b.config.Layers, inputs), Workspace: b.Workspace}
	earlier, err := b.db.BuildStep(ctx, step.Key)
	if err != nil && !store.IsNotFound(err) {
		return err
	}
	hit := err == nil && !b.req.NoCache && b.work.Hold(earlier.Layer)
	if announce(hit); hit {
		step.Layer = earlier.Layer
	} else if step.Layer, err = produce(); err != nil {
		return err
	}
	b.config.Layers, step.UsedAt = append(b.config.Layers, step.Layer), store.Now()
	return b.db.Write(ctx, func(tx *store.Tx) error { return tx.PutBuildStep(ctx, step) })
}

// addLayer stores the archive that write writes.
func (b *build) addLayer(ctx context.Context, write func(io.Writer) error) (oci.Digest, error) {
	r, w := io.Pipe()
	written := make(chan error, 1)
	go func() {
		err := write(w)
		w.CloseWithError(err)
		written <- err
	}()
	id, err := b.work.Add(ctx, "", r)
	r.CloseWithError(err)
	return id, cmp.Or(<-written, err)
}

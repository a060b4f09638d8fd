package image

import (
	"context"
	"io"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/auth"
	"github.com/sandlot/sandlot/internal/backoff"
	"github.com/sandlot/sandlot/internal/image/oci"
	"github.com/sandlot/sandlot/internal/image/registry"
	"github.com/sandlot/sandlot/internal/store"
)

const (
	parallelLayers   = 3
	layerAttempts    = 3
	progressInterval = 200 * time.Millisecond
)

// Pull fetches an image from its registry, and moves the name to it if that has changed.
func (s *Service) Pull(ctx context.Context, req api.PullRequest, watch Watcher) (api.Image, error) {
	if req.IfAbsent {
		actor, err := auth.From(ctx)
		if err != nil {
			return api.Image{}, err
		}
		if left, err := s.leaveToDriver(ctx, actor, req); left || err != nil {
			return api.Image{Name: req.Name, Source: api.ImagePulled, Layers: []string{}}, err
		}
		n, err := s.obtain(ctx, userOf(actor), req.Name, req.Credentials, watch)
		return view(n), err
	}
	j, end, err := s.begin(ctx, "pull an image", watch)
	if err != nil {
		return api.Image{}, err
	}
	defer end()
	if s.supplied(req.Name) {
		return api.Image{}, api.Errorf(api.CodeInvalid, "name: %q is this machine's own programs, and needs no pull", req.Name)
	}
	ref, err := oci.ParseReference(req.Name)
	if err != nil {
		return api.Image{}, about("name", err)
	}
	n, err := j.pull(ctx, ref, req.Credentials)
	return view(n), err
}

func (j *job) pull(ctx context.Context, ref oci.Reference, credentials api.RegistryCredentials) (n store.ImageName, err error) {
	repository := j.repository(j.user, ref, credentials)
	defer repository.Close()
	img, err := oci.Resolve(ctx, repository, ref.Version())
	if err == nil {
		err = j.fetch(ctx, img)
	}
	if err == nil {
		n, err = j.recordOne(ctx, nameFor(img, ref, api.ImagePulled))
	}
	return n, about("pulling "+ref.String(), err)
}

func nameFor(img *oci.Image, ref oci.Reference, source api.ImageSource) store.ImageName {
	return store.ImageName{Name: ref.String(), Manifest: img.Manifest, Source: source, Image: store.Image{Digest: img.ID, Config: img.Config}}
}

// repository opens a name's repository with a user's rights.
func (s *Service) repository(u user, ref oci.Reference, given api.RegistryCredentials) *registry.Repository {
	opts := s.opts.Registries
	s.mu.Lock()
	opts.Policy.Listeners = s.listeners
	s.mu.Unlock()
	lent := u.operator || slices.ContainsFunc(s.opts.SharedRegistries, func(host string) bool { return oci.CanonicalRegistry(host) == ref.Registry })
	opts.Trusted = lent || ref.Registry == oci.DockerHub && opts.HubMirror != ""
	opts.Credentials = func(ctx context.Context, host string) (api.RegistryCredentials, error) {
		switch {
		case given != api.RegistryCredentials{} && oci.CanonicalRegistry(host) == ref.Registry: // and not a mirror
			return given, nil
		case lent:
			return registry.DockerCredentials(ctx, host)
		default:
			return api.RegistryCredentials{}, nil
		}
	}
	return registry.Open(ref, opts)
}

// fetch has the job hold every layer of an image.
func (j *job) fetch(ctx context.Context, img *oci.Image) error {
	visible, err := j.db.ImageNamesFor(ctx, j.Scope)
	if err != nil {
		return err
	}
	var missing []int
	for i, id := range img.Config.Layers {
		if slices.Contains(img.Config.Layers[:i], id) {
			continue
		}
		progress := api.LayerProgress{Digest: string(id), State: api.LayerPresent, Total: img.Blobs[i].Size}
		if !slices.ContainsFunc(visible, func(n store.ImageName) bool { return slices.Contains(n.Config.Layers, id) }) || !j.work.Hold(id) {
			progress.State, missing = api.LayerWaiting, append(missing, i)
		}
		j.watch(api.ImageUpdate{Layer: &progress})
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelLayers)
	for _, i := range missing {
		id := img.Config.Layers[i]
		group.Go(func() error {
			err := j.fetchLayer(ctx, id, img.Blobs[i])
			for attempt, retry := 1, (backoff.Backoff{}); attempt < layerAttempts && api.CodeOf(err) == api.CodeUnavailable && retry.Wait(ctx); attempt++ {
				err = j.fetchLayer(ctx, id, img.Blobs[i])
			}
			return about("layer "+id.Short(), err)
		})
	}
	return group.Wait()
}

func (j *job) fetchLayer(ctx context.Context, id oci.Digest, blob oci.Blob) error {
	r, err := blob.Open(ctx)
	if err != nil {
		return err
	}
	defer r.Close()
	d := &download{Reader: r, watch: j.watch, progress: api.LayerProgress{Digest: string(id), Total: blob.Size}}
	if _, err := j.work.Add(ctx, id, d); err != nil {
		return err
	}
	d.report(api.LayerDone)
	return nil
}

// download reports how much of a layer has been read.
type download struct {
	io.Reader
	watch    Watcher
	progress api.LayerProgress
	reported time.Time
}

func (d *download) Read(p []byte) (int, error) {
	n, err := d.Reader.Read(p)
	if d.progress.Done += int64(n); time.Since(d.reported) >= progressInterval {
		d.report(api.LayerDownloading)
	}
	return n, err
}

func (d *download) report(state api.LayerState) {
	d.progress.State, d.reported = state, time.Now()
	d.watch(api.ImageUpdate{Layer: new(d.progress)})
}

// autoPull is a pull that any number of sandboxes and builds may be waiting for.
type autoPull struct {
	shelf store.Scope
	name  string
}

// obtain returns a user's image, and pulls it if it isn't here.
func (s *Service) obtain(ctx context.Context, u user, name string, credentials api.RegistryCredentials, watch Watcher) (store.ImageName, error) {
	n, err := find(ctx, s.db.Reader, u.Scope, name)
	if !isAbsent(err) || !s.pullable(name) {
		return n, err
	}
	ref, _ := oci.ParseReference(name) // as find has
	if puller := s.puller(u, ref); puller != u {
		u, credentials = puller, api.RegistryCredentials{}
	}
	key := autoPull{u.shelf(), ref.String()}
	if err := s.pulled.Until(ctx, func() bool { return s.setPulling(key, true) }); err != nil {
		return n, err
	}
	defer s.pulled.Broadcast()
	defer s.setPulling(key, false)
	if n, err = find(ctx, s.db.Reader, u.Scope, name); !isAbsent(err) {
		return n, err
	}
	j, end, err := s.beginFor(ctx, u, watch)
	if err != nil {
		return n, err
	}
	defer end()
	return j.pull(ctx, ref, credentials)
}

// pullable reports whether an image that isn't here is pulled unasked. A bare digest says nothing of where from.
func (s *Service) pullable(name string) bool {
	return s.opts.AutoPull && !s.supplied(name) && oci.Digest(name).Validate() != nil
}

// puller is who pulls an image for u. The server's default image is the operator's choice, for everybody.
func (s *Service) puller(u user, ref oci.Reference) user {
	if s.sameImage(s.opts.Default, ref.String()) {
		return user{Scope: store.Scope{Workspace: u.Workspace}, admin: true, operator: true}
	}
	return u
}

// setPulling reports whether it made a change.
func (s *Service) setPulling(key autoPull, on bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	changed := s.pulling[key] != on
	if s.pulling[key] = on; !on {
		delete(s.pulling, key)
	}
	return changed
}

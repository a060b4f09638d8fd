package image

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"strings"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/internal/auth"
	"github.com/sandlot/sandlot/internal/image/layer"
	"github.com/sandlot/sandlot/internal/image/oci"
	"github.com/sandlot/sandlot/internal/sandbox"
	"github.com/sandlot/sandlot/internal/store"
)

// defaultPath is the PATH of an image that sets none.
const defaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// Extension is the service's part in the life of sandboxes. For the driver's own image it makes no query.
func (s *Service) Extension() sandbox.Extension {
	return sandbox.Extension{Admit: s.admit, Verify: s.verify, Changed: s.pin, Probe: s.probe, Provision: s.provision}
}

// layered reports whether a sandbox's root may be one of the service's images.
func (s *Service) layered(sb store.Sandbox) bool {
	return !s.supplied(sb.Settings.Image) && sb.Settings.Image != buildImage
}

func (s *Service) admit(ctx context.Context, r store.Reader, old store.Sandbox, sb *store.Sandbox) error {
	if old.ID != "" {
		return nil // an image can't be patched
	}
	name := cmp.Or(sb.Settings.Image, s.defaultOf(sb.Workspace))
	if sb.Settings.Image = name; s.supplied(name) || name == buildImage && isBuild(ctx) {
		return nil
	}
	_, err := oci.ParseReference(name)
	if s.finder != nil { // which can't be asked in a transaction, so verify does that
		return about("image", err)
	}
	if err == nil && sb.ID != "" && !s.pullable(name) { // of a draft, preflight reports it
		var use store.ImageUse
		if use, err = s.choose(ctx, r, *sb); err == nil && use.Digest == "" {
			err = errAbsent(name)
		}
	}
	return about("image", cmp.Or(err, s.caps.Images.Require("an image")))
}

// choose finds the content for a new sandbox: its origin's, or what the name means to whoever makes it.
func (s *Service) choose(ctx context.Context, r store.Reader, sb store.Sandbox) (store.ImageUse, error) {
	use := store.ImageUse{Sandbox: sb.ID, User: sb.Owner}
	if actor, err := auth.From(ctx); err == nil {
		use.User = actor.ID
	}
	if from := sb.ForkedFrom; from != nil {
		origin, err := r.ImageOfSandbox(ctx, from.Sandbox, sb.Settings.Image)
		if use.Digest = origin; !store.IsNotFound(err) {
			return use, err
		}
	}
	n, err := find(ctx, r, store.Scope{Workspace: sb.Workspace, Owner: use.User}, sb.Settings.Image)
	if isAbsent(err) {
		return use, nil
	}
	use.Digest = n.Digest
	return use, err
}

// pin ties a new sandbox to its image's content, in the transaction that makes it.
func (s *Service) pin(ctx context.Context, tx *store.Tx, old, sb store.Sandbox) error {
	if old.ID != "" || !s.layered(sb) {
		return nil
	}
	use, err := s.choose(ctx, tx.Reader, sb)
	if err != nil {
		return err
	}
	return tx.PutImageUse(ctx, use)
}

// imageOf returns a sandbox's image. If that wasn't here when it was made, it pulls and pins it.
func (s *Service) imageOf(ctx context.Context, sb store.Sandbox) (store.Image, error) {
	use, err := s.db.ImageUse(ctx, sb.ID)
	if err != nil {
		return store.Image{}, err
	}
	if use.Digest != "" {
		return s.db.Image(ctx, use.Digest)
	}
	standing, err := s.db.Standing(ctx, sb.Workspace, use.User)
	if err != nil && !store.IsNotFound(err) { // one who has left has no rights
		return store.Image{}, err
	}
	u := user{Scope: store.Scope{Workspace: sb.Workspace, Owner: use.User}, admin: standing.Role == api.RoleAdmin, operator: standing.Operator}
	n, err := s.obtain(ctx, u, sb.Settings.Image, api.RegistryCredentials{}, nil)
	if err != nil {
		return store.Image{}, err
	}
	return n.Image, s.db.Write(ctx, func(tx *store.Tx) error {
		if _, err := tx.Image(ctx, n.Digest); store.IsNotFound(err) {
			return errRemoved(n.Name)
		}
		use.Digest = n.Digest
		return tx.PutImageUse(ctx, use)
	})
}

func errRemoved(name string) error {
	return api.Errorf(api.CodeConflict, "the image %s was removed at that very moment; try again", name)
}

func (s *Service) provision(ctx context.Context, sb store.Sandbox, spec *driver.Spec) error {
	if sb.Settings.Image == buildImage {
		return s.provisionStep(sb, spec)
	}
	if !s.layered(sb) {
		return nil
	}
	if presence, err := s.inDriverFor(ctx, sb); err != nil || presence != driver.ImageAbsent {
		return err
	}
	img, err := s.imageOf(ctx, sb)
	if err == nil {
		err = s.layers.Fetch(ctx, img.Config.Layers...)
	}
	if err != nil {
		return err
	}
	spec.Root = s.root(img.Config)
	delete(spec.Root.Env, "HOME") // which is the image's user's, and not on the volume
	return nil
}

func (s *Service) root(c oci.Config) *driver.Root {
	root := &driver.Root{Layers: s.layers.Stack(c.Layers), Env: map[string]string{"PATH": defaultPath}}
	maps.Copy(root.Env, c.Env)
	return root
}

// probe reports on the image and the programs in it. A preflight pulls nothing, but asks the registry.
func (s *Service) probe(ctx context.Context, sb store.Sandbox) []api.Check {
	if !s.layered(sb) {
		return nil
	}
	const fix = "check the name; pull, load or build the image; or leave it out, to get the default"
	name := sb.Settings.Image
	presence, err := s.inDriverFor(ctx, sb)
	if err != nil {
		return []api.Check{sandbox.Finding("image", name, err, fix)}
	}
	if presence != driver.ImageAbsent {
		return s.probeInDriver(ctx, sb, presence, fix)
	}
	var img store.Image
	if sb.Instance != "" {
		img, err = s.imageOf(ctx, sb)
	} else if use, chooseErr := s.choose(ctx, s.db.Reader, sb); chooseErr != nil {
		err = chooseErr
	} else if use.Digest != "" {
		img, err = s.db.Image(ctx, use.Digest)
	} else {
		checks := []api.Check{sandbox.Finding("image", name+" will be pulled at the start", s.checkPull(ctx, name), fix)}
		if len(sb.Settings.Requires) > 0 {
			checks = append(checks, api.Check{Name: "programs", Required: true, Detail: "unchecked: the image isn't here yet", Fix: "pull it first"})
		}
		return checks
	}
	if err == nil {
		err = s.layers.Fetch(ctx, img.Config.Layers...)
	}
	checks := []api.Check{sandbox.Finding("image", name, err, fix)}
	if err != nil {
		return checks
	}
	root := s.root(img.Config)
	for _, program := range sb.Settings.Requires {
		checks = append(checks, sandbox.Finding("program "+program, "the image has it", findProgram(root, program), "build an image that has it"))
	}
	return checks
}

// checkPull reports why the actor couldn't pull an image.
func (s *Service) checkPull(ctx context.Context, name string) error {
	actor, err := auth.From(ctx)
	ref, parseErr := oci.ParseReference(name)
	if err := cmp.Or(err, parseErr); err != nil {
		return err
	}
	if !s.pullable(name) {
		return errAbsent(name)
	}
	repository := s.repository(s.puller(userOf(actor), ref), ref, api.RegistryCredentials{})
	defer repository.Close()
	_, err = oci.Resolve(ctx, repository, ref.Version())
	return about(ref.String(), err)
}

// findProgram looks for an absolute path, or a name on the PATH.
func findProgram(root *driver.Root, program string) error {
	folders := strings.Split(root.Env["PATH"], ":")
	if strings.HasPrefix(program, "/") {
		folders = []string{""}
	}
	for _, folder := range folders {
		found, err := layer.Stack(root.Layers).Find(folder + "/" + program)
		if err == nil && found.Info != nil && found.Info.Mode().IsRegular() && found.Info.Mode()&0o111 != 0 {
			return nil
		}
	}
	return errors.New("the image doesn't have it")
}

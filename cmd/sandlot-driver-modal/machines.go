package main

import (
	"context"
	"errors"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	modal "github.com/modal-labs/modal-client/go"

	"github.com/sandlot/sandlot/driver/module"
)

const snapshotTimeout = 10 * time.Minute

// imageName keeps an image's name to one word, since the SDK puts it in a Dockerfile.
var imageName = regexp.MustCompile(`^[\w][\w./:@-]*$`)

// provider makes machines of Modal's sandboxes, in one app.
type provider struct {
	client  *modal.Client
	options options
	found   atomic.Pointer[modal.App]
}

func (p *provider) app(ctx context.Context) (*modal.App, error) {
	if app := p.found.Load(); app != nil {
		return app, nil
	}
	app, err := p.client.Apps.FromName(ctx, p.options.App, &modal.AppFromNameParams{CreateIfMissing: true})
	p.found.Store(app)
	return app, classify(err)
}

func (p *provider) image(ctx context.Context, checkpoint string) (*modal.Image, error) {
	switch {
	case checkpoint != "":
		image, err := p.client.Images.FromID(ctx, checkpoint, nil)
		if err = classify(err); module.CodeOf(err) == module.CodeNotFound {
			err = module.Errorf(module.CodeCheckpointUnavailable, "Modal no longer has the snapshot %s", checkpoint)
		}
		return image, err
	case strings.HasPrefix(p.options.Image, "im-") && !strings.ContainsAny(p.options.Image, "/:"):
		image, err := p.client.Images.FromID(ctx, p.options.Image, nil)
		return image, classify(err)
	default:
		return p.client.Images.FromRegistry(p.options.Image, nil), nil
	}
}

// Create opens no port: a connect token reaches the guest's, and nobody without one does.
func (p *provider) Create(ctx context.Context, order module.Order) (string, error) {
	app, err := p.app(ctx)
	if err != nil {
		return "", err
	}
	image, err := p.image(ctx, order.Checkpoint)
	if err != nil {
		return "", err
	}
	o := p.options
	params := &modal.SandboxCreateParams{
		Name: order.Name, Tags: order.Labels, Command: []string{"sleep", "infinity"}, Timeout: wholeSeconds(order.Timeout()),
		CPU: o.CPUs, CPULimit: o.CPUs, MemoryMiB: o.MemoryMB, MemoryLimitMiB: o.MemoryMB, Regions: o.Regions,
	}
	if order.CloseNetwork { // BlockNetwork would close the way in too
		params.OutboundCIDRAllowlist, params.OutboundDomainAllowlist = &modal.Allowlist{}, &modal.Allowlist{}
	}
	sandbox, err := p.client.Sandboxes.Create(ctx, app, image, params)
	if _, taken := errors.AsType[modal.AlreadyExistsError](err); taken { // by the SDK's own first attempt, whose reply was lost
		sandbox, err = p.client.Sandboxes.FromName(ctx, o.App, order.Name, nil)
	}
	if err != nil {
		return "", classify(err)
	}
	return sandbox.SandboxID, nil
}

// wholeSeconds rounds up, since the SDK takes no fractions.
func wholeSeconds(d time.Duration) time.Duration { return (d + time.Second - 1).Truncate(time.Second) }

// List returns them all as one page, since the SDK turns the pages itself.
func (p *provider) List(ctx context.Context, labels map[string]string, _ string) (all []module.Machine, _ string, _ error) {
	app, err := p.app(ctx)
	if err != nil {
		return nil, "", err
	}
	sandboxes, err := p.client.Sandboxes.List(ctx, &modal.SandboxListParams{AppID: app.AppID, Tags: labels})
	if err != nil {
		return nil, "", classify(err)
	}
	for sandbox, err := range sandboxes {
		if err != nil {
			return nil, "", classify(err)
		}
		tags, err := sandbox.GetTags(ctx, nil)
		if err = classify(err); err == nil {
			all = append(all, module.Machine{Name: tags[module.LabelName], Binding: sandbox.SandboxID})
		} else if module.CodeOf(err) != module.CodeNotFound {
			return nil, "", err
		}
	}
	return all, "", nil
}

func (p *provider) Status(ctx context.Context, id string) (module.State, error) {
	sandbox, err := p.client.Sandboxes.FromID(ctx, id, nil)
	if err != nil {
		return "", classify(err)
	}
	exit, err := sandbox.Poll(ctx, nil)
	if exit != nil {
		return module.Gone, nil
	}
	return module.Running, classify(err)
}

func (p *provider) Open(ctx context.Context, id string) (module.Shell, error) {
	sandbox, err := p.client.Sandboxes.FromID(ctx, id, nil)
	return shell{sandbox}, classify(err)
}

func (p *provider) Destroy(ctx context.Context, id string) error {
	sandbox, err := p.client.Sandboxes.FromID(ctx, id, nil)
	if err == nil {
		_, err = sandbox.Terminate(ctx, nil)
	}
	return classify(err)
}

// Checkpoint asks for a snapshot that never expires, since it may be all that a stopped sandbox has.
func (p *provider) Checkpoint(ctx context.Context, id, _ string) (string, error) {
	sandbox, err := p.client.Sandboxes.FromID(ctx, id, nil)
	if err != nil {
		return "", classify(err)
	}
	defer sandbox.Detach() //nolint:errcheck // it has no failure
	image, err := sandbox.SnapshotFilesystem(ctx, &modal.SandboxSnapshotFilesystemParams{TTL: modal.NoExpiryTTL, Timeout: snapshotTimeout})
	if err != nil {
		return "", classify(err)
	}
	return image.ImageID, nil
}

func (p *provider) RemoveCheckpoint(ctx context.Context, reference string) error {
	return classify(p.client.Images.Delete(ctx, reference, nil))
}

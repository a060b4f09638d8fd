package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/internal/ident"
	"github.com/sandlot/sandlot/internal/kube/cluster"
)

// Doctor reports what a driver with these options could do. It poses as an installation of its own,
// and removes what it makes.
func Doctor(ctx context.Context, opts Options) []api.Check {
	opts.Installation = ident.New()
	d, err := newDriver(opts)
	var version string
	if err == nil {
		version, err = d.checkVersion(ctx)
	}
	if err != nil {
		return []api.Check{finding("cluster", "", err)}
	}
	guest := "comes from the image " + opts.GuestImage
	if d.streams() {
		guest = "is sent to each Pod through the API server; kubernetes.guest_image would spare it that"
	}
	checks := []api.Check{
		finding("cluster", fmt.Sprintf("Kubernetes %s at %s, namespace %s", version, d.cluster.Server.Host, d.cluster.Namespace), nil),
		finding("permissions", "it has all that the driver needs", d.checkRights(ctx)),
		finding("guest", guest, d.checkGuest(ctx)),
		finding("admission", "the namespace admits a sandbox's Pod and claim", d.checkAdmission(ctx)),
	}
	if slices.ContainsFunc(checks, func(c api.Check) bool { return !c.OK }) {
		return checks
	}
	return append(checks, d.tryPods(ctx)...)
}

// tryPods starts real ones.
func (d *Driver) tryPods(ctx context.Context) []api.Check {
	sealed, err := d.seal(ctx)
	if err != nil {
		return []api.Check{finding("network policy", "", err)}
	}
	defer d.cluster.Delete(context.WithoutCancel(ctx), cluster.Policies, sealed.Meta) //nolint:errcheck // if it stays, it selects nothing
	if err := d.trySandbox(ctx); err != nil {
		return []api.Check{finding("sandbox", "", err)}
	}
	err = d.probe(ctx)
	enforced := finding("network policy", "it is enforced, both ways", err)
	if d.opts.AllowUnenforcedNetworkPolicy && errors.Is(err, errUnenforced) {
		enforced.Required, enforced.Fix = false, "The settings accept this. Install a network plugin that enforces it, such as Calico or Cilium."
	}
	return []api.Check{finding("sandbox", "a Pod of "+d.opts.Image+" started on a new volume, and its guest answered", nil), enforced}
}

func (d *Driver) trySandbox(ctx context.Context) (err error) {
	spec := d.trial()
	starting, cancel := context.WithTimeout(ctx, d.startTimeout())
	defer cancel()
	if err := d.makeClaim(starting, spec); err != nil {
		return err
	}
	p, err := d.launch(starting, plan{Spec: spec, errand: errandVisit})
	d.dismiss(ctx, p)
	return errors.Join(err, d.removeClaim(context.WithoutCancel(ctx), spec.Sandbox))
}

// trial describes an instance that is no sandbox's.
func (d *Driver) trial() driver.Spec {
	return driver.Spec{Sandbox: ident.New(), Instance: ident.New(), Resources: errandResources, AllowRoot: d.opts.AllowRoot}
}

// finding takes an error that reads "cause; cure".
func finding(name, passed string, err error) api.Check {
	if err == nil {
		return api.Check{Name: name, Required: true, OK: true, Detail: passed}
	}
	cause, cure, _ := strings.Cut(err.Error(), "; ")
	return api.Check{Name: name, Required: true, Detail: cause, Fix: cure}
}

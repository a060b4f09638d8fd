package kube

import (
	"cmp"
	"context"
	"net"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/internal/ident"
	"github.com/sandlot/sandlot/internal/kube/cluster"
	"github.com/sandlot/sandlot/internal/tenant/stow"
)

// errandResources are the limits of the driver's own Pods, without which a quota would refuse them.
var errandResources = api.Resources{CPUs: 1, MemoryMB: 256}

type claim struct {
	cluster.Meta `json:"metadata"`
}

func (d *Driver) claimManifest(spec driver.Spec) object {
	claimed := object{
		"accessModes": []string{d.opts.AccessMode},
		"resources":   object{"requests": object{"storage": mebibytes(cmp.Or(spec.Resources.DiskMB, d.opts.StorageMB))}},
	}
	if d.opts.StorageClass != "" {
		claimed["storageClassName"] = d.opts.StorageClass
	}
	return object{"spec": claimed, "metadata": object{"name": nameOf(spec.Sandbox), "labels": d.labels(map[string]string{labelSandbox: spec.Sandbox})}}
}

func (d *Driver) claimOf(ctx context.Context, sandbox string) (c claim, found bool, err error) {
	if err = d.cluster.Get(ctx, cluster.Claims, nameOf(sandbox), &c); cluster.IsNotFound(err) {
		return c, false, nil
	} else if err == nil {
		err = d.checkOurs(c.Meta)
	}
	return c, err == nil, err
}

// makeClaim makes the sandbox's volume, unless it has one.
func (d *Driver) makeClaim(ctx context.Context, spec driver.Spec) error {
	c, found, err := d.claimOf(ctx, spec.Sandbox)
	if err != nil || found && !c.Deleting() {
		return err
	}
	if found {
		if err := d.awaitRemoval(ctx, c); err != nil {
			return err
		}
	}
	return d.cluster.Create(ctx, cluster.Claims, d.claimManifest(spec), nil)
}

// RemoveVolume deletes the claim. What becomes of its storage is up to the class's reclaim policy.
func (d *Driver) RemoveVolume(ctx context.Context, sandbox string) error {
	if err := d.Forget(ctx, sandbox); err != nil {
		return err
	}
	return d.removeClaim(ctx, sandbox)
}

func (d *Driver) removeClaim(ctx context.Context, sandbox string) error {
	c, found, err := d.claimOf(ctx, sandbox)
	if !found {
		return err
	}
	visitor, found, err := d.podOf(ctx, sandbox)
	if found && visitor.errand() != "" {
		err = d.end(ctx, visitor)
	}
	if err != nil {
		return err
	}
	if err := d.cluster.Delete(ctx, cluster.Claims, c.Meta); err != nil {
		return err
	}
	return d.awaitRemoval(ctx, c)
}

func (d *Driver) awaitRemoval(ctx context.Context, c claim) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	err := cluster.Until(ctx, d.cluster, cluster.Claims, cluster.Named(c.Name), func(claims map[string]claim) bool {
		return claims[c.Name].UID != c.UID
	})
	if err != nil && ctx.Err() != nil {
		return api.Errorf(api.CodeUnavailable, "the cluster hasn't removed the claim %s yet; a Pod or a finalizer may hold it", c.Name)
	}
	return err
}

// Volumes lists the sandboxes that have a claim.
func (d *Driver) Volumes(ctx context.Context) ([]string, error) {
	claims, err := cluster.List[claim](ctx, d.cluster, cluster.Claims, d.ours(labelSandbox))
	var sandboxes []string
	for _, c := range claims {
		sandboxes = append(sandboxes, c.Labels[labelSandbox])
	}
	return sandboxes, err
}

// Visit connects to a guest that has the sandbox's volume: the one that is there, or a new one.
func (d *Driver) Visit(ctx context.Context, sandbox string, use func(net.Conn) error) error {
	unlock, err := d.visits.Lock(ctx, sandbox)
	if err != nil {
		return err
	}
	defer unlock()
	if c, found, err := d.claimOf(ctx, sandbox); !found || c.Deleting() {
		return cmp.Or(err, stow.ErrNoVolume)
	}
	p, found, err := d.podOf(ctx, sandbox)
	if err != nil {
		return err
	}
	starting, cancel := context.WithTimeout(ctx, d.startTimeout())
	defer cancel()
	switch {
	case found && p.errand() == "" && (p.leaving() || !p.serving()):
		return api.Errorf(api.CodeUnavailable, "the Pod of sandbox %s is starting or ending; try again", sandbox)
	case !found || p.leaving() || !p.serving():
		// A root guest can read whatever root has written.
		visit := driver.Spec{Sandbox: sandbox, Instance: ident.New(), Resources: errandResources, AllowRoot: d.opts.AllowRoot}
		p, err = d.launch(starting, plan{Spec: visit, errand: errandVisit})
		defer d.dismiss(ctx, p)
		if err != nil {
			return err
		}
	}
	conn, err := d.dial(ctx, p)
	if err != nil {
		return err
	}
	defer conn.Close()
	return use(conn)
}

package kube

import (
	"context"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/kube/cluster"
)

// find reads an instance's Pod as it is now. No cache could give evidence.
func (d *Driver) find(ctx context.Context, instance string) (_ pod, found bool, _ error) {
	pods, err := cluster.List[pod](ctx, d.cluster, cluster.Pods, d.ours(labelInstance+"="+instance))
	if err != nil || len(pods) == 0 {
		return pod{}, false, err
	}
	return pods[0], true, nil
}

// podOf reads the Pod that has a sandbox's volume.
func (d *Driver) podOf(ctx context.Context, sandbox string) (p pod, found bool, err error) {
	if err = d.cluster.Get(ctx, cluster.Pods, nameOf(sandbox), &p); cluster.IsNotFound(err) {
		return p, false, nil
	} else if err == nil {
		err = d.checkOurs(p.Meta)
	}
	return p, err == nil, err
}

func (d *Driver) checkOurs(m cluster.Meta) error {
	if m.Labels[labelInstallation] != d.opts.Installation {
		return api.Errorf(api.CodeConflict, "%s in the namespace %s isn't this installation's; give each installation a namespace of its own", m.Name, d.cluster.Namespace)
	}
	return nil
}

// Alive says that it doesn't know, and why, while a Pod is on its way out or its node is silent.
func (d *Driver) Alive(ctx context.Context, instance string) (bool, error) {
	switch p, found, err := d.find(ctx, instance); {
	// A sidecar that a webhook has added can keep the phase from following the guest's container.
	case !found, p.ended(), p.container(mainContainer).State.Terminated != nil:
		return false, err
	case p.stranded():
		return false, api.Errorf(api.CodeUnavailable, "%s", p.whyStranded())
	case p.Deleting():
		return false, api.Errorf(api.CodeUnavailable, "%s", p.whyLeaving())
	}
	return true, nil
}

// WhyEnded reads the cause in the Pod, which its finalizer has kept.
func (d *Driver) WhyEnded(ctx context.Context, instance string) string {
	switch p, found, err := d.find(ctx, instance); {
	case err != nil:
		return ""
	case !found:
		return "its Pod was removed from the cluster"
	default:
		return p.whyLeaving()
	}
}

// Destroy never forces the matter: on a silent node it fails, and the sandbox stays stopping.
func (d *Driver) Destroy(ctx context.Context, instance string) error {
	p, found, err := d.find(ctx, instance)
	if !found {
		return err
	}
	return d.end(ctx, p)
}

func (d *Driver) end(ctx context.Context, p pod) error {
	if err := d.cluster.Delete(ctx, cluster.Pods, p.Meta); err != nil {
		return err
	}
	return d.awaitEnd(ctx, p)
}

// awaitEnd waits for evidence that this very Pod has ended, and then lets it go.
func (d *Driver) awaitEnd(ctx context.Context, p pod) error {
	var gone bool
	err := cluster.Until(ctx, d.cluster, cluster.Pods, cluster.Named(p.Name), func(pods map[string]pod) bool {
		if gone = pods[p.Name].UID != p.UID; !gone {
			p = pods[p.Name]
		}
		return gone || p.ended() || p.stranded()
	})
	switch {
	case gone: // so another has seen the evidence, or an operator has vouched for it
		return nil
	case p.stranded():
		return api.Errorf(api.CodeUnavailable, "%s", p.whyStranded())
	case err != nil && ctx.Err() != nil:
		return api.Errorf(api.CodeUnavailable, "the cluster hasn't confirmed that its Pod on node %s has ended", p.Spec.NodeName)
	case err != nil:
		return err
	}
	return d.release(ctx, p)
}

// release frees the name of a Pod that has ended.
func (d *Driver) release(ctx context.Context, p pod) error {
	if !p.Deleting() {
		if err := d.cluster.Delete(ctx, cluster.Pods, p.Meta); err != nil {
			return err
		}
	}
	return d.cluster.Amend(ctx, cluster.Pods, p.Meta, object{"$deleteFromPrimitiveList/finalizers": []string{finalizer}})
}

// Instances leaves out the driver's own errands, unless they were abandoned: another replica may be on one.
func (d *Driver) Instances(ctx context.Context) ([]string, error) {
	pods, err := cluster.List[pod](ctx, d.cluster, cluster.Pods, d.ours(labelInstance))
	var instances []string
	for _, p := range pods {
		if p.errand() == "" || d.abandoned(p, time.Now()) {
			instances = append(instances, p.instance())
		}
	}
	return instances, err
}

func (d *Driver) abandoned(p pod, now time.Time) bool {
	return p.ended() || now.Sub(p.Created) > d.patience(p.errand())
}

// patience is how long an errand may take.
func (d *Driver) patience(e errand) time.Duration {
	if e == errandVisit {
		return d.startTimeout() + time.Hour
	}
	return d.startTimeout() + time.Minute
}

// dismiss ends an errand's Pod, even after ctx has. If it can't, the Pod becomes a stray in time.
func (d *Driver) dismiss(ctx context.Context, p pod) {
	if p.UID == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	if err := d.end(ctx, p); err != nil {
		d.opts.Log.Warn("a Pod of the driver's own wasn't removed", "pod", p.Name, "error", err)
	}
}

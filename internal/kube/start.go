package kube

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/internal/kube/cluster"
	"github.com/sandlot/sandlot/internal/tenant/dial"
)

// Start waits for the scheduler, since an autoscaler may yet bring a node, but gives up at once on
// an image that can't be pulled.
func (d *Driver) Start(ctx context.Context, spec driver.Spec) error {
	if err := d.Check(spec); err != nil {
		return err
	}
	if err := d.recordSite(); err != nil {
		return err
	}
	pending, err := d.Pending(ctx, spec.Sandbox)
	if err != nil {
		return err
	}
	if err := d.makeClaim(ctx, spec); err != nil {
		return err
	}
	p, err := d.launch(ctx, plan{Spec: spec, awaitVolume: pending})
	if err != nil || !pending {
		return err
	}
	conn, err := d.dial(ctx, p)
	if err != nil {
		return err
	}
	return d.Fill(ctx, spec.Sandbox, conn)
}

// launch makes a Pod, and returns once its guest answers.
func (d *Driver) launch(ctx context.Context, pl plan) (pod, error) {
	progress := &progress{tell: pl.Waiting}
	defer progress.stop()
	p, err := d.makePod(ctx, pl, progress)
	if err == nil && d.streams() {
		if p, err = d.await(ctx, p, progress, func(p pod) bool { return p.container(receiver).State.Running != nil }); err == nil {
			progress.set("its Pod is receiving the guest")
			err = d.sendGuest(ctx, p)
		}
	}
	if err == nil {
		p, err = d.awaitGuest(ctx, p, progress)
	}
	if err != nil && errors.Is(context.Cause(ctx), context.DeadlineExceeded) {
		err = api.Errorf(api.CodeUnavailable, "it didn't start in time: %s%s", progress.reason, d.lastWarning(ctx, p))
	}
	return p, err
}

// makePod waits until no other Pod has the sandbox's name, and with it the volume.
func (d *Driver) makePod(ctx context.Context, pl plan, progress *progress) (pod, error) {
	for {
		var p pod
		progress.set("the cluster hasn't accepted its Pod")
		if err := d.cluster.Create(ctx, cluster.Pods, d.podManifest(pl), &p); !cluster.IsConflict(err) {
			return p, err
		}
		holder, found, err := d.podOf(ctx, pl.Sandbox)
		if err != nil {
			return p, err
		} else if !found {
			continue
		}
		progress.set(fmt.Sprintf("its volume is still held by the instance %s, on node %s", holder.instance(), holder.Spec.NodeName))
		// An errand gives way. Another instance is for its server, or the search for strays, to end.
		if holder.instance() == pl.Instance || holder.errand() != "" {
			err = d.end(ctx, holder)
		} else {
			err = d.awaitEnd(ctx, holder)
		}
		if err != nil {
			return p, err
		}
	}
}

// await follows a Pod until it is ready for the next step, or can't become so.
func (d *Driver) await(ctx context.Context, p pod, progress *progress, ready func(pod) bool) (pod, error) {
	var failure string
	err := cluster.Until(ctx, d.cluster, cluster.Pods, cluster.Named(p.Name), func(pods map[string]pod) bool {
		switch now := pods[p.Name]; {
		case now.UID != p.UID:
			failure = "its Pod was deleted"
		case now.leaving():
			failure = now.whyLeaving()
		default:
			p, failure = now, now.whyStuck()
			progress.set(now.whyPending())
		}
		return failure != "" || ready(p)
	})
	if failure != "" {
		err = api.Errorf(api.CodeUnavailable, "%s", failure)
	}
	return p, err
}

// awaitGuest waits until the guest answers, or its Pod tells why it won't.
func (d *Driver) awaitGuest(ctx context.Context, p pod, progress *progress) (pod, error) {
	p, err := d.await(ctx, p, progress, pod.serving)
	if err != nil {
		return p, err
	}
	progress.set(fmt.Sprintf("its guest doesn't answer at %s; the server must be able to reach Pods, and kubernetes.server_labels or server_ranges must match it", p.address()))
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		_, err := d.await(ctx, p, nil, func(pod) bool { return false })
		cancel(err)
	}()
	if dial.Await(ctx, func(ctx context.Context) (net.Conn, error) { return d.dial(ctx, p) }) != nil {
		return p, context.Cause(ctx)
	}
	return p, nil
}

// lastWarning returns what the cluster last complained of about a Pod or its claim, for the end of
// a sentence. A volume or a runtime that is missing shows nowhere else.
func (d *Driver) lastWarning(ctx context.Context, p pod) string {
	type event struct {
		cluster.Meta    `json:"metadata"`
		Reason, Message string
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	// The Pod's status already has what the scheduler says.
	about := cluster.Selector{Fields: "type=Warning,reason!=FailedScheduling,involvedObject.name=" + p.Name}
	events, _ := cluster.List[event](ctx, d.cluster, cluster.Events, about)
	events = slices.DeleteFunc(events, func(e event) bool { return e.Created.Before(p.Created.Add(-time.Second)) })
	if p.Name == "" || len(events) == 0 {
		return ""
	}
	last := slices.MaxFunc(events, func(a, b event) int { return a.Created.Compare(b.Created) })
	return " (" + explain(last.Reason, last.Message) + ")"
}

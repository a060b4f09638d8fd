package kube

import (
	"context"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/internal/ident"
	"github.com/sandlot/sandlot/internal/kube/cluster"
	"github.com/sandlot/sandlot/internal/link"
	"github.com/sandlot/sandlot/internal/record"
	"github.com/sandlot/sandlot/internal/tenant"
	"github.com/sandlot/sandlot/internal/wire"
)

// settling is how long a network plugin gets to apply the policy to a new Pod.
const settling = 3 * time.Second

// probe finds out whether the NetworkPolicy is enforced, which no API tells. It starts one Pod like
// any sandbox's, and one that a second policy opens to it, so that only the first policy lies
// between them. Then each tries to connect to the other.
func (d *Driver) probe(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, d.startTimeout())
	defer cancel()
	breach, err := d.findBreach(ctx)
	if err != nil {
		return fmt.Errorf("starting two Pods to try the NetworkPolicy: %w", err)
	}
	if breach != "" {
		return fmt.Errorf("%w: %s; install a network plugin that does, such as Calico or Cilium, and remove any policy that opens the namespace %s. "+
			"Or set kubernetes.allow_unenforced_network_policy = true, to accept that sandboxes can reach the cluster's network", errUnenforced, breach, d.cluster.Namespace)
	}
	return nil
}

func (d *Driver) findBreach(ctx context.Context) (string, error) {
	ids := map[errand]string{errandSealed: ident.New(), errandOpen: ident.New()}
	peer := []object{{"podSelector": object{"matchLabels": object{labelInstance: ids[errandSealed]}}}}
	opening, err := d.applyPolicy(ctx, nameOf(ids[errandOpen]), object{
		"podSelector": object{"matchLabels": object{labelInstance: ids[errandOpen]}},
		"ingress":     []object{{"from": peer, "ports": guestPort}},
		"egress":      []object{{"to": peer, "ports": guestPort}},
	})
	if err != nil {
		return "", err
	}
	var sealed, open pod
	defer func() {
		var ending sync.WaitGroup
		ending.Go(func() { d.dismiss(ctx, sealed) })
		ending.Go(func() { d.dismiss(ctx, open) })
		_ = d.cluster.Delete(context.WithoutCancel(ctx), cluster.Policies, opening.Meta) // if it stays, it selects nothing
		ending.Wait()
	}()
	launches, launching := errgroup.WithContext(ctx)
	for e, p := range map[errand]*pod{errandSealed: &sealed, errandOpen: &open} {
		launches.Go(func() (err error) {
			*p, err = d.launch(launching, plan{Spec: driver.Spec{Sandbox: ids[e], Instance: ids[e], Resources: errandResources}, errand: e})
			return err
		})
	}
	if err := launches.Wait(); err != nil {
		return "", err
	}

	for _, way := range []struct {
		from, to pod
		breach   string
	}{
		{sealed, open, "a sandbox's Pod could connect to another Pod"},
		{open, sealed, "another Pod could connect to a sandbox's"},
	} {
		if breached, err := d.staysOpen(ctx, way.from, way.to); breached || err != nil {
			return way.breach, err
		}
	}
	return "", nil
}

// staysOpen reports whether one Pod can connect to another, both now and once the network has settled.
func (d *Driver) staysOpen(ctx context.Context, from, to pod) (bool, error) {
	if open, err := d.knock(ctx, from, to); !open {
		return false, err
	}
	select {
	case <-time.After(settling):
	case <-ctx.Done():
	}
	return d.knock(ctx, from, to)
}

// knock has one Pod's guest try to connect to another's.
func (d *Driver) knock(ctx context.Context, from, to pod) (connected bool, _ error) {
	conn, err := d.dial(ctx, from)
	if err != nil {
		return false, err
	}
	l, err := link.New(ctx, conn, 1)
	if err != nil {
		return false, err
	}
	defer l.Close()
	command := wire.Spec{Argv: append([]string{guestProgram}, tenant.Args(tenant.Knock, to.address())...)}
	stream, err := l.Open(ctx, wire.OpRun, wire.Run{ID: ident.New(), Spec: &command})
	if err != nil {
		return false, err
	}
	defer stream.Close()
	exit, err := awaitExit(stream)
	if err == nil && exit.Code != 0 && exit.Code != tenant.ExitShutOut {
		err = fmt.Errorf("the guest's attempt to connect ended with status %d", exit.Code)
	}
	return err == nil && exit.Code == 0, err
}

// awaitExit returns how a command ended, and drops its output.
func awaitExit(stream *wire.Stream) (*wire.Exit, error) {
	err := stream.Recv(&wire.Started{})
	for err == nil {
		var batch wire.Batch
		if err = stream.Recv(&batch); batch.Exit != nil {
			return batch.Exit, nil
		}
		var records []byte
		if err == nil && !batch.Empty {
			records, err = stream.RecvBytes(nil)
		}
		for _, data := range record.All(records) {
			batch.Offset += int64(len(data))
		}
		if err == nil {
			err = stream.Send(wire.Control{Stored: batch.Offset})
		}
	}
	return nil, err
}

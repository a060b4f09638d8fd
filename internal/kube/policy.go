package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"time"

	"github.com/sandlot/sandlot/internal/kube/cluster"
	"github.com/sandlot/sandlot/internal/tenant"
)

// annotationEnforced is on the NetworkPolicy if the last conclusive probe found it enforced, and says when.
const annotationEnforced = "sandlot/enforced-at"

const unenforcedWarning = "kubernetes.allow_unenforced_network_policy is set: unless the cluster enforces NetworkPolicy, " +
	"a program that ignores the proxy can reach whatever a Pod can, other sandboxes included"

var errUnenforced = errors.New("this cluster doesn't enforce NetworkPolicy")

type policy struct {
	cluster.Meta `json:"metadata"`
}

// confine puts the NetworkPolicy in place, and makes sure that it works.
func (d *Driver) confine(ctx context.Context) error {
	sealed, err := d.seal(ctx)
	if err != nil {
		return err
	}
	if d.opts.AllowUnenforcedNetworkPolicy {
		d.opts.Log.Warn(unenforcedWarning)
		return nil
	}
	d.opts.Log.Info("trying whether the cluster enforces the NetworkPolicy, which takes a few Pods")
	record := func(verdict any) error {
		return d.cluster.Amend(ctx, cluster.Policies, sealed.Meta, object{"annotations": object{annotationEnforced: verdict}})
	}
	switch err := d.probe(ctx); {
	case err == nil:
		return record(time.Now().UTC().Format(time.RFC3339))
	case errors.Is(err, errUnenforced):
		return errors.Join(err, record(nil))
	case sealed.Annotations[annotationEnforced] != "" && ctx.Err() == nil:
		// A full cluster mustn't keep away the server that could make room in it.
		d.opts.Log.Warn("the NetworkPolicy couldn't be tried again", "last_enforced", sealed.Annotations[annotationEnforced], "error", err)
		return nil
	default:
		return err
	}
}

// seal lets nothing out of the installation's Pods, and nothing in but the servers, to the guest.
func (d *Driver) seal(ctx context.Context) (policy, error) {
	servers, err := d.servers(ctx)
	if err != nil {
		return policy{}, err
	}
	return d.applyPolicy(ctx, nameOf(d.opts.Installation), object{
		"podSelector": object{"matchLabels": object{labelInstallation: d.opts.Installation}},
		"ingress":     []object{{"from": servers, "ports": guestPort}},
		"egress":      []object{},
	})
}

var guestPort = []object{{"protocol": "TCP", "port": tenant.Port}}

func (d *Driver) applyPolicy(ctx context.Context, name string, spec object) (p policy, err error) {
	spec["policyTypes"] = []string{"Ingress", "Egress"}
	err = d.cluster.Apply(ctx, cluster.Policies, name, object{
		"apiVersion": cluster.Policies.Group + "/v1", "kind": "NetworkPolicy",
		"metadata": object{"name": name, "labels": d.labels(nil)}, "spec": spec,
	}, &p)
	return p, err
}

// servers returns the peers that the settings name, or else this machine.
func (d *Driver) servers(ctx context.Context) (peers []object, _ error) {
	for _, r := range d.opts.ServerRanges {
		peers = append(peers, object{"ipBlock": object{"cidr": r}})
	}
	if len(d.opts.ServerLabels) > 0 {
		peers = append(peers, object{
			"namespaceSelector": object{"matchLabels": object{"kubernetes.io/metadata.name": cmp.Or(d.opts.ServerNamespace, d.cluster.Namespace)}},
			"podSelector":       object{"matchLabels": d.opts.ServerLabels},
		})
	}
	if len(peers) > 0 {
		return peers, nil
	}
	// This only chooses a route: nothing is sent.
	conn, err := new(net.Dialer).DialContext(ctx, "udp", net.JoinHostPort(d.cluster.Server.Hostname(), cmp.Or(d.cluster.Server.Port(), "443")))
	if err != nil {
		return nil, fmt.Errorf("finding the address by which this machine reaches the cluster: %w; set kubernetes.server_ranges", err)
	}
	defer conn.Close()
	own := conn.LocalAddr().(*net.UDPAddr).AddrPort().Addr().Unmap().WithZone("")
	return []object{{"ipBlock": object{"cidr": netip.PrefixFrom(own, own.BitLen())}}}, nil
}

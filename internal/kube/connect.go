package kube

import (
	"context"
	"net"
	"strconv"
	"sync"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/backoff"
	"github.com/sandlot/sandlot/internal/kube/cluster"
	"github.com/sandlot/sandlot/internal/tenant"
	"github.com/sandlot/sandlot/internal/tenant/dial"
)

// dialTimeout is short, because the reason for a silence is sought only after it.
const dialTimeout = 5 * time.Second

// Connect dials the Pod's own address. Mutual TLS rules out another Pod that has inherited it.
func (d *Driver) Connect(ctx context.Context, instance string) (net.Conn, error) {
	p, found, err := d.find(ctx, instance)
	if err != nil {
		return nil, err
	}
	if !found || !p.serving() {
		return nil, api.Errorf(api.CodeUnavailable, "the instance %s has no running Pod", instance)
	}
	return d.dial(ctx, p)
}

func (p pod) address() string { return net.JoinHostPort(p.Status.PodIP, strconv.Itoa(tenant.Port)) }

func (d *Driver) dial(ctx context.Context, p pod) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	conn, err := dial.WebSocket(ctx, dial.Endpoint{URL: "ws://" + p.address()}, d.opts.Keys, p.instance())
	if err != nil {
		return nil, err
	}
	return d.links.add(conn, p.UID), nil
}

// watchNodes cuts the connections to a Pod whose node goes silent, or that ends with no word from
// it. The server then asks after the instance at once. If only the kubelet is down, it reconnects.
func (d *Driver) watchNodes(ctx context.Context) {
	doubted := map[string]bool{} // by UID
	notice := func(pods map[string]pod) bool {
		before := doubted
		doubted = map[string]bool{}
		for _, p := range pods {
			if p.stranded() || p.ended() {
				if doubted[p.UID] = true; !before[p.UID] {
					d.links.cut(p.UID)
				}
			}
		}
		return false
	}
	for retry := (backoff.Backoff{}); ctx.Err() == nil; retry.Wait(ctx) { // credentials may be renewed
		if err := cluster.Until(ctx, d.cluster, cluster.Pods, d.ours(), notice); ctx.Err() == nil {
			d.opts.Log.Warn("Pods can't be watched, so a lost node will be noticed late", "error", err)
		}
	}
}

// links is the open connections to guests. The zero value has none.
type links struct{ open sync.Map }

type trackedConn struct {
	net.Conn
	links *links
}

func (l *links) add(conn net.Conn, uid string) net.Conn {
	tracked := &trackedConn{conn, l}
	l.open.Store(tracked, uid)
	return tracked
}

func (l *links) cut(uid string) {
	for conn, to := range l.open.Range {
		if to == uid {
			go conn.(net.Conn).Close() // which may wait to say goodbye
		}
	}
}

func (c *trackedConn) Close() error {
	c.links.open.Delete(c)
	return c.Conn.Close()
}

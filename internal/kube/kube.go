// Package kube is the driver that runs each instance as a Pod, and keeps each volume in a
// PersistentVolumeClaim. Its instances have no state outside the cluster, so replicas can share one.
//
// Two rules keep a volume to one instance. A Pod is named after its sandbox, so the API server
// admits one at a time. And a finalizer keeps it, however it is deleted, until the driver has read
// in its status that its containers have ended.
package kube

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/internal/blob"
	"github.com/sandlot/sandlot/internal/config"
	"github.com/sandlot/sandlot/internal/keylock"
	"github.com/sandlot/sandlot/internal/kube/cluster"
	"github.com/sandlot/sandlot/internal/tenant/channel"
	"github.com/sandlot/sandlot/internal/tenant/stow"
)

// Name is how settings refer to the driver.
const Name = "kubernetes"

// callTimeout bounds the wait for the cluster to remove something.
const callTimeout = 30 * time.Second

// Options configure a Driver.
type Options struct {
	config.Kubernetes
	Installation string
	AllowRoot    bool
	AutoPull     bool   // nodes may pull from Registries
	SiteFile     string // remembers where the volumes are
	Keys         channel.Keyring
	Blobs        blob.Store // for checkpoints
	Log          *slog.Logger
}

// Driver implements driver.Driver, driver.Explainer and driver.Checkpointer.
type Driver struct {
	*stow.Store
	opts    Options
	cluster *cluster.Client
	visits  keylock.Locks // by sandbox
	links   links

	site      string
	recording sync.Mutex // the site

	stopWatching context.CancelFunc
	watching     sync.WaitGroup
}

// New puts the NetworkPolicy in place, and refuses a cluster that can't run sandboxes under it.
func New(ctx context.Context, opts Options) (*Driver, error) {
	d, err := newDriver(opts)
	if err != nil {
		return nil, err
	}
	if _, err := d.checkVersion(ctx); err != nil {
		return nil, err
	}
	for _, step := range []func(context.Context) error{d.checkGuest, d.checkRights, d.checkSite, d.checkAdmission, d.confine} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	ctx, d.stopWatching = context.WithCancel(context.WithoutCancel(ctx))
	d.watching.Go(func() { d.watchNodes(ctx) })
	return d, nil
}

func newDriver(opts Options) (*Driver, error) {
	client, err := cluster.New(cluster.Options{Kubeconfig: opts.Kubeconfig, Context: opts.Context, Namespace: opts.Namespace})
	if err != nil {
		return nil, err
	}
	d := &Driver{opts: opts, cluster: client}
	d.Store = stow.New(stow.Options{Blobs: opts.Blobs, Volumes: d})
	return d, nil
}

// Name returns Name.
func (*Driver) Name() string { return Name }

// Close leaves the Pods running, and their NetworkPolicy in place.
func (d *Driver) Close() error {
	d.stopWatching()
	d.watching.Wait()
	return nil
}

// Declared returns what the driver can do with the most favourable settings.
func Declared() driver.Capabilities {
	const noPIDLimit = "a Pod can't have a limit on processes of its own; leave it out, set the kubelet's podPidsLimit, and for a stronger boundary kubernetes.runtime_class"
	yes := driver.Supported()
	return driver.Capabilities{
		CPULimit: yes, MemoryLimit: yes, DiskLimit: yes, Pause: yes, Checkpoints: yes, Root: yes, OwnImages: yes,
		Isolation: yes, Shield: yes, NetworkPolicy: yes, Replicas: yes,

		PIDLimit:    driver.Support{Why: noPIDLimit},
		Hardening:   driver.Support{Why: noPIDLimit},
		Suspend:     driver.Support{Why: "Kubernetes can't freeze a Pod; a pause stops its commands"},
		HostMounts:  driver.Support{Why: "the kubernetes driver runs sandboxes on other machines than the server's; upload the files, or use a repository"},
		Images:      driver.Support{Why: "the cluster pulls images itself; push the image to a registry, and name it"},
		Persistence: driver.Support{Why: "a Pod's root file system ends with it; keep files in /workspace or the home folder"},
	}
}

// Capabilities returns those of Declared that the settings leave.
func (d *Driver) Capabilities() driver.Capabilities {
	c := Declared()
	c.DefaultImage = d.opts.Image
	c.StartTimeout, c.CallTimeout = d.startTimeout(), callTimeout
	if !d.opts.AllowRoot {
		c.Root = driver.Support{Why: "Pods meet the restricted Pod Security Standard; set sandbox.allow_root, in a namespace that admits the baseline one"}
	}
	if !d.opts.StorageEnforcesSize {
		c.DiskLimit = driver.Support{Why: "not every storage class holds a volume to its size; if this one does, set kubernetes.storage_enforces_size"}
	}
	if len(d.opts.ServerLabels)+len(d.opts.ServerRanges) == 0 {
		c.Replicas = driver.Support{Why: "the NetworkPolicy admits one server's address; set kubernetes.server_labels or kubernetes.server_ranges"}
	}
	return c
}

func (d *Driver) startTimeout() time.Duration {
	return time.Duration(d.opts.StartTimeoutMS) * time.Millisecond
}

// Check refuses what the capabilities rule out. Only a node can tell whether an image exists.
func (d *Driver) Check(spec driver.Spec) error {
	return cmp.Or(checkImage(spec.Image), d.Capabilities().Admit(spec))
}

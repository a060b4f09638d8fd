package serve_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/driver/drivertest"
	"github.com/sandlot/sandlot/internal/blob"
	"github.com/sandlot/sandlot/internal/ident"
	"github.com/sandlot/sandlot/internal/process"
	"github.com/sandlot/sandlot/internal/tenant"
	"github.com/sandlot/sandlot/internal/tenant/channel"
	"github.com/sandlot/sandlot/internal/tenant/dial"
	"github.com/sandlot/sandlot/internal/tenant/stow"
	"github.com/sandlot/sandlot/internal/volume"
)

var keys = channel.Keyring{[]byte("a secret")}

// hosted is the least driver that has hosted guests: each machine is a folder, with its workspace
// in its home. This test's own program is the guest.
type hosted struct {
	*stow.Store
	dir string

	mu      sync.Mutex
	running map[string]machine // by instance
}

type machine struct {
	sandbox string
	port    int
}

func newHosted(t *testing.T) *hosted {
	h := &hosted{dir: t.TempDir(), running: map[string]machine{}}
	h.Store = stow.New(stow.Options{Blobs: blob.Folder(t.TempDir()), Volumes: h})
	return h
}

func TestAHostedGuestPassesTheSuite(t *testing.T) {
	t.Parallel()
	h := newHosted(t)
	drivertest.Run(t, func(*testing.T) driver.Driver { return h })
}

func (h *hosted) Name() string                      { return "hosted" }
func (h *hosted) Capabilities() driver.Capabilities { return process.Capabilities() }
func (h *hosted) Check(spec driver.Spec) error      { return h.Capabilities().Admit(spec) }
func (h *hosted) Close() error                      { return nil }

func (h *hosted) home(sandbox string) string { return filepath.Join(h.dir, sandbox) }
func (h *hosted) run(sandbox string) string  { return filepath.Join(h.home(sandbox), ".run") }

func guestCommand(home string, orders tenant.Orders, verb tenant.Verb, args ...string) *exec.Cmd {
	self, _ := os.Executable()
	command := exec.Command(self, tenant.Args(verb, args...)...)
	command.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "OF_THE_IMAGE=kept", tenant.OrdersVar + "=" + orders.Encode()}
	return command
}

func (h *hosted) launch(spec driver.Spec, awaitVolume bool) error {
	home := h.home(spec.Sandbox)
	output, err := guestCommand(home, tenant.Orders{
		Instance: spec.Instance, Hosted: true, Home: home, Workspace: home + "/repo", Run: h.run(spec.Sandbox),
		Listen: "127.0.0.1:0", Key: keys.GuestKey(spec.Instance), AwaitVolume: awaitVolume,
	}, tenant.Start).CombinedOutput()
	var started tenant.Started
	if err := cmp.Or(err, json.Unmarshal(output, &started)); err != nil {
		return fmt.Errorf("the guest didn't start (%w); it printed %q", err, output)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.running[spec.Instance] = machine{spec.Sandbox, started.Port}
	return nil
}

func (h *hosted) Start(ctx context.Context, spec driver.Spec) error {
	pending, err := h.Pending(ctx, spec.Sandbox)
	if err == nil {
		err = h.launch(spec, pending)
	}
	if err != nil || !pending {
		return err
	}
	conn, err := h.Connect(ctx, spec.Instance)
	if err != nil {
		return err
	}
	return h.Fill(ctx, spec.Sandbox, conn)
}

func (h *hosted) machine(instance string) machine {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.running[instance]
}

func (h *hosted) Connect(ctx context.Context, instance string) (net.Conn, error) {
	m := h.machine(instance)
	if m.port == 0 {
		return nil, errors.New("there is no such instance")
	}
	return dial.WebSocket(ctx, dial.Endpoint{URL: fmt.Sprintf("ws://127.0.0.1:%d/", m.port)}, keys, instance)
}

func (h *hosted) Alive(_ context.Context, instance string) (bool, error) {
	return h.machine(instance).port != 0, nil
}

func (h *hosted) Destroy(_ context.Context, instance string) error {
	if m := h.machine(instance); m.port != 0 {
		if output, err := guestCommand(h.home(m.sandbox), tenant.Orders{}, tenant.Stop, h.run(m.sandbox)).CombinedOutput(); err != nil {
			return fmt.Errorf("%w: %s", err, output)
		}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.running, instance)
	return nil
}

func (h *hosted) Instances(context.Context) (all []string, _ error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for instance := range h.running {
		all = append(all, instance)
	}
	return all, nil
}

func (h *hosted) RemoveVolume(ctx context.Context, sandbox string) error {
	return errors.Join(h.Forget(ctx, sandbox), volume.Erase(h.home(sandbox)))
}

func (h *hosted) Volumes(context.Context) (all []string, _ error) {
	entries, err := os.ReadDir(h.dir)
	for _, entry := range entries {
		all = append(all, entry.Name())
	}
	return all, err
}

func (h *hosted) Visit(ctx context.Context, sandbox string, use func(net.Conn) error) error {
	if _, err := os.Stat(h.home(sandbox)); err != nil {
		return stow.ErrNoVolume
	}
	var instance string
	all, _ := h.Instances(ctx)
	for _, other := range all {
		if h.machine(other).sandbox == sandbox {
			instance = other
		}
	}
	if instance == "" {
		instance = ident.New()
		defer h.Destroy(ctx, instance) //nolint:errcheck // the lab reports a process that is left
		if err := h.Start(ctx, driver.Spec{Sandbox: sandbox, Instance: instance}); err != nil {
			return err
		}
	}
	conn, err := h.Connect(ctx, instance)
	if err != nil {
		return err
	}
	return use(conn)
}

package scale

import (
	"context"
	"encoding/json"
	"maps"
	"net"
	"slices"
	"sync"

	"github.com/hashicorp/yamux"

	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/internal/record"
	"github.com/sandlot/sandlot/internal/wire"
)

// endless is the one script that never ends. Any other prints a line, and succeeds at once.
const endless = "sleep infinity"

// fakeDriver has instances that are only names, so that all the time which is measured is the server's.
type fakeDriver struct {
	mu        sync.Mutex
	instances map[string]bool
}

func (*fakeDriver) Name() string { return "fake" }
func (*fakeDriver) Capabilities() driver.Capabilities {
	return driver.Capabilities{DefaultImage: "none"}
}
func (*fakeDriver) Check(driver.Spec) error                    { return nil }
func (*fakeDriver) RemoveVolume(context.Context, string) error { return nil }
func (*fakeDriver) Close() error                               { return nil }

func (d *fakeDriver) Start(_ context.Context, spec driver.Spec) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.instances[spec.Instance] = true
	return nil
}

func (d *fakeDriver) Alive(_ context.Context, instance string) (bool, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.instances[instance], nil
}

func (d *fakeDriver) Destroy(_ context.Context, instance string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.instances, instance)
	return nil
}

func (d *fakeDriver) Instances(context.Context) ([]string, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Collect(maps.Keys(d.instances)), nil
}

func (*fakeDriver) Connect(context.Context, string) (net.Conn, error) {
	ours, theirs := net.Pipe()
	go fakeGuest(theirs)
	return ours, nil
}

func fakeGuest(conn net.Conn) {
	defer conn.Close()
	greeting := wire.NewStream(conn)
	welcome := wire.Welcome{Version: wire.Version, Features: []wire.Op{wire.OpRun, wire.OpForget, wire.OpDrain, wire.OpFurnish, wire.OpLoad, wire.OpDisk}}
	if greeting.Recv(new(wire.Hello)) != nil || greeting.Send(welcome) != nil {
		return
	}
	for session, err := yamux.Server(conn, wire.MuxConfig()); err == nil; {
		var call net.Conn
		if call, err = session.Accept(); err == nil {
			go answer(wire.NewStream(call))
		}
	}
}

// answer ignores errors, since the server reports whatever it misses.
func answer(s *wire.Stream) {
	defer s.Close()
	var req wire.Request
	if s.Recv(&req) != nil || req.Op != wire.OpRun {
		_ = s.Send(wire.None{})
		return
	}
	var run wire.Run
	_ = json.Unmarshal(req.Args, &run)
	_ = s.Send(wire.Started{PID: 2})
	if run.Spec != nil && run.Spec.Script != endless {
		_ = s.Send(wire.Batch{Exit: &wire.Exit{}, Last: true})
		_ = s.SendBytes(record.Append(nil, record.Stdout, []byte("done\n")))
	}
	for control := (wire.Control{}); !control.Release && s.Recv(&control) == nil; {
		continue
	}
}

package e2e

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/sandlot/sandlot/api"
)

// agent is one of a campaign's clients. It makes one call at a time, on sandboxes of its own, so
// it knows what each must hold. Its tasks and stalled connections go on beside its later calls.
type agent struct {
	*campaign
	name   string
	random *rand.Rand
	names  int
	owned  []*ledger
}

// unique returns a name for a sandbox, a file or a command.
func (a *agent) unique() string {
	a.names++
	return fmt.Sprint(a.name, "-", a.names)
}

func (a *agent) work(ctx context.Context) {
	for ctx.Err() == nil && !a.t.Failed() {
		if len(a.owned) == 0 {
			a.add("create", newLedger(a.unique()), nil)
		} else {
			a.act(a.owned[a.random.IntN(len(a.owned))])
		}
		a.done.Add(1)
	}
	for len(a.owned) > 0 {
		a.remove(a.owned[0], "purge", a.Purge)
	}
}

func (a *agent) act(l *ledger) {
	ctx, roomy := a.t.Context(), len(a.owned) < sandboxesPerAgent
	switch n := a.random.IntN(20); {
	case n == 0 && roomy:
		a.add("create", newLedger(a.unique()), nil)
	case n <= 2 && roomy:
		a.add("fork", l.fork(a.unique()), l)
	case n <= 3 && a.random.IntN(2) == 0:
		a.remove(l, "delete", a.Delete)
	case n <= 3:
		a.remove(l, "purge", a.Purge)
	case n <= 5:
		l.stops++
		a.try("stop", l, func() error { return errorOf(a.Stop(ctx, l.name, api.StopRequest{})) })
	case n <= 7:
		a.try("pause", l, func() error { return errors.Join(errorOf(a.Start(ctx, l.name)), errorOf(a.Pause(ctx, l.name))) })
	case n <= 8:
		a.stall(l)
	case n <= 11:
		a.try("write", l, func() error { return a.write(l) })
	case n <= 15:
		a.try("task", l, func() error { return a.startTask(l) })
	default:
		a.try("run", l, func() error { return a.runCommand(l) })
	}
}

func errorOf[T any](_ T, err error) error { return err }

// try makes a call and reports whether it worked. Only a full disk or the killing of the sandbox's
// guest may make it fail: a kill of the server is no excuse for a call that is safe to repeat.
func (a *agent) try(what string, l *ledger, call func() error) bool {
	famine := a.famine.Load()
	err := call()
	if err == nil {
		a.count(what)
		return true
	}
	switch {
	case (what == "stop" || what == "pause") && strings.Contains(err.Error(), "was interrupted"):
		a.count("stops and pauses that a kill left in doubt")
	case famine%2 == 1 || a.famine.Load() != famine || strings.Contains(err.Error(), "failed") && strings.Contains(err.Error(), "space"): // a stalled call may have started it then
		a.count("calls that a full disk failed")
	case a.woundsOf(l) > l.healed:
		a.count("calls that a guest's death failed")
	default:
		a.t.Errorf("%s on %s failed for no cause: %v", what, l.name, err)
	}
	a.heal(l)
	return false
}

func (a *agent) woundsOf(l *ledger) (n int) {
	a.note(func() { n = a.wounds[l.name] })
	return n
}

// heal waits until a sandbox runs commands again, if it exists.
func (a *agent) heal(l *ledger) {
	a.persist("healing "+l.name, func() error {
		wounds := a.woundsOf(l)
		_, err := a.Start(a.t.Context(), l.name)
		if err == nil {
			_, err = a.shell(l, "true")
		}
		if api.CodeOf(err) == api.CodeNotFound {
			return nil
		}
		l.healed = wounds
		return err
	})
}

// persist repeats a call until it works, as each must once its fault has passed.
func (a *agent) persist(what string, call func() error) {
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		err := call()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			a.t.Errorf("gave up %s: %v", what, err)
			return
		}
	}
}

// add creates a sandbox, or forks it from a parent. It may exist though the call fails.
func (a *agent) add(what string, l, parent *ledger) {
	ctx := a.t.Context()
	if parent == nil {
		bare := a.random.IntN(2) == 0 // or else it may be warm
		a.try(what, l, func() error { return errorOf(a.Create(ctx, api.SandboxSettings{Name: l.name, Bare: bare})) })
	} else {
		a.try(what, parent, func() error {
			_, err := a.Fork(ctx, parent.name, api.ForkRequest{Name: l.name})
			if err != nil && a.woundsOf(l) > 0 {
				return nil // the guest that died was the fork's
			}
			return err
		})
	}
	if a.heal(l); errorOf(a.Sandbox(ctx, l.name)) == nil {
		a.owned = append(a.owned, l)
	}
}

func (a *agent) remove(l *ledger, what string, remove func(context.Context, string) error) {
	a.persist("auditing "+l.name, func() error { return a.audit(l) })
	a.owned = slices.DeleteFunc(a.owned, func(other *ledger) bool { return other == l })
	call := func() error {
		if err := remove(a.t.Context(), l.name); api.CodeOf(err) != api.CodeNotFound {
			return err
		}
		return nil
	}
	if !a.try(what, l, call) {
		a.persist("removing "+l.name, call)
	}
	for _, stalled := range l.stalled {
		stalled.Close()
	}
}

// stall opens a connection that it leaves alone until the sandbox is removed: a flood of output that
// isn't read, or an upload that isn't finished.
func (a *agent) stall(l *ledger) {
	path := "/v1/sandboxes/" + l.name
	request := "PUT " + path + "/files?path=/tmp/" + a.unique() + " HTTP/1.1\r\nContent-Length: 1000000\r\n%s\r\nhalf"
	if a.random.IntN(2) == 0 {
		const body = `{"command":"seq 400000","background":"never"}`
		request = "POST " + path + "/commands HTTP/1.1\r\nAccept: text/event-stream\r\nContent-Type: application/json\r\n" +
			fmt.Sprintf("Content-Length: %d\r\n", len(body)) + "%s\r\n" + body
	}
	conn, err := net.Dial("tcp", strings.TrimPrefix(a.address, "http://"))
	if err != nil {
		return // the server is being killed
	}
	_ = conn.(*net.TCPConn).SetReadBuffer(4096)
	_, _ = fmt.Fprintf(conn, request, "Host: "+conn.RemoteAddr().String()+"\r\nAuthorization: Bearer "+a.Token+"\r\n")
	l.stalled = append(l.stalled, conn)
	a.count("stall")
}

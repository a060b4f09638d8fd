package module

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// fake is a provider whose changes take a few looks to settle, and whose list has one machine a page.
type fake struct {
	names    map[string]string // by id
	states   map[string]State
	settling int
	faults   map[string][]fault
	calls    map[string]int
}

// fault stands for one call, which it may carry out.
type fault func(do func()) error

func refuse(err error) fault { return func(func()) error { return err } }

func loseReply(do func()) error {
	do()
	return Errorf(CodeUnavailable, "no reply")
}

func newFake() (*fake, machines) {
	f := &fake{names: map[string]string{}, states: map[string]State{}, faults: map[string][]fault{}, calls: map[string]int{}}
	return f, machines{provider: f, installation: "ours"}
}

func (f *fake) call(name string, do func()) error {
	f.calls[name]++
	if due := f.faults[name]; len(due) > 0 {
		f.faults[name] = due[1:]
		return due[0](do)
	}
	do()
	return nil
}

func (f *fake) set(name, id string, state State) error {
	if f.states[id] == "" {
		return Errorf(CodeNotFound, "no such sandbox")
	}
	return f.call(name, func() { f.states[id], f.settling = state, 3 })
}

func (f *fake) Create(_ context.Context, o Order) (id string, err error) {
	id = strconv.Itoa(len(f.names))
	return id, f.call("create", func() { f.names[id], f.states[id], f.settling = o.Labels[LabelName], Running, 3 })
}

func (f *fake) List(_ context.Context, _ map[string]string, cursor string) (page []Machine, next string, err error) {
	ids := slices.Sorted(maps.Keys(f.names))
	at := max(slices.Index(ids, cursor), 0)
	err = f.call("list", func() {
		if at < len(ids) {
			page, next = []Machine{{Name: f.names[ids[at]], Binding: ids[at]}}, append(ids, "")[at+1]
		}
	})
	return page, next, err
}

func (f *fake) Status(_ context.Context, id string) (state State, err error) {
	err = f.call("status", func() {
		if state = f.states[id]; f.settling > 0 {
			state, f.settling = Changing, f.settling-1
		}
	})
	if err == nil && state == "" {
		err = Errorf(CodeNotFound, "no such sandbox")
	}
	return state, err
}

func (f *fake) Open(context.Context, string) (Shell, error) { return f, f.call("open", func() {}) }
func (f *fake) Destroy(_ context.Context, id string) error  { return f.set("destroy", id, "") }
func (f *fake) Stop(_ context.Context, id string) error     { return f.set("stop", id, Stopped) }

func (f *fake) Wake(_ context.Context, id string, _ Terms) error { return f.set("wake", id, Running) }

func (f *fake) Run(context.Context, string) (string, int, error) {
	return "Welcome!\nsandlot-survey riscv64 /tmp/x\n", 0, nil
}
func (f *fake) Upload(context.Context, string, []byte) error { return nil }
func (f *fake) Endpoint(_ context.Context, port int) (Endpoint, error) {
	return Endpoint{URL: fmt.Sprint("ws://machine:", port)}, nil
}

func create(t *testing.T, m machines, name string) Bound {
	t.Helper()
	made, err := m.create(t.Context(), Create{Name: name})
	if err != nil {
		t.Fatal(err)
	}
	return made
}

// inFakeTime lets a test measure its waits exactly.
func inFakeTime(t *testing.T, test func(*testing.T, *fake, machines)) {
	synctest.Test(t, func(t *testing.T) {
		f, m := newFake()
		test(t, f, m)
	})
}

func TestARateLimitIsWaitedOutForAsLongAsItSays(t *testing.T) {
	inFakeTime(t, func(t *testing.T, f *fake, m machines) {
		f.faults["create"] = slices.Repeat([]fault{refuse(&Error{Code: CodeRateLimited, RetryAfter: time.Minute})}, 2*maxOutage)
		began := time.Now()
		create(t, m, "a")
		if waited := time.Since(began); waited < 2*maxOutage*time.Minute || f.calls["list"] != 0 {
			t.Errorf("it waited %v, and listed %d times", waited, f.calls["list"])
		}
	})
}

func TestAWaitPastTheDeadlineIsReportedAtOnce(t *testing.T) {
	inFakeTime(t, func(t *testing.T, f *fake, m machines) {
		f.faults["create"] = []fault{refuse(&Error{Code: CodeRateLimited, Message: "slow down", RetryAfter: time.Hour})}
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		_, err := m.create(ctx, Create{Name: "a"})
		if CodeOf(err) != CodeRateLimited || !strings.Contains(err.Error(), "try again in 1h") || ctx.Err() != nil {
			t.Errorf("got %v", err)
		}
	})
}

func TestALostCreateMakesOneMachine(t *testing.T) {
	taken, unlisted := refuse(Errorf(CodeConflict, "the name is taken")), refuse(nil)
	for name, faults := range map[string]map[string][]fault{
		"the request":             {"create": {refuse(Errorf(CodeUnavailable, "no reply"))}},
		"the reply":               {"create": {loseReply}},
		"with a list that lags":   {"create": {loseReply, taken}, "list": {unlisted}},
		"with a list that is out": {"create": {loseReply}, "list": {loseReply, loseReply}},
	} {
		t.Run(name, func(t *testing.T) {
			inFakeTime(t, func(t *testing.T, f *fake, m machines) {
				create(t, m, "earlier")
				f.faults = faults
				if made := create(t, m, "a"); len(f.names) != 2 || f.names[made.Binding] != "a" {
					t.Errorf("got %v, and the provider has %v", made, f.names)
				}
			})
		})
	}
}

func TestAListIsReadToItsEnd(t *testing.T) {
	inFakeTime(t, func(t *testing.T, f *fake, m machines) {
		want := []Machine{{"a", create(t, m, "a").Binding}, {"b", create(t, m, "b").Binding}, {"c", create(t, m, "c").Binding}}
		f.faults["list"] = []fault{func(do func()) error { do(); return nil }, loseReply}
		if got, err := m.list(t.Context(), struct{}{}); err != nil || !slices.Equal(got.Machines, want) {
			t.Errorf("got %v and %v", got, err)
		}
	})
}

func TestAChangeIsConfirmedEvenIfItsReplyIsLost(t *testing.T) {
	inFakeTime(t, func(t *testing.T, f *fake, m machines) {
		machine := create(t, m, "a")
		f.faults["stop"] = []fault{loseReply, refuse(Errorf(CodeConflict, "it is stopping"))}
		if _, err := m.stop(t.Context(), machine); err != nil || f.settling > 0 {
			t.Errorf("stop gave %v, %d looks before it had settled", err, f.settling)
		}
		if _, err := m.open(t.Context(), Open{Binding: machine.Binding}); CodeOf(err) != CodeConflict || f.calls["wake"] > 0 {
			t.Errorf("opening a stopped machine gave %v", err)
		}
		if at, err := m.open(t.Context(), Open{Binding: machine.Binding, Wake: true, Terms: Terms{Port: 7}}); err != nil || at.URL != "ws://machine:7" {
			t.Errorf("waking gave %v and %v", at, err)
		}
		f.faults["stop"] = []fault{refuse(Errorf(CodeConflict, "it is locked"))}
		if _, err := m.stop(t.Context(), machine); CodeOf(err) != CodeConflict {
			t.Errorf("a stop that was refused gave %v", err)
		}
		f.faults["destroy"] = []fault{refuse(Errorf(CodeConflict, "it is busy")), loseReply}
		if _, err := m.destroy(t.Context(), machine); err != nil || f.settling > 0 || f.states[machine.Binding] != "" {
			t.Errorf("destroy gave %v, and left %v", err, f.states)
		}
	})
}

func TestAMachineIsGoneOnlyOnItsStatus(t *testing.T) {
	inFakeTime(t, func(t *testing.T, f *fake, m machines) {
		machine := create(t, m, "a")
		f.faults["open"] = []fault{refuse(Errorf(CodeNotFound, "no such toolbox"))}
		if _, err := m.open(t.Context(), Open{Binding: machine.Binding}); CodeOf(err) != CodeFailed {
			t.Errorf("another thing's absence gave %s", CodeOf(err))
		}
		f.faults["status"] = slices.Repeat([]fault{loseReply}, maxOutage)
		if _, err := m.status(t.Context(), machine); CodeOf(err) != CodeUnavailable {
			t.Errorf("an outage gave %v", err)
		}
		clear(f.states)
		if _, err := m.open(t.Context(), Open{Binding: machine.Binding, Wake: true}); CodeOf(err) != CodeNotFound {
			t.Errorf("a vanished machine gave %v", err)
		}
	})
}

func TestAMachineThatNoGuestSuitsIsRefused(t *testing.T) {
	inFakeTime(t, func(t *testing.T, _ *fake, m machines) {
		_, err := m.open(t.Context(), Open{Binding: create(t, m, "a").Binding, Guest: &Guest{Programs: map[string]Program{"x86_64": {}}}})
		if CodeOf(err) != CodeUnsupported || !strings.Contains(err.Error(), "is riscv64, and the server has a guest only for x86_64") {
			t.Errorf("got %v", err)
		}
	})
}

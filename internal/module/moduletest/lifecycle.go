package moduletest

import (
	"slices"
	"strings"
	"testing"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/client"
	"github.com/sandlot/sandlot/driver/module"
)

// across checks that a task which began before an event ends well after it.
func (r trial) across(t *testing.T, event func()) {
	t.Helper()
	task := r.task(t, `echo before; until rm go 2>/dev/null; do touch waiting; sleep .1; done; rm -f waiting; echo after`)
	r.Expect(t, r.box, `until [ -e waiting ]; do sleep .05; done`, "")
	event()
	r.Expect(t, r.box, "touch go", "")
	if c := value(r.Wait(t.Context(), task))(t); c.Stdout != "before\nafter\n" || c.ExitCode == nil || *c.ExitCode != 0 {
		t.Errorf("the task is %s, with the output %q", c.State, c.Stdout)
	}
}

func (r trial) aTaskOutlivesTheServer(t *testing.T) {
	r.across(t, func() {
		r.Kill()
		r.Launch()
	})
}

func (r trial) pause(t *testing.T) {
	if can := r.module.Description().Capabilities.Pause; !can.OK {
		_, err := r.Pause(t.Context(), r.box)
		if expectCode(t, "a pause", err, api.CodeUnsupported); err != nil && !strings.Contains(err.Error(), can.Why) {
			t.Errorf("the refusal %q lacks the module's reason, %q", err, can.Why)
		}
		return
	}
	r.across(t, func() {
		value(r.Pause(t.Context(), r.box))(t)
		if states := r.states(t, r.box); !slices.Equal(states, []module.State{module.Paused}) {
			t.Errorf("the machine of a paused sandbox is %v", states)
		}
		value(r.Resume(t.Context(), r.box))(t)
	})
}

func (r trial) stopAndStart(t *testing.T) {
	r.Expect(t, r.box, `echo kept >file; echo home >~/file`, "")
	value(r.Stop(t.Context(), r.box, api.StopRequest{}))(t)
	if states := r.states(t, r.box); slices.Contains(states, module.Running) {
		t.Errorf("the machine of a stopped sandbox is %v", states)
	}
	r.Expect(t, r.box, `cat file ~/file repos/app/greeting`, "kept\nhome\nhello")
}

func (r trial) aKilledGuest(t *testing.T) {
	task := r.task(t, `until [ -e fire ]; do sleep .05; done; kill -9 $PPID; sleep 600`)
	_, _ = r.Run(t.Context(), r.box, api.CommandRequest{Command: "echo last >words; touch fire", Background: api.BackgroundNow}) // its end may go unreported
	if sb := r.Await(t, r.box, "off", func(sb *api.Sandbox) bool { return sb.State == api.StateOff }); !strings.Contains(sb.Reason, "guest was killed") {
		t.Errorf("its reason is %q", sb.Reason)
	}
	if c := value(r.Wait(t.Context(), task))(t); c.ExitCode != nil && *c.ExitCode == 0 {
		t.Errorf("its task is %s, as if nothing had happened", c.State)
	}
	r.Expect(t, r.box, `cat words`, "last")
}

func (r trial) forkAndRestore(t *testing.T) {
	var checkpoint, fork string
	r.Expect(t, r.box, `echo first >version`, "")
	r.across(t, func() {
		checkpoint = value(r.CreateCheckpoint(t.Context(), r.box, api.CheckpointRequest{}))(t).ID
		r.Expect(t, r.box, `echo second >version`, "")
		fork = value(r.Fork(t.Context(), r.box, api.ForkRequest{Checkpoint: checkpoint}))(t)[0].ID
	})
	r.Expect(t, fork, `cat version; echo forked >version`, "first")
	r.Expect(t, r.box, `cat version`, "second")
	must(t, r.Purge(t.Context(), fork))
	value(r.Restore(t.Context(), r.box, checkpoint))(t)
	r.Expect(t, r.box, `cat version`, "first")
}

func (r trial) aVanishedMachine(t *testing.T) {
	task := r.task(t, "sleep 600")
	for _, machine := range r.machines(t, r.box) {
		must(t, r.module.Call(t.Context(), module.MethodDestroy, machine, nil))
	}
	sb := r.Await(t, r.box, "off", func(sb *api.Sandbox) bool { return sb.State == api.StateOff })
	if !strings.Contains(sb.Reason, "vanished") {
		t.Errorf("its reason is %q", sb.Reason)
	}
	if c := value(r.Wait(t.Context(), task))(t); c.ExitCode != nil && *c.ExitCode == 0 {
		t.Errorf("its task is %s, as if nothing had happened", c.State)
	}
	r.Expect(t, r.box, `[ ! -e version ] && cat repos/app/greeting`, "hello")
}

func (r trial) purgeLeavesNothing(t *testing.T) {
	for checkpoint, err := range r.Checkpoints(t.Context(), client.CheckpointFilter{}) {
		must(t, err)
		must(t, r.DeleteCheckpoint(t.Context(), checkpoint.ID))
	}
	r.purge()
	Eventually(t, "the provider has no machine", func() bool { return len(r.machines(t, "")) == 0 })
}

// machines lists a sandbox's, as the provider knows them.
func (r trial) machines(t *testing.T, sandbox string) (found []module.Bound) {
	t.Helper()
	var listing module.Listing
	must(t, r.module.Call(t.Context(), module.MethodList, struct{}{}, &listing))
	for _, machine := range listing.Machines {
		if strings.Contains(machine.Name, sandbox) {
			found = append(found, module.Bound{Binding: machine.Binding})
		}
	}
	return found
}

func (r trial) states(t *testing.T, sandbox string) (states []module.State) {
	t.Helper()
	for _, machine := range r.machines(t, sandbox) {
		var status module.Status
		must(t, r.module.Call(t.Context(), module.MethodStatus, machine, &status))
		states = append(states, status.State)
	}
	return states
}

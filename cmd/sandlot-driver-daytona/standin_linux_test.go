package main

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/sandlot/sandlot/driver/module"
	"github.com/sandlot/sandlot/internal/module/moduletest"
	"github.com/sandlot/sandlot/internal/standin"
	fake "github.com/sandlot/sandlot/internal/standin/daytona"
	"github.com/sandlot/sandlot/internal/standin/trial"
)

var onVMs = map[string]any{"class": vm, "snapshot": fake.VMSnapshot}

func subject(s *fake.Server, options map[string]any) moduletest.Subject {
	return moduletest.Subject{Name: "daytona", Env: s.Env(), Options: options}
}

func start(t *testing.T, options map[string]any) (*fake.Server, *trial.Trial) {
	t.Parallel()
	s := fake.New(t)
	return s, trial.New(t, subject(s, options), fake.Key)
}

func TestContainersConform(t *testing.T) {
	t.Parallel()
	s := fake.New(t)
	if moduletest.Run(t, subject(s, nil)); len(s.Sandboxes())+len(s.Snapshots()) != 0 {
		t.Errorf("Daytona still has %+v and %q", s.Sandboxes(), s.Snapshots())
	}
}

func TestVirtualMachinesConformWhereTheyDiffer(t *testing.T) {
	t.Parallel()
	moduletest.Conformance(t, subject(fake.New(t), onVMs), "--run", "Pause|Suspended|Fork|Checkpoint|NothingIsLeft")
}

func TestRateLimitsAndLostRepliesMakeOneMachineEachAndListsHavePages(t *testing.T) {
	s, m := start(t, map[string]any{"target": "eu", "snapshot": "daytona-medium"})
	s.Inject(fake.Create, fake.RateLimit, standin.LoseReply, standin.LoseRequest)
	s.Inject(fake.List, fake.RateLimit)
	made := []string{m.Create(""), m.Create(""), m.Create("")}
	all := s.Sandboxes()
	if listed := m.List(); !slices.Equal(listed, made) || len(all) != 3 {
		t.Errorf("made %v, and listed %v of %+v", made, listed, all)
	}
	if sb := all[0]; sb.Target != "eu" || sb.Snapshot != "daytona-medium" || sb.Public || !sb.NetworkBlockAll || sb.AutoDeleteInterval != never {
		t.Errorf("Daytona has %+v", sb)
	}
}

func TestEveryChangeOutlastsTheLossOfItsReply(t *testing.T) {
	s, m := start(t, onVMs)
	id := m.Create("")
	for _, route := range []string{fake.Pause, fake.Start, fake.Stop, fake.Snapshot, fake.Delete} {
		s.Inject(route, standin.LoseReply)
	}
	m.Do(module.MethodPause, id, module.Paused)
	m.Do(module.MethodStop, id, module.Stopped)
	checkpoint := m.Checkpoint(id)
	m.Do(module.MethodDestroy, id, module.Gone)
	if !slices.Equal(s.Snapshots(), []string{checkpoint}) {
		t.Errorf("the checkpoint is %q, and Daytona has %q", checkpoint, s.Snapshots())
	}
}

func TestAnIdleMachineLastsAsLongAsItsLatestTerms(t *testing.T) {
	s, m := start(t, nil)
	m.Terms.TimeoutMS = (time.Hour + time.Second).Milliseconds()
	id := m.Create("")
	m.Expect(id, module.Running)
	s.Skip(time.Hour)
	m.Expect(id, module.Running)

	m.Terms.TimeoutMS = (3 * time.Hour).Milliseconds()
	m.Must(m.Wake(id))
	s.Skip(3*time.Hour - 5*time.Minute)
	m.Expect(id, module.Running)
	s.Skip(10 * time.Minute)
	m.Expect(id, module.Stopped)
}

func TestArchivedMachinesAndInactiveSnapshotsStillWork(t *testing.T) {
	s, m := start(t, nil)
	id := m.Create("")
	m.Do(module.MethodStop, id, module.Stopped)
	s.Skip(8 * 24 * time.Hour)
	checkpoint := m.Checkpoint(id)
	m.Expect(id, module.Stopped)
	s.Deactivate(checkpoint)
	m.Expect(m.Create(checkpoint), module.Running)

	m.RemoveCheckpoint(checkpoint)
	m.RemoveCheckpoint(checkpoint)
	m.Refused(m.TryCreate(checkpoint), module.CodeCheckpointUnavailable, checkpoint)
}

func TestTheNetworkFollowsTheTerms(t *testing.T) {
	s, m := start(t, nil)
	id := m.Create("")
	for _, m.Terms.CloseNetwork = range []bool{false, true} {
		if m.Must(m.Wake(id)); s.Sandboxes()[0].NetworkBlockAll != m.Terms.CloseNetwork {
			t.Errorf("under %+v Daytona has %+v", m.Terms, s.Sandboxes()[0])
		}
	}
}

func TestALowTierIsRefusedUnlessTheNetworkIsOpen(t *testing.T) {
	t.Parallel()
	s := fake.New(t)
	s.LowTier = true
	m := trial.New(t, subject(s, nil), fake.Key)
	m.Refused(m.Wake(m.Create("")), module.CodeUnsupported, `network = "open"`)
	m.Terms.CloseNetwork = false
	m.Must(m.Wake(m.Create("")))
}

func TestOnlyDaytonasWordMakesAMachineGone(t *testing.T) {
	s, m := start(t, nil)
	id := m.Create("")
	s.Inject(fake.Get, func(w http.ResponseWriter, r *http.Request, _ http.HandlerFunc) { http.NotFound(w, r) })
	m.Refused(m.Wake(id), module.CodeFailed, "404")
	m.Must(s.Lose(id))
	m.Refused(m.Wake(id), module.CodeNotFound, id)
	m.Do(module.MethodDestroy, id, module.Gone)
}

func TestAMachineThatHasFailedSaysWhyAndCanBeDestroyed(t *testing.T) {
	s, m := start(t, nil)
	id := m.Create("")
	s.Break(id, "the runner is lost")
	m.Refused(m.Wake(id), module.CodeFailed, "the runner is lost")
	m.Do(module.MethodStop, id, module.Stopped)
	m.Do(module.MethodDestroy, id, module.Gone)
}

func TestAWrongKeyIsDenied(t *testing.T) {
	t.Parallel()
	wrong := subject(fake.New(t), nil)
	wrong.Env[1] += "_revoked"
	m := trial.New(t, wrong, fake.Key)
	m.Refused(m.TryCreate(""), module.CodeDenied, "Invalid credentials")
}

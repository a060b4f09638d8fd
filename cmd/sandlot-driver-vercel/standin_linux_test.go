package main

import (
	"slices"
	"testing"
	"time"

	"github.com/sandlot/sandlot/driver/module"
	"github.com/sandlot/sandlot/internal/module/moduletest"
	"github.com/sandlot/sandlot/internal/standin"
	"github.com/sandlot/sandlot/internal/standin/trial"
	fake "github.com/sandlot/sandlot/internal/standin/vercel"
)

// hobby returns a stand-in with the smallest plan, which the module has to suit by default.
func hobby(t *testing.T) *fake.Server {
	t.Parallel()
	s := fake.New(t)
	s.MaxSession = 45 * time.Minute
	return s
}

func try(t *testing.T, env []string, options map[string]any) *trial.Trial {
	m := trial.New(t, moduletest.Subject{Name: "vercel", Env: env, Options: options}, fake.Token)
	m.Terms.TimeoutMS = (20 * time.Minute).Milliseconds()
	return m
}

func start(t *testing.T, options map[string]any) (*fake.Server, *trial.Trial) {
	s := hobby(t)
	return s, try(t, s.Env(), options)
}

func TestItConforms(t *testing.T) {
	s := hobby(t)
	if moduletest.Run(t, moduletest.Subject{Name: "vercel", Env: s.Env()}); len(s.Sandboxes())+len(s.Snapshots()) != 0 {
		t.Errorf("Vercel still has %+v and %q", s.Sandboxes(), s.Snapshots())
	}
}

func TestRateLimitsAndLostRepliesMakeOneMachineEachAndListsHavePages(t *testing.T) {
	s, m := start(t, map[string]any{"image": "vercel/sandbox/ubuntu", "vcpus": 4, "region": "fra1"})
	s.Inject(fake.Create, fake.RateLimit, standin.LoseReply, standin.LoseRequest)
	s.Inject(fake.List, fake.RateLimit)
	made := []string{m.Create(""), m.Create(""), m.Create("")}
	all := s.Sandboxes()
	if listed := m.List(); !slices.Equal(listed, made) || len(all) != 3 {
		t.Errorf("made %v, and listed %v of %+v", made, listed, all)
	}
	if sb := all[0]; sb.Image != "vercel/sandbox/ubuntu" || sb.VCPUs != 4 || sb.Region != "fra1" || sb.NetworkPolicy.Mode != "deny-all" {
		t.Errorf("Vercel has %+v", sb)
	}
}

func TestEveryChangeOutlastsTheLossOfItsReply(t *testing.T) {
	s, m := start(t, nil)
	id := m.Create("")
	for _, route := range []string{fake.Stop, fake.Stop, fake.Create, fake.DeleteSnapshot, fake.Delete, fake.Delete} {
		s.Inject(route, standin.LoseReply)
	}
	m.Do(module.MethodStop, id, module.Stopped)
	m.RemoveCheckpoint(m.Checkpoint(id))
	m.Do(module.MethodDestroy, id, module.Gone)
	if len(s.Sandboxes())+len(s.Snapshots()) != 0 {
		t.Errorf("Vercel still has %+v and %q", s.Sandboxes(), s.Snapshots())
	}
}

func TestASessionIsExtendedUntilThePlanCallsForANewOne(t *testing.T) {
	s, m := start(t, nil)
	id := m.Create("")
	first := s.Session(id).ID
	for _, same := range []bool{true, false} { // to 38 minutes, and then to 56
		s.Skip(18 * time.Minute)
		m.Expect(id, module.Running)
		if m.Must(m.Wake(id)); (s.Session(id).ID == first) != same {
			t.Errorf("the session went from %s to %+v", first, s.Session(id))
		}
	}
	s.Skip(18 * time.Minute)
	m.Expect(id, module.Running)
	s.Skip(3 * time.Minute)
	m.Expect(id, module.Stopped)

	m.Terms.TimeoutMS = (45 * time.Minute).Milliseconds()
	m.Must(m.Wake(id))
	s.Skip(43 * time.Minute)
	m.Expect(id, module.Running)
}

func TestATimeoutBeyondThePlanIsRefusedWithTheCure(t *testing.T) {
	_, m := start(t, nil)
	id := m.Create("")
	m.Terms.TimeoutMS = time.Hour.Milliseconds()
	m.Refused(m.TryCreate(""), module.CodeUnsupported, "lifetime_ms")
	m.Refused(m.Wake(id), module.CodeUnsupported, "lifetime_ms")
}

func TestTheNetworkFollowsTheTermsInThisSessionAndTheNext(t *testing.T) {
	s, m := start(t, nil)
	id := m.Create("")
	m.Terms.CloseNetwork = false
	if m.Must(m.Wake(id)); s.Session(id).NetworkPolicy.Mode != "allow-all" {
		t.Errorf("the running session is %+v", s.Session(id))
	}
	m.Do(module.MethodStop, id, module.Stopped)
	m.Terms.CloseNetwork = true
	if m.Must(m.Wake(id)); s.Session(id).NetworkPolicy.Mode != "deny-all" {
		t.Errorf("the next session is %+v", s.Session(id))
	}
}

func TestSnapshotsNeitherPileUpNorExpireNorGoWithAnotherMachine(t *testing.T) {
	s, m := start(t, map[string]any{"image": "vercel/sandbox/ubuntu"})
	id := m.Create("")
	m.Do(module.MethodStop, id, module.Stopped)
	checkpoint := m.Checkpoint(id)
	s.Skip(365 * 24 * time.Hour)
	m.Must(m.Wake(id))
	if m.Do(module.MethodStop, id, module.Stopped); len(s.Snapshots()) != 2 || len(m.List()) != 1 {
		t.Errorf("a machine and a checkpoint have the snapshots %q, and the list is %q", s.Snapshots(), m.List())
	}
	m.Do(module.MethodDestroy, id, module.Gone)
	m.Do(module.MethodDestroy, m.Create(checkpoint), module.Gone)

	fork := m.Create(checkpoint)
	m.RemoveCheckpoint(checkpoint)
	m.RemoveCheckpoint(checkpoint)
	m.Refused(m.TryCreate(checkpoint), module.CodeCheckpointUnavailable, checkpoint)
	m.Do(module.MethodStop, fork, module.Stopped)
	if m.Must(m.Wake(fork)); len(s.Snapshots()) != 1 {
		t.Errorf("one machine has the snapshots %q", s.Snapshots())
	}
}

func TestWhatVanishedIsReported(t *testing.T) {
	s, m := start(t, nil)
	id := m.Create("")
	m.Do(module.MethodStop, id, module.Stopped)
	checkpoint := m.Checkpoint(id)
	m.Must(s.LoseSnapshot(checkpoint))
	m.Refused(m.TryCreate(checkpoint), module.CodeCheckpointUnavailable, "deleted")
	m.Must(s.LoseSnapshot(id))
	m.Refused(m.Wake(id), module.CodeFailed, "restore a checkpoint")
	m.Must(s.Lose(id))
	m.Refused(m.Wake(id), module.CodeNotFound, id)
	m.Do(module.MethodDestroy, id, module.Gone)
}

func TestWrongCredentialsAreDeniedAndMakeNoMachineGone(t *testing.T) {
	s, m := start(t, nil)
	id := m.Create("")
	for i, cause := range map[int]string{1: "Not authorized", 2: "Not authorized", 3: projectVariable} {
		env := s.Env()
		env[i] += "_wrong"
		wrong := try(t, env, nil)
		wrong.Refused(wrong.Wake(id), module.CodeDenied, cause)
	}
}

package e2e

import (
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/client"
	"github.com/sandlot/sandlot/internal/testenv"
)

func TestANewServerAdoptsSandboxesAndTheirOutputIsWhole(t *testing.T) {
	t.Parallel()
	forEachIdentity(t, func(t *testing.T, id identity) {
		s := newServer(t, options{identity: id})
		sb, paused := s.create(), s.create()
		s.expect(paused, "echo kept >/tmp/f", "")
		value(s.Pause(t.Context(), paused))(t)
		before, inside := value(s.Sandbox(t.Context(), sb))(t), s.inWorkspace(sb, "")

		script := `echo once >>ran; seq 250; until [ -e go ]; do sleep .01; done; seq 251 500; touch finished; exit 7`
		stream := s.events("POST", "/v1/sandboxes/"+sb+"/commands", asJSON(t, api.CommandRequest{Command: script, Background: "never"}))
		c := nextAs[api.Command](stream, api.SSEStarted)
		seen := nextAs[api.Output](stream, api.SSEOutput).Data
		stream.Close()
		s.kill()

		must(t, os.WriteFile(filepath.Join(inside, "go"), nil, 0o644))
		testenv.Eventually(t, "the command ends with no server", func() bool {
			_, err := os.Stat(filepath.Join(inside, "finished"))
			return err == nil
		})
		s.start()

		outputs, ended := s.events("GET", "/v1/commands/"+c.ID+"/output", "", "Last-Event-ID", stream.lastID).rest(api.SSEFinished)
		if got := seen + textOf(outputs); got != numberedLines(1, 500) || exitCode(&ended) != 7 || ended.Result != api.ResultReady {
			t.Errorf("the command ended as %+v, after %q", ended, got)
		}
		if after := value(s.Sandbox(t.Context(), sb))(t); after.State != api.StateRunning || after.InstanceID != before.InstanceID {
			t.Errorf("the sandbox went from %+v to %+v", before, after)
		}
		if state := value(s.Sandbox(t.Context(), paused))(t).State; state != api.StatePaused {
			t.Errorf("the paused sandbox is %s", state)
		}
		s.expect(sb, "cat ran", "once")
		s.expect(paused, "cat /tmp/f", "kept")
	})
}

func TestOutputSurvivesKillsInMidFlow(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	const lines = 4_000_000 // more than the guest holds, so the writer blocks while no server runs
	stream := value(s.Stream(t.Context(), s.create(), api.CommandRequest{Command: "seq 4000000", Background: api.BackgroundNever}))(t)
	var got strings.Builder
	for kills := 1; kills <= 4; kills++ {
		for got.Len() < kills*kills<<18 {
			got.Write(value(stream.Next())(t).Bytes())
		}
		s.kill()
		s.start()
	}
	c := value(stream.Copy(&got, &got))(t)
	if want := numberedLines(1, lines); got.String() != want || s.output(c.ID, api.Stdout) != want {
		t.Errorf("the stream had %d bytes and the log %d, want %d", got.Len(), c.StdoutBytes, len(want))
	}
}

func TestAKillDuringCreatesLeavesNothingStray(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	const creates = 20
	var creating sync.WaitGroup
	for range creates {
		creating.Go(func() {
			if _, err := s.Create(context.Background(), api.SandboxSettings{}); err != nil && !errors.Is(err, client.ErrUnconfirmed) {
				t.Errorf("a create that was retried across the kill: %v", err)
			}
		})
	}
	testenv.Eventually(t, "instances appear", func() bool { return len(s.instances()) > 2 })
	s.kill()
	tested.plantStray(s)
	s.start()
	creating.Wait()

	var owned []string
	for _, sb := range value(client.Collect(s.Sandboxes(t.Context(), client.SandboxFilter{})))(t) {
		s.expect(sb.ID, "echo up", "up")
		owned = append(owned, sb.InstanceID)
	}
	if slices.Sort(owned); len(owned) != creates {
		t.Errorf("%d creates made %d sandboxes", creates, len(owned))
	}
	testenv.Eventually(t, "only owned instances remain", func() bool { return slices.Equal(s.instances(), owned) })
}

func TestADeadInstanceIsNoticedAndItsCommandIsLost(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	sb := s.create()
	c := s.background(sb, api.CommandRequest{Command: "echo kept >f; echo partial; sleep 300"}, "partial")
	must(t, syscall.Kill(s.guestPID(sb), syscall.SIGKILL))

	if c = s.wait(c.ID); c.Result != api.ResultUnavailable || c.ExitCode != nil || c.Stdout != "partial\n" || !strings.Contains(c.Reason, "lost") {
		t.Errorf("the command is %+v", c)
	}
	if got := value(s.Sandbox(t.Context(), sb))(t); got.State != api.StateOff || !strings.Contains(got.Reason, "unexpectedly") {
		t.Errorf("the sandbox is %+v", got)
	}
	s.expect(sb, "cat f", "kept")
}

func TestAHungGuestIsUnknownUntilItIsDiscarded(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	sb := s.create()
	c := s.background(sb, api.CommandRequest{Command: "echo up; sleep 300"}, "up")
	must(t, syscall.Kill(s.guestPID(sb), syscall.SIGSTOP))
	s.kill()
	s.start()

	testenv.Eventually(t, "the command is unknown", func() bool { return value(s.Command(t.Context(), c.ID))(t).State == api.CommandUnknown })
	if got := decode[api.Command](t, s.request("POST", "/v1/commands/"+c.ID+"/stop?wait_ms=50", ""), http.StatusAccepted); got.State != api.CommandUnknown {
		t.Errorf("a stop that nobody confirmed left it %s", got.State)
	}
	if got := decode[api.Sandbox](t, s.request("POST", "/v1/sandboxes/"+sb+"/restart?wait_ms=0", ""), http.StatusAccepted); got.State != api.StateStopping {
		t.Errorf("an unconfirmed restart left it %s", got.State)
	}
	if got := value(s.Restart(t.Context(), sb, api.RestartRequest{}))(t); got.State != api.StateOff {
		t.Errorf("after the restart it is %s", got.State)
	}
	s.expect(sb, "echo fresh", "fresh")
}

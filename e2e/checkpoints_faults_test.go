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
	"testing"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/client"
	"github.com/sandlot/sandlot/internal/testenv"
)

// killWhileCopying makes a call, kills the server once that is copying a volume, and starts
// another, to which the SDK repeats the call.
func (s *server) killWhileCopying(call func(context.Context) error) error {
	s.t.Helper()
	staged := func() []string {
		if onNative() {
			return namesIn(filepath.Join(s.Data, "staging"))
		}
		return value(filepath.Glob(filepath.Join(s.Data, "blobs", ".drafts", "*", "*.tar", "*")))(s.t)
	}
	before := staged() // which an earlier kill has left
	done := make(chan error, 1)
	go func() { done <- call(s.t.Context()) }()
	testenv.Eventually(s.t, "a copy has begun", func() bool {
		return len(done) > 0 || slices.ContainsFunc(staged(), func(name string) bool { return !slices.Contains(before, name) })
	})
	s.kill()
	s.start()
	return <-done
}

func TestAKillDuringACopyLeavesNothingHalfMade(t *testing.T) {
	s := newFolderServer(t, "")
	id := s.create(api.SandboxSettings{Bare: true})
	const count = "ls | wc -l"
	task := s.background(id, api.CommandRequest{Command: "touch {1..1500}; echo up; " + gate("go")}, "up")

	must(t, s.killWhileCopying(func(ctx context.Context) error {
		_, err := s.CreateCheckpoint(ctx, id, api.CheckpointRequest{Name: "whole"})
		return err
	}))
	if s.openGate(id, "go"); exitCode(s.wait(task.ID)) != 0 || len(s.checkpointsOf(id)) != 1 {
		t.Errorf("the task is %+v, and the checkpoints are %+v", s.wait(task.ID), s.checkpointsOf(id))
	}

	must(t, s.killWhileCopying(func(ctx context.Context) error {
		_, err := s.Fork(ctx, id, api.ForkRequest{Checkpoint: "whole", Name: "fork"})
		return err
	}))
	s.expect("fork", count, "1500")

	s.expect(id, "rm 1*", "")
	err := s.killWhileCopying(func(ctx context.Context) error {
		_, err := s.Restore(ctx, id, "whole")
		return err
	})
	if err != nil && !errors.Is(err, client.ErrUnconfirmed) && !strings.Contains(err.Error(), "interrupted") {
		t.Error(err)
	}
	s.expect(id, count, "1500")

	value(s.Update(t.Context(), id, api.SandboxPatch{CheckpointEvery: new(1)}))(t)
	var step *api.Command
	must(t, s.killWhileCopying(func(ctx context.Context) (err error) {
		if step, err = s.Run(ctx, id, api.CommandRequest{Command: "touch last"}); err == nil {
			step, err = s.Wait(ctx, step.ID)
		}
		return err
	}))
	s.expect(s.fork(id, api.ForkRequest{AtStep: &step.Step}).ID, count, "1501")
	if all, left := s.list(""), s.garbage(true); len(all) != 3 || len(left) != 0 {
		t.Errorf("there are %d sandboxes, and the garbage %v", len(all), left)
	}
}

func TestAForkOutlivesACheckpointThatIsDeletedUnderIt(t *testing.T) {
	s := newFolderServer(t, "")
	id := s.create(api.SandboxSettings{Bare: true})
	s.expect(id, "touch {1..500}", "")
	c := s.checkpoint(id, "")
	var forks api.Forks
	if r := s.request("POST", "/v1/sandboxes/"+id+"/fork?wait_ms=0", `{"checkpoint":"`+c.ID+`"}`); r.Status == http.StatusCreated {
		forks = decode[api.Forks](t, r, r.Status)
	} else {
		forks = decode[api.Forks](t, r, http.StatusAccepted)
	}
	must(t, s.Purge(t.Context(), id))
	s.expect(forks.Items[0].ID, "ls | wc -l", "500")
	testenv.Eventually(t, "the checkpoint's files are gone", func() bool {
		return len(namesIn(filepath.Join(s.Data, "checkpoints")))+len(namesIn(filepath.Join(s.Data, "blobs", "checkpoints"))) == 0
	})
}

func TestAFailedCopyIsReportedAndCostsNothing(t *testing.T) {
	onlyOn(t, "native") // whose staging folder it locks
	s := newFolderServer(t, "")
	id := s.create(api.SandboxSettings{CheckpointEvery: 1})
	s.expect(id, "echo 1 >f", "")
	staging := filepath.Join(s.Data, "staging")
	must(t, os.Chmod(staging, 0o500))
	s.expect(id, "echo 2 >f", "")
	if failed := s.eventsOf(id, api.EventCheckpointFailed); len(failed) != 1 || failed[0].Step != 2 || !strings.Contains(failed[0].Reason, "denied") {
		t.Errorf("the failures are %+v", failed)
	}
	first := s.checkpointsOf(id)[0]
	_, restoring := s.Restore(t.Context(), id, first.ID)
	forks, forking := s.Fork(t.Context(), id, api.ForkRequest{Checkpoint: first.ID})
	if restoring == nil || !errors.Is(forking, client.ErrFailed) {
		t.Fatalf("the restore gave %v, and the fork %v", restoring, forking)
	}

	must(t, os.Chmod(staging, 0o700))
	s.expect(id, "cat f", "2")
	must(t, s.DeleteCheckpoint(t.Context(), first.ID))
	s.act(forks[0].ID, "start", api.StateRunning)
	s.expect(forks[0].ID, "cat f", "1")
}

func TestCopiesMeetEveryOtherCall(t *testing.T) {
	forEachVolumeKind(t, "", func(t *testing.T, s *server) {
		id := s.create(api.SandboxSettings{CheckpointEvery: 1, Bare: true})
		s.expect(id, "echo whole >f", "")
		s.checkpoint(id, "first")
		calls := [][3]string{
			{"POST", "/checkpoints"}, {"POST", "/fork"}, {"POST", "/commands", `{"command":"touch g","wait_ms":500}`}, {"PUT", "/files?path=h&overwrite=true"},
			{"POST", "/fork", `{"checkpoint":"first"}`},
		}
		for _, meddling := range [][3]string{{"POST", "/pause"}, {"POST", "/stop"}, {"POST", "/restore", `{"checkpoint":"first"}`}, {"DELETE", "?purge=true"}} {
			var all sync.WaitGroup
			for _, call := range append(calls, meddling) {
				all.Go(func() {
					r := s.request(call[0], "/v1/sandboxes/"+id+call[1], call[2])
					cutShort := r.Status == http.StatusServiceUnavailable && call[0] == "PUT" || meddling[0] == "DELETE" && r.Status < 500 && call != meddling
					if r.Status/100 != 2 && !cutShort {
						t.Errorf("beside %s, %s got %d %s", meddling[1], call[1], r.Status, r.Body)
					}
				})
			}
			all.Wait()
		}
		for _, fork := range s.list("") {
			if f := value(s.ReadFile(t.Context(), fork.ID, "f"))(t); string(f) != "whole\n" {
				t.Errorf("a fork has %q", f)
			}
		}
		testenv.Eventually(t, "there is no garbage", func() bool { return len(s.garbage(true)) == 0 })
		if left := s.checkpointsOf(""); len(left) != 0 {
			t.Errorf("the purge left %+v", left)
		}
	})
}

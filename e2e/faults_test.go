package e2e

import (
	"context"
	"database/sql"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/client"
	"github.com/sandlot/sandlot/internal/testenv"
)

var seed = flag.Uint64("seed", 1, "the seed of the tests that choose at random")

// A fault breaks a part of a server's real storage from outside, and returns how to mend it.
type fault func(s *server) (mend func())

// blobFault makes every read, write and removal of a segment fail. The first one turns the blob
// folder into a link, which can be pointed elsewhere in one step.
func blobFault(s *server) func() {
	blobs := filepath.Join(s.Data, "blobs")
	point := func(target string) {
		must(s.t, os.Symlink(target, blobs+".next"))
		must(s.t, os.Rename(blobs+".next", blobs))
	}
	must(s.t, os.MkdirAll(blobs+".real", 0o700))
	point(os.DevNull)
	return func() { point(blobs + ".real") }
}

// tableFault makes the database refuse one kind of statement, such as "INSERT ON results".
func tableFault(statement string) fault {
	return func(s *server) func() {
		onlyOnSQLite(s.t)
		run := func(query string) {
			db := value(sql.Open("sqlite", "file:"+filepath.Join(s.Data, "sandlot.db")+"?_pragma=busy_timeout(60000)"))(s.t)
			defer db.Close()
			value(db.Exec(query))(s.t)
		}
		run("CREATE TRIGGER fault BEFORE " + statement + " BEGIN SELECT RAISE(ABORT, 'a fault of the disk'); END")
		return func() { run("DROP TRIGGER fault") }
	}
}

var faults = map[string]fault{
	"segments": blobFault,
	"chunks":   tableFault("INSERT ON log_chunks"),
	"results":  tableFault("INSERT ON results"),
}

func TestAPassingFaultLeavesTheResultPendingAndRecoveryFinishesIt(t *testing.T) {
	t.Parallel()
	for name, breakIt := range faults {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newServer(t)
			sb := s.create() // first, since some drivers look for a volume among the blobs
			mend := breakIt(s)
			task := s.task(sb, "seq 200000; exit 5")
			testenv.Eventually(t, "the exit is seen", func() bool { return get[api.Command](s, "/v1/commands/"+task.ID).State == api.CommandExited })
			for range 2 {
				c := post[api.Command](s, "/v1/commands/"+task.ID+"/stop?wait_ms=0", nil, http.StatusOK)
				if exitCode(&c) != 5 || c.Result != api.ResultPending || c.Killed || len(s.inbox()) != 0 {
					t.Fatalf("during the fault: status %d, result %s, killed %v, %d results", exitCode(&c), c.Result, c.Killed, len(s.inbox()))
				}
				s.kill()
				s.start()
			}
			mend()
			if r := s.resultOf(task); r.Status != api.StatusFailed || r.Incomplete || len(s.inbox()) != 1 || s.output(task.ID, api.Stdout) != numberedLines(1, 200000) {
				t.Errorf("after it the results are %+v, or the log isn't whole", s.inbox())
			}
		})
	}
}

func TestAStopWaitsOutAFaultOfTheStore(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	sb := s.create()
	mend := blobFault(s)
	task := s.task(sb, "seq 600000; exit 3")
	testenv.Eventually(t, "the exit is seen", func() bool { return get[api.Command](s, "/v1/commands/"+task.ID).State == api.CommandExited })
	post[api.Sandbox](s, "/v1/sandboxes/"+sb+"/stop?wait_ms=7000", nil, http.StatusAccepted) // beyond the usual drain
	mend()
	if s.act(sb, "stop", api.StateOff); s.resultOf(task).Incomplete || s.output(task.ID, api.Stdout) != numberedLines(1, 600000) {
		t.Errorf("the task gave %+v", s.resultOf(task))
	}
}

func TestOutputThatIsGoneIsReportedAsIncomplete(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	sb := s.create()
	mend := blobFault(s)
	exited, running := s.task(sb, "seq 1000000"), s.task(sb, "sleep 300")
	testenv.Eventually(t, "the exit is seen", func() bool { return get[api.Command](s, "/v1/commands/"+exited.ID).State == api.CommandExited })
	must(t, syscall.Kill(s.guestPID(sb), syscall.SIGKILL))
	if r := s.resultOf(exited); r.Status != api.StatusSucceeded || !r.Incomplete || s.wait(exited.ID).Result != api.ResultUnavailable {
		t.Errorf("the one that had exited gave %+v", r)
	}
	if r := s.resultOf(running); r.Status != api.StatusLost || !r.Incomplete || r.ExitCode != nil {
		t.Errorf("the one that was running gave %+v", r)
	}
	mend()
	purged := s.wait(s.task(sb, "echo whole").ID)
	if must(t, s.Purge(t.Context(), sb)); !s.resultOf(purged).Incomplete {
		t.Errorf("the one whose log was purged gave %+v", s.resultOf(purged))
	}
}

func TestAFaultInReadingHidesNoStatusAndCutsNoOutputSilently(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	blobFault(s)()
	c := s.sh(s.create(), "seq 200000; exit 5")
	mend := blobFault(s)
	if got := s.wait(c.ID); exitCode(got) != 5 || !got.Truncated {
		t.Errorf("during the fault the command has status %d", exitCode(got))
	}
	expectProblem(t, s.request("GET", "/v1/commands/"+c.ID+"/output", ""), api.CodeInternal, "reading the log")
	if mend(); s.output(c.ID, api.Stdout) != numberedLines(1, 200000) {
		t.Error("after it the log isn't whole")
	}
}

func TestRestartAndDeleteCloseTheInstanceAndStopItsTasks(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	sb := s.create()
	stubborn := api.CommandRequest{Command: "trap '' TERM; echo up; sleep 300"}

	first := s.background(sb, stubborn, "up")
	post[api.Sandbox](s, "/v1/sandboxes/"+sb+"/restart?wait_ms=0", nil, http.StatusAccepted)
	second := s.background(sb, stubborn, "up")
	if second.InstanceID == first.InstanceID || s.resultOf(first).Status != api.StatusStopped {
		t.Errorf("a command during the restart got into the old instance, or its task gave %+v", s.resultOf(first))
	}

	decode[api.Sandbox](t, s.request("DELETE", "/v1/sandboxes/"+sb+"?wait_ms=0", ""), http.StatusAccepted)
	s.kill()
	s.start()
	if r := s.request("POST", "/v1/sandboxes/"+sb+"/commands", `{"command":"true"}`); r.Status != http.StatusConflict && r.Status != http.StatusNotFound {
		t.Errorf("a command during the delete got %d %s", r.Status, r.Body)
	}
	if r := s.resultOf(second); r.Status != api.StatusStopped || r.Incomplete || len(s.inbox()) != 2 {
		t.Errorf("the results are %+v", s.inbox())
	}
}

func TestTwoHundredTasksSurviveFaultsAndTwentyKills(t *testing.T) {
	t.Parallel()
	const tasks, kills = 200, 20
	t.Logf("-seed=%d", *seed)
	random := rand.New(rand.NewPCG(*seed, 0))
	s := newServer(t)
	blobFault(s)()
	sandboxes := []string{s.create(), s.create(), s.create(), s.create()}

	// Results are taken and acknowledged all the while, as an agent would.
	var mu sync.Mutex
	received := map[string]api.Result{} // by the result's id
	var working sync.WaitGroup
	patience, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	working.Go(func() {
		for len(received) < tasks && !t.Failed() {
			results, err := s.WaitResults(patience, client.Everywhere)
			for _, r := range results {
				if received[r.ID] = r; err == nil {
					_, err = s.Acknowledge(t.Context(), r.ID, "test")
				}
			}
			if err != nil {
				t.Errorf("taking results: %v", err)
			}
		}
	})

	type plan struct{ lines, status int }
	plans := map[string]plan{} // by the task's id
	for round := range kills {
		mend := faults[[]string{"segments", "chunks", "results"}[random.IntN(3)]](s)
		started := make(chan struct{}, tasks)
		for i := range tasks / kills {
			p := plan{lines: 1 << random.IntN(18), status: random.IntN(3)}
			script := fmt.Sprintf("echo %d.%d >>ran; seq %d; sleep .%02d; seq %[3]d >&2; exit %[5]d", round, i, p.lines, random.IntN(100), p.status)
			sb := sandboxes[random.IntN(len(sandboxes))]
			working.Go(func() {
				defer func() { started <- struct{}{} }()
				c, err := s.Run(t.Context(), sb, api.CommandRequest{Command: script, Background: api.BackgroundNow, Conversation: "chat"})
				if err != nil {
					t.Errorf("starting a task: %v", err)
					return
				}
				mu.Lock()
				defer mu.Unlock()
				plans[c.TaskID] = p
			})
		}
		for range 1 + random.IntN(tasks/kills) { // the rest are cut off wherever they have got to
			<-started
		}
		if random.IntN(2) == 0 {
			mend()
			mend = func() {}
		}
		s.kill()
		s.start()
		mend()
	}
	working.Wait()

	reported := map[string]int{}
	for _, r := range received {
		p, want := plans[r.TaskID], numberedLines(1, plans[r.TaskID].lines)
		if reported[r.TaskID]++; r.Incomplete || r.ExitCode == nil || *r.ExitCode != p.status {
			t.Errorf("%+v gave %+v", p, r)
		}
		if s.output(r.CommandID, api.Stdout) != want || s.output(r.CommandID, api.Stderr) != want {
			t.Errorf("the log of %+v isn't exact", p)
		}
	}
	ran := map[string]int{}
	for _, sb := range sandboxes {
		for name := range strings.FieldsSeq(s.sh(sb, "cat ran").Stdout) {
			if ran[name]++; ran[name] > 1 {
				t.Errorf("task %s ran twice", name)
			}
		}
	}
	if len(plans) != tasks || len(reported) != tasks || len(received) != tasks || len(ran) != tasks || len(s.inbox()) != 0 {
		t.Errorf("of %d tasks, %d ran and %d reported, in %d results; %d more wait", len(plans), len(ran), len(reported), len(received), len(s.inbox()))
	}
	if !strings.Contains(s.logText(), "a fault of the disk") || !strings.Contains(s.logText(), "not a directory") {
		t.Error("the faults never struck")
	}
}

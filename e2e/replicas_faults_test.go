package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/client"
	"github.com/sandlot/sandlot/internal/testenv"
)

// counting prints numbered lines until the file $END exists. It notes that it ran, and how far it came.
const counting = `echo >> ran-$NAME; i=0
until [ $i -gt 0 -a -e $END ]; do
	for _ in 1 2 3 4 5 6 7 8 9 10; do i=$((i+1)); printf "%0${WIDTH}d\n" $i; done
	sleep 1
done
echo $i >&2; exit 7`

// counter is a task that runs counting, and what a reader that followed it all along has got.
type counter struct {
	id, sandbox, name string
	width             int
	followed          bytes.Buffer
}

// workload keeps 100 tasks running on a pair, in sandboxes that began half on each replica.
type workload struct {
	*pair
	t         *testing.T
	sandboxes []string
	counters  []*counter
	readers   sync.WaitGroup
}

// start adds tasks that end once the file end exists.
func (w *workload) start(n int, end string) {
	began := len(w.counters)
	for i := range n {
		c := &counter{sandbox: w.sandboxes[i%len(w.sandboxes)], name: strconv.Itoa(len(w.counters)), width: 8}
		if i < len(w.sandboxes) {
			c.width = 4000 // so that its log has segments in the blob store
		}
		c.id = value(w.either.Run(w.t.Context(), c.sandbox, api.CommandRequest{
			Command: counting, Background: api.BackgroundNow, TimeoutMS: 600_000,
			Env: map[string]string{"END": end, "NAME": c.name, "WIDTH": strconv.Itoa(c.width)},
		}))(w.t).ID
		w.counters = append(w.counters, c)
		w.readers.Go(func() {
			if err := w.either.Output(w.t.Context(), c.id, &c.followed, client.OutputOptions{Follow: true}); err != nil && w.t.Context().Err() == nil {
				w.t.Errorf("following task %s: %v", c.name, err)
			}
		})
	}
	for _, c := range w.counters[began:] {
		testenv.Eventually(w.t, "a task prints", func() bool { return value(w.either.Command(w.t.Context(), c.id))(w.t).StdoutBytes > 0 })
	}
}

func (w *workload) end(name string) {
	for _, sandbox := range w.sandboxes {
		must(w.t, w.either.WriteFile(w.t.Context(), sandbox, name, nil))
	}
}

// suffer has a fault strike while 100 tasks run, of which 20 end within a second of it. Then it waits for those.
func (w *workload) suffer(name string, fault func()) {
	w.start(20, name)
	w.end(name)
	began := time.Now()
	fault()
	for _, c := range w.counters[len(w.counters)-20:] {
		value(w.either.Wait(w.t.Context(), c.id))(w.t)
	}
	w.t.Logf("%s: the tasks that ended meanwhile had their results after %v", name, time.Since(began).Round(100*time.Millisecond))
}

func TestReplicasLoseNoOutputAndDoubleNoResult(t *testing.T) {
	t.Parallel()
	p := newPair(t, openLoopback)
	ctx, w := t.Context(), &workload{pair: p, t: t}
	t.Cleanup(w.readers.Wait)
	w.sandboxes = []string{p.a.create(), p.b.create(), p.a.create(), p.b.create()}
	hook := newReceiver(t)
	p.b.subscribe(hook.URL, api.EventTaskFinished)

	var mu sync.Mutex
	announced := map[string]int{}
	following, stopFollowing := context.WithCancel(ctx)
	defer stopFollowing()
	go func() {
		for e, err := range p.either.FollowEvents(following, client.EventFilter{Types: []api.EventType{api.EventTaskFinished}}) {
			mu.Lock()
			if err == nil {
				announced[e.TaskID]++
			}
			mu.Unlock()
		}
	}()

	w.start(80, "last")
	w.suffer("kill-a", p.a.kill)
	p.a.start()
	w.suffer("kill-b", p.b.kill) // which has every lease by now
	p.b.start()
	w.sandboxes = append(w.sandboxes, p.b.create())
	w.suffer("restart-postgres", func() {
		p.postgres.Stop()
		time.Sleep(time.Second) // the outage itself
		p.postgres.Start()
	})
	w.suffer("crash-postgres", func() {
		p.postgres.Crash()
		p.postgres.Start()
	})
	if log := p.a.logText() + p.b.logText(); strings.Contains(log, "joins them anew") {
		t.Error("a replica that was alive lost its leases")
	}
	w.end("last")
	w.readers.Wait()

	results := map[string]int{}
	for _, r := range value(client.Collect(p.either.Results(ctx, "")))(t) {
		if results[r.TaskID]++; r.Incomplete {
			t.Errorf("the result of %s is incomplete", r.TaskID)
		}
	}
	testenv.Eventually(t, "the events and the webhook have caught up", func() bool {
		posted := map[string]string{}
		for _, post := range hook.received() {
			var e api.Event
			must(t, json.Unmarshal(post.Body, &e))
			if earlier, again := posted[e.TaskID]; again && earlier != e.ID {
				t.Fatalf("task %s was posted as events %s and %s", e.TaskID, earlier, e.ID)
			}
			posted[e.TaskID] = e.ID
		}
		mu.Lock()
		defer mu.Unlock()
		return len(announced) == len(w.counters) && len(posted) == len(w.counters)
	})
	mu.Lock()
	defer mu.Unlock()
	for _, c := range w.counters {
		task := value(p.either.Wait(ctx, c.id))(t)
		var want strings.Builder
		lines, _ := strconv.Atoi(strings.TrimSpace(task.Stderr))
		for i := range lines {
			fmt.Fprintf(&want, "%0*d\n", c.width, i+1)
		}
		if stored := p.b.output(c.id, api.Stdout); exitCode(task) != 7 || lines == 0 || stored != want.String() || c.followed.String() != stored {
			t.Errorf("task %s is %s with %d; of its %d bytes %d are stored, and %d were followed", c.name, task.Status, exitCode(task), want.Len(), len(stored), c.followed.Len())
		}
		if runs := value(p.either.ReadFile(ctx, c.sandbox, "ran-"+c.name))(t); len(runs) != 1 || results[c.id] != 1 || announced[c.id] != 1 {
			t.Errorf("task %s ran %d times, and has %d results and %d events", c.name, len(runs), results[c.id], announced[c.id])
		}
	}
}

func TestAReplicaThatStallsLosesItsLeasesAndJoinsAnew(t *testing.T) {
	t.Parallel()
	p := newPair(t, "cluster.lease_ms = 3000")
	a, b := p.a, p.b
	sb := b.create()
	holder, fence := p.lease(sb)
	task := b.background(sb, api.CommandRequest{Command: `i=0; until [ -e /tmp/go ]; do seq $((i+1)) $((i+=5000)); sleep .1; done; echo $i >&2`}, "5000")

	must(t, b.process.Process.Signal(syscall.SIGSTOP))
	wake := sync.OnceFunc(func() { must(t, b.process.Process.Signal(syscall.SIGCONT)) })
	defer wake()
	a.expect(sb, "echo taken over", "taken over") // which waits for that
	heir, later := p.lease(sb)
	if heir == holder || later <= fence {
		t.Errorf("the lease went from replica %d with fence %d to %d with %d", holder, fence, heir, later)
	}

	wake()
	testenv.Eventually(t, "it serves again", func() bool { return strings.Count(b.logText(), "msg=serving") == 2 })
	b.openGate(sb, "go")
	task = b.wait(task.ID)
	if lines, _ := strconv.Atoi(strings.TrimSpace(task.Stderr)); exitCode(task) != 0 || b.output(task.ID, api.Stdout) != numberedLines(1, lines) {
		t.Errorf("the task has status %d, and %d bytes for its %d lines", exitCode(task), task.StdoutBytes, lines)
	}
	if now, _ := p.lease(sb); now != heir || len(value(client.Collect(b.Results(t.Context(), "")))(t)) != 1 {
		t.Errorf("the lease went on to replica %d, or the task hasn't one result", now)
	}
}

func TestAReplicaThatExitsHandsOverAtOnce(t *testing.T) {
	t.Parallel()
	p := newPair(t, "cluster.lease_ms = 600000")
	sb := p.b.create()
	holder, _ := p.lease(sb)
	task := p.a.background(sb, api.CommandRequest{Command: "echo before; " + gate("go") + "; echo after"}, "before")
	p.b.stop()
	if now, _ := p.lease(sb); now == holder {
		t.Error("it kept its lease")
	}
	testenv.Eventually(t, "the other takes over unasked", func() bool {
		now, _ := p.lease(sb)
		return now != 0
	})
	p.a.openGate(sb, "go")
	if task = p.a.wait(task.ID); task.Stdout != "before\nafter\n" || strings.Contains(p.a.logText(), "without leaving") {
		t.Errorf("the task printed %q, or the replica had to be expelled", task.Stdout)
	}
}

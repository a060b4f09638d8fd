package e2e

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/client"
	"github.com/sandlot/sandlot/internal/testenv"
)

var operations = flag.Int("operations", 400, "how many operations the fault campaign makes on each kind of volume; it kills the server once in 50")

const (
	agents            = 6
	sandboxesPerAgent = 3
	agentSlots        = agents * sandboxesPerAgent
	operationsPerKill = 50
)

// campaign is a server that agents use while faults strike it. The seed decides what each agent
// does and which faults come, but not how they interleave.
type campaign struct {
	*server
	address string       // its URL, which each start writes again
	done    atomic.Int64 // operations
	famine  atomic.Int64 // counts the disk's fillings and emptyings, so it is odd while that is full

	mu      sync.Mutex
	wounds  map[string]int        // how often a guest was killed, by its sandbox's name
	tasks   map[string]bool       // those whose start was acknowledged
	results map[string]api.Result // by their own ids
	tally   map[string]int
}

func TestAFaultCampaignLosesNothingAndLeaksNothing(t *testing.T) {
	onlyOn(t, "native")
	requireOwnDisk(t)
	t.Logf("-seed=%d -operations=%d", *seed, *operations)
	for kind, spares := range map[string]int{"folders": 0, "btrfs": 2} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			if kind == "btrfs" {
				requireBtrfs(t)
			}
			connections := &http.Transport{}
			c := &campaign{wounds: map[string]int{}, tasks: map[string]bool{}, results: map[string]api.Result{}, tally: map[string]int{}}
			c.server = newServerOnOwnDisk(t, options{
				settings: fmt.Sprintf("[limits]\nmax_running = %d\n[volumes]\nkind = %q\n[pool]\nsize = %d\n", agentSlots, kind, spares),
				http:     &http.Client{Transport: connections},
			})
			if c.address = c.URL; spares > 0 {
				c.warm(spares)
			}
			descriptors := c.descriptors()
			c.wage()
			c.checkResults()
			c.checkDescriptors(connections, descriptors)
			if spares > 0 {
				c.dropPool()
			}
			c.checkLeaks()
			for _, what := range slices.Sorted(maps.Keys(c.tally)) {
				t.Logf("%6d %s", c.tally[what], what)
			}
		})
	}
}

// wage returns when the faults are over and the agents have checked and deleted their sandboxes.
func (c *campaign) wage() {
	var working, collecting sync.WaitGroup
	work, endWork := context.WithCancel(c.t.Context())
	collection, endCollection := context.WithCancel(c.t.Context())
	defer collecting.Wait()
	defer endCollection()
	defer working.Wait()
	defer endWork()

	collecting.Go(func() { c.collect(collection) })
	for n := range uint64(agents) {
		a := &agent{campaign: c, name: fmt.Sprint("agent", n), random: rand.New(rand.NewPCG(*seed, n))}
		working.Go(func() { a.work(work) })
	}
	c.strike(rand.New(rand.NewPCG(*seed, agents)))
}

// collect takes results and acknowledges them. One that was acknowledged must not come again.
func (c *campaign) collect(ctx context.Context) {
	acknowledged := map[string]bool{}
	for ctx.Err() == nil {
		results, _ := c.WaitResults(ctx, client.Everywhere) // what a fault hides is offered again
		for _, r := range results {
			if acknowledged[r.ID] {
				c.t.Errorf("the result %s came after its acknowledgement", r.ID)
			}
			c.note(func() { c.results[r.ID] = r })
			_, err := c.Acknowledge(ctx, r.ID, "campaign")
			if acknowledged[r.ID] = err == nil; err == nil {
				c.count("acknowledgements")
			}
		}
	}
}

// checkResults checks that each task that the server knows of has reported once, and that it
// knows of each that it acknowledged.
func (c *campaign) checkResults() {
	tasks := value(client.Collect(c.Tasks(c.t.Context(), client.TaskFilter{})))(c.t)
	for _, task := range tasks {
		c.wait(task.ID)
	}
	for _, r := range value(client.Collect(c.Results(c.t.Context(), client.Everywhere)))(c.t) {
		c.results[r.ID] = r
	}
	reports := map[string]int{}
	for _, r := range c.results {
		reports[r.TaskID]++
		c.tally["tasks that reported as "+string(r.Status)]++
	}
	for _, task := range tasks {
		if reports[task.TaskID] != 1 {
			c.t.Errorf("the task %s has %d results", task.TaskID, reports[task.TaskID])
		}
		delete(c.tasks, task.TaskID)
	}
	if c.tally["acknowledgements"] == 0 || c.tally["commands that had to be whole"] == 0 {
		c.t.Errorf("some checks never applied: %v", c.tally)
	}
	if len(c.tasks) > 0 || len(c.results) != len(tasks) || len(tasks) == 0 {
		c.t.Errorf("%d tasks gave %d results, and the server forgot %v", len(tasks), len(c.results), c.tasks)
	}
}

// note changes what the campaign remembers.
func (c *campaign) note(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
}

func (c *campaign) count(what ...string) { c.note(func() { c.tally[strings.Join(what, " ")]++ }) }

// await waits for the agents to make n more operations.
func (c *campaign) await(n int) {
	for goal := c.done.Load() + int64(n); c.done.Load() < goal && !c.t.Failed(); {
		before := c.done.Load()
		testenv.Eventually(c.t, "an operation ends", func() bool { return c.done.Load() > before || c.t.Failed() })
	}
}

package scale

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"slices"
	"testing"
	"text/tabwriter"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sandlot/sandlot/internal/store/storetest"
)

var (
	full   = flag.Bool("full", false, "make the large installation its full size, and fail where it is over twice as slow")
	only   = flag.String("database", "", "only this one: SQLite or PostgreSQL")
	turns  = flag.Int("rounds", 41, "with -full, how often each request is made")
	factor = flag.Float64("factor", 1, "with -full, multiply the large installation's size by this")
)

const allowedRatio = 2

// contest is a small and a large installation on one kind of database.
type contest struct {
	t      *testing.T
	pair   [2]*installation
	rounds int
	table  *tabwriter.Writer
	worst  float64
}

func TestScale(t *testing.T) {
	small, large, rounds := size{100, 2000}, size{150, 3000}, 1
	if *full {
		small, large, rounds = size{100, 10_000}, size{int(*factor * 10_000), int(*factor * 1_000_000)}, *turns
	}
	pairs := map[string][2]*installation{}
	if *only != "PostgreSQL" {
		pairs["SQLite"] = [2]*installation{newInstallation(t, small, ""), newInstallation(t, large, "")}
	}
	if *only != "SQLite" {
		server := storetest.PostgresURL(t)
		pairs["PostgreSQL"] = [2]*installation{newInstallation(t, small, server), newInstallation(t, large, storetest.NewSchema(t, server))}
	}
	var filling errgroup.Group
	for _, pair := range pairs {
		filling.Go(func() error { return errors.Join(pair[0].fill(t.Context()), pair[1].fill(t.Context())) })
	}
	if err := filling.Wait(); err != nil {
		t.Fatal(err)
	}
	for name, pair := range pairs {
		t.Run(name, func(t *testing.T) {
			c := &contest{t: t, pair: pair, rounds: rounds, table: tabwriter.NewWriter(t.Output(), 0, 0, 2, ' ', 0)}
			fmt.Fprintf(c.table, "Median of %d, in ms\t%v\t%v\tRatio\tOf the best\n", rounds, small, large)
			if *full {
				defer c.table.Flush()
			}
			c.run()
			fmt.Fprintf(c.table, "The worst that has a target\t\t\t%.2f\n", c.worst)
		})
	}
}

func (c *contest) run() {
	for _, in := range c.pair {
		in.t = c.t
		in.start()
		in.beginWork()
	}
	for _, user := range slices.Sorted(maps.Keys(lists)) {
		for _, list := range lists[user] {
			req, empty := request(list)
			few, many := countItems(c.pair[0].call(user, req, "")), countItems(c.pair[1].call(user, req, ""))
			if few != many || empty != (few == 0) {
				c.t.Errorf("%s as %s has %d and %d items, which can't be compared", list, user, few, many)
			}
			c.judge(user+": "+list, c.rounds, func(in *installation) { in.call(user, req, "") })
		}
	}

	c.judge("a command", 5*c.rounds, func(in *installation) { in.call("admin", "POST /v1/sandboxes/live0/commands", `{"command":"true"}`) })
	c.judge("a command in the busy sandbox", 5*c.rounds, func(in *installation) {
		in.call("admin", "POST /v1/sandboxes/"+id("bulk", "sandbox", 0)+"/commands", `{"command":"true"}`)
	})
	c.judge("a command in the busy conversation", 5*c.rounds, func(in *installation) {
		in.call("admin", "POST /v1/conversations/bulk0/commands", `{"command":"true"}`)
	})
	c.judge("create, a command and purge", c.rounds, func(in *installation) {
		in.call("admin", "POST /v1/sandboxes", `{"name":"brief","labels":{"team":"core"}}`)
		in.call("admin", "POST /v1/sandboxes/brief/commands", `{"command":"true"}`)
		in.call("admin", "DELETE /v1/sandboxes/brief?purge=true", "")
	})
	sweep := func(in *installation) {
		if err := in.sweep(c.t.Context(), time.Now()); err != nil {
			c.t.Errorf("a sweep: %v", err)
		}
	}
	c.judge("each minute's sweep", c.rounds, sweep)
	c.measure("/metrics", c.rounds, nil, func(in *installation) { in.call("admin", "GET /metrics", "") })
	stop, start := func(in *installation) { in.stop() }, (*installation).start
	c.measure("the server's start", (c.rounds+7)/8, stop, start)
	c.measure("its first sweep", (c.rounds+7)/8, func(in *installation) { stop(in); start(in) }, sweep)
}

// judge is measure for what has a target.
func (c *contest) judge(name string, rounds int, work func(*installation)) {
	ratio := c.measure(name, rounds, nil, work)
	if c.worst = max(c.worst, ratio); *full && ratio > allowedRatio {
		c.t.Errorf("%s takes %.1f times as long", name, ratio)
	}
}

// measure has the installations take turns at some work, and returns the ratio of their median times.
func (c *contest) measure(name string, rounds int, prepare, work func(*installation)) float64 {
	var times [2][]time.Duration
	for round := range rounds {
		for turn := range c.pair {
			i := (round + turn) % len(c.pair) // so that neither is always first
			if prepare != nil {
				prepare(c.pair[i])
			}
			began := time.Now()
			work(c.pair[i])
			times[i] = append(times[i], time.Since(began))
		}
	}
	var median, best [2]float64 // on a busy machine only the best times mean anything
	for i := range times {
		slices.Sort(times[i])
		median[i], best[i] = times[i][rounds/2].Seconds()*1000, times[i][0].Seconds()
	}
	fmt.Fprintf(c.table, "%s\t%.2f\t%.2f\t%.2f\t%.2f\n", name, median[0], median[1], median[1]/median[0], best[1]/best[0])
	return median[1] / median[0]
}

func (s size) String() string { return fmt.Sprintf("%d/%d", s.sandboxes, s.commands) }

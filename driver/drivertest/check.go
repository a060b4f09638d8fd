package drivertest

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/sandlot/sandlot/driver"
)

// caseTimeout ends a case that a driver has left waiting.
const caseTimeout = 10 * time.Minute

// Outcome is how a case ended.
type Outcome string

// The outcomes.
const (
	Passed  Outcome = "passed"
	Failed  Outcome = "failed"
	Skipped Outcome = "skipped"
)

// Result is the report of one case.
type Result struct {
	Name    string
	Outcome Outcome
	Detail  string // why it failed or was skipped
	Took    time.Duration
}

// Check is Run outside go test. It runs the cases whose names match only, which may be nil, and
// reports each as it ends. It closes the drivers that it opens. ok means that the suite came to its
// end and nothing failed.
func Check(ctx context.Context, open func() (driver.Driver, error), only *regexp.Regexp, report func(Result)) (ok bool) {
	d, err := open()
	if err != nil {
		report(Result{Name: "Opens", Outcome: Failed, Detail: err.Error()})
		return false
	}
	defer d.Close()
	reopen := func(t tester) driver.Driver {
		another, err := open()
		must(t, err)
		t.Cleanup(func() { must(t, another.Close()) })
		return another
	}
	ok = true
	for _, c := range cases(reopen) {
		if ctx.Err() == nil && (only == nil || only.MatchString(c.name)) {
			result := try(ctx, c, d)
			report(result)
			ok = ok && result.Outcome != Failed
		}
	}
	return ok && ctx.Err() == nil
}

func try(ctx context.Context, c testCase, d driver.Driver) Result {
	ctx, cancel := context.WithTimeout(ctx, caseTimeout)
	t, began := &trial{ctx: ctx, outcome: Passed}, time.Now()
	t.step(func() { c.run(t, d) })
	cancel()
	for _, cleanup := range slices.Backward(t.cleanups) {
		t.step(cleanup)
	}
	return Result{Name: c.name, Outcome: t.outcome, Detail: strings.Join(t.lines, "\n"), Took: time.Since(began)}
}

// trial is the tester of one case.
type trial struct {
	ctx      context.Context
	outcome  Outcome
	lines    []string
	cleanups []func()
}

// step runs fn on a goroutine that Fatal and Skip can end.
func (t *trial) step(fn func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer func() {
			if cause := recover(); cause != nil {
				t.Error("panic: ", cause)
			}
		}()
		fn()
	}()
	<-done
}

func (t *trial) Context() context.Context { return t.ctx }
func (t *trial) Cleanup(fn func())        { t.cleanups = append(t.cleanups, fn) }
func (t *trial) Helper()                  {}

func (t *trial) TempDir() string {
	dir, err := os.MkdirTemp("", "drivertest")
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(dir)) })
	return dir
}

func (t *trial) Errorf(format string, args ...any) { t.Error(fmt.Sprintf(format, args...)) }
func (t *trial) Fatalf(format string, args ...any) { t.Fatal(fmt.Sprintf(format, args...)) }

func (t *trial) Error(args ...any) { t.outcome, t.lines = Failed, append(t.lines, fmt.Sprint(args...)) }

func (t *trial) Fatal(args ...any) {
	t.Error(args...)
	runtime.Goexit()
}

func (t *trial) Skip(args ...any) {
	if t.outcome == Passed {
		t.outcome = Skipped
	}
	t.lines = append(t.lines, fmt.Sprint(args...))
	runtime.Goexit()
}

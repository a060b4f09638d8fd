package e2e

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"strings"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/client"
)

// ledger is what the server has acknowledged of one sandbox, and so must not lose.
type ledger struct {
	name    string
	files   map[string]string   // each one's SHA-256
	ran     map[string]bool     // the commands that succeeded, each of which left a mark
	logs    map[string]*printer // by the command's id
	healed  int                 // how many killings of its guest it is known to be over
	stops   int                 // how often it was asked to stop
	stalled []io.Closer
}

// printer is a command that prints numbered lines.
type printer struct {
	mark  string
	lines int
	seen  int // bytes that reached the agent
	// unharmed reports whether nothing has happened since its start that may cut it short. A kill
	// of the server may not.
	unharmed func() bool
}

func newLedger(name string) *ledger {
	return &ledger{name: name, files: map[string]string{}, ran: map[string]bool{}, logs: map[string]*printer{}}
}

func (l *ledger) fork(name string) *ledger {
	fork := newLedger(name)
	fork.files, fork.ran = maps.Clone(l.files), maps.Clone(l.ran)
	return fork
}

// script leaves a new file each time that it runs.
func (l *printer) script() string {
	return fmt.Sprintf(": >ran.%s.${SRANDOM:?} && seq %d", l.mark, l.lines)
}

func (a *agent) newPrinter(l *ledger) *printer {
	famine, wounds, stops := a.famine.Load(), l.healed, l.stops
	return &printer{mark: a.unique(), lines: 1 << a.random.IntN(16), unharmed: func() bool {
		return famine%2 == 0 && a.famine.Load() == famine && a.woundsOf(l) == wounds && l.stops == stops
	}}
}

func (a *agent) write(l *ledger) error {
	name := "file." + a.unique()
	content := []byte(strings.Repeat(name, 1<<a.random.IntN(13)))
	var err error
	a.persist("writing "+name, func() error {
		if err = a.WriteFile(a.t.Context(), l.name, name, content); errors.Is(err, client.ErrUnreachable) {
			return err // the SDK doesn't send an upload twice
		}
		return nil
	})
	if err != nil {
		return err
	}
	l.files[name] = fmt.Sprintf("%x", sha256.Sum256(content))
	return nil
}

func (a *agent) runCommand(l *ledger) error {
	log := a.newPrinter(l)
	stream, err := a.Stream(a.t.Context(), l.name, api.CommandRequest{Command: log.script(), Background: api.BackgroundNever})
	if err != nil {
		return err
	}
	defer stream.Close()
	var out strings.Builder
	c, err := stream.Copy(&out, io.Discard)
	if err != nil {
		return err
	}
	log.seen, l.logs[c.ID] = out.Len(), log
	if a.checkOutput(c, log, out.String()); c.Status != api.StatusSucceeded {
		return fmt.Errorf("the command ended as %s: %s%s", c.Status, c.Reason, c.Stderr)
	}
	l.ran[log.mark] = true
	return nil
}

func (a *agent) startTask(l *ledger) error {
	log := a.newPrinter(l)
	script := fmt.Sprintf("%s && sleep .%02d", log.script(), a.random.IntN(100))
	c, err := a.Run(a.t.Context(), l.name, api.CommandRequest{Command: script, Background: api.BackgroundNow})
	if err == nil {
		log.seen, l.logs[c.ID] = int(c.StdoutBytes), log
		a.note(func() { a.tasks[c.TaskID] = true })
	}
	return err
}

// checkOutput checks that what was read of a log begins as it should, has all that was seen
// before, and is whole if its command is said to be. One that has ended unharmed must be.
func (a *agent) checkOutput(c *api.Command, log *printer, got string) {
	want := numberedLines(1, log.lines)
	whole := c.Status == api.StatusSucceeded && c.Result == api.ResultReady
	if c.Finished() && log.unharmed() {
		if a.count("commands that had to be whole"); !whole {
			a.t.Errorf("%s is %s for no cause, and its output is %s: %s", c.ID, c.Status, c.Result, c.Reason)
		}
	}
	if !strings.HasPrefix(want, got) || len(got) < log.seen || whole && got != want {
		a.t.Errorf("%s is %s and has %d of its %d bytes, of which %d were seen before", c.ID, c.Status, len(got), len(want), log.seen)
	}
}

// shell returns the output of a script that succeeded.
func (a *agent) shell(l *ledger, script string) (string, error) {
	c, err := a.Run(a.t.Context(), l.name, api.CommandRequest{Command: script, Background: api.BackgroundNever})
	if err != nil {
		return "", err
	}
	if c.Status != api.StatusSucceeded || c.Result != api.ResultReady {
		return "", fmt.Errorf("%s ended as %s: %s%s", script, c.Status, c.Reason, c.Stderr)
	}
	return c.Stdout, nil
}

// audit fails the test if a sandbox differs from its ledger, and returns an error if a fault kept it from looking.
func (a *agent) audit(l *ledger) error {
	ctx := a.t.Context()
	a.heal(l) // which lets the tasks of a paused one end
	for id, log := range l.logs {
		var out strings.Builder
		c, err := a.Wait(ctx, id)
		if err := errors.Join(err, a.Output(ctx, id, &out, client.OutputOptions{Stream: api.Stdout})); err != nil {
			return err
		}
		if a.checkOutput(c, log, out.String()); c.Status == api.StatusSucceeded {
			l.ran[log.mark] = true
		}
	}
	a.heal(l)
	listing, err := a.shell(l, `shopt -s nullglob; sha256sum /dev/null file.* ran.*`)
	if err != nil {
		return err
	}
	sums, runs := map[string]string{}, map[string]int{}
	for line := range strings.Lines(listing) {
		sum, name, _ := strings.Cut(strings.TrimSpace(line), "  ")
		if sums[name] = sum; strings.HasPrefix(name, "ran.") {
			mark := strings.Split(name, ".")[1]
			if runs[mark]++; runs[mark] > 1 {
				a.t.Errorf("the command %s ran twice in %s", mark, l.name)
			}
		}
	}
	for name, sum := range l.files {
		if sums[name] != sum {
			a.t.Errorf("%s has lost what was written to %s", l.name, name)
		}
	}
	for mark := range l.ran {
		if runs[mark] == 0 {
			a.t.Errorf("%s has lost what the command %s wrote", l.name, mark)
		}
	}
	a.note(func() { a.tally["files and logs that were audited"] += len(l.files) + len(l.ran) + len(l.logs) })
	return nil
}

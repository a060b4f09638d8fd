package common

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/sandlot/sandlot/internal/platform"
)

// ExitFailure is the status of Sandlot's own failures, which few commands use for theirs.
const ExitFailure = 125

// ExitError ends the program with a given status, and a message if there is one.
type ExitError struct {
	Status  int
	Message string
}

func (e *ExitError) Error() string { return e.Message }

// killedBy is the silent exit of a program that a signal ended.
func killedBy(sig syscall.Signal) *ExitError { return &ExitError{Status: 128 + int(sig)} }

// Execute runs a command line, and returns the process's exit status.
func Execute(root *cobra.Command, args []string, stdout, stderr Output) int {
	ctx := watchSignals()
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetOut(stdout)
	root.SetErr(stderr)
	root.SetFlagErrorFunc(UsageError)
	root.SetArgs(args)
	err := root.ExecuteContext(ctx)
	if interrupt := context.Cause(ctx); err != nil && interrupt != nil && !errors.Is(err, interrupt) {
		err = interrupt // the failure is only its echo
	}
	return Report(stderr, err)
}

// interruptibly gives up on work when ctx ends, for work that may be stuck reading stdin.
func interruptibly[T any](ctx context.Context, work func() (T, error)) (none T, _ error) {
	var result T
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = work()
		done <- err
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

// Report prints err and returns the exit status that stands for it.
func Report(w io.Writer, err error) int {
	if err == nil {
		return 0
	}
	if message := strings.TrimSpace(err.Error()); message != "" {
		lines := strings.Split(message, "\n")
		for i, line := range lines {
			lines[i] = Printable(line)
		}
		fmt.Fprintln(w, "sandlot:", strings.Join(lines, "\n"))
	}
	if exit, ok := errors.AsType[*ExitError](err); ok {
		return exit.Status
	}
	return ExitFailure
}

// Output is a standard stream whose closed pipe ends the program as SIGPIPE would, but by way of
// an error, so that it cleans up first.
type Output struct {
	File *os.File
}

func (o Output) Write(p []byte) (int, error) {
	n, err := o.File.Write(p)
	if platform.IsBrokenPipe(err) {
		err = killedBy(syscall.SIGPIPE)
	}
	return n, err
}

// watchSignals returns a context that ends, with an *ExitError as its cause, when the program is
// asked to. Asking again ends it at once.
func watchSignals() context.Context {
	ending, ignored := make(chan os.Signal, 1), make(chan os.Signal, 1)
	signal.Notify(ending, syscall.SIGINT, syscall.SIGTERM)
	// These are caught rather than ignored, because a server would inherit that and pass it on.
	signal.Notify(ignored, syscall.SIGPIPE)
	if signal.Ignored(syscall.SIGHUP) {
		signal.Notify(ignored, syscall.SIGHUP)
	} else {
		signal.Notify(ending, syscall.SIGHUP)
	}

	ctx, cancel := context.WithCancelCause(context.Background())
	go func() {
		cancel(killedBy((<-ending).(syscall.Signal)))
		// One request can arrive twice, as when timeout(1) signals its child and then the group.
		time.AfterFunc(500*time.Millisecond, func() { signal.Stop(ending) })
	}()
	return ctx
}

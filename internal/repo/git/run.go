// Package git runs the git program for the server, and speaks the framing of git's protocol.
//
// The program only ever handles objects on disk. It is given no URL, no credential and no
// configuration of the machine's, and it runs no hook.
package git

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/platform"
)

// MaxObjectSize is that of the largest object that git may hold in memory.
const MaxObjectSize = "1g"

var environment = []string{
	"HOME=/nonexistent", "LC_ALL=C", "GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1", "GIT_ALLOW_PROTOCOL=none",
	"GIT_NO_LAZY_FETCH=1", "GIT_NO_REPLACE_OBJECTS=1", "GIT_LITERAL_PATHSPECS=1", "GIT_ALLOC_LIMIT=" + MaxObjectSize,
}

// overrides beat a repository's own configuration, where that could name a program or touch a working tree.
var overrides = []string{
	"-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false", "-c", "core.alternateRefsCommand=true",
	"-c", "receive.denyCurrentBranch=refuse", "-c", "receive.autogc=false", "-c", "core.bigFileThreshold=64m",
}

// ErrMissing is the error of a server that has no git.
var ErrMissing = api.Errorf(api.CodeUnsupported, "repositories need git, which isn't on the server's PATH")

// Runner runs git in one setting.
type Runner struct {
	Env  []string
	User *platform.User // nil for the server's own
}

// Error is a run that failed.
type Error struct {
	Message string // the start of what it complained of, on one line
}

func (e *Error) Error() string { return e.Message }

// Run runs git to its end. Either stream may be nil.
func (r Runner) Run(ctx context.Context, stdin io.Reader, stdout io.Writer, args ...string) error {
	var stderr head
	cmd := exec.CommandContext(ctx, "git", slices.Concat(overrides, args)...)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = "/", stdin, stdout, &stderr
	cmd.Env = slices.Concat(environment, []string{"PATH=" + os.Getenv("PATH")}, r.Env)
	platform.Supervise(cmd, syscall.SIGTERM, r.User) // so that it removes its locks
	cmd.WaitDelay = 10 * time.Second
	err := cmd.Run()
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, exec.ErrNotFound):
		return ErrMissing
	case exited && strings.Contains(string(stderr), "No space left on device"):
		return api.Errorf(api.CodeNoSpace, "the server's disk is full")
	case exited:
		return &Error{cmp.Or(strings.Join(strings.Fields(string(stderr)), " "), "git: "+exit.Error())}
	}
	return err
}

// Output is Run for short input and output.
func (r Runner) Output(ctx context.Context, stdin string, args ...string) (string, error) {
	var out strings.Builder
	err := r.Run(ctx, strings.NewReader(stdin), &out, args...)
	return strings.TrimSuffix(out.String(), "\n"), err
}

// Pipe is Run whose output, and then error, is read. Closing the reader ends it.
func (r Runner) Pipe(ctx context.Context, stdin io.Reader, args ...string) io.ReadCloser {
	out, in := io.Pipe()
	go func() { in.CloseWithError(r.Run(ctx, stdin, in, args...)) }()
	return out
}

// head keeps the start of what is written to it.
type head []byte

func (h *head) Write(p []byte) (int, error) {
	*h = append(*h, p[:min(len(p), 1024-len(*h))]...)
	return len(p), nil
}

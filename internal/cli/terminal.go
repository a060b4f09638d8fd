package cli

import (
	"context"
	"errors"
	"io"
	"maps"
	"os"

	"golang.org/x/term"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/client"
	"github.com/sandlot/sandlot/internal/platform"
)

// beginTerminal starts a command and hands it the user's terminal: every key, Ctrl-C included, and
// every change of size. Closing the session restores the terminal.
func (a *app) beginTerminal(ctx context.Context, c *client.Client, start starter, req api.CommandRequest) (*session, error) {
	fd := int(a.stdin.Fd())
	size := a.terminalSize()
	req.Cols, req.Rows = size.Cols, size.Rows
	req.Env = withTerminalType(req.Env)
	stream, err := start(ctx, req)
	if err != nil {
		return nil, err
	}
	_ = stream.Close() // the terminal takes over from the first byte
	id := stream.Command.ID

	var cooked *term.State
	terminal, err := c.Attach(ctx, id, 0)
	if err == nil {
		cooked, err = term.MakeRaw(fd)
	}
	if err != nil {
		_, stopErr := c.StopCommand(ctx, id)
		return nil, errors.Join(err, stopErr)
	}
	restoreOutput := platform.ObeyEscapes(a.stdout.File)
	go a.followSize(ctx, c, id, size)
	return &session{
		id:     id,
		output: func() (*api.Command, error) { return terminal.Copy(a.stdout) },
		input: func() error {
			_, err := io.Copy(keys{terminal}, a.stdin)
			return errors.Join(errors.New("the terminal hung up"), err)
		},
		close: func() {
			restoreOutput()
			_ = term.Restore(fd, cooked)
		},
	}, nil
}

// keys drops what is typed while the connection is away. The user sees that it had no echo.
type keys struct {
	terminal *client.Terminal
}

func (k keys) Write(p []byte) (int, error) {
	_, _ = k.terminal.Write(p)
	return len(p), nil
}

// followSize keeps a command's terminal, which began with the given size, as large as the user's.
func (a *app) followSize(ctx context.Context, c *client.Client, id string, size api.TerminalSize) {
	changed, stop := platform.NotifyResize()
	defer stop()
	for {
		if now := a.terminalSize(); now != size && c.Resize(ctx, id, now) == nil {
			size = now
		}
		select {
		case <-ctx.Done():
			return
		case <-changed:
		}
	}
}

func (a *app) terminalSize() api.TerminalSize {
	cols, rows, err := term.GetSize(int(a.stdin.Fd()))
	if err != nil { // on Windows, only the screen has a size
		cols, rows, _ = term.GetSize(int(a.stdout.File.Fd()))
	}
	return api.TerminalSize{Cols: cols, Rows: rows}
}

// withTerminalType adds the user's TERM and COLORTERM to variables that don't set them.
func withTerminalType(env map[string]string) map[string]string {
	all := map[string]string{}
	for _, name := range []string{"TERM", "COLORTERM"} {
		if value := os.Getenv(name); value != "" {
			all[name] = value
		}
	}
	maps.Copy(all, env)
	return all
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// isForeground reports whether f is a terminal that this process may use without being suspended.
func isForeground(f *os.File) bool { return isTerminal(f) && !platform.IsBackground(f) }

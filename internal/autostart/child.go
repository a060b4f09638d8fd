package autostart

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"

	"github.com/sandlot/sandlot/internal/buildinfo"
	"github.com/sandlot/sandlot/internal/datadir"
	"github.com/sandlot/sandlot/internal/platform"
)

const (
	logName = "server.log"
	// maxLogSize is the size beyond which a new server begins a new log. One old log is kept.
	maxLogSize = 8 << 20

	// errorPrefix begins the line with which the program reports a fatal error.
	errorPrefix = "sandlot: "
)

// child is a shared server that this process started.
type child struct {
	log      string
	logStart int64 // where its own lines begin
	done     chan error
}

// spawn starts a shared server.
func spawn(dir datadir.Dir) (*child, error) {
	c := &child{log: dir.Path(logName), done: make(chan error, 1)}
	if info, err := os.Stat(c.log); err == nil && info.Size() > maxLogSize {
		_ = os.Rename(c.log, c.log+".old") // failing that, the log grows on
	}
	log, err := os.OpenFile(c.log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	if c.logStart, err = log.Seek(0, io.SeekEnd); err != nil {
		return nil, err
	}

	cmd := &exec.Cmd{
		Path:   buildinfo.Executable(),
		Args:   []string{os.Args[0], "serve", "--shared", "--data", dir.Path()},
		Stdout: log,
		Stderr: log,
	}
	platform.Detach(cmd)
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() { c.done <- cmd.Wait() }()
	return c, nil
}

// exited reports whether the server is gone, and if it failed, why. It says so only once.
func (c *child) exited() (bool, error) {
	select {
	case err := <-c.done:
		if err != nil {
			err = c.explain(err)
		}
		return true, err
	default:
		return false, nil
	}
}

// explain returns the server's own last words, or else how it exited.
func (c *child) explain(exit error) error {
	if log, err := os.ReadFile(c.log); err == nil && int64(len(log)) > c.logStart {
		if _, words, ok := strings.Cut("\n"+string(log[c.logStart:]), "\n"+errorPrefix); ok {
			return errors.New(strings.TrimSpace(words))
		}
	}
	return fmt.Errorf("%w; see %s", exit, c.log)
}

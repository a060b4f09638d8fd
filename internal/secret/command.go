package secret

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/platform"
	"github.com/sandlot/sandlot/internal/secret/rule"
)

// These spare a command from being run for every request, when it fails or when its values are refused.
const (
	failureLife     = time.Second
	refusalInterval = time.Minute
)

// Command is a secret whose value an operator's program prints.
type Command struct {
	Argv    []string
	Dir     string
	Cache   time.Duration // how long a value is used for, from when the program began
	Timeout time.Duration
	Rule    api.SecretRule
}

// minter runs a Command when its value is needed, once for all who are waiting.
type minter struct {
	Command
	name    string
	ctx     context.Context // the service's, so that a caller who gives up spoils it for nobody
	running *sync.WaitGroup
	log     *slog.Logger

	mu        sync.Mutex
	latest    *minted
	refusedAt time.Time
}

type minted struct {
	done    chan struct{} // closed once the rest is set
	value   string
	err     error
	expires time.Time
}

func (m *minted) stale() bool {
	select {
	case <-m.done:
		return !time.Now().Round(0).Before(m.expires) // by the wall clock, which runs while the machine sleeps
	default:
		return false
	}
}

func (m *minter) value(ctx context.Context) (string, error) {
	m.mu.Lock()
	if m.latest == nil || m.latest.stale() {
		next := &minted{done: make(chan struct{}), expires: time.Now().Add(m.Cache)}
		m.latest = next
		m.running.Go(func() { m.mint(next) })
	}
	latest := m.latest
	m.mu.Unlock()
	select {
	case <-latest.done:
		return latest.value, latest.err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// forget drops a value from the cache, if it is still there.
func (m *minter) forget(value string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.latest == nil || time.Since(m.refusedAt) < refusalInterval {
		return
	}
	select {
	case <-m.latest.done:
		if m.latest.value == value {
			m.latest, m.refusedAt = nil, time.Now()
		}
	default:
	}
}

func (m *minter) mint(into *minted) {
	defer close(into.done)
	value, err := m.run()
	if err != nil {
		m.log.Warn("a secret's command failed", "secret", m.name, "error", err)
		into.err = api.Errorf(api.CodeUnavailable, "the operator's command for the secret %s failed; the server's log says how", m.name)
		into.expires = time.Now().Add(failureLife)
		return
	}
	into.value = value
}

// run drops what the program says on stderr, which may trace the value.
func (m *minter) run() (string, error) {
	ctx, cancel := context.WithTimeout(m.ctx, m.Timeout)
	defer cancel()
	var out capped
	cmd := exec.CommandContext(ctx, m.Argv[0], m.Argv[1:]...)
	cmd.Dir, cmd.Stdout, cmd.WaitDelay = m.Dir, &out, time.Second
	platform.Supervise(cmd, syscall.SIGKILL, nil)
	err := cmd.Run()
	switch {
	case errors.Is(err, exec.ErrWaitDelay): // it succeeded, and left an agent running
		err = nil
	case err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded):
		err = fmt.Errorf("it didn't finish within %v", m.Timeout)
	}
	value := strings.TrimSpace(strings.TrimPrefix(string(out.text), "\uFEFF"))
	return value, cmp.Or(out.err, err, rule.CheckValue("its output", value))
}

// capped keeps a value, with room for white space around it.
type capped struct {
	text []byte
	err  error
}

func (c *capped) Write(p []byte) (int, error) {
	if len(c.text)+len(p) > 2*api.MaxSecretSize {
		c.err = fmt.Errorf("its output is over the limit of %d bytes", api.MaxSecretSize)
		return 0, c.err
	}
	c.text = append(c.text, p...)
	return len(p), nil
}

// Package host runs the program of a driver module and carries calls to it. A program that crashes,
// hangs or breaks the protocol is ended, and started again for the next call.
package host

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/sandlot/sandlot/driver/module"
	"github.com/sandlot/sandlot/internal/config"
)

const (
	defaultPatience = 30 * time.Second
	defaultTimeout  = 5 * time.Minute
	maxErrorBytes   = 2000
	// restartGap is the least time from one start to the next.
	restartGap = time.Second
)

// Options says which module to run, and how.
type Options struct {
	config.Module
	Name         string // empty for whatever the command declares
	Installation string
	Dir          string // its working folder, if not the server's
	StateDir     string
	Env          []string // the server's environment, if nil
	Log          *slog.Logger
	// Patience is how long it may take to describe itself or answer a ping, and how late any other reply may be.
	Patience time.Duration
}

func (o Options) label() string { return cmp.Or(o.Name, o.Command[0]) }

// Module is a module's program, kept running.
type Module struct {
	opts      Options
	described module.Description
	secrets   sync.Map // the name of each credential that it has been given, by value

	turn    chan struct{} // holds a token while one caller uses the fields below
	run     *run
	started time.Time
	closed  bool
}

// Start runs a module and has it describe itself, which needs no credentials.
func Start(ctx context.Context, opts Options) (*Module, error) {
	opts.Patience = cmp.Or(opts.Patience, defaultPatience)
	if opts.Env == nil {
		opts.Env = os.Environ()
	}
	opts.Env = slices.DeleteFunc(slices.Clone(opts.Env), isWithheld)
	if opts.Command == nil {
		path, err := Find(opts.Name)
		if err != nil {
			return nil, err
		}
		opts.Command = []string{path}
	}
	m := &Module{opts: opts, turn: make(chan struct{}, 1)}
	var err error
	if m.run, m.described, err = m.launch(ctx); err != nil {
		return nil, err
	}
	m.opts.Name = m.described.ID
	return m, nil
}

// Description is what the module declared. It never changes.
func (m *Module) Description() module.Description { return m.described }

// Command is what runs it.
func (m *Module) Command() []string { return m.opts.Command }

// Call makes one call, within ctx's deadline or else 5 minutes. It fails with module.CodeUnavailable
// if no reply came, in which case the module may still be at it.
func (m *Module) Call(ctx context.Context, method module.Method, params, result any) error {
	credentials, err := m.Credentials()
	if err != nil {
		return err
	}
	if _, bounded := ctx.Deadline(); !bounded {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, defaultTimeout)
		defer cancel()
	}
	r, err := m.running(ctx)
	if err != nil {
		return module.Errorf(module.CodeUnavailable, "%v", err)
	}
	return m.explain(r.call(ctx, module.Request{Method: method, Credentials: credentials}, params, result))
}

// explain names the module in an error, and makes what it said fit to show.
func (m *Module) explain(err error) error {
	if err == nil {
		return nil
	}
	return module.Errorf(module.CodeOf(err), "the module %s: %.*s", m.opts.label(), maxErrorBytes, m.redact(err.Error()))
}

// running returns the present run, or starts another.
func (m *Module) running(ctx context.Context) (*run, error) {
	select {
	case m.turn <- struct{}{}:
		defer func() { <-m.turn }()
	case <-ctx.Done():
		return nil, m.explain(errors.New("it is being restarted"))
	}
	if m.closed {
		return nil, m.explain(errClosed)
	}
	if m.run.life.Err() == nil {
		return m.run, nil
	}
	select {
	case <-time.After(time.Until(m.started.Add(restartGap))):
	case <-ctx.Done():
		return nil, m.explain(context.Cause(m.run.life))
	}
	<-m.run.exited
	r, described, err := m.launch(ctx)
	if err != nil {
		return nil, err
	}
	if !reflect.DeepEqual(described, m.described) {
		r.close()
		return nil, m.explain(errors.New("it no longer declares what it did when the server started; restart the server"))
	}
	m.run = r
	return r, nil
}

func (m *Module) launch(ctx context.Context) (*run, module.Description, error) {
	var d module.Description
	m.started = time.Now()
	options, err := json.Marshal(m.opts.Options)
	if err != nil {
		return nil, d, m.explain(fmt.Errorf("its options: %w", err))
	}
	if m.opts.Options == nil {
		options = []byte("{}")
	}
	opts := m.opts
	if opts.Env, err = m.environment(); err != nil {
		return nil, d, err
	}
	r, err := startRun(opts, m.redact)
	if err != nil {
		return nil, d, m.explain(err)
	}
	ctx, cancel := context.WithTimeout(ctx, m.opts.Patience)
	defer cancel()
	hello := module.Hello{Protocol: module.Protocol, Installation: m.opts.Installation, Options: options, StateDir: m.opts.StateDir}
	if err = r.call(ctx, module.Request{Method: module.MethodDescribe}, hello, &d); err == nil {
		err = checkDescription(d, m.opts.Name)
	}
	if err != nil {
		r.close()
		return nil, d, m.explain(err)
	}
	r.inUse.Store(true)
	go r.watch()
	return r, d, nil
}

// Close ends the program. Its machines run on.
func (m *Module) Close() {
	m.turn <- struct{}{}
	defer func() { <-m.turn }()
	m.closed = true
	m.run.close()
}

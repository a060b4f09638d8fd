package checkout

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/ident"
	"github.com/sandlot/sandlot/internal/link"
	"github.com/sandlot/sandlot/internal/record"
	"github.com/sandlot/sandlot/internal/sandbox"
	"github.com/sandlot/sandlot/internal/store"
	"github.com/sandlot/sandlot/internal/wire"
)

const (
	defaultTimeout   = 2 * time.Minute
	defaultMaxOutput = 1 << 20
	stderrSize       = 2 << 10
	// stopGrace is how long a guest gets to end a script that is no longer wanted.
	stopGrace = 3 * time.Second
)

//go:embed scripts/prelude.sh
var prelude string

// Script is work for sh inside a sandbox. It runs with set -eu, and git runs no hook, editor or
// prompt in it. It is no command: it has no record and no log, and takes no step.
type Script struct {
	Text      string   // a constant; whatever varies goes into Args
	Args      []string // "$1" and so on
	Env       map[string]string
	User      string        // the id of the user whose name commits carry
	Timeout   time.Duration // two minutes by default
	MaxOutput int           // 1 MiB by default
}

// Result is how a script ended.
type Result struct {
	Code      int
	Stdout    []byte
	Truncated bool   // Stdout is only the start
	Stderr    string // its end
}

// Err returns an error, in the script's own last words, unless it succeeded.
func (r Result) Err() error {
	if r.Code == 0 {
		return nil
	}
	return api.Errorf(api.CodeConflict, "%s", cmp.Or(r.Stderr, fmt.Sprintf("git exited with status %d", r.Code)))
}

// Run runs a script in a checkout, and ends it if ctx ends. An exit status other than 0 is no error.
func (s *Service) Run(ctx context.Context, session sandbox.Session, c store.Checkout, script Script) (Result, error) {
	script.User = cmp.Or(script.User, c.User)
	script.Text = "cd -- \"$1\"\nshift\nexport GIT_CEILING_DIRECTORIES=\"${PWD%/*}\"\n" + script.Text
	script.Args = slices.Concat([]string{c.Path}, script.Args)
	return s.run(ctx, session, script)
}

// output runs a script that has to succeed, in the working folder, and returns what it printed.
func (s *Service) output(ctx context.Context, session sandbox.Session, script Script) (string, error) {
	r, err := s.run(ctx, session, script)
	if err = cmp.Or(err, r.Err()); err == nil && r.Truncated {
		err = api.Errorf(api.CodeTooLarge, "git printed more than %d bytes", len(r.Stdout))
	}
	return strings.TrimSpace(string(r.Stdout)), err
}

func (s *Service) run(ctx context.Context, session sandbox.Session, script Script) (Result, error) {
	env, err := s.sandboxes.Env(ctx, session.Sandbox)
	if err == nil && script.User != "" {
		var names map[string]string
		names, err = s.identity(ctx, session.Sandbox.Workspace, script.User)
		maps.Copy(env, names)
	}
	if err != nil {
		return Result{}, err
	}
	maps.Copy(env, script.Env)
	timeout := cmp.Or(script.Timeout, defaultTimeout)
	running, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	r, err := collect(running, session.Link, cmp.Or(script.MaxOutput, defaultMaxOutput), wire.Spec{
		Argv: append([]string{"/bin/sh", "-c", prelude + script.Text, "git"}, script.Args...), Env: env,
		TimeoutMS:  (timeout + stopGrace).Milliseconds(), // for when this server is gone
		AfterDrain: session.Sandbox.State == api.StateStopping,
	})
	if err != nil && running.Err() != nil {
		if err = context.Cause(ctx); err == nil {
			err = api.Errorf(api.CodeUnavailable, "git didn't finish within %v", timeout)
		}
	}
	return r, err
}

// collect runs a command in a guest, and keeps the start of its output and the end of its errors.
func collect(ctx context.Context, l *link.Link, maxOutput int, spec wire.Spec) (r Result, _ error) {
	lasting, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	defer hangUp()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(stopGrace, hangUp) })()
	stream, err := l.Open(lasting, wire.OpRun, wire.Run{ID: ident.New(), Spec: &spec})
	if err != nil {
		return r, err
	}
	defer stream.Close()
	defer context.AfterFunc(ctx, func() { _ = stream.Send(wire.Control{Stop: true}) })()

	var stderr []byte
	exit, err := receive(stream, func(from record.Stream, data []byte) {
		if from == record.Stderr {
			stderr = append(stderr, data...)
			stderr = stderr[max(0, len(stderr)-stderrSize):]
			return
		}
		kept := min(len(data), maxOutput-len(r.Stdout))
		r.Stdout, r.Truncated = append(r.Stdout, data[:kept]...), r.Truncated || kept < len(data)
	})
	if err != nil {
		return r, link.Explain(lasting, err)
	}
	r.Code, r.Stderr = exit.Code, strings.TrimSpace(strings.ToValidUTF8(string(stderr), ""))
	switch exit.Cause {
	case "":
		return r, nil
	case wire.CauseMemory, wire.CausePIDs:
		return r, api.Errorf(api.CodeExhausted, "git reached the sandbox's limit on %s", exit.Cause)
	default:
		return r, api.Errorf(api.CodeUnavailable, "the sandbox was stopped before git had finished")
	}
}

// receive passes on a command's output, and releases the command once it has ended.
func receive(stream *wire.Stream, output func(record.Stream, []byte)) (*wire.Exit, error) {
	if err := stream.Recv(&wire.Started{}); err != nil {
		return nil, err
	}
	var records []byte
	for offset := int64(0); ; {
		var batch wire.Batch
		err := stream.Recv(&batch)
		if records = records[:0]; err == nil && !batch.Empty {
			records, err = stream.RecvBytes(records)
		}
		if err == nil && batch.Last && batch.Exit == nil {
			err = wire.ErrProtocol
		}
		if err != nil {
			return nil, err
		}
		for from, data := range record.All(records) {
			offset += int64(len(data))
			output(from, data)
		}
		if err := stream.Send(wire.Control{Stored: offset, Release: batch.Last}); err != nil || batch.Last {
			return batch.Exit, err
		}
	}
}

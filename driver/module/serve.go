package module

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"sync"
	"time"
)

// Main serves the module on standard input and output, and exits when the server closes them.
func Main[O any](m Module[O]) {
	if len(os.Args) > 1 {
		fmt.Fprintln(os.Stderr, "This is a driver module, which `sandlot serve --driver NAME` starts. It takes no arguments.")
		os.Exit(2)
	}
	replies := os.Stdout
	os.Stdout = os.Stderr // so that what a library prints goes to the server's log
	if err := Serve(m, os.Stdin, replies); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// Serve answers requests, each in a goroutine, until in ends. Calls under way are then cancelled.
func Serve[O any](m Module[O], in io.Reader, out io.Writer) error {
	s := &session[O]{module: m}
	var calls sync.WaitGroup
	defer calls.Wait()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()

	var writing sync.Mutex
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, MaxMessageBytes)
	for lines.Scan() {
		var req Request
		if err := json.Unmarshal(lines.Bytes(), &req); err != nil {
			return fmt.Errorf("a line of input isn't a request: %w", err)
		}
		calls.Go(func() {
			reply := s.answer(ctx, req)
			writing.Lock()
			defer writing.Unlock()
			_ = json.NewEncoder(out).Encode(reply) // the input ends too, if the server has gone
		})
	}
	return lines.Err()
}

// session is one run of a module.
type session[O any] struct {
	module Module[O]

	mu          sync.Mutex
	options     O
	needed      []string
	machines    machines
	credentials map[string]string // those of the provider in machines
}

func (s *session[O]) answer(ctx context.Context, req Request) Reply {
	if req.TimeoutMS > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Duration(req.TimeoutMS)*time.Millisecond*19/20)
		defer cancel()
	}
	reply := Reply{ID: req.ID}
	result, err := s.dispatch(ctx, req)
	if err == nil {
		reply.Result, err = json.Marshal(result)
	}
	if err != nil {
		reply.Error = &Error{Code: CodeOf(err), Message: err.Error()}
	}
	return reply
}

func (s *session[O]) dispatch(ctx context.Context, req Request) (any, error) {
	switch req.Method {
	case MethodPing:
		return struct{}{}, nil
	case MethodDescribe:
		return invoke(ctx, req, s.describe)
	}
	m, err := s.connect(ctx, req.Credentials)
	if err != nil {
		return nil, err
	}
	switch req.Method {
	case MethodCreate:
		return invoke(ctx, req, m.create)
	case MethodOpen:
		return invoke(ctx, req, m.open)
	case MethodStatus:
		return invoke(ctx, req, m.status)
	case MethodDestroy:
		return invoke(ctx, req, m.destroy)
	case MethodList:
		return invoke(ctx, req, m.list)
	case MethodStop:
		return invoke(ctx, req, m.stop)
	case MethodPause:
		return invoke(ctx, req, m.pause)
	case MethodCheckpoint:
		return invoke(ctx, req, m.checkpoint)
	case MethodRemoveCheckpoint:
		return invoke(ctx, req, m.removeCheckpoint)
	}
	return nil, unsupported(req.Method)
}

func invoke[P, R any](ctx context.Context, req Request, method func(context.Context, P) (R, error)) (any, error) {
	var params P
	if err := json.Unmarshal(req.Params, &params); err != nil {
		return nil, fmt.Errorf("the parameters of %s: %w", req.Method, err)
	}
	return method(ctx, params)
}

func (s *session[O]) describe(_ context.Context, hello Hello) (Description, error) {
	options := s.module.Defaults
	if len(hello.Options) > 0 {
		decoder := json.NewDecoder(bytes.NewReader(hello.Options))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&options); err != nil {
			return Description{}, fmt.Errorf("its options: %w", err)
		}
	}
	d, err := s.module.Describe(options)
	if err != nil {
		return Description{}, err
	}
	d.Protocol = Protocol
	s.mu.Lock()
	defer s.mu.Unlock()
	s.options, s.needed, s.machines = options, d.Credentials, machines{installation: hello.Installation}
	return d, nil
}

// connect returns the machines that these credentials reach.
func (s *session[O]) connect(ctx context.Context, credentials map[string]string) (machines, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.machines.installation == "" { // a list without that label would have every machine in the account
		return machines{}, Errorf(CodeFailed, "%s, with an installation, has to come first", MethodDescribe)
	}
	if s.machines.provider != nil && maps.Equal(credentials, s.credentials) {
		return s.machines, nil
	}
	for _, name := range s.needed {
		if credentials[name] == "" {
			return machines{}, Errorf(CodeDenied, "%s isn't set", name)
		}
	}
	provider, err := s.module.Connect(ctx, s.options, credentials)
	if err != nil {
		return machines{}, err
	}
	s.machines.provider, s.credentials = provider, credentials
	return s.machines, nil
}

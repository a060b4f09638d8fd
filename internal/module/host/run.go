package host

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/sandlot/sandlot/driver/module"
	"github.com/sandlot/sandlot/internal/platform"
)

// exitGrace is how long a program gets to exit by itself, once its input or output has ended.
const exitGrace = 2 * time.Second

var errClosed = errors.New("the server is stopping")

// run is one process of a module.
type run struct {
	life     context.Context // its cause says why it ended
	end      context.CancelCauseFunc
	exited   chan struct{}
	input    io.Closer
	requests chan []byte
	patience time.Duration
	inUse    atomic.Bool // from its description until it is closed, during which its end is news

	mu      sync.Mutex
	lastID  int64
	pending map[int64]pending // until its reply, even if its caller has left
}

type pending struct {
	method module.Method
	due    time.Time
	reply  chan module.Reply
}

func startRun(opts Options, redact func(string) string) (*run, error) {
	life, end := context.WithCancelCause(context.Background())
	log := opts.Log.With("module", opts.label())
	stderr := &journal{log: log, redact: redact}
	cmd := exec.CommandContext(life, opts.Command[0], opts.Command[1:]...)
	cmd.Dir, cmd.Env, cmd.Stderr, cmd.WaitDelay = opts.Dir, opts.Env, stderr, exitGrace
	// This keeps a terminal's interrupt from the module, which a stopping server still needs, and lets
	// a kill reach a program that a wrapper started.
	platform.Supervise(cmd, syscall.SIGKILL, nil)
	output, theirs := io.Pipe()
	cmd.Stdout = theirs
	input, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		end(err)
		return nil, err
	}
	r := &run{life: life, end: end, exited: make(chan struct{}), input: input, requests: make(chan []byte),
		patience: opts.Patience, pending: map[int64]pending{}}
	go r.write(input)
	read := make(chan struct{})
	go func() {
		defer close(read)
		defer output.Close()
		if err := r.read(output); err != nil {
			end(err)
		}
	}()
	go func() {
		defer close(r.exited)
		_ = cmd.Wait() // its state says the same
		theirs.Close()
		<-read
		end(fmt.Errorf("it ended with %v%s", cmd.ProcessState, stderr.lastWords()))
		if r.inUse.Load() {
			log.Warn("a driver module has ended, and the next call starts it again", "cause", redact(context.Cause(life).Error()))
		}
	}()
	return r, nil
}

func (r *run) write(input io.Writer) {
	for {
		select {
		case line := <-r.requests:
			_, _ = input.Write(line) // then no reply comes, or it exits
		case <-r.life.Done():
			return
		}
	}
}

func (r *run) read(output io.Reader) error {
	lines := bufio.NewScanner(output)
	lines.Buffer(nil, module.MaxMessageBytes)
	for lines.Scan() {
		var reply module.Reply
		err := json.Unmarshal(lines.Bytes(), &reply)
		r.mu.Lock()
		call, asked := r.pending[reply.ID]
		delete(r.pending, reply.ID)
		r.mu.Unlock()
		if err != nil || !asked {
			return fmt.Errorf("it wrote %.100q, which is no reply to a request; its log belongs on standard error", lines.Text())
		}
		call.reply <- reply
	}
	if lines.Err() != nil {
		return fmt.Errorf("it wrote a line of more than %d bytes", module.MaxMessageBytes)
	}
	return nil
}

// call sends a request and waits for its reply. ctx has a deadline.
func (r *run) call(ctx context.Context, req module.Request, params, result any) (err error) {
	if req.Params, err = json.Marshal(params); err != nil {
		return err
	}
	deadline, _ := ctx.Deadline()
	call := pending{method: req.Method, due: deadline, reply: make(chan module.Reply, 1)}
	req.TimeoutMS = max(time.Until(deadline).Milliseconds(), 1)
	r.mu.Lock()
	r.lastID++
	req.ID, r.pending[r.lastID] = r.lastID, call
	r.mu.Unlock()
	line, err := json.Marshal(req)
	if err != nil {
		return err
	}
	line = append(line, '\n')
	for requests := r.requests; ; {
		select {
		case requests <- line:
			requests = nil
		case reply := <-call.reply:
			return decode(req.Method, reply, result)
		case <-r.life.Done():
			if len(call.reply) == 0 {
				return module.Errorf(module.CodeUnavailable, "%v", context.Cause(r.life))
			}
		case <-ctx.Done():
			if requests != nil { // it was never sent, so no reply is owed
				r.mu.Lock()
				delete(r.pending, req.ID)
				r.mu.Unlock()
			}
			return module.Errorf(module.CodeUnavailable, "it didn't answer %s in time", req.Method)
		}
	}
}

func decode(method module.Method, reply module.Reply, result any) error {
	if reply.Error != nil {
		if reply.Error.Code == "" {
			reply.Error.Code = module.CodeFailed
		}
		return reply.Error
	}
	if reply.Result == nil { // such as a request that it has printed, which confirms nothing
		return fmt.Errorf("its reply to %s has neither a result nor an error", method)
	}
	if result == nil {
		return nil
	}
	if err := json.Unmarshal(reply.Result, result); err != nil {
		return fmt.Errorf("its reply to %s can't be read: %w", method, err)
	}
	return nil
}

// watch ends a program that has hung: one that doesn't answer a ping, or never answers some call.
func (r *run) watch() {
	for {
		select {
		case <-time.After(r.patience / 3):
		case <-r.life.Done():
			return
		}
		ctx, cancel := context.WithTimeout(context.Background(), r.patience)
		_ = r.call(ctx, module.Request{Method: module.MethodPing}, struct{}{}, nil) // any reply will do
		if ctx.Err() != nil {
			r.end(fmt.Errorf("it didn't answer a ping within %v", r.patience))
		}
		cancel()
		r.mu.Lock()
		for _, call := range r.pending {
			if time.Since(call.due) > r.patience {
				r.end(fmt.Errorf("it never answered a call of %s", call.method))
			}
		}
		r.mu.Unlock()
	}
}

// close ends the program's input, and kills it if that isn't enough.
func (r *run) close() {
	r.inUse.Store(false)
	r.input.Close()
	defer time.AfterFunc(exitGrace, func() { r.end(errClosed) }).Stop()
	<-r.exited
}

package modal

import (
	"bytes"
	"context"
	"io"
	"time"

	pb "github.com/modal-labs/modal-client/go/proto/modal_proto"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/sandlot/sandlot/internal/standin"
)

// router is the second service, through which a client reaches into a sandbox.
type router struct {
	pb.UnimplementedTaskCommandRouterServer
	p *Provider
}

// execution is a command in a sandbox. Its output can be read once it has ended.
type execution struct {
	stdin *io.PipeWriter
	ended chan struct{} // closed once the fields below are final

	output [2]bytes.Buffer // by the API's number for the stream
	status int
	err    error
}

// SandboxGetTaskIdV2 names a sandbox's task.
func (p *Provider) SandboxGetTaskIdV2(_ context.Context, r *pb.SandboxGetTaskIdRequest) (*pb.SandboxGetTaskIdResponse, error) { //nolint:revive // the name is Modal's
	return with(p, r.GetSandboxId(), func(s *sandbox) (*pb.SandboxGetTaskIdResponse, error) {
		return pb.SandboxGetTaskIdResponse_builder{TaskId: &s.id, TaskResult: s.result}.Build(), nil
	})
}

// SandboxGetCommandRouterAccess points to this same server. The SDK wants an https URL, and speaks
// to a loopback one without TLS.
func (p *Provider) SandboxGetCommandRouterAccess(_ context.Context, r *pb.SandboxGetCommandRouterAccessRequest) (*pb.SandboxGetCommandRouterAccessResponse, error) {
	return withRunning(p, r.GetSandboxId(), func(*sandbox) (*pb.SandboxGetCommandRouterAccessResponse, error) {
		return pb.SandboxGetCommandRouterAccessResponse_builder{Jwt: session, Url: "https://" + p.address}.Build(), nil
	})
}

// TaskExecStart starts a command.
func (o router) TaskExecStart(_ context.Context, r *pb.TaskExecStartRequest) (*pb.TaskExecStartResponse, error) {
	return withRunning(o.p, r.GetTaskId(), func(s *sandbox) (*pb.TaskExecStartResponse, error) {
		input, stdin := io.Pipe()
		e := &execution{stdin: stdin, ended: make(chan struct{})}
		command := standin.Command{Args: r.GetCommandArgs(), Dir: r.GetWorkdir(), Stdin: input, Stdout: &e.output[0], Stderr: &e.output[1]}
		for _, source := range r.GetSecretSources() {
			for name, value := range source.GetEnv().GetContents() {
				command.Env = append(command.Env, name+"="+value)
			}
		}
		o.p.execs[r.GetExecId()] = e
		go func() {
			e.status, e.err = s.box.Run(context.Background(), command)
			input.Close()
			close(e.ended)
		}()
		return &pb.TaskExecStartResponse{}, nil
	})
}

func (p *Provider) execution(id string) (*execution, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if e := p.execs[id]; e != nil {
		return e, nil
	}
	return nil, status.Errorf(codes.NotFound, "exec %s not found", id)
}

// finished waits for a command's end.
func (p *Provider) finished(ctx context.Context, id string) (*execution, error) {
	e, err := p.execution(id)
	if err != nil {
		return nil, err
	}
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-e.ended:
	}
	if e.err != nil {
		return nil, status.Error(codes.FailedPrecondition, e.err.Error())
	}
	return e, nil
}

// TaskExecStdinWrite gives a command input.
func (o router) TaskExecStdinWrite(_ context.Context, r *pb.TaskExecStdinWriteRequest) (*pb.TaskExecStdinWriteResponse, error) {
	e, err := o.p.execution(r.GetExecId())
	if err != nil {
		return nil, err
	}
	if _, err := io.Copy(e.stdin, bytes.NewReader(r.GetData())); err != nil {
		return nil, status.Error(codes.FailedPrecondition, "stdin is closed")
	}
	if r.GetEof() {
		e.stdin.Close()
	}
	return &pb.TaskExecStdinWriteResponse{}, nil
}

// TaskExecStdioRead sends one stream of a command's output.
func (o router) TaskExecStdioRead(r *pb.TaskExecStdioReadRequest, stream grpc.ServerStreamingServer[pb.TaskExecStdioReadResponse]) error {
	e, err := o.p.finished(stream.Context(), r.GetExecId())
	if err != nil {
		return err
	}
	if output := e.output[r.GetFileDescriptor()].Bytes()[r.GetOffset():]; len(output) > 0 {
		return stream.Send(pb.TaskExecStdioReadResponse_builder{Data: output}.Build())
	}
	return nil
}

// TaskExecWait gives a command's exit status.
func (o router) TaskExecWait(ctx context.Context, r *pb.TaskExecWaitRequest) (*pb.TaskExecWaitResponse, error) {
	e, err := o.p.finished(ctx, r.GetExecId())
	if err != nil {
		return nil, err
	}
	return pb.TaskExecWaitResponse_builder{Code: new(int32(e.status))}.Build(), nil
}

// TaskSnapshotFilesystem makes an image of a running sandbox's files.
func (o router) TaskSnapshotFilesystem(_ context.Context, r *pb.TaskSnapshotFilesystemRequest) (*pb.TaskSnapshotFilesystemResponse, error) {
	return withRunning(o.p, r.GetTaskId(), func(s *sandbox) (*pb.TaskSnapshotFilesystemResponse, error) {
		copied, err := o.p.disks.New(s.disk)
		if err != nil {
			return nil, err
		}
		id := o.p.addImage(copied, time.Duration(r.GetTtlSeconds())*time.Second)
		return pb.TaskSnapshotFilesystemResponse_builder{ImageId: id}.Build(), nil
	})
}

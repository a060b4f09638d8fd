package modal

import (
	"context"
	"slices"
	"time"

	pb "github.com/modal-labs/modal-client/go/proto/modal_proto"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/sandlot/sandlot/internal/standin"
)

const (
	pageSize    = 2
	maxLifetime = 24 * time.Hour
)

// root is who Modal runs everything as.
var root = standin.User{Name: "root", ID: 0, Home: "/root"}

// sandbox also stands for its one task, whose id is the same.
type sandbox struct {
	id       string
	request  *pb.SandboxCreateV2Request
	created  float64 // in seconds, which a list's cursor is
	deadline time.Time
	disk     standin.Disk
	box      *standin.Box
	result   *pb.GenericResult // nil while it runs
}

// Running returns what each running sandbox was created with, by its id.
func (p *Provider) Running() map[string]*pb.Sandbox {
	p.mu.Lock()
	defer p.mu.Unlock()
	running := map[string]*pb.Sandbox{}
	for _, s := range p.sandboxes {
		if s.result == nil {
			running[s.id] = s.request.GetDefinition()
		}
	}
	return running
}

// Lose ends every running sandbox and forgets it, as the loss of its machine might.
func (p *Provider) Lose() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sandboxes = slices.DeleteFunc(p.sandboxes, func(s *sandbox) bool {
		s.box.Stop()
		return s.result == nil
	})
}

func (p *Provider) expire() {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := p.front.Now()
	for _, s := range p.sandboxes {
		if now.After(s.deadline) {
			s.end(pb.GenericResult_GENERIC_STATUS_TIMEOUT)
		}
	}
	for id, image := range p.images {
		if !image.expiry.IsZero() && now.After(image.expiry) {
			delete(p.images, id)
		}
	}
}

func (s *sandbox) end(how pb.GenericResult_GenericStatus) {
	if s.result != nil {
		return
	}
	s.box.Stop()
	s.result = pb.GenericResult_builder{Status: how}.Build()
}

// with answers a call about one sandbox, under the lock.
func with[Reply any](p *Provider, id string, answer func(*sandbox) (*Reply, error)) (*Reply, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range p.sandboxes {
		if s.id == id {
			return answer(s)
		}
	}
	return nil, status.Errorf(codes.NotFound, "Sandbox %s not found", id)
}

// withRunning is with, for a call that needs the sandbox to be running.
func withRunning[Reply any](p *Provider, id string, answer func(*sandbox) (*Reply, error)) (*Reply, error) {
	return with(p, id, func(s *sandbox) (*Reply, error) {
		if s.result != nil {
			return nil, status.Errorf(codes.FailedPrecondition, "Sandbox %s has already finished", id)
		}
		return answer(s)
	})
}

// named returns the running sandbox of that name in an app, or nil.
func (p *Provider) named(app, name string) *sandbox {
	for _, s := range p.sandboxes {
		if name != "" && s.request.GetAppId() == app && s.request.GetDefinition().GetName() == name && s.result == nil {
			return s
		}
	}
	return nil
}

// SandboxCreateV2 boots a box on a copy of the image. It ignores the SDK's idempotency key, so
// that a client is tested without that help.
func (p *Provider) SandboxCreateV2(_ context.Context, r *pb.SandboxCreateV2Request) (*pb.SandboxCreateV2Response, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	definition := r.GetDefinition()
	lifetime := time.Duration(definition.GetTimeoutSecs()) * time.Second
	from := p.images[definition.GetImageId()]
	switch {
	case from == nil:
		return nil, status.Errorf(codes.NotFound, "Image %s not found", definition.GetImageId())
	case lifetime > maxLifetime:
		return nil, status.Error(codes.InvalidArgument, "Timeout must be at most 86400 seconds")
	case p.named(r.GetAppId(), definition.GetName()) != nil:
		return nil, status.Errorf(codes.AlreadyExists, "Sandbox with name %s already exists", definition.GetName())
	}
	disk, err := p.disks.New(from.disk)
	if err != nil {
		return nil, err
	}
	box, err := standin.Boot(disk, root)
	if err != nil {
		return nil, err
	}
	now := p.front.Now()
	s := &sandbox{id: newID("sb"), request: r, created: float64(now.UnixMicro()) / 1e6, deadline: now.Add(lifetime), disk: disk, box: box}
	p.sandboxes = append(p.sandboxes, s)
	return pb.SandboxCreateV2Response_builder{SandboxId: s.id, TaskId: s.id}.Build(), nil
}

// SandboxGetFromNameV2 finds a sandbox by its name.
func (p *Provider) SandboxGetFromNameV2(_ context.Context, r *pb.SandboxGetFromNameRequest) (*pb.SandboxGetFromNameResponse, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.named(appID(r.GetAppName()), r.GetSandboxName())
	if s == nil {
		return nil, status.Errorf(codes.NotFound, "Sandbox %s not found", r.GetSandboxName())
	}
	return pb.SandboxGetFromNameResponse_builder{SandboxId: s.id}.Build(), nil
}

// SandboxListV2 returns one short page of an app's running sandboxes, the newest first.
func (p *Provider) SandboxListV2(_ context.Context, r *pb.SandboxListRequest) (*pb.SandboxListResponse, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var page []*pb.SandboxInfo
	for _, s := range slices.Backward(p.sandboxes) {
		lacks := func(want *pb.SandboxTag) bool {
			return !slices.ContainsFunc(s.request.GetTags(), func(tag *pb.SandboxTag) bool {
				return tag.GetTagName() == want.GetTagName() && tag.GetTagValue() == want.GetTagValue()
			})
		}
		seen := r.GetBeforeTimestamp() != 0 && s.created >= r.GetBeforeTimestamp()
		if len(page) < pageSize && !seen && s.result == nil && s.request.GetAppId() == r.GetAppId() && !slices.ContainsFunc(r.GetTags(), lacks) {
			page = append(page, pb.SandboxInfo_builder{Id: s.id, CreatedAt: s.created}.Build())
		}
	}
	return pb.SandboxListResponse_builder{Sandboxes: page}.Build(), nil
}

// SandboxTagsGetV2 returns the tags that a sandbox was created with.
func (p *Provider) SandboxTagsGetV2(_ context.Context, r *pb.SandboxTagsGetRequest) (*pb.SandboxTagsGetResponse, error) {
	return with(p, r.GetSandboxId(), func(s *sandbox) (*pb.SandboxTagsGetResponse, error) {
		return pb.SandboxTagsGetResponse_builder{Tags: s.request.GetTags()}.Build(), nil
	})
}

// SandboxWaitV2 says how a sandbox ended, if it has. It never waits, since ending takes no time here.
func (p *Provider) SandboxWaitV2(_ context.Context, r *pb.SandboxWaitRequest) (*pb.SandboxWaitResponse, error) {
	return with(p, r.GetSandboxId(), func(s *sandbox) (*pb.SandboxWaitResponse, error) {
		return pb.SandboxWaitResponse_builder{Result: s.result}.Build(), nil
	})
}

// SandboxTerminateV2 ends a sandbox.
func (p *Provider) SandboxTerminateV2(_ context.Context, r *pb.SandboxTerminateRequest) (*pb.SandboxTerminateResponse, error) {
	return with(p, r.GetSandboxId(), func(s *sandbox) (*pb.SandboxTerminateResponse, error) {
		defer s.end(pb.GenericResult_GENERIC_STATUS_TERMINATED)
		return pb.SandboxTerminateResponse_builder{ExistingResult: s.result}.Build(), nil
	})
}

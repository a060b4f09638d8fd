package modal

import (
	"context"
	"slices"
	"time"

	pb "github.com/modal-labs/modal-client/go/proto/modal_proto"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/sandlot/sandlot/internal/standin"
)

// MissingImage is the one name that no registry has. Every other is the machine's own programs.
const MissingImage = "missing.test/image:1"

type image struct {
	disk   standin.Disk // "" for one from a registry
	expiry time.Time    // zero for never
}

// Snapshots counts the images that were made of sandboxes and still exist.
func (p *Provider) Snapshots() (n int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, image := range p.images {
		if image.disk != "" {
			n++
		}
	}
	return n
}

// addImage keeps it for ever if retention is negative.
func (p *Provider) addImage(disk standin.Disk, retention time.Duration) string {
	id := newID("im")
	p.images[id] = &image{disk: disk}
	if retention >= 0 {
		p.images[id].expiry = p.front.Now().Add(retention)
	}
	return id
}

// ImageGetOrCreate builds an image at once.
func (p *Provider) ImageGetOrCreate(_ context.Context, r *pb.ImageGetOrCreateRequest) (*pb.ImageGetOrCreateResponse, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	result := pb.GenericResult_builder{Status: pb.GenericResult_GENERIC_STATUS_SUCCESS}
	if slices.Contains(r.GetImage().GetDockerfileCommands(), "FROM "+MissingImage) {
		result.Status, result.Exception = pb.GenericResult_GENERIC_STATUS_FAILURE, "manifest unknown"
	}
	return pb.ImageGetOrCreateResponse_builder{ImageId: p.addImage("", -1), Result: result.Build()}.Build(), nil
}

// ImageFromId finds an image that hasn't expired.
func (p *Provider) ImageFromId(_ context.Context, r *pb.ImageFromIdRequest) (*pb.ImageFromIdResponse, error) { //nolint:revive // the name is Modal's
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.images[r.GetImageId()] == nil {
		return nil, status.Errorf(codes.NotFound, "Image %s not found", r.GetImageId())
	}
	return pb.ImageFromIdResponse_builder{ImageId: r.GetImageId()}.Build(), nil
}

// ImageDelete forgets an image. Sandboxes that were made from it run on.
func (p *Provider) ImageDelete(_ context.Context, r *pb.ImageDeleteRequest) (*emptypb.Empty, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.images[r.GetImageId()] == nil {
		return nil, status.Errorf(codes.NotFound, "Image %s not found", r.GetImageId())
	}
	delete(p.images, r.GetImageId())
	return &emptypb.Empty{}, nil
}

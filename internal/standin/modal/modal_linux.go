// Package modal is a stand-in for Modal's gRPC API, built on the server stubs of Modal's own SDK.
// Only tests import it.
package modal

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net"
	"path"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	pb "github.com/modal-labs/modal-client/go/proto/modal_proto"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/sandlot/sandlot/internal/standin"
)

// The credentials that a Provider accepts.
const (
	TokenID     = "ak-standin"
	TokenSecret = "as-standin"
)

// Provider answers as Modal's control plane and command router do, for its second generation of sandboxes.
type Provider struct {
	pb.UnimplementedModalClientServer

	t       testing.TB
	address string
	front   *standin.Server // has the clock
	proxy   string          // the URL behind which the sandboxes' ports are
	disks   *standin.Store

	mu        sync.Mutex
	faults    map[string][]Fault
	sandboxes []*sandbox // the oldest first
	images    map[string]*image
	execs     map[string]*execution
	tickets   map[string]ticket
}

// New starts a provider that lasts until the test ends.
func New(t testing.TB) *Provider {
	t.Helper()
	standin.Require(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	p := &Provider{
		t: t, address: listener.Addr().String(), disks: standin.NewStore(t), front: standin.NewServer(t),
		faults: map[string][]Fault{}, images: map[string]*image{}, execs: map[string]*execution{}, tickets: map[string]ticket{},
	}
	p.proxy = p.front.Listen(p)
	server := grpc.NewServer(grpc.UnaryInterceptor(p.intercept),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: time.Second, PermitWithoutStream: true}))
	pb.RegisterModalClientServer(server, p)
	pb.RegisterTaskCommandRouterServer(server, router{p: p})
	go func() { _ = server.Serve(listener) }() // it ends with Stop
	t.Cleanup(func() {
		server.Stop()
		p.mu.Lock()
		defer p.mu.Unlock()
		for _, s := range p.sandboxes {
			s.box.Stop()
		}
		for method, faults := range p.faults {
			if len(faults) > 0 {
				t.Errorf("%d of the faults of %s were never met", len(faults), method)
			}
		}
	})
	return p
}

// Env returns the variables that point Modal's SDK here, and keep it from the user's own profile.
func (p *Provider) Env() []string {
	return []string{
		"MODAL_SERVER_URL=http://" + p.address, "MODAL_TOKEN_ID=" + TokenID, "MODAL_TOKEN_SECRET=" + TokenSecret,
		"MODAL_CONFIG_PATH=" + filepath.Join(p.t.TempDir(), "none.toml"),
	}
}

// Skip moves the provider's clock on, which ends the sandboxes and images whose time is up.
func (p *Provider) Skip(d time.Duration) {
	p.front.Skip(d)
	p.expire()
}

// Fault answers one call in place of its handler, which it may call.
type Fault func(handle func() (any, error)) (any, error)

// LoseReply does what is asked, and then fails as a broken connection does.
func LoseReply(handle func() (any, error)) (any, error) {
	_, _ = handle() // nobody learns how it went
	return nil, status.Error(codes.Unavailable, "connection reset")
}

// Throttle refuses a call, and says when to try again.
func Throttle(func() (any, error)) (any, error) {
	refusal, err := status.New(codes.ResourceExhausted, "rate limit exceeded").WithDetails(pb.RPCRetryPolicy_builder{RetryAfterSecs: 0.1}.Build())
	if err != nil {
		return nil, err
	}
	return nil, refusal.Err()
}

// Inject gives each of a method's next calls one of the faults. The test fails if one is never met.
func (p *Provider) Inject(method string, faults ...Fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.faults[method] = append(p.faults[method], faults...)
}

func (p *Provider) intercept(ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
	service, method := path.Split(info.FullMethod)
	header, want := "x-modal-token-secret", TokenSecret
	if service != "/"+pb.ModalClient_ServiceDesc.ServiceName+"/" {
		header, want = "authorization", "Bearer "+session
	}
	if !slices.Contains(metadata.ValueFromIncomingContext(ctx, header), want) {
		return nil, status.Error(codes.Unauthenticated, "Token not found")
	}
	p.expire()
	reply, err := p.due(method)(func() (any, error) { return handle(ctx, request) })
	if status.Code(err) == codes.Unimplemented {
		p.t.Errorf("the stand-in has no method %s", method)
	}
	return reply, err
}

func (p *Provider) due(method string) Fault {
	p.mu.Lock()
	defer p.mu.Unlock()
	if faults := p.faults[method]; len(faults) > 0 {
		p.faults[method] = faults[1:]
		return faults[0]
	}
	return func(handle func() (any, error)) (any, error) { return handle() }
}

// session has the form of a JSON web token, from which the SDK reads when it expires.
var session = "e30." + base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, `{"exp":%d}`, time.Now().Add(24*time.Hour).Unix())) + "." + rand.Text()

// newID is longer than the ids of first-generation sandboxes, which is how the SDK tells them apart.
func newID(kind string) string { return kind + "-" + rand.Text() }

// AuthTokenGet exchanges the credentials for a session.
func (*Provider) AuthTokenGet(context.Context, *pb.AuthTokenGetRequest) (*pb.AuthTokenGetResponse, error) {
	return pb.AuthTokenGetResponse_builder{Token: session}.Build(), nil
}

// AppGetOrCreate finds every app.
func (*Provider) AppGetOrCreate(_ context.Context, r *pb.AppGetOrCreateRequest) (*pb.AppGetOrCreateResponse, error) {
	return pb.AppGetOrCreateResponse_builder{AppId: appID(r.GetAppName())}.Build(), nil
}

func appID(name string) string { return "ap-" + name }

// EnvironmentGetOrCreate finds every environment.
func (*Provider) EnvironmentGetOrCreate(context.Context, *pb.EnvironmentGetOrCreateRequest) (*pb.EnvironmentGetOrCreateResponse, error) {
	return pb.EnvironmentGetOrCreateResponse_builder{EnvironmentId: "en-main"}.Build(), nil
}

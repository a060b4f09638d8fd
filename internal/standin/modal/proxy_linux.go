package modal

import (
	"context"
	"crypto/rand"
	"net/http"
	"strings"

	pb "github.com/modal-labs/modal-client/go/proto/modal_proto"

	"github.com/sandlot/sandlot/internal/standin"
)

// ticket is what a connect token opens.
type ticket struct {
	box  *standin.Box
	port int
}

// SandboxCreateConnectTokenV2 opens one port of a sandbox to the bearer of a token.
func (p *Provider) SandboxCreateConnectTokenV2(_ context.Context, r *pb.SandboxCreateConnectTokenRequest) (*pb.SandboxCreateConnectTokenResponse, error) {
	return withRunning(p, r.GetSandboxId(), func(s *sandbox) (*pb.SandboxCreateConnectTokenResponse, error) {
		token := rand.Text()
		p.tickets[token] = ticket{s.box, int(r.GetPort())}
		return pb.SandboxCreateConnectTokenResponse_builder{Url: p.proxy, Token: token}.Build(), nil
	})
}

// ServeHTTP is the proxy that takes connect tokens.
func (p *Provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	ticket, known := p.tickets[strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")]
	p.mu.Unlock()
	if !known {
		http.Error(w, "invalid connect token", http.StatusUnauthorized)
		return
	}
	ticket.box.Forward(w, r, ticket.port)
}

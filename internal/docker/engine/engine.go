// Package engine finds a Docker engine as the docker command would, and opens a client for it.
package engine

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/docker/go-connections/tlsconfig"
	"github.com/moby/moby/client"
)

// idleConnections spares a burst of starts a handshake for each call.
const idleConnections = 32

// Settings choose an engine. What they leave out comes from Docker's own variables and files.
type Settings struct {
	Host     string
	Context  string
	CertPath string // a folder with ca.pem, cert.pem and key.pem, for Host
}

// Endpoint is where an engine listens.
type Endpoint struct {
	Host   string
	Origin string      // what chose it, for messages
	TLS    *tls.Config // nil for none
}

func (e Endpoint) String() string { return fmt.Sprintf("%s (%s)", e.Host, e.Origin) }

// Find returns the first that is set of: the settings, $DOCKER_HOST, $DOCKER_CONTEXT, the current
// context, and the usual socket.
func Find(s Settings) (Endpoint, error) {
	switch {
	case s.Host != "":
		return secure(Endpoint{Host: s.Host, Origin: "docker.host"}, s.CertPath)
	case s.Context != "":
		return fromContext(s.Context)
	case os.Getenv(client.EnvOverrideHost) != "":
		return secure(Endpoint{Host: os.Getenv(client.EnvOverrideHost), Origin: "$DOCKER_HOST"}, cmp.Or(s.CertPath, certPathOfEnvironment()))
	}
	name, err := currentContext()
	if err != nil {
		return Endpoint{}, err
	}
	return fromContext(name)
}

func certPathOfEnvironment() string {
	if os.Getenv(client.EnvTLSVerify) == "" && os.Getenv("DOCKER_TLS") == "" {
		return ""
	}
	return cmp.Or(os.Getenv(client.EnvOverrideCertPath), configDir())
}

// secure gives a TCP endpoint the certificates in a folder, if there is one. Without ca.pem the
// system's roots judge the engine, and without cert.pem the client shows none.
func secure(e Endpoint, folder string) (_ Endpoint, err error) {
	if folder == "" || !strings.HasPrefix(e.Host, "tcp://") {
		return e, nil
	}
	if _, err := os.Stat(folder); err != nil {
		return e, fmt.Errorf("the certificates for %v: %w", e, err)
	}
	present := func(name string) string {
		if _, err := os.Stat(filepath.Join(folder, name)); errors.Is(err, fs.ErrNotExist) {
			return ""
		}
		return filepath.Join(folder, name)
	}
	options := tlsconfig.Options{CAFile: present("ca.pem"), CertFile: present("cert.pem"), KeyFile: present("key.pem"), ExclusiveRootPools: true}
	if e.TLS, err = tlsconfig.Client(options); err != nil {
		return e, fmt.Errorf("the certificates in %s: %w", folder, err)
	}
	return e, nil
}

// Client returns a client, which agrees on the API's version at its first call.
func (e Endpoint) Client() (*client.Client, error) {
	transport := &http.Transport{TLSClientConfig: e.TLS, MaxIdleConnsPerHost: idleConnections, IdleConnTimeout: 30 * time.Second}
	// An exec's streams need HTTP/1. Offering more would also give the transport a TLS configuration, which the client takes for a wish.
	transport.Protocols = new(http.Protocols)
	transport.Protocols.SetHTTP1(true)
	options := []client.Opt{client.WithHTTPClient(&http.Client{Transport: transport, CheckRedirect: client.CheckRedirect}), client.WithAPIVersionFromEnv()}
	switch scheme, _, _ := strings.Cut(e.Host, "://"); scheme {
	case "unix", "npipe", "tcp":
		options = append(options, client.WithHost(e.Host))
	case "ssh":
		return nil, fmt.Errorf("the engine at %v: ssh isn't spoken; forward its socket with "+
			"`ssh -NL /tmp/docker.sock:/var/run/docker.sock HOST`, and set docker.host to unix:///tmp/docker.sock", e)
	default:
		return nil, fmt.Errorf("the engine at %v: the address must start with unix://, npipe:// or tcp://", e)
	}
	c, err := client.New(options...)
	if err != nil {
		return nil, fmt.Errorf("the engine at %v: %w", e, err)
	}
	return c, nil
}

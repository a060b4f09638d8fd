package dockertest

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/moby/moby/client"

	"github.com/sandlot/sandlot/internal/docker/engine"
	"github.com/sandlot/sandlot/internal/testenv"
)

// Private is an engine that one test has to itself. Like a remote one, it is reached only over TCP with mutual TLS.
type Private struct {
	Engine
	t       testing.TB
	dir     string
	process *exec.Cmd
}

// NewPrivate starts an engine with no images, and these flags of dockerd's.
func NewPrivate(t testing.TB, flags ...string) *Private {
	t.Helper()
	Lab(t)                                 // outside which dockerd would change the machine
	dir, err := os.MkdirTemp("", "engine") // short, for the sockets in it
	must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	must(t, listener.Close())
	writeCertificates(t, dir)
	settings := engine.Settings{Host: "tcp://" + listener.Addr().String(), CertPath: dir}
	p := &Private{Engine: connect(t, settings), t: t, dir: dir}
	t.Cleanup(p.erase)
	p.Start(flags...)
	return p
}

// Start starts it, with these flags of dockerd's.
func (p *Private) Start(flags ...string) {
	p.t.Helper()
	in := func(flag, name string) string { return fmt.Sprintf("--%s=%s", flag, filepath.Join(p.dir, name)) }
	log, err := os.Create(filepath.Join(p.dir, "log"))
	must(p.t, err)
	defer log.Close()
	p.process = exec.Command("dockerd", "--host", p.Settings.Host, "--tlsverify", in("tlscacert", "ca.pem"), in("tlscert", "cert.pem"), in("tlskey", "key.pem"),
		in("data-root", "data"), in("exec-root", "run"), in("pidfile", "pid"), "--containerd-namespace", filepath.Base(p.dir),
		"--bridge=none", "--iptables=false", "--exec-opt", "native.cgroupdriver=cgroupfs")
	p.process.Args, p.process.Stderr = append(p.process.Args, flags...), log
	must(p.t, p.process.Start())
	testenv.Eventually(p.t, "the engine answers", func() bool {
		_, err := p.Info(context.Background(), client.InfoOptions{})
		return err == nil
	})
}

// Stop ends it as its service manager would.
func (p *Private) Stop() {
	_ = p.process.Process.Signal(syscall.SIGTERM)
	_ = p.process.Wait()
	p.process = nil
}

// Load takes what `docker save` writes.
func (p *Private) Load(saved io.Reader) {
	p.t.Helper()
	reply, err := p.ImageLoad(context.Background(), saved)
	must(p.t, err)
	defer reply.Close()
	_, err = io.Copy(io.Discard, reply)
	must(p.t, err)
}

func (p *Private) erase() {
	if p.process != nil {
		p.Stop()
	}
	if log, _ := os.ReadFile(filepath.Join(p.dir, "log")); p.t.Failed() {
		p.t.Logf("the end of the engine's log:\n%s", log[max(0, len(log)-2000):])
	}
	_ = exec.Command("umount", filepath.Join(p.dir, "run/netns/default"), filepath.Join(p.dir, "data")).Run() // which dockerd may leave
	must(p.t, os.RemoveAll(p.dir))
}

// writeCertificates makes one that is the authority's, the engine's and the client's at once.
func writeCertificates(t testing.TB, dir string) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{
		NotAfter: time.Now().Add(24 * time.Hour), IsCA: true, BasicConstraintsValid: true, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
	}
	template.Subject.CommonName = "engine"
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	must(t, err)
	public := &pem.Block{Type: "CERTIFICATE", Bytes: certificate}
	for name, block := range map[string]*pem.Block{"ca.pem": public, "cert.pem": public, "key.pem": {Type: "PRIVATE KEY", Bytes: private}} {
		must(t, os.WriteFile(filepath.Join(dir, name), pem.EncodeToMemory(block), 0o600))
	}
}

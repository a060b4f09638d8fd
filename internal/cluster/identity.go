package cluster

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"math/big"

	"github.com/sandlot/sandlot/internal/seal"
)

// identityOf returns TLS settings, for either side, under which both prove that they have the key
// for secrets. All replicas derive the same pair from it, so there is nothing to issue or renew.
func identityOf(key *seal.Key) (*tls.Config, error) {
	private := ed25519.NewKeyFromSeed(key.Derive("replicas"))
	public := private.Public().(ed25519.PublicKey)
	template := &x509.Certificate{SerialNumber: big.NewInt(1)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	return &tls.Config{
		MinVersion:             tls.VersionTLS13,
		Certificates:           []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: private}},
		ClientAuth:             tls.RequireAnyClientCert,
		SessionTicketsDisabled: true,
		InsecureSkipVerify:     true, //nolint:gosec // the key is compared instead
		VerifyConnection: func(state tls.ConnectionState) error {
			if len(state.PeerCertificates) == 0 || !public.Equal(state.PeerCertificates[0].PublicKey) {
				return errors.New("the other side isn't a replica of this installation")
			}
			return nil
		},
	}, err
}

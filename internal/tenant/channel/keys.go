// Package channel is the way to a guest across a network: mutual TLS, inside a WebSocket.
//
// The WebSocket gets through a provider's proxy, which ends any TLS around it. Each instance has a
// pair of keys for either end, all derived from the server's secret, so nothing is stored and every
// replica can connect. A guest is given its own private key and the server's public one: whoever
// steals both can pose as that guest, and as nothing else.
package channel

import (
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"math/big"
	"time"
)

// Purpose is what a Keyring is derived from the secrets key for.
const Purpose = "guest channels"

// Keyring is the server's secret, and then its former ones, with which instances may still run.
type Keyring [][]byte

func derive(secret []byte, end, instance string) ed25519.PrivateKey {
	mac := hmac.New(sha256.New, secret)
	mac.Write([]byte(end + " " + instance))
	return ed25519.NewKeyFromSeed(mac.Sum(nil))
}

func public(key ed25519.PrivateKey) ed25519.PublicKey { return key.Public().(ed25519.PublicKey) }

// GuestKey returns what an instance's guest needs to prove itself, and to know the server.
func (k Keyring) GuestKey(instance string) string {
	return base64.RawURLEncoding.EncodeToString(append(derive(k[0], "guest", instance).Seed(), public(derive(k[0], "server", instance))...))
}

// Config returns the server's side of one connection to an instance. The server is TLS's client.
func (k Keyring) Config(instance string) *tls.Config {
	var secret []byte
	config := newConfig(func(peer ed25519.PublicKey) error {
		for _, secret = range k {
			if peer.Equal(public(derive(secret, "guest", instance))) {
				return nil
			}
		}
		return errors.New("what answered isn't this instance's guest, or the server's secrets key has been replaced")
	})
	config.InsecureSkipVerify = true // of names and authorities; the key itself is compared
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		return certificate(derive(secret, "server", instance)) // TLS 1.3 has verified the guest by now
	}
	return config
}

// guestConfig returns the guest's side, given its GuestKey.
func guestConfig(key string) (*tls.Config, error) {
	both, err := base64.RawURLEncoding.DecodeString(key)
	if err != nil || len(both) != ed25519.SeedSize+ed25519.PublicKeySize {
		return nil, errors.New("the guest's key is missing or malformed")
	}
	own, err := certificate(ed25519.NewKeyFromSeed(both[:ed25519.SeedSize]))
	if err != nil {
		return nil, err
	}
	config := newConfig(func(peer ed25519.PublicKey) error {
		if !peer.Equal(ed25519.PublicKey(both[ed25519.SeedSize:])) {
			return errors.New("the peer isn't the server")
		}
		return nil
	})
	config.Certificates, config.ClientAuth = []tls.Certificate{*own}, tls.RequireAnyClientCert
	return config, nil
}

func newConfig(verify func(peer ed25519.PublicKey) error) *tls.Config {
	return &tls.Config{
		MinVersion: tls.VersionTLS13, SessionTicketsDisabled: true, DynamicRecordSizingDisabled: true,
		VerifyPeerCertificate: func(chain [][]byte, _ [][]*x509.Certificate) error {
			if len(chain) != 1 {
				return errors.New("the peer must have one certificate")
			}
			peer, err := x509.ParseCertificate(chain[0])
			if err != nil {
				return err
			}
			key, _ := peer.PublicKey.(ed25519.PublicKey)
			return verify(key)
		},
	}
}

// certificate wraps a key, as TLS demands. Nobody reads anything else in it, so clocks don't matter.
func certificate(key ed25519.PrivateKey) (*tls.Certificate, error) {
	blank := &x509.Certificate{SerialNumber: big.NewInt(1), NotBefore: time.Unix(0, 0), NotAfter: time.Unix(0, 0)}
	der, err := x509.CreateCertificate(rand.Reader, blank, blank, key.Public(), key)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, err
}

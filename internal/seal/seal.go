// Package seal encrypts the credentials that the server keeps, with a key that is kept apart from
// the database.
package seal

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"strings"
)

// prefix marks sealed text, and names its format: AES-256-GCM with a random nonce, in base64.
const prefix = "sealed1:"

// ErrWrongKey means that no key opens a value: its key is gone, or the value was altered or moved.
var ErrWrongKey = errors.New("it was sealed with a key that the server no longer has")

// Key seals and opens values. It is safe for concurrent use.
type Key struct {
	materials [][]byte      // the current one first
	ciphers   []cipher.AEAD // the first seals, and any may open
}

// New returns the key for some random material. The former ones only open what they once sealed.
func New(current []byte, former ...[]byte) *Key {
	k := &Key{materials: append([][]byte{current}, former...)}
	for _, material := range k.materials {
		block, _ := aes.NewCipher(derive(material, "sealing")) // neither fails for a key of this size
		aead, _ := cipher.NewGCMWithRandomNonce(block)
		k.ciphers = append(k.ciphers, aead)
	}
	return k
}

// Seal encrypts a value as printable text. place names the record that it is for, such as
// "webhook ID", so that text which is copied to another record doesn't open there.
func (k *Key) Seal(value, place string) string {
	return prefix + base64.RawStdEncoding.EncodeToString(k.ciphers[0].Seal(nil, nil, []byte(value), []byte(place)))
}

// Open returns the value that was sealed for a place, or ErrWrongKey.
func (k *Key) Open(sealed, place string) (string, error) {
	if data, err := base64.RawStdEncoding.DecodeString(strings.TrimPrefix(sealed, prefix)); err == nil {
		for _, aead := range k.ciphers {
			if value, err := aead.Open(nil, nil, data, []byte(place)); err == nil {
				return string(value), nil
			}
		}
	}
	return "", ErrWrongKey
}

// IsSealed reports whether text has the form that Seal returns.
func IsSealed(text string) bool { return strings.HasPrefix(text, prefix) }

// Derive returns 32 bytes that only the key's holder can work out, the same each time for a purpose.
func (k *Key) Derive(purpose string) []byte { return k.DeriveAll(purpose)[0] }

// DeriveAll returns what Derive does, and then what it did with each former key.
func (k *Key) DeriveAll(purpose string) (all [][]byte) {
	for _, material := range k.materials {
		all = append(all, derive(material, "derived "+purpose))
	}
	return all
}

func derive(material []byte, purpose string) []byte {
	mac := hmac.New(sha256.New, material)
	mac.Write([]byte(purpose))
	return mac.Sum(nil)
}

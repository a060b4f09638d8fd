package server

import (
	"bytes"
	"context"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"log"
	"log/slog"
	"path/filepath"
	"time"

	"github.com/sandlot/sandlot/internal/cabundle"
	"github.com/sandlot/sandlot/internal/config"
	"github.com/sandlot/sandlot/internal/datadir"
	"github.com/sandlot/sandlot/internal/seal"
	"github.com/sandlot/sandlot/internal/secret"
	"github.com/sandlot/sandlot/internal/textfile"
)

func (s *services) addSecrets() error {
	key, err := sealingKey(s.config, s.dir)
	if err != nil {
		return err
	}
	if err := s.Webhooks.UseKey(context.Background(), key); err != nil {
		return fmt.Errorf("sealing the secrets of webhooks: %w", err)
	}
	roots, err := readCertificates(s.config.Egress.CAFiles)
	if err != nil {
		return fmt.Errorf("egress.ca_files: %w", err)
	}
	commands := map[string]secret.Command{}
	for name, c := range s.config.Secrets.Commands {
		cacheMS, timeoutMS := c.Times()
		commands[name] = secret.Command{
			Argv: c.Command, Dir: filepath.Dir(s.config.File), Rule: c.SecretRule,
			Cache: time.Duration(cacheMS) * time.Millisecond, Timeout: time.Duration(timeoutMS) * time.Millisecond,
		}
	}
	s.Secrets = secret.New(secret.Options{DB: s.db, Sandboxes: s.Sandboxes, Key: key, Log: s.Log, Commands: commands, Roots: roots})
	s.Sandboxes.Extend(s.Secrets.Extension())
	s.Egress.Intercept(s.Secrets.Intercept)
	s.closers = append(s.closers, s.Secrets.Close)
	log.SetFlags(0)
	log.SetOutput(unquoting{s.Log})
	return nil
}

// sealingKey returns the key for every credential that the server stores.
func sealingKey(c config.Config, dir datadir.Dir) (key *seal.Key, err error) {
	if path := c.Secrets.KeyFile; path != "" {
		key, err = seal.Load(path)
	} else {
		key, err = seal.LoadOrCreate(dir.Path(keyFile))
	}
	if err != nil {
		return nil, fmt.Errorf("the key for secrets: %w", err)
	}
	return key, nil
}

// readCertificates returns the certificates in some PEM files and nothing else, such as a private
// key, since sandboxes get a copy.
func readCertificates(paths []string) (string, error) {
	var all []byte
	for _, path := range paths {
		text, err := textfile.Read(path)
		if err != nil {
			return "", err
		}
		before := len(all)
		for block, rest := pem.Decode([]byte(text)); block != nil; block, rest = pem.Decode(rest) {
			if _, err := x509.ParseCertificate(block.Bytes); err == nil {
				all = append(all, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: block.Bytes})...)
			}
		}
		if len(all) == before {
			return "", fmt.Errorf("%s holds no certificate in PEM", path)
		}
	}
	if limit := cabundle.MaxSize / 2; len(all) > limit {
		return "", fmt.Errorf("together they hold over %d KiB of certificates; the system's own needn't be listed", limit>>10)
	}
	return string(all), nil
}

// unquoting takes the standard logger's lines, up to their first quotation. There net/http quotes
// what a host sends out of turn, which may echo a secret.
type unquoting struct{ log *slog.Logger }

func (u unquoting) Write(line []byte) (int, error) {
	text, _, _ := bytes.Cut(line, []byte(`"`))
	u.log.Warn(string(bytes.TrimSpace(text)))
	return len(line), nil
}

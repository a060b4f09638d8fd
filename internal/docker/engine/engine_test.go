package engine_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/moby/moby/client"

	"github.com/sandlot/sandlot/internal/docker/engine"
)

// These tests only choose an address. None is ever dialled.
func TestAnEngineIsFoundAsDockerWould(t *testing.T) {
	meta := func(name string) string {
		return fmt.Sprintf("contexts/meta/%x/meta.json", sha256.Sum256([]byte(name)))
	}
	type table = map[string]string
	for name, c := range map[string]struct {
		settings   engine.Settings
		env, files table
		want       string // the address, or a part of the error
	}{
		"nothing set":         {want: client.DefaultDockerHost},
		"an empty file":       {files: table{"config.json": "\n"}, want: client.DefaultDockerHost},
		"the current context": {files: table{"config.json": "\ufeff" + `{"currentContext": "a"}`}, want: "unix:///a"},
		"DOCKER_CONTEXT":      {env: table{"DOCKER_CONTEXT": "b"}, files: table{"config.json": `{"currentContext": "a"}`}, want: "unix:///b"},
		"DOCKER_HOST":         {env: table{"DOCKER_CONTEXT": "b", "DOCKER_HOST": "unix:///env"}, want: "unix:///env"},
		"docker.context":      {settings: engine.Settings{Context: "a"}, env: table{"DOCKER_HOST": "unix:///env"}, want: "unix:///a"},
		"docker.host":         {settings: engine.Settings{Host: "unix:///set"}, env: table{"DOCKER_HOST": "unix:///env"}, want: "unix:///set"},

		"a missing context":    {env: table{"DOCKER_CONTEXT": "c"}, want: `no Docker context "c"`},
		"a broken file":        {files: table{"config.json": "{"}, want: "config.json"},
		"missing certificates": {env: table{"DOCKER_HOST": "tcp://127.0.0.1:1", "DOCKER_TLS_VERIFY": "1", "DOCKER_CERT_PATH": "/none"}, want: "certificates"},
		"a broken certificate": {env: table{"DOCKER_HOST": "tcp://127.0.0.1:1", "DOCKER_TLS_VERIFY": "1"}, files: table{"ca.pem": "x"}, want: "ca.pem"},
		"ssh":                  {env: table{"DOCKER_HOST": "ssh://127.0.0.1"}, want: "ssh -NL"},
		"no scheme":            {env: table{"DOCKER_HOST": "127.0.0.1:1"}, want: "must start with"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			t.Setenv("DOCKER_CONFIG", dir)
			for _, variable := range []string{"DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_TLS", "DOCKER_TLS_VERIFY", "DOCKER_CERT_PATH"} {
				t.Setenv(variable, c.env[variable])
			}
			contexts := table{meta("a"): `{"Endpoints": {"docker": {"Host": "unix:///a"}}}`, meta("b"): `{"Endpoints": {"docker": {"Host": "unix:///b"}}}`}
			for _, files := range []table{contexts, c.files} {
				for name, text := range files {
					path := filepath.Join(dir, name)
					if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte(text), 0o600) != nil {
						t.Fatal("can't write", path)
					}
				}
			}
			found, err := engine.Find(c.settings)
			if err == nil {
				_, err = found.Client()
			}
			if err == nil && found.Host != c.want || err != nil && !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v and %v, want %s", found, err, c.want)
			}
		})
	}
}

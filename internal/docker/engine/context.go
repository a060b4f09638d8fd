package engine

import (
	"cmp"
	"crypto/sha256"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/moby/moby/client"

	"github.com/sandlot/sandlot/internal/textfile"
)

const defaultContext = "default"

func configDir() string {
	home, _ := os.UserHomeDir() // without one, the files aren't found
	return cmp.Or(os.Getenv("DOCKER_CONFIG"), filepath.Join(home, ".docker"))
}

func currentContext() (string, error) {
	if name := os.Getenv("DOCKER_CONTEXT"); name != "" {
		return name, nil
	}
	var config struct{ CurrentContext string }
	if err := readJSON(filepath.Join(configDir(), "config.json"), &config); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("finding Docker's current context: %w; mend the file, or set docker.host", err)
	}
	return cmp.Or(config.CurrentContext, defaultContext), nil
}

// fromContext reads what `docker context create` has stored.
func fromContext(name string) (Endpoint, error) {
	if name == defaultContext {
		return Endpoint{Host: client.DefaultDockerHost, Origin: "Docker's default"}, nil
	}
	var meta struct {
		Endpoints struct {
			Docker struct {
				Host          string
				SkipTLSVerify bool
			}
		}
	}
	contexts, id := filepath.Join(configDir(), "contexts"), fmt.Sprintf("%x", sha256.Sum256([]byte(name)))
	switch err := readJSON(filepath.Join(contexts, "meta", id, "meta.json"), &meta); {
	case errors.Is(err, fs.ErrNotExist):
		return Endpoint{}, fmt.Errorf("there is no Docker context %q in %s; `docker context ls` lists them", name, contexts)
	case err != nil:
		return Endpoint{}, fmt.Errorf("the Docker context %q: %w", name, err)
	}
	stored, certs := meta.Endpoints.Docker, filepath.Join(contexts, "tls", id, "docker")
	if _, err := os.Stat(certs); errors.Is(err, fs.ErrNotExist) {
		certs = ""
	}
	e, err := secure(Endpoint{Host: stored.Host, Origin: "the Docker context " + name}, certs)
	if stored.SkipTLSVerify && strings.HasPrefix(e.Host, "tcp://") {
		e.TLS = cmp.Or(e.TLS, &tls.Config{})
		e.TLS.InsecureSkipVerify = true
	}
	return e, err
}

// readJSON takes an empty file for an empty object, as Docker does.
func readJSON(path string, into any) error {
	text, err := textfile.Read(path)
	if err != nil || strings.TrimSpace(text) == "" {
		return err
	}
	if err := json.Unmarshal([]byte(text), into); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

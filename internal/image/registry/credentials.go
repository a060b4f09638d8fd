package registry

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/image/oci"
	"github.com/sandlot/sandlot/internal/textfile"
)

// hubAddress is what docker login files Docker Hub under.
const hubAddress = "https://index.docker.io/v1/"

// dockerConfig is the part of Docker's config.json that is about credentials.
type dockerConfig struct {
	Auths       map[string]struct{ Auth, Username, Password, IdentityToken string }
	CredHelpers map[string]string
	CredsStore  string
}

// DockerCredentials returns what docker login has stored for a registry, for the user who runs this
// process: in config.json under $DOCKER_CONFIG or ~/.docker, or with the helper that it names.
func DockerCredentials(ctx context.Context, registry string) (none api.RegistryCredentials, err error) {
	home, _ := os.UserHomeDir()
	path := filepath.Join(cmp.Or(os.Getenv("DOCKER_CONFIG"), filepath.Join(cmp.Or(home, "/"), ".docker")), "config.json")
	text, err := textfile.Read(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) || err == nil && strings.TrimSpace(text) == "" {
		return none, nil
	}
	var config dockerConfig
	if err == nil {
		err = json.Unmarshal([]byte(text), &config)
	}
	var found api.RegistryCredentials
	if err == nil {
		found, err = config.find(ctx, oci.CanonicalRegistry(registry))
	}
	if err != nil {
		return none, api.Errorf(api.CodeInvalid, "Docker's credentials in %s: %v", path, err)
	}
	return found, nil
}

func (c dockerConfig) find(ctx context.Context, registry string) (found api.RegistryCredentials, err error) {
	helper := c.CredsStore
	for address, name := range c.CredHelpers {
		if registryOf(address) == registry {
			helper = name
		}
	}
	if helper != "" {
		return askHelper(ctx, "docker-credential-"+helper, registry)
	}
	for address, entry := range c.Auths {
		if registryOf(address) != registry {
			continue
		}
		found = api.RegistryCredentials{Username: entry.Username, Password: entry.Password, IdentityToken: entry.IdentityToken}
		if entry.Auth != "" {
			pair, err := base64.StdEncoding.DecodeString(entry.Auth)
			if err != nil {
				return found, fmt.Errorf("the auth of %s isn't base64", address)
			}
			found.Username, found.Password, _ = strings.Cut(string(pair), ":")
		}
		if address == registry {
			break
		}
	}
	return found, nil
}

// registryOf reads a key of config.json, which may be a whole URL.
func registryOf(address string) string {
	host, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(address, "https://"), "http://"), "/")
	return oci.CanonicalRegistry(host)
}

func askHelper(ctx context.Context, program, registry string) (none api.RegistryCredentials, err error) {
	if registry == oci.DockerHub {
		registry = hubAddress
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, "get")
	cmd.Stdin, cmd.WaitDelay = strings.NewReader(registry), time.Second
	out, err := cmd.Output()
	var reply struct{ Username, Secret string }
	switch {
	case err != nil && bytes.Contains(out, []byte("credentials not found")):
		return none, nil
	case err != nil:
		return none, fmt.Errorf("%s: %w", program, err)
	case json.Unmarshal(out, &reply) != nil:
		return none, fmt.Errorf("%s didn't answer with JSON", program)
	case reply.Username == "<token>":
		return api.RegistryCredentials{IdentityToken: reply.Secret}, nil
	default:
		return api.RegistryCredentials{Username: reply.Username, Password: reply.Secret}, nil
	}
}

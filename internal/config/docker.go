package config

import (
	"errors"
	"fmt"
	"regexp"

	"github.com/sandlot/sandlot/internal/image/oci"
)

// Docker is the section [docker].
type Docker struct {
	Host     string `toml:"host"`
	Context  string `toml:"context"`
	CertPath string `toml:"cert_path"`

	Image      string   `toml:"image"`
	Registries []string `toml:"registries"` // that the engine itself may pull from
	Guest      string   `toml:"guest"`

	Runtime         string `toml:"runtime"`
	HardenedRuntime string `toml:"hardened_runtime"`
}

func defaultDocker() Docker {
	return Docker{Image: "python:3.13", Registries: []string{oci.DockerHub, "gcr.io", "ghcr.io", "mcr.microsoft.com", "public.ecr.aws", "quay.io"}}
}

func (c Docker) validate() error {
	matches := func(pattern, v string) bool { return v == "" || regexp.MustCompile(pattern).MatchString(v) }
	errs := []error{
		require(matches(`^(unix|npipe|tcp|ssh)://[^[:cntrl:]]*[^\s[:cntrl:]]$`, c.Host),
			"docker.host: must be an address such as unix:///var/run/docker.sock or tcp://HOST:2376, not %q", c.Host),
		require(c.Host == "" || c.Context == "", "docker.host and docker.context: set one at most"),
		require(c.CertPath == "" || c.Context == "", "docker.cert_path: a context has its own certificates"),
		noNUL("docker.cert_path", c.CertPath),
		noNUL("docker.guest", c.Guest),
	}
	for _, name := range [][2]string{{"context", c.Context}, {"runtime", c.Runtime}, {"hardened_runtime", c.HardenedRuntime}} {
		errs = append(errs, require(matches(`^[\w.+-]+$`, name[1]), "docker.%s: %q must be a name of letters, digits and _ . + -", name[0], name[1]))
	}
	if _, err := oci.ParseReference(c.Image); err != nil {
		errs = append(errs, fmt.Errorf("docker.image: %w", err))
	}
	for _, host := range c.Registries {
		errs = append(errs, require(host == "*" || oci.ValidRegistry(host), `docker.registries: %q must be a host, and perhaps a port; or "*" for any`, host))
	}
	return errors.Join(errs...)
}

func (c *Docker) paths() []*string { return []*string{&c.CertPath, &c.Guest} }

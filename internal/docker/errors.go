package docker

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/client"

	"github.com/sandlot/sandlot/api"
)

// explain restates the engine's failure at something, if there is one.
func (d *Driver) explain(doing string, err error) error {
	switch _, ours := errors.AsType[*api.Error](err); {
	case err == nil || ours:
		return err
	case errors.Is(err, context.Canceled):
		return fmt.Errorf("%s: %w", doing, err)
	case client.IsErrConnectionFailed(err) || errors.Is(err, context.DeadlineExceeded):
		return d.unreachable(err)
	case strings.Contains(err.Error(), "no space left on device"):
		return api.Errorf(api.CodeNoSpace, "%s: the Docker engine's disk is full; purge sandboxes, or remove images from it", doing)
	default:
		return api.Errorf(api.CodeUnavailable, "%s: %s", doing, enginesWords(err))
	}
}

func (d *Driver) unreachable(err error) error {
	cause, cure := enginesWords(err), "start it, or name another with docker.host"
	switch {
	case errors.Is(err, fs.ErrPermission) || strings.Contains(cause, "permission denied"):
		cause, cure = "permission denied", "add the server's user to the group that owns the socket, or use rootless Docker"
	case errors.Is(err, context.DeadlineExceeded):
		cause, cure = "it didn't answer in time", "see whether it is overloaded or hung"
	case strings.Contains(cause, "certificate") || strings.Contains(cause, "HTTPS"):
		cure = "set docker.cert_path to the folder with its ca.pem, and your cert.pem and key.pem"
	case errors.Is(err, fs.ErrNotExist) || strings.Contains(cause, "daemon running"):
		cause = "nothing listens there"
	}
	return api.Errorf(api.CodeUnavailable, "the Docker engine at %v can't be used: %s; %s", d.endpoint, cause, cure)
}

func enginesWords(err error) string {
	return strings.TrimSpace(strings.TrimPrefix(err.Error(), "Error response from daemon: "))
}

// unlessMissing is for a removal, which may be repeated.
func unlessMissing(err error) error {
	if errdefs.IsNotFound(err) {
		return nil
	}
	return err
}

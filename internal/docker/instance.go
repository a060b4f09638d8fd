package docker

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"github.com/sandlot/sandlot/internal/backoff"
)

// The statuses with which the engine records a container that it has killed, or has lost sight of.
const (
	statusKilled = 137
	statusLost   = 255
)

// Alive implements driver.Driver.
func (d *Driver) Alive(ctx context.Context, instance string) (bool, error) {
	return d.running(ctx, d.name(instance))
}

func (d *Driver) running(ctx context.Context, name string) (bool, error) {
	state, err := d.state(ctx, name)
	return state != nil && state.Running, err
}

// state returns nil for a container that doesn't exist.
func (d *Driver) state(ctx context.Context, name string) (*container.State, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	found, err := d.engine.ContainerInspect(ctx, name, client.ContainerInspectOptions{})
	return found.Container.State, d.explain("asking about its container", unlessMissing(err))
}

// WhyEnded implements driver.Explainer.
func (d *Driver) WhyEnded(ctx context.Context, instance string) string {
	return d.whyEnded(ctx, d.name(instance))
}

// whyEnded returns "" unless the container is known to have ended.
func (d *Driver) whyEnded(ctx context.Context, name string) string {
	const ended = "its container ended unexpectedly"
	switch state, err := d.state(ctx, name); {
	case err != nil || state != nil && state.Running:
		return ""
	case state == nil:
		return ended + ": it was removed from the Docker engine"
	case state.ExitCode == statusKilled && state.OOMKilled:
		return ended + ": it was killed, and had run out of memory; give it more with resources.memory_mb"
	case state.ExitCode == statusKilled || state.ExitCode == statusLost:
		return ended + ": it was killed, or the Docker engine was restarted without live-restore"
	default:
		return fmt.Sprintf("%s, with status %d%s", ended, state.ExitCode, d.lastWords(ctx, name))
	}
}

// lastWords returns what a container's guest has printed, as the end of a sentence.
func (d *Driver) lastWords(ctx context.Context, name string) string {
	log, err := d.engine.ContainerLogs(ctx, name, client.ContainerLogsOptions{ShowStderr: true})
	if err != nil {
		return ""
	}
	defer log.Close()
	var printed strings.Builder
	_, _ = stdcopy.StdCopy(&printed, &printed, io.LimitReader(log, 64<<10)) // which may end within a line
	return strings.TrimSuffix(fmt.Sprintf(": %.500s", strings.Join(strings.Fields(printed.String()), " ")), ": ")
}

// Destroy implements driver.Driver.
func (d *Driver) Destroy(ctx context.Context, instance string) error {
	return d.remove(ctx, d.name(instance))
}

// remove kills a container, and erases it with the nameless volumes that its image asked for.
func (d *Driver) remove(ctx context.Context, name string) error {
	for retry := (backoff.Backoff{}); ; {
		_, err := d.engine.ContainerRemove(ctx, name, client.ContainerRemoveOptions{Force: true, RemoveVolumes: true})
		// A conflict is somebody else's removal, which isn't evidence until it has finished.
		if !errdefs.IsConflict(err) || !retry.Wait(ctx) {
			return d.explain("removing its container", unlessMissing(err))
		}
	}
}

// Instances implements driver.Driver.
func (d *Driver) Instances(ctx context.Context) (ids []string, err error) {
	all, err := d.containers(ctx, d.having(roleInstance))
	for _, c := range all {
		ids = append(ids, c.Labels[LabelInstance])
	}
	return ids, err
}

func (d *Driver) containers(ctx context.Context, filters client.Filters) ([]container.Summary, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	list, err := d.engine.ContainerList(ctx, client.ContainerListOptions{All: true, Filters: filters})
	return list.Items, d.explain("listing containers", err)
}

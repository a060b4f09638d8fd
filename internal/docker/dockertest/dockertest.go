// Package dockertest gives tests a real Docker engine: the lab's, or one more of their own within the lab.
package dockertest

import (
	"context"
	"os"
	"testing"

	"github.com/moby/moby/client"

	"github.com/sandlot/sandlot/internal/docker"
	"github.com/sandlot/sandlot/internal/docker/engine"
	"github.com/sandlot/sandlot/internal/testenv"
)

// Engine is one that a test may use.
type Engine struct {
	*client.Client
	Settings engine.Settings
}

// Image is the lab's, which its engine has.
func Image() string { return os.Getenv("LAB_IMAGE") }

// Lab returns the engine of `scripts/lab/lab run --docker`, and never anybody's own. Without it the
// test is skipped, or fails in a run of CI that is meant for this driver.
func Lab(t testing.TB) Engine {
	t.Helper()
	host := os.Getenv("DOCKER_HOST")
	if os.Getenv("LAB") == "" || host == "" {
		const why = "it needs the engine of `scripts/lab/lab run --docker`"
		if os.Getenv("SANDLOT_TEST_DRIVER") == docker.Name {
			testenv.Missing(t, why)
		}
		t.Skip(why)
	}
	return connect(t, engine.Settings{Host: host})
}

func connect(t testing.TB, s engine.Settings) Engine {
	t.Helper()
	endpoint, err := engine.Find(s)
	must(t, err)
	c, err := endpoint.Client()
	must(t, err)
	t.Cleanup(func() { c.Close() })
	return Engine{c, s}
}

// Of selects what an installation has, with these labels too.
func Of(installation string, labels ...string) client.Filters {
	return client.Filters{}.Add("label", append(labels, docker.LabelInstallation+"="+installation)...)
}

// Erase removes all that an installation has.
func (e Engine) Erase(t testing.TB, installation string) {
	t.Helper()
	ctx := context.Background()
	containers, err := e.ContainerList(ctx, client.ContainerListOptions{All: true, Filters: Of(installation)})
	must(t, err)
	for _, c := range containers.Items {
		_, err := e.ContainerRemove(ctx, c.ID, client.ContainerRemoveOptions{Force: true})
		must(t, err)
	}
	volumes, err := e.VolumeList(ctx, client.VolumeListOptions{Filters: Of(installation)})
	must(t, err)
	for _, v := range volumes.Items {
		_, err := e.VolumeRemove(ctx, v.Name, client.VolumeRemoveOptions{})
		must(t, err)
	}
	images, err := e.ImageList(ctx, client.ImageListOptions{Filters: Of(installation)})
	must(t, err)
	for _, image := range images.Items {
		_, err := e.ImageRemove(ctx, image.ID, client.ImageRemoveOptions{Force: true})
		must(t, err)
	}
}

var must = testenv.Must

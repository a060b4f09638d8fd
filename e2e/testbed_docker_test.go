package e2e

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"testing"

	"github.com/moby/moby/api/types/container"
	moby "github.com/moby/moby/client"

	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/internal/docker"
	"github.com/sandlot/sandlot/internal/docker/dockertest"
	"github.com/sandlot/sandlot/internal/tenant/tenanttest"
)

var _ = addTestbed(testbed{
	name: docker.Name, image: dockertest.Image(),
	settings: func(t *testing.T) string {
		return fmt.Sprintf("[docker]\nhost = %q\nimage = %q\nguest = %q\nregistries = []\n", dockertest.Lab(t).Settings.Host, dockertest.Image(), tenanttest.Program(t))
	},
	capabilities: func(*testing.T) driver.Capabilities { return docker.Declared() },

	instances: func(s *server) (ids []string) {
		for _, c := range s.containers(docker.LabelInstance) {
			ids = append(ids, c.Labels[docker.LabelInstance])
		}
		return ids
	},
	volumes: func(s *server) (ids []string) {
		options := moby.VolumeListOptions{Filters: dockertest.Of(s.installation(), docker.LabelSandbox)}
		for _, v := range value(dockertest.Lab(s.t).VolumeList(context.Background(), options))(s.t).Items {
			ids = append(ids, v.Labels[docker.LabelSandbox])
		}
		return ids
	},
	workspaceDir: func(s *server, sandbox string) string {
		name := fmt.Sprintf("sandlot-%s-%s-workspace", s.installation(), sandbox)
		if found, err := dockertest.Lab(s.t).VolumeInspect(context.Background(), name, moby.VolumeInspectOptions{}); err == nil {
			return found.Volume.Mountpoint
		}
		return filepath.Join(scratch, name)
	},
	guestPID: func(s *server, instance string) int {
		id := s.containers(docker.LabelInstance + "=" + instance)[0].ID
		return value(dockertest.Lab(s.t).ContainerInspect(context.Background(), id, moby.ContainerInspectOptions{}))(s.t).Container.State.Pid
	},
	guestLog: func(s *server, instance string) (text string) {
		for _, c := range s.containers(docker.LabelInstance + "=" + instance) {
			if log, err := dockertest.Lab(s.t).ContainerLogs(context.Background(), c.ID, moby.ContainerLogsOptions{ShowStderr: true}); err == nil {
				printed, _ := io.ReadAll(log) // the container may be on its way out
				text += string(printed)
				log.Close()
			}
		}
		return text
	},
	plantStray: func(s *server) {
		labels := map[string]string{docker.LabelInstallation: s.installation(), docker.LabelRole: "instance", docker.LabelInstance: "stray"}
		value(dockertest.Lab(s.t).ContainerCreate(s.t.Context(), moby.ContainerCreateOptions{
			Name: "sandlot-" + s.installation() + "-stray", Config: &container.Config{Image: dockertest.Image(), Cmd: []string{"true"}, Labels: labels},
		}))(s.t)
	},
	tidy: func(s *server) { dockertest.Lab(s.t).Erase(s.t, s.installation()) },
})

// containers lists the server's that have a label.
func (s *server) containers(label string) []container.Summary {
	options := moby.ContainerListOptions{All: true, Filters: dockertest.Of(s.installation(), label)}
	return value(dockertest.Lab(s.t).ContainerList(context.Background(), options))(s.t).Items
}

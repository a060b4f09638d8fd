package docker

import (
	"cmp"
	"context"
	"errors"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/moby/moby/client"

	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/internal/tenant"
	"github.com/sandlot/sandlot/internal/wire"
)

// usualPath is what the engine gives an image that sets no PATH.
const usualPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

type imageProgram struct{ image, program string }

// HasProgram implements driver.Surveyor. It looks into a container that is never started.
func (d *Driver) HasProgram(ctx context.Context, name, program string) (has bool, err error) {
	image, presence, err := d.findImage(ctx, cmp.Or(name, d.opts.Image))
	if err != nil || presence != driver.ImagePresent {
		return false, cmp.Or(err, errors.ErrUnsupported)
	}
	key := imageProgram{image.ID, program}
	if _, seen := d.programs.Load(key); seen {
		return true, nil
	}
	folders := "/"
	if !path.IsAbs(program) {
		folders = usualPath
		if image.Config != nil {
			for _, variable := range image.Config.Env {
				if value, ok := strings.CutPrefix(variable, "PATH="); ok {
					folders = value
				}
			}
		}
	}
	box := d.errandBox(image.ID, tenant.Orders{})
	box.HostConfig.Mounts = nil
	err = d.errand(ctx, box, d.create, func() error {
		for folder := range strings.SplitSeq(folders, ":") {
			if has, err = d.isProgram(ctx, box.Name, path.Join("/", folder, program)); has || err != nil {
				break
			}
		}
		return err
	})
	if has {
		d.programs.Store(key, true)
	}
	return has, err
}

func (d *Driver) isProgram(ctx context.Context, container, file string) (bool, error) {
	found, err := d.engine.ContainerStatPath(ctx, container, client.ContainerStatPathOptions{Path: file})
	if target := found.Stat.LinkTarget; err == nil && target != "" { // which the engine has followed to its end
		found, err = d.engine.ContainerStatPath(ctx, container, client.ContainerStatPathOptions{Path: target})
	}
	mode := found.Stat.Mode
	return err == nil && mode.IsRegular() && mode&0o111 != 0, d.explain("looking into the image", unlessMissing(err))
}

// freeSpace is the latest measure of the engine's disk.
type freeSpace struct {
	mu    sync.Mutex
	bytes int64
	taken time.Time
}

// FreeSpace implements driver.Surveyor. It takes a container to tell, so an answer serves for a minute.
func (d *Driver) FreeSpace(ctx context.Context) (int64, error) {
	d.free.mu.Lock()
	defer d.free.mu.Unlock()
	if time.Since(d.free.taken) > time.Minute {
		if err := d.ask(ctx, wire.OpFreeSpace, &d.free.bytes); err != nil {
			return 0, err
		}
		d.free.taken = time.Now()
	}
	return d.free.bytes, nil
}

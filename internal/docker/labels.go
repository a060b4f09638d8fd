package docker

import (
	"strings"

	"github.com/moby/moby/client"
)

// The labels of containers, volumes and images.
const (
	LabelInstallation = "sandlot.installation"
	LabelRole         = "sandlot.role"
	LabelSandbox      = "sandlot.sandbox"
	LabelInstance     = "sandlot.instance"
	labelTopLayer     = "sandlot.top-layer" // the folder that an image's highest layer came from
)

// role is what something is for.
type role string

const (
	roleInstance  role = "instance"  // a container
	roleErrand    role = "errand"    // a container that lasts for one call
	roleWorkspace role = "workspace" // a volume
	roleHome      role = "home"      // a volume
	roleGuest     role = "guest"     // a volume
	roleRoot      role = "root"      // an image
)

// name returns that of a container or a volume.
func (d *Driver) name(parts ...string) string {
	return "sandlot-" + d.opts.Installation + "-" + strings.Join(parts, "-")
}

// labels takes more as names and values in turn.
func (d *Driver) labels(r role, more ...string) map[string]string {
	labels := map[string]string{LabelInstallation: d.opts.Installation, LabelRole: string(r)}
	for i := 0; i < len(more); i += 2 {
		labels[more[i]] = more[i+1]
	}
	return labels
}

// own selects what the installation has with some labels, each a NAME or a NAME=VALUE.
func (d *Driver) own(labels ...string) client.Filters {
	return client.Filters{}.Add("label", append(labels, LabelInstallation+"="+d.opts.Installation)...)
}

// having is own for one role.
func (d *Driver) having(r role, labels ...string) client.Filters {
	return d.own(append(labels, LabelRole+"="+string(r))...)
}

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

// having selects what was made with such labels.
func (d *Driver) having(r role, more ...string) client.Filters {
	filters := client.Filters{}
	for name, value := range d.labels(r, more...) {
		filters.Add("label", name+"="+value)
	}
	return filters
}

package kube

import (
	"cmp"
	"slices"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/image/oci"
)

func (d *Driver) imageOf(p plan) string { return cmp.Or(p.Image, d.opts.Image) }

func checkImage(name string) (err error) {
	switch name {
	case "":
	case "host":
		err = api.Errorf(api.CodeUnsupported, "the image host isn't available here: a Pod can't have the server's programs; name an image in a registry, or none")
	default:
		_, err = oci.ParseReference(name)
	}
	return err
}

// pullPolicy keeps a sandbox's owner from having a node connect to a host of their choosing. An
// image from any other registry than the settings' must be on the node already.
func (d *Driver) pullPolicy(image string) string {
	name, err := oci.ParseReference(image)
	listed := slices.ContainsFunc(d.opts.Registries, func(host string) bool { return host == "*" || oci.CanonicalRegistry(host) == name.Registry })
	if image == d.opts.Image || image == d.opts.GuestImage || err == nil && listed && d.opts.AutoPull {
		return d.opts.ImagePullPolicy
	}
	return "Never"
}

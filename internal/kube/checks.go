package kube

import (
	"context"
	"fmt"
	"path"
	"strings"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/kube/cluster"
)

// oldestMinor is the first version whose kubelet gives every deleted Pod a final phase.
const oldestMinor = 27

func (d *Driver) checkVersion(ctx context.Context) (string, error) {
	version, err := d.cluster.Version(ctx)
	var minor int
	if _, unknown := fmt.Sscanf(version, "v1.%d", &minor); unknown == nil && minor < oldestMinor {
		err = fmt.Errorf("this cluster has Kubernetes %s, which doesn't confirm the end of every Pod; upgrade it to 1.%d or later", version, oldestMinor)
	}
	return version, err
}

// right is some verbs on a kind of object.
type right struct {
	kind               cluster.Kind
	subresource, verbs string
}

// rights lists all that the driver does in its namespace. The Helm chart's Role has the same.
func (d *Driver) rights() []right {
	rights := []right{
		{cluster.Pods, "", "create delete get list patch watch"},
		{cluster.Claims, "", "create delete get list watch"},
		{cluster.Policies, "", "create delete patch"},
		{cluster.Events, "", "list"},
		{cluster.Namespaces, "", "get"},
	}
	if d.streams() {
		rights = append(rights, right{cluster.Pods, "attach", "create get"})
	}
	return rights
}

func (d *Driver) checkRights(ctx context.Context) error {
	var missing []string
	for _, r := range d.rights() {
		for verb := range strings.FieldsSeq(r.verbs) {
			allowed, err := d.cluster.Allowed(ctx, verb, r.kind, r.subresource)
			if err != nil {
				return err
			}
			if !allowed {
				missing = append(missing, verb+" "+path.Join(r.kind.Resource, r.subresource))
			}
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("in the namespace %s, Sandlot may not %s; bind it to a Role that allows this", d.cluster.Namespace, strings.Join(missing, ", "))
	}
	return nil
}

// checkAdmission finds settings that the cluster refuses. A quota that is used up isn't one.
func (d *Driver) checkAdmission(ctx context.Context) error {
	spec := d.trial()
	for _, err := range []error{
		d.cluster.Rehearse(ctx, cluster.Pods, d.podManifest(plan{Spec: spec})),
		d.cluster.Rehearse(ctx, cluster.Claims, d.claimManifest(spec)),
	} {
		if err != nil && api.CodeOf(err) != api.CodeExhausted {
			return fmt.Errorf("%w; check the settings under [kubernetes], and sandbox.allow_root, against the namespace %s", err, d.cluster.Namespace)
		}
	}
	return nil
}

package kube

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// Site is the same for drivers that see the same Pods, by whichever address they reach the cluster.
func (d *Driver) Site() string { return d.site }

// checkSite refuses another namespace than the one with the volumes, as after a switch of kubectl's
// context. There every sandbox would seem to have ended, and would start again without its files.
func (d *Driver) checkSite(ctx context.Context) error {
	uid, err := d.cluster.NamespaceUID(ctx)
	if err != nil {
		return err
	}
	d.site = fmt.Sprintf("the namespace %s (%s)", d.cluster.Namespace, uid)
	if pinned := d.opts.NamespaceUID; pinned == uid {
		return nil
	} else if pinned != "" {
		return fmt.Errorf("kubernetes.namespace_uid is %s, but %s leads to %s; check kubernetes.kubeconfig, context and namespace", pinned, d.cluster.Server.Host, d.site)
	}
	last, err := os.ReadFile(d.opts.SiteFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil && string(last) != d.site {
		err = fmt.Errorf("this installation's volumes are in %s, but %s leads to %s; check kubernetes.kubeconfig, context and namespace, "+
			"or set kubernetes.namespace_uid = %q to go on with only the volumes that are here", last, d.cluster.Server.Host, d.site, uid)
	}
	return err
}

// recordSite comes before the first volume. Until then a wrong choice costs nothing.
func (d *Driver) recordSite() error {
	d.recording.Lock()
	defer d.recording.Unlock()
	if last, _ := os.ReadFile(d.opts.SiteFile); string(last) == d.site {
		return nil
	}
	draft := d.opts.SiteFile + ".new"
	if err := os.WriteFile(draft, []byte(d.site), 0o600); err != nil {
		return err
	}
	return os.Rename(draft, d.opts.SiteFile)
}

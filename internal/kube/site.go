package kube

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
)

// siteKey is the blob that says where the installation's volumes are. It isn't in the data folder,
// which a replica gets anew.
const siteKey = "kubernetes/namespace"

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
	record, err := d.opts.Blobs.Open(ctx, siteKey)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer record.Close()
	last, err := io.ReadAll(record)
	if err == nil && string(last) != d.site {
		err = fmt.Errorf("this installation's volumes are in %s, but %s leads to %s; check kubernetes.kubeconfig, context and namespace, "+
			"or set kubernetes.namespace_uid = %q to go on with only the volumes that are here", last, d.cluster.Server.Host, d.site, uid)
	}
	return err
}

// recordSite comes before the first volume. Until then a wrong choice costs nothing.
func (d *Driver) recordSite(ctx context.Context) error {
	if d.siteRecorded.Load() {
		return nil
	}
	if err := d.opts.Blobs.Write(ctx, siteKey, strings.NewReader(d.site)); err != nil {
		return err
	}
	d.siteRecorded.Store(true)
	return nil
}

package server

import (
	"context"
	"fmt"
	"slices"

	"github.com/sandlot/sandlot/internal/docker"
	"github.com/sandlot/sandlot/internal/kube"
	"github.com/sandlot/sandlot/internal/store"
)

// blobSiteKey names the engine or the namespace that replicas last used.
const blobSiteKey = ".site"

// sited is a driver that keeps its instances and volumes in one of several possible places.
type sited interface {
	Site() string
	Volumes(ctx context.Context) ([]string, error)
}

// checkSite keeps a replica with a new data folder from another site than the installation's, where
// every sandbox would seem to have ended, and would start again without its files. The drivers
// remember theirs only in the data folder, and no other replica may be running to compare with.
func checkSite(ctx context.Context, env driverEnv, d sited) error {
	if env.config.Driver == kube.Name && env.config.Kubernetes.NamespaceUID != "" { // the operator has chosen
		return nil
	}
	// After an error nothing is known. claimBlobs has refused a new folder whose store can't be reached.
	last, _ := env.blobs.Get(ctx, blobSiteKey, nil)
	if len(last) == 0 || string(last) == d.Site() {
		return nil
	}
	// A site that has the volumes is the same one, under a new name.
	if volumes, err := d.Volumes(ctx); err != nil || len(volumes) > 0 {
		return err
	}
	sandboxes, err := env.db.ProvisionedSandboxes(ctx)
	if slices.ContainsFunc(sandboxes, func(sb store.Sandbox) bool { return sb.Settings.Driver == env.config.Driver }) {
		return fmt.Errorf("this installation's volumes are in %.200s, and the settings lead to %s; correct them under [%s], "+
			"or delete %s from the blob store to go on without the volumes", last, d.Site(), env.config.Driver, blobSiteKey)
	}
	return err
}

// recordSite comes after a replica has been admitted.
func recordSite(ctx context.Context, env driverEnv, d sited) {
	if err := env.blobs.Put(ctx, blobSiteKey, []byte(d.Site())); err != nil {
		env.log.Warn("the blob store couldn't record where the volumes are", "error", err)
	}
}

var _ = []sited{(*docker.Driver)(nil), (*kube.Driver)(nil)}

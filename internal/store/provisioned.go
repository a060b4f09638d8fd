package store

import "context"

// ProvisionedSandboxes returns those that have had files of their own and may still, in the trash too.
func (r Reader) ProvisionedSandboxes(ctx context.Context) ([]Sandbox, error) {
	return all(ctx, r, sandboxFields, selectSandboxes+` WHERE provisioned AND (deleted_at = 0 OR in_trash) ORDER BY id`)
}

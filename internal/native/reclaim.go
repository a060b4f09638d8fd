package native

import "context"

// Reclaim implements driver.Reclaimer.
func (d *Driver) Reclaim(ctx context.Context, instance string) error {
	return d.group(instance).Reclaim(ctx)
}

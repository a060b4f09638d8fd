package driver

import "context"

// Reclaimer is a Driver that can take memory back from a paused workload.
type Reclaimer interface {
	// Reclaim frees what the workload can do without, or get back unharmed when it runs again. It
	// may overlap with any other call, and ends soon after ctx does.
	Reclaim(ctx context.Context, instance string) error
}

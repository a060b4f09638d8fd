package sandbox

import (
	"context"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/internal/store"
)

// reclaimAfter spares a sandbox that is paused only for a moment the cost of a cold cache.
const reclaimAfter = 2 * time.Second

// reclaimSoon gives a paused sandbox's memory back to the host, unless it is called off first.
func (m *machine) reclaimSoon(ctx context.Context, sb store.Sandbox) (callOff func()) {
	reclaimer, able := m.opts.Driver.(driver.Reclaimer)
	if !able || sb.State != api.StatePaused {
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	timer := time.AfterFunc(reclaimAfter, func() {
		if err := reclaimer.Reclaim(ctx, sb.Instance); err != nil {
			m.opts.Log.Warn("a paused sandbox keeps its memory", "sandbox", sb.ID, "error", err)
		}
	})
	return func() {
		timer.Stop()
		cancel()
	}
}

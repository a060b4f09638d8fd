package sandbox

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/link"
	"github.com/sandlot/sandlot/internal/store"
	"github.com/sandlot/sandlot/internal/wire"
)

const (
	// usageWait is how long a guest may hold up an answer. Its reading goes on, for later callers.
	usageWait = time.Second
	// usageLife is how long a reading serves once it has arrived.
	usageLife = 250 * time.Millisecond
)

// reading is one request to a guest for its usage, which all who ask meanwhile share.
type reading struct {
	link     *link.Link
	began    time.Time
	previous api.Usage // stands in while this one is late

	done  chan struct{} // closed once the fields below are set
	usage api.Usage
	ended time.Time
}

// viewsWithUsage shows records with their usage.
func (s *Service) viewsWithUsage(ctx context.Context, records ...store.Sandbox) []api.Sandbox {
	views := make([]api.Sandbox, len(records))
	for i, usage := range s.usage(ctx, records) {
		if records[i].State == api.StatePaused {
			usage.CPUPercent = 0 // the guest's window may reach back beyond the pause
		}
		views[i] = s.show(ctx, records[i])
		views[i].Usage = &usage
	}
	return views
}

// usageHere asks all of this server's guests among the records at once, wakes none, and takes at most usageWait.
func (s *Service) usageHere(ctx context.Context, records []store.Sandbox) []api.Usage {
	waiting, cancel := context.WithTimeout(ctx, usageWait)
	defer cancel()
	readings := make([]*reading, len(records))
	for i, sb := range records {
		readings[i] = s.read(sb)
	}
	usage := make([]api.Usage, len(records))
	for i, sb := range records {
		usage[i] = api.Usage{DiskMB: mebibytes(sb.DiskBytes), Stale: sb.Instance != ""}
		if r := readings[i]; r != nil {
			usage[i] = r.await(waiting)
		}
	}
	return usage
}

// read returns the current reading of a sandbox, and begins one if need be. It returns nil if
// there is no guest to ask.
func (s *Service) read(sb store.Sandbox) *reading {
	l := s.ownLink(sb.ID, sb.Instance)
	s.mu.Lock()
	defer s.mu.Unlock()
	m := s.machines[sb.ID]
	if l == nil || m == nil || s.ctx.Err() != nil {
		return nil
	}
	next := &reading{link: l, began: time.Now(), previous: api.Usage{DiskMB: mebibytes(sb.DiskBytes)}, done: make(chan struct{})}
	if last := m.reading; last != nil && last.link == l {
		if !last.arrived() || time.Since(last.ended) < usageLife {
			return last
		}
		next.previous = last.usage
	}
	next.previous.Stale = true
	m.reading = next
	s.working.Go(func() { s.take(next, sb) })
	return next
}

func (s *Service) take(r *reading, sb store.Sandbox) {
	var load wire.Load
	loaded := make(chan error)
	go func() { loaded <- r.link.Call(s.ctx, wire.OpLoad, wire.None{}, &load) }()
	disk, err := s.measureDisk(s.ctx, r.link, sb, false)

	r.usage = r.previous
	if errors.Join(err, <-loaded) == nil {
		cores := min(max(load.Cores, 0), api.MaxCPUs)
		r.usage = api.Usage{MemoryMB: mebibytes(load.MemoryBytes), CPUPercent: math.Round(cores*1000) / 10, DiskMB: mebibytes(disk)}
	}
	r.ended = time.Now()
	close(r.done)
}

func (r *reading) arrived() bool {
	select {
	case <-r.done:
		return true
	default:
		return false
	}
}

func (r *reading) await(ctx context.Context) api.Usage {
	select {
	case <-r.done:
	case <-ctx.Done():
	case <-time.After(usageWait - time.Since(r.began)):
	}
	if r.arrived() {
		return r.usage
	}
	return r.previous
}

// measureDisk returns the size of a volume, and stores it for when the sandbox is off.
func (s *Service) measureDisk(ctx context.Context, l *link.Link, sb store.Sandbox, fresh bool) (int64, error) {
	var disk wire.DiskUsage
	err := l.Call(ctx, wire.OpDisk, wire.Disk{Folders: volumeFolders(sb), Fresh: fresh}, &disk)
	if err != nil || disk.Bytes < 0 || mebibytes(disk.Bytes) == mebibytes(sb.DiskBytes) {
		return sb.DiskBytes, err
	}
	_, _, err = s.change(ctx, sb.ID, func(_ context.Context, _ *store.Tx, now *store.Sandbox) error {
		if now.Instance == sb.Instance {
			now.DiskBytes = disk.Bytes
		}
		return nil
	})
	return disk.Bytes, err
}

// measureLast counts a volume that will outlast its instance, which is about to end.
func (s *Service) measureLast(ctx context.Context, session Session) {
	if sb := session.Sandbox; !sb.Intent.Deletes() && !sb.Settings.Lifecycle.Ephemeral {
		ctx, cancel := context.WithTimeout(ctx, usageWait)
		defer cancel()
		_, _ = s.measureDisk(ctx, session.Link, sb, true) // or else the figure before stands
	}
}

// mebibytes rounds to a tenth.
func mebibytes(bytes int64) float64 { return math.Round(float64(max(bytes, 0))/(1<<20)*10) / 10 }

package rental

import (
	"context"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/wire"
)

const (
	sampleInterval = 5 * time.Second
	maxSamples     = int(time.Hour / sampleInterval)
)

// Sample is what a sandbox used at one second.
type Sample struct {
	At                     time.Time
	Cores                  float64
	MemoryBytes, DiskBytes int64
}

// CPUCount is the sandbox's processors, in the whole numbers that E2B has.
func (sb Sandbox) CPUCount() int { return int(math.Ceil(sb.Resources.CPUs)) }

// CPUPercent is the share of all of those that it used, to two decimals.
func (s Sample) CPUPercent(sb Sandbox) float64 {
	return min(100, math.Round(s.Cores/float64(sb.CPUCount())*1e4)/100)
}

// samples keeps the latest of each sandbox in memory, in order.
type samples struct {
	mu sync.Mutex
	of map[string][]Sample
}

// add drops a sample unless it is of a later second than the last.
func (h *samples) add(id string, s Sample) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.of == nil {
		h.of = map[string][]Sample{}
	}
	if kept := h.of[id]; len(kept) == 0 || s.At.After(kept[len(kept)-1].At) {
		h.of[id] = append(kept[max(0, len(kept)+1-maxSamples):], s)
	}
}

func (h *samples) between(id string, start, end time.Time) []Sample {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(h.of[id]), func(s Sample) bool { return s.At.Before(start) || !end.IsZero() && s.At.After(end) })
}

func (h *samples) forget(id string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.of, id)
}

func thisSecond() time.Time { return time.Now().UTC().Truncate(time.Second) }

// Metrics returns a sandbox's samples from start to end, either of which may be zero. It takes a new one first.
func (s *Service) Metrics(ctx context.Context, id string, start, end time.Time) (Sandbox, []Sample, error) {
	sb, err := s.Get(ctx, id)
	if at := thisSecond(); err == nil && sb.State == api.StateRunning {
		var view api.Sandbox
		if view, err = s.sandboxes.Get(ctx, id); err == nil && !view.Usage.Stale {
			const mebibyte = 1 << 20
			s.samples.add(id, Sample{at, view.Usage.CPUPercent / 100, int64(view.Usage.MemoryMB * mebibyte), int64(view.Usage.DiskMB * mebibyte)})
		}
	}
	if err != nil {
		return sb, nil, err
	}
	return sb, s.samples.between(id, start, end), nil
}

// keepSampling samples every running rental, until ctx ends.
func (s *Service) keepSampling(ctx context.Context) {
	for ticks := time.Tick(sampleInterval); ; {
		moved := s.moved.Next()
		running, _ := s.db.RentalEnds(ctx) // a failure costs one round
		var round sync.WaitGroup
		for _, r := range running {
			round.Go(func() { s.sample(ctx, r.Sandbox) })
		}
		round.Wait()
		if len(running) == 0 {
			select {
			case <-moved:
			case <-ctx.Done():
			}
		}
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
	}
}

// sample takes the volume's size as it was last measured, since measuring may mean walking it.
func (s *Service) sample(ctx context.Context, id string) {
	ctx, cancel := context.WithTimeout(ctx, sampleInterval/2)
	defer cancel()
	at := thisSecond()
	record, err := s.db.Sandbox(ctx, id)
	if err != nil || record.State != api.StateRunning || !s.sandboxes.Holds(ctx, id) {
		return
	}
	var load wire.Load
	if session, err := s.sandboxes.Reach(ctx, id, record.Instance); err == nil && session.Link.Call(ctx, wire.OpLoad, wire.None{}, &load) == nil {
		s.samples.add(id, Sample{at, min(max(load.Cores, 0), api.MaxCPUs), max(load.MemoryBytes, 0), record.DiskBytes})
	}
}

package layer

import (
	"io"
	"sync"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/image/oci"
	"github.com/sandlot/sandlot/internal/platform"
)

// surveyEvery is how many bytes may be written between two looks at the free space.
const surveyEvery = 16 << 20

// meter holds writes to the limits.
type meter struct {
	store *Store
	what  string

	mu             sync.Mutex
	used, surveyAt int64
}

func (s *Store) newMeter(what string) *meter { return &meter{store: s, what: what} }

// charge admits n more bytes, before they are written.
func (m *meter) charge(n int64) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	limits := m.store.limits
	if n > limits.MaxBytes-m.used {
		return errTooLarge(m.what, limits.MaxBytes)
	}
	if m.used += n; m.used < m.surveyAt {
		return nil
	}
	m.surveyAt = m.used + surveyEvery
	if disk, err := platform.DiskSpace(m.store.dir); err == nil && disk.Free-n < limits.MinFreeBytes {
		return errNoSpace()
	}
	return nil
}

type meteredWriter struct {
	w     io.Writer
	meter *meter
}

func (w meteredWriter) Write(p []byte) (int, error) {
	if err := w.meter.charge(int64(len(p))); err != nil {
		return 0, err
	}
	return w.w.Write(p)
}

// Measure returns the size of an image with these layers, and refuses one that is too large.
func (s *Store) Measure(ids []oci.Digest) (total int64, err error) {
	for _, id := range distinct(ids) {
		size, err := s.Size(id)
		if err != nil {
			return 0, err
		}
		total += size
	}
	if total > s.limits.MaxBytes {
		return 0, errTooLarge("an image", s.limits.MaxBytes)
	}
	return total, nil
}

func errTooLarge(what string, most int64) error {
	return api.Errorf(api.CodeTooLarge, "%s may take at most %d MiB when unpacked; the operator can raise max_size_mb under [images]", what, most>>20)
}

func errNoSpace() error {
	return api.Errorf(api.CodeNoSpace, "the server's disk has no room for it; remove images, or run sandlot gc")
}

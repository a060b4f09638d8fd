// Package backup writes a whole installation to one stream while it runs, restores that, and copies
// an installation's records and blobs to other stores.
//
// The records are those of one moment, and all that they name is kept from deletion until it has
// been written. So a restored server finds what it would after a loss of power at that moment.
package backup

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/sandlot/sandlot/internal/store"
)

// format changes whenever an older Sandlot couldn't restore all of a backup.
const format = 1

// The entries, in their order. Those that end in a slash are followed by a name.
const (
	entryManifest   = "manifest.json"
	entryKey        = "secrets.key"
	entryRecords    = "records/"
	entryBlob       = "blobs/"
	entryLayer      = "layers/"
	entryCheckpoint = "checkpoints/"
	entryVolume     = "volumes/"
	entrySummary    = "summary.json"
)

// keyPlace is what a manifest's KeyCheck is sealed for.
const keyPlace = "backup"

// Manifest is what a backup says of itself before anything else.
type Manifest struct {
	Format       int       `json:"format"`
	Schema       int64     `json:"schema"`
	Sandlot      string    `json:"sandlot"` // the version that wrote it
	TakenAt      time.Time `json:"taken_at"`
	Installation string    `json:"installation"`
	Driver       string    `json:"driver"`
	HasVolumes   bool      `json:"has_volumes"`
	HasKey       bool      `json:"has_key"`
	KeyCheck     string    `json:"key_check"` // sealed text, which only the installation's key opens
}

// Summary is what a backup holds.
type Summary struct {
	Records     int64 `json:"records"`
	Blobs       int64 `json:"blobs"`
	Layers      int64 `json:"layers"`
	Checkpoints int64 `json:"checkpoints"` // apart from those that are blobs
	Volumes     int64 `json:"volumes"`
	// Missing names each thing that the records have and the backup couldn't get, and says why.
	Missing []string `json:"missing,omitempty"`
}

// Report describes a backup.
type Report struct {
	Manifest
	Summary
}

// Archive is a backup that is being read.
type Archive struct {
	Manifest
	// Key is the content of the installation's key file, if the backup has it.
	Key []byte
	r   *reader
}

// Open reads the start of a backup, and refuses one that this Sandlot can't restore.
func Open(in io.Reader) (*Archive, error) {
	a := &Archive{r: newReader(in)}
	err := a.r.next()
	if err != nil && !errors.Is(err, ErrDamaged) {
		return nil, err
	}
	// Not err: a later format may have other checksums, and must still be recognised.
	if json.Unmarshal(a.r.piece.Bytes(), &a.Manifest) != nil || a.Format < 1 || a.Schema < 1 {
		return nil, errors.New("this isn't a Sandlot backup, or its start is damaged")
	}
	if a.Format > format || a.Schema > store.SchemaVersion() {
		return nil, fmt.Errorf("the backup is from a later Sandlot, %.40s (format %d, schema %d), and this one knows format %d and schema %d; use that version or a later one",
			a.Sandlot, a.Format, a.Schema, format, store.SchemaVersion())
	}
	if err == nil && a.HasKey {
		if err = a.expect(entryKey); err == nil {
			a.Key, err = io.ReadAll(io.LimitReader(a.r, pieceSize))
		}
	}
	return a, err
}

func (a *Archive) expect(name string) error {
	if err := a.r.next(); err != nil || a.r.name == name {
		return err
	}
	return damaged("it has %.200q in place of %s", a.r.name, name)
}

// each passes on the kind and the name of each remaining entry, whose content is then in a.r.
func (a *Archive) each(take func(kind, name string) error) (report Report, _ error) {
	for report.Manifest = a.Manifest; ; {
		if err := a.r.next(); err != nil {
			return report, err
		}
		if a.r.name == entrySummary {
			return report, cmp.Or(json.NewDecoder(a.r).Decode(&report.Summary), a.r.finish())
		}
		kind, name, _ := strings.Cut(a.r.name, "/")
		if err := take(kind+"/", name); err != nil {
			return report, cmp.Or(a.r.err, fmt.Errorf("%.200s: %w", a.r.name, err))
		}
	}
}

// Verify reads a backup to its end, and checks every byte.
func Verify(in io.Reader) (Report, error) {
	a, err := Open(in)
	if err != nil {
		return Report{}, err
	}
	return a.each(func(string, string) error { return nil })
}

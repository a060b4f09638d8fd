package bucket

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Unsent is the files that were written, and aren't in the bucket yet. An open one is among them.
type Unsent struct {
	Files   int
	Example string // the name of one
	bytes   int64  // on disk, with what each file costs besides its data
}

// fileOverhead makes many small files count towards the limit too.
const fileOverhead = 8 << 10

// Unsent returns what has yet to reach the bucket.
func (h Home) Unsent() (u Unsent) {
	h.eachUnsent(func(content string) error {
		u.Files, u.Example, u.bytes = u.Files+1, filepath.Base(content), u.bytes+sizeOnDisk(content)+fileOverhead
		return nil
	})
	return u
}

func (h Home) hasUnsent() (found bool) {
	h.eachUnsent(func(string) error {
		found = true
		return fs.SkipAll
	})
	return found
}

// eachUnsent reads rclone's cache, which marks a file as dirty from its first write until its upload.
// That needs no running rclone, and leaves no gap between a close and the upload's being queued.
func (h Home) eachUnsent(visit func(content string) error) {
	records, contents := h.path(cacheDir+"/vfsMeta"), h.path(cacheDir+"/vfs")
	_ = filepath.WalkDir(records, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return nil
		}
		text, err := os.ReadFile(path)
		var record struct{ Dirty bool }
		if errors.Is(err, fs.ErrNotExist) || json.Unmarshal(text, &record) == nil && !record.Dirty {
			return nil
		}
		return visit(contents + strings.TrimPrefix(path, records)) // also if the record is being rewritten
	})
}

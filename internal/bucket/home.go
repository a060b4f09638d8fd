package bucket

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/sandlot/sandlot/api"
)

// Home is the folder of one mount, by which any server finds its keeper. It holds the files that
// are on their way to the bucket, and so lasts longer than an instance if they don't arrive.
type Home string

// What a home holds. No key is among it.
const (
	lockFile    = "lock"    // locked by the keeper for as long as it lives
	failureFile = "failure" // why the last upload failed, or rclone ended
	stalledFile = "stalled" // there if the keeper gave up on the uploads
	cacheDir    = "cache"   // rclone's
)

func (h Home) path(name string) string { return filepath.Join(string(h), name) }

// Order is what a keeper is to do.
type Order struct {
	Remote   Remote
	ReadOnly bool
	Rclone   string        // the program's path
	CacheMB  int64         // bounds the files that wait for their upload
	Patience time.Duration // how long the last uploads may make no progress
}

// Find returns the path of the program that the operator named.
func Find(program string) (string, error) {
	found, err := exec.LookPath(program)
	if err != nil {
		return "", api.Errorf(api.CodeUnsupported, "mounting a bucket needs the program %s, which the server doesn't have; "+
			"install rclone on the server's machine, or set rclone under [mounts] to its path", program)
	}
	return filepath.Abs(found)
}

// Kept reports whether the home has a keeper.
func (h Home) Kept() bool {
	k, _ := h.Keeper()
	if k != nil {
		k.Close()
	}
	return k != nil
}

// Erase halts the keeper and removes the home, with whatever is unsent.
func (h Home) Erase(ctx context.Context) error {
	if err := h.Halt(ctx); err != nil {
		return err
	}
	return os.RemoveAll(string(h))
}

// Failure says why the last upload failed, or why rclone ended. It is empty if all is well.
func (h Home) Failure() string {
	text, _ := os.ReadFile(h.path(failureFile))
	return strings.TrimSpace(string(text))
}

// Stalled reports whether the last keeper gave up on the uploads.
func (h Home) Stalled() bool {
	_, err := os.Stat(h.path(stalledFile))
	return err == nil
}

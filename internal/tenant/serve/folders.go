package serve

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/places"
	"github.com/sandlot/sandlot/internal/tenant"
)

// makeFolders finds the sandbox's folders, and makes those that are missing.
func (b *box) makeFolders() (err error) {
	usual, private := places.Usual(), fs.FileMode(0o755)
	if b.Hosted {
		usual.Home, usual.Run, private = os.Getenv("HOME"), filepath.Join(os.TempDir(), "sandlot-"+b.Instance), 0o700
	}
	b.at = places.Places{Workspace: cmp.Or(b.Workspace, usual.Workspace), Home: cmp.Or(b.Home, usual.Home), Run: cmp.Or(b.Run, usual.Run)}
	if b.Home == tenant.OwnHome {
		b.at.Home = usual.Home
	}
	if b.at.Home == "" {
		return errors.New("the orders name no home folder, and neither does $HOME")
	}
	folders := map[*string]fs.FileMode{&b.at.Run: private}
	if !b.Building {
		folders[&b.at.Workspace], folders[&b.at.Home] = 0o755, 0o755
	}
	for folder, mode := range folders {
		if *folder, err = filepath.Abs(*folder); err == nil {
			err = errors.Join(os.MkdirAll(filepath.Dir(*folder), 0o755), os.MkdirAll(*folder, mode))
		}
		if err != nil {
			return fmt.Errorf("making the sandbox's folders: %w", err)
		}
	}
	if owner, err := ownerOf(b.at.Run); b.Hosted && (err != nil || owner != os.Getuid()) {
		return fmt.Errorf("the run folder %s is another user's", b.at.Run)
	}
	if b.privileged {
		return os.Chmod(b.at.Run, private) // a new tmpfs is anybody's to write, and this is on root's PATH
	}
	return nil
}

func ownerOf(path string) (int, error) {
	info, err := os.Lstat(path)
	if err != nil {
		return 0, err
	}
	return int(info.Sys().(*syscall.Stat_t).Uid), nil
}

// giveFolders makes a new volume the user's, with what the engine has copied into it from the image.
// The top comes last, so that a start that is cut short leaves the volume new.
func (b *box) giveFolders() error {
	mounts, err := mountPoints()
	if err != nil {
		return err
	}
	for _, folder := range b.Own {
		top, err := filepath.EvalSymlinks(folder)
		if owner, _ := ownerOf(top); err == nil && owner != api.UserID {
			err = giveContents(top, mounts)
			err = cmp.Or(err, os.Lchown(top, api.UserID, api.UserID))
		}
		if err != nil {
			return fmt.Errorf("giving the volume to the user: %w", err)
		}
	}
	return nil
}

func giveContents(dir string, mounts []string) error {
	entries, err := os.ReadDir(dir)
	for i := 0; i < len(entries) && err == nil; i++ {
		if path := filepath.Join(dir, entries[i].Name()); !slices.Contains(mounts, path) {
			if err = os.Lchown(path, api.UserID, api.UserID); err == nil && entries[i].IsDir() {
				err = giveContents(path, mounts)
			}
		}
	}
	return err
}

func mountPoints() (paths []string, _ error) {
	const pathField = 4
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)
	table, err := os.ReadFile("/proc/self/mountinfo")
	for line := range strings.Lines(string(table)) {
		if fields := strings.Split(line, " "); len(fields) > pathField {
			paths = append(paths, unescape.Replace(fields[pathField]))
		}
	}
	return paths, err
}

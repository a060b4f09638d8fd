package serve

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandlot/sandlot/internal/guest/outfit"
)

// maxSettingsSize bounds a file of the image's that is added to. A larger one is left as it is.
const maxSettingsSize = 1 << 20

// outfitImage adds the user to the container's root. One that is read-only does without.
// A build's step gets only the files that its driver can leave out of the layer again.
func (b *box) outfitImage() error {
	for path, standard := range outfit.Accounts() {
		if text, ok := accountsWithUser(path, standard); ok && !b.Building {
			_ = put(path, text, 0o644)
		}
	}
	if _, err := os.Stat(filepath.Dir(outfit.KeepPathFile)); err == nil || !b.Building {
		_ = put(outfit.KeepPathFile, outfit.KeepPathScript, 0o644)
	}
	if b.Sudo && b.AllowRoot {
		return put("/"+outfit.SudoersFile, outfit.Sudoers(), 0o440)
	}
	return nil
}

// nameNetwork points lookups at the guest, and has the host's name found without one.
func nameNetwork() {
	_ = put("/etc/resolv.conf", "nameserver 127.0.0.1\n", 0o644)
	name, _ := os.Hostname()
	if hosts, err := readSettings("/etc/hosts"); err == nil && !strings.Contains(hosts, name) {
		if !strings.Contains(hosts, "localhost") {
			hosts += "\n127.0.0.1 localhost\n::1 localhost"
		}
		_ = put("/etc/hosts", hosts+"\n127.0.1.1 "+name+"\n", 0o644)
	}
}

func accountsWithUser(path, standard string) (string, bool) {
	text, err := readSettings(path)
	if errors.Is(err, fs.ErrNotExist) {
		return standard, true
	}
	return outfit.WithAccount(text, standard), err == nil
}

func readSettings(path string) (string, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if err != nil {
		return "", err
	}
	defer f.Close()
	text, err := io.ReadAll(io.NewSectionReader(f, 0, maxSettingsSize+1)) // which fails on a FIFO
	if len(text) > maxSettingsSize {
		err = unix.EFBIG
	}
	return string(text), err
}

// put writes a file in place, since the engine may have mounted it.
func put(path, text string, mode fs.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|unix.O_NOFOLLOW|unix.O_NONBLOCK, mode)
	if err != nil {
		return err
	}
	_, err = f.WriteString(text)
	return errors.Join(err, f.Close())
}

package boot

import (
	"io"
	"os"

	"golang.org/x/sys/unix"

	"github.com/sandlot/sandlot/internal/guest/outfit"
)

// maxAccountsSize bounds an image's passwd and group files. A larger one is left as it is.
const maxAccountsSize = 1 << 20

// addAccount gives the sandbox's user a line in the image's own account files. files has those of
// an image without any, and layers names the stage's, the highest first.
func (r *rootFS) addAccount(files map[string]string, layers []string) {
	for _, path := range []string{"/etc/passwd", "/etc/group"} {
		for _, layer := range layers {
			kind := r.kindOf("/" + layer + path)
			if kind == unix.S_IFREG {
				if text, ok := r.read("/" + layer + path); ok {
					files[path] = outfit.WithAccount(text, files[path])
				} else {
					delete(files, path)
				}
			}
			if kind != 0 {
				break
			}
		}
	}
}

func (r *rootFS) read(path string) (string, bool) {
	fd, err := unix.Openat2(r.fd, path, &unix.OpenHow{Flags: unix.O_RDONLY | unix.O_CLOEXEC, Resolve: unix.RESOLVE_IN_ROOT | unix.RESOLVE_NO_SYMLINKS})
	if err != nil {
		return "", false
	}
	f := os.NewFile(uintptr(fd), path)
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(f, maxAccountsSize+1))
	return string(text), err == nil && len(text) <= maxAccountsSize
}

package boot

import (
	"fmt"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/sandlot/sandlot/internal/guest/outfit"
)

// seed calls mount, and copies what that covers at target into the new mount, for the user to own.
// It can be repeated.
func (r *rootFS) seed(target string, mount func() error) error {
	image, err := r.confinedTo(target)
	if err != nil {
		return err
	}
	defer image.Close()
	if err := mount(); err != nil {
		return err
	}
	volume, err := r.confinedTo(target)
	if err != nil {
		return err
	}
	defer volume.Close()
	if err := outfit.CopyFolder(image, volume); err != nil {
		return fmt.Errorf("copying the image's %s to the volume: %w", target, err)
	}
	return nil
}

func (r *rootFS) confinedTo(target string) (*os.Root, error) {
	fd, err := r.open(target)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	return os.OpenRoot("/proc/self/fd/" + strconv.Itoa(fd))
}

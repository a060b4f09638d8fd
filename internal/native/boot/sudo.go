package boot

import (
	"golang.org/x/sys/unix"

	"github.com/sandlot/sandlot/internal/guest/outfit"
)

// grantSudo lets the user run anything with the image's sudo, also if that is installed later.
func (r *rootFS) grantSudo() error {
	if err := r.create("/"+outfit.SudoersFile, outfit.Sudoers()); err != nil {
		return err
	}
	return unix.Fchmodat(r.fd, outfit.SudoersFile, 0o440, 0)
}

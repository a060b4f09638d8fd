package blob

import (
	"os"

	"golang.org/x/sys/unix"
)

// beginWriteback sends a file on its way to the disk, so that a later sync has little to wait for.
func beginWriteback(file *os.File) {
	_ = unix.SyncFileRange(int(file.Fd()), 0, 0, unix.SYNC_FILE_RANGE_WRITE)
}

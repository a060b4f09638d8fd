package bucket

import (
	"fmt"
	"os"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"
)

// keeperVariable is set for a keeper's rclone, and so for what that runs.
const keeperVariable = "SANDLOT_BUCKET_KEEPER"

// mountHelpers are the names by which versions of rclone look for the program that mounts for them.
var mountHelpers = []string{"fusermount", "fusermount3"}

func isMountHelper(name string) bool { return slices.Contains(mountHelpers, name) }

// handOverDevice does a mount helper's part: it sends rclone an open FUSE device, on the socket that
// libfuse's convention names. The driver has already made the file system, in the sandbox's own
// namespaces, so nothing is mounted on the host and nothing needs a privilege.
func handOverDevice() error {
	socket, err := strconv.Atoi(os.Getenv("_FUSE_COMMFD"))
	if err != nil {
		return nil // it was asked to unmount, which is the driver's work
	}
	if err := unix.Sendmsg(socket, []byte{0}, unix.UnixRights(fuseFD), nil, 0); err != nil {
		return fmt.Errorf("passing the FUSE device: %w", err)
	}
	return nil
}

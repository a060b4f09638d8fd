package driver

import "context"

// ImageFinder is a Driver with OwnImages that can tell which it has. The server's images come before
// its own, and the server pulls one that it can't get.
type ImageFinder interface {
	// FindImage changes nothing.
	FindImage(ctx context.Context, name string) (ImagePresence, error)
	// PullImage fetches one that is ImagePullable, as Start would.
	PullImage(ctx context.Context, name string) error
}

// ImagePresence says whether a driver could start an image.
type ImagePresence int

// The presences.
const (
	ImageAbsent   ImagePresence = iota
	ImagePullable               // it would try to fetch it
	ImagePresent
)

// Supplies reports whether an image's name is for the driver alone to make sense of.
func Supplies(d Driver, image string) bool {
	_, finds := d.(ImageFinder)
	caps := d.Capabilities()
	return !finds && (caps.OwnImages.OK || image == caps.DefaultImage)
}

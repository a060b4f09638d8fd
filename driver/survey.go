package driver

import "context"

// Surveyor is a Driver that can tell what an instance would find, without starting one. Preflight
// reports what it can't learn from any other driver as unchecked, as it does errors.ErrUnsupported.
type Surveyor interface {
	// HasProgram reports whether an instance of the image would find a program, which is an
	// absolute path or a name on the image's PATH.
	HasProgram(ctx context.Context, image, program string) (bool, error)

	// FreeSpace returns the bytes by which volumes can still grow, taken together.
	FreeSpace(ctx context.Context) (int64, error)
}

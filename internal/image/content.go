package image

import (
	"context"

	"github.com/sandlot/sandlot/internal/store"
)

// Content returns the digest of the image that a sandbox has, or would get if it were added now. It
// is empty for an image that the driver keeps, and for one that is yet to be pulled.
func (s *Service) Content(ctx context.Context, r store.Reader, sb store.Sandbox) (string, error) {
	if !s.layered(sb) {
		return "", nil
	}
	use, err := r.ImageUse(ctx, sb.ID)
	if store.IsNotFound(err) {
		use, err = s.choose(ctx, r, sb)
	}
	return string(use.Digest), err
}

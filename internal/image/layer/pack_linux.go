package layer

import (
	"context"
	"io"

	"github.com/sandlot/sandlot/internal/volume"
)

func pack(ctx context.Context, dir string, w io.Writer) error { return volume.PackLayer(ctx, dir, w) }

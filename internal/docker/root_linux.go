package docker

import (
	"context"
	"io"

	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/internal/volume"
)

var canLoadRoots = driver.Supported()

func packLayer(ctx context.Context, folder string, w io.Writer) error {
	return volume.PackLayer(ctx, folder, w)
}

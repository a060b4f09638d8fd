package standin

import (
	"context"
	"strings"
)

// Freeze holds the box's processes still until thaw is called, which leaves alone any that were stopped before.
func (b *Box) Freeze() (thaw func() error, _ error) {
	const script = `cd /proc; for p in [0-9]*; do [ $p = 1 ] || [ $p = $$ ] || grep -q '^State:.T' $p/status || { kill -STOP $p && echo $p; }; done`
	var frozen strings.Builder
	_, err := b.Run(context.Background(), Command{Args: []string{"sh", "-c", script}, Stdout: &frozen})
	return func() error {
		_, err := b.Run(context.Background(), Command{Args: append([]string{"sh", "-c", `kill -CONT "$@"`, "sh"}, strings.Fields(frozen.String())...)})
		return err
	}, err
}

package docker

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
)

// Site names the engine, which replicas must have in common.
func (d *Driver) Site() string { return "engine " + d.info.ID }

// bindEngine refuses another engine than the last, as after a switch of Docker's context. There
// every sandbox would seem to have ended, and would start again without its files.
func (d *Driver) bindEngine(ctx context.Context) error {
	if d.opts.Record == "" {
		return nil
	}
	text, err := os.ReadFile(d.opts.Record)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	id, host, _ := strings.Cut(strings.TrimSpace(string(text)), " ")
	if id == d.info.ID {
		return nil
	}
	if id != "" {
		// An engine that has the volumes is the same one, under a new id.
		if held, err := d.Volumes(ctx); err != nil {
			return err
		} else if len(held) == 0 {
			return fmt.Errorf("this installation's volumes are in the engine that was at %s, and the one at %v is another; "+
				"set docker.host to the first, or delete %s to go on without them", host, d.endpoint, d.opts.Record)
		}
	}
	return os.WriteFile(d.opts.Record, []byte(d.info.ID+" "+d.endpoint.Host+"\n"), 0o600)
}

package kube

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"runtime"
	"strings"

	"github.com/sandlot/sandlot/internal/tenant"
	"github.com/sandlot/sandlot/internal/tenant/program"
)

const (
	labelArch = "kubernetes.io/arch"

	receiver = "receive-guest"
	// receive takes the guest's path and arguments, and on stdin its size and its bytes.
	receive = `read -r size && head -c "$size" >"$1" && chmod 755 "$1" && exec "$@"`
)

// streams reports whether the server sends each Pod its guest, for lack of an image that has one.
func (d *Driver) streams() bool { return d.opts.GuestImage == "" }

// initContainers bring the guest, which then lays out the volume and the user's account.
func (d *Driver) initContainers(p plan) []object {
	furnish := append([]string{guestProgram}, tenant.Args(tenant.Furnish, guestDir, volumeDir)...)
	var all []object
	if d.streams() {
		c := d.container(p, receiver, d.imageOf(p), append([]string{"/bin/sh", "-c", receive, receiver}, furnish...))
		c["stdin"], c["stdinOnce"] = true, true
		all = []object{c}
	} else {
		all = []object{
			d.container(p, "install-guest", d.opts.GuestImage, append([]string{tenant.ProgramName}, tenant.Args(tenant.Install, guestDir)...)),
			d.container(p, "furnish", d.imageOf(p), furnish),
		}
	}
	for _, c := range all {
		c["volumeMounts"] = []object{{"name": "guest", "mountPath": guestDir}, {"name": "volume", "mountPath": volumeDir}}
	}
	return all
}

// nodeSelector keeps Pods to nodes that can run the guest.
func (d *Driver) nodeSelector() map[string]string {
	selector := map[string]string{"kubernetes.io/os": "linux"}
	if d.streams() {
		selector[labelArch] = runtime.GOARCH
	}
	maps.Copy(selector, d.opts.NodeSelector)
	return selector
}

func (d *Driver) findGuest() (string, error) {
	return program.Find(d.opts.Guest, cmp.Or(d.opts.NodeSelector[labelArch], runtime.GOARCH))
}

func (d *Driver) checkGuest(context.Context) error {
	if !d.streams() {
		return nil
	}
	path, err := d.findGuest()
	if caveat := program.Caveat(path); caveat != "" {
		d.opts.Log.Warn(caveat)
	}
	return err
}

// sendGuest feeds a Pod's receiver, which must be running.
func (d *Driver) sendGuest(ctx context.Context, p pod) error {
	path, err := d.findGuest()
	if err != nil {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return d.cluster.Feed(ctx, p.Name, receiver, io.MultiReader(strings.NewReader(fmt.Sprintln(info.Size())), file))
}

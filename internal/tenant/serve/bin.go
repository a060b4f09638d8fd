package serve

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandlot/sandlot/internal/guest"
	"github.com/sandlot/sandlot/internal/guest/accounts"
	"github.com/sandlot/sandlot/internal/guest/outfit"
	"github.com/sandlot/sandlot/internal/volume"
	"github.com/sandlot/sandlot/internal/wire"
)

// maxShebang is the longest first line of a script that every kernel takes.
const maxShebang = 127

// environment is what every command starts from: the guest's own, which is the image's, less what
// describes the guest's session or a cluster that commands can't reach.
func (b *box) environment() map[string]string {
	ofSession := []string{"HOME", "USER", "LOGNAME", "SHELL", "PWD", "OLDPWD", "SHLVL", "TERM", "_"}
	env := map[string]string{"LANG": "C.UTF-8"}
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		if !slices.Contains(ofSession, name) && !strings.HasPrefix(name, "KUBERNETES_") {
			env[name] = value
		}
	}
	if b.Hosted {
		user := accounts.NewNames().User(uint32(os.Getuid()))
		env["USER"], env["LOGNAME"], env["TMPDIR"], env["SANDLOT_WORKSPACE_DIR"] = user, user, b.tempDir(), b.at.Workspace
	}
	maps.Copy(env, b.Env)
	if env["PATH"] = cmp.Or(env["PATH"], outfit.DefaultPath); !b.Building {
		env["PATH"] = b.at.Resolve(wire.BinDir) + ":" + env["PATH"]
	}
	return env
}

// tempDir is a hosted instance's own, since its machine may outlive it.
func (b *box) tempDir() string { return filepath.Join(b.at.Run, "tmp") }

// offerBin gives commands a sandlot of their own, in place of what an earlier guest has left.
func (b *box) offerBin(g *guest.Guest) error {
	if b.Building {
		return nil
	}
	program, err := os.Executable()
	if err != nil {
		return err
	}
	bin, socket := b.at.Resolve(wire.BinDir), b.at.Resolve(wire.CallbackSocket)
	script := "#!" + program + " " + wire.InsideFlag + socket + "\n" // which needs no shell
	if len(script) > maxShebang || strings.ContainsAny(program+socket, " \t\n") {
		script = fmt.Sprintf("#!/bin/sh\nexec %s %s \"$0\" \"$@\"\n", outfit.Quote(program), outfit.Quote(wire.InsideFlag+socket))
	}
	errs := []error{volume.Erase(bin), os.RemoveAll(socket), put(filepath.Join(bin, "sandlot"), script, 0o755)}
	if b.NoSudo != "" {
		errs = append(errs, put(filepath.Join(bin, "sudo"), outfit.SudoStandIn(b.NoSudo, true), 0o755))
	}
	if b.Hosted {
		errs = append(errs, volume.Erase(b.tempDir()), os.Mkdir(b.tempDir(), 0o700))
	}
	if err := errors.Join(errs...); err != nil {
		return fmt.Errorf("furnishing %s, which must be writable: %w", b.at.Run, err)
	}
	return g.OfferCallbacks(socket)
}

// Package program finds the file of the guest that goes into a box.
package program

import (
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/tenant"
)

var machines = map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64}

// GoArch puts an architecture in Go's words, if it is in the kernel's.
func GoArch(arch string) string {
	return strings.NewReplacer("x86_64", "amd64", "aarch64", "arm64").Replace(arch)
}

// errLinked is the one fault that a guest is taken with, for lack of a better.
var errLinked = errors.New("was built with cgo")

// Find returns the path of a guest for an architecture, which is in Go's words or the kernel's. A
// setting names that file or its folder. Without one it is beside the running program, or else it is
// the running program. It is static if any is; see [Caveat].
func Find(setting, arch string) (string, error) {
	arch = GoArch(arch)
	if machines[arch] == elf.EM_NONE {
		return "", api.Errorf(api.CodeUnsupported, "there is no guest for the architecture %.40q, only for amd64 and arm64", arch)
	}
	own := tenant.ProgramName + "-linux-" + arch
	var faults []string
	var linked string
	for _, path := range candidates(setting, own) {
		err := check(path, machines[arch])
		if err == nil {
			return path, nil
		}
		if errors.Is(err, errLinked) {
			linked = cmp.Or(linked, path)
		}
		faults = append(faults, fmt.Sprintf("%s %v", path, err))
	}
	if linked != "" {
		return linked, nil
	}
	return "", api.Errorf(api.CodeUnavailable, "there is no guest for linux/%s: %s. Take %s from the release's package, or build it: "+
		"CGO_ENABLED=0 GOOS=linux GOARCH=%[1]s go build -o %[3]s ./cmd/sandlot-guest", arch, strings.Join(faults, "; "), own)
}

// Caveat says which images a guest that was found can't run in by itself. It is empty for a static one.
func Caveat(path string) string {
	for _, machine := range machines {
		if errors.Is(check(path, machine), errLinked) {
			return path + " was built with cgo, so sandboxes start only in images with a C library like this machine's; build it with CGO_ENABLED=0"
		}
	}
	return ""
}

func candidates(setting, own string) []string {
	within := func(dir string) []string {
		return []string{filepath.Join(dir, own), filepath.Join(dir, tenant.ProgramName)}
	}
	if info, err := os.Stat(setting); err == nil && info.IsDir() {
		return within(setting)
	} else if setting != "" {
		return []string{setting}
	}
	self, _ := os.Executable()
	if resolved, err := filepath.EvalSymlinks(self); err == nil { // package managers link to it
		self = resolved
	}
	if runtime.GOOS != "linux" || !isSandlot() {
		return within(filepath.Dir(self))
	}
	return append(within(filepath.Dir(self)), self)
}

// isSandlot tells the server from a module or a test, which can't be a guest.
func isSandlot() bool {
	build, ok := debug.ReadBuildInfo()
	return ok && strings.HasSuffix(build.Path, "/cmd/sandlot")
}

// check completes a sentence about the file.
func check(path string, machine elf.Machine) error {
	file, err := elf.Open(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return errors.New("is missing")
	case errors.Is(err, fs.ErrPermission):
		return errors.New("can't be read")
	case err != nil:
		return errors.New("isn't a Linux program")
	}
	defer file.Close()
	if file.Machine != machine {
		return errors.New("is for another architecture")
	}
	if slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		return errLinked
	}
	return nil
}

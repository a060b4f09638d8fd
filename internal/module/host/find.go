package host

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandlot/sandlot/internal/config"
)

// Prefix begins the name of a module's program.
const Prefix = "sandlot-driver-"

// Find returns the program of a module that has no command in the settings.
func Find(name string) (string, error) {
	if config.ValidModuleName(name) {
		for _, dir := range folders() {
			if path, err := exec.LookPath(filepath.Join(dir, Prefix+name)); err == nil {
				return path, nil
			}
		}
	}
	return "", fmt.Errorf("there is no %s%.40s beside sandlot or on the PATH; install it, or set its command under [modules.%.40[2]s]", Prefix, name)
}

// Installed lists the names that Find knows.
func Installed() (names []string) {
	for _, dir := range folders() {
		entries, _ := os.ReadDir(dir) // a PATH may name what isn't there
		for _, entry := range entries {
			if name, ok := strings.CutPrefix(strings.TrimSuffix(entry.Name(), ".exe"), Prefix); ok {
				if _, err := Find(name); err == nil {
					names = append(names, name)
				}
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// folders are the server's own, and then those of the PATH that don't depend on the working folder.
func folders() []string {
	dirs := filepath.SplitList(os.Getenv("PATH"))
	if self, err := os.Executable(); err == nil {
		dirs = slices.Insert(dirs, 0, filepath.Dir(self))
	}
	return slices.DeleteFunc(dirs, func(dir string) bool { return !filepath.IsAbs(dir) })
}

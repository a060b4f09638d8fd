package serve

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/guest/outfit"
	"github.com/sandlot/sandlot/internal/tenant"
	"github.com/sandlot/sandlot/internal/volume"
)

// install copies the program into a folder that a later container shares. It can be repeated.
func install(dir string, folders []string) error {
	for _, folder := range append(folders, dir) {
		if err := os.MkdirAll(folder, 0o755); err != nil {
			return err
		}
	}
	program, err := os.Open("/proc/self/exe")
	if err != nil {
		return err
	}
	defer program.Close()
	draft, err := os.CreateTemp(dir, tenant.ProgramName)
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = io.Copy(draft, program)
	if err := errors.Join(err, draft.Chmod(0o755), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), filepath.Join(dir, tenant.ProgramName))
}

// furnish runs in the sandbox's image before anything covers its folders, as a user who can't change it.
func furnish(dir, volumeDir string) error {
	for path, standard := range outfit.Accounts() {
		text, ok := accountsWithUser(path, standard)
		if !ok {
			text = standard
		}
		if err := put(filepath.Join(dir, filepath.Base(path)), text, 0o644); err != nil {
			return err
		}
	}
	if err := put(filepath.Join(dir, filepath.Base(outfit.KeepPathFile)), outfit.KeepPathScript, 0o644); err != nil {
		return err
	}
	for name, image := range map[string]string{volume.Workspace: api.WorkspaceDir, volume.Home: api.HomeDir} {
		if err := seed(filepath.Join(volumeDir, name), image); err != nil {
			return fmt.Errorf("copying the image's %s to the volume: %w", image, err)
		}
	}
	return nil
}

// seed makes a folder that is missing, whole or not at all.
func seed(folder, image string) error {
	if _, err := os.Lstat(folder); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	draft := folder + ".new"
	if err := errors.Join(volume.Erase(draft), os.Mkdir(draft, 0o755), os.Chmod(draft, 0o755)); err != nil { // without a claim's setgid bit
		return err
	}
	if from, err := os.OpenRoot(image); err == nil { // most images have none
		defer from.Close()
		to, err := os.OpenRoot(draft)
		if err != nil {
			return err
		}
		defer to.Close()
		if err := outfit.CopyFolder(from, to); err != nil {
			return err
		}
	}
	return os.Rename(draft, folder)
}

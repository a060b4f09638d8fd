package outfit

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/sandlot/sandlot/api"
)

// CopyFolder copies what an image has in a folder to a volume, for the user to own. It can be repeated.
func CopyFolder(from, to *os.Root) error {
	dir, err := from.Open(".")
	if err != nil {
		return err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(0)
	for _, name := range names {
		if err == nil {
			err = copyEntry(from, to, name)
		}
	}
	return err
}

// copyEntry copies a folder, a file or a link, and leaves out anything else.
func copyEntry(from, to *os.Root, name string) error {
	info, err := from.Lstat(name)
	if err == nil {
		err = to.RemoveAll(name)
	}
	if err != nil {
		return err
	}
	switch info.Mode().Type() {
	case fs.ModeSymlink:
		target, err := from.Readlink(name)
		return errors.Join(err, to.Symlink(target, name), to.Lchown(name, api.UserID, api.UserID))
	case fs.ModeDir:
		err = copySubfolder(from, to, name)
	case 0:
		err = copyFile(from, to, name)
	default:
		return nil
	}
	if err != nil {
		return err
	}
	return errors.Join(to.Lchown(name, api.UserID, api.UserID), to.Chtimes(name, time.Time{}, info.ModTime()), to.Chmod(name, info.Mode().Perm()))
}

func copySubfolder(from, to *os.Root, name string) error {
	source, err := from.OpenRoot(name)
	if err != nil {
		return err
	}
	defer source.Close()
	if err := to.Mkdir(name, 0o700); err != nil {
		return err
	}
	destination, err := to.OpenRoot(name)
	if err != nil {
		return err
	}
	defer destination.Close()
	return CopyFolder(source, destination)
}

func copyFile(from, to *os.Root, name string) error {
	source, err := from.Open(name)
	if err != nil {
		return err
	}
	defer source.Close()
	destination, err := to.Create(name)
	if err != nil {
		return err
	}
	_, err = io.Copy(destination, source)
	return errors.Join(err, destination.Close())
}

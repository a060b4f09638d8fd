package install

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"unicode/utf8"

	"github.com/sandlot/sandlot/internal/platform"
)

const (
	maxFileSize   = 256 << 20 // Claude Code's holds history too
	byteOrderMark = "\ufeff"
)

// Register adds the server to one of the agent's files, which it makes if need be, and reports
// whether that was a change. A file that it can't understand is left as it is.
func (a Agent) Register(path string, l Launch) (changed bool, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("%s: %w; the file is unchanged", path, err)
		}
	}()
	target, info, old, err := read(path)
	if err != nil {
		return false, err
	}
	if !utf8.Valid(old) || bytes.IndexByte(old, 0) >= 0 {
		return false, errors.New("not UTF-8 text")
	}
	text := bytes.TrimPrefix(old, []byte(byteOrderMark))
	edited, err := a.apply(bytes.Clone(text), a.edits(l))
	if err != nil || bytes.Equal(edited, text) {
		return false, err
	}
	return true, replaceFile(target, info, old, append(bytes.Clone(old[:len(old)-len(text)]), edited...))
}

// read follows links, as to a folder of dotfiles. For a file that doesn't exist, info is nil.
func read(path string) (target string, info fs.FileInfo, content []byte, err error) {
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return path, nil, nil, nil
	}
	if target, err = filepath.EvalSymlinks(path); err == nil {
		info, err = os.Stat(target)
	}
	switch {
	case err != nil:
	case !info.Mode().IsRegular() || info.Size() > maxFileSize:
		err = fmt.Errorf("not a file of at most %d MiB", maxFileSize>>20)
	case info.Mode()&0o200 == 0:
		err = errors.New("read-only")
	default:
		content, err = os.ReadFile(target)
	}
	return target, info, content, err
}

// replaceFile writes a file all at once, with the mode and owner that it had, unless it has stopped being old.
func replaceFile(path string, info fs.FileInfo, old, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	f, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	if _, err = f.Write(content); err == nil && info != nil {
		if owner := platform.Owner(info); owner != nil {
			_ = f.Chown(owner.UID, owner.GID) // only root may, and only root needs to
		}
		err = f.Chmod(info.Mode().Perm())
	}
	if err := cmp.Or(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	if now, _ := os.ReadFile(path); !bytes.Equal(now, old) {
		return errors.New("another program has just written to it, so try again")
	}
	return os.Rename(f.Name(), path)
}

// lineEnd returns the one that a text uses.
func lineEnd(text []byte) string {
	if bytes.Contains(text, []byte("\r\n")) {
		return "\r\n"
	}
	return "\n"
}

package native

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/internal/linked"
	"github.com/sandlot/sandlot/internal/native/boot"
	"github.com/sandlot/sandlot/internal/wire"
)

// Where a sandbox has the guest's program, and what that needs of the host.
const (
	libDir     = wire.BinDir + "/.lib"
	libProgram = libDir + "/sandlot"
	libLoader  = libDir + "/" + linked.Loader
)

// bin gives sandboxes their own sandlot, which is the guest's program. A file in memory can't be
// mounted, so they get the one on disk, read-only. No guest runs from that.
type bin struct {
	path    string
	origin  fs.FileInfo       // what was at path when the server began
	runtime map[string]string // for a program that cgo linked: the host's files, by their names in libDir

	spare func() (path string, _ error) // a copy, made at most once
}

// newBin is given the program's file, its sealed copy, and a folder for the spare.
func newBin(source, sealed *os.File, dir string) (_ *bin, err error) {
	b := &bin{spare: untilItSucceeds(func() (string, error) { return copyProgram(sealed, filepath.Join(dir, boot.Program)) })}
	if b.origin, err = source.Stat(); err != nil {
		return nil, err
	}
	b.path, _ = os.Readlink(fdPath(int(source.Fd())))
	if b.runtime, err = linked.Needs(sealed); err != nil {
		return nil, fmt.Errorf("finding the libraries of the guest's program: %w", err)
	}
	return b, nil
}

// program returns the path of the original, unless that is gone or not everybody's to run.
func (b *bin) program() (string, error) {
	const anybodyRuns = 0o005
	now, err := os.Lstat(b.path)
	if err == nil && os.SameFile(now, b.origin) && now.Mode()&anybodyRuns == anybodyRuns {
		return b.path, nil
	}
	return b.spare()
}

func untilItSucceeds(try func() (string, error)) func() (string, error) {
	var (
		mu     sync.Mutex
		result string
	)
	return func() (_ string, err error) {
		mu.Lock()
		defer mu.Unlock()
		if result == "" {
			result, err = try()
		}
		return result, err
	}
}

// copyProgram replaces the file at path, and leaves the old one to the instances that have it.
func copyProgram(program *os.File, path string) (string, error) {
	draft, err := os.Create(path + ".new")
	if err != nil {
		return "", err
	}
	defer os.Remove(draft.Name())
	_, err = io.Copy(draft, io.NewSectionReader(program, 0, 1<<62))
	if err = errors.Join(err, draft.Chmod(0o755), draft.Close()); err == nil {
		err = os.Rename(draft.Name(), path)
	}
	if err != nil {
		return "", fmt.Errorf("copying the guest's program: %w", err)
	}
	return path, nil
}

// assignBin returns what an instance has in wire.BinDir. A build's has nothing.
func (d *Driver) assignBin(spec driver.Spec, files *boot.Files) (bin boot.Bin, _ error) {
	if spec.RootOnly {
		return bin, nil
	}
	program, err := d.bin.program()
	if err != nil {
		return bin, err
	}
	const inside = wire.InsideFlag + wire.CallbackSocket
	script, sources := "#!"+libProgram+" "+inside+"\n", map[string]string{libProgram: program}
	if spec.Root != nil && d.bin.runtime != nil { // the image may have another C library, or none
		script = fmt.Sprintf("#!/bin/sh\nexec %s --library-path %s %s %s \"$0\" \"$@\"\n", libLoader, libDir, libProgram, inside)
		for name, path := range d.bin.runtime {
			sources[libDir+"/"+name] = path
		}
	}
	bin.Scripts = map[string]string{"sandlot": script}
	if !hasSudo(spec) {
		bin.Scripts["sudo"] = d.sudoStandIn(spec)
	}
	for target, path := range sources {
		source, err := d.ids.source(path, nil, files)
		if err != nil {
			return bin, err
		}
		bin.Programs = append(bin.Programs, boot.Mount{Source: source, Target: target, ReadOnly: true})
	}
	return bin, nil
}

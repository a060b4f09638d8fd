package linked

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
)

// Rehome returns a view of a 64-bit program that finds what it Needs in dir, and nowhere else. Both
// of its new paths take the place of the loader's old one, so dir may have 11 bytes at most.
func Rehome(program io.ReaderAt, dir string) (io.ReaderAt, error) {
	exe, err := elf.NewFile(program)
	if err != nil {
		return nil, err
	}
	interp, dynamic := segment(exe, elf.PT_INTERP), segment(exe, elf.PT_DYNAMIC)
	if interp == nil || dynamic == nil {
		return program, nil
	}
	loader := dir + "/" + Loader + "\x00"
	paths := make([]byte, interp.Filesz)
	if copy(paths, loader+dir) == len(paths) {
		return nil, fmt.Errorf("the path of the program's loader leaves no room for %s", dir)
	}
	entries := make([]elf.Dyn64, dynamic.Filesz/uint64(binary.Size(elf.Dyn64{})))
	if err := binary.Read(dynamic.Open(), exe.ByteOrder, entries); err != nil {
		return nil, err
	}
	entry := func(tag elf.DynTag) int {
		return slices.IndexFunc(entries, func(e elf.Dyn64) bool { return e.Tag == int64(tag) })
	}
	names, spare := entry(elf.DT_STRTAB), entry(elf.DT_DEBUG) // which only debuggers read
	if names < 0 || spare < 0 {
		return nil, errors.New("the program has no room for a search path")
	}
	// A string is an offset from the table of names, and the loader lets that wrap around.
	entries[spare] = elf.Dyn64{Tag: int64(elf.DT_RPATH), Val: interp.Vaddr + uint64(len(loader)) - entries[names].Val}
	table, err := binary.Append(nil, exe.ByteOrder, entries)
	return patched{program, map[int64][]byte{int64(interp.Off): paths, int64(dynamic.Off): table}}, err
}

// patched is a file with other bytes at some offsets.
type patched struct {
	file    io.ReaderAt
	patches map[int64][]byte
}

func (p patched) ReadAt(b []byte, offset int64) (int, error) {
	n, err := p.file.ReadAt(b, offset)
	for at, with := range p.patches {
		if from := max(at, offset); from < min(at+int64(len(with)), offset+int64(n)) {
			copy(b[from-offset:n], with[from-at:])
		}
	}
	return n, err
}

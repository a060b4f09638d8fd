package program_test

import (
	"debug/elf"
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandlot/sandlot/internal/tenant/program"
)

// linuxProgram returns the headers of one, with a segment of a type.
func linuxProgram(machine elf.Machine, segment elf.ProgType) []byte {
	header := elf.Header64{Type: uint16(elf.ET_EXEC), Machine: uint16(machine), Version: 1, Phoff: 64, Ehsize: 64, Phentsize: 56, Phnum: 1}
	copy(header.Ident[:], elf.ELFMAG+"\x02\x01\x01")
	file, _ := binary.Append(nil, binary.LittleEndian, header)
	file, _ = binary.Append(file, binary.LittleEndian, elf.Prog64{Type: uint32(segment)})
	return file
}

func TestAGuestOfTheArchitectureIsFound(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string][]byte{
		"sandlot-guest":             linuxProgram(elf.EM_X86_64, elf.PT_LOAD),
		"sandlot-guest-linux-arm64": linuxProgram(elf.EM_AARCH64, elf.PT_LOAD),
		"sandlot-guest-linux-amd64": linuxProgram(elf.EM_X86_64, elf.PT_INTERP),
		"script":                    []byte("#!/bin/sh\n"),
	} {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o755); err != nil {
			t.Fatal(err)
		}
	}
	for arch, want := range map[string]string{"amd64": "sandlot-guest", "x86_64": "sandlot-guest", "aarch64": "sandlot-guest-linux-arm64"} {
		if path, err := program.Find(dir, arch); path != filepath.Join(dir, want) || program.Caveat(path) != "" {
			t.Errorf("for %s: %q, %v", arch, path, err)
		}
	}
	linked := filepath.Join(dir, "sandlot-guest-linux-amd64")
	if path, err := program.Find(linked, "amd64"); path != linked || !strings.Contains(program.Caveat(path), "CGO_ENABLED=0") {
		t.Errorf("with none that is static: %q, %v, and the caveat %q", path, err, program.Caveat(path))
	}
	for _, c := range []struct{ setting, arch, cause string }{
		{filepath.Join(dir, "script"), "amd64", "isn't a Linux program"},
		{filepath.Join(dir, "sandlot-guest"), "arm64", "another architecture"},
		{filepath.Join(dir, "nothing"), "amd64", "is missing"},
		{"", "arm64", "GOARCH=arm64 go build -o sandlot-guest-linux-arm64"},
		{dir, "../mips", "only for amd64 and arm64"},
	} {
		if _, err := program.Find(c.setting, c.arch); err == nil || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("%+v gave %v", c, err)
		}
	}
}

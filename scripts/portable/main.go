// Command portable checks that the programs under cmd/ would compile for other systems. It reads
// only the declarations of their dependencies, so it takes seconds where a build takes minutes.
//
//	go run ./scripts/portable darwin/arm64 windows/amd64
package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"strings"
)

// listed is a package as `go list` describes it.
type listed struct {
	ImportPath, Dir string
	GoFiles         []string
	ImportMap       map[string]string
	Module          struct{ Main bool }
	Error           *struct{ Err string }
}

func main() {
	debug.SetGCPercent(400)
	status := 0
	for _, target := range os.Args[1:] {
		goos, arch, _ := strings.Cut(target, "/")
		problems, err := check(goos, arch)
		if err != nil {
			problems = append(problems, err.Error())
		}
		for _, problem := range problems {
			fmt.Fprintf(os.Stderr, "%s: %s\n", target, problem)
			status = 1
		}
	}
	os.Exit(status)
}

// check returns the compiler's complaints about this module's packages.
func check(goos, arch string) (problems []string, err error) {
	packages, err := list(goos, arch)
	if err != nil {
		return nil, err
	}
	files := token.NewFileSet()
	checked := map[string]*types.Package{"unsafe": types.Unsafe}
	for _, p := range packages {
		if p.Error != nil {
			problems = append(problems, p.Error.Err)
		}
		if p.ImportPath == "unsafe" {
			continue
		}
		var parsed []*ast.File
		for _, name := range p.GoFiles {
			file, err := parser.ParseFile(files, filepath.Join(p.Dir, name), nil, parser.SkipObjectResolution)
			if err != nil {
				return nil, err
			}
			parsed = append(parsed, file)
		}
		config := types.Config{
			IgnoreFuncBodies: !p.Module.Main,
			Sizes:            types.SizesFor("gc", arch),
			Importer:         importer{checked, p.ImportMap},
			Error: func(err error) {
				if p.Module.Main {
					problems = append(problems, err.Error())
				}
			},
		}
		checked[p.ImportPath], _ = config.Check(p.ImportPath, files, parsed, nil) // Error has heard of them
	}
	return problems, nil
}

// list returns the programs' packages, each after those that it imports.
func list(goos, arch string) ([]listed, error) {
	args := []string{"list", "-e", "-deps", "-json=ImportPath,Dir,GoFiles,ImportMap,Module,Error"}
	programs, err := os.ReadDir("cmd")
	if err != nil {
		return nil, err
	}
	for _, program := range programs {
		if goos == "linux" || program.Name() != "sandlot-guest" {
			args = append(args, "./cmd/"+program.Name())
		}
	}
	cmd := exec.Command("go", args...)
	cmd.Env = append(os.Environ(), "GOOS="+goos, "GOARCH="+arch, "CGO_ENABLED=0")
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("go list: %w", err)
	}
	var packages []listed
	for decoder := json.NewDecoder(bytes.NewReader(out)); decoder.More(); {
		var p listed
		if err := decoder.Decode(&p); err != nil {
			return nil, err
		}
		packages = append(packages, p)
	}
	return packages, nil
}

type importer struct {
	checked map[string]*types.Package
	renamed map[string]string // the standard library's vendored packages
}

func (i importer) Import(path string) (*types.Package, error) {
	if renamed, ok := i.renamed[path]; ok {
		path = renamed
	}
	if p := i.checked[path]; p != nil {
		return p, nil
	}
	return nil, fmt.Errorf("%s has no files for this system", path)
}

package dockerfile

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moby/patternmatcher"
	"github.com/moby/patternmatcher/ignorefile"

	"github.com/sandlot/sandlot/internal/platform"
	"github.com/sandlot/sandlot/internal/textfile"
)

// Context is the folder that a build copies from, less what its .dockerignore names.
type Context struct {
	dir    string
	ignore *patternmatcher.PatternMatcher
}

// OpenContext reads the rules for a folder: from PATH.dockerignore beside the Dockerfile at PATH,
// or else from .dockerignore in the folder.
func OpenContext(dir, dockerfile string) (*Context, error) {
	rules := dockerfile + ".dockerignore"
	text, err := textfile.Read(rules)
	if errors.Is(err, fs.ErrNotExist) {
		rules = filepath.Join(dir, ".dockerignore")
		text, err = textfile.Read(rules)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	c := &Context{}
	if c.dir, err = filepath.EvalSymlinks(dir); err != nil {
		return nil, err
	}
	patterns, err := ignorefile.ReadAll(strings.NewReader(text))
	if err == nil {
		c.ignore, err = patternmatcher.New(patterns)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", rules, err)
	}
	return c, nil
}

// Ignores reports whether a path within the folder is left out.
func (c *Context) Ignores(name string) (bool, error) { return c.ignore.MatchesOrParentMatches(name) }

// Pack writes the files, folders and links as a tar archive.
func (c *Context) Pack(w io.Writer) error {
	archive := tar.NewWriter(w)
	err := filepath.WalkDir(c.dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == c.dir {
			return err
		}
		name, _ := filepath.Rel(c.dir, path)
		switch ignored, err := c.Ignores(name); {
		case err != nil:
			return err
		case ignored && entry.IsDir() && !c.makesExceptionIn(name):
			return fs.SkipDir
		case ignored || entry.Type()&^(fs.ModeDir|fs.ModeSymlink) != 0:
			return nil
		}
		return pack(archive, path, filepath.ToSlash(name), entry)
	})
	if err != nil {
		return err
	}
	return archive.Close()
}

// makesExceptionIn reports whether a rule with ! could bring back something in an ignored folder.
func (c *Context) makesExceptionIn(folder string) bool {
	return slices.ContainsFunc(c.ignore.Patterns(), func(p *patternmatcher.Pattern) bool {
		rule, inside := p.String(), folder+string(filepath.Separator)
		wild := strings.IndexAny(rule, `*?[\`)
		return p.Exclusion() && (strings.HasPrefix(rule, inside) || wild >= 0 && strings.HasPrefix(inside, rule[:wild]))
	})
}

func pack(archive *tar.Writer, path, name string, entry fs.DirEntry) error {
	info, err := entry.Info()
	var target string
	if err == nil && entry.Type() == fs.ModeSymlink {
		target, err = os.Readlink(path)
	}
	if err != nil {
		return err
	}
	h, err := tar.FileInfoHeader(info, filepath.ToSlash(target))
	if err != nil {
		return err
	}
	h.Name, h.Mode = name, h.Mode&^0o777|int64(platform.Perm(info))
	if err := archive.WriteHeader(h); err != nil || h.Typeflag != tar.TypeReg {
		return err
	}
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	if _, err := io.CopyN(archive, f, h.Size); errors.Is(err, io.EOF) {
		return fmt.Errorf("%s shrank while it was read", path)
	} else if err != nil {
		return err
	}
	return nil
}

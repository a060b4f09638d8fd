package image

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/image/dockerfile"
)

func (b *build) makeWorkDir(ctx context.Context) (err error) {
	a, dir := b.newAddition(), b.absolute(".")
	if found, err := a.image.Find(dir); dir == "/" || err == nil && found.IsDir() {
		return nil
	}
	if who, err := b.account(b.config.User); err == nil && b.caps.Root.OK { // a USER may be yet to be made
		a.owner = who
	}
	if _, err := a.folder(dir); err != nil {
		return err
	}
	return b.commit(ctx, a, func(bool) {})
}

func (b *build) copy(ctx context.Context, in dockerfile.Instruction) error {
	vars, a := b.vars(), b.newAddition()
	words, err := in.Words(vars)
	owner, ownerErr := in.Expand(in.Flags["chown"], vars)
	mode, modeErr := in.Expand(in.Flags["chmod"], vars)
	switch err := cmp.Or(err, ownerErr, modeErr); {
	case err != nil:
		return err
	case len(words) < 2:
		return invalid("it needs a source and a destination")
	case b.context == nil:
		return invalid("the build was sent no context to copy from")
	}
	if a.owner, err = b.account(owner); owner != "" && !strings.Contains(owner, ":") {
		a.owner.GID = a.owner.UID
	}
	if err := cmp.Or(err, b.requireOnlyRoot(a.owner, "--chown="+owner)); err != nil {
		return err
	}
	if a.mode, err = parseMode("--chmod", mode); err != nil {
		return err
	}

	var sources []string
	for _, pattern := range words[:len(words)-1] {
		matches, err := b.glob(pattern)
		if err != nil {
			return err
		}
		sources = append(sources, matches...)
	}
	if len(sources) == 0 {
		return invalid("nothing in the context matches %.200q; is it in .dockerignore?", words[0])
	}
	destination := words[len(words)-1]
	existing, _ := a.image.Find(b.absolute(destination)) // what is wrong with it shows below
	intoFolder := existing.IsDir() || namesFolder(destination)
	if len(sources) > 1 && !intoFolder {
		return invalid("with several sources, the destination must be a folder and end with /")
	}
	for _, source := range sources {
		from, err := b.context.Find(source)
		to := b.absolute(destination)
		if intoFolder && !from.IsDir() {
			to = path.Join(to, path.Base(source))
		}
		switch {
		case err != nil || from.Info == nil:
			return invalid("the context has no %.200q; is it in .dockerignore, or outside the folder?", source)
		case from.IsDir():
			err = a.contents(from, to)
		default:
			err = a.add(from, to)
		}
		if err != nil {
			return err
		}
	}
	return b.commit(ctx, a, func(cached bool) { b.announce(in, cached) })
}

func namesFolder(name string) bool { return strings.HasSuffix(name, "/") || path.Base(name) == "." }

// parseMode returns nil for no mode.
func parseMode(what, text string) (*int64, error) {
	if text == "" {
		return nil, nil
	}
	bits, err := strconv.ParseUint(text, 8, 12)
	if err != nil {
		return nil, invalid("%s must be in octal, such as 755", what)
	}
	return new(int64(bits)), nil
}

// glob returns the paths in the context that a source stands for.
func (b *build) glob(pattern string) ([]string, error) {
	if clean := path.Clean(pattern); clean == ".." || strings.HasPrefix(clean, "../") {
		return nil, invalid("%.200q lies outside the context", pattern)
	}
	if literal, err := b.context.Find(pattern); !strings.ContainsAny(pattern, "*?[") || err == nil && literal.Info != nil {
		return []string{pattern}, nil
	}
	root, err := os.OpenRoot(b.context[0])
	if err != nil {
		return nil, err
	}
	defer root.Close()
	matches, err := fs.Glob(root.FS(), path.Join("/", pattern)[1:])
	if err != nil {
		return nil, invalid("%.200q: %v", pattern, err)
	}
	return matches, nil
}

func invalid(format string, args ...any) error { return api.Errorf(api.CodeInvalid, format, args...) }

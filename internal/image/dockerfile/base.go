package dockerfile

import (
	"cmp"
	"maps"
	"runtime"
	"slices"
	"strings"

	"github.com/sandlot/sandlot/internal/check"
)

const builtFor = "linux/" + runtime.GOARCH

// Base returns the image that a build with these arguments starts from, and the values of the
// ARGs before FROM, which an ARG after it inherits.
func (f *File) Base(args map[string]string) (image string, globals map[string]string, err error) {
	globals = map[string]string{}
	for _, side := range []string{"BUILD", "TARGET"} {
		maps.Copy(globals, map[string]string{side + "PLATFORM": builtFor, side + "OS": "linux", side + "ARCH": runtime.GOARCH})
	}
	for _, in := range f.Globals {
		if err := in.Declare(globals, globals, globals, args); err != nil {
			return "", nil, in.Blame(err)
		}
	}
	words, err := f.From.Words(globals)
	asked, platformErr := f.From.Expand(f.From.Flags["platform"], globals)
	switch err = cmp.Or(err, platformErr); {
	case err != nil:
	case len(words) != 1 && (len(words) != 3 || !strings.EqualFold(words[1], "AS")):
		err = invalid("it takes one image")
	case asked != "" && asked != "linux" && !strings.HasPrefix(asked+"/", builtFor+"/"):
		err = unsupported("--platform is %.40q, and builds run on %s", asked, builtFor)
	default:
		return words[0], globals, nil
	}
	return "", nil, f.From.Blame(err)
}

// Declare carries out an ARG, by adding to declared. A given value wins over the default, and
// that over an inherited one.
func (in Instruction) Declare(declared, vars, inherited, given map[string]string) error {
	assignments, err := in.Assignments(vars)
	for _, a := range assignments {
		value, ok := given[a.Name]
		if !ok && !a.Bare {
			value, ok = a.Value, true
		}
		if !ok {
			value, ok = inherited[a.Name]
		}
		if ok {
			declared[a.Name] = value
		}
	}
	return cmp.Or(err, check.Env("args", declared))
}

// Copies reports whether the build reads its context.
func (f *File) Copies() bool {
	return slices.ContainsFunc(f.Steps, func(in Instruction) bool { return in.Keyword == Copy })
}

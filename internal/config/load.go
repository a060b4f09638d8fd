package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"

	"github.com/sandlot/sandlot/internal/textfile"
)

// Load reads a settings file over the defaults and validates the result. Paths in the file may
// start with "~/", and relative ones start at the file's folder.
func Load(path string) (Config, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return Config{}, err
	}
	text, err := textfile.Read(path)
	if err != nil {
		return Config{}, fmt.Errorf("settings: %w", err)
	}
	c := Default()
	c.File = path
	if err := c.parse(text); err != nil {
		return Config{}, fmt.Errorf("%s: %w", path, err)
	}
	return c, nil
}

func (c *Config) parse(text string) error {
	if err := toml.NewDecoder(strings.NewReader(text)).DisallowUnknownFields().Decode(c); err != nil {
		return explain(err, text)
	}
	if err := c.resolvePaths(); err != nil {
		return err
	}
	return c.Validate()
}

func (c *Config) resolvePaths() error {
	paths := slices.Concat([]*string{&c.Data, &c.TLS.CertFile, &c.TLS.KeyFile, &c.Console.Bundle},
		c.Egress.paths(), c.Secrets.paths(), c.Previews.paths(), c.Browser.paths(), c.Images.paths(), c.Checkpoints.paths(), c.Mounts.paths(), c.Blobs.paths(), c.Volumes.paths(), c.Docker.paths(), c.Kubernetes.paths(), c.Modules.paths())
	for _, list := range [][]string{c.HostImage.Folders, c.HostImage.Path} {
		for i := range list {
			paths = append(paths, &list[i])
		}
	}
	for _, p := range paths {
		switch {
		case *p == "":
		case strings.Contains(*p, "://"):
			scheme, _, _ := strings.Cut(*p, "://") // the rest may hold a password
			return fmt.Errorf("a URL (%s://…) stands where the path of a file or folder must; a bucket goes in blobs.bucket", scheme)
		case filepath.IsAbs(*p):
			*p = filepath.Clean(*p)
		case *p == "~" || strings.HasPrefix(*p, "~/"):
			home, err := os.UserHomeDir()
			if err != nil {
				return fmt.Errorf("expand %q: %w", *p, err)
			}
			*p = filepath.Join(home, (*p)[1:])
		default:
			*p = filepath.Join(filepath.Dir(c.File), *p)
		}
	}
	return nil
}

// explain restates a decoder's error in terms of the file rather than of Go's types.
func explain(err error, text string) error {
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		var errs []error
		for _, e := range unknown.Errors {
			line, _ := e.Position()
			errs = append(errs, fmt.Errorf("line %d: unknown key %q", line, strings.Join(e.Key(), ".")))
		}
		return errors.Join(errs...)
	}
	e, ok := errors.AsType[*toml.DecodeError](err)
	if !ok {
		return err
	}
	line, column := e.Position()
	cause := strings.TrimPrefix(e.Error(), "toml: ")
	// Pasted text brings no-break spaces and curly quotes, of which the decoder sees only a byte.
	if r := runeAt(text, line, column); r > unicode.MaxASCII {
		cause = fmt.Sprintf("unexpected %#U; use plain spaces and straight quotes", r)
	}
	if len(e.Key()) == 0 {
		return fmt.Errorf("line %d: %s", line, cause)
	}
	if want := expected(e.Key()); want != "" && strings.HasPrefix(cause, "cannot ") {
		cause = "must be " + want
	}
	return fmt.Errorf("line %d: %s: %s", line, strings.Join(e.Key(), "."), cause)
}

// runeAt returns the character at a line and a column of bytes, both counted from 1, or else 0.
func runeAt(text string, line, column int) rune {
	lines := strings.Split(text, "\n")
	if line < 1 || line > len(lines) || column < 1 || column > len(lines[line-1]) {
		return 0
	}
	r, _ := utf8.DecodeRuneInString(lines[line-1][column-1:])
	return r
}

// expected describes the values that a key takes, or returns "" if there is no such key.
func expected(key toml.Key) string {
	t := reflect.TypeFor[Config]()
	for _, name := range key {
		if t.Kind() == reflect.String { // as in a table of labels, with app.team = "x"
			return "text in quotes, and a key with a dot needs quotes too"
		}
		if t = fieldType(t, name); t == nil {
			return ""
		}
		if t.Kind() == reflect.Pointer {
			t = t.Elem()
		}
	}
	if t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Struct {
		return `a list of tables, each value of its own kind, such as [{ key = "a", seconds = 1 }]`
	}
	return map[reflect.Kind]string{
		reflect.Bool:    "true or false",
		reflect.Int:     "a whole number",
		reflect.Int64:   "a whole number",
		reflect.Float64: "a number",
		reflect.String:  "text in quotes",
		reflect.Slice:   `a list such as ["a", "b"]`,
		reflect.Map:     "a table",
		reflect.Struct:  "a table",
	}[t.Kind()]
}

func fieldType(t reflect.Type, name string) reflect.Type {
	if t.Kind() == reflect.Map {
		return t.Elem()
	}
	if t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct {
		return nil
	}
	for field := range t.Fields() {
		if field.Tag.Get("toml") == name {
			return field.Type
		}
	}
	return nil
}

package stow

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/tarball"
)

// A catalogue has a digest of each entry. Its paths have NUL between their elements, so that they
// sort element by element.
type catalogue map[string]digest

type digest [sha256.Size]byte

// Changes implements driver.Checkpointer. It reads both files whole. A new time alone is no change.
func (s *Store) Changes(ctx context.Context, from, to string) iter.Seq2[api.Change, error] {
	return func(yield func(api.Change, error) bool) {
		var before catalogue
		after, err := s.catalogue(ctx, to)
		if err == nil && from != "" {
			before, err = s.catalogue(ctx, from)
		}
		if err != nil {
			yield(api.Change{}, err)
			return
		}
		paths := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
		slices.Sort(paths)
		for _, path := range slices.Compact(paths) {
			folder, rest, inside := strings.Cut(path, "\x00")
			if kind := judge(before, after, path); inside && kind != "" {
				if !yield(api.Change{Path: folders[folder] + "/" + strings.ReplaceAll(rest, "\x00", "/"), Kind: kind}, nil) {
					return
				}
			}
		}
	}
}

func judge(before, after catalogue, path string) string {
	was, existed := before[path]
	switch is, exists := after[path]; {
	case !existed:
		return "added"
	case !exists:
		return "deleted"
	case was != is:
		return "modified"
	default:
		return ""
	}
}

func (s *Store) catalogue(ctx context.Context, checkpoint string) (catalogue, error) {
	all, buf := catalogue{}, make([]byte, len(zeros))
	sortable := func(path string) string { return strings.Join(elements(path), "\x00") }
	return all, s.read(ctx, checkpoint, func(file io.Reader) error {
		return tarball.Read(file, func(h *tar.Header, content io.Reader) (err error) {
			switch h.Typeflag {
			case tar.TypeXGlobalHeader:
			case tar.TypeLink:
				all[sortable(h.Name)] = all[sortable(h.Linkname)]
			default:
				all[sortable(h.Name)], err = digestOf(ctx, h, content, buf)
			}
			return err
		})
	})
}

var zeros [64 << 10]byte

// digestOf skips blocks of zeros, which makes short work of holes.
func digestOf(ctx context.Context, h *tar.Header, content io.Reader, buf []byte) (digest, error) {
	sum := sha256.New()
	fmt.Fprintf(sum, "%o %d %d %d %q", h.FileInfo().Mode(), h.Uid, h.Gid, h.Size, h.Linkname)
	for _, name := range slices.Sorted(maps.Keys(h.PAXRecords)) {
		if strings.HasPrefix(name, "SCHILY.xattr.") {
			fmt.Fprintf(sum, "%q%q", name, h.PAXRecords[name])
		}
	}
	for block := 0; ctx.Err() == nil; block++ {
		n, err := io.ReadFull(content, buf)
		if !bytes.Equal(buf[:n], zeros[:n]) {
			fmt.Fprintf(sum, "@%d ", block)
			sum.Write(buf[:n])
		}
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) { // a file that was cut fails at its next header
			break
		} else if err != nil {
			return digest{}, err
		}
	}
	return digest(sum.Sum(nil)), ctx.Err()
}

//go:build linux

// Package accounts reads a sandbox's own /etc/passwd and /etc/group. They may change at any time,
// so it keeps nothing.
package accounts

import (
	"bufio"
	"io"
	"iter"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/guest/resolve"
	"github.com/sandlot/sandlot/internal/wire"
)

const (
	usersFile, groupsFile = "/etc/passwd", "/etc/group"
	maxFileSize           = 1 << 20 // the rest isn't read

	nameField, idField      = 0, 2 // of both files
	membersField            = 3    // of a group
	primaryField, homeField = 3, 5 // of a user
)

// Find returns the account with a name. The sandbox's user and root exist whatever the files say.
func Find(name string) (wire.Login, error) {
	switch name {
	case api.UserName:
		return wire.Login{Account: wire.Account{UID: api.UserID, GID: api.UserID}, Home: api.HomeDir}, nil
	case api.RootName:
		return wire.Login{Home: api.RootHomeDir}, nil
	}
	for uid, user := range rows(usersFile, homeField) {
		if gid, err := strconv.ParseUint(user[primaryField], 10, 32); err == nil && user[nameField] == name {
			return wire.Login{Account: wire.Account{UID: uid, GID: uint32(gid), Groups: groupsOf(name)}, Home: user[homeField]}, nil
		}
	}
	return wire.Login{}, api.Errorf(api.CodeInvalid, "user: the sandbox has no account %.80q", name)
}

func groupsOf(name string) (groups []uint32) {
	for gid, group := range rows(groupsFile, membersField) {
		if slices.Contains(strings.Split(group[membersField], ","), name) {
			groups = append(groups, gid)
		}
	}
	return groups
}

// Names remembers the names of the ids that one call meets. An id without a name is its number.
type Names struct{ users, groups map[uint32]string }

// NewNames returns Names that have met nobody.
func NewNames() Names { return Names{map[uint32]string{}, map[uint32]string{}} }

// User returns the name of a user's id.
func (n Names) User(id uint32) string { return nameOf(id, usersFile, n.users) }

// Group returns the name of a group's id.
func (n Names) Group(id uint32) string { return nameOf(id, groupsFile, n.groups) }

func nameOf(id uint32, file string, known map[uint32]string) string {
	if known[id] == "" {
		known[id] = strconv.FormatUint(uint64(id), 10)
		for other, row := range rows(file, idField) {
			if other == id && len(row[nameField]) <= api.MaxTitleSize {
				known[id] = row[nameField]
				break
			}
		}
	}
	return known[id]
}

// rows yields the id and the fields of each line that has the field last. A file that can't be
// read, or is a link, has none.
func rows(file string, last int) iter.Seq2[uint32, []string] {
	return func(yield func(uint32, []string) bool) {
		fd, err := resolve.Open(unix.AT_FDCWD, file, unix.OpenHow{Flags: unix.O_RDONLY | unix.O_NONBLOCK, Resolve: unix.RESOLVE_NO_SYMLINKS})
		if err != nil {
			return
		}
		f := os.NewFile(uintptr(fd), file)
		defer f.Close()
		// Reading at an offset fails on a FIFO, which could otherwise hold the call for good.
		for lines := bufio.NewScanner(io.NewSectionReader(f, 0, maxFileSize)); lines.Scan(); {
			row := strings.Split(lines.Text(), ":")
			if len(row) <= last {
				continue
			}
			if id, err := strconv.ParseUint(row[idField], 10, 32); err == nil && !yield(uint32(id), row) {
				return
			}
		}
	}
}

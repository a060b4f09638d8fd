package repo

import (
	"cmp"
	"context"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/repo/git"
	"github.com/sandlot/sandlot/internal/store"
)

const (
	maxCommands    = 1024 // in one push
	maxSavedSuffix = 400
)

var errReadOnly = api.Errorf(api.CodeForbidden, "a submodule can only be read; to change it, give the sandbox that repository too")

// advertiseReceive doesn't wait for upstream, so that nothing there can hold up a save.
func advertiseReceive(w http.ResponseWriter, v visit) error {
	if len(v.held) == 0 {
		return errReadOnly
	}
	upstream, refs := v.mirror.Refs(), hiddenRefs(v.held)
	maps.Copy(refs, upstream.IDs)
	if delete(refs, "HEAD"); len(refs) == 0 {
		refs["capabilities^{}"] = upstream.NoID()
	}
	w.Header().Set("Content-Type", "application/x-"+git.ReceivePack+"-advertisement")
	_, _ = io.WriteString(w, git.Packet("# service=%s\n", git.ReceivePack)+git.Flush)
	capabilities := "\x00report-status delete-refs side-band-64k quiet ofs-delta object-format=" + upstream.Format()
	for _, name := range slices.Sorted(maps.Keys(refs)) {
		_, _ = io.WriteString(w, git.Packet("%s %s%s\n", refs[name], name, capabilities))
		capabilities = ""
	}
	_, _ = io.WriteString(w, git.Flush)
	return nil
}

// command is one ref of a push.
type command struct {
	ref     string
	commit  string // "" to delete it
	branch  string // the id of the branch that it belongs to, if it is allowed
	offers  bool   // it is to be passed upstream
	refusal error
}

// receive takes a push. Each ref is judged by itself, and what is allowed is kept before upstream hears of it.
func (s *Service) receive(w http.ResponseWriter, v visit) error {
	if len(v.held) == 0 {
		return errReadOnly
	}
	body, err := v.body()
	if err != nil {
		return err
	}
	commands, banded, err := readCommands(body, v.mirror.Refs())
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/x-"+git.ReceivePack+"-result")
	if len(commands) == 0 { // git's probe before a large push
		return nil
	}
	s.take(v, commands, body)
	_, _ = io.Copy(io.Discard, v.Body) // git reads no reply until it has sent everything

	var report, remarks strings.Builder
	report.WriteString(git.Packet("unpack ok\n"))
	for _, c := range commands {
		if c.offers && c.refusal == nil {
			if c.refusal = await(v.Context(), s.publish(v.repo, c.branch)); c.refusal != nil {
				remarks.WriteString("Your commits are safe on the Sandlot server, but didn't reach upstream. Push again to retry.\n")
			}
		}
		if c.refusal == nil {
			report.WriteString(git.Packet("ok %s\n", c.ref))
		} else if v.Context().Err() == nil {
			report.WriteString(git.Packet("ng %s %.2000s\n", c.ref, strings.ReplaceAll(s.public(c.refusal), "\n", "; ")))
		}
	}
	reply := report.String() + git.Flush
	if banded {
		reply = git.Band(git.BandProgress, remarks.String()) + git.Band(git.BandData, reply) + git.Flush
	}
	_, _ = io.WriteString(w, reply)
	return nil
}

// readCommands reads a push up to its pack, and reports whether it wants its reply multiplexed.
func readCommands(body io.Reader, refs git.Refs) (commands []*command, banded bool, err error) {
	lines, err := git.ReadSection(io.LimitReader(body, maxRequest))
	if err != nil {
		return nil, false, api.Errorf(api.CodeInvalid, "the push can't be read: %v", err)
	}
	for _, line := range lines {
		line, capabilities, _ := strings.Cut(line, "\x00")
		banded = banded || strings.Contains(capabilities, "side-band-64k")
		switch fields := strings.Split(line, " "); {
		case fields[0] == "shallow": // a pack must be whole whatever its sender lacks
		case len(fields) != 3 || !refs.IsID(fields[1]) || len(fields[2]) > 1024 || !git.ValidName(fields[2]):
			return nil, false, api.Errorf(api.CodeInvalid, "the push has a malformed command")
		case len(commands) == maxCommands:
			return nil, false, api.Errorf(api.CodeTooLarge, "a push may have %d refs", maxCommands)
		default:
			commands = append(commands, &command{ref: fields[2], commit: strings.TrimPrefix(fields[1], refs.NoID())})
		}
	}
	return commands, banded, nil
}

// judge adds a command to the change of its branch, or refuses it.
func (c *command) judge(held []store.Branch, changes map[string]change) error {
	for _, b := range held {
		next := changes[b.ID]
		switch suffix, hidden := strings.CutPrefix(c.ref, SavedPrefix(b.Name)); {
		case hidden && len(suffix) > maxSavedSuffix:
			return api.Errorf(api.CodeTooLarge, "a hidden ref's own name may have %d bytes", maxSavedSuffix)
		case hidden:
			if next.saved == nil {
				next.saved = map[string]string{}
			}
			next.saved[suffix] = c.commit
		case c.ref != HeadRef(b.Name) && c.ref != git.Heads+b.Name:
			continue
		case c.commit == "":
			return api.Errorf(api.CodeForbidden, "a sandbox can't delete its branch")
		case c.ref == HeadRef(b.Name):
			next.head = c.commit
		default:
			next.offer, c.offers = c.commit, true
		}
		c.branch, changes[b.ID] = b.ID, next
		return nil
	}
	return api.Errorf(api.CodeForbidden, "this sandbox may update only its own branches, such as %s", held[0].Name)
}

// take keeps what a push may change, and gives each other command its refusal.
func (s *Service) take(v visit, commands []*command, pack io.Reader) {
	changes := map[string]change{}
	var commits []string
	for _, c := range commands {
		if c.refusal = c.judge(v.held, changes); c.refusal == nil && c.commit != "" {
			commits = append(commits, c.commit)
		}
	}
	if len(changes) == 0 {
		return
	}
	failures, err := s.keepAll(v, changes, commits, pack)
	for _, c := range commands {
		c.refusal = cmp.Or(c.refusal, err, failures[c.branch])
	}
}

// keepAll returns the failure of each branch, by its id, or else that of the whole push.
func (s *Service) keepAll(v visit, changes map[string]change, commits []string, pack io.Reader) (map[string]error, error) {
	leave, err := s.enter(v)
	if err != nil {
		return nil, err
	}
	defer leave()
	view, err := v.mirror.View(v.Context(), idsOf(v.held)...)
	if err != nil {
		return nil, err
	}
	defer view.Close()
	ctx, cancel := context.WithTimeout(v.Context(), s.opts.Timeout)
	defer cancel()
	if len(commits) > 0 {
		if err := view.Receive(ctx, pack, s.opts.MaxPack, commits); err != nil {
			return nil, err
		}
	}
	failures := map[string]error{}
	for _, b := range v.held {
		if c, changed := changes[b.ID]; changed {
			failures[b.ID] = s.keep(ctx, view, b, c)
		}
	}
	return failures, nil
}

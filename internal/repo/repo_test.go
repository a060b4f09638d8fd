package repo_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/ident"
	"github.com/sandlot/sandlot/internal/repo"
	"github.com/sandlot/sandlot/internal/repo/vault"
	"github.com/sandlot/sandlot/internal/testenv"
)

func TestASandboxUpdatesOnlyItsOwnBranches(t *testing.T) {
	w := newWorld(t, oneCommit+"; git tag -am tag v1")
	mine, outsider := w.checkOut("mine"), w.newBox()
	must(t, w.claim(w.newBox(), "theirs"))
	before := w.upstream.sh("git for-each-ref")

	out, _ := mine.run(`save work; git push --porcelain origin HEAD:main HEAD:refs/heads/theirs HEAD:refs/heads/mine2 HEAD:refs/tags/v2 \
		HEAD:refs/sandlot/heads/theirs HEAD:refs/sandlot/saved/theirs/work HEAD:refs/sandlot/replaced/mine/x :v1`)
	if n := strings.Count(out, "may update only its own branches"); n != 8 {
		t.Errorf("%d of 8 refs were refused:\n%s", n, out)
	}
	w.upstream.prints(before, "git for-each-ref")

	head := mine.sh("git push -q origin mine; git rev-parse HEAD")
	w.upstream.prints(head, "git rev-parse mine")
	if b := w.branch("mine"); b.Head != head || b.Pushed != head || b.PushState != api.PushDone {
		t.Errorf("the record is %+v", b)
	}
	mine.fails("can't delete its branch", "git push origin :mine")
	outsider.fails("this sandbox has no repository", "git ls-remote "+outsider.url)
	refused(t, w.claim(outsider, "mine"), api.CodeConflict, mine.record.ID)
	refused(t, w.claim(outsider, "mine/sub"), api.CodeConflict, "both")
	refused(t, w.claim(outsider, "--force"), api.CodeInvalid, "valid name")

	for ref, want := range map[string]string{"": "main", "origin/mine": "mine", "v1": "main", head[:10]: "mine"} {
		w.upstream.prints(value(w.Resolve(t.Context(), w.repo, ref))(t), "git rev-parse "+want)
	}
	_, err := w.Resolve(t.Context(), w.repo, "--all")
	refused(t, err, api.CodeInvalid, "has no branch")
}

func TestSavedWorkIsHiddenUntilItsBranchIsHandedOn(t *testing.T) {
	w := newWorld(t, oneCommit)
	first, second := w.checkOut("work"), w.checkOut("other")
	must(t, w.claim(first, "sibling"))
	// The branch's history arrives by way of a sibling, which doesn't move with it.
	ids := strings.Fields(first.sh(`save committed; git push -q origin HEAD:refs/sandlot/heads/sibling; git push -q origin HEAD:refs/sandlot/heads/work
		save draft; git push -q origin HEAD:refs/sandlot/saved/work/draft; git rev-parse HEAD~ HEAD HEAD:draft`))
	w.upstream.prints("main", "git for-each-ref --format='%(refname:short)'")

	second.prints("HEAD\nrefs/heads/main", "git ls-remote origin | cut -f2")
	for _, id := range ids {
		second.fails("not our ref", "git fetch origin "+id)
	}
	_, err := w.Resolve(t.Context(), w.repo, ids[0])
	refused(t, err, api.CodeInvalid, "has no branch")
	refused(t, w.SetBranch(t.Context(), w.repo, "other", ids[0]), api.CodeInvalid, "isn't a commit that the server has")

	w.release(first, "work")
	must(t, w.claim(second, "work"))
	if start := value(w.Begin(t.Context(), w.repo, "work", ""))(t); start != ids[0] {
		t.Errorf("the branch continues from %s, want %s", start, ids[0])
	}
	second.prints("draft\ncommitted\nfirst", "git fetch -q origin refs/sandlot/saved/work/draft; git log --format=%s FETCH_HEAD")
	first.fails("only its own", "git push origin HEAD:refs/sandlot/heads/work")

	third := w.checkOut("stacked")
	third.prints("committed", "git fetch -q origin "+value(w.Begin(t.Context(), w.repo, "stacked", "work"))(t)+"; git show FETCH_HEAD:committed")
	third.fails("not our ref", "git fetch origin "+ids[1])
}

func TestOnlyItsOwnCommitsAreEverForcedOver(t *testing.T) {
	w := newWorld(t, oneCommit)
	b := w.checkOut("work")
	replaced := b.sh("save one; git push -qu origin work; git rev-parse HEAD")
	w.upstream.prints(b.sh("git commit -q --amend -m reworded; git push -q --force-with-lease; git rev-parse HEAD"), "git rev-parse work")
	if got := w.branch("work").Replaced; len(got) != 1 || got[0] != replaced {
		t.Errorf("the replaced heads are %v, want %s", got, replaced)
	}

	theirs := w.upstream.sh("git checkout -q work; save theirs; git checkout -q main; git rev-parse work")
	b.fails("somebody else's commits", "save two; git push --force")
	w.upstream.prints(theirs, "git rev-parse work")
	if kept := w.branch("work"); kept.Head != b.sh("git rev-parse HEAD") || kept.PushState != api.PushFailed {
		t.Errorf("the record is %+v", kept)
	}
	b.sh("git pull -q --rebase; git push -q")
	// Now the tip is its own, but theirs lies beneath.
	b.fails("somebody else's commits", "git reset -q --hard HEAD~2; save three; git push --force")
	w.upstream.prints("two\ntheirs\nreworded\nfirst", "git log --format=%s work")
}

func TestPacksAreLimitedAndChecked(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs git many times")
	}
	w := newWorld(t, oneCommit)
	b := w.checkOut("work")
	b.fails("max_pack_mb", "head -c 1500000 /dev/urandom >large; save large2; git push origin work")
	b.fails("hasDotgit", `git reset -q --hard origin/main
		tree=$(printf '100644 blob %s\t.git\n' $(git rev-parse HEAD:first) | git mktree); git push origin $(git commit-tree -m bad $tree):refs/heads/work`)
	b.fails("isn't a commit", "git push origin HEAD^{tree}:refs/sandlot/saved/work/tree")
	if left := w.glob("*", "branches", "*"); len(left) > 0 {
		t.Errorf("refused pushes left %v", left)
	}

	// What a later save replaces doesn't count against the branch.
	const snapshot = "git reset -q --hard origin/main; head -c 700000 /dev/urandom >large; save x; git push -qf origin HEAD:refs/sandlot/saved/work/"
	b.sh(snapshot + "a;" + snapshot + "a")
	if packs := w.glob("*", "branches", "*", "pack", "*.pack"); len(packs) != 1 {
		t.Errorf("the branch has the packs %v", packs)
	}
	b.fails("max_branch_mb", snapshot+"b")
	b.sh("git clone -q --mirror " + b.url + " copy; git -C copy cat-file -e refs/sandlot/saved/work/a:large")

	w.upstream.sh("head -c 1500000 /dev/urandom >large; save x")
	refused(t, w.Fetch(t.Context(), w.repo), api.CodeTooLarge, "max_fetch_mb")
}

func TestALocalRepositoryOnlyGainsABranch(t *testing.T) {
	w := newWorld(t, oneCommit+`; echo staged >first; git add first; echo dirty >first; git worktree add -q -b linked ../linked
		mkdir .git/hooks; printf '#!/bin/sh\ntouch %s/ran\n' "$PWD" >.git/hook; chmod +x .git/hook
		for hook in pre-receive update post-receive reference-transaction push-to-checkout; do cp .git/hook .git/hooks/$hook; done
		git config receive.denyCurrentBranch updateInstead; git config core.fsmonitor "$PWD/.git/hook"`)
	owner := os.Getuid()
	if owner == 0 {
		owner = 1234
		must(t, os.Chmod(filepath.Dir(w.upstream.path), 0o755))
		w.upstream.sh("chown -R 1234:1234 . ../linked")
	}
	const state = "ls; cat first .git/HEAD .git/refs/heads/main .git/refs/heads/linked; cksum .git/index"
	before := w.upstream.sh(state)

	b := w.checkOut("work")
	must(t, errors.Join(w.claim(b, "main"), w.claim(b, "linked")))
	head := b.sh("save change; git push -q origin work; git rev-parse HEAD")
	b.fails("checked out", "git push origin HEAD:main")
	b.fails("checked out", "git push origin HEAD:linked")
	w.upstream.prints(head, "cat .git/refs/heads/work")
	w.upstream.prints(before, state)
	w.upstream.prints("", fmt.Sprintf("find . ! -uid %d -o -name '*.lock'", owner))

	again, created, err := w.Register(w.asOperator(), ident.New(), api.RepoRequest{URL: filepath.Join(w.upstream.path, ".git", "hooks")})
	if must(t, err); created || again.ID != w.repo.ID || again.Shared {
		t.Errorf("registering a folder inside it gave %+v", again)
	}
}

func TestUnusualRepositoriesWork(t *testing.T) {
	if testing.Short() {
		t.Skip("it repeats the ground of the others")
	}
	t.Parallel()
	for name, setUp := range map[string]string{
		"empty":    "git init -qb main",
		"sha256":   "git init -qb main --object-format=sha256; save first",
		"detached": oneCommit + "; git checkout -q --detach; save second",
		"shallow":  "mkdir ../deep; (cd ../deep; " + oneCommit + "; save second); git clone -q --depth 1 file://$PWD/../deep .",
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, setUp)
			start := value(w.Resolve(t.Context(), w.repo, ""))(t)
			w.upstream.prints(start, "git rev-parse -q --verify HEAD || :")
			b := w.checkOut("work")
			b.prints(start, "git rev-parse -q --verify HEAD || :")
			w.upstream.prints(b.sh("save change; git push -q origin work; git rev-parse HEAD"), "git fsck --no-dangling 2>/dev/null; git rev-parse work")
		})
	}
}

func TestARepositoryWithOnlySandboxesBranchesIsStillEmpty(t *testing.T) {
	w := newWorld(t, "git init -qb sandlot/"+ident.New()+"; save first; git symbolic-ref HEAD refs/heads/unborn")
	if start := value(w.Resolve(t.Context(), w.repo, ""))(t); start != "" {
		t.Errorf("a checkout would start at %s", start)
	}
	w.upstream.sh("git branch other $(git rev-parse --branches)")
	must(t, w.Fetch(t.Context(), w.repo))
	_, err := w.Resolve(t.Context(), w.repo, "")
	refused(t, err, api.CodeInvalid, "no default branch")
}

func TestAPartialCloneIsNotCalledCorrupt(t *testing.T) {
	w := newWorld(t, "mkdir ../full; (cd ../full; "+oneCommit+"; git config uploadpack.allowFilter true); git clone -qn --filter=blob:none file://$PWD/../full .")
	refused(t, w.Fetch(t.Context(), w.repo), api.CodeUnsupported, "partial clone")
}

func TestJoiningAMirrorsPacksKeepsWhatUpstreamDropped(t *testing.T) {
	w := newWorld(t, oneCommit)
	b := w.checkOut("work")
	b.sh("save change; git push -q origin HEAD:refs/sandlot/heads/work")
	copies := map[string]string{} // as if after many fetches
	for _, name := range w.glob("*", "objects", "pack", "*") {
		for i := range 31 {
			copied := fmt.Sprintf("pack-%040d%s", i, filepath.Ext(name))
			copies["pack/"+copied] = filepath.Join(b.path, "..", copied)
			must(t, os.Link(filepath.Join(w.dir, name), copies["pack/"+copied]))
		}
	}
	must(t, vault.New(w.db, w.blobs, t.TempDir()).Commit(t.Context(), vault.Part{Repo: w.repo.ID, Path: "objects"}, vault.Change{Add: copies}))
	w.upstream.sh("git update-ref HEAD $(git commit-tree -m unrelated $(git mktree </dev/null))")
	must(t, w.Fetch(t.Context(), w.repo))
	testenv.Eventually(t, "the packs are joined", func() bool { return len(w.glob("*", "objects", "pack", "*.pack")) == 1 })
	b = w.replica(w.blobs).boxFor(b.record)
	b.prints("change\nfirst", "git clone -q --mirror "+b.url+" copy; git -C copy log --format=%s refs/sandlot/heads/work")
}

func TestRemovalLosesNoWorkUnlessForced(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs git many times")
	}
	w := newWorld(t, oneCommit)
	ctx, b := w.asOperator(), w.checkOut("work")
	must(t, errors.Join(w.claim(b, "spare"), w.claim(b, "unused")))
	b.sh("save one; git push -q origin HEAD:refs/sandlot/heads/work; save two; git push -q origin HEAD:refs/sandlot/heads/spare")
	refused(t, w.Remove(ctx, "app", true), api.CodeConflict, b.record.ID)
	refused(t, w.Discard(ctx, "app", "spare"), api.CodeConflict, b.record.ID)
	for _, name := range []string{"work", "spare", "unused"} {
		w.release(b, name)
	}
	must(t, w.Sweep(ctx, time.Now()))
	if left := value(w.Branches(ctx, "app", api.Paging{}))(t).Items; len(left) != 2 || len(w.glob("*", "branches", "*")) != 2 {
		t.Fatalf("a sweep left the branches %+v", left)
	}
	value(w.PushBranch(ctx, "app", "work"))(t)
	refused(t, w.Remove(ctx, "app", false), api.CodeConflict, "spare has work that only the server keeps")
	must(t, w.Discard(ctx, "app", "spare"))
	must(t, w.Remove(ctx, "app", false))
	if left := w.glob(w.repo.ID); len(left) > 0 || len(w.blobKeys()) > 0 {
		t.Errorf("the mirror is still there")
	}
	w.upstream.prints("one", "git show work:one")
}

func TestASandboxGainsNoRepositoryByDeclaringASubmodule(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs git many times")
	}
	w := newWorld(t, "for name in lib private; do mkdir ../$name; (cd ../$name; git init -qb main; save $name); done; git init -qb main\n"+
		`printf '[submodule "lib"]\npath = lib\nurl = ../lib\n' >.gitmodules; git add .gitmodules
		git update-index --add --cacheinfo 160000,$(git -C ../lib rev-parse HEAD),lib; git commit -qm first`)
	b := w.checkOut("work")
	commit := b.sh(`printf '[submodule "private"]\npath = private\nurl = ../private\n' >>.gitmodules; git add .gitmodules
		git update-index --add --cacheinfo 160000,$(git -C ../private rev-parse HEAD),private; git commit -qm more; git push -q origin work; git rev-parse HEAD`)
	modules := value(w.Submodules(t.Context(), w.repo, commit, "work"))(t)
	if len(modules) != 2 || modules[0].Skipped != "" || modules[1].URL != "" || !strings.Contains(modules[1].Skipped, "only a sandbox's branch") {
		t.Fatalf("the submodules are %+v", modules)
	}
	b = w.replica(w.blobs).boxFor(b.record)
	b.prints("lib", "git clone -q "+b.url+strings.TrimPrefix(modules[0].URL, repo.URL(w.repo))+" copy; cat copy/lib")
	b.fails("can only be read", "git -C copy push origin HEAD:refs/heads/work")
}

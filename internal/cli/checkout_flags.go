package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/client"
	"github.com/sandlot/sandlot/internal/cli/common"
)

// checkoutFlags are the flags that give a new sandbox repositories.
type checkoutFlags struct {
	repos       []string
	ref, branch string
}

func (f *checkoutFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.repos, "repo", nil, "check out a `repository`: a registered one's name, a URL, or a path such as . or ../app")
	cmd.Flags().StringVar(&f.ref, "ref", "", "the branch, tag or `commit` that each --repo starts from")
	cmd.Flags().StringVar(&f.branch, "branch", "", "the `branch` to work on in each --repo, continued if it exists (default sandlot/ID)")
}

// wanted returns the repositories as they were typed.
func (f *checkoutFlags) wanted() (repos []api.SandboxRepo, _ error) {
	if len(f.repos) == 0 && f.ref+f.branch != "" {
		return nil, errors.New("--ref and --branch need a --repo")
	}
	for _, name := range f.repos {
		repos = append(repos, api.SandboxRepo{Name: name, Ref: f.ref, Branch: f.branch})
	}
	return repos, nil
}

// registerRepos replaces each path and URL among repos with the name that the server has for it.
func registerRepos(ctx context.Context, c *client.Client, repos []api.SandboxRepo) error {
	for i, given := range repos {
		location := given.Name
		if !strings.Contains(filepath.ToSlash(location), "/") && location != "." && location != ".." {
			continue
		}
		var err error
		if !strings.Contains(location, "://") {
			location, err = filepath.Abs(location)
		}
		var registered *api.Repo
		if err == nil {
			registered, err = c.CreateRepo(ctx, api.RepoRequest{URL: location})
		}
		if err != nil {
			return fmt.Errorf("--repo: %w", err)
		}
		repos[i].Name = registered.Name
	}
	return nil
}

// awaitCheckouts waits for a new sandbox's clones, which may take longer than any one call waits.
func (a *app) awaitCheckouts(ctx context.Context, c *client.Client, sb *api.Sandbox) error {
	if len(sb.Repos) == 0 {
		return nil
	}
	for now := sb; !now.State.Settled(); {
		var err error
		if now, err = c.Start(ctx, sb.ID); !usable(err) || now == nil {
			return err
		}
	}
	for checkout, err := range c.Checkouts(ctx, client.CheckoutFilter{Sandbox: sb.ID}) {
		if err != nil {
			return err
		}
		if checkout.Warning != "" {
			fmt.Fprintf(a.stderr, "sandlot: %s: %s\n", checkout.Repo, common.Printable(checkout.Warning))
		}
	}
	return nil
}

// inFirstCheckout makes a command's folder relative to a sandbox's first checkout, if it has one.
func inFirstCheckout(sb *api.Sandbox, cwd string) string {
	if len(sb.Repos) == 0 || path.IsAbs(cwd) {
		return cwd
	}
	return path.Join(sb.Repos[0].Path, cwd)
}

// reportWriteBack says where the work of a sandbox that has ended is. Work that isn't where it
// should be is an error.
func (a *app) reportWriteBack(ctx context.Context, c *client.Client, sandbox string) (failures error) {
	for checkout, err := range c.Checkouts(ctx, client.CheckoutFilter{Sandbox: sandbox}) {
		switch {
		case err != nil:
			return fmt.Errorf("learn what became of the changes: %w", err)
		case checkout.SaveError != "":
			return fmt.Errorf("the changes couldn't be saved, so the sandbox's volume is kept: %s\ntry again with: sandlot checkout save %s", checkout.SaveError, sandbox)
		case checkout.PushState == api.PushDone:
			fmt.Fprintf(a.stderr, "sandlot: the changes are on the branch %s of %s\n", checkout.Branch, checkout.Repo)
		case checkout.PushState != api.PushNone:
			failures = errors.Join(failures, fmt.Errorf("the changes are safe in the server's mirror, but weren't pushed: %s\ntry again with: sandlot repo push %s %s",
				cmp.Or(checkout.PushError, "the push hasn't finished"), checkout.Repo, checkout.Branch))
		case checkout.Uncommitted == "" && len(checkout.Aside)+len(checkout.Nested) == 0 && !checkout.SavedAt.IsZero():
			fmt.Fprintf(a.stderr, "sandlot: nothing changed in %s\n", checkout.Repo)
		}
		if checkout.Uncommitted != "" {
			fmt.Fprintf(a.stderr, "sandlot: %s was left off its branch, or amid a merge or rebase; the server keeps that work as the commit %s, with the branch %s\n",
				checkout.Repo, checkout.Uncommitted, checkout.Branch)
		}
		if len(checkout.Aside) > 0 {
			fmt.Fprintf(a.stderr, "sandlot: %s has other work in %s; the server keeps that under hidden refs of the branch %s\n",
				checkout.Repo, common.Printable(strings.Join(checkout.Aside, ", ")), checkout.Branch)
		}
		for _, inner := range checkout.Nested {
			fmt.Fprintf(a.stderr, "sandlot: %s in %s is a repository of its own; the server keeps its changes under hidden refs of the branch %s\n",
				common.Printable(inner), checkout.Repo, checkout.Branch)
		}
	}
	return failures
}

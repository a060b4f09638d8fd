package image

import (
	"cmp"
	"context"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/check"
	"github.com/sandlot/sandlot/internal/ident"
	"github.com/sandlot/sandlot/internal/image/dockerfile"
)

// vet refuses a build whose commands wouldn't be allowed, before any of them has run.
func (b *build) vet(ctx context.Context) error {
	checked := false
	for _, in := range b.file.Steps {
		if in.Keyword != dockerfile.Run {
			continue
		}
		req := api.CommandRequest{Argv: in.List}
		if in.List == nil {
			req.Command = in.Rest
		}
		if err := cmp.Or(b.vetCommand(ctx, req), check.String("command", in.Rest, api.MaxStringSize)); err != nil {
			return in.Blame(err)
		}
		if !checked {
			if err := b.vetSandbox(ctx); err != nil {
				return err
			}
		}
		checked = true
	}
	return nil
}

func (b *build) vetCommand(ctx context.Context, req api.CommandRequest) error {
	verdict, err := b.opts.Policy.Check(ctx, req)
	if err == nil && verdict.Action == api.PolicyConfirm {
		err = api.Errorf(api.CodePolicyDenied, "%s; a build has nobody to confirm it", verdict.Why)
	}
	return err
}

// vetSandbox refuses a build whose steps couldn't have their sandboxes.
func (b *build) vetSandbox(ctx context.Context) error {
	hardening, err := b.opts.Sandboxes.Hardening(ctx)
	if hardening.Enforced {
		return errHardened()
	}
	return cmp.Or(err, b.opts.Sandboxes.Check(context.WithValue(ctx, buildKey{}, true), b.settings(ident.New())))
}

func errHardened() error {
	return api.Errorf(api.CodePolicyDenied, "this workspace's sandboxes are hardened, so nothing runs as root; build the image elsewhere, and load it")
}

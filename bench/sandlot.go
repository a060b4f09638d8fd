package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/client"
)

// sandlot is the engine that uses Sandlot's REST API, through the Go SDK.
type sandlot struct {
	*server
	others []*sandlot // which last until the end of a row
}

// another starts one more server of the same binary, for the rest of a row.
func (s *sandlot) another(ctx context.Context, settings string) (*sandlot, error) {
	srv, err := startServer(ctx, s.process.Path, settings)
	if err != nil {
		return nil, err
	}
	s.others = append(s.others, &sandlot{server: srv})
	return s.others[len(s.others)-1], nil
}

func (s *sandlot) create(ctx context.Context) (box, error) {
	sb, err := s.Create(context.WithoutCancel(ctx), api.SandboxSettings{})
	if err != nil {
		return nil, err
	}
	return sandbox{s.Client, sb.ID}, nil
}

func (s *sandlot) processes(context.Context) ([]int, error) { return descendants(s.pid()) }

func (s *sandlot) clear(ctx context.Context) error {
	all, err := client.Collect(s.Sandboxes(ctx, client.SandboxFilter{}))
	for _, sb := range all {
		if purgeErr := s.Purge(ctx, sb.ID); api.CodeOf(purgeErr) != api.CodeNotFound {
			err = errors.Join(err, purgeErr)
		}
	}
	return err
}

type sandbox struct {
	client *client.Client
	id     string
}

func (s sandbox) run(ctx context.Context, argv ...string) (string, error) {
	c, err := s.client.Run(ctx, s.id, api.CommandRequest{Argv: argv})
	if err := succeeded(c, err); err != nil {
		return "", err
	}
	return c.Stdout, nil
}

func (s sandbox) follow(ctx context.Context, stdout io.Writer, argv ...string) error {
	c, err := s.client.Run(ctx, s.id, api.CommandRequest{Argv: argv, Background: api.BackgroundNow})
	if err != nil {
		return err
	}
	if err := s.client.Output(ctx, c.ID, stdout, client.OutputOptions{Follow: true}); err != nil {
		return err
	}
	return succeeded(s.client.Wait(ctx, c.ID))
}

func (s sandbox) stream(ctx context.Context, stdout io.Writer, argv ...string) error {
	stream, err := s.client.Stream(ctx, s.id, api.CommandRequest{Argv: argv, Background: api.BackgroundNever})
	if err != nil {
		return err
	}
	return succeeded(stream.Copy(stdout, io.Discard))
}

func succeeded(c *api.Command, err error) error {
	switch {
	case err != nil:
		return err
	case c.ExitCode == nil:
		return fmt.Errorf("%q is %s, with no exit status", c.Request.Argv, c.State)
	case *c.ExitCode != 0:
		return fmt.Errorf("%q exited with %d: %s", c.Request.Argv, *c.ExitCode, c.Stderr)
	default:
		return nil
	}
}

func (s sandbox) upload(ctx context.Context, path string, content io.Reader, _ size) error {
	_, err := s.client.Upload(ctx, s.id, path, content, client.WriteOptions{Overwrite: true})
	return err
}

func (s sandbox) download(ctx context.Context, path string, content io.Writer) error {
	f, err := s.client.Open(ctx, s.id, path)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = io.Copy(content, f)
	return err
}

func (s sandbox) pause(ctx context.Context) error {
	_, err := s.client.Pause(ctx, s.id)
	return err
}

func (s sandbox) resume(ctx context.Context) error {
	_, err := s.client.Resume(ctx, s.id)
	return err
}

func (s sandbox) delete(ctx context.Context) error { return s.client.Delete(ctx, s.id) }

func (s sandbox) purge(ctx context.Context) error { return s.client.Purge(ctx, s.id) }

func (s sandbox) state(ctx context.Context) (state, error) {
	sb, err := s.client.Sandbox(ctx, s.id)
	switch {
	case api.CodeOf(err) == api.CodeNotFound:
		return gone, nil
	case err != nil:
		return "", err
	default:
		return state(sb.State), nil
	}
}

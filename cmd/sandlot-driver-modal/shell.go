package main

import (
	"context"
	"io"
	"slices"
	"time"

	modal "github.com/modal-labs/modal-client/go"

	"github.com/sandlot/sandlot/driver/module"
)

const (
	maxOutput = 64 << 10
	// inputPiece stays well under gRPC's usual limit for a message.
	inputPiece = 1 << 20
	// execTimeout bounds the reading of output, for which the SDK takes no context.
	execTimeout = 5 * time.Minute
)

// shell works inside one sandbox, as root.
type shell struct{ sandbox *modal.Sandbox }

func (s shell) Run(ctx context.Context, script string) (string, int, error) {
	return s.exec(ctx, nil, "exec 2>&1\n"+script)
}

func (s shell) Upload(ctx context.Context, path string, content []byte) error {
	output, status, err := s.exec(ctx, content, `exec 2>&1; cat >"$1"`, path)
	if err == nil && status != 0 {
		return module.Errorf(module.CodeFailed, "writing %s: %.200s", path, output)
	}
	return err
}

func (s shell) exec(ctx context.Context, input []byte, script string, args ...string) (output string, status int, _ error) {
	argv := slices.Concat([]string{"sh", "-c", script, "sh"}, args)
	process, err := s.sandbox.Exec(ctx, argv, &modal.SandboxExecParams{Stderr: modal.Ignore, Timeout: execTimeout})
	if err != nil {
		return "", 0, classify(err)
	}
	defer process.Stdout.Close()
	for piece := range slices.Chunk(input, inputPiece) {
		if _, err := process.Stdin.Write(piece); err != nil {
			return "", 0, classify(err)
		}
	}
	if input != nil {
		if err := process.Stdin.Close(); err != nil {
			return "", 0, classify(err)
		}
	}
	if status, err = process.Wait(ctx, nil); err != nil {
		return "", 0, classify(err)
	}
	text, err := io.ReadAll(io.LimitReader(process.Stdout, maxOutput))
	return string(text), status, classify(err)
}

func (s shell) Endpoint(ctx context.Context, port int) (module.Endpoint, error) {
	pass, err := s.sandbox.CreateConnectToken(ctx, &modal.SandboxCreateConnectTokenParams{Port: port})
	if err != nil {
		return module.Endpoint{}, classify(err)
	}
	return module.Endpoint{URL: pass.URL, Headers: map[string]string{"Authorization": "Bearer " + pass.Token}}, nil
}

package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/sandlot/sandlot/driver/module"
)

// shell works in one session.
type shell struct {
	machine
	api module.REST
}

func (v vercel) Open(ctx context.Context, id string) (module.Shell, error) {
	m, err := v.get(ctx, id)
	return shell{machine: m, api: v.api}, err
}

// Run reads lines of JSON: the command, its output, and the command again with its status.
func (s shell) Run(ctx context.Context, script string) (string, int, error) {
	body := object{"command": "sh", "args": []string{"-c", script}, "env": object{}, "sudo": false, "wait": true, "logs": true}
	reply, _, err := s.api.Do(ctx, module.Call{Method: http.MethodPost, Path: s.Session.path("cmd"), Body: body})
	if err != nil {
		return "", 0, err
	}
	var output strings.Builder
	for text := range bytes.Lines(reply) {
		var line struct {
			Command struct {
				ExitCode *int `json:"exitCode"`
			} `json:"command"`
			Stream string          `json:"stream"`
			Data   json.RawMessage `json:"data"`
		}
		var data string
		switch err := s.api.Decode(text, &line); {
		case err != nil:
			return "", 0, err
		case line.Command.ExitCode != nil:
			return output.String(), *line.Command.ExitCode, nil
		case line.Stream == "error":
			return "", 0, module.Errorf(module.CodeUnavailable, "Vercel lost a command: %.300s", line.Data)
		case json.Unmarshal(line.Data, &data) == nil:
			output.WriteString(data)
		}
	}
	return "", 0, module.Errorf(module.CodeUnavailable, "Vercel's reply ended before the command did")
}

// Upload sends a gzipped tar file to be unpacked at the root.
func (s shell) Upload(ctx context.Context, path string, content []byte) error {
	var body bytes.Buffer
	zipped, _ := gzip.NewWriterLevel(&body, gzip.BestSpeed) // the level is valid
	archive := tar.NewWriter(zipped)
	if err := archive.WriteHeader(&tar.Header{Name: strings.TrimPrefix(path, "/"), Mode: 0o600, Size: int64(len(content))}); err != nil {
		return err
	}
	_, err := archive.Write(content)
	if err := errors.Join(err, archive.Close(), zipped.Close()); err != nil {
		return err
	}
	header := http.Header{"Content-Type": {"application/gzip"}, "X-Cwd": {"/"}}
	return s.api.JSON(ctx, module.Call{Method: http.MethodPost, Path: s.Session.path("fs/write"), Header: header, Body: body.Bytes()}, nil)
}

// Endpoint is a public address. The guest's own TLS keeps strangers out.
func (s shell) Endpoint(_ context.Context, port int) (module.Endpoint, error) {
	for _, route := range s.Routes {
		if route.Port == port {
			return module.Endpoint{URL: route.URL}, nil
		}
	}
	return module.Endpoint{}, fmt.Errorf("port %d of Vercel's sandbox %s has no address", port, s.Sandbox.Name)
}

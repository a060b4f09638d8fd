package main

import (
	"bytes"
	"context"
	"errors"
	"mime/multipart"
	"net/http"
	"strconv"
	"strings"

	"github.com/sandlot/sandlot/driver/module"
)

// scriptSeconds replaces the toolbox's own limit of ten.
const scriptSeconds = 120

// shell works through the toolbox, Daytona's daemon in each machine.
type shell struct {
	id           string
	api, toolbox module.REST
}

func (d daytona) Open(ctx context.Context, id string) (module.Shell, error) {
	sb, err := d.get(ctx, id)
	if err != nil {
		return nil, err
	}
	toolbox := d.api
	toolbox.URL = strings.TrimSuffix(sb.ToolboxProxyURL, "/") + module.Path("/%s", id)
	return shell{id: id, api: d.api, toolbox: toolbox}, nil
}

func (s shell) Run(ctx context.Context, script string) (string, int, error) {
	body := map[string]any{"command": module.ShellCommand(script), "timeout": scriptSeconds}
	var reply struct {
		ExitCode int    `json:"exitCode"`
		Result   string `json:"result"`
	}
	err := s.toolbox.JSON(ctx, module.Call{Method: http.MethodPost, Path: "/process/execute", Body: body}, &reply)
	return reply.Result, reply.ExitCode, err
}

func (s shell) Upload(ctx context.Context, path string, content []byte) error {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	if err := form.WriteField("files[0].path", path); err != nil {
		return err
	}
	file, err := form.CreateFormFile("files[0].file", path)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err := errors.Join(err, form.Close()); err != nil {
		return err
	}
	header := http.Header{"Content-Type": {form.FormDataContentType()}}
	return s.toolbox.JSON(ctx, module.Call{Method: http.MethodPost, Path: "/files/bulk-upload", Header: header, Body: body.Bytes()}, nil)
}

// Endpoint is the port's private preview, whose token lasts until the machine stops.
func (s shell) Endpoint(ctx context.Context, port int) (module.Endpoint, error) {
	var preview struct {
		URL   string `json:"url"`
		Token string `json:"token"`
	}
	path := module.Path("/sandbox/%s/ports/%s/preview-url", s.id, strconv.Itoa(port))
	err := s.api.JSON(ctx, module.Call{Method: http.MethodGet, Path: path}, &preview)
	return module.Endpoint{URL: preview.URL, Headers: map[string]string{"X-Daytona-Preview-Token": preview.Token}}, err
}

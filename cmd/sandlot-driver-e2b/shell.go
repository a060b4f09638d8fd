package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"mime/multipart"
	"net/http"
	"net/url"
	"strconv"

	"github.com/sandlot/sandlot/driver/module"
)

const (
	envdPort = 49983
	// openSeconds is the timeout of a connect that is only for the sandbox's tokens.
	openSeconds = 15
	// frameHeader is the flags and the length before each message of a Connect stream.
	frameHeader = 5
)

// shell calls envd, the daemon in each of E2B's sandboxes.
type shell struct {
	provider *provider
	sandbox  sandbox
	envd     module.REST
}

func (p *provider) Open(ctx context.Context, id string) (module.Shell, error) {
	found, err := p.connect(ctx, id, openSeconds)
	if err != nil {
		return nil, err
	}
	s := &shell{provider: p, sandbox: found}
	at := s.at(envdPort)
	s.envd = module.REST{Provider: "E2B's sandbox", URL: at.URL, Header: http.Header{"X-Access-Token": {found.AccessToken}}}
	for name, value := range at.Headers {
		s.envd.Header.Set(name, value)
	}
	return s, nil
}

func (s *shell) at(port int) module.Endpoint {
	own := fmt.Sprintf("https://%d-%s.%s", port, s.sandbox.ID, cmp.Or(s.sandbox.Domain, s.provider.domain))
	return module.Endpoint{
		URL:     cmp.Or(s.provider.sandboxURL, own),
		Headers: map[string]string{"E2b-Sandbox-Id": s.sandbox.ID, "E2b-Sandbox-Port": strconv.Itoa(port)},
	}
}

func (s *shell) Endpoint(_ context.Context, port int) (module.Endpoint, error) {
	at := s.at(port)
	at.Headers["E2b-Traffic-Access-Token"] = s.sandbox.TrafficToken
	return at, nil
}

// Upload sends a form, which every version of envd takes.
func (s *shell) Upload(ctx context.Context, path string, content []byte) error {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	file, err := form.CreateFormFile("file", path)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err := errors.Join(err, form.Close()); err != nil {
		return err
	}
	return s.envd.JSON(ctx, module.Call{Method: http.MethodPost, Path: "/files", Query: url.Values{"path": {path}},
		Header: http.Header{"Content-Type": {form.FormDataContentType()}}, Body: body.Bytes()}, nil)
}

// Run uses a login shell, as E2B's SDKs do, so that commands get the template's PATH.
func (s *shell) Run(ctx context.Context, script string) (string, int, error) {
	request, err := json.Marshal(fields{"process": fields{"cmd": "/bin/bash", "args": []string{"-l", "-c", script}}, "stdin": false})
	if err != nil {
		return "", 0, err
	}
	stream, _, err := s.envd.Do(ctx, module.Call{
		Method: http.MethodPost, Path: "/process.Process/Start",
		Header: http.Header{"Content-Type": {"application/connect+json"}, "Connect-Protocol-Version": {"1"}},
		Body:   append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(request))), request...),
	})
	if err != nil {
		return "", 0, err
	}
	return s.collect(stream)
}

// collect reads a process's events.
func (s *shell) collect(stream []byte) (string, int, error) {
	var output []byte
	for len(stream) >= frameHeader {
		end := frameHeader + int(binary.BigEndian.Uint32(stream[1:]))
		if end > len(stream) {
			break
		}
		var message struct {
			Event struct {
				Data struct{ Stdout, Stderr []byte }
				End  *struct{ ExitCode int }
			}
			Error *struct{ Code, Message string }
		}
		if err := s.envd.Decode(stream[frameHeader:end], &message); err != nil {
			return "", 0, err
		}
		output = append(append(output, message.Event.Data.Stdout...), message.Event.Data.Stderr...)
		switch stream = stream[end:]; {
		case message.Event.End != nil:
			return string(output), message.Event.End.ExitCode, nil
		case message.Error != nil && message.Error.Code != "unavailable":
			return "", 0, fmt.Errorf("E2B's sandbox refused a command: %s: %s", message.Error.Code, message.Error.Message)
		}
	}
	return "", 0, module.Errorf(module.CodeUnavailable, "E2B's sandbox didn't report the end of a command")
}

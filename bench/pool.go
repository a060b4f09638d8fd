package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"
)

const poolSize = 2

// warmStart is coldStart on a server with a pool. Each sample ends once that is full again, so
// that refilling it takes nothing from the next contestant.
func warmStart(ctx context.Context, e engine) (sampler, error) {
	s, pooled := e.(*sandlot)
	if !pooled {
		return coldStart(1)(ctx, e)
	}
	s, err := s.another(ctx, fmt.Sprintf("[pool]\nsize = %d\n", poolSize))
	if err != nil {
		return nil, err
	}
	start, err := coldStart(1)(ctx, s)
	return func(ctx context.Context) (float64, error) {
		ms, err := start(ctx)
		return ms, errors.Join(err, s.awaitFullPool(ctx))
	}, errors.Join(err, s.awaitFullPool(ctx))
}

func (s *server) awaitFullPool(ctx context.Context) error {
	for {
		if ready, err := s.metric(ctx, "sandlot_warm_instances"); err != nil || ready == poolSize {
			return err
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// metric returns one of the server's that has no labels.
func (s *server) metric(ctx context.Context, name string) (float64, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, s.url+"/metrics", nil)
	if err != nil {
		return 0, err
	}
	req.Header.Set("Authorization", "Bearer "+s.token)
	reply, err := http.DefaultClient.Do(req)
	if err != nil {
		return 0, err
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	if err != nil {
		return 0, err
	}
	for line := range strings.Lines(string(text)) {
		if value, found := strings.CutPrefix(line, name+" "); found {
			return strconv.ParseFloat(strings.TrimSpace(value), 64)
		}
	}
	return 0, fmt.Errorf("the server has no metric %s", name)
}

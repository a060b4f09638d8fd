package server

import (
	"time"

	"github.com/sandlot/sandlot/internal/checkout"
)

func (s *services) addCheckouts() error {
	c := s.config.Checkouts
	s.Checkouts = checkout.New(checkout.Options{
		DB: s.db, Sandboxes: s.Sandboxes, Repos: s.Repos, Log: s.Log, WorkDir: s.driver.Capabilities().WorkDir,
		CloneTimeout: time.Duration(c.CloneTimeoutMS) * time.Millisecond, SaveTimeout: time.Duration(c.SaveTimeoutMS) * time.Millisecond,
	})
	s.Scopes.UseCheckouts(s.Checkouts)
	return nil
}

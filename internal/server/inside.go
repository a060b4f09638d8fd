package server

import (
	"github.com/sandlot/sandlot/internal/artifact"
	"github.com/sandlot/sandlot/internal/inside"
	"github.com/sandlot/sandlot/internal/knowledge"
	"github.com/sandlot/sandlot/internal/store"
)

// addKnowledge adds what sandboxes leave behind: notes and artifacts.
func (s *services) addKnowledge() error {
	k, a := s.config.Knowledge, s.config.Artifacts
	s.Knowledge = knowledge.New(s.db, store.Stock{Count: k.MaxNotes, Bytes: k.MaxTotalMB << 20})
	s.Artifacts = artifact.New(artifact.Options{
		DB: s.db, Blobs: s.blobs, Sandboxes: s.Sandboxes, Files: s.Files, Epoch: s.epoch,
		MaxSize: a.MaxSizeMB << 20, PerUser: store.Stock{Count: a.MaxPerUser, Bytes: a.MaxTotalMB << 20}, MinFree: s.config.Limits.MinFreeMB << 20,
	})
	s.sweeps = append(s.sweeps, s.Artifacts.Sweep)
	return nil
}

// addInside opens the door that sandboxes call back on. It follows the services behind that.
func (s *services) addInside() error {
	s.Sandboxes.Extend(inside.Extension(inside.Services{
		Auth: s.Auth, Sandboxes: s.Sandboxes, Knowledge: s.Knowledge, Artifacts: s.Artifacts, Worktrees: s.Worktrees, Browser: s.Browser, Log: s.Log,
	}))
	s.Instructions.Add(inside.Instructions)
	return nil
}

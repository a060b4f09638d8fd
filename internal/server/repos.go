package server

import (
	"fmt"
	"time"

	"github.com/sandlot/sandlot/internal/repo"
)

func (s *services) addRepos() error {
	roots, err := readCertificates(s.config.Egress.CAFiles)
	if err != nil {
		return fmt.Errorf("egress.ca_files: %w", err)
	}
	c := s.config.Repos
	s.Repos = repo.New(repo.Options{
		DB: s.db, Secrets: s.Secrets, Egress: s.Egress, Log: s.Log, Blobs: s.blobs, Dir: s.dir.Path("repos"), Roots: roots,
		BranchPrefix: c.BranchPrefix, Timeout: time.Duration(c.TimeoutMS) * time.Millisecond,
		MaxPack: c.MaxPackMB << 20, MaxBranch: c.MaxBranchMB << 20, MaxFetch: c.MaxFetchMB << 20,
	})
	s.Egress.Provide(repo.Host, s.Repos.Serve)
	s.sweeps = append(s.sweeps, s.Repos.Sweep)
	s.closers = append(s.closers, s.Repos.Close)
	return nil
}

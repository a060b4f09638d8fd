package server

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/sandlot/sandlot/internal/auth"
	"github.com/sandlot/sandlot/internal/datadir"
	"github.com/sandlot/sandlot/internal/store"
)

// Names in the data folder.
const (
	installationFile = "installation"
	keyFile          = "secrets.key"
	blobsFolder      = "blobs"
)

// claimFolder ties the data folder to its database. With another database, the reconciler would
// take every running instance for a stray.
func claimFolder(ctx context.Context, db *store.DB, dir datadir.Dir) (store.Installation, error) {
	path := dir.Path(installationFile)
	own, err := readLine(path)
	if err == nil && own != "" {
		err = checkDatabase(ctx, db, dir, own) // first, so that a refusal leaves an empty database empty
	}
	if err != nil {
		return store.Installation{}, err
	}
	installation, err := db.BeginEpoch(ctx)
	if err == nil && own == "" {
		err = writeLine(path, installation.ID)
	}
	return installation, err
}

func checkDatabase(ctx context.Context, db *store.DB, dir datadir.Dir, own string) error {
	switch id, err := db.InstallationID(ctx); {
	case store.IsNotFound(err):
		return fmt.Errorf("the data folder %s belongs to installation %s, but this database is empty; move the records there with 'sandlot migrate', or use another folder",
			dir.Path(), own)
	case err == nil && id != own:
		return fmt.Errorf("the data folder %s belongs to installation %s, but this database is %s; use the database that goes with it, or another folder", dir.Path(), own, id)
	default:
		return err
	}
}

// ensureAdminToken writes a new admin token, unless the folder has one that works.
func ensureAdminToken(ctx context.Context, service *auth.Service, dir datadir.Dir) error {
	secret, err := readLine(dir.TokenFile())
	if err != nil {
		return err
	}
	if works, err := service.Accepts(ctx, secret); works || err != nil {
		return err
	}
	if secret, err = service.IssueAdminToken(ctx); err != nil {
		return fmt.Errorf("making the admin's token: %w", err)
	}
	return writeLine(dir.TokenFile(), secret)
}

// readLine returns "" for a file that doesn't exist.
func readLine(path string) (string, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return strings.TrimSpace(string(text)), err
}

// writeLine replaces a file that only its owner may read, in one step.
func writeLine(path, line string) error {
	temporary := path + ".new"
	if err := os.WriteFile(temporary, []byte(line+"\n"), 0o600); err != nil {
		return err
	}
	return os.Rename(temporary, path)
}

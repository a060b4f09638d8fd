package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/sandlot/sandlot/internal/blob"
	"github.com/sandlot/sandlot/internal/blob/s3"
	"github.com/sandlot/sandlot/internal/config"
	"github.com/sandlot/sandlot/internal/datadir"
)

const (
	// blobOwnerKey names the installation that a shared blob store belongs to.
	blobOwnerKey = ".installation"

	// blobPlaceFile, in the data folder, says which shared store the last server used.
	blobPlaceFile = "blobs.place"
	// blobArrivalKey names the installation that a migration is filling a store for, until a server uses it.
	blobArrivalKey = ".migrating"

	blobTidyInterval = time.Hour
	longestBlobWrite = 24 * time.Hour
)

// openBlobs returns the blob store that the settings name. It reaches nothing yet.
func openBlobs(c config.Blobs, dir datadir.Dir) (blob.Guarded, error) {
	switch {
	case c.Folder != "":
		return blob.Guarded{Store: blob.Folder(c.Folder)}, nil
	case c.Bucket == "":
		return blob.Guarded{Store: blob.Folder(dir.Path("blobs"))}, nil
	}
	o := s3.Options{
		Endpoint: c.Endpoint, Region: c.Region, Bucket: c.Bucket, Prefix: c.Prefix,
		AccessKeyID: c.AccessKeyID, SecretAccessKey: c.SecretAccessKey,
	}
	if o.AccessKeyID == "" {
		variable := func(name string) string { return strings.TrimSpace(os.Getenv(name)) }
		o.AccessKeyID, o.SecretAccessKey, o.SessionToken = variable("AWS_ACCESS_KEY_ID"), variable("AWS_SECRET_ACCESS_KEY"), variable("AWS_SESSION_TOKEN")
	}
	if o.AccessKeyID == "" || o.SecretAccessKey == "" {
		return blob.Guarded{}, errors.New("blobs.bucket needs keys: set access_key_id and secret_access_key under [blobs], or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	var err error
	if o.Roots, err = registryRoots(c.CAFiles); err != nil {
		return blob.Guarded{}, fmt.Errorf("blobs.ca_files: %w", err)
	}
	bucket, err := s3.New(o)
	return blob.Guarded{Store: bucket}, err
}

// claimBlobs is openBlobs for a server, and ties the store to its installation. Two that shared one would erase
// each other's objects, and a change of settings would leave the old objects out of reach.
func claimBlobs(ctx context.Context, o Options, dir datadir.Dir, installation string) (blob.Store, error) {
	blobs, err := openBlobs(o.Config.Blobs, dir)
	if err := cmp.Or(err, refuseRetired(o.Config, dir)); err != nil {
		return nil, err
	}
	place, note := blobPlace(o.Config.Blobs), dir.Path(blobPlaceFile)
	last, err := readLine(note)
	if err != nil {
		return nil, err
	}
	if place == "" && last != "" {
		return nil, fmt.Errorf("this installation's blobs are in %s, and the settings have no [blobs]; put that back, or remove %s to do without them", last, note)
	} else if place == "" {
		return blobs, nil
	}
	switch owner, err := blobs.Get(ctx, blobOwnerKey, nil); {
	case errors.Is(err, fs.ErrNotExist):
		if err := requireNoBlobsLeft(ctx, dir, last, place); err != nil {
			return nil, err
		}
		if err := blobs.Write(ctx, blobOwnerKey, strings.NewReader(installation)); err != nil {
			return nil, fmt.Errorf("[blobs]: %w", err)
		}
	case err != nil && last == place: // an outage mustn't keep the server from its sandboxes
		o.Log.Warn("the blob store can't be reached", "error", err)
	case err != nil:
		return nil, fmt.Errorf("[blobs]: %w", err)
	case string(owner) != installation:
		return nil, fmt.Errorf("the blobs in %s belong to installation %.40s, but this database is %s; use the database that goes with them, or another prefix or folder", place, owner, installation)
	}
	if last == place {
		return blobs, nil
	}
	return blobs, cmp.Or(blobs.Delete(ctx, blobArrivalKey), writeLine(note, place))
}

// requireNoBlobsLeft refuses a new, empty store if the installation has had another.
func requireNoBlobsLeft(ctx context.Context, dir datadir.Dir, last, place string) error {
	for o := range blob.Folder(dir.Path("blobs")).List(ctx, "") {
		if o.Key != "" && !blob.IsInternal(o.Key) {
			last = cmp.Or(last, dir.Path("blobs"))
			break
		}
	}
	if last == "" || place == dir.Path("blobs") {
		return nil
	}
	return fmt.Errorf("%s doesn't have this installation's blobs, which were last in %s; correct [blobs], or move them with `sandlot migrate`", place, last)
}

// blobPlace describes a store that is outside the data folder, and is empty for the one inside.
func blobPlace(c config.Blobs) string {
	if c.Bucket == "" {
		return c.Folder
	}
	place := strings.TrimSuffix("s3://"+c.Bucket+"/"+strings.Trim(c.Prefix, "/"), "/")
	if c.Endpoint != "" {
		place += " at " + c.Endpoint
	}
	return place
}

// addBlobs adds the sweep that removes what crashes have left in the blob store.
func (s *services) addBlobs() error {
	var next time.Time
	s.sweeps = append(s.sweeps, func(ctx context.Context, now time.Time) error {
		if now.Before(next) {
			return nil
		}
		next = now.Add(blobTidyInterval)
		return s.blobs.Tidy(ctx, now.Add(-longestBlobWrite))
	})
	return nil
}

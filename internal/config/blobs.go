package config

import (
	"errors"
	"net/url"
	"slices"
	"strings"
	"unicode"
)

// Blobs is the section [blobs]: where logs, artifacts, mirrors and some drivers' checkpoints are.
type Blobs struct {
	Folder string `toml:"folder"` // empty for blobs/ in the data folder

	Bucket          string   `toml:"bucket"` // of S3, in place of a folder
	Prefix          string   `toml:"prefix"`
	Endpoint        string   `toml:"endpoint"` // empty for Amazon S3
	Region          string   `toml:"region"`
	AccessKeyID     string   `toml:"access_key_id"` // empty for the keys in AWS's variables
	SecretAccessKey string   `toml:"secret_access_key"`
	CAFiles         []string `toml:"ca_files"`
}

func defaultBlobs() Blobs { return Blobs{Region: "us-east-1"} }

// Shared reports whether the blobs are outside the data folder, where other servers may reach them.
func (b Blobs) Shared() bool { return b.Folder != "" || b.Bucket != "" }

func (b Blobs) validate() error {
	endpoint, err := url.Parse(b.Endpoint)
	prefix := strings.Trim(b.Prefix, "/")
	return errors.Join(
		noNUL("blobs.folder", b.Folder),
		require(b.Folder == "" || b.Bucket == "", "blobs.folder and blobs.bucket: set only one"),
		require(b.Bucket != "" || b.Prefix+b.Endpoint+b.AccessKeyID+b.SecretAccessKey == "", "blobs.bucket: must be set with the other settings for S3"),
		require(isWord(b.Bucket), "blobs.bucket: must be only a bucket's name, not %q; a folder goes in blobs.prefix", b.Bucket),
		require(b.Region != "" && isWord(b.Region), "blobs.region: must be a name such as us-east-1, not %q", b.Region),
		require(prefix == "" || !slices.ContainsFunc(strings.Split(prefix, "/"), func(part string) bool {
			return part == "" || part == "." || part == ".." || strings.ContainsFunc(part, unicode.IsControl)
		}), "blobs.prefix: must be a folder such as sandlot/production, not %q", b.Prefix),
		// The URL may hold a password, so it isn't quoted.
		require(b.Endpoint == "" || err == nil && (endpoint.Scheme == "https" || endpoint.Scheme == "http") && endpoint.Host != "" &&
			endpoint.User == nil && endpoint.RawQuery+endpoint.Fragment == "", "blobs.endpoint: must be an http or https URL with no user or query"),
		require((b.AccessKeyID == "") == (b.SecretAccessKey == ""), "blobs.access_key_id and blobs.secret_access_key: set both or neither"),
		require(!strings.ContainsFunc(b.AccessKeyID+b.SecretAccessKey, unicode.IsSpace), "blobs.access_key_id and blobs.secret_access_key: must hold no space"),
	)
}

func isWord(s string) bool {
	return strings.Trim(strings.ToLower(s), "abcdefghijklmnopqrstuvwxyz0123456789._-") == ""
}

func (b *Blobs) paths() []*string {
	paths := []*string{&b.Folder}
	for i := range b.CAFiles {
		paths = append(paths, &b.CAFiles[i])
	}
	return paths
}

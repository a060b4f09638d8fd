package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sandlot/sandlot/api"
)

const mountSourceHelp = `SOURCE is one of:
  s3://BUCKET[/PREFIX]   a bucket
  NAME                   a named folder
  /PATH or ./PATH        a folder of the server's machine, for operators

A bucket's keys come from AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN, unless a
stored secret is named. Its endpoint and region default to AWS_ENDPOINT_URL and AWS_REGION.`

func mountFlags(cmd *cobra.Command, mounts *[]api.Mount) {
	cmd.Flags().Var((*mountList)(mounts), "mount", "mount s3://BUCKET[/PREFIX], a named folder or a host's ./folder; options are ro, endpoint=, region= and secret=")
}

// mountSyntax splits at the first colon that is followed by one slash, and so isn't a URL's.
var mountSyntax = regexp.MustCompile(`^(.+?):(/[^/].*)$`)

// mountList is a flag that can be repeated.
type mountList []api.Mount

func (l *mountList) Set(text string) error {
	drive := filepath.VolumeName(text) // whose colon is no separator
	found := mountSyntax.FindStringSubmatch(text[len(drive):])
	if found == nil {
		return errors.New("must be SOURCE:/PATH, such as s3://my-bucket:/data,ro")
	}
	parts := strings.Split(found[2], ",")
	var o mountOptions
	for _, option := range parts[1:] {
		name, value, _ := strings.Cut(option, "=")
		switch setting := map[string]*string{"endpoint": &o.endpoint, "region": &o.region, "secret": &o.secret}[name]; {
		case option == "ro":
			o.readOnly = true
		case setting != nil && value != "":
			*setting = value
		default:
			return fmt.Errorf("%q isn't one of the options ro, endpoint=URL, region=NAME and secret=NAME", name)
		}
	}
	m, err := o.mount(drive+found[1], parts[0])
	*l = append(*l, m)
	return err
}

func (*mountList) String() string { return "" }

func (*mountList) Type() string { return "source:path[,option]" }

// mountOptions is all of a mount but its source and its path.
type mountOptions struct {
	readOnly                 bool
	endpoint, region, secret string
}

// mount takes keys only from variables, since a command line is there for every user to read.
func (o mountOptions) mount(source, path string) (m api.Mount, err error) {
	m.Path, m.ReadOnly = path, o.readOnly
	location, isBucket := strings.CutPrefix(source, "s3://")
	switch {
	case isBucket:
		m.Bucket = &api.Bucket{
			Endpoint: cmp.Or(o.endpoint, os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL")),
			Region:   cmp.Or(o.region, os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION")),
			Secret:   o.secret,
		}
		m.Bucket.Name, m.Bucket.Prefix, _ = strings.Cut(location, "/")
		if o.secret == "" {
			key := func(name string) string { return strings.TrimSpace(os.Getenv(name)) }
			m.Bucket.BucketKeys = api.BucketKeys{AccessKeyID: key("AWS_ACCESS_KEY_ID"), SecretAccessKey: key("AWS_SECRET_ACCESS_KEY"), SessionToken: key("AWS_SESSION_TOKEN")}
		}
	case o.endpoint+o.region+o.secret != "":
		err = errors.New("an endpoint, a region and a secret are only for s3://BUCKET")
	case strings.Contains(source, "://"):
		err = errors.New("the only kind of URL that can be mounted is s3://BUCKET")
	case strings.Contains(filepath.ToSlash(source), "/") || strings.HasPrefix(source, "."):
		m.HostPath, err = filepath.Abs(source)
	default:
		m.Folder = source
	}
	return m, err
}

// mountSource is the reverse of mountOptions.mount.
func mountSource(m api.Mount) string {
	if m.Bucket != nil {
		return strings.TrimSuffix("s3://"+m.Bucket.Name+"/"+m.Bucket.Prefix, "/")
	}
	return cmp.Or(m.Folder, m.HostPath)
}

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/blob/s3/s3test"
	"github.com/sandlot/sandlot/internal/testenv"
)

// blobsIn returns the settings that keep a server's blobs in a folder of an S3 server's bucket.
func blobsIn(bucket *s3test.Server, prefix string) string {
	return fmt.Sprintf("[blobs]\nbucket = %q\nprefix = %q\nendpoint = %q\naccess_key_id = %q\nsecret_access_key = %q\nca_files = [%q]\n",
		s3test.Bucket, prefix, bucket.URL, s3test.AccessKeyID, s3test.SecretAccessKey, bucket.CAFile)
}

func (s *server) artifactText(name string) string {
	s.t.Helper()
	content := value(s.OpenArtifact(s.t.Context(), name))(s.t)
	defer content.Close()
	return string(value(io.ReadAll(content))(s.t))
}

func TestAnOutageOfS3LosesNoOutput(t *testing.T) {
	t.Parallel()
	bucket := s3test.Start(t)
	s := newServer(t, options{settings: blobsIn(bucket, "team/a")})
	sb := s.create()
	value(s.PublishArtifact(t.Context(), api.ArtifactRequest{Name: "report"}, strings.NewReader("findings")))(t)
	task := s.task(sb, "seq 100000; until test -e go; do sleep .05; done; seq 100001 300000; exit 5")
	testenv.Eventually(t, "a segment is in the bucket", func() bool { return len(namesIn(filepath.Join(bucket.Dir, "team/a/logs", sb, task.ID))) > 0 })

	mend := bucket.Outage()
	s.expect(sb, "touch go; echo short output needs no blob", "short output needs no blob")
	expectProblem(t, s.request("GET", "/v1/artifacts/report/content", ""), api.CodeUnavailable, "S3")
	testenv.Eventually(t, "storing output has failed", func() bool { return strings.Contains(s.logText(), "storing output") })
	if len(s.inbox()) > 0 {
		t.Error("there is a result while output is unstored")
	}
	s.kill()
	s.start()
	mend()
	if r := s.resultOf(task); r.Status != api.StatusFailed || r.Incomplete || len(s.inbox()) != 1 || s.output(task.ID, api.Stdout) != numberedLines(1, 300000) {
		t.Errorf("the results are %+v, or the log isn't whole", s.inbox())
	}
	if part := s.request("GET", "/v1/artifacts/report/content", "", "Range", "bytes=4-"); part.Status != http.StatusPartialContent || string(part.Body) != "ings" {
		t.Errorf("a range of an artifact gave %d %q", part.Status, part.Body)
	}
	must(t, s.Purge(t.Context(), sb))
	if left, _ := filepath.Glob(filepath.Join(bucket.Dir, "team/a/logs/*/*/*")); len(left) > 0 || len(namesIn(filepath.Join(s.Data, "blobs"))) > 0 {
		t.Errorf("a purge left %v, or the data folder has blobs", left)
	}

	other := adminDesk(t)
	for cause, settings := range map[string]string{
		"belong to installation": blobsIn(bucket, "team/a"),
		"check the keys":         strings.Replace(blobsIn(bucket, "team/b"), "dummy/", "wrong/", 1),
	} {
		other.configure(settings)
		other.refuses(cause, "serve", "--listen", "127.0.0.1:0")
	}
}

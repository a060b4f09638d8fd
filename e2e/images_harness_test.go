package e2e

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/image/oci"
)

var _ = addAccess(map[string]accessRow{
	"listImages":      {refuses: forUsers},
	"getImage":        {refuses: forOwners},
	"removeImage":     {refuses: forOwners | subagents},
	"pullImage":       {refuses: forUsers | subagents, body: `{"name":"127.0.0.1:1/x"}`},
	"loadImages":      {refuses: forUsers | subagents},
	"buildImage":      {refuses: forUsers | subagents, body: `{}`},
	"getDefaultImage": {refuses: forUsers},
	"setDefaultImage": {refuses: forAdmins | subagents, body: `{"image":""}`},
}, func(owner *server, ids map[string]string) {
	if ids["images"] = cannotExist; declares(owner.t, canTakeImages) {
		ids["images"] = value(owner.BuildImage(owner.t.Context(), api.BuildRequest{Name: "mine", Dockerfile: "FROM scratch"}, nil, nil))(owner.t).ID
	}
})

// forEachIDMap is forEachIdentity for what cgroups have no part in.
func forEachIDMap(t *testing.T, test func(*testing.T, identity)) {
	t.Run("as oneself", func(t *testing.T) { test(t, identity{}) })
	if os.Geteuid() == 0 && onNative() {
		t.Run("as a user", func(t *testing.T) { test(t, identity{ordinary: true}) })
	}
}

// tarOfTree packs files by name. A name that ends in / is a folder, and content that starts with -> a link.
func tarOfTree(files map[string]string) []byte {
	var buf bytes.Buffer
	w := tar.NewWriter(&buf)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		h := &tar.Header{Name: name, Mode: 0o755, Size: int64(len(files[name]))}
		if target, ok := strings.CutPrefix(files[name], "->"); ok {
			h.Typeflag, h.Linkname, h.Size = tar.TypeSymlink, target, 0
		}
		_ = w.WriteHeader(h)
		_, _ = io.WriteString(w, files[name][:h.Size])
	}
	_ = w.Close()
	return buf.Bytes()
}

// toolsLayer has a few of this machine's programs, with their libraries. It has no bash and no user 1000.
var toolsLayer = sync.OnceValue(func() []byte {
	files := map[string]string{
		"bin": "->usr/bin", "etc/motd": "lower\n", "etc/old/gone": "",
		"etc/passwd": "root:x:0:0::/root:/bin/sh\napp:x:1234:99::/srv:/bin/sh\n", "etc/group": "root:x:0:\nstaff:x:50:app\n",
	}
	take := func(path, as string) {
		content, _ := os.ReadFile(path)
		files[as] = string(content)
	}
	for _, name := range []string{"sh", "cat", "id", "rm", "stat", "chown", "sleep"} {
		path, _ := exec.LookPath(name)
		take(path, "usr/bin/"+name)
		needs, _ := exec.Command("ldd", path).Output()
		for _, library := range regexp.MustCompile(`/\S+`).FindAllString(string(needs), -1) {
			take(library, library[1:])
		}
	}
	return tarOfTree(files)
})

// testImage is an image in all its parts.
type testImage struct {
	config, manifest []byte
	layers           [][]byte
}

// imageOf makes an image of uncompressed layers. The small ones are then compressed.
func imageOf(t *testing.T, env []string, layers ...[]byte) (img testImage) {
	describe := func(media string, blob []byte) object {
		return object{"mediaType": "application/vnd.oci.image." + media, "digest": oci.DigestOf(blob), "size": len(blob)}
	}
	var ids []oci.Digest
	var descriptors []object
	for _, layer := range layers {
		ids = append(ids, oci.DigestOf(layer))
		if len(layer) < 1<<20 {
			var buf bytes.Buffer
			w := gzip.NewWriter(&buf)
			value(w.Write(layer))(t)
			must(t, w.Close())
			layer = buf.Bytes()
		}
		img.layers, descriptors = append(img.layers, layer), append(descriptors, describe("layer.v1.tar", layer))
	}
	img.config = []byte(asJSON(t, object{"os": "linux", "architecture": runtime.GOARCH, "config": object{"Env": env}, "rootfs": object{"diff_ids": ids}}))
	img.manifest = []byte(asJSON(t, object{"schemaVersion": 2, "config": describe("config.v1+json", img.config), "layers": descriptors}))
	return img
}

// noteImage is toolsLayer beneath a layer with /note.
func noteImage(t *testing.T, note string) testImage {
	return imageOf(t, nil, toolsLayer(), tarOfTree(map[string]string{"note": note}))
}

// saved returns the image as docker save writes it.
func (img testImage) saved(t *testing.T, names ...string) io.Reader {
	files := map[string]string{"config.json": string(img.config)}
	var layers []string
	for i, layer := range img.layers {
		layers = append(layers, fmt.Sprint(i, "/layer.tar"))
		files[layers[i]] = string(layer)
	}
	files["manifest.json"] = asJSON(t, []object{{"Config": "config.json", "RepoTags": names, "Layers": layers}})
	return bytes.NewReader(tarOfTree(files))
}

func (s *server) load(img testImage, name string) api.Image {
	s.t.Helper()
	return value(s.LoadImages(s.t.Context(), img.saved(s.t, name), ""))(s.t)[0]
}

// layersOnDisk counts the layers that the server keeps, whole or not.
func (s *server) layersOnDisk() int {
	return len(value(os.ReadDir(s.Data+"/images/layers"))(s.t)) + len(value(os.ReadDir(s.Data+"/images/scratch"))(s.t))
}

// testRegistry is a real one on loopback. Repositories under private/ ask for a password, and
// those under flaky/ break off the first download of a compressed blob.
type testRegistry struct {
	t       *testing.T
	host    string
	handler http.Handler

	mu        sync.Mutex
	downloads map[oci.Digest]int
	requests  int
}

func newRegistry(t *testing.T) *testRegistry {
	r := &testRegistry{t: t, handler: registry.New(registry.Logger(log.New(io.Discard, "", 0))), downloads: map[oci.Digest]int{}}
	listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		r.mu.Lock()
		_, blob, _ := strings.Cut(req.URL.Path, "/blobs/")
		r.requests++
		r.downloads[oci.Digest(blob)]++
		first := r.downloads[oci.Digest(blob)] == 1
		r.mu.Unlock()
		if user, password, _ := req.BasicAuth(); strings.HasPrefix(req.URL.Path, "/v2/private/") && user+":"+password != "reader:letmein" {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		reply := httptest.NewRecorder()
		r.handler.ServeHTTP(reply, req)
		maps.Copy(w.Header(), reply.Header())
		w.WriteHeader(reply.Code)
		if first && strings.HasPrefix(req.URL.Path, "/v2/flaky/") && bytes.HasPrefix(reply.Body.Bytes(), []byte("\x1f\x8b")) {
			reply.Body.Truncate(reply.Body.Len() / 2)
		}
		_, _ = reply.Body.WriteTo(w)
	}))
	t.Cleanup(listener.Close)
	r.host = listener.Listener.Addr().String()
	return r
}

// push stores an image as REPOSITORY:TAG, and returns its whole name.
func (r *testRegistry) push(name string, img testImage) string {
	repository, tag, _ := strings.Cut(name, ":")
	send := func(method, path string, body []byte) {
		reply, req := httptest.NewRecorder(), httptest.NewRequest(method, "/v2/"+repository+path, bytes.NewReader(body))
		req.Header.Set("Content-Type", "application/vnd.oci.image.manifest.v1+json")
		if r.handler.ServeHTTP(reply, req); reply.Code != http.StatusCreated {
			r.t.Fatalf("pushing %s gave %d %s", path, reply.Code, reply.Body)
		}
	}
	for _, blob := range append(img.layers, img.config) {
		send("POST", "/blobs/uploads/?digest="+string(oci.DigestOf(blob)), blob)
	}
	send("PUT", "/manifests/"+tag, img.manifest)
	return r.host + "/" + name
}

// seen returns how often a blob was downloaded, and how many requests came in all.
func (r *testRegistry) seen(blob []byte) (downloads, requests int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.downloads[oci.DigestOf(blob)], r.requests
}

// expectImageError checks that a call failed with the code, and names the cause.
func expectImageError(t *testing.T, err error, code api.Code, cause string) {
	t.Helper()
	if api.CodeOf(err) != code || !strings.Contains(err.Error(), cause) {
		t.Errorf("got %v (%s), want %s about %q", err, api.CodeOf(err), code, cause)
	}
}

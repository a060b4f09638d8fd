package platform

import (
	"io"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/sandlot/sandlot/internal/testenv"
)

var must = testenv.Must

// openTwice returns two openings of one file, which holds "text".
func openTwice(t *testing.T) (files [2]*os.File) {
	path := filepath.Join(t.TempDir(), "lock")
	must(t, os.WriteFile(path, []byte("text"), 0o600))
	for i := range files {
		f, err := os.OpenFile(path, os.O_RDWR, 0)
		must(t, err)
		t.Cleanup(func() { f.Close() })
		files[i] = f
	}
	return files
}

func TestALockIsOnesAloneUntilItsFileIsClosed(t *testing.T) {
	files := openTwice(t)
	expect := func(f *os.File, want bool) {
		t.Helper()
		if got, err := TryLock(f); got != want || err != nil {
			t.Fatalf("locked: %v (%v), want %v", got, err, want)
		}
	}
	expect(files[0], true)
	expect(files[1], false)
	if text, err := io.ReadAll(files[1]); string(text) != "text" {
		t.Errorf("the locked file reads as %q (%v)", text, err)
	}
	must(t, files[0].Close())
	expect(files[1], true)
}

func TestAClaimIsSeenOnlyByOthers(t *testing.T) {
	if runtime.GOOS == "darwin" {
		t.Skip("claims there belong to a process")
	}
	const offset = 1 << 61
	files := openTwice(t)
	must(t, Claim(files[0], offset))
	must(t, Claim(files[0], offset))
	if IsClaimed(files[0], offset) || !IsClaimed(files[1], offset) || IsClaimed(files[1], offset+1) || Claim(files[1], offset) == nil {
		t.Error("the claim isn't the first opening's alone")
	}
	if Unclaim(files[0], offset); IsClaimed(files[1], offset) || IsClaimed(nil, offset) {
		t.Error("it is still claimed")
	}
}

func TestAReservedPortIsKeptIfItIsFree(t *testing.T) {
	port, address, err := ReservePort(0)
	must(t, err)
	listener, err := port.Listen()
	must(t, err)
	if _, err := net.Listen("tcp4", address.String()); !IsPortTaken(err) {
		t.Errorf("listening there again gave %v", err)
	}
	other, elsewhere, err := ReservePort(address.Port())
	must(t, err)
	other.Close()
	must(t, listener.Close())
	if listener.Addr().String() != address.String() || elsewhere == address {
		t.Errorf("it reserved %s, listened on %s, and then reserved %s", address, listener.Addr(), elsewhere)
	}
}

func TestAPrivateFolderCanBeUsed(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a", "b")
	file := filepath.Join(dir, "file")
	must(t, MakePrivateFolder(dir))
	must(t, MakePrivateFolder(dir))
	must(t, os.WriteFile(file, nil, 0o600))
	must(t, Sync(file))
	must(t, Sync(dir))
	if MakePrivateFolder(file) == nil {
		t.Error("a file passed for a folder")
	}
	if space, err := DiskSpace(dir); err != nil || space.Total <= 0 || space.Free > space.Total {
		t.Errorf("its disk has %+v (%v)", space, err)
	}
	if u, err := url.Parse((&url.URL{Scheme: "file", Path: URLPath(file)}).String()); err != nil || u.Host != "" {
		t.Errorf("its URL is %v (%v)", u, err)
	}
}

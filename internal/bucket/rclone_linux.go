package bucket

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandlot/sandlot/api"
)

// rcloneID is who a root server's rclone runs as: the first id above those of sandboxes.
const rcloneID = 2_000_065_536

// The descriptors that rclone inherits. It reaches its files through them, since it may have no
// right to their paths. They lie well above those that it opens and passes on itself.
const (
	homeFD = 100 + iota
	rcloneFD
	helperFD
	fuseFD
)

// bench is a keeper's home, made ready for rclone.
type bench struct {
	Order
	files []*os.File // by descriptor
	user  *syscall.Credential
}

func newBench(o Order, relay, pass string) (*bench, error) {
	b := &bench{Order: o, files: make([]*os.File, fuseFD+1)}
	runnable := true
	for fd, name := range map[int]string{homeFD: ".", rcloneFD: o.Rclone, helperFD: "/proc/self/exe"} {
		var stat unix.Stat_t
		opened, err := unix.Open(name, unix.O_PATH|unix.O_CLOEXEC, 0)
		if err != nil {
			return nil, &fs.PathError{Op: "open", Path: name, Err: err}
		}
		b.files[fd] = os.NewFile(uintptr(opened), name)
		runnable = runnable && (fd == homeFD || unix.Fstat(opened, &stat) == nil && stat.Mode&unix.S_IXOTH != 0)
	}

	// Settings in a file, unlike those in variables, don't become part of the cache's name.
	const settingsFile = "rclone.conf"
	settings := fmt.Sprintf("[bucket]\ntype = s3\nprovider = Other\nendpoint = http://%s\naccess_key_id = %s\nsecret_access_key = unused\n"+
		"no_check_bucket = true\nupload_cutoff = 8Mi\n", relay, pass)
	unix.Umask(0o022)
	errs := []error{os.Chmod(".", 0o711), os.RemoveAll("bin"), os.Mkdir("bin", 0o755), os.MkdirAll("empty", 0o755), os.MkdirAll(cacheDir, 0o700),
		os.WriteFile(settingsFile, []byte(settings), 0o600), os.Symlink(inheritedPath(rcloneFD), "bin/rclone")}
	for _, name := range mountHelpers {
		errs = append(errs, os.Symlink(inheritedPath(helperFD), "bin/"+name))
	}
	if os.Geteuid() == 0 && runnable && errors.Join(os.Chown(cacheDir, rcloneID, rcloneID), os.Chown(settingsFile, rcloneID, rcloneID)) == nil {
		b.user = &syscall.Credential{Uid: rcloneID, Gid: rcloneID}
		// Sharing its real ids lets the keeper set rclone's limits, which a container's root otherwise can't.
		errs = append(errs, syscall.Setresgid(rcloneID, -1, -1), syscall.Setresuid(rcloneID, -1, -1))
	}
	return b, errors.Join(errs...)
}

func inheritedPath(fd int, names ...string) string {
	return path.Join("/proc/self/fd", strconv.Itoa(fd), path.Join(names...))
}

// mount starts an rclone that serves the device. Its mount point is only for show: see handOverDevice.
func (b *bench) mount(device *os.File) (*rclone, error) {
	user := strconv.Itoa(api.UserID)
	return b.start(device, "mount", b.source(), inheritedPath(homeFD, "empty"),
		"--uid", user, "--gid", user, "--umask", "022", "--file-perms", "0777", "--read-only="+strconv.FormatBool(b.ReadOnly))
}

// resend starts an rclone that takes up the cache's uploads, as any of its servers does. This one
// listens nowhere, and waits on its input.
func (b *bench) resend() (*rclone, error) {
	return b.start(nil, "serve", "sftp", "--stdio", b.source())
}

func (b *bench) source() string { return "bucket:" + path.Join(b.Remote.Name, prefix(b.Remote.Bucket)) }

// rclone is a running one.
type rclone struct {
	*exec.Cmd
	began   time.Time
	ended   chan struct{}
	maxFile uint64
	log     tail // complete once it has ended
}

func (b *bench) start(device *os.File, args ...string) (*rclone, error) {
	files := slices.Clone(b.files)
	files[fuseFD] = device
	r := &rclone{began: time.Now(), ended: make(chan struct{}), maxFile: uint64(b.CacheMB) << 20}
	r.Cmd = &exec.Cmd{
		Path: inheritedPath(homeFD, "bin", "rclone"),
		Args: slices.Concat([]string{"rclone"}, args, []string{
			"--config", inheritedPath(homeFD, "rclone.conf"), "--cache-dir", inheritedPath(homeFD, cacheDir),
			"--vfs-cache-mode", "writes", "--vfs-write-back", "250ms", "--vfs-cache-max-age", "5s", "--vfs-cache-poll-interval", "5s",
			"--dir-cache-time", "3s", "--use-server-modtime", // or a listing would cost a request for each file
			"--low-level-retries", "3", "--timeout", "1m", "--buffer-size", "4Mi", "--log-level", "ERROR",
		}),
		Env: []string{"PATH=" + inheritedPath(homeFD, "bin") + ":/usr/bin:/bin", "HOME=/nonexistent", keeperVariable + "=1"},
		Dir: "/", Stdout: &r.log, Stderr: &r.log, ExtraFiles: files[3:], WaitDelay: time.Second,
		SysProcAttr: &syscall.SysProcAttr{Credential: b.user, Pdeathsig: unix.SIGKILL},
	}
	_, err := r.StdinPipe()
	if err == nil {
		err = r.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("starting %s: %w", b.Rclone, cmp.Or(errors.Unwrap(err), err))
	}
	err = r.admitWrites(true)
	go func() {
		_ = r.Wait()
		close(r.ended)
	}()
	if err != nil {
		r.kill()
		return nil, fmt.Errorf("limiting rclone's cache: %w", err)
	}
	return r, nil
}

// admitWrites bounds the size of each file in the cache, and while that is full, leaves room only
// for rclone's own records. A write beyond the bound fails in the sandbox.
func (r *rclone) admitWrites(admit bool) error {
	limit := unix.Rlimit{Cur: r.maxFile, Max: r.maxFile}
	if !admit {
		limit.Cur = 16 << 10
	}
	if r.hasEnded() {
		return nil
	}
	return unix.Prlimit(r.Process.Pid, unix.RLIMIT_FSIZE, &limit, nil)
}

func (r *rclone) hasEnded() bool {
	select {
	case <-r.ended:
		return true
	default:
		return false
	}
}

func (r *rclone) kill() {
	_ = r.Process.Kill()
	<-r.ended
}

func (r *rclone) lastWords() string {
	log := strings.TrimSpace(string(r.log))
	return strings.TrimSuffix(fmt.Sprintf("rclone ended (%v): %.300s", r.ProcessState, log[strings.LastIndexByte(log, '\n')+1:]), ": ")
}

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	const size = 2048
	*t = append(*t, p...)
	*t = slices.Delete(*t, 0, max(0, len(*t)-size))
	return len(p), nil
}

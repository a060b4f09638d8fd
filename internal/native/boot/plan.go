package boot

// The command line and the descriptors with which the driver starts a guest.
const (
	Program = "sandlot-guest"
	// BootArg carries the version of this package's messages, so a stale binary refuses them.
	BootArg = "--boot=3"
	// HoldArg makes the program wait for the end of its input, to keep a user namespace open.
	HoldArg = "--hold"

	ChannelFD  = 3
	ListenerFD = 4
	ProgramFD  = 5
)

// Layout is the first message: what all instances of an image have in common.
type Layout struct {
	// AsRoot has the guest, which began with the server's ids, take those of its namespace's root.
	AsRoot bool

	Binds   []Mount           // read-only parts of the host
	Links   map[string]string // path to target
	Files   map[string]string // path to content
	Env     map[string]string
	Seccomp []byte
	Overlay *Overlay `json:",omitempty"` // without one, the root is read-only and holds only the above
}

// Overlay is a root that can be changed: the layout's own links and files on top of an image's layers.
type Overlay struct {
	Layers []Source // the lowest first; none for the host image

	// Upper and Work are overlayfs's folders, as paths within Volume.
	Volume      Source
	Upper, Work string
	Lasting     bool // Upper outlives the instance, so it is synced, and /tmp is part of it

	Building bool // the image's accounts and home folders are left as they are
	ReadOnly bool
	Sudo     bool // its setuid programs work, and its sudo asks the user for no password
}

// Assignment is the second message: what makes the instance one sandbox's.
type Assignment struct {
	Hostname  string
	MemoryMB  int64 // sizes the file systems that live in memory
	Mounts    []Mount
	Bin       Bin
	Hidden    []string // paths that the mounts would show, and mustn't
	AllowRoot bool
	Seed      bool // the volume is new, and gets what the image has in its folders

	Cgroup       Source // the v2 cgroup of the workload
	Tasks        []FD   // the v1 cgroups of the workload
	MemoryStat   FD
	MemoryEvents FD
	PIDEvents    FD
}

// Bin is the contents of wire.BinDir.
type Bin struct {
	Scripts  map[string]string // by name
	Programs []Mount           // what those run
}

// Ready is the guest's answer.
type Ready struct {
	Error string
}

// FD refers to a descriptor that travels with a message. Zero is none.
type FD int

// Source is a tree of the host: a detached mount if the server has the privilege to make one, and
// otherwise a path without links that the guest clones itself.
type Source struct {
	Tree FD     `json:",omitempty"`
	Path string `json:",omitempty"`
}

// Mount places a Source in the sandbox.
type Mount struct {
	Source
	Target     string
	ReadOnly   bool `json:",omitempty"`
	Optional   bool `json:",omitempty"` // leave it out if it is missing or unreadable
	ProtectGit bool `json:",omitempty"` // keep .git/hooks and .git/config read-only
}

package wire

// The operations on a sandbox's volume as a whole, and on what the sandbox uses.
const (
	OpFurnish Op = "volume.furnish" // > None, < None: makes what a new workspace has, where it is missing
	OpAttach  Op = "volume.attach"  // > Attach, < None, > body, < api.FileInfo
	OpDisk    Op = "usage.disk"     // > Disk, < DiskUsage
	OpLoad    Op = "usage.load"     // > None, < Load
)

// The operations of a guest whose driver can't reach its volume. The bodies are checkpoints' tar files.
const (
	OpPackVolume Op = "volume.pack" // > None, < body; the caller keeps the volume still
	OpFillVolume Op = "volume.fill" // > None, > body, < None: replaces all that the volume holds
	OpOpenVolume Op = "volume.open" // > None, < None: admits servers from now on, and refuses to fill
	OpFreeSpace  Op = "volume.free" // > None, < the bytes by which the workspace can grow
)

// Attach stores a body in the uploads folder, under Name or else a numbered form of it.
type Attach struct {
	Name string `json:"name"` // one element of a path, with room for a number
	Size int64  `json:"size"` // or UnknownSize; only for refusing early
}

// Disk asks how much some folders hold, without what is mounted in them.
type Disk struct {
	Folders []string `json:"folders"`
	Fresh   bool     `json:"fresh,omitempty"` // count again, however recent the last count
}

// DiskUsage is the latest count. Bytes is UnknownSize until the first has ended.
type DiskUsage struct {
	Bytes int64 `json:"bytes"`
}

// Load is what the workload uses now.
type Load struct {
	MemoryBytes int64   `json:"memory_bytes"`
	Cores       float64 `json:"cores"` // processor time for each unit of time
}

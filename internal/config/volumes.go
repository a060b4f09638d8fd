package config

import "errors"

// Volumes is the section [volumes].
type Volumes struct {
	Kind string `toml:"kind"`
	Dir  string `toml:"dir"` // empty for the data folder
}

func defaultVolumes() Volumes { return Volumes{Kind: "auto"} }

func (v Volumes) validate() error {
	return errors.Join(
		oneOf("volumes.kind", v.Kind, "auto", "btrfs", "folders"),
		noNUL("volumes.dir", v.Dir),
	)
}

func (v *Volumes) paths() []*string { return []*string{&v.Dir} }

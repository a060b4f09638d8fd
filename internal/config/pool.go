package config

// Pool is the section [pool].
type Pool struct {
	Size int `toml:"size"` // warm instances of the default image, on each server
}

func (p Pool) validate() error { return between("pool.size", p.Size, 0, 1000) }

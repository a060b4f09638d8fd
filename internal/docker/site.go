package docker

// Site names the engine, which replicas must have in common.
func (d *Driver) Site() string { return "engine " + d.info.ID }

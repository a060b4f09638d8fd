package buildinfo

import "testing"

func TestAVersionSaysWhatWasBuilt(t *testing.T) {
	for recorded, want := range map[string]string{
		"":        "v0.2.0-dev",
		"(devel)": "v0.2.0-dev",
		"v0.0.0-20260102150405-0123456789ab+dirty": "v0.2.0-0.20260102150405-0123456789ab+dirty",
		"v0.1.1-0.20260102150405-0123456789ab":     "v0.1.1-0.20260102150405-0123456789ab",
		"v0.1.0":                                   "v0.1.0",
	} {
		if got := version("v0.2.0", recorded); got != want {
			t.Errorf("Go recorded %q, and the version is %q; want %q", recorded, got, want)
		}
	}
}

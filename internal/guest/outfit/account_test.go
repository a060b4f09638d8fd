package outfit

import "testing"

func TestAnImagesAccountsGainTheUser(t *testing.T) {
	const standard = "root:x:0:0::/root:/bin/sh\nuser:x:1000:1000::/home/user:/bin/sh\n"
	for text, want := range map[string]string{
		"":                                   "user:x:1000:1000::/home/user:/bin/sh\n",
		"daemon:x:1:1000::/:/bin/false":      "daemon:x:1:1000::/:/bin/false\nuser:x:1000:1000::/home/user:/bin/sh\n",
		"node:x:1000:1000::/home/node:/sh\n": "node:x:1000:1000::/home/user:/sh\n",
		"node:x:1000:\n#\n":                  "node:x:1000:\n#\n",
	} {
		if got := WithAccount(text, standard); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

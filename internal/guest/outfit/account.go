// Package outfit is what a sandbox adds to any image.
package outfit

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/sandlot/sandlot/api"
)

// DefaultPath is the PATH of an image that sets none.
const DefaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// Accounts returns the passwd and group files of an image that has none, by path.
func Accounts() map[string]string {
	return map[string]string{
		// With x for the user's password, su would refuse it for having no line in /etc/shadow.
		"/etc/passwd": fmt.Sprintf("root:x:0:0:root:/root:/bin/sh\n%s:*:%d:%[2]d::%s:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n",
			api.UserName, api.UserID, api.HomeDir),
		"/etc/group": fmt.Sprintf("root:x:0:\n%s:x:%d:\nnogroup:x:65534:\n", api.UserName, api.UserID),
	}
}

// WithAccount returns a passwd or group file that has the user's id. If the image has given that id
// a name, it keeps it, with the sandbox's home folder. Otherwise it gets the user's line of standard.
func WithAccount(text, standard string) string {
	const idField, homeField = 2, 5
	isUsers := func(fields []string) bool {
		return len(fields) > idField && fields[idField] == strconv.Itoa(api.UserID)
	}
	var lines []string
	var found bool
	for line := range strings.Lines(text) {
		fields := strings.Split(strings.TrimSuffix(line, "\n"), ":")
		if isUsers(fields) {
			if found = true; len(fields) > homeField {
				fields[homeField] = api.HomeDir
			}
		}
		lines = append(lines, strings.Join(fields, ":")+"\n")
	}
	for line := range strings.Lines(standard) {
		if !found && isUsers(strings.Split(line, ":")) {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "")
}

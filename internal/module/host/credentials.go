package host

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sandlot/sandlot/driver/module"
	"github.com/sandlot/sandlot/internal/envfile"
)

// shortestSecret keeps a value such as "1" from being found in every text.
const shortestSecret = 8

// withheld begin the names of the server's variables that no module gets: Sandlot's own
// credentials, its database's, and git's.
var withheld = []string{"SANDLOT_", "PGPASS", "GIT_", "GH_", "GITHUB_", "GITLAB_", "SSH_"}

func isWithheld(variable string) bool {
	return slices.ContainsFunc(withheld, func(prefix string) bool { return strings.HasPrefix(variable, prefix) })
}

// Credentials returns the present values of those that the module declared, or names those that have none.
func (m *Module) Credentials() (map[string]string, error) {
	var file map[string]string
	if m.opts.CredentialsFile != "" {
		var err error
		if file, err = envfile.Read(m.opts.CredentialsFile); err != nil {
			return nil, module.Errorf(module.CodeDenied, "the credentials of the module %s: %v", m.opts.Name, err)
		}
	}
	values := map[string]string{}
	var missing []string
	for _, name := range m.described.Credentials {
		if values[name] = cmp.Or(file[name], m.getenv(name)); values[name] == "" {
			missing = append(missing, name)
		}
	}
	if len(missing) > 0 {
		return nil, module.Errorf(module.CodeDenied, "the module %s needs %s, in the server's environment or in the credentials_file of [modules.%[1]s]",
			m.opts.Name, strings.Join(missing, ", "))
	}
	m.secrets.Store(&values)
	return values, nil
}

func (m *Module) getenv(name string) string {
	for _, entry := range slices.Backward(m.opts.Env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// redact puts each credential's name in the place of its value. An id, such as a team's, is no secret.
func (m *Module) redact(text string) string {
	if secrets := m.secrets.Load(); secrets != nil {
		for name, value := range *secrets {
			if len(value) >= shortestSecret && !strings.HasSuffix(name, "_ID") {
				text = strings.ReplaceAll(text, value, "$"+name)
			}
		}
	}
	return text
}

// CheckStorable refuses a binding, or a checkpoint's reference, that the server mustn't keep.
func (m *Module) CheckStorable(what, value string) error {
	switch {
	case value == "" || len(value) > module.MaxBindingBytes || strings.ContainsRune(value, 0):
		return fmt.Errorf("the module %s gave a %s of %d bytes; it must have 1 to %d, and no NUL", m.opts.Name, what, len(value), module.MaxBindingBytes)
	case m.redact(value) != value:
		return fmt.Errorf("the module %s gave a %s that holds a credential: %.200s", m.opts.Name, what, m.redact(value))
	}
	return nil
}

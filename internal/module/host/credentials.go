package host

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sandlot/sandlot/driver/module"
	"github.com/sandlot/sandlot/internal/envfile"
)

const (
	// shortestSecret keeps a value such as "1" from being found in every text.
	shortestSecret = 8
	// shortestPiece is how much of a credential's beginning counts as the credential.
	shortestPiece = 12
)

// withheld begin the names of the server's variables that no module gets: Sandlot's own
// credentials, its database's, and git's.
var withheld = []string{"SANDLOT_", "PGPASS", "GIT_", "GH_", "GITHUB_", "GITLAB_", "SSH_"}

func isWithheld(variable string) bool {
	return slices.ContainsFunc(withheld, func(prefix string) bool { return strings.HasPrefix(variable, prefix) })
}

// Credentials returns the present values of those that the module declared, or names those that have none.
func (m *Module) Credentials() (map[string]string, error) {
	file, err := m.readCredentialsFile()
	if err != nil {
		return nil, err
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
	m.remember(values)
	return values, nil
}

func (m *Module) readCredentialsFile() (map[string]string, error) {
	if m.opts.CredentialsFile == "" {
		return nil, nil
	}
	file, err := envfile.Read(m.opts.CredentialsFile)
	if err != nil {
		return nil, module.Errorf(module.CodeDenied, "the credentials of the module %s: %v", m.opts.Name, err)
	}
	return file, nil
}

// environment has the file's lines too. One of them may say where the key beside it is to be sent.
func (m *Module) environment() ([]string, error) {
	file, err := m.readCredentialsFile()
	env := slices.Clone(m.opts.Env)
	for name, value := range file {
		env = append(env, name+"="+value)
	}
	return env, err
}

func (m *Module) getenv(name string) string {
	for _, entry := range slices.Backward(m.opts.Env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// remember notes credentials, since one that has been replaced may still be written. An id, such as a team's, is no secret.
func (m *Module) remember(credentials map[string]string) {
	for name, value := range credentials {
		if len(value) >= shortestSecret && !strings.HasSuffix(name, "_ID") {
			m.secrets.LoadOrStore(value, name)
		}
	}
}

// redact puts each credential's name in the place of its value, or of as much as is left in a text that was cut short.
func (m *Module) redact(text string) string {
	for secret, name := range m.secrets.Range {
		value := secret.(string)
		for n := len(value); n >= min(len(value), shortestPiece) && strings.Contains(text, value[:min(len(value), shortestPiece)]); n-- {
			text = strings.ReplaceAll(text, value[:n], "$"+name.(string))
		}
	}
	return text
}

func (m *Module) holdsSecret(text string) bool {
	for secret := range m.secrets.Range {
		if strings.Contains(text, secret.(string)) {
			return true
		}
	}
	return false
}

// CheckStorable refuses a binding, or a checkpoint's reference, that the server mustn't keep.
func (m *Module) CheckStorable(what, value string) error {
	switch {
	case value == "" || len(value) > module.MaxBindingBytes || strings.ContainsRune(value, 0):
		return fmt.Errorf("the module %s gave a %s of %d bytes; it must have 1 to %d, and no NUL", m.opts.Name, what, len(value), module.MaxBindingBytes)
	case m.holdsSecret(value):
		return fmt.Errorf("the module %s gave a %s that holds a credential: %.200s", m.opts.Name, what, m.redact(value))
	}
	return nil
}

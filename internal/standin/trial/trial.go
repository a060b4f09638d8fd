// Package trial drives a module call by call, for tests that give its stand-in faults.
package trial

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sandlot/sandlot/driver/module"
	"github.com/sandlot/sandlot/internal/module/moduletest"
)

// Trial is a running module. Its test fails if a result or an error holds the secret.
type Trial struct {
	// Terms go with each create and wake.
	Terms module.Terms

	t     *testing.T
	call  func(method module.Method, params, result any) error
	names int
}

// New starts a module, which ends with the test.
func New(t *testing.T, subject moduletest.Subject, secret string) *Trial {
	client := moduletest.Start(t, subject)
	return &Trial{
		Terms: module.Terms{TimeoutMS: time.Hour.Milliseconds(), CloseNetwork: true, Port: 7477}, t: t,
		call: func(method module.Method, params, result any) error {
			err := client.Call(t.Context(), method, params, result)
			if shown, _ := json.Marshal(result); strings.Contains(fmt.Sprint(string(shown), err), secret) {
				t.Errorf("%s gave the credential away: %s, %v", method, shown, err)
			}
			return err
		},
	}
}

// Must ends the test at an error.
func (m *Trial) Must(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
}

// Refused checks that an error has the code, and mentions the cause.
func (m *Trial) Refused(err error, code module.Code, cause string) {
	m.t.Helper()
	if module.CodeOf(err) != code || !strings.Contains(err.Error(), cause) {
		m.t.Errorf("got %q: %v, want %s about %q", module.CodeOf(err), err, code, cause)
	}
}

func (m *Trial) name() string {
	m.names++
	return fmt.Sprint("trial-", m.names)
}

func (m *Trial) create(checkpoint string) (bound module.Bound, _ error) {
	err := m.call(module.MethodCreate, module.Create{Name: m.name(), Checkpoint: checkpoint, Terms: m.Terms}, &bound)
	return bound, err
}

// Create returns the binding of a new machine, made from a checkpoint unless that is empty.
func (m *Trial) Create(checkpoint string) string {
	m.t.Helper()
	bound, err := m.create(checkpoint)
	m.Must(err)
	return bound.Binding
}

// TryCreate is Create where that may fail.
func (m *Trial) TryCreate(checkpoint string) error {
	_, err := m.create(checkpoint)
	return err
}

// Wake opens a machine under the terms, and starts no guest.
func (m *Trial) Wake(binding string) error {
	return m.call(module.MethodOpen, module.Open{Binding: binding, Terms: m.Terms, Wake: true}, &module.Endpoint{})
}

// Do stops, pauses or destroys a machine, which must then have the state.
func (m *Trial) Do(method module.Method, binding string, want module.State) {
	m.t.Helper()
	m.Must(m.call(method, module.Bound{Binding: binding}, &struct{}{}))
	m.Expect(binding, want)
}

// Expect checks a machine's state.
func (m *Trial) Expect(binding string, want module.State) {
	m.t.Helper()
	var status module.Status
	if m.Must(m.call(module.MethodStatus, module.Bound{Binding: binding}, &status)); status.State != want {
		m.t.Fatalf("the machine is %s, want %s", status.State, want)
	}
}

// List returns the bindings of all machines.
func (m *Trial) List() (bindings []string) {
	m.t.Helper()
	var listing module.Listing
	m.Must(m.call(module.MethodList, struct{}{}, &listing))
	for _, machine := range listing.Machines {
		bindings = append(bindings, machine.Binding)
	}
	return bindings
}

// Checkpoint returns the reference of a new checkpoint.
func (m *Trial) Checkpoint(binding string) string {
	m.t.Helper()
	var saved module.Saved
	m.Must(m.call(module.MethodCheckpoint, module.Checkpoint{Binding: binding, Name: m.name()}, &saved))
	return saved.Checkpoint
}

// RemoveCheckpoint removes one.
func (m *Trial) RemoveCheckpoint(reference string) {
	m.t.Helper()
	m.Must(m.call(module.MethodRemoveCheckpoint, module.Saved{Checkpoint: reference}, &struct{}{}))
}

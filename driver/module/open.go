package module

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
)

// survey makes the folder for the guest's files, and prints the architecture, that folder and the
// guests that are whole there. It is outside the home folder, so that no copy of a volume has it.
const survey = `d=/tmp/.sandlot-$(id -u); umask 077; mkdir -p "$d" && [ -O "$d" ] && cd "$d" || exit
echo sandlot-survey "$(uname -m)" "$d" $(sha256sum guest 2>/dev/null)`

func (m machines) open(ctx context.Context, o Open) (Endpoint, error) {
	endpoint, err := m.reach(ctx, o)
	return endpoint, m.confirmed(ctx, o.Binding, err)
}

func (m machines) reach(ctx context.Context, o Open) (Endpoint, error) {
	if err := m.ensureRunning(ctx, o); err != nil {
		return Endpoint{}, err
	}
	shell, err := retry(ctx, func() (Shell, error) { return m.provider.Open(ctx, o.Binding) })
	if err == nil && o.Guest != nil {
		err = retryDo(ctx, func() error { return startGuest(ctx, shell, *o.Guest) })
	}
	if err != nil {
		return Endpoint{}, err
	}
	return retry(ctx, func() (Endpoint, error) { return shell.Endpoint(ctx, o.Terms.Port) })
}

func (m machines) ensureRunning(ctx context.Context, o Open) error {
	state, err := m.await(ctx, o.Binding, Running, Paused, Stopped)
	waker, wakes := m.provider.(Waker)
	switch {
	case err != nil:
		return err
	case state == Gone:
		return gone(o.Binding)
	case !o.Wake || !wakes:
		if state != Running {
			return Errorf(CodeConflict, "machine %s is %s", o.Binding, state)
		}
		return nil
	}
	if err := retryDo(ctx, func() error { return waker.Wake(ctx, o.Binding, o.Terms) }); err != nil || state == Running {
		return err
	}
	if state, err = m.await(ctx, o.Binding, Running); err == nil && state == Gone {
		return gone(o.Binding)
	}
	return err
}

// startGuest can be repeated. It uploads the program only if the machine lacks it, which one that
// was stopped, or made from a checkpoint, usually doesn't.
func startGuest(ctx context.Context, shell Shell, guest Guest) error {
	output, err := run(ctx, shell, "looking at the machine", survey)
	if err != nil {
		return err
	}
	_, line, _ := strings.Cut(output, "sandlot-survey ") // a login script may print too
	line, _, _ = strings.Cut(line, "\n")
	found := strings.Fields(line)
	if len(found) < 2 {
		return fmt.Errorf("looking at the machine gave %.200q", output)
	}
	architecture, dir := found[0], found[1]
	program, ok := guest.Programs[architecture]
	if !ok {
		return Errorf(CodeUnsupported, "the machine is %.20s, and the server has a guest only for %s; put one for it beside the server's program",
			architecture, strings.Join(slices.Sorted(maps.Keys(guest.Programs)), " and "))
	}
	script := "cd " + quote(dir)
	if !slices.Contains(found[2:], program.SHA256) {
		content, err := os.ReadFile(program.Path)
		if err != nil {
			return err
		}
		if err := shell.Upload(ctx, path.Join(dir, "guest.new"), content); err != nil {
			return fmt.Errorf("uploading the guest: %w", err)
		}
		script += " && chmod 700 guest.new && mv -f guest.new guest" // an earlier one may be running
	}
	// The orders go in a file, since providers keep and show the text of commands.
	orders := path.Join(dir, "orders-"+rand.Text())
	if err := shell.Upload(ctx, orders, []byte(guest.Orders)); err != nil {
		return fmt.Errorf("uploading the guest's orders: %w", err)
	}
	command := slices.Concat([]string{path.Join(dir, "guest")}, guest.Args, []string{orders})
	for i, word := range command {
		command[i] = quote(word)
	}
	_, err = run(ctx, shell, "starting the guest", script+" && "+strings.Join(command, " "))
	return err
}

func run(ctx context.Context, shell Shell, what, script string) (string, error) {
	output, status, err := shell.Run(ctx, script)
	if err != nil {
		return "", fmt.Errorf("%s: %w", what, err)
	}
	if status != 0 {
		return "", fmt.Errorf("%s ended with status %d: %.500s", what, status, strings.TrimSpace(output))
	}
	return output, nil
}

// quote makes one word of a shell's script.
func quote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

// ShellCommand returns a script as one command line, for a provider that takes no list of arguments.
func ShellCommand(script string) string { return "sh -c " + quote(script) }

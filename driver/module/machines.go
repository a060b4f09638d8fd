package module

import (
	"context"
	"slices"
)

const maxPages = 1000

// machines carries out the protocol's methods with a provider's calls.
type machines struct {
	provider     Provider
	installation string
}

func (m machines) create(ctx context.Context, c Create) (Bound, error) {
	order := Order{Terms: c.Terms, Name: c.Name, Checkpoint: c.Checkpoint,
		Labels: map[string]string{LabelInstallation: m.installation, LabelName: c.Name}}
	unsure := false // whether an attempt may have made it
	id, err := retry(ctx, func() (string, error) {
		if unsure {
			if found, err := m.matching(ctx, order.Labels); err != nil {
				return "", err
			} else if len(found) > 0 {
				return found[0].Binding, nil
			}
		}
		id, err := m.provider.Create(ctx, order)
		if unsure && CodeOf(err) == CodeConflict { // the name is taken by one that the list doesn't show yet
			return "", Errorf(CodeUnavailable, "%v", err)
		}
		unsure = unsure || CodeOf(err) == CodeUnavailable
		return id, err
	})
	if CodeOf(err) == CodeNotFound { // an image or a project, since there is no machine yet
		err = Errorf(CodeFailed, "%v", err)
	}
	return Bound{Binding: id}, err
}

func (m machines) list(ctx context.Context, _ struct{}) (Listing, error) {
	all, err := m.matching(ctx, map[string]string{LabelInstallation: m.installation})
	return Listing{Machines: all}, err
}

func (m machines) matching(ctx context.Context, labels map[string]string) ([]Machine, error) {
	all, cursor := []Machine{}, ""
	for range maxPages {
		var next string
		page, err := retry(ctx, func() (page []Machine, err error) {
			page, next, err = m.provider.List(ctx, labels, cursor)
			return page, err
		})
		if err != nil {
			return nil, err
		}
		for _, machine := range page {
			if name, named := labels[LabelName]; !named || machine.Name == name {
				all = append(all, machine)
			}
		}
		if cursor = next; cursor == "" {
			return all, nil
		}
	}
	return nil, Errorf(CodeFailed, "the provider's list of machines has more than %d pages", maxPages)
}

func (m machines) status(ctx context.Context, b Bound) (Status, error) {
	state, err := m.await(ctx, b.Binding, Running, Paused, Stopped)
	return Status{State: state}, err
}

// await waits until a machine is in one of the states, or gone.
func (m machines) await(ctx context.Context, id string, states ...State) (state State, _ error) {
	err := Await(ctx, "machine "+id+" to change its state", func() (_ bool, err error) {
		if state, err = m.provider.Status(ctx, id); CodeOf(err) == CodeNotFound {
			state, err = Gone, nil
		}
		return err == nil && (state == Gone || slices.Contains(states, state)), err
	})
	return state, err
}

// move brings a machine to one of the states, unless it is in the first. A conflict is what a
// provider says when an attempt whose reply was lost has begun the change.
func (m machines) move(ctx context.Context, id string, call func() error, to ...State) error {
	state, err := m.await(ctx, id, Running, Paused, Stopped)
	if err == nil && state != Gone && state != to[0] {
		refusal := retryDo(ctx, call)
		switch CodeOf(refusal) {
		case "":
			state, err = m.await(ctx, id, to...)
		case CodeConflict, CodeNotFound:
			if state, err = m.await(ctx, id, Running, Paused, Stopped); err == nil && state != Gone && !slices.Contains(to, state) {
				err = Errorf(CodeConflict, "%v", refusal)
			}
		default:
			err = refusal
		}
	}
	if err == nil && state == Gone {
		return gone(id)
	}
	return err
}

func gone(id string) error { return Errorf(CodeNotFound, "the provider no longer has machine %s", id) }

func (m machines) destroy(ctx context.Context, b Bound) (none struct{}, err error) {
	err = Await(ctx, "machine "+b.Binding+" to allow its removal", func() (bool, error) {
		err := m.provider.Destroy(ctx, b.Binding)
		if code := CodeOf(err); code == CodeConflict || code == CodeNotFound {
			return code == CodeNotFound, nil
		}
		return err == nil, err
	})
	if err == nil {
		_, err = m.await(ctx, b.Binding)
	}
	return none, err
}

func (m machines) stop(ctx context.Context, b Bound) (none struct{}, _ error) {
	p, ok := m.provider.(Stopper)
	if !ok {
		return none, unsupported(MethodStop)
	}
	return none, m.move(ctx, b.Binding, func() error { return p.Stop(ctx, b.Binding) }, Stopped, Paused)
}

func (m machines) pause(ctx context.Context, b Bound) (none struct{}, _ error) {
	p, ok := m.provider.(Pauser)
	if !ok {
		return none, unsupported(MethodPause)
	}
	return none, m.move(ctx, b.Binding, func() error { return p.Pause(ctx, b.Binding) }, Paused)
}

func (m machines) checkpoint(ctx context.Context, c Checkpoint) (Saved, error) {
	p, ok := m.provider.(Checkpointer)
	if !ok {
		return Saved{}, unsupported(MethodCheckpoint)
	}
	reference, err := retryOn(ctx, func() (string, error) { return p.Checkpoint(ctx, c.Binding, c.Name) }, CodeRateLimited)
	return Saved{Checkpoint: reference}, m.confirmed(ctx, c.Binding, err)
}

func (m machines) removeCheckpoint(ctx context.Context, s Saved) (none struct{}, err error) {
	p, ok := m.provider.(Checkpointer)
	if !ok {
		return none, unsupported(MethodRemoveCheckpoint)
	}
	err = retryDo(ctx, func() error { return p.RemoveCheckpoint(ctx, s.Checkpoint) })
	if code := CodeOf(err); code == CodeNotFound || code == CodeCheckpointUnavailable {
		return none, nil
	}
	return none, err
}

// confirmed lets an error say that a machine is gone only if its status agrees, since the server
// then gives up its files.
func (m machines) confirmed(ctx context.Context, id string, err error) error {
	if CodeOf(err) != CodeNotFound {
		return err
	}
	if status, _ := m.status(ctx, Bound{Binding: id}); status.State == Gone {
		return gone(id)
	}
	return Errorf(CodeFailed, "%v", err)
}

func unsupported(method Method) error {
	return Errorf(CodeUnsupported, "the module has no method %.40q", method)
}

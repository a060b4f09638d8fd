package template

import (
	"cmp"
	"context"
	"log/slog"
	"slices"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/auth"
	"github.com/sandlot/sandlot/internal/store"
)

var errInterrupted = api.Errorf(api.CodeUnavailable, "the server stopped during the build; build again, and the steps that had finished come from the cache")

// job is a build that has been started, and hasn't finished.
type job struct {
	*Service
	actor  auth.Actor
	build  Build // run fills in its details
	recipe Recipe
	log    *journal
	cancel context.CancelCauseFunc
}

// Start has a waiting build run in the background, for the actor.
func (s *Service) Start(ctx context.Context, template, build string, recipe Recipe) error {
	actor, err := auth.Principal(ctx, "build a template")
	if err := cmp.Or(err, recipe.validate()); err != nil {
		return err
	}
	return s.db.Write(ctx, func(tx *store.Tx) error {
		_, b, err := findBuild(ctx, tx.Reader, template, build, manage)
		if err == nil && b.Status != store.BuildWaiting {
			err = api.Errorf(api.CodeInvalid, "build %s can't be started: its status is %s", b.ID, b.Status)
		}
		if err != nil {
			return err
		}
		b.Status, b.UpdatedAt = store.BuildBuilding, store.Now()
		background, cancel := context.WithCancelCause(context.Background())
		j := &job{Service: s, actor: actor, build: b, recipe: recipe, cancel: cancel}
		j.log = &journal{write: func(lines []Line) { j.store(background, lines) }, build: b.ID, step: stepBase}
		unlock, err := s.building.Lock(ctx, b.ID) // which nobody has for long while it is waiting
		if err != nil {
			return err
		}
		if err := j.enter(); err != nil {
			unlock()
			return err
		}
		tx.Finally(func(committed bool) {
			go func() {
				defer j.leave()
				defer unlock()
				if committed {
					j.run(background)
				}
			}()
		})
		return tx.PutTemplateBuild(ctx, b)
	})
}

// ahead counts the user's jobs that were started before this one. The caller holds mu.
func (j *job) ahead() (n int) {
	for _, other := range j.jobs {
		if other == j {
			break
		}
		if other.actor.Own() == j.actor.Own() {
			n++
		}
	}
	return n
}

func (j *job) enter() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.closed {
		return api.Errorf(api.CodeUnavailable, "the server is stopping")
	}
	if j.ahead() >= maxStartedBuilds {
		return api.Errorf(api.CodeExhausted, "you have %d builds under way; wait for one to end", maxStartedBuilds)
	}
	j.jobs = append(j.jobs, j)
	j.running.Add(1)
	return nil
}

func (j *job) leave() {
	j.cancel(nil)
	j.mu.Lock()
	j.jobs = slices.DeleteFunc(j.jobs, func(other *job) bool { return other == j })
	j.mu.Unlock()
	j.ended.Broadcast()
	j.running.Done()
}

func (j *job) hasTurn() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.ahead() < maxRunningBuilds
}

// attempt is a call of its own on the actor's token, and so ends if they lose the right to it.
func (j *job) attempt(ctx context.Context) (err error) {
	ctx, call, err := j.opts.Auth.AdmitDelegate(ctx, auth.Delegate{Workspace: j.actor.Workspace, User: j.actor.ID, Token: j.actor.TokenID()},
		auth.Operation{Action: "e2bRunBuild", Targets: []string{j.build.Template, j.build.ID}})
	if err != nil {
		return err
	}
	defer call.End()
	if !j.hasTurn() {
		j.log.say(slog.LevelInfo, "Waiting for one of your other builds to end")
	}
	if err = j.ended.Until(ctx, j.hasTurn); err == nil {
		err = j.make(ctx)
	}
	if err != nil {
		err = cmp.Or(context.Cause(ctx), err)
	}
	call.Record(err)
	return err
}

func (j *job) run(ctx context.Context) {
	failure := j.attempt(ctx)
	if failure == nil {
		return
	}
	j.log.say(slog.LevelError, "The build failed: %v", failure)
	ctx = context.WithoutCancel(ctx)
	err := j.db.Write(ctx, func(tx *store.Tx) error {
		b, err := tx.TemplateBuild(ctx, j.build.Template, j.build.ID)
		if err != nil {
			return err
		}
		return fail(ctx, tx, b, j.log.step, failure)
	})
	if err != nil && !store.IsNotFound(err) {
		j.opts.Log.Warn("a build's failure is left to the next sweep", "build", j.build.ID, "error", err)
	}
}

// store adds to the log. A build that has been interrupted still has last words, and a deleted one has no log.
func (j *job) store(ctx context.Context, lines []Line) {
	lasting := context.WithoutCancel(ctx)
	err := j.db.Write(lasting, func(tx *store.Tx) (err error) {
		for i := 0; i < len(lines) && err == nil; i++ {
			err = tx.AddBuildLine(lasting, lines[i])
		}
		return err
	})
	if err != nil && ctx.Err() == nil {
		j.opts.Log.Warn("lines of a build's log are lost", "build", j.build.ID, "error", err)
	}
}

// succeed makes the build ready, and gives it those of its tags that no later build has taken.
func (j *job) succeed(ctx context.Context, img store.Image) error {
	b := j.build
	b.Status, b.UpdatedAt, b.Image, b.Bytes = store.BuildReady, store.Now(), img.Digest, img.Bytes
	return j.db.WriteSynced(ctx, func(tx *store.Tx) error {
		t, err := tx.Template(ctx, b.Template)
		if err != nil {
			return err
		}
		tags := slices.DeleteFunc(slices.Clone(b.Tags), func(tag string) bool {
			holder, err := tx.TemplateBuild(ctx, t.ID, tag)
			return err == nil && holder.CreatedAt.After(b.CreatedAt)
		})
		name := store.ImageName{ID: b.ID, Scope: t.Shelf(), Name: "templates/" + t.ID + ":" + b.ID, Source: api.ImageTemplate, CreatedAt: b.UpdatedAt, Image: img}
		return cmp.Or(tx.PutImageName(ctx, name), tx.PutTemplateBuild(ctx, b), assign(ctx, tx, b, tags), prune(ctx, tx, t.ID))
	})
}

func fail(ctx context.Context, tx *store.Tx, b Build, step string, why error) error {
	b.Status, b.UpdatedAt, b.FailedStep, b.Reason = store.BuildFailed, store.Now(), step, why.Error()
	return cmp.Or(tx.PutTemplateBuild(ctx, b), prune(ctx, tx, b.Template))
}

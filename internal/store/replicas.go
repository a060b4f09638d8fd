package store

import (
	"context"
	"fmt"
	"time"

	"github.com/sandlot/sandlot/api"
)

// ErrExpelled is the failure of every write of a server whose record the others have removed.
var ErrExpelled = api.Errorf(api.CodeUnavailable, "this server was silent for too long, and others have taken over its work; try again")

// Replica is a server on PostgreSQL, from its start until it leaves or is expelled.
type Replica struct {
	ID      int64  // its epoch, so a later one's is higher
	Name    string // random, and known before it joins
	Address string // where the others reach it; empty if it runs alone
	Traits  Traits
	Beats   int64 // grows while it lives
}

// Traits is what replicas compare before they work together.
type Traits struct {
	Alone  string `json:"alone,omitempty"` // why it can have no company
	Driver string `json:"driver"`
	Site   string `json:"site,omitempty"` // where the driver keeps its instances
	Key    string `json:"key"`            // a fingerprint of the key for secrets
	TermMS int64  `json:"term_ms"`        // how long it may be silent
}

// Term is how long the replica may be silent before it counts as dead.
func (r Replica) Term() time.Duration { return time.Duration(r.Traits.TermMS) * time.Millisecond }

const (
	replicaColumns = "id, name, address, traits, beats"
	selectReplicas = "SELECT " + replicaColumns + " FROM replicas ORDER BY id"
)

func replicaFields(r *Replica) []any {
	return []any{&r.ID, &r.Name, &r.Address, document{&r.Traits}, &r.Beats}
}

// Replicas lists the servers that have joined and not left, oldest first. Some may be dead.
func (r Reader) Replicas(ctx context.Context) ([]Replica, error) {
	return all(ctx, r, replicaFields, selectReplicas)
}

// Join records this server as a replica if admit, which is given the others, agrees. Its writes
// succeed from then on only while that record exists. No other use of db may overlap it.
func (db *DB) Join(ctx context.Context, self Replica, admit func([]Replica) error) (Replica, error) {
	var in Installation
	err := db.Write(ctx, func(tx *Tx) error {
		others, err := tx.Replicas(ctx)
		if err == nil {
			err = admit(others)
		}
		if err == nil {
			in, err = tx.nextEpoch(ctx)
		}
		if err != nil {
			return err
		}
		self.ID = in.Epoch
		return tx.insert(ctx, "replicas", replicaColumns+", writes", append(replicaFields(&self), 0))
	})
	if err != nil {
		return self, err
	}
	db.writer.mu.Lock()
	defer db.writer.mu.Unlock()
	db.writer.disconnect() // the next connection is set up as a replica's
	db.self, db.channel = self, "sandlot_"+in.ID
	return self, nil
}

// Self returns this server's id as a replica, or 0.
func (db *DB) Self() int64 { return db.self.ID }

// Replicated reports whether other servers may be working on the same records.
func (db *DB) Replicated() bool { return db.self.Address != "" }

// Expel removes a replica, and with it its leases and locks, unless it has beaten since r was read.
func (db *DB) Expel(ctx context.Context, r Replica) (expelled bool, err error) {
	err = db.Write(ctx, func(tx *Tx) error {
		return tx.removeReplica(ctx, `DELETE FROM replicas WHERE id = $1 AND beats = $2`, r.ID, r.Beats)
	})
	if IsNotFound(err) {
		return false, nil
	}
	return err == nil, err
}

// Leave gives up this server's leases and locks. It can write nothing afterwards.
func (db *DB) Leave(ctx context.Context) error {
	return db.Write(ctx, func(tx *Tx) error {
		return tx.removeReplica(ctx, `DELETE FROM replicas WHERE id = $1`, db.self.ID)
	})
}

func (tx *Tx) removeReplica(ctx context.Context, statement string, args ...any) error {
	tx.Announce(NewsReplicas, "")
	return tx.execOne(ctx, statement, args...)
}

// Confirm returns ErrExpelled unless this server still has its leases. It comes before whatever
// can't be undone and isn't a write, which checks by itself.
func (db *DB) Confirm(ctx context.Context) error {
	if db.self.ID == 0 {
		return nil
	}
	_, err := one(ctx, db.Reader, scalar[int64], `SELECT id FROM replicas WHERE id = $1`, db.self.ID)
	if IsNotFound(err) {
		return ErrExpelled
	}
	return err
}

// fence is a replica's first statement in each transaction. It also leaves the mark by which a
// commit whose answer is lost can be recognised.
func (tx *Tx) fence() (err error) {
	w := &tx.db.writer
	w.serial++
	tx.company, err = one(context.Background(), tx.Reader, scalar[bool],
		`UPDATE replicas SET writes = $1 WHERE id = $2 RETURNING (SELECT count(*) > 1 FROM replicas)`, w.serial, tx.db.self.ID)
	if IsNotFound(err) {
		return ErrExpelled
	}
	return err
}

// wasCommitted finds out, once the database is back, what became of the last transaction.
func (db *DB) wasCommitted() (committed bool) {
	w := &db.writer
	w.disconnect()
	_ = db.outage.sitOut(context.Background(), func() error {
		err := db.begin(false) // whose turn comes only once that transaction is over
		if err == nil {
			committed, err = one(context.Background(), Reader{prepare: w.prepare}, scalar[bool], `SELECT writes = $1 FROM replicas WHERE id = $2`, w.serial, db.self.ID)
		}
		w.disconnect()
		return err
	})
	return committed
}

// stallLimit is the statement that keeps a replica which stalls inside a transaction from keeping
// the turn to write for ever.
func (db *DB) stallLimit() string {
	const least = 3 * time.Second
	return fmt.Sprintf("SET idle_in_transaction_session_timeout = %d", max(db.self.Term(), least).Milliseconds())
}

// CommonFolder returns the data folder that new replicas on its machine take the key and the blobs of, or "".
func (r Reader) CommonFolder(ctx context.Context) (string, error) {
	return one(ctx, r, scalar[string], `SELECT COALESCE(max(folder), '') FROM commons`)
}

// SetCommonFolder replaces that folder.
func (tx *Tx) SetCommonFolder(ctx context.Context, folder string) error {
	if err := tx.exec(ctx, `DELETE FROM commons`); err != nil {
		return err
	}
	return tx.insert(ctx, "commons", "folder", []any{folder})
}

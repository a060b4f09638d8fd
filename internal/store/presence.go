package store

import (
	"context"
	"encoding/json"
	"net"
	"net/netip"
	"slices"

	"github.com/jackc/pgx/v5"
)

// Presence is a replica's own connection, on which it shows that it lives and hears the others.
// It isn't safe for concurrent use. After an error it is closed, and another made.
type Presence struct {
	db   *DB
	conn *pgx.Conn
}

// Attend connects, and has every hearer catch up with what it may have missed.
func (db *DB) Attend(ctx context.Context) (*Presence, error) {
	conn, err := pgx.Connect(ctx, db.source)
	if err != nil {
		db.outage.begin()
		return nil, err
	}
	p := &Presence{db: db, conn: conn}
	// A beat that a crash forgets is no loss, so none waits for the disk.
	if _, err := conn.Exec(ctx, "SET synchronous_commit = off; LISTEN "+pgx.Identifier{db.channel}.Sanitize()); err != nil {
		p.Close()
		return nil, err
	}
	db.outage.end()
	db.deliver()
	return p, nil
}

// Beat shows that this replica lives, and returns them all, oldest first, or ErrExpelled.
func (p *Presence) Beat(ctx context.Context) ([]Replica, error) {
	self := p.db.self.ID
	if _, err := p.conn.Exec(ctx, `UPDATE replicas SET beats = beats + 1 WHERE id = $1`, self); err != nil {
		return nil, err
	}
	rows, _ := p.conn.Query(ctx, selectReplicas) // whose error the rows repeat
	roster, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (r Replica, err error) {
		err = row.Scan(replicaFields(&r)...)
		return r, err
	})
	if err == nil && !slices.ContainsFunc(roster, func(r Replica) bool { return r.ID == self }) {
		err = ErrExpelled
	}
	return roster, err
}

// Listen passes the others' notices to their hearers until ctx ends, or one of the replicas goes.
func (p *Presence) Listen(ctx context.Context) error {
	for {
		n, err := p.conn.WaitForNotification(ctx)
		if n == nil {
			if ctx.Err() != nil {
				return nil
			}
			return err
		}
		var b bulletin
		if json.Unmarshal([]byte(n.Payload), &b) != nil {
			b = bulletin{} // a later version's, which may mean anything
		}
		if b.From != p.db.self.ID {
			p.db.deliver(b.Notices...)
		}
		if slices.Contains(b.Notices, notice{News: NewsReplicas}) {
			return nil
		}
	}
}

// Close disconnects.
func (p *Presence) Close() { _ = p.conn.PgConn().Conn().Close() }

// LocalAddress returns this machine's address on its way to the database, or loopback.
func (db *DB) LocalAddress(ctx context.Context) (netip.Addr, error) {
	conn, err := pgx.Connect(ctx, db.source)
	if err != nil {
		return netip.Addr{}, err
	}
	defer conn.Close(ctx)
	if local, ok := conn.PgConn().Conn().LocalAddr().(*net.TCPAddr); ok {
		return local.AddrPort().Addr().Unmap(), nil
	}
	return netip.AddrFrom4([4]byte{127, 0, 0, 1}), nil
}

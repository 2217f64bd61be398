package lease

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/chsink/chsink/internal/poll"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/transport"
)

const (
	lockFormat     = 1
	choosingColumn = "choosing"
	ticketPrefix   = "turn_"
)

// lockComment is the table comment of a lock.
type lockComment struct {
	Format int      `json:"format"`
	Tables []string `json:"tables"`
}

// lock orders the commits to some tables, first come first served. It is Lamport's bakery algorithm, with a table for each contender.
//
// Invariants:
//   - A run creates a lock table with a unique name, and then lists the other lock tables. Of two runs, at least one sees the
//     other. A run that sees no contender holds the lock at once, and its table stays "choosing", which precedes every ticket.
//   - Any other run takes a ticket above all that it saw, by RENAME COLUMN, and waits for the contenders that it then sees, until
//     each is gone or has a later ticket. A contender that arrives afterwards sees this ticket, and takes a later ticket.
//   - No name is used twice, so a delayed DROP or RENAME cannot affect another lock.
//   - A waiter sweeps a contender whose lease has expired, which drops that run's stages before its lock.
type lock struct {
	table        sqltext.TableName // may exist, unless it is zero
	lockedTables []string
	isHeld       atomic.Bool
	waiter       *lockWaiter // while the run has a ticket and does not hold the lock
}

// lockWaiter is a run's position in the lock's queue.
type lockWaiter struct {
	ticket   int
	ahead    map[string]contender // by lock table; nil before the first listing
	poller   poll.Poller
	minDelay time.Duration
}

// contender is a parsed lock table.
type contender struct {
	lockComment
	runID  string
	ticket int // 0 while choosing
	tables *runTables
}

func (c contender) precedes(other contender) bool {
	return cmp.Or(cmp.Compare(c.ticket, other.ticket), cmp.Compare(c.runID, other.runID)) < 0
}

// HoldsLock reports whether the run holds the lock on this node.
func (l *Lease) HoldsLock() bool { return l.lock.isHeld.Load() }

// acquireLock is Group.Lock on one node. It returns at once if the lock is held.
func (l *Lease) acquireLock(ctx context.Context, tables []string) (blockers []DeadRun, err error) {
	l.setConfirmed(false)
	if !l.HoldsLock() && l.lock.waiter == nil {
		err = l.enqueue(ctx, tables)
	}
	if err == nil && l.lock.waiter != nil {
		blockers, err = l.waitForLock(ctx, l.lock.waiter)
	}
	if len(blockers) == 0 {
		l.lock.isHeld.Store(err == nil)
		l.lock.waiter = nil
	}
	return blockers, err
}

// enqueue creates the lock table. If there are contenders, it takes a ticket and sets l.lock.waiter.
func (l *Lease) enqueue(ctx context.Context, tables []string) error {
	if err := l.releaseLock(ctx); err != nil {
		return err
	}
	l.lock.table, l.lock.lockedTables = l.newTableName(lockPrefix), tables
	l.lockTables = append(l.lockTables, l.lock.table)
	comment, _ := json.Marshal(lockComment{Format: lockFormat, Tables: tables})
	if err := l.Exec(ctx, CreateEmptyTable(l.lock.table, choosingColumn, "", string(comment))); err != nil {
		return fmt.Errorf("create the commit's lock: %w", err)
	}
	var contenders map[string]contender
	err := l.RunParallel(func() (err error) { contenders, err = l.listContenders(ctx); return err }, func() error { return l.Renew(ctx) })
	if err != nil || len(contenders) == 0 {
		l.setConfirmed(err == nil)
		return err
	}
	ticket := 1
	for _, other := range contenders {
		ticket = max(ticket, other.ticket+1)
	}
	if err := l.changeState(ctx, l.lock.table, choosingColumn, ticketPrefix+strconv.Itoa(ticket)); err != nil {
		return fmt.Errorf("queue for the commit's lock: %w", err)
	}
	l.lock.waiter = &lockWaiter{ticket: ticket, poller: poll.Poller{Interval: 10 * time.Millisecond, MaxInterval: 250 * time.Millisecond, Multiplier: 1.3, Jitter: 0.3}}
	return nil
}

// waitForLock returns when no contender is ahead of waiter, or with the dead runs that are, and need a recovery.
func (l *Lease) waitForLock(ctx context.Context, waiter *lockWaiter) (blockers []DeadRun, _ error) {
	for len(blockers) == 0 {
		if waiter.ahead != nil {
			if err := waiter.poller.WaitAtLeast(ctx, waiter.minDelay); err != nil {
				return nil, fmt.Errorf("wait for another run's commit: %w", err)
			}
		}
		listedAt := time.Now()
		contenders, err := l.listContenders(ctx)
		if err != nil {
			return nil, err
		}
		if waiter.update(l.RunID, contenders); len(waiter.ahead) == 0 {
			return nil, nil
		}
		// On a slow server, a long queue must not take the capacity that the holder needs.
		waiter.minDelay = min(time.Since(listedAt)*time.Duration(4*len(waiter.ahead)), 5*time.Second)
		for _, other := range waiter.ahead {
			_, toRecover, err := l.sweepIfDead(ctx, other.runID, other.tables)
			if err != nil && transport.GetErrorCode(err) != transport.CodeQueryRunning {
				return nil, fmt.Errorf("take over the lock: %w", err)
			}
			blockers = append(blockers, toRecover...)
		}
	}
	return blockers, nil
}

// update sets w.ahead to the contenders that precede the run runID. After the first listing, no contender is added.
func (w *lockWaiter) update(runID string, contenders map[string]contender) {
	maps.DeleteFunc(contenders, func(name string, other contender) bool {
		_, wasAhead := w.ahead[name]
		return w.ahead != nil && !wasAhead || !other.precedes(contender{runID: runID, ticket: w.ticket})
	})
	w.ahead = contenders
}

// listContenders returns, by lock table, the other runs' locks that share a table with this run's lock.
func (l *Lease) listContenders(ctx context.Context) (map[string]contender, error) {
	runs, err := listRuns(ctx, l.Session, l.database)
	if err != nil {
		return nil, err
	}
	contenders := map[string]contender{}
	for runID, tables := range runs {
		for _, lock := range tables.locks {
			c := contender{runID: runID, tables: tables}
			_ = json.Unmarshal([]byte(lock.Comment), &c.lockComment)
			c.ticket, _ = strconv.Atoi(strings.TrimPrefix(lock.FirstColumn, ticketPrefix))
			contenders[lock.Name.Name] = c
		}
	}
	own, found := contenders[l.lock.table.Name]
	if !found {
		return nil, ErrSwept
	}
	// A CREATE that arrived after its lock was released would block the contenders, and this run behind them.
	for _, lock := range own.tables.locks {
		if lock.Name != l.lock.table {
			if err := l.dropTables(ctx, lock.Name); err != nil {
				return nil, fmt.Errorf("drop an earlier lock of this run: %w", err)
			}
		}
	}
	maps.DeleteFunc(contenders, func(_ string, c contender) bool {
		sharesTable := slices.ContainsFunc(c.Tables, func(name string) bool { return slices.Contains(own.Tables, name) })
		return c.runID == own.runID || c.Format == lockFormat && !sharesTable
	})
	return contenders, nil
}

func (l *Lease) releaseLock(ctx context.Context) error {
	l.lock.isHeld.Store(false)
	l.lock.waiter = nil
	if l.lock.table.Name == "" {
		return nil
	}
	if err := l.dropTables(ctx, l.lock.table); err != nil {
		return fmt.Errorf("release the commit's lock: %w", err)
	}
	l.lock.table = sqltext.TableName{}
	return nil
}

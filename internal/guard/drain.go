package guard

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/poll"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/transport"
)

const (
	// runningInsertTimeout is how long an insert may continue to write to the former table, before it is made to fail.
	runningInsertTimeout = 3 * time.Second
	// indirectWriterGracePeriod is for the part that a Buffer table or a streaming engine is writing. system.processes lists neither.
	indirectWriterGracePeriod = 500 * time.Millisecond
)

func newPoller() poll.Poller {
	return poll.Poller{Interval: 2 * time.Millisecond, MaxInterval: 100 * time.Millisecond}
}

// classifyWriters examines the running statements of at least minAge. isKnown says that one writes to the live table, directly or
// through another table. isPossible says that one may do so through another table that the user cannot see.
func (g Guard) classifyWriters(ctx context.Context, running []catalog.RunningWrite, minAge time.Duration) (isKnown, isPossible bool, _ error) {
	for _, statement := range running {
		switch target := statement.Table; {
		case statement.Age < minAge, strings.HasPrefix(target.Name, ddl.ReservedPrefix):
		case target == g.Live, target.WithName(target.Name+"_local") == g.Live:
			return true, true, nil
		case g.HasIndirectWriter && target.Name != "":
			table, err := catalog.ReadTable(ctx, g.Session, target)
			if err != nil || len(table.Views) > 0 || table.Storage.Engine == "Buffer" || table.Storage.Engine == ddl.Distributed {
				return true, true, err
			}
		default:
			isPossible = isPossible || target.Database == g.Live.Database
		}
	}
	return false, isPossible, nil
}

// drainFormerTable returns the parts of former once no statement can change them. An exchange does not wait for running statements.
// Blocking only shortens the wait, because it has no effect on object storage.
func (g Guard) drainFormerTable(ctx context.Context, former sqltext.TableName) (catalog.NewParts, error) {
	startedAt, poller := time.Now(), newPoller()
	var blockedAt time.Time
	for {
		minAge, isPastGrace := time.Since(startedAt), !g.HasIndirectWriter || time.Since(blockedAt) > indirectWriterGracePeriod
		parts, err := g.readPartsAndWriters(ctx, former)
		if err != nil {
			return parts, err
		}
		isKnown, isPossible, err := g.classifyWriters(ctx, parts.RunningWrites, minAge)
		switch {
		case err != nil:
		case blockedAt.IsZero() && (isKnown && minAge > runningInsertTimeout || !isKnown && (isPossible || g.HasIndirectWriter)):
			err = g.blockInserts(ctx, former)
			blockedAt = time.Now()
		case !isKnown && isPastGrace:
			return parts, nil
		default:
			if err = poller.Wait(ctx); err != nil {
				err = fmt.Errorf("wait for a statement that began before the publish: %w", err)
			}
		}
		if err != nil {
			return parts, err
		}
	}
}

// readPartsAndWriters reads the running statements before the parts.
func (g Guard) readPartsAndWriters(ctx context.Context, table sqltext.TableName) (parts catalog.NewParts, err error) {
	var running []catalog.RunningWrite
	if g.Replication.IsReplicated() {
		if running, err = catalog.ListReplicaWrites(ctx, g.Topology.NewShardQuerier(g.Node)); err == nil {
			err = g.Sync(ctx, table)
		}
	}
	if err == nil {
		parts, err = catalog.ReadNewParts(ctx, g.Session, catalog.NewPartsQuery{Table: table, IncludeRunning: !g.Replication.IsReplicated()})
	}
	parts.RunningWrites = append(parts.RunningWrites, running...)
	return parts, err
}

// blockInserts stops the merges of former, and makes running inserts fail. The server's refusal is ignored, because the wait remains.
func (g Guard) blockInserts(ctx context.Context, former sqltext.TableName) error {
	if err := g.Exec(ctx, ddl.BlockInserts(former)); err != nil && !transport.IsInvalidStatement(err) {
		return err
	}
	return nil
}

// fenceLifetime is how long other clients' inserts can fail if the process dies.
const fenceLifetime = 30 * time.Second

// Fence makes inserts into some partitions of a live table fail. The zero value is no fence.
type Fence struct {
	ids     []string
	addedAt time.Time
}

// IsFresh reports whether f covers the partitions ids, and will outlast a statement that is sent now.
func (f Fence) IsFresh(ids ...string) bool {
	return slices.Equal(f.ids, ids) && time.Since(f.addedAt) < fenceLifetime/2
}

// FenceInserts makes inserts into the partitions ids of live fail on every replica, and waits for older statements. It does nothing
// if f is fresh, and otherwise updates f.
func (g Guard) FenceInserts(ctx context.Context, f *Fence, live ddl.Table, ids ...string) (err error) {
	if f.IsFresh(ids...) {
		return nil
	}
	var added Fence
	var appliedAt time.Time
	for poller := newPoller(); err == nil; err = poller.Wait(ctx) {
		if !added.IsFresh(ids...) {
			added = Fence{ids, time.Now()}
			if err := g.addFence(ctx, live, ids); err != nil {
				return fmt.Errorf("stop other clients' inserts: %w", err)
			}
			appliedAt = time.Now()
		}
		minAge := time.Since(appliedAt)
		running, err := catalog.ListReplicaWrites(ctx, g.Topology.NewShardQuerier(g.Node))
		if err != nil {
			return err
		}
		if isKnown, _, err := g.classifyWriters(ctx, running, minAge); err != nil {
			return err
		} else if !isKnown {
			*f = added
			return nil
		}
	}
	return fmt.Errorf("wait for other clients' inserts: %w", err)
}

func (g Guard) addFence(ctx context.Context, live ddl.Table, ids []string) error {
	unixMicros, err := catalog.ReadServerTime(ctx, g.Session)
	if err != nil {
		return err
	}
	name := g.NewFenceName(live.Name)
	if err := g.Exec(ctx, ddl.AddFence(live, name, ids, unixMicros/1e6+int64(fenceLifetime.Seconds()))); err != nil {
		return err
	}
	return g.Topology.WaitForFence(ctx, g.Node, live.Name, name)
}

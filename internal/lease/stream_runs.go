package lease

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/topology"
	"github.com/chsink/chsink/internal/transport"
)

// A stream's run may have recorded a commit, which other runs must be able to finish.
//
// Invariants:
//   - Its marker has a format that an older release treats as alive forever. Its lock has the usual format.
//   - No sweep drops its tables or its lock. The caller does, by DeadRun.Drop, once no commit needs them or ever will.
//   - A run adopts tables only from runs of earlier epochs, so a fenced run cannot take them back.

// StreamRef says, in a marker, which stream a run belongs to. It is zero for a plain run.
type StreamRef struct {
	Journal string `json:"journal"` // a table of the database, on the first shard
	ID      string `json:"id"`      // of the journal
	Cluster string `json:"cluster"`
	Epoch   int64  `json:"epoch"`
}

// supersedes reports whether other is an earlier epoch of the same stream.
func (s StreamRef) supersedes(other StreamRef) bool { return other.ID == s.ID && other.Epoch < s.Epoch }

// IsRunAlive reports whether a run holds its lease on the server of session.
func IsRunAlive(ctx context.Context, session *transport.Session, database, runID string) (bool, error) {
	runs, err := listRuns(ctx, session, database)
	return runs[runID] != nil && !runs[runID].isDead(), err
}

// Abandon is Close for a run whose tables a recorded commit may need. It drops nothing, and marks the run as dead so that nobody waits for it.
func (g *Group) Abandon(ctx context.Context, timeout time.Duration) error {
	return g.forEachLease(func(l *Lease) error { return l.abandon(ctx, timeout) })
}

func (l *Lease) abandon(ctx context.Context, timeout time.Duration) error {
	if l.stopHeartbeat == nil {
		return nil
	}
	l.stopHeartbeat()
	err := l.runCleanup(ctx, timeout, func(ctx context.Context) error {
		return l.changeState(ctx, l.getMarkerName(), aliveColumn, sweptColumn)
	})
	l.isAbandoned = err == nil
	return err
}

// AdoptTables takes the tables with these uuids from the stream's earlier epochs, and returns their new names by UUID. The renaming
// fences every statement that has not started. A missing table is omitted.
func (l *Lease) AdoptTables(ctx context.Context, uuids []string) (map[string]sqltext.TableName, error) {
	for range topology.MaxDDLAttempts { // the former owner may be renaming them too
		runs, err := listRuns(ctx, l.Session, l.database)
		if err != nil {
			return nil, err
		}
		adopted, renames := map[string]sqltext.TableName{}, []func() error{}
		for runID, tables := range runs {
			for _, stage := range slices.DeleteFunc(tables.stages, func(t catalog.TableEntry) bool { return !slices.Contains(uuids, t.UUID) }) {
				if runID == l.RunID {
					adopted[stage.UUID] = stage.Name
				} else if l.stream.supersedes(tables.comment.Stream) {
					renames = append(renames, func() error { return l.FenceTable(ctx, stage.Name, l.NewTable()) })
				}
			}
		}
		if len(renames) == 0 {
			return adopted, l.dropFailedRecoveries(ctx, runs)
		}
		if err := l.RunParallelLimit(maxParallelDrops, renames...); err != nil {
			return nil, err
		}
	}
	return nil, fmt.Errorf("the tables of the recorded commit were renamed during each of %d attempts; stop the process that recorded it", topology.MaxDDLAttempts)
}

// dropFailedRecoveries drops the earlier epochs' runs that hold no lock, so that failed attempts to finish a commit do not accumulate.
func (l *Lease) dropFailedRecoveries(ctx context.Context, runs map[string]*runTables) error {
	for runID, tables := range runs {
		if !l.stream.supersedes(tables.comment.Stream) || len(tables.locks) > 0 {
			continue
		}
		_, streamRuns, err := l.sweepIfDead(ctx, runID, tables)
		if len(streamRuns) > 0 {
			_, err = streamRuns[0].Drop(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

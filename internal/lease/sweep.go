package lease

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/topology"
	"github.com/chsink/chsink/internal/transport"
)

// runTables are the tables of one run on one node.
type runTables struct {
	marker        *catalog.TableEntry
	comment       markerComment // zero if it cannot be parsed
	locks, stages []catalog.TableEntry
}

func (r *runTables) setMarker(marker catalog.TableEntry) {
	r.marker = &marker
	if json.Unmarshal([]byte(marker.Comment), &r.comment) != nil {
		r.comment = markerComment{}
	}
}

// listRuns returns the tables of every run in database, by run id.
func listRuns(ctx context.Context, session *transport.Session, database string) (map[string]*runTables, error) {
	tables, err := catalog.ListTables(ctx, session, database, ddl.ReservedPrefix)
	if err != nil {
		return nil, fmt.Errorf("list the staging tables: %w", err)
	}
	runs := map[string]*runTables{}
	for _, table := range tables {
		prefix, runID, ok := parseTableName(table.Name.Name)
		if !ok {
			continue
		}
		if runs[runID] == nil {
			runs[runID] = &runTables{}
		}
		switch run := runs[runID]; prefix {
		case ownerPrefix:
			run.setMarker(table)
		case lockPrefix:
			run.locks = append(run.locks, table)
		default:
			run.stages = append(run.stages, table)
		}
	}
	return runs, nil
}

// HasNoRuns reports whether no run has a table on any node.
func HasNoRuns(ctx context.Context, servers *topology.Topology) (bool, error) {
	runCounts, err := topology.MapNodes(servers, func(node topology.Node) (int, error) {
		runs, err := listRuns(ctx, node.Session, servers.Database)
		return len(runs), err
	})
	return slices.Max(runCounts) == 0, err
}

// DropBrokenStages drops the stages that a replica kept when it rebuilt its database, and returns their names.
func DropBrokenStages(ctx context.Context, servers *topology.Topology) []string {
	return servers.DropBrokenTables(ctx, stagePrefix)
}

// isDead reports whether the run has ended or its lease has expired. A marker of an unknown format counts as alive.
func (r *runTables) isDead() bool {
	if r.marker == nil {
		return true
	}
	ageSeconds := r.marker.AgeSeconds
	if r.comment.isOnReplicas() {
		ageSeconds = r.marker.TimestampAgeSeconds
	} else if !slices.Contains([]int{markerFormat, streamMarkerFormat, recordMarkerFormat}, r.comment.Format) {
		return false
	}
	// The server keeps whole seconds, so an age can be one second too high.
	return r.marker.FirstColumn == sweptColumn || r.marker.FirstColumn == aliveColumn && ageSeconds > r.comment.LeaseSeconds
}

// presumesDead reports whether run is dead, or belongs to an earlier epoch of l's stream.
func (l *Lease) presumesDead(run *runTables) bool {
	return run.isDead() || l.stream.supersedes(run.comment.Stream)
}

// sweepDatabase sweeps every dead run on the node, and adds those that need a recovery to l.runsToRecover.
func (l *Lease) sweepDatabase(ctx context.Context) (dropped []string, _ error) {
	runs, err := listRuns(ctx, l.Session, l.database)
	errs := []error{err}
	for runID, run := range runs {
		if l.stream != (StreamRef{}) && run.comment.Stream == l.stream { // after an outage, the heartbeats of a stream's own runs are overdue
			continue
		}
		names, toRecover, err := l.sweepIfDead(ctx, runID, run)
		dropped, errs = append(dropped, names...), append(errs, err)
		l.mu.Lock()
		l.runsToRecover = append(l.runsToRecover, toRecover...)
		l.mu.Unlock()
	}
	return dropped, errors.Join(errs...)
}

// sweepIfDead marks a dead run as swept and drops its tables. A run with a stream or records it only marks, and returns.
// Concurrent sweeps are safe.
func (l *Lease) sweepIfDead(ctx context.Context, runID string, run *runTables) (dropped []string, toRecover []DeadRun, err error) {
	if !l.presumesDead(run) {
		return nil, nil, nil
	}
	if run.marker != nil && run.marker.FirstColumn != sweptColumn {
		if isDead, err := l.confirmDead(ctx, runID); !isDead || err != nil {
			return nil, nil, err
		}
		if err := l.changeState(ctx, run.marker.Name, aliveColumn, sweptColumn); err != nil {
			return nil, nil, fmt.Errorf("mark run %s as dead: %w", runID, err)
		}
	}
	dead := DeadRun{RunID: runID, Stream: run.comment.Stream, Sweeper: l}
	if dead.Stream != (StreamRef{}) || len(run.comment.Records) > 0 {
		return nil, []DeadRun{dead}, nil
	}
	dropped, err = dead.Drop(ctx)
	return dropped, nil, err
}

// confirmDead lists the run again on a replica, which may only have been behind with the run's heartbeats.
func (l *Lease) confirmDead(ctx context.Context, runID string) (bool, error) {
	if !l.Replication.ReplicatesDDL() {
		return true, nil
	}
	if err := l.Renew(ctx); err != nil {
		return false, err
	}
	runs, err := listRuns(ctx, l.Session, l.database)
	return runs[runID] != nil && l.presumesDead(runs[runID]), err
}

// DeadRun is a run that a sweep has marked as dead on one node.
type DeadRun struct {
	RunID   string
	Stream  StreamRef
	Sweeper *Lease
	// IsRecovered says that the caller has finished the results of ReadRecords.
	IsRecovered bool
}

// Drop drops the run's stages, then its locks, then its marker, and returns their names. It leaves a run that has to be recovered.
func (d DeadRun) Drop(ctx context.Context) (dropped []string, _ error) {
	l := d.Sweeper
	runs, err := listRuns(ctx, l.Session, l.database)
	run := runs[d.RunID]
	if err != nil || run == nil || !run.isDead() || run.marker != nil && run.comment.Stream != d.Stream || len(run.comment.Records) > 0 && !d.IsRecovered {
		return nil, err
	}
	node, isReplicated := l.Node, run.comment.isOnReplicas()
	if isReplicated { // also for a sweeper without WithCluster
		node.Replication = max(node.Replication, topology.ReplicatedTables)
	}
	var lockedTables []string
	for _, lock := range run.locks {
		var comment lockComment
		_ = json.Unmarshal([]byte(lock.Comment), &comment)
		lockedTables = append(lockedTables, comment.Tables...)
	}
	tables := slices.Concat(run.stages, run.locks)
	if run.marker != nil {
		tables = append(tables, *run.marker)
	}
	for i, table := range tables {
		// Once the stages are dropped, no publishing statement can start. A running statement must end before the lock is dropped.
		if len(run.locks) > 0 && (i == len(run.stages) || i == 0 && isReplicated) {
			statement := NewStatementRef(l.database, FormatPublishQueryID(d.RunID), run.comment.Replica)
			if i == len(run.stages) { // the run's replica may not have dropped the stages yet
				statement.Sources = sqltext.TableName{Database: l.database, Name: stagePrefix + d.RunID}
			}
			if err := WaitForStatement(ctx, node, statement, l.qualifyNames(lockedTables)...); err != nil {
				return dropped, fmt.Errorf("wait for the last statement of dead run %s: %w", d.RunID, err)
			}
		}
		if i == len(run.stages) && isReplicated {
			if err := dropFences(ctx, node, d.RunID, l.qualifyNames(lockedTables)); err != nil {
				return dropped, err
			}
		}
		if err := l.dropTables(ctx, table.Name); err != nil {
			return dropped, fmt.Errorf("drop %s of dead run %s: %w", table.Name.Name, d.RunID, err)
		}
		dropped = append(dropped, table.Name.Name)
	}
	return dropped, nil
}

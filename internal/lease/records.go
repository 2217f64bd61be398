package lease

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/topology"
)

// A record, in a run's marker, describes work that must follow a publishing statement, even if the run dies.
//
// Invariants:
//   - The statement that stores a record also renews the lease. So the records of a run that is marked as dead are final.
//   - No sweep drops the tables or the lock of a run with records. The caller does, by DeadRun.Drop, once it has finished them.
//   - The tables of a recovery have the names of the run that stored the record, so they outlast any process that recovers it.

// StoreRecord adds or replaces the record for table. It returns ErrSwept if the run was presumed dead.
func (l *Lease) StoreRecord(ctx context.Context, table string, record json.RawMessage) error {
	select {
	case l.markerMutex <- struct{}{}: // the statement has the records of all tables
		defer func() { <-l.markerMutex }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	l.mu.Lock()
	if l.records == nil {
		l.records, l.pendingTables = map[string]json.RawMessage{}, map[string]bool{}
	}
	l.records[table] = record
	l.mu.Unlock()
	return l.renewWith(ctx, ", MODIFY COMMENT "+sqltext.QuoteLiteral(l.formatMarkerComment()))
}

// SetPending says whether the publishing statement of table's record may have been applied, and the work after it is not done.
func (l *Lease) SetPending(table string, isPending bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.records[table] != nil {
		l.pendingTables[table] = isPending
	}
}

func (l *Lease) needsRecovery() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Contains(slices.Collect(maps.Values(l.pendingTables)), true)
}

// TakeRunsToRecover returns the dead runs with a stream or records that were found since the last call.
func (g *Group) TakeRunsToRecover() (runs []DeadRun) {
	for _, l := range g.leases {
		l.mu.Lock()
		runs, l.runsToRecover = append(runs, l.runsToRecover...), nil
		l.mu.Unlock()
	}
	return runs
}

// ReadRecords returns the run's records by table.
func (d DeadRun) ReadRecords(ctx context.Context) (map[string]json.RawMessage, error) {
	runs, err := listRuns(ctx, d.Sweeper.Session, d.Sweeper.database)
	switch run := runs[d.RunID]; {
	case run == nil:
		return nil, err
	case !run.isDead():
		return nil, fmt.Errorf("run %s is not marked as dead yet", d.RunID)
	default:
		return run.comment.Records, nil
	}
}

// ListLaterRunsWithRecords marks and returns the dead runs with records that have later epochs of d's stream. They may have resumed
// d's commit, under d's lock.
func (d DeadRun) ListLaterRunsWithRecords(ctx context.Context) (later []DeadRun, _ error) {
	if d.Stream == (StreamRef{}) {
		return nil, nil
	}
	runs, err := listRuns(ctx, d.Sweeper.Session, d.Sweeper.database)
	for runID, run := range runs {
		if run.comment.Stream.supersedes(d.Stream) && len(run.comment.Records) > 0 && err == nil {
			var dead []DeadRun
			_, dead, err = d.Sweeper.sweepIfDead(ctx, runID, run)
			later = append(later, dead...)
		}
	}
	return later, err
}

// Recovery gives a lease access to the tables of the run that stored a record, which may be its own.
type Recovery struct {
	*Lease
	ownerID string
}

// NewRecovery returns the Recovery for the lease's own records.
func (l *Lease) NewRecovery() Recovery { return Recovery{l, l.RunID} }

// NewRecovery returns the Recovery for the dead run's records.
func (d DeadRun) NewRecovery() Recovery { return Recovery{d.Sweeper, d.RunID} }

// OnNode returns r for node, which must be the same server. The result owns no table.
func (r Recovery) OnNode(node topology.Node) Recovery {
	return Recovery{&Lease{Node: node, database: r.database}, r.ownerID}
}

// PublishQueryID returns the query id on which a sweep of the owner waits.
func (r Recovery) PublishQueryID() string { return FormatPublishQueryID(r.ownerID) }

// Qualify returns the table name in the run's database.
func (r Recovery) Qualify(name string) sqltext.TableName {
	return sqltext.TableName{Database: r.database, Name: name}
}

// ListTables lists the owner's stages, which include its candidates.
func (r Recovery) ListTables(ctx context.Context) ([]catalog.TableEntry, error) {
	return catalog.ListTables(ctx, r.Session, r.database, stagePrefix+r.ownerID)
}

// The serial numbers of a recovery are random, because several processes may recover one run. A run's own stay far below them.
const firstRecoverySerial = 1 << 23

// newRecoverySerial returns an even number.
func newRecoverySerial() int { return firstRecoverySerial + 2*rand.IntN(firstRecoverySerial/2) }

// NewTablePair reserves two names of the owner's stages. FindPartner derives the first from the second.
func (r Recovery) NewTablePair() (first, second sqltext.TableName) {
	serial := newRecoverySerial()
	first, second = r.Qualify(formatTableName(stagePrefix, r.ownerID, serial)), r.Qualify(formatTableName(stagePrefix, r.ownerID, serial+1))
	return first, second
}

// Adopt makes the run drop tables when it ends, if it is their owner. A dead owner's tables are dropped by name.
func (r Recovery) Adopt(tables ...sqltext.TableName) {
	for _, table := range tables {
		if r.ownerID == r.RunID {
			r.registerTable(table)
		}
	}
}

func (r Recovery) parseSerial(table sqltext.TableName) int {
	serial, _ := strconv.ParseInt(table.Name[len(stagePrefix+r.ownerID):][:6], 16, 64)
	return int(serial)
}

// IsRecoveryTable reports whether table, one of the owner's stages, has a name from NewTablePair.
func (r Recovery) IsRecoveryTable(table sqltext.TableName) bool {
	return r.parseSerial(table) >= firstRecoverySerial
}

// FindPartner returns the first name of a pair, if table, one of the owner's stages, has the second.
func (r Recovery) FindPartner(table sqltext.TableName) (_ sqltext.TableName, found bool) {
	serial := r.parseSerial(table)
	return r.Qualify(formatTableName(stagePrefix, r.ownerID, serial-1)), serial >= firstRecoverySerial && serial%2 == 1
}

// formatRetainedPrefix returns the start of the names of the tables that were retained for live. It has a checksum, because live may be long.
func formatRetainedPrefix(live sqltext.TableName) string {
	return fmt.Sprintf("%sretained_%08x_", ddl.ReservedPrefix, crc32.ChecksumIEEE([]byte(live.Name)))
}

// FormatRetainedName returns the result of RetainTable for live.
func (r Recovery) FormatRetainedName(live sqltext.TableName) sqltext.TableName {
	return r.Qualify(formatRetainedPrefix(live) + r.ownerID)
}

// RetainTable renames table, which has rows of live, so that no run owns it and no sweep drops it. It returns the new name.
func (r Recovery) RetainTable(ctx context.Context, table, live sqltext.TableName) (sqltext.TableName, error) {
	retained := r.FormatRetainedName(live)
	if err := r.FenceTable(ctx, table, retained); err != nil {
		return retained, err
	}
	_, err := catalog.ReadExistingTable(ctx, r.Session, retained)
	return retained, err
}

// ListRetainedTables lists the results of RetainTable for live that still exist.
func (l *Lease) ListRetainedTables(ctx context.Context, live sqltext.TableName) (names []sqltext.TableName, _ error) {
	tables, err := catalog.ListTables(ctx, l.Session, l.database, formatRetainedPrefix(live))
	for _, table := range tables {
		names = append(names, table.Name)
	}
	return names, err
}

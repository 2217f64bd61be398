package insert

import (
	"context"
	"slices"
	"strings"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/chtype"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/topology"
	"github.com/chsink/chsink/internal/transport"
)

// Target describes the table that a queue inserts into.
type Target struct {
	Name         string // the table name in the caller's declaration
	Topology     *topology.Topology
	Table        sqltext.TableName // the table's name on the entry node
	Columns      ddl.Columns       // the columns that the blocks are encoded for
	Destinations []Destination     // indexed by node

	Staged          bool // inserted rows are invisible until the commit
	Ordered         bool // rows must arrive in write order
	Keyed           bool // with Ordered: order matters only among rows of one primary key
	Versioned       bool // each row has a version, by which the table's engine selects the row to keep
	ServerVersioned bool // the server assigns each row's version on arrival
	Sequenced       bool // rows get ddl.SequenceColumn
	Distributed     bool // Table forwards rows, so an insert can fail on one server and be stored on another

	RetryUnsafeReason string                                     // if set, why no block may be resent, even with deduplication windows
	ExplainError      func(ctx context.Context, err error) error // if set, adds diagnostics to the error of a failed insert
}

// Destination is the table that stores the rows on one node.
type Destination struct {
	ddl.Table
	ViewTargets []ddl.Table // the target tables of its materialized views
	KeeperPath  string      // shared by the table's replicas; empty if unknown
}

func (d Destination) listTables() []ddl.Table { return append([]ddl.Table{d.Table}, d.ViewTargets...) }

func (t *Target) allDestinationsMatch(predicate func(Destination) bool) bool {
	return !slices.ContainsFunc(t.Destinations, func(d Destination) bool { return !predicate(d) })
}

// IsIdempotent reports whether a block that is stored twice in succession leaves the same rows as a block stored once.
func (t *Target) IsIdempotent() bool {
	return t.RetryUnsafeReason == "" && t.allDestinationsMatch(func(d Destination) bool {
		return d.Storage.EngineFamily() == ddl.ReplacingMergeTree && len(d.ViewTargets) == 0
	})
}

func (t *Target) isReplicated() bool {
	return t.allDestinationsMatch(func(d Destination) bool { return d.Storage.IsReplicatedOrShared() })
}

// canVerifyRowCount reports whether row counts can reveal an insert lost in a crash. A stage is counted at the commit instead.
func (t *Target) canVerifyRowCount() bool {
	return !t.Staged && t.Topology.Replication.HasConsistentReads() && !t.isReplicated() &&
		t.allDestinationsMatch(func(d Destination) bool { return d.Storage.KeepsAllRows() && d.GetDeduplicationWindow() > 0 })
}

func (t *Target) countStoredRows(ctx context.Context) (total int64, err error) {
	tables, err := topology.MapNodes(t.Topology, func(n topology.Node) (ddl.Table, error) {
		return catalog.ReadTable(ctx, n.Session, t.Destinations[n.Index].Name)
	})
	for _, table := range tables {
		total += table.RowCount
	}
	return total, err
}

// isWideningError reports whether insertErr arose because another writer changed column types, and every new type is a lossless cast.
func (t *Target) isWideningError(ctx context.Context, insertErr error) bool {
	const codeLogicalError = 49 // returned, among other cases, for a Tuple that lacks its column's last members
	code, tupleChanged := transport.GetErrorCode(insertErr), false
	if t.Staged || code != transport.CodeTypeMismatch && (code != codeLogicalError || !strings.Contains(insertErr.Error(), "Tuple(")) {
		return false
	}
	isLossless := func(n topology.Node, name sqltext.TableName) bool {
		table, err := catalog.ReadTable(ctx, n.Session, name)
		columns := table.Columns.IndexByName()
		return err == nil && !slices.ContainsFunc(t.Columns, func(encoded ddl.Column) bool {
			column, found := columns[encoded.Name]
			tupleChanged = tupleChanged || found && encoded.Type.Contains(chtype.Tuple) && !column.Type.Equal(encoded.Type)
			return found && !chtype.IsLosslessCast(column.Type, encoded.Type)
		})
	}
	return (t.Table == t.Destinations[0].Name || isLossless(t.Topology.Entry, t.Table)) &&
		!slices.ContainsFunc(t.Topology.Nodes, func(n topology.Node) bool { return !isLossless(n, t.Destinations[n.Index].Name) }) &&
		(code == transport.CodeTypeMismatch || tupleChanged)
}

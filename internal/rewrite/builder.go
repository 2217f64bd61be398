// Package rewrite builds a candidate table from staged and stored rows, and keeps the candidate current while other clients write.
// It never publishes.
package rewrite

import (
	"context"
	"errors"
	"fmt"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/lease"
	"github.com/chsink/chsink/internal/mode"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/schema"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/topology"
	"github.com/chsink/chsink/internal/transport"
)

// ErrStale means that nothing was published, because the live table is no longer what the candidate was built from.
var ErrStale = errors.New("the table changed during the commit")

// StagedRows describes one node's complete stage.
type StagedRows struct {
	*lease.Lease
	Mode        mode.Mode
	Stage       sqltext.TableName
	Definition  schema.TableDefinition // the definition of the stage's template
	IsSequenced bool                   // the stage has ddl.SequenceColumn
	RowCount    int64                  // the total over all nodes
	Live        ddl.Table
	BucketCache *BucketCache
}

// Builder builds one candidate on one node. The caller sets the exported fields.
type Builder struct {
	StagedRows
	Topology         *topology.Topology
	Declaration      *schema.Declaration
	Input            mode.Input
	Template         sqltext.TableName // an empty table, or the stage, with the definition to publish
	Change           ddl.ColumnChange  // the change from Live to Template
	CommitTime       int64             // Unix microseconds
	Scratch          *lease.Scratch
	Warnings         *report.Warnings
	ChecksStoredRows bool // stored rows that violate the mode's rules are an error
	CountsSkipped    bool
	HoldsLock        bool // every later insert is from a client without a lock, and can count as inserted after the commit

	result   Result
	baseline baseline
	buckets  *bucketedTable // nil if one query can process the whole stage

	// The state of a rewrite. The partition lists are sorted.
	snapshot           catalog.PartsSnapshot // the live table's state that the candidate reflects
	candidate          catalog.PartsSnapshot // of the complete candidate
	scopePartitions    []string              // the partitions in which the mode may have read a row
	replacedPartitions []string
	erasedByPart       map[string]int64 // the rows that a PredicateDeleter matched, including masked rows; nil for other modes
}

// Method is the kind of statement that publishes a rewrite.
type Method int

// The methods.
const (
	NoChange         Method = iota
	AttachParts             // the live table gains the parts of Result.Table
	ReplacePartition        // Result.Partition is replaced by that of Result.Table
	ExchangeTables
	ReplacePartitions // Result.Partitions are replaced one at a time
)

// Result is a built candidate.
type Result struct {
	Method          Method
	Table           sqltext.TableName
	UUID            string // the UUID of Table, unless one partition is attached or replaced
	Partition       string
	Partitions      []string
	RequiresRows    bool // publishing must fail rather than empty Partition
	Counts          report.RowCounts
	SkippedRowCount int64 // staged rows that the mode ignored
}

// CopyStagedRows returns a table with the run's rows and the template's definition, without reading a stored row.
func (b *Builder) CopyStagedRows(ctx context.Context) (_ Result, err error) {
	if b.Template == b.Stage {
		return Result{Table: b.Stage}, nil
	}
	b.buckets, err = b.splitIntoBuckets(ctx, b.Input)
	if err != nil {
		return Result{}, err
	}
	inserted, work := b.Scratch.NewTable(), b.Scratch.NewTable()
	create := func() error { return b.Exec(ctx, ddl.CreateLike(inserted, b.Template)) }
	steps, err := b.startSteps(ctx, create, b.describeStored(b.Template, nil, work), b.Template, inserted)
	if err == nil {
		err = b.insertRows(ctx, steps, inserted)
	}
	return Result{Table: inserted, SkippedRowCount: b.result.SkippedRowCount}, err
}

func (b *Builder) describeStored(table sqltext.TableName, partitions []string, work sqltext.TableName) mode.StoredRows {
	commitTime := fmt.Sprintf("fromUnixTimestamp64Micro(toInt64(%d), 'UTC')", b.CommitTime)
	return mode.StoredRows{Table: table, ScopePredicate: catalog.FormatPartitionPredicate(partitions), WorkTable: work, CommitTime: commitTime}
}

// startSteps calls prepare, runs the mode's first step, and returns the remaining steps. Buckets and a PredicateDeleter need both tables
// that prepare creates: unmerged, which has the stored rows and does not merge, and inserted.
func (b *Builder) startSteps(ctx context.Context, prepare func() error, stored mode.StoredRows, unmerged, inserted sqltext.TableName) (mode.Steps, error) {
	eraser, erases := b.Mode.(mode.PredicateDeleter)
	if b.buckets == nil && !erases && !b.HoldsLock {
		steps := b.Mode.BuildSteps(b.Input, stored)
		return steps, b.RunParallel(prepare, func() error { return b.createWorkTable(ctx, steps, stored.WorkTable) })
	}
	if err := prepare(); err != nil {
		return mode.Steps{}, err
	}
	stored.Table = unmerged
	if erases {
		return b.findErasedRows(ctx, eraser, stored)
	}
	if b.buckets == nil { // the live table may gain rows that the candidate lacks
		steps := b.Mode.BuildSteps(b.Input, stored)
		return steps, b.createWorkTable(ctx, steps, stored.WorkTable)
	}
	return b.runStepsByBucket(ctx, stored, inserted)
}

// createWorkTable also counts the rows that the mode skips.
func (b *Builder) createWorkTable(ctx context.Context, steps mode.Steps, work sqltext.TableName) error {
	if steps.SkippedRowsQuery != "" && b.CountsSkipped {
		rowCount, err := catalog.CountRows(ctx, b.Session, transport.ModeQuery, Subquery(steps.SkippedRowsQuery).SQL())
		if err != nil {
			return err
		}
		b.result.SkippedRowCount += rowCount
	}
	if steps.WorkTableQuery == "" {
		return nil
	}
	return b.CreateFromQuery(ctx, work, ddl.UnsortedStorage.WithDisksOf(b.Definition.Storage), transport.NewQuery(transport.ModeQuery, steps.WorkTableQuery))
}

func (b *Builder) insertRows(ctx context.Context, steps mode.Steps, table sqltext.TableName) error {
	var inserts []ddl.Statement
	for _, rows := range steps.Inserts {
		inserts = append(inserts, ddl.InsertSelect(table, rows.Columns, rows.Select))
	}
	return b.Exec(ctx, inserts...)
}

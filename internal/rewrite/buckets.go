package rewrite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/chtype"
	"github.com/chsink/chsink/internal/convert"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/mode"
	"github.com/chsink/chsink/internal/schema"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/transport"
)

// A mode's queries hold sets, joins and sorts of the run's keys in the server's memory. A run with too many keys is processed
// in hash buckets.
//
// Invariants:
//   - All rows of a key, staged or stored, are in one bucket. A mode treats each key separately, so it is unaware of buckets.
//   - Rows are copied once, into a table that is sorted by bucket. So the work is linear in the rows for any number of buckets.

// BucketSizeOverride is for tests. If it is set, it is the row count of a bucket, regardless of the memory limit.
var BucketSizeOverride atomic.Int64

// The memory that a bucket takes in the most expensive mode, with a safety margin.
const (
	maxMemoryBytes    = 1 << 30  // applies even if the user's limit is higher
	bytesPerRow       = 512      // the overhead of a row in hash tables
	bytesPerColumn    = 16       // a column of defaults takes no disk space
	rowSizeFactor     = 6        // both sides of a join and a sort, in buffers that double
	bytesPerAggregate = 384      // the size for each column of a key, if rows may name unchanged fields
	wideRowBytes      = 32 << 10 // if the rows fit at this size each, their actual size is not queried
)

// GetMemoryLimit returns the bytes of server memory that one query of a commit may plan to use.
func GetMemoryLimit(session *transport.Session) int64 {
	return min(session.Conn.Server().MemoryLimit(), maxMemoryBytes)
}

// estimateAggregateBytes returns the memory that a key takes while the values of its unchanged fields are looked up.
func (s StagedRows) estimateAggregateBytes() int64 {
	if s.Mode.Traits().UnchangedField == "" {
		return 0
	}
	return bytesPerAggregate * int64(len(s.Definition.Columns))
}

// alwaysFitsOneBucket reports whether rowCount rows of any likely size need no buckets.
func (s StagedRows) alwaysFitsOneBucket(rowCount int64) bool {
	return rowCount < cmp.Or(BucketSizeOverride.Load(), GetMemoryLimit(s.Session)/(wideRowBytes+s.estimateAggregateBytes()))
}

// measureBucketSize returns how many rows fit in a bucket, and how many are staged on this node.
func (s StagedRows) measureBucketSize(ctx context.Context) (bucketSize, stagedRowCount int64, err error) {
	var stage, live catalog.TableSize
	err = s.RunParallel(
		func() (err error) { stage, err = catalog.ReadTableSize(ctx, s.Session, s.Stage); return err },
		func() (err error) { live, err = catalog.ReadTableSize(ctx, s.Session, s.Live.Name); return err },
	)
	rowBytes := bytesPerRow + s.estimateAggregateBytes() + bytesPerColumn*int64(len(s.Definition.Columns)) + rowSizeFactor*max(stage.RowBytes, live.RowBytes)
	return cmp.Or(BucketSizeOverride.Load(), max(1, GetMemoryLimit(s.Session)/rowBytes)), stage.RowCount, err
}

// bucketing assigns rows to buckets by the SQL expression hashExpression.
type bucketing struct {
	hashExpression       string
	rowCount, bucketSize int64
}

func (b bucketing) countBuckets() int64 { return (b.rowCount + b.bucketSize - 1) / b.bucketSize }

// formatHash adds a salt, because the keys of one shard may have similar unsalted hashes.
func formatHash(key string) string { return "cityHash64('slice', tuple(" + key + "))" }

var positionColumns = []string{"_partition_id", "_part", "_part_offset"}

// bucketedTable is a copy of some columns, sorted by bucket. It numbers the columns, since the server treats names such as _part or a.b specially.
type bucketedTable struct {
	bucketing
	name    sqltext.TableName
	columns []string
}

// BucketCache keeps the bucketed copy of a stage between builds. Its zero value is empty.
type BucketCache struct{ table *bucketedTable }

const bucketColumn = ddl.ReservedPrefix + "slice"

// bucketedStorage has small granules, because each part has a few rows of every bucket.
var bucketedStorage = ddl.Storage{
	Engine: ddl.MergeTree, OrderBy: bucketColumn, Settings: map[string]string{"index_granularity": "2048", "index_granularity_bytes": "1048576"},
}

func (t bucketedTable) getStoredName(column string) string {
	return ddl.ReservedPrefix + strconv.Itoa(slices.Index(t.columns, column))
}

func (t bucketedTable) create(ctx context.Context, s StagedRows, from string) error {
	columns := sqltext.JoinFunc(t.columns, func(name string) string { return sqltext.QuoteIdent(name) + " AS " + t.getStoredName(name) })
	query := fmt.Sprintf("SELECT toUInt32(%s %% %d) AS %s, %s FROM %s", t.hashExpression, t.countBuckets(), bucketColumn, columns, from)
	return s.CreateFromQuery(ctx, t.name, bucketedStorage.WithDisksOf(s.Definition.Storage), transport.NewQuery(transport.ModeQuery, query))
}

func (t bucketedTable) selectBucket(index int64) Subquery {
	columns := sqltext.JoinFunc(t.columns, func(name string) string { return t.getStoredName(name) + " AS " + sqltext.QuoteIdent(name) })
	return Subquery(fmt.Sprintf("SELECT %s FROM %s WHERE %s = %d", columns, t.name.SQL(), bucketColumn, index))
}

// Subquery is a SELECT that serves as a mode.Source.
type Subquery string

// SQL returns the query in parentheses.
func (q Subquery) SQL() string { return "(" + string(q) + ")" }

// splitIntoBuckets returns the stage's bucketed copy, which it creates once. It returns nil if the run needs no buckets.
func (s StagedRows) splitIntoBuckets(ctx context.Context, input mode.Input) (*bucketedTable, error) {
	key := s.formatGroupingKey(input)
	if key == "" || s.alwaysFitsOneBucket(s.RowCount) {
		return nil, nil
	}
	if cached := s.BucketCache.table; cached != nil && cached.hashExpression == formatHash(key) {
		return cached, nil
	}
	bucketSize, stagedRowCount, err := s.measureBucketSize(ctx)
	if err != nil || stagedRowCount < bucketSize {
		return nil, err
	}
	table := &bucketedTable{bucketing: bucketing{formatHash(key), stagedRowCount, bucketSize}, columns: append(s.Definition.Columns.FilterNames(ddl.Column.IsStored), positionColumns...)}
	if s.IsSequenced {
		table.columns = slices.Concat(s.Definition.Columns, ListStageColumns(s.Mode.Traits())).FilterNames(func(c ddl.Column) bool { return c.DefaultKind != "ALIAS" })
	}
	if _, err := s.FillTable(ctx, func(ctx context.Context, name sqltext.TableName) error {
		table.name = name
		return table.create(ctx, s, s.Stage.SQL())
	}); err != nil {
		return nil, err
	}
	s.BucketCache.table = table
	return table, nil
}

// ListStageColumns returns the columns that a sequenced stage has besides those of the table.
func ListStageColumns(traits schema.Traits) ddl.Columns {
	columns := ddl.Columns{{Name: ddl.SequenceColumn, Type: chtype.Type{Kind: chtype.UInt, SizeBytes: 8}}}
	if traits.UnchangedField != "" {
		columns = append(columns, ddl.Column{Name: schema.UnchangedColumn, Type: convert.UnchangedListType})
	}
	return columns
}

// rewritesByKey reports whether the staged keys decide which stored rows the mode reads and deletes.
func (s StagedRows) rewritesByKey() bool {
	return s.Mode.Effect() == schema.Rewrites && s.Mode.Traits().IsKeyed
}

// formatGroupingKey returns the expressions by which the mode's queries group rows, or "".
func (s StagedRows) formatGroupingKey(input mode.Input) string {
	if s.rewritesByKey() {
		columns := input.Definition.Columns.IndexByName()
		return sqltext.JoinFunc(input.Key, func(name string) string { // another writer may have widened the table, and not the stage
			return "CAST(" + sqltext.QuoteIdent(name) + ", " + columns[name].Type.FormatLiteral() + ")"
		})
	}
	if input.Definition.Storage.EngineFamily() == ddl.ReplacingMergeTree {
		return input.Definition.Storage.FormatSortingKey()
	}
	return ""
}

// splitInput returns one input for each bucket of buckets, or only input if buckets is nil.
func splitInput(input mode.Input, buckets *bucketedTable) []mode.Input {
	if buckets == nil {
		return []mode.Input{input}
	}
	inputs := slices.Repeat([]mode.Input{input}, int(buckets.countBuckets()))
	for i := range inputs {
		inputs[i].Stage = buckets.selectBucket(int64(i))
	}
	return inputs
}

// CheckRules returns an error if a staged row violates the mode's rules.
func (s StagedRows) CheckRules(ctx context.Context, input mode.Input) error {
	checker, ok := s.Mode.(mode.RowChecker)
	if !ok {
		return nil
	}
	buckets, err := s.splitIntoBuckets(ctx, input)
	if err != nil {
		return err
	}
	for _, bucket := range splitInput(input, buckets) {
		violation, found, err := transport.QueryFirst(ctx, s.Session, transport.NewQuery(transport.TableScan, checker.BuildViolationQuery(bucket)), (*transport.Row).Text)
		if err != nil {
			return err
		} else if found {
			return errors.New(violation)
		}
	}
	return nil
}

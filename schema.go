package chsink

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chsink/chsink/internal/mode"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/schema"
)

// Table declares a destination and how a run writes to it.
type Table struct {
	Name       string        // the name is used verbatim, without quotes or a database prefix
	Schema     *arrow.Schema // may be nil for Load and Materialize
	PrimaryKey []string      // names of the fields that identify a row, which must not be NULL; unlike [Layout.PrimaryKey], not an index
	Mode       Mode          // nil means Append{}
	Layout     Layout
	Columns    map[string]Column // overrides, by field name
	// OnSchemaChange applies where the schema and the table's columns differ. Default: AddColumns.
	OnSchemaChange SchemaPolicy
	// FullRefresh rebuilds the table from this run's rows and the declaration, with the mode's engine, and swaps it in at Commit. All
	// stored rows are discarded. Properties that the declaration does not specify are inherited: see [Layout.DropUndeclared].
	FullRefresh bool
	// Unmanaged writes to an existing table with any engine, without DDL and without engine or key checks. It requires a direct mode, and
	// only the INSERT and SELECT grants.
	Unmanaged bool
	// Masks lets Merge, DeleteInsert, Window and Snapshot mask the rows that they remove from a large part, instead of copying the part's
	// other rows. Masking is much faster for scattered keys, and equally atomic. But masked rows stay on disk until a merge, and slow down
	// count(). A ReplacingMergeTree, or a table with projections, is never masked.
	Masks bool
	// SingleWriter states that no other client writes or alters the table, so a commit does not guard against one. A rewrite of one
	// partition then replaces only that partition. Default: a rewrite that removes rows exchanges the table, which links all its parts.
	SingleWriter bool
	// AllowPerPartitionCommit accepts, on replicated tables in an Atomic database, a commit that becomes visible partition by partition.
	// After a crash, the next run or Sweep finishes that commit. Default: a commit to several partitions is [ErrUnsupportedServer] there.
	AllowPerPartitionCommit bool
	// BypassViews allows a change that the table's materialized views do not receive. Views receive only the rows of Append and Upsert,
	// without Atomic, FullRefresh, Materialize or Truncate. Default: any other change to a table that a materialized view reads causes
	// [ErrSchemaMismatch].
	BypassViews bool
	// Checks must all pass before any table of the run is published. They require a staged mode, a stream or Materialize.
	Checks []Check
	// OnReject, if set, receives the invalid rows of a batch, and Write stores the valid rows. If OnReject fails, Write stores no row.
	// causes[i] describes row i of rows, and its Row is an index in the batch passed to Write. rows is valid only during the call.
	//
	// OnReject runs on the goroutine of that Write, and may declare and write other tables with ctx. Commit waits for OnReject, so OnReject
	// must not commit. Materialize and CloseMissing do not support it. Replace, DeleteInsert, Window and FullRefresh still remove stored
	// rows, and warn with [WarnRejectedMissing]; but if every row was rejected, Commit fails and removes nothing.
	OnReject func(ctx context.Context, rows arrow.RecordBatch, causes []*ValueError) error `json:"-"`
}

// Check is a condition on a table's rows. A failed check causes [ErrCheckFailed].
type Check struct {
	Name string
	// Query is a SELECT that returns the rows which violate the condition. The table named candidate holds the whole table as it would be
	// after the commit, as [Sink.From] would read it. Other tables have their rows from before the commit. Query runs with the settings of
	// [Sink.Materialize], and must not come from untrusted input.
	Query string
}

// Layout is the physical layout of a table that the sink creates. An existing table keeps its layout, with a warning if it differs.
// Expressions are SQL, and must not come from untrusted input.
type Layout struct {
	Engine      string   // a MergeTree-family engine with its arguments, made Replicated where required; default: the mode's engine
	OrderBy     []string // column names or expressions; default: PrimaryKey
	PartitionBy string   // a column name or an expression; default: one partition
	PrimaryKey  []string // the sparse index, a prefix of OrderBy; rows are identified by [Table.PrimaryKey]
	TTL         string   // such as "at + INTERVAL 1 YEAR"; default: rows never expire
	// Settings are table settings: strings, numbers or bools. For Append the sink adds
	// non_replicated_deduplication_window = 10000 unless Settings has that key; 0 disables deduplication.
	Settings map[string]any
	// ShardBy is, with [WithCluster], the field or integer expression that selects a row's shard. In a mode that matches rows by key it may
	// depend only on [Table.PrimaryKey]. Default: a hash of the primary key; without a key, rows are distributed evenly.
	ShardBy string
	// DropUndeclared makes Replace and FullRefresh drop every property that the declaration does not specify, except the storage policy and
	// the deduplication window. Default: the new table inherits the old table's settings, keys, TTLs, codecs, defaults, indexes,
	// projections, constraints, computed columns and comments. [Table.PrimaryKey] counts as specifying the sorting key.
	DropUndeclared bool
}

// Column overrides the column definition that the sink derives from a field. An existing column keeps its definition.
type Column struct {
	Type    string // a ClickHouse type, instead of the mapped type
	Codec   string // such as "Delta, ZSTD(3)"; default: the server's codec
	Default string // a SQL expression, for inserts that omit the column; it does not replace NULL
	Comment string // plain text
	NotNull bool   // create a non-Nullable column for a nullable field; a NULL is then a [ValueError]
	// Encoding is "hex" or "base64" for a text field that encodes bytes; the decoded bytes are stored.
	Encoding string
	// RenamedFrom is the column's former name. If the table has a column of that name and no column with the field's name, the column is
	// renamed and keeps its values; a staged mode renames it at Commit. Otherwise RenamedFrom has no effect.
	RenamedFrom string
}

// SchemaPolicy selects what happens when a schema and a table's columns differ. Its text form is add_columns, sync_columns,
// fail_on_change, ignore_changes or widen_columns.
type SchemaPolicy int

const (
	// AddColumns adds new fields as Nullable columns and new struct members to their Tuples, keeps all other columns, and checks each value
	// against its column. A non-Nullable column is made Nullable when a nullable field has a NULL.
	AddColumns SchemaPolicy = iota
	// SyncColumns is AddColumns that also drops columns that have no field, with their values, and widens columns that are too narrow.
	SyncColumns
	// FailOnChange makes any difference an [ErrSchemaMismatch].
	FailOnChange
	// IgnoreChanges never alters the table. A new field is not written, with a warning.
	IgnoreChanges
	// WidenColumns is AddColumns that also widens, and never drops or rounds. In addition to the widening of SyncColumns,
	// it converts an integer to a float if every stored value is cast losslessly, a scalar to text if its field is text, and a
	// column to Nullable if it has no field.
	WidenColumns
)

var schemaPolicyNames = []string{"add_columns", "sync_columns", "fail_on_change", "ignore_changes", "widen_columns"}

func (p SchemaPolicy) String() string {
	if p < 0 || int(p) >= len(schemaPolicyNames) {
		return fmt.Sprintf("SchemaPolicy(%d)", int(p))
	}
	return schemaPolicyNames[p]
}

// MarshalText returns the policy's name.
func (p SchemaPolicy) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// UnmarshalText parses a policy's name, in any letter case and with or without its underscores. Empty text is AddColumns.
func (p *SchemaPolicy) UnmarshalText(text []byte) error {
	normalized := mode.NormalizeName(string(text))
	i := slices.IndexFunc(schemaPolicyNames, func(name string) bool { return normalized == "" || mode.NormalizeName(name) == normalized })
	if i < 0 {
		return withRetrySafety(nil, fmt.Errorf("%w: schema policy %q is unknown; use one of %s", ErrInvalidTable, text, strings.Join(schemaPolicyNames, ", ")))
	}
	*p = SchemaPolicy(i)
	return nil
}

func (t Table) toInternal() schema.Table {
	columns := make(map[string]schema.Column, len(t.Columns))
	for name, column := range t.Columns {
		columns[name] = schema.Column(column)
	}
	var checks []schema.Check
	for _, check := range t.Checks {
		checks = append(checks, schema.Check(check))
	}
	return schema.Table{
		Name: t.Name, Schema: t.Schema, PrimaryKey: t.PrimaryKey, Mode: toInternalMode(t.Mode), Layout: schema.Layout(t.Layout),
		Columns: columns, OnChange: schema.OnChange(t.OnSchemaChange), FullRefresh: t.FullRefresh, Unmanaged: t.Unmanaged, Masks: t.Masks,
		SingleWriter: t.SingleWriter, AllowPerPartitionCommit: t.AllowPerPartitionCommit,
		BypassViews: t.BypassViews, Checks: checks, OnReject: t.toRejectFunc(),
	}
}

// Plan describes what [Sink.EnsureSchema] would do.
type Plan struct {
	// Statements define or change the table. A staged mode runs them on a temporary table; the live table changes at Commit.
	Statements []string
	Warnings   []Warning
}

// String formats the plan as a SQL script, with the warnings as comments.
func (p Plan) String() string {
	var script strings.Builder
	for _, w := range p.Warnings {
		script.WriteString("-- warning " + strings.ReplaceAll(w.String(), "\n", " ") + "\n")
	}
	for _, statement := range p.Statements {
		script.WriteString(statement + ";\n")
	}
	if len(p.Statements) == 0 {
		script.WriteString("-- nothing to change\n")
	}
	return script.String()
}

// Plan returns the statements and warnings that declaring t in a new run would produce, or the error. It changes nothing.
func (s *Sink) Plan(ctx context.Context, t Table) (Plan, error) {
	return callEngine(s, func() (Plan, error) {
		d, err := schema.Declare(t.toInternal())
		if err != nil {
			return Plan{}, err
		}
		statements, warnings, err := s.engine.Plan(ctx, d)
		return Plan{Statements: statements, Warnings: newWarnings(warnings)}, report.WrapTableError(t.Name, err)
	})
}

// Package mode implements the checks and the SQL of each write mode. It uses no network.
package mode

import (
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/schema"
	"github.com/chsink/chsink/internal/sqltext"
)

// Mode is a write mode with its arguments, which the root package documents. It adds the commit's SQL to [schema.Mode].
type Mode interface {
	schema.Mode
	// BuildScopePredicate returns a predicate that matches every stored row that the mode reads or deletes. It is called only if the effect is Rewrites.
	BuildScopePredicate(in Input) string
	// BuildSteps returns the queries that compute the deleted and inserted rows.
	BuildSteps(in Input, stored StoredRows) Steps
}

// Prescanner is a mode that needs table-wide values. Its queries run on every shard and return one String column.
type Prescanner interface {
	// BuildStagedPrescanQuery returns the query of the staged rows, or "" if no prescan is needed.
	BuildStagedPrescanQuery(in Input) string
	// BuildStoredPrescanQuery returns the query of the live table. It is called only if the query of the staged rows returned rows.
	BuildStoredPrescanQuery(table Source, columns ddl.Columns) string
}

// RowChecker is a mode that has rules for the staged and the stored rows.
type RowChecker interface {
	// BuildViolationQuery returns a query that yields an error message if the staged rows violate the mode's rules.
	BuildViolationQuery(in Input) string
	// BuildStoredViolationQuery returns a query that yields an error message if the stored rows violate the mode's rules.
	BuildStoredViolationQuery(in Input, stored StoredRows) string
}

// PrescanResult has the distinct values that each query of a Prescanner returned. It is stored in a stream's journal.
type PrescanResult struct {
	StagedValues []string `json:"staged,omitempty"`
	StoredValues []string `json:"stored,omitempty"`
}

// Source is a table, or a subquery with all rows of some keys. So a mode's result for a key may depend on other keys only through PrescanResult.
type Source interface{ SQL() string }

// Input is the staged rows of one table.
type Input struct {
	Stage           Source
	Key             []string
	Fields          [][]string             // field names by declaration index
	Definition      schema.TableDefinition // the table's definition after the commit
	BoundsPredicate string                 // matches rows within the mode's bounds; empty without bounds
	Prescan         PrescanResult          // identical for every hash bucket and shard
}

// StoredRows identifies the stored rows that a mode reads.
type StoredRows struct {
	Table          Source
	ScopePredicate string            // a predicate that matches at least the rows of BuildScopePredicate
	WorkTable      sqltext.TableName // stores the result of Steps.WorkTableQuery
	CommitTime     string            // the commit's timestamp, if Traits.UsesCommitTime is set
}

// Steps are a mode's queries.
type Steps struct {
	WorkTableQuery    string // optional; fills StoredRows.WorkTable before the other queries run
	Inserts           []Insert
	DeletePredicate   string // matches the stored rows to delete; in a rewrite, "0" for none
	UpdatedCountQuery string // counts the deleted rows that an inserted row replaces; empty if none can, or with Traits.UpdatesRemovedRows
	SkippedRowsQuery  string // optional; returns a row for each staged row that Traits.SkipWarning applies to
}

// Insert is a query that supplies Columns. The other columns get their defaults.
type Insert struct {
	Columns []string
	Select  string
}

package schema

import (
	"math/big"

	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/report"
)

// Mode is the part of a write mode that validates a declaration and its table. mode.Mode embeds Mode and adds the commit's SQL.
type Mode interface {
	// Name returns the mode's name in ParseMode and in the run history.
	Name() string
	Effect() Effect
	Traits() Traits
	// CheckFields validates the mode's arguments against d, and sets d.ModeColumns.
	CheckFields(d *Declaration, problems *report.Problems)
	// CheckTable validates table for the mode. hints are appended to the message for a wrong engine or sorting key.
	CheckTable(d *Declaration, table TableDefinition, hints ...string) (report.Problems, []report.Warning)
}

// Effect is how a run changes the live table. Every effect but Inserts is staged. A mode whose result depends on the stored rows
// must be Rewrites, even if it only adds rows: no other effect builds the candidate from stored rows, or rebuilds it when they change.
type Effect int

const (
	Inserts  Effect = iota + 1 // the run inserts directly into the live table
	Attaches                   // the commit adds the staged rows
	Replaces                   // the commit replaces all stored rows with the staged rows
	Rewrites                   // the commit computes the table's rows from the stored and the staged rows
)

// Traits describes how a mode differs from a plain Append, which has the zero value.
type Traits struct {
	IsKeyed        bool     // the mode matches stored rows by PrimaryKey
	IdentityFields []string // the fields besides PrimaryKey that must have a value in every row
	DeletedField   string   // the name of the field that marks a delete row
	UnchangedField string   // the name of the field that lists, per row, the fields whose stored values are retained

	UsesReplacingEngine bool     // a ReplacingMergeTree selects among the rows of a key
	EngineArgs          []string // the arguments of the ReplacingMergeTree

	// NeedsWindow is set if a repeated insert duplicates rows, so a new table gets a deduplication window.
	// Other modes get no window, because a window also drops the identical inserts of other clients.
	NeedsWindow bool

	RebuildsTable      bool // the mode recreates the table from the declaration
	DeletesGroups      bool // the mode deletes whole groups of stored rows, including rows that the run does not replace
	UsesCommitTime     bool // the mode's SQL reads the commit time
	ClosesMissingKeys  bool // the mode ends the validity of the stored keys that the run lacks
	UpdatesRemovedRows bool // every deleted row is reinserted with new values

	KeepsMissingColumns bool     // a row that replaces a stored row retains the stored values of the columns that the run lacks
	KeptFields          []string // the declared fields whose stored values are also retained

	SkipWarning report.Warning // the warning for staged rows that the mode skips

	// Bounds, if set, restricts the run to a range of one column. serverZone applies to a column type without a time zone.
	Bounds func(d *Declaration, columns ddl.Columns, serverZone string) (Bounds, error)
}

// Bounds is the range From <= value < To that a run's rows must have in Column, in the column's integer representation.
type Bounds struct {
	Column         string
	From, To       *big.Int
	OutOfBoundsErr error
	Predicate      func(expr string) string // returns the SQL predicate that expr, of the column's type, is in the range
}

// IsStaged reports whether the run writes to a stage until the commit.
func (d *Declaration) IsStaged() bool { return d.FullRefresh || d.Effect != Inserts }

// RequestsRebuild reports whether FullRefresh or the mode requires recreating the table from the declaration.
func (d *Declaration) RequestsRebuild() bool { return d.FullRefresh || d.Traits.RebuildsTable }

// KeepsStoredRows reports whether any stored row can remain after the commit.
func (d *Declaration) KeepsStoredRows() bool { return !d.RequestsRebuild() && d.Effect != Replaces }

// RemovesWithoutRows reports whether a run with no rows still deletes or closes stored rows.
func (d *Declaration) RemovesWithoutRows() bool {
	return !d.KeepsStoredRows() || d.Traits.Bounds != nil || d.Traits.ClosesMissingKeys
}

// DuplicatesOnRepeat reports whether repeating the run stores each row twice.
func (d *Declaration) DuplicatesOnRepeat() bool {
	return d.KeepsStoredRows() && d.Effect != Rewrites && !d.Traits.UsesReplacingEngine
}

// ComputeRowCounts returns the row counts of a run that wrote rowCount rows, in a mode that does not read the stored rows.
func (d *Declaration) ComputeRowCounts(rowCount int64) report.RowCounts {
	if d.Traits.UsesReplacingEngine {
		return report.RowCounts{}
	}
	return report.RowCounts{Inserted: rowCount}
}

// MatchesByKey reports whether the mode or the engine matches rows by key, so that all rows of a key must be on one shard.
func (d *Declaration) MatchesByKey() bool {
	return d.Traits.IsKeyed || d.Storage.Engine != ddl.MergeTree && len(d.PrimaryKey) > 0
}

// IsOrderSensitive reports whether the order of inserts determines which rows a table with storage s keeps.
func (d *Declaration) IsOrderSensitive(s ddl.Storage) bool {
	return d.Traits.UsesReplacingEngine || s.CombinesRows()
}

// ResolveBounds returns the mode's bounds for the column types in columns, or the zero value if the mode has no bounds.
func (d *Declaration) ResolveBounds(columns ddl.Columns, serverZone string) (Bounds, error) {
	if d.Traits.Bounds == nil {
		return Bounds{}, nil
	}
	return d.Traits.Bounds(d, columns, serverZone)
}

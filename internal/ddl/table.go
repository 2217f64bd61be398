package ddl

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/chsink/chsink/internal/sqltext"
)

// Table is the server's description of a table, which may not exist.
type Table struct {
	Name           sqltext.TableName
	DatabaseEngine string // empty if the database is missing
	MayBeUnlisted  bool   // the database has lazy_load_tables, so system.parts can omit the table
	Exists         bool
	UUID           string
	RowCount       int64 // the count includes the rows that a row policy hides
	Storage        Storage
	Columns        Columns
	Comment        string
	DefinitionSQL  string              // the CREATE statement, starting at the column list
	Fences         []string            // the names of the insert fences that DefinitionSQL omits
	Views          []sqltext.TableName // the materialized views that select from the table

	WindowDefaults WindowDefaults // set only for a replicated table
}

// WindowDefaults are the server's default deduplication settings for replicated tables.
type WindowDefaults struct{ Parts, Seconds string }

// MinWindowDefaults are the lowest defaults of the supported servers, for a user who cannot read the actual defaults.
var MinWindowDefaults = WindowDefaults{"1000", "3600"}

// HasSameDefinition compares t and other, ignoring their rows and UUIDs.
func (t Table) HasSameDefinition(other Table) bool {
	return t.Exists == other.Exists && t.DefinitionSQL == other.DefinitionSQL && t.Columns.Equal(other.Columns)
}

func (t Table) parseIntSetting(name, fallback string) int {
	value, _ := strconv.Atoi(strings.Trim(cmp.Or(t.Storage.Settings[name], fallback), "'"))
	return value
}

// GetDeduplicationWindow returns the number of recent parts whose deduplication tokens the table retains.
func (t Table) GetDeduplicationWindow() int {
	return t.parseIntSetting(t.Storage.GetDeduplicationSetting(), t.WindowDefaults.Parts)
}

// GetTokenLifetime returns the minimum retention time of a deduplication token. If expires is false, only the deduplication window applies.
func (t Table) GetTokenLifetime() (lifetime time.Duration, expires bool) {
	return time.Duration(t.parseIntSetting(TokenLifetimeSetting, cmp.Or(t.WindowDefaults.Seconds, MinWindowDefaults.Seconds))) * time.Second, t.Storage.IsReplicatedOrShared()
}

// Deduplicates reports whether resending a block with the same token stores no duplicate.
func (t Table) Deduplicates() bool {
	return t.GetDeduplicationWindow() > 0 || t.Storage.Engine == "Null"
}

// DimensionsSetting lets an AggregatingMergeTree have a plain column outside its sorting key.
const DimensionsSetting = "allow_dimensions_outside_sorting_key"

// WithDimensionsAllowed returns t with DimensionsSetting, if t is an AggregatingMergeTree that does not state it.
// An older server may have created t with such a column, and a copy of t would then be refused.
func (t Table) WithDimensionsAllowed() Table {
	if t.Storage.EngineFamily() != "AggregatingMergeTree" || t.Storage.Settings[DimensionsSetting] != "" {
		return t
	}
	if before, after, found := sqltext.CutAtKeyword(t.DefinitionSQL, "SETTINGS"); found {
		t.Storage, t.DefinitionSQL = t.Storage.WithSetting(DimensionsSetting, "1"), before+" SETTINGS "+DimensionsSetting+" = 1, "+after
	}
	return t
}

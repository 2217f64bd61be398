package migrate

import (
	"slices"
	"strconv"

	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/schema"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/topology"
	"github.com/chsink/chsink/internal/transport"
)

// Difference is the result of comparing a declaration with one node's table.
type Difference struct {
	Request
	Replication topology.ReplicationMode
	Live        ddl.Table
	Views       []sqltext.TableName // the materialized views that read Live or its Distributed table
	ViewTargets []ddl.Table         // the tables that a direct insert writes through materialized views
	Change      ddl.ColumnChange    // the change to the columns of Live; empty if isNewTable

	isNewTable   bool      // the rows go to a table that is created from the declaration
	addsWindow   bool      // Live gets a deduplication window before the first write
	storageTable ddl.Table // stores the rows of a direct insert; differs from Live if Live is a materialized view or Distributed
	warnings     []report.Warning
}

// Definition returns the definition that the table receiving the rows has after BuildDDL.
func (d Difference) Definition() schema.TableDefinition {
	if d.isNewTable {
		storage := d.Replication.BuildLiveTableStorage(d.Storage, d.DeclaredEngine.KeeperArgs())
		storage.ShardBy = d.Live.Storage.ShardBy
		return schema.TableDefinition{Columns: d.NewColumns(), Storage: storage}.WithRowRules(storage, d.InheritedExtras().Elements)
	}
	return schema.TableDefinition{Columns: d.Live.Columns, Storage: d.Live.Storage}.WithRowRules(d.storageTable.Storage, d.storageTable.ListElements()).Apply(d.Change)
}

// CreateDatabase returns the statement that creates the database of Live, or nil if the database exists.
func (d Difference) CreateDatabase() []ddl.Statement {
	if d.Live.DatabaseEngine != "" {
		return nil
	}
	return []ddl.Statement{ddl.CreateDatabase(d.Live.Name.Database)}
}

func (d Difference) buildLiveDDL() []ddl.Statement {
	return append(d.CreateDatabase(), d.BuildDDL(d.Live.Name)...)
}

// BuildDDL returns the statements that create or alter table to match Definition. table is the live table, a stage or a template.
func (d Difference) BuildDDL(table sqltext.TableName) []ddl.Statement {
	storage, settings := d.Definition().Storage, d.BuildTemplateSettings()
	switch {
	case table == d.Live.Name && d.isNewTable:
		return []ddl.Statement{d.Replication.CreateLive(table, d.NewColumns(), storage)}
	case table == d.Live.Name && d.addsWindow:
		return append(d.Change.BuildStatements(table), schema.NewAddWindowStatement(d.Live))
	case table == d.Live.Name:
		return d.Change.BuildStatements(table)
	case d.isNewTable:
		storage = d.Replication.BuildTempTableStorage(storage.WithSettings(settings))
		return []ddl.Statement{ddl.CreateFromDefinition(table, ddl.FormatDefinition(d.NewColumns(), storage, d.InheritedExtras()))}
	}
	create := d.Replication.CreateLike(table, d.Live)
	if d.Streamed && !d.Replication.IsReplicated() { // a stream's cached plan may be older than the live table's definition
		create = ddl.CreateCopy(table, d.Live.DefinitionSQL)
	}
	return slices.Concat([]ddl.Statement{create}, ddl.ChangeSettings(table, storage.Settings, settings), d.Change.BuildStatements(table))
}

// BuildTemplateSettings returns the settings that override the live table's in a template. A stage needs a deduplication window for retries.
func (d Difference) BuildTemplateSettings() map[string]string {
	settings := map[string]string{}
	if d.Replication.IsReplicated() {
		settings[ddl.PartUUIDsSetting] = "1"
	}
	if d.Effect != schema.Rewrites {
		for _, name := range d.Replication.ListDeduplicationSettings() {
			settings[name] = strconv.Itoa(schema.DeduplicationWindow)
		}
	}
	return settings
}

// IsIdempotent reports whether loading the run's rows again leaves no duplicates in the table.
func (d Difference) IsIdempotent() bool {
	return !d.DuplicatesOnRepeat() && (!d.Unmanaged || d.storageTable.Storage.EngineFamily() == ddl.ReplacingMergeTree)
}

// WritesToDistributed reports whether Live or one of ViewTargets is a Distributed table.
func (d Difference) WritesToDistributed() bool {
	return slices.ContainsFunc(append([]ddl.Table{d.Live}, d.ViewTargets...), func(t ddl.Table) bool { return t.Storage.Engine == ddl.Distributed })
}

// listStatementFlags returns the flags of the statements that the run will send, for a check against the user's settings profile.
func (d Difference) listStatementFlags() (list []transport.StatementFlags) {
	addIf := func(condition bool, flags transport.StatementFlags) {
		if condition {
			list = append(list, flags)
		}
	}
	addIf(d.isNewTable || d.IsStaged(), transport.Create)
	addIf(!d.Change.IsEmpty(), transport.Alter)
	addIf(d.IsStaged(), transport.TableScan)
	addIf(d.Effect == schema.Rewrites || d.QueryColumns != nil || d.Streamed, transport.ModeQuery|transport.InsertSelect)
	addIf(d.Effect == schema.Rewrites && !d.isNewTable, transport.ReadsMaskedRows)
	addIf(len(d.Checks) > 0, transport.UserQuery|transport.GlobalWith)
	addIf(d.QueryColumns != nil, transport.CastQuery|transport.PreservesOrder)
	addIf(len(d.ViewTargets) > 0, transport.TriggersViews)
	addIf(len(d.ViewTargets) > 0 && d.Streamed, transport.OrderedInsert)
	addIf(d.Live.Storage.ShardBy != "" || d.WritesToDistributed(), transport.ViaDistributed)
	return list
}

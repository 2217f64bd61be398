package migrate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/chsink/chsink/internal/convert"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/schema"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/validate"
)

// checkReplicatedEngine returns an error if the replication mode cannot create a table with the replicated engine in Layout.Engine.
func (d Difference) checkReplicatedEngine() error {
	engine := d.DeclaredEngine
	switch keeperArgs := strings.Join(engine.KeeperArgs(), ""); {
	case !engine.IsReplicatedOrShared() || !d.isNewTable:
	case !d.Replication.IsReplicated():
		return fmt.Errorf("%w: Layout.Engine is %s, but the sink would create one replica only; pass a cluster with replicas to WithCluster, "+
			"or state the engine as %s, which the sink replicates where necessary", report.ErrInvalidTable, engine.Engine, engine.EngineFamily())
	case d.Replication.ReplicatesDDL() && keeperArgs != "" && !strings.Contains(keeperArgs, "{uuid}"):
		return fmt.Errorf("%w: Layout.Engine has a Keeper path, but this database assigns each table's path; omit the path and the replica name", report.ErrInvalidTable)
	}
	return nil
}

// checkNewTable validates a table that will be created from the declaration, and adds the mode's warnings to d.
func (d *Difference) checkNewTable(policy convert.Policy) error {
	columns, definition := d.NewColumns(), d.Definition()
	problems := report.Problems(slices.Concat(validate.CheckNestedNames(columns, d.Storage), validate.CheckNullableKeys(columns, d.Storage), validate.CheckNameLength(d.Live.Name)))
	if err := schema.CheckConversions(d.Declaration, definition, policy); err != nil {
		problems.Addf("%v", err)
	}
	if err := problems.Err(report.ErrInvalidTable); err != nil {
		return err
	}
	problems, warnings := d.Mode.CheckTable(d.Declaration, definition)
	d.warnings = append(d.warnings, warnings...)
	if err := problems.Err(report.ErrSchemaMismatch); err != nil { // Declare has validated the declared clauses, so the cause is inherited
		return d.ExplainInherited(err)
	}
	return nil
}

// planRebuild completes d.Declaration from the live table and validates the result. normalized is d.Storage as the server formats it.
func (d *Difference) planRebuild(normalized ddl.Storage, policy convert.Policy) error {
	declared := d.Declaration
	completed, err := declared.InheritDefinition(d.Live, normalized, len(d.Views) > 0)
	if err != nil {
		return err
	}
	d.Declaration = completed
	if err := d.checkNewTable(policy); err != nil || !d.Live.Exists {
		return err
	}
	d.warnings = append(d.warnings, completed.ListDefinitionLostWarnings(d.Live)...)
	if declared.OnChange == schema.FailOnChange && !declared.FullRefresh {
		_, err = schema.PlanColumnChange(declared, schema.NewTableDefinition(d.Live), policy)
	}
	return err
}

// CheckLiveTable validates live for the mode of d. normalized is d.Storage as the server formats it. The error wraps report.ErrSchemaMismatch.
func CheckLiveTable(d *schema.Declaration, live ddl.Table, normalized ddl.Storage) ([]report.Warning, error) {
	if d.Unmanaged {
		return nil, nil
	}
	rebuildHint := d.FormatRebuildHint(live.Storage)
	unmanagedHint := report.HintIf(!d.IsStaged() && validate.IsInsertable(live.Storage), "set Unmanaged to insert into the table regardless of how its engine treats the rows")
	problems, warnings := d.Mode.CheckTable(d, schema.NewTableDefinition(live), unmanagedHint, rebuildHint)
	return append(warnings, listLayoutWarnings(d.DeclaredStorage, normalized, live.Storage, rebuildHint)...), problems.Err(report.ErrSchemaMismatch)
}

// listLayoutWarnings returns a warning for each clause that declared sets and in which live differs from normalized.
func listLayoutWarnings(declared, normalized, live ddl.Storage, rebuildHint string) (warnings []report.Warning) {
	compareClause := func(clause, declared, normalized, live string) {
		if declared != "" && !sqltext.EqualExpressions(normalized, live) {
			warnings = append(warnings, report.Warnf(report.WarnLayoutDiffers, "", "the table keeps its %s [%s] though the layout states [%s]; %s",
				report.Public(clause), live, normalized, report.JoinHints("state the table's own", rebuildHint)))
		}
	}
	compareClause("engine arguments", strings.Join(declared.Args, ""), strings.Join(normalized.Args, ", "), strings.Join(live.EngineArgs(), ", "))
	compareClause("ORDER BY", declared.OrderBy, normalized.OrderBy, live.OrderBy)
	compareClause("PARTITION BY", declared.PartitionBy, normalized.PartitionBy, live.PartitionBy)
	compareClause("PRIMARY KEY", declared.PrimaryKey, normalized.PrimaryKey, live.IndexKey())
	compareClause("TTL", declared.TTL, normalized.TTL, live.TTL)
	for _, name := range slices.Sorted(maps.Keys(declared.Settings)) {
		compareClause("setting "+name, name, normalizeSetting(normalized.Settings[name]), normalizeSetting(live.Settings[name]))
	}
	return warnings
}

func normalizeSetting(value string) string {
	return cmp.Or(map[string]string{"true": "1", "false": "0"}[value], strings.Trim(value, "'"))
}

// listInMemoryWarnings returns a warning if t acknowledges rows that are not on disk.
func listInMemoryWarnings(t ddl.Table) []report.Warning {
	engine := t.Storage.Engine
	isNonPersistent := (engine == "Set" || engine == "Join") && normalizeSetting(t.Storage.Settings["persistent"]) == "0"
	if engine != "Buffer" && engine != "Memory" && !isNonPersistent {
		return nil
	}
	return []report.Warning{report.Warnf(report.WarnInMemory, "", "%s is a %s table, so acknowledged rows are only in memory, "+
		"and a server crash loses them; write to a table of the MergeTree family instead", report.Public(t.Name.SQL()), report.Public(engine))}
}

// listInsertWarnings returns the durability and deduplication warnings for the tables that a direct insert writes to.
func listInsertWarnings(storageTable ddl.Table, viewTargets []ddl.Table) []report.Warning {
	warnings := listInMemoryWarnings(storageTable)
	for _, target := range viewTargets {
		if warnings = append(warnings, listInMemoryWarnings(target)...); !target.Deduplicates() {
			warnings = append(warnings, report.Warnf(report.WarnNoDeduplication, "", "a materialized view writes to %s, which has no deduplication window, "+
				"so an insert whose reply is lost cannot be retried safely; %s", report.Public(target.Name.SQL()), report.Public(schema.FormatDeduplicationHint(target))))
		}
	}
	return warnings
}

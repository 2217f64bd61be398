package migrate

import (
	"fmt"
	"slices"

	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/topology"
	"github.com/chsink/chsink/internal/transport"
	"github.com/chsink/chsink/internal/validate"
)

const nilUUID = "00000000-0000-0000-0000-000000000000"

// CanExchangeTables reports whether the database of live supports EXCHANGE TABLES. A missing database will be created with that support.
func CanExchangeTables(live ddl.Table) bool {
	return slices.Contains([]string{"", "Atomic", "Replicated", "Shared"}, live.DatabaseEngine) && live.UUID != nilUUID
}

// CheckExchangeable returns an error if live cannot be replaced atomically.
func (in Inspector) CheckExchangeable(n topology.Node, live ddl.Table) error {
	switch {
	case !CanExchangeTables(live):
		return fmt.Errorf("%w: database %q has the engine %s, which cannot exchange tables; a staged mode needs an Atomic database",
			transport.ErrUnsupportedServer, live.Name.Database, live.DatabaseEngine)
	case live.Exists && !validate.IsReplaceable(live.Storage):
		return fmt.Errorf("%w: the table is a %s, which a staged mode would replace with a local table; %s", report.ErrSchemaMismatch, live.Storage.Engine, report.JoinHints(
			report.HintIf(validate.IsInsertable(live.Storage), "use Append with Unmanaged, which only adds rows"), "write to another table", "drop it first, which loses the table and its rows"))
	}
	return in.CheckLiveTable(n, live, true)
}

// checkInPlace returns an error if the run discards the stored rows without EXCHANGE TABLES, unless replacing one partition is equivalent.
func (d Difference) checkInPlace(normalized ddl.Storage) error {
	live := d.Live
	switch {
	case !d.InPlace || d.KeepsStoredRows():
		return nil
	case !d.PublishesByPartition() && (live.Exists && live.Storage.IsPartitioned() || !live.Exists && normalized.IsPartitioned()):
		return topology.NewExchangeUnsupportedError("the run replaces a table with partitions",
			report.JoinHints(topology.PerPartitionHint, "use Window or DeleteInsert on one partition in each run"))
	case !d.RequestsRebuild() || !live.Exists:
		return nil
	}
	completed, err := d.InheritDefinition(live, normalized, false)
	if err != nil {
		return err
	}
	columns, storage := completed.NewColumns(), completed.NormalizedStorage()
	if len(columns) != len(live.Columns) || CheckSameColumns(live.Columns, columns) != nil || !sqltext.EqualExpressions(storage.OrderBy, live.Storage.OrderBy) ||
		!sqltext.EqualExpressions(storage.PartitionBy, live.Storage.PartitionBy) || len(completed.ListDefinitionLostWarnings(live))+len(listLayoutWarnings(d.DeclaredStorage, storage, live.Storage, "")) > 0 {
		return topology.NewExchangeUnsupportedError("the run recreates the table with another definition", "use Replace with KeepLayout")
	}
	return nil
}

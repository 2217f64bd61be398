package rewrite

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/guard"
	"github.com/chsink/chsink/internal/mode"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/sqltext"
)

// baseline is the table of that name in package guard. It gets its parts from the candidate before that is changed. With a
// column change it gets them from the live table, and the candidate from it.
type baseline struct {
	table             sqltext.TableName // zero if the commit needs none
	isCreated         bool
	linked            map[string]catalog.Partition // each partition as it was read before it was linked
	hasIndirectWriter bool
}

func (b *Builder) planBaseline() {
	if !b.Declaration.SingleWriter && (b.Replication.SupportsExchange() || b.Declaration.AllowPerPartitionCommit) {
		b.baseline = baseline{table: b.Scratch.NewTable(), linked: map[string]catalog.Partition{}}
	}
}

// IsGuarded reports whether the publish needs the record from NewRecord.
func (b *Builder) IsGuarded() bool {
	return b.result.Method == ReplacePartitions || b.result.Method == ExchangeTables && b.baseline.isCreated
}

func (b *Builder) createBaseline(ctx context.Context) (err error) {
	switch table := b.baseline.table; {
	case table.Name == "" || b.baseline.isCreated:
		return nil
	case b.Change.IsEmpty():
		err = b.CreateWithoutMerges(ctx, table, b.Template)
	default:
		err = b.Exec(ctx, b.Replication.CreateLike(table, b.Live), ddl.SetSetting(table, ddl.MergeLimitSetting, "0"))
	}
	b.baseline.isCreated = err == nil
	return err
}

func (b *Builder) findIndirectWriter(ctx context.Context) (err error) {
	if !b.Declaration.SingleWriter {
		b.baseline.hasIndirectWriter, err = catalog.HasIndirectWriter(ctx, b.Session, b.Live.Name)
	}
	return err
}

// linkBaseline links the partitions ids of source into the baseline, except those that it has.
func (b *Builder) linkBaseline(ctx context.Context, source sqltext.TableName, ids []string) error {
	if !b.baseline.isCreated {
		return nil
	}
	ids = slices.DeleteFunc(slices.Clone(ids), func(id string) bool {
		_, isLinked := b.baseline.linked[id]
		_, isStored := b.snapshot.Partitions[id]
		return isLinked || !isStored
	})
	for _, id := range ids {
		b.baseline.linked[id] = b.snapshot.Partitions[id]
	}
	return b.linkPartitions(ctx, b.snapshot, b.baseline.table, source, ids)
}

// prepareCandidateSource is prepareSource for the candidate.
func (b *Builder) prepareCandidateSource(ctx context.Context, ids []string) (sqltext.TableName, error) {
	if b.Change.IsEmpty() || b.baseline.table.Name == "" {
		return b.prepareSource(ctx, b.snapshot, b.Live.Name, ids)
	}
	err := b.createBaseline(ctx)
	if err == nil {
		err = b.linkBaseline(ctx, b.Live.Name, ids)
	}
	if err != nil {
		return sqltext.TableName{}, err
	}
	return b.prepareSource(ctx, b.snapshot, b.baseline.table, ids)
}

// NewRecord describes the candidate for package guard. The caller sets Partitions, unless the method is ExchangeTables.
func (b *Builder) NewRecord() guard.Record {
	record := guard.Record{
		LiveUUID: b.snapshot.UUID, CandidateUUID: b.candidate.UUID, Baseline: b.baseline.table.Name,
		Before: maps.Clone(b.snapshot.Partitions), LastMutationID: b.snapshot.LastMutationID, HasIndirectWriter: b.baseline.hasIndirectWriter,
	}
	if b.baseline.isCreated {
		maps.DeleteFunc(record.Before, func(id string, _ catalog.Partition) bool { return !catalog.IsPatch(id) })
		maps.Copy(record.Before, b.baseline.linked)
	}
	if b.result.Method == ExchangeTables {
		record.Exchange = &guard.ExchangeRecord{
			DefinitionHash: guard.HashDefinition(b.Live.DefinitionSQL), Renames: b.Change.Rename, Versions: map[string]int64{}, LastMutationID: b.candidate.LastMutationID,
		}
		for id, partition := range b.candidate.Partitions {
			record.Exchange.Versions[id] = partition.Version
		}
	}
	return record
}

// CheckNoRetainedTable returns an error if the mode erases rows, and a table that an earlier commit retained may have them too.
func (b *Builder) CheckNoRetainedTable(ctx context.Context) error {
	if _, erases := b.Mode.(mode.PredicateDeleter); !erases {
		return nil
	}
	retained, err := b.ListRetainedTables(ctx, b.Live.Name)
	if len(retained) > 0 {
		return fmt.Errorf("%w: the rows would remain in %s, which an earlier commit retained after a conflict; repair the table from it, drop it, "+
			"and repeat the Delete", report.ErrPersistentConflict, sqltext.JoinFunc(retained, sqltext.TableName.SQL))
	}
	return err
}

package commit

import (
	"context"
	"slices"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/rewrite"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/transport"
)

// A candidate may hold only the parts that change. A preview has hard links to all parts that the live table will have.

// createPreview returns a table that reads the previews of all shards, and stores in snapshots the live table's snapshot for each preview.
func (t *Table) createPreview(ctx context.Context, snapshots []catalog.PartsSnapshot) (sqltext.TableName, error) {
	former, local, distributed := t.previews, t.Leases.NewTable(), t.NewDistributedName()
	t.previews = slices.DeleteFunc([]sqltext.TableName{distributed, local}, func(name sqltext.TableName) bool { return name.Name == "" })
	err := t.forEachReadyShard(ctx, func(s *shard) error {
		_ = s.Drop(ctx, former...) // a table that is not dropped here is dropped when the run ends
		stored, err := s.validateCandidate(ctx)
		if err == nil {
			stored, err = rewrite.WaitForMutations(ctx, s.Session, s.statement.Live, stored)
		}
		if err != nil {
			return err
		}
		snapshots[s.Index] = stored
		return s.explainIfStale(ctx, s.fillPreview(ctx, local, stored))
	})
	if err == nil && slices.ContainsFunc(t.shards, func(s *shard) bool { return s.state != ready }) {
		err = errStale
	}
	if err != nil {
		return local, err
	}
	return t.Inspector.EnsureDistributedStage(ctx, local, distributed, t.Sharding.Route)
}

// fillPreview creates preview with the rows that the live table, whose snapshot is stored, would have after the publish.
func (s *shard) fillPreview(ctx context.Context, preview sqltext.TableName, stored catalog.PartsSnapshot) error {
	st, template := s.statement, s.build.Template
	retained, additions := stored.ListPartitionIDs(), []ddl.PartCommand{ddl.AttachAllFrom(st.Candidate)}
	switch st.Action {
	case actionRename, actionExchange:
		retained = nil
	case actionReplace:
		retained, additions = slices.DeleteFunc(retained, func(id string) bool { return id == st.Partition }), []ddl.PartCommand{ddl.AttachFrom(st.Candidate, st.Partition)}
	case actionPartitions:
		if additions = nil; !s.KeepsStoredRows() {
			retained = nil
		}
		for _, id := range st.Partitions {
			if additions = append(additions, ddl.AttachFrom(st.Candidate, id)); s.build.strategy == (rewriteStrategy{}) {
				retained = slices.DeleteFunc(retained, func(other string) bool { return other == id })
			}
		}
	case actionNone:
		additions = nil
	case actionAttach, actionMove, actionInsert:
	}
	insertsRows := s.Diff.IsStreamAppend() && s.IsSequenced() // no table with the live table's definition holds the staged rows
	if !insertsRows && st.Action != actionNone {
		template = st.Candidate // a stage that is the template may have been renamed
	}
	err := s.build.CreateWithoutMerges(ctx, preview, template)
	if err == nil && len(retained) > 0 {
		err = s.build.LinkLivePartitions(ctx, stored, preview, retained)
	}
	if err != nil {
		return err
	}
	if !insertsRows {
		return s.Exec(ctx, ddl.ChangeParts(preview, additions)...)
	}
	staged := s.Definition.Columns.IndexByName()
	columns := s.build.Input.Definition.Columns.FilterNames(func(c ddl.Column) bool { return c.IsStored() && staged[c.Name].Name != "" && staged[c.Name].IsStored() })
	request := transport.NewStatement(ddl.InsertSelect(preview, columns, "SELECT "+sqltext.QuoteIdents(columns)+" FROM "+s.Name.SQL()+" ORDER BY "+ddl.SequenceColumn))
	request.Flags |= transport.PreservesOrder
	_, err = s.Do(ctx, request)
	return err
}

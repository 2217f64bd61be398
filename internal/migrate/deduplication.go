package migrate

import (
	"fmt"
	"slices"

	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/schema"
	"github.com/chsink/chsink/internal/topology"
	"github.com/chsink/chsink/internal/transport"
)

// An Upsert's table is created without a deduplication window. The window is added when a caller's token or a stream's view needs it.

const atLeastOnceHint = "open the sink with WithAtLeastOnce, under which a view may receive some rows twice"

// MayAddWindow reports whether live lacks a deduplication window and the run may add the window. An explicit window of 0 is kept.
func (r Request) MayAddWindow(live ddl.Table) bool {
	_, isSet := live.Storage.Settings[ddl.DeduplicationSetting]
	return r.Traits.UsesReplacingEngine && !r.Unmanaged && r.OnChange != schema.IgnoreChanges && live.Storage.IsMergeTree() && !live.Storage.IsReplicatedOrShared() && !isSet
}

// NeedsWindowForViews reports whether a stream must add a deduplication window to live, whose materialized views write to targets.
func (r Request) NeedsWindowForViews(live ddl.Table, targets []ddl.Table) bool {
	return len(targets) > 0 && !r.AtLeastOnce && r.MayAddWindow(live)
}

// ExplainAddWindow adds the statement to run manually to err, if err is an access error from schema.NewAddWindowStatement.
func ExplainAddWindow(live ddl.Table, err error) error {
	if transport.GetErrorCode(err) != transport.CodeAccessDenied {
		return err
	}
	return fmt.Errorf("the table needs a deduplication window, and this user lacks the grant to add it; run %s: %w", schema.NewAddWindowStatement(live).SQL, err)
}

// ExplainDDL applies ExplainAddWindow to err, the error of the statements that BuildDDL returned for the live table.
func (d Difference) ExplainDDL(err error) error {
	if !d.addsWindow {
		return err
	}
	return ExplainAddWindow(d.Live, err)
}

// SharesTokens reports whether every table that a direct insert writes to shares its deduplication tokens among its replicas.
func (d Difference) SharesTokens() bool {
	return d.Live.Storage.IsReplicatedOrShared() && !slices.ContainsFunc(d.ViewTargets, func(t ddl.Table) bool { return !t.Storage.IsReplicatedOrShared() && t.Storage.Engine != "Null" })
}

// CheckViewDeduplication returns an error if a block that a stream resends could be stored twice in live or in targets, its view targets.
func (r Request) CheckViewDeduplication(replication topology.ReplicationMode, live ddl.Table, targets []ddl.Table) error {
	if r.AtLeastOnce || len(targets) == 0 {
		return nil
	}
	var problems report.Problems
	for _, t := range slices.Concat([]ddl.Table{live}, targets) {
		switch {
		case t.Name == live.Name && r.MayAddWindow(live):
		case !t.Deduplicates():
			problems.Addf("a stream triggers materialized views exactly once only if %s has a deduplication window; %s",
				t.Name.SQL(), report.JoinHints(schema.FormatDeduplicationHint(t), atLeastOnceHint))
		case t.Storage.IsReplicatedOrShared() != replication.ReplicatesDDL() && t.Storage.IsMergeTree():
			problems.Addf("a materialized view writes to %s, a %s, whose deduplication tokens a stream cannot track in this database; %s",
				t.Name.SQL(), t.Storage.Engine, atLeastOnceHint)
		}
	}
	return problems.Err(report.ErrSchemaMismatch)
}

// InsertsViaDistributed reports whether a stream must insert through a Distributed table, because a view reads a table in distributed.
func (r Request) InsertsViaDistributed(distributed []ddl.Table) (bool, error) {
	i := slices.IndexFunc(distributed, func(t ddl.Table) bool { return len(t.Views) > 0 })
	if isRequired := i >= 0 && r.IsStreamAppend(); !isRequired || r.AtLeastOnce {
		return isRequired, nil
	}
	return false, fmt.Errorf("%w: the materialized view %s reads the Distributed table, which stores no deduplication tokens; let it read the local table; or %s",
		report.ErrSchemaMismatch, distributed[i].Views[0].SQL(), atLeastOnceHint)
}

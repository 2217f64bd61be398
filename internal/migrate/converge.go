package migrate

import (
	"context"
	"fmt"
	"slices"

	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/schema"
	"github.com/chsink/chsink/internal/topology"
)

// ConvergeTable alternates InspectTable and Plan.ListStatements until no DDL is left, and returns the last plan.
// It inspects again after DDL, because another client may alter the table concurrently.
func (in Inspector) ConvergeTable(ctx context.Context, d *schema.Declaration, earlier *Plan) (plan Plan, err error) {
	isSynced := in.Replication.HasConsistentReads()
	for range topology.MaxDDLAttempts {
		var statements [][]ddl.Statement
		err := in.retryOnReplicaLag(ctx, func(ctx context.Context) (err error) {
			if plan, err = in.InspectTable(ctx, d, earlier); err != nil {
				return err
			}
			if statements = plan.ListStatements(); statements == nil || !isSynced {
				return nil
			}
			if err := in.CheckNotFenced(ctx); err != nil {
				return err
			}
			if err := in.ForEachNode(func(n topology.Node) error {
				diff := plan.Nodes[n.Index]
				if len(slices.Concat(plan.Repairs...)) > 0 {
					return diff.ExplainDDL(n.Exec(ctx, statements[n.Index]...))
				}
				return AlterLiveTable(ctx, in.Topology, n, diff.Live, diff.Change, func(change ddl.ColumnChange) error {
					diff.Change = change
					return diff.ExplainDDL(n.Exec(ctx, diff.buildLiveDDL()...))
				})
			}); err != nil {
				return fmt.Errorf("create or alter the table: %w", err)
			}
			earlier = new(plan)
			return nil
		})
		if err != nil {
			return plan, err
		}
		if statements == nil {
			return plan, in.EnsureReplicas(ctx, d.Name)
		}
		if !isSynced {
			in.Topology, err = in.PrepareForDDL(ctx, d.Name, plan.CreatesTable())
			if err != nil {
				return plan, err
			}
			isSynced = true
		}
	}
	return Plan{}, fmt.Errorf("%w: the columns still differ after %d attempts because another client reverts the change; use the same schema in all writers",
		report.ErrConflict, topology.MaxDDLAttempts)
}

// retryOnReplicaLag retries readAndAlter as a unit, because a lagging replica fails an ALTER, and the columns that it returned are stale.
func (in Inspector) retryOnReplicaLag(ctx context.Context, readAndAlter func(context.Context) error) error {
	if in.Replication.HasConsistentReads() {
		return readAndAlter(ctx)
	}
	return in.Entry.Retry(ctx, readAndAlter)
}

// CheckNotFenced returns journal.ErrEpochEnded if the run belongs to a stream that was fenced.
func (in Inspector) CheckNotFenced(ctx context.Context) error {
	if in.Journal == nil {
		return nil
	}
	return in.Journal.CheckEpoch(ctx, in.Nodes[0])
}

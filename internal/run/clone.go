package run

import (
	"context"

	"github.com/chsink/chsink/internal/commit"
	"github.com/chsink/chsink/internal/report"
)

// Clone publishes a copy of the table from under the name to.
func (r *Run) Clone(ctx context.Context, from, to string) error {
	return report.WrapTableError(to, r.withSharedAccess(ctx, func(ctx context.Context) error {
		if err := r.syncForQuery(ctx, ""); err != nil {
			return err
		}
		clone, err := commit.PrepareClone(ctx, r.pinnedInspector, r.leases, from, to)
		if err == nil && r.pinnedInspector.IsSharded() {
			err = r.lockTables(ctx, []string{clone.LocalTable(from).Name, clone.LocalTable(to).Name})
		}
		if err != nil {
			return err
		}
		_, _ = r.recoverSweptRuns(ctx) // a clone has no warnings
		return clone.Publish(ctx, r.lifetime)
	}))
}

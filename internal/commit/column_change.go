package commit

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/migrate"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/schema"
)

// A direct run changes columns without the lock. A recorded commit must be finished regardless, so it follows a rename or a widening.

// inferColumnChange returns the renames and widenings that the live table has had since the rows were staged.
func (s *shard) inferColumnChange(ctx context.Context, live ddl.Table) (_ ddl.ColumnChange, err error) {
	var history ddl.Renames
	liveColumns := live.Columns.IndexByName()
	if slices.ContainsFunc(s.Definition.Columns, func(c ddl.Column) bool { return liveColumns[c.Name].Name == "" }) {
		history, err = catalog.ListColumnRenames(ctx, s.Session, live.Name)
	}
	return schema.InferColumnChange(s.Definition.Columns, live.Columns, history), err
}

// findColumnChange is inferColumnChange, and returns an error if a widened column cannot hold a staged value.
func (s *shard) findColumnChange(ctx context.Context, live ddl.Table) (ddl.ColumnChange, error) {
	change, err := s.inferColumnChange(ctx, live)
	if err == nil {
		err = migrate.CheckLosslessCast(ctx, s.Session, s.Name, s.Definition.Columns, change)
	}
	if errors.Is(err, report.ErrSchemaMismatch) {
		err = fmt.Errorf("%w: another client changed the type of a column of the stream's rows; change it back: %w", report.ErrPersistentConflict, err)
	}
	return change, err
}

// followColumnChange replaces the stage of a resumed commit by a copy with the live table's column names and types. For
// any other commit it returns an error after a rename.
func (s *shard) followColumnChange(ctx context.Context, live ddl.Table) error {
	if !s.isResumed {
		if !live.Exists || s.Diff.RebuildsTable() {
			return nil
		}
		return schema.CheckNotRenamed(s.shared.declarations, s.Diff.Live.Columns, live.Columns)
	}
	change, err := s.findColumnChange(ctx, live)
	if err != nil || change.IsEmpty() {
		return err
	}
	changed, template, staged := s.NewTable(), s.Template, s.Diff.Live
	if err := s.Exec(ctx, slices.Concat([]ddl.Statement{ddl.CreateLike(changed, s.Name), ddl.AttachAll(changed, s.Name)}, change.BuildStatements(changed))...); err != nil {
		return err
	}
	if template == s.Name {
		template = changed
	}
	staged.Columns = change.Apply(staged.Columns)
	return s.Replace(ctx, changed, template, s.Definition.Apply(change), staged)
}

// listRenames returns the renames of inferColumnChange for the first shard that is unpublished.
func (t *Table) listRenames(ctx context.Context) (ddl.Renames, error) {
	i := slices.IndexFunc(t.shards, func(s *shard) bool { return s.state < published })
	if i < 0 {
		return nil, nil
	}
	change, err := t.shards[i].inferColumnChange(ctx, t.shards[i].build.Live)
	return change.Rename, err
}

package run

import (
	"context"

	"github.com/chsink/chsink/internal/commit"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/insert"
	"github.com/chsink/chsink/internal/migrate"
	"github.com/chsink/chsink/internal/schema"
)

// destination is where one table's rows are inserted: a *migrate.LiveTable, or the stages of a *commit.Table. Its methods are called one at a time.
type destination interface {
	// ApplyDeclaration alters the tables to have the columns of a later declaration in the same run.
	ApplyDeclaration(ctx context.Context, d *schema.Declaration) error
	AlterColumns(ctx context.Context, change ddl.ColumnChange) error
	Definition() schema.TableDefinition
	BuildTarget() insert.Target
}

// liveThenStage is the destination of a staged table whose commit changes no column. It alters the live table, and then the stages.
type liveThenStage struct {
	*commit.Table
	live *migrate.LiveTable
}

func (t liveThenStage) ApplyDeclaration(ctx context.Context, d *schema.Declaration) error {
	if _, err := t.PlanChanges(ctx, d); err != nil { // otherwise the live table could get a type to which the staged rows do not cast losslessly
		return err
	}
	if err := t.live.ApplyDeclaration(ctx, d); err != nil {
		return err
	}
	return t.Table.ApplyDeclaration(ctx, d)
}

func (t liveThenStage) AlterColumns(ctx context.Context, change ddl.ColumnChange) error {
	if err := t.live.AlterColumns(ctx, change); err != nil {
		return err
	}
	return t.Table.AlterColumns(ctx, change)
}

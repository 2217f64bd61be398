package run

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/convert"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/materialize"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/schema"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/transport"
)

// Materialize declares a table and stages a query's rows for it. Invalid values cause a *convert.InvalidValuesError.
// It is the run's only call before its end.
func (r *Run) Materialize(ctx context.Context, declared schema.Table, text string) error {
	return r.withSharedAccess(ctx, func(ctx context.Context) error {
		t := r.getOrAddTable(declared.Name, declared.Mode)
		if err := r.syncForQuery(ctx, text); err != nil {
			return report.WrapTableError(t.name, err)
		}
		query := materialize.NewQuery(r.pinnedInspector.Topology, text)
		columns, err := query.DescribeColumns(ctx)
		if err != nil {
			return report.WrapTableError(t.name, err)
		}
		d, err := schema.Declare(declared.WithQueryColumns(columns))
		if err != nil {
			return err
		}
		if err = t.declare(ctx, d, false); err == nil {
			err = t.fillStage(ctx, d, query)
		}
		return report.WrapTableError(t.name, err)
	})
}

// syncForQuery pins the run, makes its replica apply all DDL so far, by sending DDL, and syncs the tables that query may read.
func (r *Run) syncForQuery(ctx context.Context, query string) error {
	if err := r.ensurePinned(ctx); errors.Is(err, transport.ErrUnsupportedServer) {
		return fmt.Errorf("%w; Materialize, Clone and Delete are always staged, so instead send an INSERT SELECT or a DELETE yourself", err)
	} else if err != nil {
		return err
	}
	if r.pinnedInspector.Replication.ReplicatesDDL() {
		exists, err := catalog.HasDatabase(ctx, r.pinnedInspector.Entry.Session, r.pinnedInspector.Database)
		if exists {
			err = r.leases.CreateMarkers(ctx)
		}
		if err != nil {
			return err
		}
	}
	return r.pinnedInspector.SyncQueriedTables(ctx, query)
}

func (t *table) fillStage(ctx context.Context, d *schema.Declaration, query materialize.Query) error {
	if err := materialize.CheckTypes(d.QueryColumns, t.encoders.newSpec(0).Targets); err != nil {
		return err
	}
	result, err := t.fillDirectly(ctx, d, query)
	if errors.Is(err, materialize.ErrNeedsCheck) {
		result, err = t.fillChecked(ctx, d, query)
	}
	if err != nil {
		return err
	}
	distantDates, err := result.CountDistantDates(ctx, t.encoders.newSpec(0))
	if err != nil {
		return err
	}
	for _, count := range distantDates {
		t.warnings.AddOrIncrement(schema.NewChangeWarning(count))
	}
	t.materializedRowCount.Store(result.RowCount)
	return nil
}

func (t *table) describeStage(d *schema.Declaration) materialize.Stage {
	target, columns := t.queue.Target(), t.encoders.definition.Columns
	bounds, _ := d.ResolveBounds(columns, t.encoders.inspector.Policy.ServerZone) // t.declare would have returned this error
	return materialize.Stage{
		Encoding: t.encoders.newSpec(0), Bounds: bounds, Columns: columns,
		Sequenced: target.Sequenced, Ordered: target.Ordered, KeepsAllRows: target.Destinations[0].Storage.KeepsAllRows(), Distributed: target.Distributed,
	}
}

// fillDirectly inserts the query's result into the stage without an intermediate table.
func (t *table) fillDirectly(ctx context.Context, d *schema.Declaration, query materialize.Query) (result *materialize.Result, err error) {
	stage := t.describeStage(d)
	if !stage.AcceptsWithoutCheck(d.QueryColumns) {
		return nil, materialize.ErrNeedsCheck
	}
	err = t.staged.Fill(ctx, func(ctx context.Context, table sqltext.TableName) (err error) {
		result, err = query.InsertInto(ctx, table, d.QueryColumns, stage)
		return err
	})
	return result, err
}

// fillChecked stores the query's rows in their own types, checks them, and copies them into the stage.
func (t *table) fillChecked(ctx context.Context, d *schema.Declaration, query materialize.Query) (*materialize.Result, error) {
	result, err := query.StoreResult(ctx, t.run.leases.GetLease(t.encoders.inspector.Entry), d.QueryColumns.FilterNames(ddl.Column.IsStored), t.encoders.definition.Storage)
	if err != nil {
		return nil, err
	}
	for {
		values, err := result.FindInvalidValues(ctx, t.describeStage(d))
		if err != nil {
			return nil, err
		}
		if len(values) == 0 {
			break
		}
		invalid := &convert.InvalidValuesError{Values: values}
		change := t.encoders.planNullableChange(invalid)
		if change.IsEmpty() { // as in Write, a row reports only its first invalid column
			invalid.Values = slices.CompactFunc(invalid.Values, isSameRow)
			return nil, invalid
		}
		if err := t.applyNullableChange(ctx, change); isAlterForbidden(err) {
			return nil, newAlterForbiddenError(slices.CompactFunc(invalid.Values, isSameRow), err)
		} else if err != nil {
			return nil, err
		}
	}
	err = t.staged.Fill(ctx, func(ctx context.Context, table sqltext.TableName) error {
		return result.InsertInto(ctx, table, t.describeStage(d))
	})
	if err != nil {
		return nil, fmt.Errorf("stage the query's rows: %w", err)
	}
	return result, nil
}

func isSameRow(a, b convert.InvalidValue) bool { return a.Row == b.Row }

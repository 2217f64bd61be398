package migrate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/chtype"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/schema"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/transport"
)

// A part that is older than a column stores no values for the column, so a type change casts nothing. The part's rows then read as
// the new type's default: 0 becomes NULL, or '' instead of '0'. A backfill writes the old default into such parts first.

// ErrBackfillUnsafe marks a column change that needs a backfill which the caller must run.
var ErrBackfillUnsafe = errors.New("some rows may be older than the column, and their default value would change")

// planBackfill lists the modified columns that a part of table may lack, and whose default would change.
// It returns ErrBackfillUnsafe if a backfill would recompute a MATERIALIZED column, or if the default changes kind.
func planBackfill(ctx context.Context, s *transport.Session, table sqltext.TableName, columns ddl.Columns, change ddl.ColumnChange) (backfill []string, _ error) {
	byName := columns.IndexByName()
	var affected []string
	for _, to := range change.Modify {
		if from := byName[change.FindFormerName(to.Name)]; defaultChangesKind(from, to.Type) || needsBackfill(from, to.Type) {
			affected = append(affected, from.Name)
		}
	}
	missing, err := catalog.FindColumnsMissingInParts(ctx, s, table, affected)
	if err != nil {
		return nil, fmt.Errorf("find the parts that lack one of the columns %q: %w", affected, err)
	}
	for _, to := range change.Modify {
		from := byName[change.FindFormerName(to.Name)]
		if !slices.Contains(missing, from.Name) {
			continue
		}
		hasMaterializedDependent := slices.ContainsFunc(columns, func(c ddl.Column) bool {
			return c.DefaultKind == "MATERIALIZED" && sqltext.ReadsColumn(c.Default, from.Name, false)
		})
		if hasMaterializedDependent || defaultChangesKind(from, to.Type) {
			return nil, fmt.Errorf("%w: column %q cannot become %s: %w; backfill the column first, with ALTER TABLE … UPDATE %[5]s = %[5]s WHERE 1, "+
				"and grant this user SELECT on system.parts_columns", report.ErrSchemaMismatch, from.Name, to.Type, ErrBackfillUnsafe, sqltext.QuoteIdent(from.Name))
		}
		backfill = append(backfill, to.Name)
	}
	return backfill, nil
}

// withUncheckedBackfill returns change with a backfill of every column whose default changes, without querying the parts.
func withUncheckedBackfill(columns ddl.Columns, change ddl.ColumnChange) ddl.ColumnChange {
	byName := columns.IndexByName()
	for _, to := range change.Modify {
		if needsBackfill(byName[change.FindFormerName(to.Name)], to.Type) {
			change.Backfill = append(change.Backfill, to.Name)
		}
	}
	return change
}

func defaultChangesKind(from ddl.Column, to chtype.Type) bool {
	hasDefault := from.Default != ""
	return from.IsStored() && (hasDefault && changesToKind(from.Type, to, chtype.Float) || (hasDefault || schema.RequiresValue(from)) && changesToKind(from.Type, to, chtype.String))
}

func needsBackfill(from ddl.Column, to chtype.Type) bool {
	if from.DefaultKind == "DEFAULT" { // the expression would be cast to the new type
		return !from.Type.WithoutNullable().Equal(to.WithoutNullable())
	}
	return from.DefaultKind == "" && (becomesNullable(from.Type, to) || !from.Type.Contains(chtype.Date32) && to.Contains(chtype.Date32)) // Date32 defaults to 1900-01-01
}

// becomesNullable reports whether to, or an element type of to, is Nullable where from is not.
func becomesNullable(from, to chtype.Type) bool {
	if from.IsNullable() != to.IsNullable() {
		return to.IsNullable()
	}
	from, to = from.Base(), to.Base()
	for i := range min(len(from.Elems), len(to.Elems)) {
		if becomesNullable(from.Elems[i], to.Elems[i]) {
			return true
		}
	}
	return false
}

// changesToKind reports whether from, or an element type of from, becomes kind by a cast that is not a lossless widening.
func changesToKind(from, to chtype.Type, kind chtype.Kind) bool {
	if from, to = from.Base(), to.Base(); from.Kind != to.Kind {
		return to.Kind == kind && !chtype.IsLosslessCast(to, from)
	}
	for i := range min(len(from.Elems), len(to.Elems)) {
		if changesToKind(from.Elems[i], to.Elems[i], kind) {
			return true
		}
	}
	return false
}

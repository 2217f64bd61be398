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
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/transport"
)

// A materialized view runs only for an INSERT into its source table, and keeps the column types that the view was created with.
// The server does not list a refreshable view as a dependency of a table, so these checks do not cover refreshable views.

// ErrReadByView marks a column change that would break a view.
var ErrReadByView = errors.New("a view reads the column")

// ListViews lists the materialized views that read any of tables, without duplicates.
func ListViews(tables ...ddl.Table) (views []sqltext.TableName) {
	for _, table := range tables {
		for _, view := range table.Views {
			if !slices.Contains(views, view) {
				views = append(views, view)
			}
		}
	}
	return views
}

// CheckViewsTriggered returns an error if the commit would not trigger views. With BypassViews it returns a warning per view instead.
func (r Request) CheckViewsTriggered(views []sqltext.TableName, truncates bool) (warnings []report.Warning, _ error) {
	if len(views) == 0 || !r.IsStaged() || r.IsStreamAppend() && !truncates {
		return nil, nil
	}
	if !r.BypassViews {
		bypassHint := "set Table.BypassViews"
		if len(r.Fields) == 0 {
			bypassHint = "call DeleteRows with Table.BypassViews"
		}
		return nil, fmt.Errorf("%w: the materialized view %s would miss this change; only Append and Upsert trigger views, and not with Atomic, FullRefresh, "+
			"Materialize or Truncate; use one of those modes, or %s and update the view's target table manually",
			report.ErrSchemaMismatch, sqltext.JoinFunc(views, sqltext.TableName.SQL), bypassHint)
	}
	for _, view := range views {
		warnings = append(warnings, report.Warnf(report.WarnViewBypassed, "", "this change does not trigger the materialized view %s; update its target table manually", report.Public(view.SQL())))
	}
	return warnings, nil
}

// CheckViewColumns returns an error if change would break one of views, the materialized views of the table live.
// If a column becomes Nullable, it also checks ordinary views, and materialized views that join live.
func CheckViewColumns(ctx context.Context, s *transport.Session, live sqltext.TableName, views []sqltext.TableName, columns ddl.Columns, change ddl.ColumnChange) error {
	byName := columns.IndexByName()
	nullable := slices.DeleteFunc(slices.Clone(change.Modify), func(to ddl.Column) bool {
		return !becomesNullable(byName[change.FindFormerName(to.Name)].Type, to.Type)
	})
	if err := checkColumnsNotRead(ctx, s, views, columns, change); err != nil || len(nullable) == 0 {
		return err
	}
	allViews, err := catalog.ListDependentViews(ctx, s, live)
	if err != nil {
		return err
	}
	return checkColumnsNotRead(ctx, s, allViews, ddl.ColumnChange{Rename: change.Rename}.Apply(columns), ddl.ColumnChange{Modify: nullable})
}

// checkColumnsNotRead returns an error if change renames, drops or retypes a column that one of views reads. The view would then fail
// every insert, or cast the values to their former type. The server does not detect this for an ALTER of a temporary copy of the table.
func checkColumnsNotRead(ctx context.Context, s *transport.Session, views []sqltext.TableName, columns ddl.Columns, change ddl.ColumnChange) error {
	type operation struct{ column, description string }
	var operations []operation
	for _, r := range change.Rename {
		operations = append(operations, operation{r.From, fmt.Sprintf("be renamed to %q", r.To)})
	}
	for _, name := range change.Drop {
		operations = append(operations, operation{name, "be dropped"})
	}
	byName := columns.IndexByName()
	for _, to := range change.Modify {
		if from := byName[change.FindFormerName(to.Name)]; !chtype.AppendMembers(from.Type, to.Type).Equal(to.Type) { // a view ignores a new Tuple member
			operations = append(operations, operation{from.Name, "become " + to.Type.String()})
		}
	}
	if len(operations) == 0 {
		return nil
	}
	for _, name := range views {
		view, err := catalog.ReadTable(ctx, s, name)
		if err != nil {
			return err
		}
		for _, o := range operations {
			if !view.Exists || viewReadsColumn(view.DefinitionSQL, o.column) { // a view that is invisible to this user may read any column
				return fmt.Errorf("%w: column %q would have to %s, but %w: %s; alter the column and the view's target table manually, and recreate the view",
					report.ErrSchemaMismatch, o.column, o.description, ErrReadByView, name.SQL())
			}
		}
	}
	return nil
}

// viewReadsColumn reports whether the query in viewDefinition names column, or selects all columns.
func viewReadsColumn(viewDefinition, column string) bool {
	tokens, _ := sqltext.Tokenize(viewDefinition)
	start := max(0, slices.IndexFunc(tokens, func(t sqltext.Token) bool { return t.Is("SELECT") || t.Is("WITH") }))
	for i := start + 1; i < len(tokens); i++ {
		selectsAll := tokens[i].Is("*") && slices.ContainsFunc([]string{"SELECT", "DISTINCT", ",", ".", "("}, tokens[i-1].Is) && (i < 2 || !tokens[i-2].Is("count"))
		if selectsAll || tokens[i].Is("COLUMNS") {
			return true
		}
	}
	return len(tokens) > 0 && sqltext.ReadsColumn(viewDefinition[tokens[start].Start:], column, true)
}

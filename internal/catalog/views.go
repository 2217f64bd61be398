package catalog

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/transport"
)

// ReadViewTargets describes every table that an insert into t writes to through materialized views.
// A view or target that the user may not see is returned as a table that does not exist.
func ReadViewTargets(ctx context.Context, s *transport.Session, t ddl.Table) ([]ddl.Table, error) {
	var targets []ddl.Table
	for views := slices.Clone(t.Views); len(views) > 0; views = views[1:] {
		view, err := ReadTable(ctx, s, views[0])
		if err != nil {
			return nil, err
		}
		target := view
		if view.Exists {
			if target, err = ReadTable(ctx, s, findViewTarget(view)); err != nil {
				return nil, err
			}
		}
		if !slices.ContainsFunc(targets, func(seen ddl.Table) bool { return seen.Name == target.Name }) {
			targets, views = append(targets, target), slices.Concat(views, view.Views, target.Views)
		}
	}
	return targets, nil
}

// ListDependentViews returns the views, except refreshable views, whose query names table or a Distributed table over table.
func ListDependentViews(ctx context.Context, s *transport.Session, table sqltext.TableName) (views []sqltext.TableName, _ error) {
	names := []string{table.Name, strings.TrimSuffix(table.Name, "_local")}
	err := transport.QueryEach(ctx, s, newSystemQuery("SELECT database, name, create_table_query FROM system.tables WHERE engine IN ('View', 'MaterializedView') "+
		"AND database NOT IN ('INFORMATION_SCHEMA', 'information_schema')"), func(r *transport.Row) {
		view := sqltext.TableName{Database: r.Text(), Name: r.Text()}
		tokens, _ := sqltext.Tokenize(trimCreatePrefix(r.Text()))
		for i := 1; i+2 < len(tokens) && !tokens[0].Is("REFRESH"); i++ {
			if !tokens[i-1].Is("TO") && tokens[i].Text == table.Database && tokens[i+1].Is(".") && slices.Contains(names, tokens[i+2].Text) {
				views = append(views, view)
				break
			}
		}
	})
	return views, err
}

func findViewTarget(t ddl.Table) sqltext.TableName {
	if tokens, _ := sqltext.Tokenize(t.DefinitionSQL); len(tokens) > 3 && tokens[0].Is("TO") && tokens[2].Is(".") {
		return sqltext.TableName{Database: tokens[1].Text, Name: tokens[3].Text}
	}
	return t.Name.WithName(".inner_id." + t.UUID)
}

// ResolveStorageTable returns the table that stores the rows of t: t itself, unless t is a materialized view or Distributed.
func ResolveStorageTable(ctx context.Context, s *transport.Session, t ddl.Table) (_ ddl.Table, err error) {
	if t.Storage.Engine == "MaterializedView" {
		if t, err = ReadTable(ctx, s, findViewTarget(t)); err != nil {
			return t, err
		}
	}
	if local, distributed := t.Storage.ParseLocalTable(); distributed {
		return ReadTable(ctx, s, local)
	}
	return t, nil
}

// HasIndirectWriter reports whether a materialized view, a Buffer table or a user's Distributed table may write to table.
func HasIndirectWriter(ctx context.Context, s *transport.Session, table sqltext.TableName) (found bool, _ error) {
	isTarget := func(t sqltext.TableName) bool {
		return t.Database == table.Database && (t.Name == table.Name || t.Name+"_local" == table.Name)
	}
	err := transport.QueryEach(ctx, s, newSystemQuery("SELECT database, name, engine, engine_full, create_table_query FROM system.tables "+
		"WHERE engine IN ('MaterializedView', 'Buffer', 'Distributed') AND position(create_table_query, %s)",
		sqltext.QuoteLiteral(leadingWord.FindString(strings.TrimSuffix(table.Name, "_local")))), func(r *transport.Row) {
		name, engine, storage := sqltext.TableName{Database: r.Text(), Name: r.Text()}, r.Text(), ddl.ParseStorage(r.Text())
		switch local, _ := storage.ParseLocalTable(); engine {
		case "Buffer":
			found = found || len(storage.Args) > 1 && slices.Contains([]string{sqltext.QuoteLiteral(table.Name), sqltext.QuoteLiteral(strings.TrimSuffix(table.Name, "_local"))}, storage.Args[1])
		case ddl.Distributed:
			found = found || local == table && !isTarget(name)
		default:
			found = found || isTarget(findViewTarget(ddl.Table{DefinitionSQL: trimCreatePrefix(r.Text())}))
		}
	})
	return found, err
}

// leadingWord matches the start of a name that the server formats without an escape.
var leadingWord = regexp.MustCompile(`^\w*`)

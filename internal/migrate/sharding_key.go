package migrate

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/chsink/chsink/internal/chtype"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/schema"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/topology"
	"github.com/chsink/chsink/internal/validate"
)

// roundRobinKey distributes a block's rows round-robin. Unlike rand(), it routes a retried block to the same shards.
const roundRobinKey = "rowNumberInBlock()"

var sortDirectionPattern = regexp.MustCompile(`(?i)\s+(ASC|DESC)$`)

// buildShardingKey returns the sharding key of a table that is created from d.
func buildShardingKey(d *schema.Declaration) (string, error) {
	columns, primaryKey := d.NewColumns().IndexByName(), sqltext.SplitList(sqltext.QuoteIdents(d.PrimaryKey))
	switch key := d.DeclaredStorage.ShardBy; {
	case key != "":
		if name, isColumn := sqltext.ParseColumnName(key); len(sqltext.SplitList(key)) > 1 || isColumn && !schema.IsInteger(columns[name].Type) {
			return formatHashKey(sqltext.SplitList(key), columns), nil
		}
		return key, nil
	case d.Storage.Engine == ddl.MergeTree && len(primaryKey) == 0:
		return roundRobinKey, nil
	case d.Storage.Engine == ddl.MergeTree || d.DeclaredStorage.OrderBy == "":
		return formatHashKey(primaryKey, columns), nil
	}
	// Rows with the same sorting key, which the engine combines, must be on one shard, and so must rows with the same primary key.
	expressions := slices.DeleteFunc(sqltext.SplitList(d.Storage.OrderBy), func(expr string) bool {
		return len(primaryKey) > 0 && !validate.DependsOnlyOn(sortDirectionPattern.ReplaceAllString(expr, ""), d.PrimaryKey)
	})
	if len(expressions) == 0 {
		return "", fmt.Errorf("%w: %s combines rows by %s, which has no part of the PrimaryKey, so no sharding key suits both; add a PrimaryKey column to Layout.OrderBy",
			report.ErrInvalidTable, d.Storage.Engine, d.Storage.OrderBy)
	}
	return formatHashKey(expressions, columns), nil
}

func formatHashKey(expressions []string, columns map[string]ddl.Column) string {
	return "cityHash64(" + sqltext.JoinFunc(expressions, func(expr string) string {
		expr = sortDirectionPattern.ReplaceAllString(expr, "")
		if name, isColumn := sqltext.ParseColumnName(expr); isColumn && columns[name].Type.Base().Kind == chtype.Float {
			return expr + " + 0" // the engine treats -0 and 0 as equal, but their hashes differ
		}
		return expr
	}) + ")"
}

// findVolatileExpression returns expr, or the default of a column in serverFilled that expr reads, whichever is volatile; otherwise "".
// It deletes the visited columns from serverFilled.
func findVolatileExpression(expr string, serverFilled map[string]ddl.Column) string {
	if validate.IsVolatile(expr) {
		return expr
	}
	for _, name := range sqltext.ListColumnNames(expr) {
		column := serverFilled[name]
		delete(serverFilled, name)
		if volatile := findVolatileExpression(column.Default, serverFilled); volatile != "" {
			return volatile
		}
	}
	return ""
}

// inheritsShardingKey reports whether a rebuild keeps the key of distributed: d declares no key, has the key's columns, and needs no other key.
func inheritsShardingKey(d *schema.Declaration, distributed ddl.Table) bool {
	key, declared := topology.ParseRoute(distributed).Key(), d.NewColumns().IndexByName()
	if key == "" || d.Layout.DropUndeclared || d.DeclaredStorage.ShardBy != "" || d.DeclaredStorage.Engine != "" {
		return false
	}
	if len(d.PrimaryKey) > 0 && (d.MatchesByKey() || key == roundRobinKey) && len(validate.CheckShardingKey(key, d.PrimaryKey, "")) > 0 {
		return false
	}
	return !slices.ContainsFunc(distributed.Columns, func(c ddl.Column) bool {
		return sqltext.ReadsColumn(key, c.Name, false) && (declared[c.Name].Name == "" || declared[c.Name].Type.IsNullable() && !schema.HandlesNull(key))
	})
}

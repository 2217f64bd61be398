package catalog

import (
	"context"
	"strings"

	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/transport"
)

// ListColumnRenames lists the renames of t's columns that system.mutations still shows, oldest first.
func ListColumnRenames(ctx context.Context, s *transport.Session, t sqltext.TableName) (renames ddl.Renames, _ error) {
	err := transport.QueryEach(ctx, s, newSystemQuery("SELECT command FROM system.mutations WHERE %s AND match(command, '^[(]?RENAME COLUMN ') "+
		"ORDER BY length(mutation_id), mutation_id", formatTablePredicate(t)), func(r *transport.Row) {
		if tokens, _ := sqltext.Tokenize(strings.Trim(r.Text(), "()")); len(tokens) >= 5 { // the command ends with "from TO to"
			renames = append(renames, ddl.ColumnRename{From: tokens[len(tokens)-3].Text, To: tokens[len(tokens)-1].Text})
		}
	})
	return renames, err
}

// HasOnlyColumnMutations reports whether t has had mutations since the server time unixMicros, and all of them only altered columns.
func HasOnlyColumnMutations(ctx context.Context, s *transport.Session, t sqltext.TableName, unixMicros int64) (bool, error) {
	return transport.QueryOne(ctx, s, newSystemQuery("SELECT toString(count() > 0 AND min(match(command, '^[(]?(RENAME|MODIFY|DROP) COLUMN '))) "+
		"FROM system.mutations WHERE %s AND toUnixTimestamp(create_time) >= %d", formatTablePredicate(t), unixMicros/1e6), (*transport.Row).Bool)
}

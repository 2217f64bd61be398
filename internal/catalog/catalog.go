// Package catalog reads a server's system tables and table statistics as typed values.
package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/chsink/chsink/internal/chtype"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/transport"
)

// ReadTable describes the table name, usually in one query.
func ReadTable(ctx context.Context, s *transport.Session, name sqltext.TableName) (ddl.Table, error) {
	tables, err := ReadTables(ctx, s, name.Database, []string{name.Name})
	return tables[name.Name], err
}

// ReadTables is ReadTable for several tables of database, in the same number of queries. It returns the tables by name.
func ReadTables(ctx context.Context, s *transport.Session, database string, names []string) (map[string]ddl.Table, error) {
	// The server reads its system tables at different times, so concurrent DDL can make them disagree.
	for range 10 {
		tables, err := queryTables(ctx, s, database, names)
		if err != nil || !slices.ContainsFunc(names, func(name string) bool { return tables[name].Exists != (len(tables[name].Columns) > 0) }) {
			return tables, err
		}
	}
	return nil, errors.New("the server lists the table without its columns; grant SELECT on the table")
}

func queryTables(ctx context.Context, s *transport.Session, database string, names []string) (map[string]ddl.Table, error) {
	type listedColumn struct {
		ddl.Column
		position        int
		table, typeName string
	}
	var columns []listedColumn
	var engine string
	var loadsLazily bool
	tables := map[string]ddl.Table{}
	err := transport.QueryEach(ctx, s, newSystemQuery(`SELECT 'database', engine, engine_full, '', '', '', '', '', '', '' FROM system.databases WHERE name = %[1]s
UNION ALL SELECT 'table', name, toString(uuid), engine, engine_full, create_table_query, toString(dependencies_database), toString(dependencies_table),
toString(ifNull(total_rows, 0)), comment FROM system.tables WHERE database = %[1]s AND name %[2]s
UNION ALL SELECT toString(position), table, name, type, default_kind, default_expression, compression_codec, comment, '', ''
FROM system.columns WHERE database = %[1]s AND table %[2]s`, sqltext.QuoteLiteral(database), formatNameMatch(names)), func(r *transport.Row) {
		switch rowKind, name := r.Text(), r.Text(); rowKind {
		case "database":
			engine, loadsLazily = name, strings.Contains(r.Text(), "lazy_load_tables")
		case "table":
			tables[name] = parseTableRow(r)
		default:
			c := listedColumn{table: name}
			c.position, _ = strconv.Atoi(rowKind)
			c.Name, c.typeName, c.DefaultKind, c.Default, c.Codec, c.Comment = r.Text(), r.Text(), r.Text(), r.Text(), r.Text(), r.Text()
			columns = append(columns, c)
		}
	})
	if err != nil {
		return nil, fmt.Errorf("read the definition: %w", err)
	}
	slices.SortFunc(columns, func(a, b listedColumn) int { return cmp.Compare(a.position, b.position) })
	byTable := map[string]ddl.Columns{}
	for _, c := range columns {
		c.Type, err = chtype.Parse(c.typeName)
		if err != nil {
			return nil, fmt.Errorf("column %q: %w", c.Name, err)
		}
		byTable[c.table] = append(byTable[c.table], c.Column)
	}
	for _, name := range names {
		t := tables[name]
		t.Name, t.DatabaseEngine, t.Columns = sqltext.TableName{Database: database, Name: name}, engine, byTable[name]
		t.MayBeUnlisted = loadsLazily
		if t.Storage.IsReplicatedOrShared() {
			t.WindowDefaults, err = readWindowDefaults(ctx, s)
			if err != nil {
				return nil, err
			}
		}
		if s.Conn.Server().Supports(transport.ChecksDimensions) {
			t = t.WithDimensionsAllowed()
		}
		tables[name] = t.WithoutFences()
	}
	return tables, nil
}

// formatNameMatch returns the operator and right operand of a predicate that matches any of names.
func formatNameMatch(names []string) string {
	if len(names) == 1 {
		return "= " + sqltext.QuoteLiteral(names[0])
	}
	return "IN (" + sqltext.QuoteLiterals(names) + ")"
}

func parseTableRow(r *transport.Row) (t ddl.Table) {
	uuid, engine, storage := r.Text(), r.Text(), r.Text()
	t.Exists, t.UUID, t.Storage, t.DefinitionSQL = true, uuid, ddl.ParseStorage(cmp.Or(storage, engine)), trimCreatePrefix(r.Text())
	databases, views := parseStringArray(r.Text()), parseStringArray(r.Text())
	for i := range min(len(databases), len(views)) {
		t.Views = append(t.Views, sqltext.TableName{Database: databases[i], Name: views[i]})
	}
	t.RowCount, t.Comment = r.Int(), r.Text()
	if engine == unloadedEngine {
		t.Comment = parseComment(t.DefinitionSQL)
	}
	return t
}

// unloadedEngine is the engine that system.tables shows for a table that is not loaded yet. Its comment column is then empty.
const unloadedEngine = "TableProxy"

func parseComment(create string) string {
	if tokens, _ := sqltext.Tokenize(create); len(tokens) > 2 && tokens[len(tokens)-2].Is("COMMENT") {
		return tokens[len(tokens)-1].Text
	}
	return ""
}

func ReadExistingTable(ctx context.Context, s *transport.Session, name sqltext.TableName) (ddl.Table, error) {
	t, err := ReadTable(ctx, s, name)
	if err == nil && !t.Exists {
		err = fmt.Errorf("%w: %s does not exist or is not granted to this user", report.ErrUnknownTable, name.SQL())
	}
	return t, err
}

// trimCreatePrefix removes "CREATE TABLE database.name" from create, and the UUID that some profiles show after the name.
func trimCreatePrefix(create string) string {
	tokens, _ := sqltext.Tokenize(create)
	next := slices.IndexFunc(tokens, func(t sqltext.Token) bool { return t.Is(".") }) + 2
	if next+1 < len(tokens) && tokens[next].Is("UUID") {
		next += 2
	}
	if next < 2 || next >= len(tokens) {
		return create
	}
	return create[tokens[next].Start:]
}

func parseStringArray(array string) []string {
	var values []string
	tokens, _ := sqltext.Tokenize(array)
	for _, t := range tokens {
		if t.Kind == sqltext.String {
			values = append(values, t.Text)
		}
	}
	return values
}

// ReadUUID returns the UUID of the table name, or "" if the table does not exist.
func ReadUUID(ctx context.Context, s *transport.Session, name sqltext.TableName) (string, error) {
	uuid, _, err := transport.QueryFirst(ctx, s, newSystemQuery("SELECT toString(uuid) FROM system.tables WHERE database = %s AND name = %s",
		sqltext.QuoteLiteral(name.Database), sqltext.QuoteLiteral(name.Name)), (*transport.Row).Text)
	return uuid, err
}

// NormalizeStorage returns a storage clause as the server would print it, so that it can be compared with a table's.
func NormalizeStorage(ctx context.Context, s *transport.Session, columns ddl.Columns, storage ddl.Storage) (ddl.Storage, error) {
	create := ddl.CreateTable(sqltext.TableName{Database: "d", Name: "t"}, columns, storage)
	printed, err := transport.QueryOne(ctx, s, newSystemQuery("SELECT formatQuerySingleLine(%s)", sqltext.QuoteLiteral(create.SQL)), (*transport.Row).Text)
	if err != nil {
		return ddl.Storage{}, err
	}
	tokens, _ := sqltext.Tokenize(printed)
	depth := 0
	for i, t := range tokens {
		if depth += t.DepthChange(); depth == 0 && t.Is("ENGINE") && i+2 < len(tokens) {
			return ddl.ParseStorage(printed[tokens[i+2].Start:]), nil
		}
	}
	return storage, nil
}

type ResultColumn struct{ Name, Type string }

func DescribeQuery(ctx context.Context, s *transport.Session, describe transport.Request) ([]ResultColumn, error) {
	return transport.QueryAll(ctx, s, describe, func(r *transport.Row) ResultColumn { return ResultColumn{Name: r.Text(), Type: r.Text()} })
}

func readWindowDefaults(ctx context.Context, s *transport.Session) (ddl.WindowDefaults, error) {
	cache := &s.Conn.Server().ProbeCache
	if cached, ok := cache.Load(ddl.MinWindowDefaults); ok {
		return cached.(ddl.WindowDefaults), nil
	}
	defaults, err := transport.QueryOne(ctx, s, newSystemQuery("SELECT maxIf(value, name = '%s'), maxIf(value, name = '%s') FROM system.replicated_merge_tree_settings",
		ddl.ReplicatedDeduplicationSetting, ddl.TokenLifetimeSetting), func(r *transport.Row) ddl.WindowDefaults {
		return ddl.WindowDefaults{Parts: r.Text(), Seconds: r.Text()}
	})
	if transport.IsInvalidStatement(err) {
		defaults, err = ddl.MinWindowDefaults, nil
	}
	if err == nil {
		cache.Store(ddl.MinWindowDefaults, defaults)
	}
	return defaults, err
}

// Package materialize runs a user's SELECT, and checks its values on the server before they are cast.
package materialize

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/chtype"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/topology"
	"github.com/chsink/chsink/internal/transport"
)

// Query is a user's SELECT. Its unqualified table names refer to Database.
type Query struct {
	Session  *transport.Session
	Database string
	Text     string

	isSharded bool
}

// NewQuery rewrites text for the entry node of servers.
func NewQuery(servers *topology.Topology, text string) Query {
	return Query{Session: servers.Entry.Session, Database: servers.Database, Text: servers.RewriteForEntry(text), isSharded: servers.IsSharded()}
}

func (q Query) formatSubquery() string { return sqltext.FormatSubquery(q.Text) }

func (q Query) getStatementFlags() transport.StatementFlags {
	if slices.ContainsFunc(sqltext.TokenizeQuery(q.Text), func(t sqltext.Token) bool { return t.Is("ARRAY") || t.Is("arrayJoin") }) {
		return transport.UserQuery | transport.JoinsArrays
	}
	return transport.UserQuery
}

func (q Query) newRequest(sql string, flags transport.StatementFlags) transport.Request {
	return transport.Request{SQL: sql, Database: q.Database, Flags: q.getStatementFlags() | flags, Unobserved: true}
}

// DescribeColumns returns the result columns without running the query. It creates q.Database if that is missing.
func (q Query) DescribeColumns(ctx context.Context) (ddl.Columns, error) {
	if err := q.Session.Conn.Server().CheckProfile(q.getStatementFlags()); err != nil {
		return nil, err
	}
	if found, err := catalog.HasDatabase(ctx, q.Session, q.Database); err != nil {
		return nil, err
	} else if !found {
		if err := q.Session.Exec(ctx, ddl.CreateDatabase(q.Database)); err != nil {
			return nil, fmt.Errorf("create the database: %w", err)
		}
	}
	described, err := catalog.DescribeQuery(ctx, q.Session, q.newRequest("DESCRIBE TABLE "+q.formatSubquery(), 0))
	if transport.GetErrorCode(err) == transport.CodeSyntaxError {
		return nil, fmt.Errorf("%w: the query must be one SELECT, without FORMAT: %w", report.ErrInvalidTable, err)
	}
	if err != nil {
		return nil, fmt.Errorf("the query: %w", err)
	}
	var columns ddl.Columns
	var problems report.Problems
	for _, resultColumn := range described {
		name := resultColumn.Name
		columnType, err := chtype.Parse(resultColumn.Type)
		if err != nil {
			problems.Addf("the query's column %q: %v", name, err)
		} else if columnType.Contains(chtype.Nothing) {
			problems.Addf("the query's column %q is %s, which no table can store; set its type with CAST", name, columnType)
		} else if columnType.Kind == chtype.Nested {
			problems.Addf("the query's column %q is Nested, which a new table would flatten; cast it to Array(Tuple(…))", name)
		}
		if table, column, qualified := q.splitQualifiedName(name); qualified {
			problems.Addf("ClickHouse names one of the query's columns %q, including the table qualifier; write %s AS %s",
				name, name, sqltext.QuoteIdent(chooseUnusedAlias(column, table, described)))
		}
		columns = append(columns, ddl.Column{Name: name, Type: columnType})
	}
	return columns, problems.Err(report.ErrInvalidTable)
}

// splitQualifiedName reports whether the result column name is "table.column" for a table of the query, and not an alias.
func (q Query) splitQualifiedName(name string) (table, column string, isQualified bool) {
	table, column, _ = strings.Cut(name, ".")
	if column == "" || strings.ContainsAny(name, "()'") || strings.Trim(table, "-0123456789") == "" {
		return table, column, false
	}
	tokens := sqltext.TokenizeQuery(q.Text)
	hasIdentifier := func(text string) bool {
		return slices.ContainsFunc(tokens, func(t sqltext.Token) bool { return t.Kind != sqltext.String && t.Text == text })
	}
	return table, column, hasIdentifier(table) && !hasIdentifier(name)
}

func chooseUnusedAlias(column, table string, resultColumns []catalog.ResultColumn) string {
	if slices.ContainsFunc(resultColumns, func(other catalog.ResultColumn) bool { return other.Name == column }) {
		return table + "_" + column
	}
	return column
}

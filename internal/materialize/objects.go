package materialize

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/schema"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/topology"
	"github.com/chsink/chsink/internal/transport"
)

// A view or function is validated on every host before it is created on any. Both CREATE statements are idempotent.

// CreateView creates or replaces a view, with the settings that determine the query's semantics. It never replaces a table.
func CreateView(ctx context.Context, servers *topology.Topology, name, text string) (err error) {
	if err := schema.CheckName(name).Err(report.ErrInvalidTable); err != nil {
		return err
	}
	view := servers.Table(name)
	if servers.Replication.ReplicatesDDL() { // a lagging replica could miss an existing table with this name
		if servers, err = servers.SyncSchema(ctx, view); err != nil {
			return err
		}
	}
	hosts, err := servers.ListHosts()
	if err != nil {
		return err
	}
	query := NewQuery(servers, text)
	var firstColumns ddl.Columns
	err = hosts.ForEach(func(n topology.Node) error {
		columns, err := query.withNode(n).checkView(ctx, view)
		if firstColumns == nil {
			firstColumns = columns
		}
		if err == nil && !columns.Equal(firstColumns) {
			err = fmt.Errorf("%w: the query has other columns here than on %s; make the columns of its source tables equal on every node, "+
				"as EnsureSchema does", report.ErrSchemaMismatch, hosts[0])
		}
		return err
	})
	if err != nil {
		return err
	}
	return hosts.ExecOnAll(func(n topology.Node) error { return query.withNode(n).createView(ctx, view) })
}

func (q Query) withNode(n topology.Node) Query {
	q.Session = n.Session
	return q
}

func (q Query) checkView(ctx context.Context, view sqltext.TableName) (ddl.Columns, error) {
	columns, err := q.DescribeColumns(ctx)
	if err != nil {
		return nil, err
	}
	live, err := catalog.ReadTable(ctx, q.Session, view)
	if err == nil && live.Exists && live.Storage.Engine != "View" {
		err = fmt.Errorf("%w: a %s table has this name, which a view would destroy; choose another name, or drop the table first, which discards its rows",
			report.ErrSchemaMismatch, live.Storage.Engine)
	}
	return columns, err
}

func (q Query) createView(ctx context.Context, view sqltext.TableName) error {
	standardSettings := q.Session.Conn.Server().BuildStandardSQLSettings(q.isSharded)
	settings := sqltext.JoinFunc(slices.Sorted(maps.Keys(standardSettings)), func(name string) string { return name + " = " + sqltext.QuoteLiteral(standardSettings[name]) })
	request := q.newRequest("CREATE OR REPLACE VIEW "+view.SQL()+" AS SELECT * FROM "+q.formatSubquery()+" SETTINGS "+settings, transport.Create)
	request.Unobserved = false
	_, err := q.Session.Do(ctx, request)
	return err
}

// CreateFunction creates or replaces a SQL function whose body is one expression.
func CreateFunction(ctx context.Context, servers *topology.Topology, name string, parameters []string, body string) error {
	if strings.TrimSpace(body) == "" {
		return errors.New("body is empty; pass one expression")
	}
	lambda := "(" + sqltext.QuoteIdents(parameters) + ") -> " + NewQuery(servers, body).formatSubquery()
	create := ddl.Statement{SQL: "CREATE OR REPLACE FUNCTION " + sqltext.QuoteIdent(name) + " AS " + lambda, Kind: ddl.KindCreate}
	hosts, err := servers.ListFunctionHosts(ctx)
	if len(hosts) > 1 {
		err = hosts.ForEach(func(n topology.Node) error {
			_, err := n.Do(ctx, transport.NewQuery(transport.SystemQuery, "EXPLAIN AST "+create.SQL))
			return err
		})
	}
	if err != nil {
		return err
	}
	return hosts.ExecOnAll(func(n topology.Node) error { return n.Exec(ctx, create) })
}

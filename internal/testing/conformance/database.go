package main

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/transport"
)

// cleanupTimeout limits the statements that continue after Ctrl-C.
const cleanupTimeout = 5 * time.Minute

// database is the database that the checks use. It is dropped on the hosts where the command created it. On other hosts, only the
// command's tables are dropped.
type database struct {
	config
	hosts
	version, reportedEngine string
	members                 []catalog.ClusterMember // members of -cluster, or else of the database's cluster
	createdTables           sync.Map                // names of the tables that the checks and their sinks may have created
}

func (d *database) isCloud() bool { return d.all[0].Conn.Server().IsCloud }

func (d *database) replicatesDDL() bool { return d.isCloud() || d.reportedEngine == "Replicated" }

func (d *database) qualifyTable(name string) sqltext.TableName {
	return sqltext.TableName{Database: d.databaseName, Name: name}
}

// formatLocalTableName returns the table that stores the rows of the table name on a host.
func (d *database) formatLocalTableName(name string) sqltext.TableName {
	isOneShard := !slices.ContainsFunc(d.members, func(m catalog.ClusterMember) bool { return m.Shard > 1 })
	isOneReplicatedShard := isOneShard && (len(d.members) > 1 || d.replicatesDDL())
	if d.cluster != "" && !isOneReplicatedShard {
		name += "_local"
	}
	return d.qualifyTable(name)
}

func (d *database) open(ctx context.Context) error {
	if err := d.connect(ctx, d.config); err != nil {
		return err
	}
	missing, err := d.findHostsWithoutDatabase(ctx)
	if err == nil {
		err = d.createOnHosts(ctx, missing)
	}
	if err == nil {
		err = d.readServerInfo(ctx)
	}
	return err
}

// findHostsWithoutDatabase returns the hosts on which to create the database. It fails if the database has a table on any host.
func (d *database) findHostsWithoutDatabase(ctx context.Context) (missing []*host, _ error) {
	for _, h := range d.all {
		exists, err := catalog.HasDatabase(ctx, h.Session, d.databaseName)
		if err != nil {
			return nil, h.wrapError("check whether the database exists", err)
		}
		tables, err := d.listTables(ctx, h)
		switch {
		case err != nil:
			return nil, err
		case len(tables) > 0:
			return nil, fmt.Errorf("database %q has tables on %s, such as %q; set -database to an empty or new database", d.databaseName, h.Conn.Addr(), tables[0])
		case exists && d.engine != "":
			return nil, fmt.Errorf("database %q exists on %s, so -engine cannot apply; set -database to a new name", d.databaseName, h.Conn.Addr())
		case !exists:
			missing = append(missing, h)
		}
	}
	if d.isCloud() && len(missing) == len(d.all) { // one statement creates the database on all replicas
		return missing[:1], nil
	} else if d.isCloud() {
		return nil, nil
	}
	return missing, nil
}

func (d *database) listTables(ctx context.Context, h *host) ([]string, error) {
	names, err := h.queryStrings(ctx, "SELECT name FROM system.tables WHERE database = "+sqltext.QuoteLiteral(d.databaseName)+" ORDER BY name")
	return names, h.wrapError("list the tables", err)
}

// createOnHosts sends a statement to each host. That needs no distributed DDL, and shows on which hosts the command owns the database.
func (d *database) createOnHosts(ctx context.Context, targets []*host) error {
	sql := "CREATE DATABASE " + sqltext.QuoteIdent(d.databaseName)
	if strings.HasPrefix(d.engine, "Replicated") { // hosts are replicas of each other only if {uuid} is the same
		sql += " UUID " + sqltext.QuoteLiteral(uuid.NewString())
	}
	if d.engine != "" {
		sql += " ENGINE = " + d.engine
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout) // a cancelled CREATE could run after the DROP
	defer cancel()
	for _, h := range targets {
		_, err := h.Do(ctx, transport.Request{SQL: sql, Flags: transport.ReplicatedDDL, NoRetry: true})
		h.createdDatabase = err == nil || transport.MayHaveRun(err) && !transport.IsInvalidStatement(err)
		if err != nil {
			return h.wrapError("create the database", err)
		}
	}
	return nil
}

func (d *database) readServerInfo(ctx context.Context) error {
	first := d.all[0]
	info, err := transport.QueryOne(ctx, first.Session, transport.NewQuery(transport.SystemQuery,
		"SELECT version(), toString(any(engine)) FROM system.databases WHERE name = "+sqltext.QuoteLiteral(d.databaseName)),
		func(r *transport.Row) [2]string { return [2]string{r.Text(), r.Text()} })
	if err != nil {
		return first.wrapError("read the database's engine", err)
	}
	d.version, d.reportedEngine = info[0], info[1]
	cluster := d.cluster
	switch {
	case cluster != "":
	case d.isCloud():
		cluster = "default"
	case d.replicatesDDL():
		cluster = d.databaseName
	default:
		return nil
	}
	d.members, err = catalog.ListClusterMembers(ctx, first.Session)
	if transport.GetErrorCode(err) == transport.CodeAccessDenied { // the checks report the consequences of the missing grant
		return nil
	}
	d.members = slices.DeleteFunc(d.members, func(m catalog.ClusterMember) bool { return m.Cluster != cluster })
	return err
}

// registerTable records name for the cleanup, and returns name.
func (d *database) registerTable(name string) string {
	d.createdTables.Store(name, nil)
	d.createdTables.Store(d.formatLocalTableName(name).Name, nil)
	return name
}

var sinkTablePattern = regexp.MustCompile(`__chsink_\w+`)

// registerSinkTables records the internal tables that a sink creates. A stream's journal outlives the sink.
func (d *database) registerSinkTables(event chsink.DDLEvent) {
	for _, name := range sinkTablePattern.FindAllString(event.SQL, -1) {
		d.createdTables.Store(name, nil)
	}
}

func (d *database) close(ctx context.Context) (err error) {
	defer d.disconnect()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	for _, h := range d.all {
		if h.createdDatabase {
			err = errors.Join(err, dropObject(ctx, h, "DATABASE", sqltext.QuoteIdent(d.databaseName)))
		} else if d.version != "" && (!d.isCloud() || !d.all[0].createdDatabase) {
			err = errors.Join(err, d.dropTables(ctx, h))
		}
	}
	return err
}

func (d *database) dropTables(ctx context.Context, h *host) error {
	if err := d.syncDDL(ctx, h); err != nil { // DROP IF EXISTS skips a table that a lagging replica has not created yet
		return err
	}
	names, err := d.listTables(ctx, h)
	for _, name := range slices.Backward(names) { // a view's name sorts after the names of its tables
		if _, owned := d.createdTables.Load(name); owned {
			err = errors.Join(err, dropObject(ctx, h, "TABLE", d.qualifyTable(name).SQL()))
		}
	}
	return err
}

func dropObject(ctx context.Context, h *host, kind, name string) error {
	_, err := h.Do(ctx, transport.Request{SQL: "DROP " + kind + " IF EXISTS " + name + " SYNC", Flags: transport.Drop | transport.ReplicatedDDL})
	return h.wrapError("drop "+name, err)
}

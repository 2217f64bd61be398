package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/chsink/chsink"
)

// destination is the ClickHouse database. The sink writes the tables, and db reads their definitions.
type destination struct {
	*chsink.Sink
	db *sql.DB
}

func (j job) openDestination(ctx context.Context) (destination, error) {
	var opts []chsink.Option
	if j.clamp {
		opts = append(opts, chsink.WithOutOfRange(chsink.Clamp))
	}
	if j.cluster != "" {
		opts = append(opts, chsink.WithCluster(j.cluster))
	}
	sink, err := chsink.Open(ctx, j.destinationDSN, opts...)
	if err != nil {
		return destination{}, err
	}
	options, err := clickhouse.ParseDSN(j.destinationDSN)
	if err != nil { // err can contain the password
		return destination{}, errors.Join(errors.New("-to is not a valid clickhouse-go DSN"), sink.Close())
	}
	return destination{sink, clickhouse.OpenDB(options)}, nil
}

func (d destination) Close() error { return errors.Join(d.Sink.Close(), d.db.Close()) }

// storedColumns are the columns of a ClickHouse table, by name. The map is empty for a missing table.
type storedColumns map[string]storedColumn

type storedColumn struct{ baseType, comment string }

var typeWrapperPattern = regexp.MustCompile(`^(?:LowCardinality|Nullable)\((.*)\)$`)

func (d destination) readStoredColumns(ctx context.Context, table string) (_ storedColumns, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("read the columns of %s in ClickHouse: %w", quoteIdentifier(table), err)
		}
	}()
	rows, err := d.db.QueryContext(ctx, "SELECT name, type, comment FROM system.columns WHERE database = currentDatabase() AND table = ?", table)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	columns := storedColumns{}
	for rows.Next() {
		var name string
		var c storedColumn
		if err := rows.Scan(&name, &c.baseType, &c.comment); err != nil {
			return nil, err
		}
		for typeWrapperPattern.MatchString(c.baseType) {
			c.baseType = typeWrapperPattern.ReplaceAllString(c.baseType, "$1")
		}
		columns[name] = c
	}
	return columns, rows.Err()
}

func (s storedColumns) hasColumn(name string) bool { return s[name].baseType != "" }

func (s storedColumns) hasAllColumns(columns []column) bool {
	return !slices.ContainsFunc(columns, func(c column) bool { return !s.hasColumn(c.Name) })
}

// needsRebuild reports whether one of columns is stored with a type other than its mapped type. The sink would
// convert the values to the stored type, so the text '+49' would become the number 49.
func (s storedColumns) needsRebuild(columns []column) bool {
	return slices.ContainsFunc(columns, func(c column) bool { return s.hasColumn(c.Name) && s[c.Name].baseType != c.toClickHouseType() })
}

package main

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"io"
	"net"
	"net/url"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/chsink/chsink"
)

const (
	previewRowCount = 5
	maxCellRunes    = 40
)

// printTables prints each table's DDL and first rows, as the server writes them.
func printTables(ctx context.Context, w io.Writer, sink *chsink.Sink, dsn string, result chsink.Result) error {
	db, _, err := openDatabase(dsn)
	if err != nil {
		return err
	}
	defer func() { _ = db.Close() }()
	for _, table := range result.Tables {
		from, err := sink.From(ctx, table.Name)
		if err != nil {
			return err
		}
		name := strings.TrimSuffix(from, " FINAL")
		var ddl string
		if err := db.QueryRowContext(ctx, "SHOW CREATE TABLE "+name).Scan(&ddl); err != nil {
			return err
		}
		printLine(w, "%s\n", ddl)
		if err := printRows(ctx, w, db, name); err != nil {
			return err
		}
	}
	return nil
}

// openDatabase opens a connection pool for dsn without selecting its database, which may not exist yet. It also returns the database name.
func openDatabase(dsn string) (db *sql.DB, database string, err error) {
	options, err := parseDriverOptions(dsn)
	if err != nil {
		return nil, "", err
	}
	database, options.Auth.Database = cmp.Or(options.Auth.Database, "default"), ""
	return clickhouse.OpenDB(options), database, nil
}

// parseDriverOptions parses a dsn that the sink has accepted. Unlike the sink, the driver requires a port, and secure=true with https.
func parseDriverOptions(dsn string) (*clickhouse.Options, error) {
	server, query, _ := strings.Cut(strings.TrimSpace(dsn), "?")
	scheme, rest, _ := strings.Cut(server, "://")
	params, err := url.ParseQuery(query)
	if err != nil {
		return nil, err
	}
	if scheme = strings.ToLower(scheme); scheme == "https" && !params.Has("secure") {
		params.Set("secure", "true")
	}
	params.Del("compress") // the driver accepts fewer values than the sink, and the loader's own queries return little data
	params.Del("compress_level")
	options, err := clickhouse.ParseDSN(scheme + "://" + rest + "?" + params.Encode())
	if err != nil {
		return nil, err
	}
	ports := map[bool]string{false: "9000", true: "9440"}
	if options.Protocol == clickhouse.HTTP {
		ports = map[bool]string{false: "8123", true: "8443"}
	}
	for i, address := range options.Addr {
		if _, _, err := net.SplitHostPort(address); err != nil {
			options.Addr[i] = address + ":" + ports[options.TLS != nil]
		}
	}
	return options, nil
}

func printRows(ctx context.Context, w io.Writer, db *sql.DB, table string) error {
	// The setting final, unlike the keyword, is accepted for every engine.
	rows, err := db.QueryContext(ctx, fmt.Sprintf(
		"SELECT formatRowNoNewline('TSVWithNames', *) FROM (SELECT * FROM %s LIMIT %d) SETTINGS final = 1", table, previewRowCount))
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }()
	tabWriter := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for first := true; rows.Next(); first = false {
		var text string
		if err := rows.Scan(&text); err != nil {
			return err
		}
		names, values, _ := strings.Cut(text, "\n")
		if first {
			printLine(tabWriter, "%s", formatForTerminal(names))
		}
		printLine(tabWriter, "%s", formatForTerminal(values))
	}
	printLine(tabWriter, "")
	return cmp.Or(rows.Err(), tabWriter.Flush())
}

// formatForTerminal truncates the cells of a TabSeparated line, and replaces their control characters.
func formatForTerminal(line string) string {
	cells := strings.Split(line, "\t")
	for i, cell := range cells {
		runes := []rune(cell)
		if len(runes) > maxCellRunes {
			runes = append(runes[:maxCellRunes-1], '…')
		}
		for j, r := range runes {
			if unicode.IsControl(r) {
				runes[j] = unicode.ReplacementChar
			}
		}
		cells[i] = string(runes)
	}
	return strings.Join(cells, "\t")
}

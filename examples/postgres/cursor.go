package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/chsink/chsink"
)

// copyByCursor copies the rows of j.table that changed since the stored cursor, or all rows if the cursor cannot be used.
func (j job) copyByCursor(ctx context.Context, out io.Writer) error {
	if len(j.tableNames) > 1 {
		return errors.New("a cursor copies one -table; run the program once per table, or use -slot")
	}
	pg, err := connectPostgres(ctx, j.sourceDSN)
	if err != nil {
		return err
	}
	defer pg.Close(ctx) // ends the transaction of lockSource
	target, err := j.openDestination(ctx)
	if err != nil {
		return err
	}
	defer target.Close()

	d, cursorColumn, err := j.lockSource(ctx, pg)
	if err != nil {
		return err
	}
	since, canResume, err := j.readCursor(ctx, target, d)
	if err != nil {
		return err
	}
	limit, err := j.readCursorLimit(ctx, pg, cursorColumn, since)
	if err != nil {
		return err
	}
	// A run reads the current state of each row, so the last write wins. The cursor column cannot be the Version: a transaction
	// that began earlier can commit later, and store an earlier timestamp.
	table := declareTable(j.table, d.Columns)
	table.Mode, table.FullRefresh, table.BypassViews = chsink.Upsert{}, !canResume, j.bypassViews
	rows, err := startRun(ctx, target.Sink, table, d.Columns) // adds the columns that are new
	if err != nil {
		return err
	}
	query, args, description := buildCursorQuery(j.table, d.Columns), []any{}, "in full"
	if canResume {
		since = since.Add(-j.overlap)
		query += fmt.Sprintf(" WHERE %[1]s >= $1 OR %[1]s IS NULL OR %[1]s = '-infinity'", quoteIdentifier(j.cursorColumn))
		args, description = []any{since}, "since "+since.Format(time.RFC3339Nano)
	}
	rowCount, err := rows.writeQuery(ctx, pg, query, args...)
	if err != nil {
		return err
	}
	result, err := target.Commit(ctx)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "%s: copied %d rows %s\n", j.table, rowCount, description)
	printWarnings(out, result)
	return j.writeCursor(ctx, target, d, limit)
}

// lockSource starts a transaction whose locks block ALTER TABLE and other runs on j.table. It returns the table definition
// and the cursor column.
func (j job) lockSource(ctx context.Context, pg *pgx.Conn) (d tableDefinition, cursor column, err error) {
	if _, err := pg.Exec(ctx, "BEGIN ISOLATION LEVEL READ COMMITTED; LOCK TABLE "+quoteIdentifier(j.table)+" IN ACCESS SHARE MODE"); err != nil {
		return d, cursor, fmt.Errorf("lock %s: %w", quoteIdentifier(j.table), err)
	}
	if _, err := pg.Exec(ctx, "SELECT pg_advisory_xact_lock(hashtext('chsink'), $1::text::regclass::int)", quoteIdentifier(j.table)); err != nil {
		return d, cursor, fmt.Errorf("wait for another run that copies %s: %w", quoteIdentifier(j.table), err)
	}
	if d, err = readDefinition(ctx, pg, j.table, ""); err != nil {
		return d, cursor, err
	}
	d.ReplicaIdentity = "" // only WAL replication depends on the replica identity
	i := slices.IndexFunc(d.Columns, func(c column) bool {
		return c.Name == j.cursorColumn && (c.TypeOID == pgtype.TimestampOID || c.TypeOID == pgtype.TimestamptzOID)
	})
	if i < 0 {
		return d, cursor, fmt.Errorf("%s has no timestamp column %q; specify a timestamp column with -cursor", quoteIdentifier(j.table), j.cursorColumn)
	}
	return d, d.Columns[i], nil
}

func buildCursorQuery(table string, columns []column) string {
	var selected []string
	for _, c := range columns {
		value := quoteIdentifier(c.Name)
		if arrowTypes[c.TypeOID] == nil {
			value += "::text"
		}
		selected = append(selected, value)
	}
	return "SELECT " + strings.Join(selected, ", ") + " FROM " + quoteIdentifier(table)
}

// cursorTableName returns the name of the table that stores the cursor, and that only a committed run writes. A failed Upsert
// keeps some of its rows, so the maximum in the copy itself could be later than rows that are missing.
func (j job) cursorTableName() string { return j.table + "_cursor" }

// cursorSource is stored as JSON beside the cursor. It records the cursor column and the table definition that the cursor is valid for.
type cursorSource struct {
	CursorColumn string `json:"Cursor"`
	tableDefinition
}

// readCursor returns the time up to which the copy is complete. If everything must be copied, canResume is false and position is zero.
func (j job) readCursor(ctx context.Context, target destination, current tableDefinition) (position time.Time, canResume bool, err error) {
	stored, err := target.readStoredColumns(ctx, j.table)
	if err != nil || j.forceFullCopy || stored.needsRebuild(current.Columns) {
		return position, false, err
	}
	if cursorColumns, err := target.readStoredColumns(ctx, j.cursorTableName()); !cursorColumns.hasColumn("source") {
		return position, false, err
	}
	text, _, err := chsink.Cursor[string](ctx, target.Sink, j.cursorTableName(), "source")
	var earlier cursorSource
	if err != nil || json.Unmarshal([]byte(text), &earlier) != nil || earlier.CursorColumn != j.cursorColumn ||
		!current.isCompatibleWith(earlier.tableDefinition) || !stored.hasAllColumns(earlier.Columns) {
		return position, false, err
	}
	if _, found, err := chsink.Cursor[time.Time](ctx, target.Sink, j.table, j.cursorColumn); !found { // the copy is empty
		return position, false, err
	}
	return chsink.Cursor[time.Time](ctx, target.Sink, j.cursorTableName(), "reached")
}

// writeCursor moves the cursor to the copy's newest row that is not after limit.
func (j job) writeCursor(ctx context.Context, target destination, d tableDefinition, limit time.Time) error {
	from, err := target.From(ctx, j.table)
	if err != nil {
		return err
	}
	source, _ := json.Marshal(cursorSource{j.cursorColumn, d}) // strings and numbers cannot fail
	column := strings.NewReplacer(`\`, `\\`, "`", "\\`").Replace(j.cursorColumn)
	_, err = target.Materialize(ctx, chsink.Table{Name: j.cursorTableName(), Mode: chsink.Replace{}}, fmt.Sprintf(
		"SELECT newest AS reached, unhex('%x') AS source FROM (SELECT maxOrNull(`%s`) AS newest FROM %s WHERE toUnixTimestamp64Micro(`%[2]s`) <= %[4]d)",
		source, column, from, limit.UnixMicro()))
	return err
}

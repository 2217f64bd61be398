// Package history writes and reads the table of past runs. Format 1 has the columns in definitionSQL. A later format may
// only add columns with defaults, so that all releases can share one table.
package history

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/transport"
)

// The outcomes. The root package documents them.
const (
	Committed = "committed"
	Aborted   = "aborted"
	Failed    = "failed"
	Unknown   = "unknown"
)

const (
	columnList    = "format, run_id, database, table, mode, rows, bytes, started_at, finished_at, outcome, warnings, error"
	definitionSQL = `(format UInt8, run_id String, database String, table String, mode LowCardinality(String), rows Int64, bytes Int64,
started_at DateTime64(6, 'UTC'), finished_at DateTime64(6, 'UTC'), outcome LowCardinality(String),
warnings Array(Tuple(code String, column String, count Int64, message String)), error String)
ENGINE = `
)

// Storage is the history table's storage on one server. The engine removes the duplicate that a retry can write.
var Storage = ddl.Storage{Engine: ddl.ReplacingMergeTree, OrderBy: "(database, table, started_at, run_id)"}

type Record struct {
	RunID, Table, Mode    string
	RowCount, ByteCount   int64
	StartedAt, FinishedAt time.Time
	Outcome               string
	Warnings              []report.Warning
	Error                 string // a result of report.SummarizeError
}

// Log accesses the records of one database in a history table.
type Log struct {
	Session  *transport.Session
	Table    sqltext.TableName
	Database string
	Storage  ddl.Storage // used to create a missing table
}

// Add inserts records. It creates the database and the table only if the insert finds them missing.
func (l Log) Add(ctx context.Context, records []Record) error {
	insert := transport.Request{
		SQL:   "INSERT INTO " + l.Table.SQL() + " (" + columnList + ") SELECT untuple(arrayJoin([" + sqltext.JoinFunc(records, l.formatRow) + "]))",
		Flags: transport.SystemQuery | transport.InsertSelect,
	}
	create := ddl.CreateFromDefinition(l.Table, definitionSQL+l.Storage.String())
	_, err := l.Session.Do(ctx, insert)
	switch transport.GetErrorCode(err) {
	case transport.CodeUnknownDatabase:
		err = l.Session.Exec(ctx, ddl.CreateDatabase(l.Table.Database), create)
	case transport.CodeUnknownTable:
		err = l.Session.Exec(ctx, create)
	default:
		return err
	}
	if err == nil {
		_, err = l.Session.Do(ctx, insert)
	}
	return err
}

func (l Log) formatRow(r Record) string {
	formatTime := func(t time.Time) string {
		return fmt.Sprintf("fromUnixTimestamp64Micro(toInt64(%d), 'UTC')", t.UnixMicro())
	}
	warnings := sqltext.JoinFunc(r.Warnings, func(w report.Warning) string {
		return fmt.Sprintf("(%s, %d, %s)", sqltext.QuoteLiterals([]string{w.Code, w.Column}), w.Count, sqltext.QuoteLiteral(w.Summary()))
	})
	return fmt.Sprintf("(1, %s, %d, %d, %s, %s, %s, CAST([%s], 'Array(Tuple(String, String, Int64, String))'), %s)",
		sqltext.QuoteLiterals([]string{r.RunID, l.Database, r.Table, r.Mode}), r.RowCount, r.ByteCount, formatTime(r.StartedAt), formatTime(r.FinishedAt),
		sqltext.QuoteLiteral(r.Outcome), warnings, sqltext.QuoteLiteral(r.Error))
}

// ReadLatest reads the newest limit records of table, or of all tables if table is empty. A missing history table has no records.
func (l Log) ReadLatest(ctx context.Context, table string, limit int) ([]Record, error) {
	conditions := []string{"database = " + sqltext.QuoteLiteral(l.Database)}
	if table != "" {
		conditions = append(conditions, "table = "+sqltext.QuoteLiteral(table))
	}
	query := transport.NewQuery(transport.TableScan|transport.JSONText, fmt.Sprintf(`SELECT run_id, table, CAST(mode, 'String'), toString(rows), toString(bytes),
toString(toUnixTimestamp64Micro(started_at)), toString(toUnixTimestamp64Micro(finished_at)), CAST(outcome, 'String'), error, toJSONString(warnings)
FROM %s FINAL WHERE %s ORDER BY started_at DESC, table LIMIT %d`, l.Table.SQL(), strings.Join(conditions, " AND "), limit))
	var parseErr error
	records, err := transport.QueryAll(ctx, l.Session, query, func(r *transport.Row) Record {
		record := Record{
			RunID: r.Text(), Table: r.Text(), Mode: r.Text(), RowCount: r.Int(), ByteCount: r.Int(),
			StartedAt: time.UnixMicro(r.Int()), FinishedAt: time.UnixMicro(r.Int()), Outcome: r.Text(), Error: r.Text(),
		}
		if err := json.Unmarshal([]byte(r.Text()), &record.Warnings); err != nil {
			parseErr = fmt.Errorf("parse the warnings of run %s: %w", record.RunID, err)
		}
		return record
	})
	if code := transport.GetErrorCode(err); code == transport.CodeUnknownTable || code == transport.CodeUnknownDatabase {
		return nil, nil
	}
	return records, cmp.Or(err, parseErr)
}

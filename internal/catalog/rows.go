package catalog

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/chsink/chsink/internal/chtype"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/transport"
)

type Value struct {
	Text   string
	Time   time.Time
	IsTime bool
}

// FormatPortable returns the text of v, with a time in UTC: local time is ambiguous when daylight saving time ends.
func (v Value) FormatPortable() string {
	if v.IsTime {
		return v.Time.UTC().Format("2006-01-02 15:04:05.999999999")
	}
	return v.Text
}

// FormatValueExpression returns the SQL for a result of FormatPortable as a value of a column's type.
func FormatValueExpression(text string, columnType chtype.Type) string {
	base, value := columnType.Base(), sqltext.QuoteLiteral(text)
	if slices.Contains([]chtype.Kind{chtype.Date, chtype.Date32, chtype.DateTime, chtype.DateTime64}, base.Kind) {
		value = fmt.Sprintf("toDateTime64(%s, %d, 'UTC')", value, base.Scale)
	}
	return "CAST(" + value + ", " + sqltext.QuoteLiteral(base.String()) + ")"
}

// ReadMaxValue returns the maximum of column name, capped at each of upperBounds (results of FormatPortable), or nil if the column has no value.
func ReadMaxValue(ctx context.Context, s *transport.Session, live ddl.Table, name string, upperBounds ...string) (*Value, error) {
	column, ok := live.Columns.IndexByName()[name]
	if !ok {
		return nil, fmt.Errorf("%w: the table has no column %q", report.ErrSchemaMismatch, name)
	}
	// A time is read as an integer, because its text is ambiguous when daylight saving time ends.
	base, integer := column.Type.Base(), "0"
	isDate, isDateTime := base.Kind == chtype.Date || base.Kind == chtype.Date32, base.Kind == chtype.DateTime || base.Kind == chtype.DateTime64
	if isDate {
		integer = "toInt32(highest)"
	} else if isDateTime {
		integer = "reinterpretAsInt64(highest)"
	}
	maxSQL := fmt.Sprintf("CAST(assumeNotNull(max(t.%s)), %s)", sqltext.QuoteIdent(name), sqltext.QuoteLiteral(base.String()))
	for _, bound := range upperBounds {
		maxSQL = fmt.Sprintf("arraySort([%s, %s])[1]", maxSQL, FormatValueExpression(bound, base))
	}
	query := transport.NewQuery(transport.TableScan, fmt.Sprintf("SELECT toString(highest), toString(%s) FROM (SELECT %s AS highest FROM %s AS t HAVING count(t.%s) > 0)",
		integer, maxSQL, live.Name.SQL(), sqltext.QuoteIdent(name)))
	value := &Value{IsTime: isDate || isDateTime}
	ticks, found, err := transport.QueryFirst(ctx, s, query, func(r *transport.Row) int64 {
		value.Text = r.Text()
		return r.Int()
	})
	if !found {
		return nil, err
	}
	if isDate {
		value.Time = time.Unix(ticks*86400, 0).UTC()
	} else if isDateTime {
		zone, err := chtype.LoadZone(cmp.Or(base.Zone, s.Conn.Server().TimeZone))
		if err != nil {
			return nil, fmt.Errorf("load the time zone of column %q: %w", name, err)
		}
		ticksPerSecond := int64(math.Pow10(base.Scale))
		value.Time = time.Unix(ticks/ticksPerSecond, ticks%ticksPerSecond*(1e9/ticksPerSecond)).In(zone)
	}
	return value, nil
}

// CountRows counts the rows of a FROM expression.
func CountRows(ctx context.Context, s *transport.Session, flags transport.StatementFlags, from string) (int64, error) {
	return transport.QueryOne(ctx, s, transport.NewQuery(flags, "SELECT toString(count()) FROM "+from), (*transport.Row).Int)
}

// CountRowsBy counts the rows of a FROM expression for each value of _part or _partition_id.
func CountRowsBy(ctx context.Context, s *transport.Session, flags transport.StatementFlags, column, from string) (map[string]int64, error) {
	counts := map[string]int64{}
	err := transport.QueryEach(ctx, s, transport.NewQuery(flags, "SELECT CAST("+column+", 'String'), toString(count()) FROM "+from+" GROUP BY "+column),
		func(r *transport.Row) { name := r.Text(); counts[name] = r.Int() })
	return counts, err
}

func CountRowsWithUUID(ctx context.Context, s *transport.Session, t sqltext.TableName) (rows int64, uuid string, err error) {
	rows, err = transport.QueryOne(ctx, s, transport.NewQuery(transport.TableScan, fmt.Sprintf("SELECT toString(count()), ifNull((SELECT toString(uuid) FROM system.tables "+
		"WHERE database = %s AND name = %s), '') FROM %s", sqltext.QuoteLiteral(t.Database), sqltext.QuoteLiteral(t.Name), t.SQL())),
		func(r *transport.Row) int64 { rows, uuid = r.Int(), r.Text(); return rows })
	return rows, uuid, err
}

// ReadColumnRange returns the minimum of the integer column, and its maximum plus one.
func ReadColumnRange(ctx context.Context, s *transport.Session, t sqltext.TableName, column string) (from, to int64, err error) {
	query := fmt.Sprintf("SELECT toString(min(%[1]s)), toString(max(%[1]s) + 1) FROM %[2]s", sqltext.QuoteIdent(column), t.SQL())
	err = transport.QueryEach(ctx, s, transport.NewQuery(transport.TableScan, query), func(r *transport.Row) { from, to = r.Int(), r.Int() })
	return from, to, err
}

// TableSize is zero for a missing table.
type TableSize struct {
	RowCount int64
	RowBytes int64 // the mean, before compression
}

// ReadTableSize reads the size of t from system.tables, without a scan.
func ReadTableSize(ctx context.Context, s *transport.Session, t sqltext.TableName) (TableSize, error) {
	query := newSystemQuery("SELECT toString(ifNull(total_rows, 0)), toString(ifNull(total_bytes_uncompressed, 0)) FROM system.tables WHERE %s", formatTablePredicate(t))
	size, _, err := transport.QueryFirst(ctx, s, query, func(r *transport.Row) TableSize {
		rows, bytes := r.Int(), r.Int()
		return TableSize{RowCount: rows, RowBytes: bytes / max(rows, 1)}
	})
	return size, err
}

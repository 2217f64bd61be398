package conditions_test

import (
	"database/sql"
	"database/sql/driver"
	"encoding/hex"
	"fmt"
	"math"
	"math/big"
	"net"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"uuid"

	"github.com/apache/arrow-go/v18/arrow"
	googleuuid "github.com/google/uuid"
	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/trace"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

type cents int64

func (c *cents) Value() (driver.Value, error) { return fmt.Sprintf("%d.%02d", *c/100, *c%100), nil }

type status int8

func (s status) String() string { return []string{"new", "paid", "void"}[s] }

type grade int

func (g grade) MarshalText() ([]byte, error) { return []byte{byte('A' + g)}, nil }

type (
	accountID [16]byte
	createdAt time.Time
)

const (
	sampleIDText = "00112233-4455-6677-8899-aabbccddeeff"
	overflowText = "18446744073709551617" // 2^64 + 1
)

var (
	sampleID      = uuid.MustParse(sampleIDText)
	march2        = time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)
	march2InTokyo = time.Date(2026, 3, 2, 0, 0, 0, 0, time.FixedZone("", 9*3600))
)

// tableColumns has each column's definition and its values in rows 1 and 2.
var tableColumns = [][3]string{
	{"c UInt64", "1", "2"}, {"day Date", "'2026-03-02'", "'2026-03-03'"}, {"price Decimal(9, 2)", "1.23", "19.99"},
	{"at DateTime('Asia/Tokyo')", "'2026-03-02 09:00:00'", "'2026-03-02 09:00:01'"}, {"nanos Nullable(Int64)", "1000000000", "NULL"},
	{"u UUID", "'" + sampleIDText + "'", "generateUUIDv4()"}, {"s String", "'" + sampleIDText + "'", "'" + hex.EncodeToString(sampleID[:]) + "'"},
	{"raw FixedString(16)", "unhex('" + hex.EncodeToString(sampleID[:]) + "')", "'ab'"}, {"label LowCardinality(Nullable(String))", "'paid'", "'1'"},
	{"e Enum8('paid' = 2, 'B' = 1)", "'paid'", "'B'"}, {"ip4 IPv4", "'10.0.0.1'", "'10.0.0.2'"}, {"ip6 IPv6", "'::ffff:10.0.0.1'", "'2001:db8::1'"},
	{"flag Bool", "true", "false"}, {"ids Array(UUID)", "['" + sampleIDText + "']", "[]"}, {"m Map(UInt8, Date)", "map(1, '2026-03-02')", "map()"},
	{"j JSON", `'{"a": 1}'`, `'{"a": "` + overflowText + `"}'`}, {"f Float32", "0.1", "nan"}, {"clock Time", "'01:00:00'", "'-01:00:00'"},
}

func createTable(e *Env) {
	var parts [3][]string
	for _, column := range tableColumns {
		for i := range parts {
			parts[i] = append(parts[i], column[i])
		}
	}
	for _, table := range []string{"original", "t"} {
		e.Exec(fmt.Sprintf("CREATE TABLE %s (%s) ORDER BY c SETTINGS enable_time_time64_type = 1", table, strings.Join(parts[0], ", ")),
			fmt.Sprintf("INSERT INTO %s VALUES (%s), (%s)", table, strings.Join(parts[1], ", "), strings.Join(parts[2], ", ")))
	}
}

type deleteCase struct {
	expected string // the deleted rows, or a substring of the error
	where    string
	args     []any
}

func newCase(expected, where string, args ...any) deleteCase {
	return deleteCase{expected, where, args}
}

// checkDeletes divides cases among the protocols, since both send the same SQL.
func checkDeletes(t *testing.T, cases ...deleteCase) {
	RunOnBothProtocols(t, func(e *Env) {
		createTable(e)
		for i, c := range cases {
			if Protocols[i%len(Protocols)] != e.Protocol {
				continue
			}
			if _, err := e.Sink.Delete(e.Context(), "t", c.where, c.args...); err != nil {
				e.Errorf("%s with %v: %v", c.where, c.args, err)
			}
			deleted := strings.ReplaceAll(e.Exec("SELECT toString(c) FROM original WHERE c NOT IN (SELECT c FROM t) ORDER BY c"), "\n", " ")
			if deleted != c.expected {
				e.Errorf("%s with %v deleted rows %q, expected %q", c.where, c.args, deleted, c.expected)
			}
			if deleted != "" {
				e.Exec("INSERT INTO t SELECT * FROM original WHERE c NOT IN (SELECT c FROM t) SETTINGS insert_deduplicate = 0")
			}
		}
	})
}

func TestDeleteReadsArgumentsAsRecordsDoes(t *testing.T) {
	checkDeletes(t,
		newCase("1", "s = ? AND u = ? AND raw = ? AND s IN ? AND has(ids, ?) AND s LIKE ?", sampleID, &sampleID, sampleID, []uuid.UUID{sampleID}, sampleID, sampleID),
		newCase("1", "s = ? AND u = ? AND raw = ? AND s = ? AND u = ?", googleuuid.UUID(sampleID), googleuuid.UUID(sampleID), googleuuid.UUID(sampleID), accountID(sampleID), sql.Null[uuid.UUID]{V: sampleID, Valid: true}),
		newCase("2", "s = ?", trace.TraceID(sampleID)),
		newCase("1", "u = ? AND raw = ? AND u = ?", trace.TraceID(sampleID), trace.TraceID(sampleID), strings.ToUpper(sampleIDText)),
		newCase("2", "price = ? AND price IN ? AND price = ? AND raw = ?", cents(1999), []cents{1999}, 19.99, "ab"),
		newCase("1", "c = ? AND label = ? AND e = ? AND e IN ? AND e = ?", status(1), status(1), status(1), []status{1}, 2),
		newCase("2", "e = ? AND label = ? AND c = ? AND e < ?", grade(1), 1, grade(2), "paid"),
		newCase("1", "nanos = ? AND clock = ? AND flag = ? AND flag = ? AND c = ?", time.Second, time.Hour, "yes", 1, true),
		newCase("1", "ip4 = ? AND ip6 = ? AND ip4 IN ? AND ip4 < ?", net.ParseIP("10.0.0.1"), netip.MustParseAddr("10.0.0.1"), []string{"::ffff:10.0.0.1"}, "10.0.0.2"),
		newCase("1", "at = ? AND at = ? AND day = ? AND at = ? AND day >= ?", "2026-03-02 09:00:00", createdAt(march2), struct{ time.Time }{march2}, uint32(march2.Unix()), march2InTokyo),
		newCase("1", "f = ? AND f = ? AND f != ? AND f != ?", float32(0.1), "0.1", 0.1, math.NaN()),
		newCase("1", "ids = ? AND m[?] = ? AND hasAny(ids, ?) AND ids IN ?", []uuid.UUID{sampleID}, "1", march2, []any{sampleID, nil}, [][]uuid.UUID{{sampleID}}),
		newCase("2", "j.a = ?", overflowText),
		newCase("1", "j.a IN ? AND j.a.:Int64 = ?", []string{"1"}, "1"),
	)
}

func TestDeleteComparesExactly(t *testing.T) {
	manyIDs := make([]uuid.UUID, 20_000)
	manyIDs[12_345] = sampleID
	checkDeletes(t,
		newCase("", "c = ?", overflowText),
		newCase("", "price = ?", "1.239"),
		newCase("", "c IN ? OR price IN (?, ?) OR at IN ? OR (c, s) IN ?", []string{overflowText}, 1.239, decimal.New(1231, -3), []time.Time{march2.Add(1)}, [][]any{}),
		newCase("1", "price < ? AND at < ? AND at NOT IN ? AND day < ?", "1.231", march2.Add(1), []time.Time{march2.Add(1)}, march2.Add(time.Hour)),
		newCase("1", "NOT nanos = ?", 0.5),
		newCase("1 2", "nanos IS DISTINCT FROM ? AND NOT nanos <=> ?", 0.5, overflowText),
		newCase("2", "nanos <=> ? AND c NOT IN ?", nil, []any{1, nil}),
		newCase("1", "(c, day) IN ? AND (c, u) = (?, ?) AND (c, e) IN (?, ?) AND c IN ([?, ?])", [][]any{{"1", march2}, {2, march2.Add(1)}}, 1, sampleID, 1, "paid", 1, -1),
		newCase("1", "u IN ?", manyIDs),
		newCase("1", "c = 1 AND f * 0 IN ? AND f * -0. IN (?, ?)", []float64{math.Copysign(0, -1)}, 0, 1),
	)
}

func TestDeleteFindsOperandsInAnyScope(t *testing.T) {
	checkDeletes(t,
		newCase("", "t.c + 0 = ? OR equals(?, c) OR c = (SELECT ?) OR c IN (SELECT arrayJoin(?)) OR ? IN (c, 7) OR notIn(c, [1, 2, ?])", overflowText, overflowText, overflowText, []string{overflowText}, overflowText, overflowText),
		newCase("", "c IN (SELECT o.c FROM original AS o JOIN numbers(5) AS n ON n.number = o.c AND o.price != ? WHERE n.number = ? GROUP BY o.c HAVING max(price) = ?)", "1.239", overflowText, "1.239"),
		newCase("1", "c = (SELECT min(c) FROM original WHERE s = ?) AND has((SELECT ids FROM original WHERE c = ?), u) AND arrayExists(c -> c = ?, ids)", sampleID, "1", sampleID),
		newCase("1", "c IN (WITH x AS (SELECT c, toString(u) AS price FROM original) SELECT c FROM x WHERE price = ? AND price LIKE ? LIMIT ?)", sampleID, "%", 5),
		newCase("1", "(c * 2 AS twice) > 0 AND twice = ? AND ? IN (SELECT s FROM original) AND _partition_id = ?", "2", sampleID, "all"),
		newCase("1", "CASE e WHEN ? THEN ? WHEN ? THEN 0 END = ? AND nullIf(s, ?) IS NULL AND has(?, day)", status(1), 5, "B", "5", sampleID, []time.Time{march2}),
		newCase("1", "day = toDate(?) AND at = toDateTime(?) AND f = toFloat32(?) AND c = ?::UInt8 AND price = CAST(? AS Decimal(9, 2))", march2.Add(time.Hour), march2.Unix(), 0.1, "1", "1.23"),
		newCase("1", "label = lower(?) AND c = ? + 1 AND at < ? + INTERVAL ? SECOND AND label IN splitByChar(',', ?) AND position(? IN label) = ?", "PAID", 0, march2, 1, "a,paid", "ai", 2),
		newCase("1", "(? = '' OR c = ?) AND ? = ? AND ? BETWEEN ? AND c AND arrayExists(t -> t = at, ?)", "x", 1, 2, "2", 1, 0, []time.Time{march2}),
	)
}

func TestDeleteInvalidArgumentsFailWithoutRetry(t *testing.T) {
	const converted = "could change its value"
	cases := []deleteCase{
		newCase("compared with day of type Date, argument 1: \"2026-02-30\" is not a day", "day = ?", "2026-02-30"),
		newCase("compared with c of type UInt64, argument 2: the text is empty", "c > ? AND c = ?", 0, ""),
		newCase("the text is empty", "nanos IN ?", []string{"1", ""}),
		newCase("leading zeros", "c = ?", "001"),
		newCase("an exponent", "c = ?", "1e0"),
		newCase("not a number", "c != ?", "1x"),
		newCase("argument 1", "c < ?", math.NaN()),
		newCase("not in the column's enum", "e != ?", status(2)),
		newCase("not in the column's enum", "e = ?", 258),
		newCase("not a UUID", "u = ?", sampleIDText[:35]+"g"),
		newCase("not an IP address", "ip4 = ?", "10.0.0.256"),
		newCase("more than the 16 bytes", "raw = ?", sampleIDText),
		newCase("has no time unit", "at < ?", march2.UnixMilli()),
		newCase("time.Time converts only", "s = ?", march2),
		newCase("decimal converts only", "label = ?", decimal.New(1, 0)),
		newCase("big.Int converts only", "e = ?", big.NewInt(1)),
		newCase(`pass the text "2026-03-02"`, "day = ?", march2InTokyo),
		newCase("midnight in its own zone", "day <= ?", march2InTokyo),
		newCase("does not sort", "label < ?", 2),
		newCase("[]int for a list", "c IN ?", []uint8{'1'}),
		newCase("write IN ?", "c = ?", []int{1}),
		newCase("typed subcolumn", "j.a > ?", "0"),
		newCase("represents exactly", "(c, price) > (?, ?)", 1, "1.229"),
		newCase("represents exactly", "has(?, c)", []string{overflowText}),
		newCase("represents exactly", "mapContains(m, ?)", 257),
		newCase("represents exactly", "c = toUInt64(?)", overflowText),
		newCase("represents exactly", "c = ?::UInt8", 257),
		newCase("represents exactly", "price = toDecimal32(?, 2)", "1.239"),
		newCase("is not a day", "day = toDateOrNull(?)", "2026-02-30"),
		newCase(converted, "c = lower(?)", overflowText),
		newCase(converted, "c = (? AS x)", overflowText),
		newCase(converted, "c IN (WITH ? AS x SELECT number FROM numbers(3) WHERE number = x)", overflowText),
		newCase(converted, "c IN splitByChar(',', ?)", overflowText),
		newCase(converted, "at IN (SELECT ? UNION ALL SELECT ?)", march2.Add(1), march2.Add(2)),
		newCase(converted, "day IN (concat(?, '-30'))", "2026-02"),
		newCase(converted, "nullIf(c, lower(?)) IS NULL", overflowText),
		newCase("find the type of nope", "nope = ?", 1),
	}
	RunOnBothProtocols(t, func(e *Env) {
		createTable(e)
		var eventCount atomic.Int64
		sink := e.OpenSink(e.DSN, chsink.WithHooks(chsink.Hooks{
			Retry: func(chsink.RetryEvent) { eventCount.Add(1) }, DDL: func(chsink.DDLEvent) { eventCount.Add(1) },
		}))
		for _, c := range cases {
			_, err := sink.Delete(e.Context(), "t", c.where, c.args...)
			if err == nil || !strings.Contains(err.Error(), c.expected) || !strings.HasPrefix(err.Error(), `table "t"`) || !chsink.SafeToRetry(err) {
				e.Errorf("%s with %v: expected %q, got %v", c.where, c.args, c.expected, err)
			}
		}
		require.Zero(e, eventCount.Load(), "retries and DDL statements")
		e.ExpectRows("SELECT count() FROM t", "2")
	})
}

// dayNumber counts the days since 2026-03-01.
type dayNumber int

func (d dayNumber) Value() (driver.Value, error) { return march2.AddDate(0, 0, int(d)-1), nil }

func TestWindowReadsBoundsAsRecordsDoes(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		e.Exec("CREATE TABLE t (day Date) ORDER BY day", "INSERT INTO t VALUES ('2026-03-02'), ('2026-03-03')")
		e.RequireDeclareError(chsink.Table{Name: "prices", Schema: NewSchema(RequiredField("c", Int64)), Mode: chsink.Window{Column: "c", Start: new(cents(1)), End: new(cents(2))}},
			chsink.ErrInvalidTable, "Value returns a string")
		seconds := chsink.Table{Name: "durations", Schema: NewSchema(RequiredField("d", arrow.FixedWidthTypes.Duration_s)), Mode: chsink.Window{Column: "d", Start: 0, End: time.Minute}}
		require.ErrorContains(e, e.Sink.EnsureSchema(e.Context(), seconds), "pass the bounds as integers in s")

		e.Load(chsink.Table{Name: "t", Schema: NewSchema(RequiredField("day", Date)), Mode: chsink.Window{Column: "day", Start: dayNumber(1), End: dayNumber(2)}})
		e.ExpectRows("SELECT toString(day) FROM t", "2026-03-03")
	})
}

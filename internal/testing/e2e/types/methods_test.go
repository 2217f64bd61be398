package types_test

import (
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"log/slog"
	"math"
	"net"
	"strings"
	"testing"
	"time"
	"uuid"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/trace"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/records"
)

type (
	cents        int64
	cardNumber   string
	pointerCard  string // Value has a pointer receiver
	score        int64  // a negative value is NULL
	smallID      uint8
	halfCount    int32
	foreignUUID  [16]byte
	document     map[string]any
	csvList      []string
	unixTime     int64
	priority     uint8 // its numbers differ from the numbers of the enum columns
	textPriority uint8
	flagByte     uint8
	redacted     string
	plainName    string
	optionalInt  struct { // the samples do not reveal its result type
		value int64
		isSet bool
	}
)

func (c cents) Value() (driver.Value, error) { return fmt.Sprintf("%d.%02d", c/100, c%100), nil }
func (c cardNumber) Value() (driver.Value, error) {
	return "****" + string(c[len(c)-4:]), nil // panics on the samples
}
func (c *pointerCard) Value() (driver.Value, error) { return cardNumber(*c).Value() }
func (s score) Value() (driver.Value, error)        { return optionalInt{int64(s), s >= 0}.Value() }
func (id smallID) Value() (driver.Value, error)     { return int64(id), nil }
func (h halfCount) Value() (driver.Value, error)    { return float64(h) / 2, nil }
func (u foreignUUID) Value() (driver.Value, error)  { return uuid.UUID(u).String(), nil }
func (d document) Value() (driver.Value, error)     { return json.Marshal(map[string]any(d)) }
func (l csvList) Value() (driver.Value, error)      { return strings.Join(l, ","), nil }
func (u unixTime) Value() (driver.Value, error)     { return time.Unix(int64(u), 0), nil }
func (f flagByte) Value() (driver.Value, error)     { return fmt.Sprint("flag", uint8(f)), nil }
func (o optionalInt) Value() (driver.Value, error) {
	if !o.isSet {
		return nil, nil
	}
	return o.value, nil
}
func (p priority) String() string                   { return [...]string{"low", "high"}[p] }
func (p textPriority) MarshalText() ([]byte, error) { return []byte(priority(p).String()), nil }
func (redacted) String() string                     { return "***" }
func (n plainName) String() string                  { return string(n) }

type (
	untaggedRow[T any] struct{ V T }
	labelRow[T any]    struct {
		V T `chsink:"label"`
	}
	rawRow[T any] struct {
		V T `chsink:"raw"`
	}
	valueRow[T any] struct {
		V T `chsink:"value"`
	}
)

// structCase is one row for the column V.
type structCase struct {
	row  any // a pointer to the row struct
	load func(e *Env, table chsink.Table) error
}

func newCase[Row any](row Row) structCase {
	return structCase{&row, func(e *Env, table chsink.Table) error {
		if _, err := records.Batch([]Row{row}); err != nil {
			return err
		}
		return loadStructs(e, table, nil, row)
	}}
}

func newUntaggedCase[T any](value T) structCase { return newCase(untaggedRow[T]{value}) }

func appendWithDriver(e *Env, conn clickhouse.Conn, table string, row any) error {
	batch, err := conn.PrepareBatch(e.Context(), "INSERT INTO "+table)
	require.NoError(e, err)
	defer batch.Close()
	if err := batch.AppendStruct(row); err != nil {
		return err
	}
	return batch.Send()
}

const priorityEnum = "Enum8('high' = 0, 'low' = 1)"

func TestStructMethodsAgainstAppendStruct(t *testing.T) {
	SkipWithout(t, DriverClient)
	const (
		same        = "the same"
		driverError = "an error"
		labelHint   = "!! `chsink:\"label\"` to store the"
		valueHint   = "!! `chsink:\"value\"` to store the"
		card        = "4111111111111234"
		traceText   = "00112233445566778899aabbccddeeff"
	)
	traceID := trace.TraceID(sampleUUID)
	cases := []struct {
		structCase
		column string
		// expected is the stored text, or "!! " and a substring of the error. driver is the text that AppendStruct stores.
		expected, driver string
	}{
		{newUntaggedCase(cents(1999)), "Decimal(9, 2)", "19.99", same},
		{newUntaggedCase(cents(1999)), "String", "19.99", same},
		{newUntaggedCase(cents(1999)), "Float64", "19.99", driverError},
		{newUntaggedCase(cents(1999)), "Decimal(9, 1)", "!! too precise", "19.9"},
		{newUntaggedCase(cents(2000)), "Int64", valueHint, driverError},
		{newCase(valueRow[cents]{2000}), "Int64", "20", driverError},
		{newCase(rawRow[cents]{1999}), "Int64", "1999", driverError},
		{newUntaggedCase(cardNumber(card)), "LowCardinality(String)", "****1234", same},
		{newUntaggedCase(pointerCard(card)), "String", "****1234", driverError},
		{newUntaggedCase(new(pointerCard(card))), "Nullable(String)", "****1234", same},
		{newUntaggedCase((*pointerCard)(nil)), "Nullable(String)", "NULL", ""},
		{newUntaggedCase([]cardNumber{card}), "Array(String)", "['****1234']", same},
		{newUntaggedCase(struct{ C cardNumber }{card}), "Tuple(C String)", "('****1234')", same},
		{newUntaggedCase(map[cardNumber]cents{card: 5}), "Map(String, Decimal(9, 2))", "{'****1234':0.05}", driverError},
		{newUntaggedCase(map[string]cents{"k": 5}), "Map(String, Int64)", valueHint, driverError},
		{newUntaggedCase(sql.Null[cardNumber]{V: card, Valid: true}), "Nullable(String)", "****1234", same},
		{newUntaggedCase(score(-1)), "Nullable(Int64)", "NULL", same},
		{newUntaggedCase(score(300)), "Int8", "!! out of range", "44"},
		{newUntaggedCase(smallID(200)), "UInt8", "200", same},
		{newUntaggedCase(halfCount(3)), "Float64", "1.5", same},
		{newUntaggedCase(halfCount(3)), "Int32", valueHint, "1"},
		{newUntaggedCase(optionalInt{7, true}), "Nullable(Int64)", "7", same},
		{newUntaggedCase(unixTime(86400)), "DateTime('UTC')", "1970-01-02 00:00:00", same},
		{newUntaggedCase(document{"a": 1}), "String", `{"a":1}`, same},
		{newUntaggedCase(csvList{"a", "b"}), "String", "a,b", same},
		{newUntaggedCase(csvList{"a", "b"}), "Array(String)", valueHint, driverError},
		{newUntaggedCase([]flagByte{1}), "Array(String)", "['flag1']", same},
		{newUntaggedCase([]flagByte{'a'}), "String", valueHint, driverError},
		{newCase(rawRow[[]flagByte]{[]flagByte{'a'}}), "String", "a", driverError},
		{newUntaggedCase(foreignUUID(sampleUUID)), "UUID", sampleUUIDText, same},
		{newUntaggedCase(uuid.UUID(sampleUUID)), "UUID", sampleUUIDText, same},
		{newUntaggedCase(uuid.UUID(sampleUUID)), "String", sampleUUIDText, same},

		{newUntaggedCase(priority(1)), "UInt8", "1", same},
		{newUntaggedCase(priority(1)), "String", labelHint, "high"},
		{newUntaggedCase(priority(1)), priorityEnum, labelHint, "high"},
		{newCase(labelRow[priority]{1}), priorityEnum, "high", same},
		{newCase(rawRow[priority]{1}), priorityEnum, "low", "high"},
		{newCase(labelRow[[]priority]{[]priority{1, 0}}), "Array(" + priorityEnum + ")", "['high','low']", same},
		{newUntaggedCase([]struct{ P *priority }{}), "Array(Tuple(P Nullable(String)))", labelHint, "[]"},
		{newUntaggedCase(map[time.Month]int8{}), "Map(String, Int8)", labelHint, driverError},
		{newUntaggedCase(textPriority(1)), "LowCardinality(String)", labelHint, driverError},
		{newCase(labelRow[textPriority]{1}), "String", "high", driverError},
		{newUntaggedCase(slog.Level(math.MaxInt16)), "Int8", "!! out of range", "-1"},
		{newUntaggedCase(time.Second), "Int64", "1000000000", same},
		{newUntaggedCase(time.Second), "String", labelHint, "1s"},
		{newUntaggedCase(traceID), "String", labelHint, traceText},
		{newCase(labelRow[trace.TraceID]{traceID}), "String", traceText, same},
		{newUntaggedCase(traceID), "UUID", sampleUUIDText, same},
		{newUntaggedCase(trace.SpanID([]byte("abcdefgh"))), "FixedString(8)", "abcdefgh", same},
		{newUntaggedCase(trace.SpanID([]byte("abcdefgh"))), "String", labelHint, "6162636465666768"},
		{newUntaggedCase(plainName("a")), "String", "a", same},
		{newUntaggedCase(redacted("secret")), "String", labelHint, "***"},
		{newUntaggedCase(net.HardwareAddr{1, 2}), "String", labelHint, "01:02"},
	}
	RunOnBothProtocols(t, func(e *Env) {
		options, err := clickhouse.ParseDSN(e.DSN)
		require.NoError(e, err)
		conn, err := clickhouse.Open(options)
		require.NoError(e, err)
		defer conn.Close()
		for i, c := range cases {
			table, name := fmt.Sprint("t", i), fmt.Sprintf("%T into %s", c.row, c.column)
			takeStored := func() string {
				defer e.Exec("TRUNCATE " + table)
				return e.Exec("SELECT ifNull(toString(V), 'NULL') FROM " + table + " FORMAT TSVRaw")
			}
			e.Exec("CREATE TABLE " + table + " (V " + c.column + ") ORDER BY ()")
			err := c.load(e, chsink.Table{Name: table})
			if phrase, isError := strings.CutPrefix(c.expected, "!! "); isError {
				assert.ErrorContains(e, err, phrase, name)
			} else if assert.NoError(e, err, name) {
				assert.Equal(e, c.expected, takeStored(), name)
			}
			if c.driver == "" { // the driver panics
				continue
			}
			stored := driverError
			if appendWithDriver(e, conn, table, c.row) == nil {
				if stored = takeStored(); stored == c.expected {
					stored = same
				}
			}
			assert.Equal(e, c.driver, stored, "AppendStruct of %s", name)
		}
	})
}

func TestStructMethodsNewColumns(t *testing.T) {
	type row struct {
		ID       smallID
		Price    cents
		Card     *pointerCard
		Score    score
		Optional optionalInt
		UUID     foreignUUID
		Standard uuid.UUID
		Decimal  struct{ decimal.Decimal } `chsink:"precision=9,scale=2"`
		At       unixTime                  `chsink:"unit=s"`
		Priority priority
		Label    priority `chsink:"label"`
		Trace    trace.TraceID
		Nested   *struct{ Price cents }
	}
	first := row{ID: 1, Price: 1999, Score: 5, Priority: 1, Label: 1, Decimal: struct{ decimal.Decimal }{decimal.New(15, -1)}}
	RunOnBothProtocols(t, func(e *Env) {
		table := chsink.Table{Name: "t", PrimaryKey: []string{"ID"}, Mode: chsink.Merge{}}
		require.NoError(e, loadStructs(e, table, nil, first))
		e.ExpectColumns("t", "ID|UInt8", "Price|String", "Card|Nullable(String)", "Score|Int64", "Optional|Nullable(String)", "UUID|UUID", "Standard|UUID",
			"Decimal|Decimal(9, 2)", "At|DateTime64(0, 'UTC')", "Priority|UInt8", "Label|String", "Trace|UUID", "Nested|Tuple(Price Nullable(String))")

		require.NoError(e, loadStructs(e, table, nil, row{ID: 2, Score: -1}))
		e.ExpectRows("SELECT toString((Price, Score, Decimal, Priority, Label)) FROM t ORDER BY ID", "('19.99',5,1.5,1,'high')", "('0.00',NULL,0,0,'low')")
	})
}

func TestStructValueNeverWidensRawColumn(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		e.Exec("CREATE TABLE price (V Int64) ORDER BY ()", "CREATE TABLE half (V Array(Int32)) ORDER BY ()", "CREATE TABLE exact (V Decimal(9, 2)) ORDER BY ()")
		for _, policy := range []chsink.SchemaPolicy{chsink.AddColumns, chsink.SyncColumns, chsink.FailOnChange, chsink.IgnoreChanges, chsink.WidenColumns} {
			for table, c := range map[string]structCase{"price": newUntaggedCase(cents(2000)), "half": newUntaggedCase([]halfCount{4})} {
				err := c.load(e, chsink.Table{Name: table, OnSchemaChange: policy})
				require.ErrorIs(e, err, chsink.ErrSchemaMismatch)
				require.Regexp(e, `column "V".*chsink:"raw".*chsink:"value"`, err.Error())
			}
		}
		require.NoError(e, newUntaggedCase(cents(1999)).load(e, chsink.Table{Name: "exact", OnSchemaChange: chsink.WidenColumns}))
		e.ExpectColumns("price", "V|Int64")
		e.ExpectColumns("half", "V|Array(Int32)")
		e.ExpectColumns("exact", "V|Decimal(9, 2)")

		explicit := chsink.Table{Name: "price", Mode: chsink.Replace{}, Columns: map[string]chsink.Column{"V": {Type: "Int64"}}}
		require.ErrorContains(e, newUntaggedCase(cents(2000)).load(e, explicit), `chsink:"raw"`)
	})
}

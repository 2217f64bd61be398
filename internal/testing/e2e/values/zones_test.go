package values_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/chtest"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

const fixedZone = "Fixed/UTC+05:30:00"

// loadInstant loads one timestamp as the field at. It uses a builder, because Arrow's JSON reader does not support every zone.
func loadInstant(e *Env, table chsink.Table, zone string, seconds int) {
	e.Helper()
	table = withFields(table, RequiredField("at", newTimestampType(arrow.Second, zone)))
	builder := array.NewRecordBuilder(e.Allocator, table.Schema)
	defer builder.Release()
	builder.Field(0).(*array.TimestampBuilder).Append(arrow.Timestamp(seconds))
	batch := builder.NewRecordBatch()
	defer batch.Release()
	e.Declare(table)
	require.NoError(e, e.Sink.Write(e.Context(), table.Name, batch), zone)
	e.Commit()
}

func TestWriteArrowTimeZones(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		for zone, offsetMinutes := range map[string]int{
			"00:00": 0, "utc": 0, "GMT+08:00": 480, "UTC+8": 480, "+0530": 330, "-03": -180, "Etc/GMT-8": 480, fixedZone: 330, "Asia/Tokyo": 540,
		} {
			e.Exec("DROP TABLE IF EXISTS made", "CREATE OR REPLACE TABLE days (at Date) ENGINE = MergeTree ORDER BY at")
			midnight := 86400 - 60*offsetMinutes
			loadInstant(e, chsink.Table{Name: "made"}, zone, midnight)
			loadInstant(e, chsink.Table{Name: "days"}, zone, midnight)
			e.ExpectRows("SELECT toUnixTimestamp(made.at), days.at FROM made, days", fmt.Sprint(midnight, "|1970-01-02"))
		}
	})
}

func TestWindowAndCursorFixedZone(t *testing.T) {
	SkipWithout(t, PrivateServer)
	t.Parallel()
	server, err := chtest.NewServer(t.Context(), chtest.Config{TimeZone: fixedZone})
	require.NoError(t, err)
	t.Cleanup(func() { _ = server.Close() })
	for _, protocol := range Protocols {
		e := NewEnv(t, server.Database("default"), protocol)
		e.ExpectRows("SELECT timezone()", fixedZone)
		for _, column := range []string{"DateTime", "DateTime('" + fixedZone + "')"} {
			e.Exec("CREATE OR REPLACE TABLE t (at "+column+") ENGINE = MergeTree ORDER BY at", "INSERT INTO t VALUES ('2026-08-31 23:59:59'), ('2026-09-01 00:00:00')")
			day := time.Date(2026, 9, 1, 0, 0, 0, 0, time.UTC)
			e.Load(chsink.Table{Name: "t", Schema: NewSchema(RequiredField("at", newTimestampType(arrow.Second, ""))), Mode: chsink.Window{Column: "at", Start: day, End: day.AddDate(0, 0, 1)}},
				`[{"at":"2026-09-01 23:00:00"}]`)
			e.ExpectRows("SELECT at FROM t ORDER BY at", "2026-08-31 23:59:59", "2026-09-01 23:00:00")
			last, _, err := chsink.Cursor[time.Time](e.Context(), e.Sink, "t", "at")
			require.NoError(t, err)
			assert.Equal(t, "2026-09-01T23:00:00+05:30", last.Format(time.RFC3339))
		}
	}
}

func TestEnsureSchemaUnknownZone(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		for _, mode := range []chsink.Mode{chsink.Append{}, chsink.Replace{}} {
			for _, zone := range []string{"Mars/Olympus", "Local"} {
				table := withFields(chsink.Table{Name: "t", Mode: mode}, idField, NullableField("at", arrow.ListOf(newTimestampType(arrow.Second, zone))))
				for range 2 { // the field is tested in the run's first declaration, and in a later declaration
					err := e.Sink.EnsureSchema(e.Context(), table)
					require.ErrorIs(e, err, chsink.ErrInvalidTable)
					require.ErrorContains(e, err, `field "at" has the zone "`+zone+`"`)
					_, fromServer := errors.AsType[*clickhouse.Exception](err)
					require.False(e, fromServer)
					e.Declare(withFields(table, idField))
				}
				require.NoError(e, e.Sink.Abort(e.Context()))
			}
		}
		loadInstant(e, chsink.Table{Name: "stated", Columns: map[string]chsink.Column{"at": {Type: "DateTime('UTC')"}}}, "Mars/Olympus", 1)
		e.ExpectRows("SELECT at FROM stated", "1970-01-01 00:00:01")
	})
}

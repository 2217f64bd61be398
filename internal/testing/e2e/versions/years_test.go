//go:build older

package versions_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/older"
)

// Before 26.7, DateTime64 prints and parses the years 1900 to 2299 of the column's zone.
func TestWriteYearRangeInColumnTimeZone(t *testing.T) {
	type boundaryCase struct{ zone, outside, inside, stored string }
	runOnOlderServers(t, map[string]boundaryCase{
		"east": {"Asia/Tokyo", "2299-12-31T23:00:00Z", "2299-12-31T14:59:59.999Z", "2299-12-31 23:59:59.999"},
		"west": {"America/New_York", "1900-01-01T01:00:00Z", "1900-01-01T05:00:00Z", "1900-01-01 00:00:00.000"},
	}, func(e *Env, _ *older.Server, c boundaryCase) {
		e.Exec("CREATE TABLE t (at DateTime64(3, '" + c.zone + "')) ENGINE = MergeTree ORDER BY at")
		declared := chsink.Table{Name: "t", Schema: NewSchema(RequiredField("at", TimestampMillis))}
		e.Declare(declared, `[{"at":"`+c.inside+`"}]`)
		var valueError *chsink.ValueError
		require.ErrorAs(e, e.Write(declared, `[{"at":"`+c.outside+`"}]`), &valueError)
		require.Equal(e, "at", valueError.Column)
		e.Commit()
		e.ExpectRows("SELECT at, at = '"+c.stored+"' FROM t", c.stored+"|1")
	})
}

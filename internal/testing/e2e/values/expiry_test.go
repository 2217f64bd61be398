package values_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

func TestTombstoneSchemaWithoutTTLColumn(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		for _, c := range []struct {
			column, ttl string
			unmanaged   bool
		}{
			{"at Nullable(DateTime)", "assumeNotNull(at) + INTERVAL 1 DAY", false},
			{"at DateTime", "at + INTERVAL 1 DAY", true},
		} {
			e.Run(c.column, func(t *testing.T) {
				e := NewEnv(t, e.DB, e.Protocol)
				e.Exec("CREATE OR REPLACE TABLE t (id Int64, v Int64, gone Bool, "+c.column+") ENGINE = ReplacingMergeTree(v, gone) ORDER BY id TTL "+c.ttl,
					"INSERT INTO t VALUES (1, 1, false, '2100-01-01')")
				keyOnly := withFields(tombstoneTable, tombstoneTable.Schema.Fields()[:3]...)
				keyOnly.Unmanaged = c.unmanaged
				err := e.Sink.EnsureSchema(e.Context(), keyOnly)
				if err == nil {
					err = e.Write(keyOnly, keyOnlyDelete)
				}
				if err != nil {
					require.ErrorContains(e, err, "TTL")
					return
				}
				e.Commit()
				e.Exec("ALTER TABLE t MATERIALIZE TTL SETTINGS mutations_sync = 1")
				e.ExpectRows("SELECT count() FROM t FINAL", "0")
			})
		}
	})
}

func TestTombstoneNotExpiredByTTL(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		for _, c := range [][2]string{
			{"at Nullable(DateTime)", "TTL ifNull(at, toDateTime('2105-01-01')) + INTERVAL 1 DAY"},
			{"at DateTime", "TTL at + INTERVAL 1 DAY WHERE gone != 1"},
			{"at DateTime", "TTL at + INTERVAL 1 DAY WHERE at > '2000-01-01'"},
		} {
			createTombstoneTable(e, c[0], c[1])
			e.Load(tombstoneTable, liveRow)
			e.Load(tombstoneTable, keyOnlyDelete)
			e.Exec("ALTER TABLE t MATERIALIZE TTL SETTINGS mutations_sync = 1")
			e.ExpectRows("SELECT count() FROM t FINAL", "0")
		}
	})
}

func TestWriteDurationKeyUnitChange(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		table := withFields(chsink.Table{Name: "t", PrimaryKey: []string{"id"}, Mode: chsink.Merge{}}, RequiredField("id", fixedWidthTypes.Duration_s))
		e.Declare(table, `[{"id":5}]`)
		table = withFields(table, RequiredField("id", fixedWidthTypes.Duration_ms))
		err := e.Sink.EnsureSchema(e.Context(), table)
		if err == nil {
			err = e.Write(table, `[{"id":5000}]`)
		}
		if err != nil {
			require.ErrorIs(e, err, chsink.ErrSchemaMismatch)
		}
		e.Commit()
		e.ExpectRows("SELECT count() FROM t", "1")
	})
}

func TestMaterializeDistantDateWarning(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		SkipWithout(e, WideDates)
		result, err := e.Sink.Materialize(e.Context(), chsink.Table{Name: "t"}, "SELECT toDate32(toDateTime64('9999-12-31', 0, 'UTC')) AS day")
		require.NoError(e, err)
		e.ExpectRows("SELECT toString(day), day = '9999-12-31' FROM t", "9999-12-31|0")
		require.NotEmpty(e, JoinMessages(result.Tables[0].Warnings, chsink.WarnDistantDate))
	})
}

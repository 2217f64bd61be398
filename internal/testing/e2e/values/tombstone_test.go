package values_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

var tombstoneTable = chsink.Table{
	Name: "t", PrimaryKey: []string{"id"}, Mode: chsink.Upsert{Version: "v", Deleted: "gone"},
	Schema: NewSchema(idField, RequiredField("v", Int64), RequiredField("gone", Bool), NullableField("at", String), NullableField("a", Int64), NullableField("b", Int64)),
}

func createTombstoneTable(e *Env, columns, ttl string) {
	e.Exec("CREATE OR REPLACE TABLE t (id Int64, v Int64, gone Bool, a Int64, b Int64, " + columns + ") ENGINE = ReplacingMergeTree(v, gone) ORDER BY id " + ttl)
}

const (
	liveRow       = `[{"id":1,"v":1,"gone":false,"at":"2100-01-01","a":1,"b":2}]`
	keyOnlyDelete = `[{"id":1,"v":2,"gone":true}]`
	deleteByNull  = "SELECT 1 AS id, 2 AS v, true AS gone, CAST(NULL, 'Nullable(DateTime)') AS at, CAST(NULL, 'Nullable(Int64)') AS a, a AS b"
)

func TestTombstoneNullTTLColumn(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		for _, c := range [][2]string{
			{"at DateTime", "TTL at + INTERVAL 1 DAY"},
			{"at DateTime, d Date MATERIALIZED toDate(at), last Date DEFAULT d + 1", "TTL last"},
			{"at DateTime EPHEMERAL, d Date DEFAULT toDate(at)", "TTL d + 1"},
			{"at Nullable(DateTime)", "TTL assumeNotNull(at) + INTERVAL 1 DAY"},
			{"at Nullable(DateTime)", "TTL ifNull(at, toDateTime(0)) + INTERVAL 1 DAY WHERE gone"},
		} {
			createTombstoneTable(e, c[0], c[1])
			e.Load(tombstoneTable, liveRow)
			e.Declare(tombstoneTable)
			err := e.Write(tombstoneTable, `[{"id":2,"v":1,"gone":false,"at":"2100-01-01","a":1,"b":1},{"id":1,"v":2,"gone":true},{"id":1,"v":2,"gone":true,"at":" "}]`)
			assert.Equal(e, []string{"1 at", "2 at"}, listInvalidRows(e, err, "TTL"), c)
			keyOnly := withFields(tombstoneTable, tombstoneTable.Schema.Fields()[:3]...)
			assert.Equal(e, []string{"0 at"}, listInvalidRows(e, e.Write(keyOnly, keyOnlyDelete), "TTL"), c)
			e.Commit()
			assert.Equal(e, []string{"0 at"}, listInvalidRows(e, materializeQuery(e, tombstoneTable, deleteByNull), "TTL"), c)
			e.ExpectRows("SELECT id, v FROM t", "1|1")

			e.Load(tombstoneTable, `[{"id":1,"v":2,"gone":true,"at":"2100-01-01"}]`)
			e.Exec("OPTIMIZE TABLE t FINAL")
			e.ExpectRows("SELECT id, v, gone FROM t", "1|2|true")
		}
	})
}

func TestTombstoneTTLInCreatedTable(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		table := withFields(tombstoneTable, idField, RequiredField("v", Int64), RequiredField("gone", Bool), NullableField("at", Date))
		table.Layout.TTL = "at + interval 1 year"
		e.Declare(table)
		assert.Equal(e, []string{"0 at"}, listInvalidRows(e, e.Write(table, keyOnlyDelete), "TTL"))
		e.Commit()

		table.Name, table.Mode = "merged", chsink.Merge{Version: "v", Deleted: "gone"} // Merge stores no tombstones
		e.Load(table, `[{"id":1,"v":1,"gone":false,"at":"2100-01-01"}]`)
		e.Load(table, keyOnlyDelete)
		e.ExpectRows("SELECT count() FROM merged", "0")
	})
}

func TestTombstoneSatisfiesTTLAndConstraints(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		for _, c := range [][2]string{
			{"at DateTime", "TTL at + INTERVAL 1 DAY WHERE NOT gone AND a > 0"},
			{"at DateTime", "TTL at + INTERVAL 1 DAY RECOMPRESS CODEC(ZSTD)"},
			{"at DateTime, CONSTRAINT c CHECK a >= 0, CONSTRAINT d CHECK gone OR b > 0, CONSTRAINT e ASSUME a > 0", ""},
			{"at DateTime, CONSTRAINT c CHECK a > 0 OR id > 0, CONSTRAINT d CHECK gone OR intDiv(2, b) > 0", ""},
		} {
			createTombstoneTable(e, c[0], c[1])
			e.Load(tombstoneTable, liveRow, keyOnlyDelete)
			require.NoError(e, materializeQuery(e, tombstoneTable, deleteByNull), c)
			e.ExpectRows("SELECT count() FROM t FINAL", "0")
		}
	})
}

func TestTombstoneViolatesConstraint(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		const deletes = `[{"id":1,"v":2,"gone":true},{"id":2,"v":2,"gone":true,"b":5},{"id":3,"v":2,"gone":true,"a":1,"b":5}]`
		for columns, expected := range map[string][]string{
			"CONSTRAINT positive CHECK a > 0":                                     {"0 a", "1 a"},
			"CONSTRAINT positive CHECK b >= 0 AND a > 0 AND id > 0":               {"0 a", "1 a"},
			"twice Int64 MATERIALIZED 2 * a, CONSTRAINT positive CHECK twice > 0": {"0 a", "1 a"},
			"CONSTRAINT positive CHECK a < b":                                     {"0 a"},
		} {
			createTombstoneTable(e, "at DateTime, "+columns, "")
			e.Declare(tombstoneTable)
			assert.Equal(e, expected, listInvalidRows(e, e.Write(tombstoneTable, deletes), `constraint "positive"`), columns)
			e.Commit()
			assert.Equal(e, []string{"0 a"}, listInvalidRows(e, materializeQuery(e, tombstoneTable, deleteByNull), `constraint "positive"`), columns)
			e.Load(tombstoneTable, liveRow, `[{"id":1,"v":2,"gone":true,"a":1,"b":2}]`)
			e.ExpectRows("SELECT count() FROM t FINAL", "0")
		}

		// A constraint that cannot be evaluated does not hide the other constraints.
		createTombstoneTable(e, "at DateTime, CONSTRAINT odd CHECK intDiv(1, b) >= 0, CONSTRAINT positive CHECK a > 0", "")
		e.Declare(tombstoneTable)
		assert.Equal(e, []string{"0 a"}, listInvalidRows(e, e.Write(tombstoneTable, keyOnlyDelete), `constraint "positive"`))
	})
}

package mode

import (
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/schema"
)

func declareMode(m Mode) (*schema.Declaration, error) {
	return schema.Declare(schema.Table{Name: "t", Mode: m, PrimaryKey: []string{"id"}, Schema: arrow.NewSchema([]arrow.Field{
		{Name: "id", Type: arrow.PrimitiveTypes.Int8}, {Name: "at", Type: &arrow.TimestampType{Unit: arrow.Second}},
		{Name: "gone", Type: arrow.FixedWidthTypes.Boolean}, {Name: "note", Type: arrow.BinaryTypes.String, Nullable: true},
	}, nil)})
}

func TestCheckFieldsInvalidArguments(t *testing.T) {
	for problem, m := range map[string]Mode{
		"Deleted needs a Version":      Upsert{Deleted: "gone"},
		"a timestamp or an integer":    Upsert{Version: "note"},
		"part of the PrimaryKey":       Merge{Version: "id"},
		"it must be a bool":            Merge{Deleted: "note"},
		`Keep names "at"`:              Merge{Version: "at", Keep: []string{"at"}},
		"is not before its End":        Window{Column: "id", Start: NewBound(2), End: NewBound(2)},
		"cannot be compared":           Window{Column: "at", Start: NewBound(1), End: NewBound(2)},
		"two strategies":               Snapshot{UpdatedAt: "at", Check: []string{"note"}},
		`the history column "note" is`: Snapshot{ValidTo: "note"},
		`ObservedAt names "nope"`:      Snapshot{ObservedAt: "nope"},
		`ObservedAt field "note" is`:   Snapshot{ObservedAt: "note"},
	} {
		_, err := declareMode(m)
		require.ErrorContains(t, err, problem)
	}
}

func TestCheckTableEngines(t *testing.T) {
	engines := []string{"MergeTree ORDER BY id", "ReplacingMergeTree ORDER BY id", "ReplacingMergeTree ORDER BY at", "Memory"}
	for _, c := range []struct {
		mode    Mode
		accepts []bool
	}{
		{Append{}, []bool{true, false, false, false}},
		{Upsert{}, []bool{false, true, false, false}},
		{Replace{KeepLayout: true}, []bool{true, true, true, false}},
		{Merge{}, []bool{true, true, false, false}},
		{DeleteInsert{}, []bool{true, false, false, false}},
		{Window{Column: "id", Start: NewBound(1), End: NewBound(2)}, []bool{true, true, false, false}},
		{Snapshot{}, []bool{true, false, false, false}},
	} {
		d, err := declareMode(c.mode)
		require.NoError(t, err)
		for i, engine := range engines {
			problems, _ := c.mode.CheckTable(d, schema.TableDefinition{Columns: d.NewColumns(), Storage: ddl.ParseStorage(engine)})
			require.Equal(t, c.accepts[i], len(problems) == 0, "%s on %s: %v", c.mode.Name(), engine, problems)
		}
	}
}

func TestWindowBoundsOutsideColumnRange(t *testing.T) {
	for expected, limits := range map[string][2]int{
		"(id >= reinterpret(toInt8('1'), 'Int8') AND id < reinterpret(toInt8('3'), 'Int8'))": {1, 3},
		"(id IS NOT NULL)": {-200, 200},
		"0":                {200, 300},
	} {
		d, err := declareMode(Window{Column: "id", Start: NewBound(limits[0]), End: NewBound(limits[1])})
		require.NoError(t, err)
		bounds, err := d.ResolveBounds(d.NewColumns(), "UTC")
		require.NoError(t, err)
		require.Equal(t, expected, bounds.Predicate("id"))
	}
}

func TestResolveWallClockSkippedOrRepeatedTime(t *testing.T) {
	paris, err := time.LoadLocation("Europe/Paris")
	require.NoError(t, err)
	for wall, expected := range map[string]string{"2026-03-29 02:30:00": "2026-03-29 01:00:00", "2026-10-25 02:30:00": "2026-10-25 00:30:00"} {
		bound, err := time.Parse(time.DateTime, wall)
		require.NoError(t, err)
		require.Equal(t, expected, resolveWallClock(bound, paris).UTC().Format(time.DateTime))
	}
}

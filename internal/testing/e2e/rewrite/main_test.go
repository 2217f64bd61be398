package rewrite_test

import (
	"flag"
	"maps"
	"slices"
	"strconv"
	"testing"

	"go.uber.org/goleak"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/chtest"
	"github.com/chsink/chsink/internal/rewrite"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "4") // the tests mostly wait for the server; -parallel overrides this default
	flag.Func("bucket-rows", "process every run in hash buckets of this many rows", func(text string) error {
		rows, err := strconv.ParseInt(text, 10, 64)
		rewrite.BucketSizeOverride.Store(rows)
		return err
	})
	goleak.VerifyTestMain(m)
}

var itemSchema = NewSchema(RequiredField("id", Int64), RequiredField("p", Int64), NullableField("v", String))

const rowsQuery = "SELECT id, p, v FROM t ORDER BY ALL"

func newTable(mode chsink.Mode) chsink.Table {
	return chsink.Table{Name: "t", Schema: itemSchema, PrimaryKey: []string{"id"}, Mode: mode, Layout: chsink.Layout{PartitionBy: "p"}}
}

// rewriteModes are the modes that rebuild partitions. The window covers only the key 1.
var rewriteModes = map[string]chsink.Mode{
	"merge": chsink.Merge{}, "delete_insert": chsink.DeleteInsert{}, "window": chsink.Window{Column: "id", Start: 1, End: 2},
	"snapshot": chsink.Snapshot{},
}

// runCases runs test for each case, alternating the protocols. Use it to test SQL, which both protocols send unchanged.
func runCases[T any](t *testing.T, cases map[string]T, test func(e *Env, c T)) {
	t.Parallel()
	for i, name := range slices.Sorted(maps.Keys(cases)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(NewEnv(t, chtest.Start(t), Protocols[i%len(Protocols)]), cases[name])
		})
	}
}

// createTable creates t with the columns of itemSchema, extraColumns, and the validity columns if mode is a Snapshot.
func createTable(e *Env, mode chsink.Mode, extraColumns, storage string) {
	if _, ok := mode.(chsink.Snapshot); ok {
		extraColumns = ", valid_from DateTime64(6), valid_to Nullable(DateTime64(6))" + extraColumns
	}
	e.Exec("CREATE TABLE t (id Int64, p Int64, v Nullable(String)" + extraColumns + ") ENGINE = " + storage)
}

// formatCurrentRows returns a FROM clause for t that excludes the closed versions of a Snapshot.
func formatCurrentRows(mode chsink.Mode) string {
	if _, ok := mode.(chsink.Snapshot); ok {
		return "t WHERE valid_to IS NULL"
	}
	return "t"
}

const (
	partitionedStorage = "MergeTree PARTITION BY p ORDER BY id"
	insertInitialRows  = "INSERT INTO t (id, p, v) VALUES (1, 1, 'a'), (2, 1, 'b'), (3, 2, 'c'), (4, 3, 'd')"
	// samePartitionRow updates the key 1 in its partition, which SingleWriter publishes by REPLACE PARTITION. movedRow moves the key to
	// another partition, which is published by EXCHANGE.
	samePartitionRow = `[{"id":1,"p":1,"v":"x"}]`
	movedRow         = `[{"id":1,"p":2,"v":"y"}]`

	tableFilter = " WHERE database = currentDatabase() AND table = 't'"
	uuidQuery   = "SELECT uuid FROM system.tables" + tableFilter
	partsQuery  = "SELECT name, hash_of_all_files FROM system.parts" + tableFilter + " AND active"
)

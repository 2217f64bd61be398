package released_test

import (
	"regexp"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

// scenarios together use every member of the record. A scenario that has a fixture must not change; add another instead.
var scenarios = []scenario{appendsScenario, mergeScenario, rewritesScenario, snapshotsScenario, viewsScenario, truncatedViewScenario, shardedScenario, replicatedScenario}

const (
	columnList            = " (id Int64, n Int64) "
	plainDefinition       = columnList + "ENGINE = MergeTree ORDER BY id"
	partitionedDefinition = columnList + "ENGINE = MergeTree PARTITION BY intDiv(id, 10) ORDER BY id"
	dedupWindowSetting    = " SETTINGS non_replicated_deduplication_window = 100"
	timeType              = "DateTime64(6, 'UTC')"
)

func extendTable(name string, mode chsink.Mode, fields ...arrow.Field) chsink.Table {
	extended := newTable(name, mode)
	extended.Schema = NewSchema(slices.Concat(orderSchema.Fields(), fields)...)
	return extended
}

func createView(source, target string) string {
	return "CREATE MATERIALIZED VIEW " + source + "_view TO " + target + " AS SELECT id, n FROM " + source
}

func (c finishedCommit) expectRows(table string, rows ...string) {
	c.Helper()
	c.ExpectRows("SELECT * FROM "+table+" ORDER BY ALL", rows...)
}

func (c finishedCommit) expectSkippedObservations(count int64) {
	c.Helper()
	i := slices.IndexFunc(c.warnings, func(w chsink.Warning) bool { return w.Code == chsink.WarnObservationSkipped })
	require.GreaterOrEqual(c, i, 0, "warnings: %v", c.warnings)
	require.Equal(c, count, c.warnings[i].Count)
}

// appendsScenario has the actions move, attach and exchange. Each append repeats a stored row, which must not count as published.
var appendsScenario = scenario{
	name: "appends", deploy: deploySingleServer,
	setup: []string{
		"CREATE TABLE moved" + plainDefinition, "INSERT INTO moved VALUES (1, 1)",
		"CREATE TABLE attached" + partitionedDefinition, "INSERT INTO attached VALUES (1, 1)", "INSERT INTO attached VALUES (11, 1)",
		"CREATE TABLE upserted (id Int64, n Int64, gone UInt8) ENGINE = ReplacingMergeTree(n, gone) ORDER BY id",
		"INSERT INTO upserted VALUES (1, 5, 0), (2, 5, 0), (3, 5, 0)",
		"CREATE TABLE truncated" + plainDefinition, "INSERT INTO truncated VALUES (1, 1)",
	},
	write: func(w streamWriter) {
		w.writeRows(newTable("moved", chsink.Append{}), `[{"id":1,"n":1},{"id":2,"n":2}]`)
		w.writeRows(newTable("attached", chsink.Append{Atomic: true}), `[{"id":1,"n":1},{"id":12,"n":2},{"id":21,"n":2}]`)
		w.writeRows(extendTable("upserted", chsink.Upsert{Version: "n", Deleted: "gone"}, RequiredField("gone", Bool)),
			`[{"id":1,"n":6,"gone":false},{"id":2,"n":4,"gone":false},{"id":3,"n":6,"gone":true}]`)
		w.writeRows(newTable("truncated", nil), `[{"id":2,"n":2}]`)
		w.truncateTable("truncated")
		w.writeRows(newTable("truncated", nil), `[{"id":3,"n":3}]`)
	},
	verify: func(c finishedCommit) {
		c.expectRows("moved", "1|1", "1|1", "2|2")
		c.expectRows("attached", "1|1", "1|1", "11|1", "12|2", "21|2")
		c.expectRows("upserted FINAL", "1|6|0", "2|5|0")
		c.expectRows("truncated", "3|3")
	},
}

// mergeScenario has a row for each argument of Merge, rows of two schemas, and the action replace.
var mergeScenario = scenario{
	name: "merge", deploy: deploySingleServer,
	setup: []string{
		"CREATE TABLE orders (id Int64, n Int64, created String, note String DEFAULT 'default', gone Bool) ENGINE = MergeTree ORDER BY id",
		"INSERT INTO orders SELECT number + 1, 5, 'old', 'old', false FROM numbers(6)",
		"CREATE TABLE events" + plainDefinition,
	},
	write: func(w streamWriter) {
		mode := chsink.Merge{Keep: []string{"created"}, Version: "n", Deleted: "gone", Unchanged: "same"}
		fields := []arrow.Field{RequiredField("created", String), RequiredField("gone", Bool), NullableField("same", arrow.ListOf(String))}
		w.writeRows(extendTable("orders", mode, append(fields, RequiredField("note", String))...), `[
			{"id":1,"n":6,"created":"new","gone":false,"note":"new"},
			{"id":2,"n":4,"created":"new","gone":false,"note":"new"},
			{"id":3,"n":6,"created":"new","gone":true,"note":"new"},
			{"id":4,"n":6,"created":"new","gone":false,"note":"new","same":["note"]},
			{"id":7,"n":6,"created":"new","gone":false,"note":"new"}]`)
		w.writeRows(extendTable("orders", mode, fields...), `[{"id":5,"n":6,"created":"new","gone":false}]`)
		w.writeRows(newTable("events", nil), oneRow)
	},
	verify: func(c finishedCommit) {
		c.ExpectRows("SELECT id, n, created, note FROM orders ORDER BY ALL", "1|6|old|new", "2|5|old|old", "4|6|old|old", "5|6|old|old", "6|5|old|old", "7|6|new|new")
		c.expectRows("events", "1|1")
	},
}

// rewritesScenario has the actions exchange, attach and nothing of a rewrite, masks, and a rewrite that truncates.
var rewritesScenario = scenario{
	name: "rewrites", deploy: deploySingleServer,
	setup: []string{
		"CREATE TABLE exchanged" + partitionedDefinition,
		"INSERT INTO exchanged VALUES (1, 1), (1, 2), (2, 1)", "INSERT INTO exchanged VALUES (11, 1)", "INSERT INTO exchanged VALUES (21, 1)",
		"CREATE TABLE attached" + plainDefinition, "INSERT INTO attached VALUES (1, 1)",
		"CREATE TABLE unchanged (id Int64, n Int64, gone Bool) ENGINE = MergeTree ORDER BY id", "INSERT INTO unchanged VALUES (1, 1, false)",
		"CREATE TABLE masked" + plainDefinition + " SETTINGS min_bytes_for_wide_part = 0", "INSERT INTO masked SELECT number, 1 FROM numbers(8)",
		"CREATE TABLE truncated" + plainDefinition, "INSERT INTO truncated VALUES (1, 1)",
	},
	write: func(w streamWriter) {
		w.writeRows(newTable("exchanged", chsink.DeleteInsert{}), `[{"id":1,"n":3},{"id":11,"n":3},{"id":11,"n":3}]`)
		w.writeRows(newTable("attached", chsink.DeleteInsert{}), `[{"id":2,"n":2},{"id":2,"n":2}]`)
		w.writeRows(extendTable("unchanged", chsink.Merge{Deleted: "gone"}, RequiredField("gone", Bool)), `[{"id":2,"n":2,"gone":true}]`)
		masked := newTable("masked", chsink.Merge{})
		masked.Masks = true
		w.writeRows(masked, `[{"id":3,"n":2}]`)
		w.writeRows(newTable("truncated", chsink.Merge{}), `[{"id":2,"n":2}]`)
		w.truncateTable("truncated")
		w.writeRows(newTable("truncated", chsink.Merge{}), `[{"id":3,"n":4},{"id":3,"n":3}]`)
	},
	verify: func(c finishedCommit) {
		c.expectRows("exchanged", "1|3", "2|1", "11|3", "11|3", "21|1")
		c.expectRows("attached", "1|1", "2|2", "2|2")
		c.expectRows("unchanged", "1|1|false")
		c.expectRows("masked", "0|1", "1|1", "2|1", "3|2", "4|1", "5|1", "6|1", "7|1")
		c.expectRows("truncated", "3|3")
		if !c.replayed { // a dump has no masked rows
			c.ExpectRows("SELECT * FROM masked WHERE NOT _row_exists SETTINGS apply_deleted_mask = 0", "3|1")
		}
	},
}

var (
	observedSetup = []string{
		"CREATE TABLE observed (id Int64, n Int64, seen DateTime64(3, 'UTC'), valid_from " + timeType + ", valid_to Nullable(" + timeType + ")) ENGINE = MergeTree ORDER BY (id, valid_from)",
		"INSERT INTO observed VALUES (1, 1, '1970-01-01 00:00:01', '1970-01-01 00:00:01', NULL), (2, 1, '1970-01-01 00:00:01', '1970-01-01 00:00:01', NULL)",
	}
	recordedNow = regexp.MustCompile(`"name":"checked".*?"now":(\d+)`)
)

// writeObservations includes an observation that is not later than the stored history, and so is skipped.
func writeObservations(w streamWriter) {
	w.writeRows(extendTable("observed", chsink.Snapshot{ObservedAt: "seen", CloseMissing: true}, RequiredField("seen", TimestampMillis)),
		`[{"id":9,"n":1,"seen":1000},{"id":1,"n":2,"seen":2000},{"id":3,"n":1,"seen":3000},{"id":1,"n":2,"seen":4000},{"id":3,"n":1,"seen":4000}]`)
}

func verifyObservations(c finishedCommit) {
	c.ExpectRows("SELECT id, n, toInt64(valid_from), toInt64(valid_to) FROM observed ORDER BY ALL", "1|1|1|2", "1|2|2|3", `1|2|4|\N`, "2|1|1|2", `3|1|3|\N`)
	c.expectSkippedObservations(1)
}

// snapshotsScenario has every argument of Snapshot, and the members "now", "findings" and "skipped".
var snapshotsScenario = scenario{
	name: "snapshots", deploy: deploySingleServer,
	setup: append([]string{
		"CREATE TABLE checked (id Int64, n Int64, note String, since " + timeType + ", until Nullable(" + timeType + ")) ENGINE = MergeTree ORDER BY (id, since)",
		"INSERT INTO checked SELECT number + 1, 1, 'old', '1970-01-01 00:00:01', NULL FROM numbers(3)",
		"CREATE TABLE updated (id Int64, n Int64, at DateTime64(3, 'UTC'), valid_from " + timeType + ", valid_to Nullable(" + timeType + ")) ENGINE = MergeTree ORDER BY (id, valid_from)",
		"INSERT INTO updated SELECT number + 1, 1, '1970-01-01 00:00:01', '1970-01-01 00:00:01', NULL FROM numbers(3)",
	}, observedSetup...),
	write: func(w streamWriter) {
		w.writeRows(extendTable("checked", chsink.Snapshot{Check: []string{"n"}, CloseMissing: true, ValidFrom: "since", ValidTo: "until"}, RequiredField("note", String)),
			`[{"id":1,"n":2,"note":"new"},{"id":2,"n":1,"note":"new"}]`)
		w.writeRows(extendTable("updated", chsink.Snapshot{UpdatedAt: "at"}, RequiredField("at", TimestampMillis)), `[{"id":1,"n":2,"at":2000},{"id":2,"n":2,"at":1000}]`)
		writeObservations(w)
	},
	verify: func(c finishedCommit) {
		now := recordedNow.FindStringSubmatch(c.script)[1]
		c.ExpectRows("SELECT id, n, note, toUnixTimestamp64Micro(since), toUnixTimestamp64Micro(until) FROM checked ORDER BY ALL",
			"1|1|old|1000000|"+now, "1|2|new|"+now+`|\N`, `2|1|old|1000000|\N`, "3|1|old|1000000|"+now)
		c.ExpectRows("SELECT id, n, toInt64(valid_from), toInt64(valid_to) FROM updated ORDER BY ALL", "1|1|1|2", `1|2|2|\N`, `2|1|1|\N`, `3|1|1|\N`)
		verifyObservations(c)
	},
}

// viewsScenario is dumped in the commit's second round: observed is published, and events has received the first of three blocks.
// Its rows take 12 MB each, so a block has two.
var viewsScenario = scenario{
	name: "views", deploy: deploySingleServer, skippedRecords: 1,
	setup: append([]string{
		"CREATE TABLE events (id Int64, n Int64, padding String MATERIALIZED repeat('twelve bytes', 1000000)) ENGINE = MergeTree ORDER BY id" + dedupWindowSetting,
		"CREATE TABLE copies" + plainDefinition + dedupWindowSetting, createView("events", "copies"),
	}, observedSetup...),
	write: func(w streamWriter) {
		w.writeRows(newTable("events", nil), `[{"id":1,"n":1},{"id":2,"n":2},{"id":1,"n":1},{"id":2,"n":2},{"id":5,"n":5}]`)
		writeObservations(w)
	},
	verify: func(c finishedCommit) {
		c.expectRows("events", "1|1", "1|1", "2|2", "2|2", "5|5")
		c.expectRows("copies", "1|1", "1|1", "2|2", "2|2", "5|5")
		verifyObservations(c)
	},
}

// truncatedViewScenario is dumped before the truncation that precedes its inserts. The table upserted has a view too.
var truncatedViewScenario = scenario{
	name: "truncated_view", deploy: deploySingleServer,
	setup: []string{
		"CREATE TABLE events" + plainDefinition + dedupWindowSetting, "CREATE TABLE copies" + plainDefinition + dedupWindowSetting, createView("events", "copies"), "INSERT INTO events VALUES (1, 1)",
		"CREATE TABLE upserted" + columnList + "ENGINE = ReplacingMergeTree ORDER BY id" + dedupWindowSetting,
		"CREATE TABLE versions" + plainDefinition + dedupWindowSetting, createView("upserted", "versions"), "INSERT INTO upserted VALUES (1, 1)",
	},
	write: func(w streamWriter) {
		events := newTable("events", nil)
		events.BypassViews = true
		w.writeRows(events, `[{"id":2,"n":2}]`)
		w.truncateTable("events")
		w.writeRows(events, `[{"id":3,"n":3}]`)
		w.writeRows(newTable("upserted", chsink.Upsert{}), `[{"id":1,"n":3},{"id":1,"n":2}]`)
	},
	verify: func(c finishedCommit) {
		c.expectRows("events", "3|3")
		c.expectRows("copies", "1|1", "3|3")
		c.expectRows("upserted FINAL", "1|2")
		c.expectRows("versions", "1|1", "1|2", "1|3")
	},
}

func createDistributed(name string) string {
	return "CREATE TABLE " + name + columnList + "ENGINE = Distributed('chtest', '" + anyDatabase + "', '" + name + "_local', id) COMMENT 'chsink 1: shard weights 1 1'"
}

// shardedScenario has two shards, and the members distributed and at_least_once. Even ids are on the first shard.
var shardedScenario = scenario{
	name: "sharded", deploy: deployTwoShards, opts: []chsink.Option{chsink.WithAtLeastOnce()}, skipInsertReplay: true,
	setup: []string{
		"CREATE TABLE orders_local" + plainDefinition, createDistributed("orders"),
		"CREATE TABLE events_local" + plainDefinition + dedupWindowSetting, createDistributed("events"),
		"CREATE TABLE copies" + plainDefinition + dedupWindowSetting, createView("events", "copies"),
	},
	write: func(w streamWriter) {
		w.Exec("INSERT INTO orders SETTINGS distributed_foreground_insert = 1 VALUES (0, 1), (1, 1), (2, 1), (3, 1)")
		for _, declared := range []chsink.Table{newTable("orders", chsink.Merge{}), newTable("events", nil)} {
			declared.Layout.ShardBy = "id"
			w.writeRows(declared, `[{"id":0,"n":2},{"id":1,"n":2}]`)
		}
	},
	verify: func(c finishedCommit) {
		c.ExpectRows("SELECT _shard_num, id, n FROM orders ORDER BY ALL", "1|0|2", "1|2|1", "2|1|2", "2|3|1")
		c.ExpectRows("SELECT _shard_num, id, n FROM events ORDER BY ALL", "1|0|2", "2|1|2")
		c.shards[0].ExpectRows("SELECT * FROM copies", "0|2")
		c.shards[1].ExpectRows("SELECT * FROM copies", "1|2")
	},
}

// replicatedScenario has a stream's marker of format 3, and the members replica, at and life.
var replicatedScenario = scenario{
	name: "replicated", deploy: deployReplicas, skipInsertReplay: true,
	setup: []string{
		"CREATE TABLE moved" + columnList + "ENGINE = ReplicatedMergeTree PARTITION BY intDiv(id, 10) ORDER BY id", "INSERT INTO moved VALUES (1, 1)",
		"CREATE TABLE orders" + columnList + "ENGINE = ReplicatedMergeTree ORDER BY id", "INSERT INTO orders VALUES (1, 1), (2, 1)",
		"CREATE TABLE events" + columnList + "ENGINE = ReplicatedMergeTree ORDER BY id",
		"CREATE TABLE copies" + columnList + "ENGINE = ReplicatedMergeTree ORDER BY id", createView("events", "copies"),
	},
	write: func(w streamWriter) {
		w.writeRows(newTable("moved", nil), `[{"id":1,"n":1},{"id":11,"n":2}]`)
		w.writeRows(newTable("orders", chsink.Merge{}), `[{"id":1,"n":2}]`)
		w.writeRows(newTable("events", nil), oneRow)
	},
	verify: func(c finishedCommit) {
		c.expectRows("moved", "1|1", "1|1", "11|2")
		c.expectRows("orders", "1|2", "2|1")
		c.expectRows("events", "1|1")
		c.expectRows("copies", "1|1")
	},
}

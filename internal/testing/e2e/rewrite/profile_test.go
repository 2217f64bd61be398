package rewrite_test

import (
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/chtest"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

const profilesXML = `<profiles><default/><odd>
	<limit>1</limit><final>1</final><max_rows_to_group_by>1000</max_rows_to_group_by><group_by_overflow_mode>any</group_by_overflow_mode>
	<join_use_nulls>1</join_use_nulls><join_default_strictness>ANY</join_default_strictness><transform_null_in>1</transform_null_in>
	<prefer_column_name_to_alias>1</prefer_column_name_to_alias>
	<empty_result_for_aggregation_by_empty_set>1</empty_result_for_aggregation_by_empty_set><enable_analyzer>0</enable_analyzer>
	<optimize_trivial_count_query>0</optimize_trivial_count_query>
</odd><short><max_rows_to_read>5000</max_rows_to_read><read_overflow_mode>break</read_overflow_mode></short>
<tokyo><session_timezone>Asia/Tokyo</session_timezone></tokyo></profiles>`

const usersXML = `<users><default><password/><profile>default</profile></default>
<odd><password/><profile>odd</profile></odd><short><password/><profile>short</profile></short><tokyo><password/><profile>tokyo</profile></tokyo>
<filtered><password/><profile>default</profile><databases><default><t><filter>id != 2</filter></t></default></databases></filtered></users>`

func connectAs(e *Env, user string) *Env {
	dsn, err := url.Parse(e.DSN)
	require.NoError(e, err)
	dsn.User = url.User(user)
	return e.WithSink(e.OpenSink(dsn.String()))
}

func TestCommitLosesNoRowsUnderUserProfiles(t *testing.T) {
	SkipUnlessLong(t)
	SkipWithout(t, PrivateServer)
	t.Parallel()
	file := filepath.Join(t.TempDir(), "users.xml") // Config.Users cannot define profiles
	require.NoError(t, os.WriteFile(file, []byte("<clickhouse>"+profilesXML+usersXML+"</clickhouse>"), 0o600))
	server, err := chtest.NewServer(t.Context(), chtest.Config{XML: "<users_config>" + file + "</users_config>"})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, server.Close()) })
	runCase := func(name string, test func(e *Env)) {
		for _, protocol := range Protocols {
			t.Run(name+"/"+protocol, func(t *testing.T) {
				e := NewEnv(t, server.Database("default"), protocol)
				e.Exec("DROP TABLE IF EXISTS t")
				test(e)
			})
		}
	}
	for name, mode := range rewriteModes {
		runCase("settings/"+name, func(e *Env) {
			createTable(e, mode, ", held String DEFAULT 'h'", partitionedStorage)
			e.Exec(insertInitialRows, "INSERT INTO t (id, p, v) VALUES (5, 2, 'e')")
			connectAs(e, "odd").Load(newTable(mode), movedRow)
			e.ExpectRows("SELECT id, p, v FROM "+formatCurrentRows(mode)+" ORDER BY id", "1|2|y", "2|1|b", "3|2|c", "4|3|d", "5|2|e")
		})
	}
	runCase("row filter", func(e *Env) {
		createTable(e, nil, "", partitionedStorage)
		e.Exec(insertInitialRows)
		filtered := connectAs(e, "filtered")
		filtered.Declare(newTable(chsink.Merge{}), samePartitionRow)
		_, err := filtered.Sink.Commit(e.Context())
		require.ErrorContains(e, err, "sees 3 of the table's 4 rows")
		e.ExpectRows("SELECT id, p, v FROM t ORDER BY id", "1|1|a", "2|1|b", "3|2|c", "4|3|d")
	})
	runCase("read limit", func(e *Env) {
		createTable(e, nil, "", partitionedStorage+" SETTINGS index_granularity = 100")
		e.Exec("INSERT INTO t SELECT number, 1, 'a' FROM numbers(100000)")
		short := connectAs(e, "short")
		short.Declare(newTable(chsink.Merge{}), samePartitionRow)
		_, err := short.Sink.Commit(e.Context())
		require.ErrorContains(e, err, "max_rows_to_read")
		e.ExpectRows("SELECT count(), uniqExact(v) FROM t", "100000|1")
	})
	runCase("session zone", func(e *Env) {
		createTable(e, nil, ", at DateTime DEFAULT toDateTime('2026-01-01 01:00:00', 'UTC')", "MergeTree PARTITION BY toDate(at) ORDER BY id")
		e.Exec(insertInitialRows, "INSERT INTO t VALUES (5, 1, 'e', '2026-01-01 23:00:00')")
		connectAs(e, "tokyo").Load(newTable(chsink.Merge{}), samePartitionRow)
		e.ExpectRows("SELECT count(), uniqExact(_partition_id), max(v) FROM t", "5|1|x")
	})
}

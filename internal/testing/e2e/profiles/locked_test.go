package profiles_test

import (
	"cmp"
	"flag"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/chtest"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/transport"
)

var runAll = flag.Bool("all", false, "run every mode under each locked setting, and try every setting that the server has")

// conflictingValues has a value that differs from the sink's, keyed by the setting's name or by the sink's value.
var conflictingValues = map[string]string{
	"0": "1", "1": "0", "throw": "break", "enable": "disable", "disable": "enable_when_possible", "DISTINCT": "ALL", "ALL": "ANY",
	"best_effort": "basic", "none_only_active": "throw", "when_necessary": "always", "Backticks": "DoubleQuotes", "20000": "100", "2000000": "200000",
	"additional_table_filters": "{'system.tables':'0'}", "additional_result_filter": "0", "insert_deduplication_token": "same",
	"max_insert_threads": "4", "max_threads": "3", "alter_update": "lightweight_update",
	"max_block_size": "1", "max_bytes_ratio_before_external_sort": "0.25", "global": "local", "insert_keeper_max_retries": "20",
	"database_replicated_initial_query_timeout_sec": "300",
}

// selectScenarios returns all scenarios with -all. Otherwise it returns append, materialize (which sends the most settings),
// and one more scenario for every fourth settingIndex.
func selectScenarios(settingIndex int) []scenario {
	if *runAll {
		return scenarios
	}
	return slices.DeleteFunc(slices.Clone(scenarios), func(s scenario) bool {
		return s.name != "append" && s.name != "materialize" && (settingIndex%4 != 0 || s.name != scenarios[1+settingIndex/4%(len(scenarios)-2)].name)
	})
}

// listKnownSettings returns the sink's settings that the test server has. A profile with another setting stops the server.
func listKnownSettings(t *testing.T) transport.Settings {
	names, err := chtest.Start(t).Query(t.Context(), "SELECT name FROM system.settings")
	require.NoError(t, err)
	settings, known := transport.CollectAllSettings(), strings.Fields(names)
	maps.DeleteFunc(settings, func(name, _ string) bool { return !slices.Contains(known, name) })
	return settings
}

func TestLockedSettingSucceedsOrIsNamedInError(t *testing.T) {
	SkipUnlessLong(t)
	t.Parallel()
	users := map[string]profile{}
	for name, value := range listKnownSettings(t) {
		other := cmp.Or(conflictingValues[name], conflictingValues[value])
		require.NotEmpty(t, other, "add another value for %s", name)
		users[name] = profile{settings: map[string]string{name: other}, locked: true}
	}
	server := startServer(t, users)
	for i, name := range slices.Sorted(maps.Keys(users)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e, dsn := newAdminEnv(t, server, name, Protocols[i%2])
			for scenarioName, err := range runScenarios(e, dsn, selectScenarios(i)) {
				require.ErrorContains(t, err, name, scenarioName)
				if !slices.Contains(limitSettings, name) {
					require.True(t, chsink.SafeToRetry(err), scenarioName)
					require.ErrorIs(t, err, chsink.ErrUnsupportedServer, scenarioName)
				}
			}
		})
	}
}

// limitSettings fail some statements with a server error that names the setting.
var limitSettings = []string{"max_partitions_per_insert_block", "max_partition_size_to_drop", "force_primary_key", "force_index_by_date", "force_optimize_projection"}

func TestCompatibleProfilesSucceed(t *testing.T) {
	SkipUnlessLong(t)
	t.Parallel()
	users := map[string]profile{
		"locked": {locked: true, settings: map[string]string{
			"max_table_size_to_drop": "1", "enable_time_time64_type": "0", "http_headers_progress_interval_ms": "100",
			"mutations_sync": "2", "alter_sync": "2", "allow_replace_partition_from_empty_source": "0", "replace_running_query": "0",
		}},
		"unlocked": {settings: map[string]string{}},
	}
	for name, value := range listKnownSettings(t) {
		users["unlocked"].settings[name] = cmp.Or(conflictingValues[name], conflictingValues[value])
	}
	delete(users["unlocked"].settings, "use_query_cache") // the server does not allow the query cache with non-default overflow modes
	server := startServer(t, users)
	for user := range users {
		for _, protocol := range Protocols {
			t.Run(user+"/"+protocol, func(t *testing.T) {
				t.Parallel()
				e, dsn := newAdminEnv(t, server, user, protocol)
				require.Empty(t, runScenarios(e, dsn, scenarios))
			})
		}
	}
}

func TestLockedSettingFailsBeforeCreatingTables(t *testing.T) {
	t.Parallel()
	newLockedProfile := func(name, value string) profile {
		return profile{settings: map[string]string{name: value}, locked: true}
	}
	server := startServer(t, map[string]profile{
		"async_insert": newLockedProfile("async_insert", "1"), "readonly": newLockedProfile("readonly", "1"), "join_use_nulls": newLockedProfile("join_use_nulls", "1"),
		"tokyo": newLockedProfile("session_timezone", "Asia/Tokyo"),
	})
	for _, protocol := range Protocols {
		for _, user := range []string{"async_insert", "readonly"} {
			_, dsn := newAdminEnv(t, server, user, protocol)
			_, err := chsink.Open(t.Context(), dsn)
			require.ErrorIs(t, err, chsink.ErrUnsupportedServer)
			require.ErrorContains(t, err, user)
		}

		e, dsn := newAdminEnv(t, server, "join_use_nulls", protocol)
		e = e.WithSink(e.OpenSink(dsn))
		e.RequireDeclareError(chsink.Table{Name: "t", Schema: itemSchema, PrimaryKey: []string{"id"}, Mode: chsink.Merge{}}, chsink.ErrUnsupportedServer, "join_use_nulls")
		e.ExpectTables()

		e, dsn = newAdminEnv(t, server, "tokyo", protocol)
		e.Exec("CREATE TABLE t (at DateTime) ORDER BY at")
		e.WithSink(e.OpenSink(dsn)).Load(chsink.Table{Name: "t", Schema: NewSchema(RequiredField("at", String))}, `[{"at":"2026-01-01 09:00:00"}]`)
		e.ExpectRows("SELECT toString(at, 'UTC') FROM t", "2026-01-01 00:00:00")
	}
}

// unusableSettings make the server fail nearly every statement of any client.
const unusableSettings = "'allow_ddl', 'implicit_transaction', 'inject_random_order_for_select_without_order_by', 'make_distributed_plan'"

// The full test takes several minutes, so it runs a sample of the settings unless -all is set.
func TestBooleanSettingsDoNotChangeResults(t *testing.T) {
	SkipUnlessLong(t)
	t.Parallel()
	e, _ := newAdminEnv(t, startServer(t, nil), "default", "http")
	flipped := strings.Fields(e.Exec("SELECT name || '=' || if(value = '0', '1', '0') FROM system.settings " +
		"WHERE type = 'Bool' AND NOT is_obsolete AND alias_for = '' AND name NOT IN (" + unusableSettings + ") ORDER BY cityHash64(name)"))
	if !*runAll {
		flipped = flipped[:8]
	}
	users := map[string]profile{}
	for pairs := range slices.Chunk(flipped, 4) {
		p, first := profile{settings: map[string]string{}}, ""
		for _, pair := range pairs {
			name, value, _ := strings.Cut(pair, "=")
			p.settings[name], first = value, cmp.Or(first, name)
		}
		users[first] = p
	}
	server := startServer(t, users)
	for i, user := range slices.Sorted(maps.Keys(users)) {
		t.Run(user, func(t *testing.T) {
			t.Parallel()
			t.Log(users[user].settings)
			e, dsn := newAdminEnv(t, server, user, Protocols[i%2])
			require.Empty(t, runScenarios(e, dsn, scenarios))
		})
	}
}

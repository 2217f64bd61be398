package profiles_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

var idTable = chsink.Table{Name: "t", Schema: NewSchema(RequiredField("id", Int64))}

// appendRows appends three rows through dsn, and returns the error of Commit.
func appendRows(e *Env, dsn string) error {
	e = e.WithSink(e.OpenSink(dsn, chsink.WithRetry(0, 0)))
	e.Declare(idTable, `[{"id":1},{"id":2},{"id":3}]`)
	_, err := e.Sink.Commit(e.Context())
	return err
}

// With timeout_overflow_mode = break, the server reports success for a statement that timed out. The DEFAULT slows down the insert.
func TestCommitDoesNotAcknowledgeTimedOutInsert(t *testing.T) {
	t.Parallel()
	server := startServer(t, map[string]profile{"short_timeout": {settings: map[string]string{"max_execution_time": "1", "timeout_overflow_mode": "break"}}})
	for _, protocol := range Protocols {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			e, dsn := newAdminEnv(t, server, "short_timeout", protocol)
			e.Exec("CREATE TABLE t (id Int64, slow Int64 DEFAULT id + sleepEachRow(0.5)) ORDER BY id")
			if appendRows(e, dsn) == nil {
				e.ExpectRows("SELECT count() FROM t", "3")
			}
		})
	}
}

// A materialized view's query runs with the settings of the insert.
func TestCommitViewReceivesAllRowsUnderProfileLimits(t *testing.T) {
	t.Parallel()
	users := map[string]profile{
		"limited":  {settings: map[string]string{"limit": "1"}},
		"skipping": {settings: map[string]string{"offset": "1"}},
		"filtered": {settings: map[string]string{"additional_result_filter": "id > 1"}},
		"sets":     {settings: map[string]string{"max_rows_in_set": "1000", "set_overflow_mode": "break", "max_block_size": "1000"}},
		"joins":    {settings: map[string]string{"max_rows_in_join": "1000", "join_overflow_mode": "break", "max_block_size": "1000", "join_algorithm": "hash"}},
	}
	server := startServer(t, users)
	for user := range users {
		for _, protocol := range Protocols {
			t.Run(user+"/"+protocol, func(t *testing.T) {
				t.Parallel()
				e, dsn := newAdminEnv(t, server, user, protocol)
				e.Exec("CREATE TABLE t (id Int64) ORDER BY id", "CREATE TABLE known ORDER BY n AS SELECT toInt64(number) AS n FROM numbers(20000)",
					"CREATE MATERIALIZED VIEW seen ENGINE = MergeTree ORDER BY id AS "+
						"SELECT id FROM t JOIN known ON id + 19000 = n WHERE id + 19000 IN (SELECT n FROM known)")
				if appendRows(e, dsn) == nil {
					e.ExpectRows("SELECT count() FROM seen", "3")
				}
			})
		}
	}
}

func TestLockedSettingAllowsUnaffectedModes(t *testing.T) {
	t.Parallel()
	cases := map[string]struct {
		value     string
		scenarios []scenario
	}{
		"aggregate_functions_null_for_empty":               {"1", scenarios[:3]}, // these scenarios do not read system.parts
		"show_table_uuid_in_table_create_query_if_not_nil": {"1", scenarios[:3]},
		"show_create_query_identifier_quoting_style":       {"DoubleQuotes", scenarios[:3]},
		"apply_patch_parts":                                {"0", scenarios[2:4]},               // these scenarios read no stored row
		"query_plan_lift_up_array_join":                    {"1", scenarios[len(scenarios)-1:]}, // the query has no ARRAY JOIN
	}
	users := map[string]profile{}
	for name, c := range cases {
		users[name] = profile{settings: map[string]string{name: c.value}, locked: true}
	}
	server := startServer(t, users)
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e, dsn := newAdminEnv(t, server, name, Protocols[0])
			for scenarioName, err := range runScenarios(e, dsn, c.scenarios) {
				assert.NoError(t, err, scenarioName)
			}
		})
	}
}

package modes_test

import (
	"cmp"
	"fmt"
	"html"
	"net/url"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/chtest"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

func newTableWithPolicy(policy chsink.SchemaPolicy, fields ...arrow.Field) chsink.Table {
	return chsink.Table{Name: "t", Schema: NewSchema(append([]arrow.Field{RequiredField("id", Int32)}, fields...)...), OnSchemaChange: policy}
}

func recreateTable(e *Env, columns string) {
	require.NoError(e, e.Sink.Abort(e.Context()))
	e.Exec("CREATE OR REPLACE TABLE t (id Int32, "+columns+") ORDER BY id", "INSERT INTO t (id) VALUES (0)")
}

func TestSchemaPolicyNewField(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		fields := []arrow.Field{RequiredField("n", Int32), RequiredField("extra", String)}
		row := `[{"id":1,"n":1,"extra":"x"}]`
		for _, policy := range []chsink.SchemaPolicy{chsink.AddColumns, chsink.SyncColumns} {
			recreateTable(e, "n Int32")
			e.Load(newTableWithPolicy(policy, fields...), row)
			e.ExpectColumns("t", "id|Int32", "n|Int32", "extra|Nullable(String)")
			e.ExpectRows("SELECT extra FROM t ORDER BY id", `\N`, "x")
		}
		recreateTable(e, "n Int32")
		e.RequireDeclareError(newTableWithPolicy(chsink.FailOnChange, fields...), chsink.ErrSchemaMismatch, `"extra"`)
		warnings := e.Load(newTableWithPolicy(chsink.IgnoreChanges, fields...), row).Warnings
		require.Equal(e, []string{chsink.WarnFieldIgnored, "extra"}, []string{warnings[0].Code, warnings[0].Column})
		e.ExpectRows("SELECT * FROM t ORDER BY id", "0|0", "1|1")
	})
}

func TestSchemaPolicyMissingField(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		const columns = "a Nullable(Int8), b String DEFAULT 'bar', m Int64 MATERIALIZED id * 2, l Int64 ALIAS id + 1"
		for _, policy := range []chsink.SchemaPolicy{chsink.AddColumns, chsink.IgnoreChanges} {
			recreateTable(e, columns)
			e.Load(newTableWithPolicy(policy), `[{"id":4}]`)
			e.ExpectRows("SELECT a, b, m, l FROM t WHERE id = 4", `\N|bar|8|5`)
		}
		e.RequireDeclareError(newTableWithPolicy(chsink.FailOnChange), chsink.ErrSchemaMismatch, `"a"`, `"b"`)
		e.RequireDeclareError(newTableWithPolicy(chsink.AddColumns, RequiredField("m", Int64)), chsink.ErrSchemaMismatch, "MATERIALIZED")
		e.Load(newTableWithPolicy(chsink.SyncColumns), `[{"id":5}]`)
		e.ExpectColumns("t", "id|Int32", "m|Int64", "l|Int64")

		recreateTable(e, "plain Int8")
		e.RequireDeclareError(newTableWithPolicy(chsink.AddColumns), chsink.ErrSchemaMismatch, `"plain"`, "DEFAULT")
		unmanaged := newTableWithPolicy(chsink.AddColumns)
		unmanaged.Unmanaged = true
		e.Load(unmanaged, `[{"id":1}]`)
		e.ExpectRows("SELECT count() FROM t", "2")
	})
}

func TestSchemaPolicyWiderType(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		overflowRow := `[{"id":1,"n":4294967297}]`
		for _, policy := range []chsink.SchemaPolicy{chsink.AddColumns, chsink.IgnoreChanges} {
			recreateTable(e, "n Int32")
			declared := newTableWithPolicy(policy, RequiredField("n", Int64))
			e.Declare(declared, `[{"id":1,"n":5}]`)
			require.Len(e, RequireValueErrors(e, e.Write(declared, overflowRow)), 1)
			e.Commit()
			e.ExpectRows("SELECT sum(n), any(toTypeName(n)) FROM t", "5|Int32")
		}
		e.RequireDeclareError(newTableWithPolicy(chsink.FailOnChange, RequiredField("n", Int64)), chsink.ErrSchemaMismatch, "Int32", "Int64")
		e.Load(newTableWithPolicy(chsink.SyncColumns, RequiredField("n", Int64)), overflowRow)
		e.ExpectRows("SELECT sum(n), any(toTypeName(n)) FROM t", "4294967302|Int64")

		recreateTable(e, "at DateTime64(3, 'UTC') DEFAULT '2290-01-01 00:00:00'")
		e.RequireDeclareError(newTableWithPolicy(chsink.SyncColumns, RequiredField("at", arrow.FixedWidthTypes.Timestamp_ns)), chsink.ErrSchemaMismatch, "2290")
	})
}

func TestEnsureSchemaValidatesBeforeAlter(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		recreateTable(e, "old Int8")
		declared := chsink.Table{Name: "t", Schema: NewSchema(RequiredField("id", Int64), RequiredField("new", Int64)), OnSchemaChange: chsink.SyncColumns}
		e.RequireDeclareError(declared, chsink.ErrSchemaMismatch, "key column", "FullRefresh")
		e.RequireDeclareError(newTableWithPolicy(chsink.AddColumns, RequiredField("new", Int64), RequiredField("old", arrow.ListOf(Int64))), chsink.ErrSchemaMismatch, "old")
		e.ExpectColumns("t", "id|Int32", "old|Int8")
	})
}

func TestSchemaPolicyNullValue(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		fields := []arrow.Field{NullableField("a", Int32), NullableField("b", Int32), NullableField("c", Int32)}
		const columns, nulls = "a Int32, b Int32 DEFAULT 7 CODEC(ZSTD), c Int32", `[{"id":2,"c":1}]`
		for _, policy := range []chsink.SchemaPolicy{chsink.AddColumns, chsink.SyncColumns} {
			recreateTable(e, columns)
			declared := newTableWithPolicy(policy, fields...)
			e.Declare(declared, `[{"id":1,"a":1,"b":1,"c":1}]`)
			valueErrors := RequireValueErrors(e, e.Write(declared, `[{"id":2},{"a":1,"b":1,"c":1}]`))
			require.Equal(e, []*chsink.ValueError{{Table: "t", Column: "id", Row: 1, Err: valueErrors[0].Err}}, valueErrors)
			e.ExpectColumns("t", "id|Int32", "a|Int32", "b|Int32", "c|Int32")
			require.NoError(e, e.Write(declared, nulls))
			e.Commit()
			e.ExpectColumns("t", "id|Int32", "a|Nullable(Int32)", "b|Nullable(Int32)", "c|Int32")
			e.ExpectRows("SELECT * FROM t ORDER BY id", "0|0|7|0", "1|1|1|1", `2|\N|\N|1`)
		}
		for _, policy := range []chsink.SchemaPolicy{chsink.FailOnChange, chsink.IgnoreChanges} {
			recreateTable(e, columns)
			e.Declare(newTableWithPolicy(policy, fields...))
			err := e.Write(newTableWithPolicy(policy, fields...), nulls)
			require.Equal(e, "a", RequireValueErrors(e, err)[0].Column)
			e.ExpectColumns("t", "id|Int32", "a|Int32", "b|Int32", "c|Int32")
		}
		recreateTable(e, "a Nullable(Int32)")
		keyed := chsink.Table{Name: "t", Schema: NewSchema(NullableField("id", Int32))}
		e.Declare(keyed)
		require.ErrorContains(e, e.Write(keyed, `[{}]`), "key column cannot be made Nullable")
	})
}

func TestWriteNullInReferencedColumn(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		for rest, cause := range map[string]string{
			"twice Int64 MATERIALIZED 2 * v) ORDER BY id":                     `"twice" is computed from it`,
			"PROJECTION by_v (SELECT id, sum(v) GROUP BY id)) ORDER BY id":    "projection",
			"x Int8 DEFAULT 1) ORDER BY id TTL toDate(v) + INTERVAL 100 YEAR": "TTL",
		} {
			e.Exec("CREATE OR REPLACE TABLE t (id Int64, v Int32, " + rest)
			table := chsink.Table{Name: "t", Schema: NewSchema(RequiredField("id", Int64), NullableField("v", Int32))}
			e.Declare(table)
			valueErrors := RequireValueErrors(e, e.Write(table, `[{"id": 1, "v": 1}, {"id": 2}]`))
			require.Len(e, valueErrors, 1)
			require.Equal(e, 1, valueErrors[0].Row)
			require.ErrorContains(e, valueErrors[0], cause)
			e.Load(table, `[{"id": 3, "v": 3}]`)
			e.ExpectRows("SELECT id, toTypeName(v) FROM t", "3|Int32")
		}
	})
}

func TestWriteConcurrentColumnTypeChange(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		recreateTable(e, "a Int32")
		declared := newTableWithPolicy(chsink.AddColumns, NullableField("a", Int32))
		e.Declare(declared)
		e.WithSink(e.Sink.Fork()).Load(declared, `[{"id":1}]`)
		require.NoError(e, e.Write(declared, `[{"id":2,"a":2}]`))
		e.Commit()
		e.ExpectRows("SELECT * FROM t ORDER BY id", "0|0", `1|\N`, "2|2")

		e.Declare(declared)
		e.Exec("ALTER TABLE t MODIFY COLUMN a Nullable(Int8)")
		require.NoError(e, e.Write(declared, `[{"id":3,"a":1000}]`))
		require.Error(e, e.Sink.Flush(e.Context()), "a narrower column must not get a cast")
		e.ExpectRows("SELECT count() FROM t", "3")
	})
}

func TestReplaceAltersOnlyTheStage(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		recreateTable(e, "a Int32, old Nullable(Int8)")
		first := newTableWithPolicy(chsink.SyncColumns, NullableField("a", Int32))
		first.Mode = chsink.Replace{KeepLayout: true}
		second := first
		second.Schema = NewSchema(RequiredField("id", Int32), NullableField("a", Int64), RequiredField("b", String))
		for _, commit := range []bool{false, true} {
			e.Declare(first, `[{"id":1}]`)
			e.Declare(second, `[{"id":2,"a":4294967297,"b":"x"}]`)
			require.NoError(e, e.Write(first, `[{"id":3,"a":3}]`))
			require.NoError(e, e.Sink.Flush(e.Context()))
			e.ExpectColumns("t", "id|Int32", "a|Int32", "old|Nullable(Int8)")
			if !commit {
				require.NoError(e, e.Sink.Abort(e.Context()))
			}
		}
		e.Commit()
		e.ExpectColumns("t", "id|Int32", "a|Nullable(Int64)", "b|Nullable(String)")
		e.ExpectRows("SELECT * FROM t ORDER BY id", `1|\N|\N`, "2|4294967297|x", `3|3|\N`)
	})
}

func TestUnmanagedAcceptsAnyEngine(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		declared := newTableWithPolicy(chsink.AddColumns, RequiredField("n", Int32))
		declared.Unmanaged, declared.PrimaryKey = true, []string{"n"}
		e.RequireDeclareError(declared, chsink.ErrUnknownTable, "never created")
		e.Exec("CREATE TABLE t (id Int32, n Int32) ENGINE = Null", "CREATE TABLE sums (id Int32, n Int32) ENGINE = SummingMergeTree ORDER BY id",
			"CREATE MATERIALIZED VIEW mv TO sums AS SELECT * FROM t")
		e.Load(declared, `[{"id":1,"n":2},{"id":1,"n":3}]`)
		e.ExpectRows("SELECT * FROM sums FINAL", "1|5")
		declared.Schema = NewSchema(RequiredField("n", Int32), RequiredField("more", Int32))
		e.RequireDeclareError(declared, chsink.ErrSchemaMismatch, "never altered")
		declared.FullRefresh = true
		e.RequireDeclareError(declared, chsink.ErrInvalidTable, "Unmanaged")
	})
}

func TestAddColumnsDefaultsOfStoredRows(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		recreateTable(e, "v Variant(Int8, String), d Dynamic")
		declared := newTableWithPolicy(chsink.AddColumns, RequiredField("s", arrow.StructOf(RequiredField("x", Int32))), RequiredField("n", Int32))
		declared.Columns = map[string]chsink.Column{"n": {Default: "7", NotNull: true}}
		e.Load(declared, `[{"id":1,"s":{"x":1},"n":1}]`)
		e.ExpectRows("SELECT v IS NULL AND d IS NULL, s, n, toTypeName(n) FROM t ORDER BY id", "1|(NULL)|7|Int32", "1|(1)|1|Int32")
	})
}

func TestSchemaPolicyDottedColumnNames(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		recreateTable(e, "a Int32, `a.b` Int32 DEFAULT 5")
		e.RequireDeclareError(newTableWithPolicy(chsink.SyncColumns, RequiredField("a.b", Int32)), chsink.ErrSchemaMismatch, `wipe "a.b"`)
		e.Load(newTableWithPolicy(chsink.SyncColumns))
		e.ExpectColumns("t", "id|Int32")

		recreateTable(e, "n Nested(x Int32)")
		for _, policy := range []chsink.SchemaPolicy{chsink.AddColumns, chsink.SyncColumns} {
			e.RequireDeclareError(newTableWithPolicy(policy, RequiredField("n", Int32), RequiredField("n.x", arrow.ListOf(Int32))), chsink.ErrSchemaMismatch, `beside "n.x"`)
		}
		e.Load(newTableWithPolicy(chsink.AddColumns, RequiredField("n.x", arrow.ListOf(Int32))), `[{"id":1,"n.x":[1]}]`)
		e.ExpectRows("SELECT * FROM t ORDER BY id", "0|[]", "1|[1]")
	})
}

func TestSyncColumnsDuringDirectRun(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		first := newTableWithPolicy(chsink.SyncColumns, RequiredField("a", Int32), NullableField("old", String))
		second := newTableWithPolicy(chsink.SyncColumns, RequiredField("a", Int64), NullableField("b", String))
		e.Declare(first, `[{"id":1,"a":1,"old":"x"}]`)
		e.Declare(second)
		e.ExpectRows("SELECT * FROM t", `1|1|\N`)
		require.NoError(e, e.Write(second, `[{"id":2,"a":4294967297,"b":"y"}]`))
		require.NoError(e, e.Write(newTableWithPolicy(chsink.SyncColumns, RequiredField("a", Int64)), `[{"id":3,"a":3}]`))
		require.ErrorIs(e, e.Write(newTableWithPolicy(chsink.SyncColumns, RequiredField("a", Int64), NullableField("c", String)), `[{"id":4,"a":4}]`), chsink.ErrSchemaMismatch)
		e.Commit()
		e.ExpectRows("SELECT * FROM t ORDER BY id", `1|1|\N`, "2|4294967297|y", `3|3|\N`)
	})
}

func TestSyncColumnsWideningKeepsValues(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		recreateTable(e, "f Int32 DEFAULT 5, n Decimal(9, 2) DEFAULT 1.25, d Date DEFAULT '2149-06-06', at DateTime('Asia/Tokyo') DEFAULT '2100-01-01', l Array(Int32) DEFAULT [1]")
		e.Load(newTableWithPolicy(chsink.SyncColumns, RequiredField("f", arrow.PrimitiveTypes.Float64), RequiredField("n", &arrow.Decimal128Type{Precision: 20, Scale: 3}),
			RequiredField("d", Date), RequiredField("at", TimestampMillis), RequiredField("l", arrow.ListOf(Int64))),
			`[{"id":1,"f":0.5,"n":"0.125","d":"1950-01-01","at":1,"l":[4294967297]}]`)
		e.ExpectRows("SELECT * FROM t ORDER BY id", "0|5|1.25|2149-06-06|2100-01-01 00:00:00.000|[1]", "1|0.5|0.125|1950-01-01|1970-01-01 09:00:00.001|[4294967297]")
	})
}

// The user has no DDL grants, so any statement other than SELECT and INSERT would fail.
func TestAppendWithOnlySelectAndInsertGrants(t *testing.T) {
	SkipWithout(t, PrivateServer)
	t.Parallel()
	shard := chtest.Start(t)
	address, err := url.Parse(shard.NativeDSN)
	require.NoError(t, err)
	password, _ := address.User.Password()
	server, err := chtest.NewServer(t.Context(), chtest.Config{
		XML: fmt.Sprintf("<remote_servers><remote><shard><replica><host>%s</host><port>%s</port><user>%s</user><password>%s</password></replica></shard></remote></remote_servers>",
			address.Hostname(), address.Port(), cmp.Or(address.User.Username(), "default"), html.EscapeString(password)),
		Users: "<writer><password>pw</password><profile>default</profile><grants><query>GRANT SELECT, INSERT ON default.*</query></grants></writer>",
	})
	require.NoError(t, err)
	t.Cleanup(func() { _ = server.Close() })
	for _, protocol := range Protocols {
		t.Run(protocol, func(t *testing.T) {
			remote, e := NewEnv(t, shard, protocol), NewEnv(t, server.Database("default"), protocol)
			const columns = " (id Int32, plain Int8) ENGINE = "
			remote.Exec("CREATE OR REPLACE TABLE t" + columns + "MergeTree ORDER BY id")
			e.Exec("CREATE OR REPLACE TABLE distributed_t"+columns+"Distributed(remote, '"+shard.Name+"', t)", "CREATE OR REPLACE TABLE t"+columns+"MergeTree ORDER BY id")
			dsn, err := url.Parse(e.DSN)
			require.NoError(t, err)
			dsn.User = url.UserPassword("writer", "pw")
			writer := e.WithSink(e.OpenSink(dsn.String()))
			for _, name := range []string{"distributed_t", "t"} {
				writer.Load(chsink.Table{Name: name, Schema: NewSchema(RequiredField("id", Int32)), Unmanaged: true}, `[{"id":1}]`)
			}
			writer.Load(newTableWithPolicy(chsink.SyncColumns, RequiredField("plain", arrow.PrimitiveTypes.Int8)), `[{"id":2,"plain":2}]`)
			remote.ExpectRows("SELECT * FROM t", "1|0")
			e.ExpectRows("SELECT * FROM t ORDER BY id", "1|0", "2|2")
			require.ErrorContains(t, writer.Sink.EnsureSchema(t.Context(), newTableWithPolicy(chsink.SyncColumns)), "Not enough privileges")
		})
	}
}

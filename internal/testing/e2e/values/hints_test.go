package values_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

// hintActions maps each hint phrase to the action that it advises. A hint that loses stored data must include the text in lossPhrase.
var hintActions = []struct {
	phrase, lossPhrase string
	apply              func(*Env, *chsink.Table)
}{
	{"FullRefresh", "discards all its stored rows", func(_ *Env, t *chsink.Table) { t.FullRefresh = true }},
	{"use Replace", "discard", func(_ *Env, t *chsink.Table) { t.Mode, t.FullRefresh = chsink.Replace{}, false }},
	{"set Unmanaged", "", func(_ *Env, t *chsink.Table) { t.Unmanaged = true }},
	{"Append with Unmanaged", "", func(_ *Env, t *chsink.Table) { t.Mode, t.Unmanaged = chsink.Append{}, true }},
	{"use Merge", "", func(_ *Env, t *chsink.Table) { t.Mode = chsink.Merge{} }},
	{"AddColumns", "", func(_ *Env, t *chsink.Table) { t.OnSchemaChange = chsink.AddColumns }},
	{"SyncColumns", "drops the column and its stored values", func(_ *Env, t *chsink.Table) { t.OnSchemaChange = chsink.SyncColumns }},
	{"IgnoreChanges", "discards", func(_ *Env, t *chsink.Table) { t.OnSchemaChange = chsink.IgnoreChanges }},
	{"Layout.Engine", "", func(e *Env, t *chsink.Table) {
		t.Layout.Engine = e.Exec("SELECT engine FROM system.tables WHERE database = currentDatabase() AND name = 't'")
		t.Layout.OrderBy = []string{e.Exec("SELECT sorting_key FROM system.tables WHERE database = currentDatabase() AND name = 't'")}
	}},
	{"as the PrimaryKey", "", func(_ *Env, t *chsink.Table) { t.PrimaryKey = []string{"n"} }},
	{"a DEFAULT", "", func(e *Env, _ *chsink.Table) { e.Exec("ALTER TABLE t MODIFY COLUMN old DEFAULT 1") }},
	{"the column Nullable", "", func(e *Env, _ *chsink.Table) { e.Exec("ALTER TABLE t MODIFY COLUMN n Nullable(Int64)") }},
	{"widen the column", "", func(e *Env, _ *chsink.Table) { e.Exec("ALTER TABLE t MODIFY COLUMN n Int64") }},
	{"drop it first", "loses", func(e *Env, _ *chsink.Table) { e.Exec("DROP TABLE t") }},
}

func TestErrorHintsResolveErrors(t *testing.T) {
	const (
		plain = "(id Int64, n Int64) ENGINE = "
		byID  = " ENGINE = MergeTree ORDER BY id"
		valid = `[{"id":1,"n":300}]`
		null  = `[{"id":1}]`
	)
	key, window := []string{"id"}, chsink.Window{Column: "id", Start: 0, End: 9}
	cases := []struct {
		definition string
		table      chsink.Table
		rows       string
		offered    []string
	}{
		{plain + "MergeTree ORDER BY id", chsink.Table{Mode: chsink.Upsert{}, PrimaryKey: key}, valid, []string{"FullRefresh", "set Unmanaged"}},
		{plain + "SummingMergeTree ORDER BY id", chsink.Table{}, valid, []string{"FullRefresh", "set Unmanaged", "Layout.Engine"}},
		{plain + "MergeTree ORDER BY n", chsink.Table{PrimaryKey: key}, valid, []string{"FullRefresh", "set Unmanaged", "as the PrimaryKey"}},
		{plain + "MergeTree ORDER BY -n", chsink.Table{PrimaryKey: key, Mode: chsink.Append{Atomic: true}}, valid, []string{"FullRefresh"}},
		{plain + "SummingMergeTree ORDER BY id", chsink.Table{Mode: window}, valid, []string{"use Replace"}},
		{plain + "MergeTree ORDER BY id", chsink.Table{Mode: window, FullRefresh: true}, valid, []string{"use Replace"}},
		{plain + "Buffer('', '', 1, 9, 9, 9, 9, 999, 999)", chsink.Table{}, valid, []string{"set Unmanaged"}},
		{plain + "Buffer('', '', 1, 9, 9, 9, 9, 999, 999)", chsink.Table{Mode: chsink.Replace{}}, valid, []string{"Append with Unmanaged", "drop it first"}},
		{plain + "ReplacingMergeTree PARTITION BY n ORDER BY id", chsink.Table{Mode: chsink.Upsert{}, PrimaryKey: key}, valid, []string{"use Merge"}},
		{"(n Int64) ENGINE = MergeTree ORDER BY tuple()", chsink.Table{Mode: window}, valid, []string{"use Replace"}},
		{"(id Int64, n Int64, old Int8)" + byID, chsink.Table{}, valid, []string{"SyncColumns", "a DEFAULT"}},
		{"(id Int64, n Int64, old Int8) ENGINE = MergeTree ORDER BY old", chsink.Table{}, valid, []string{"a DEFAULT"}},
		{"(id Int64, n Int64, old Int8) ENGINE = MergeTree ORDER BY old", chsink.Table{OnSchemaChange: chsink.SyncColumns}, valid, []string{"FullRefresh"}},
		{"(id Int64, n Int64, old Nullable(Int8))" + byID, chsink.Table{OnSchemaChange: chsink.FailOnChange}, valid, []string{"AddColumns", "SyncColumns"}},
		{"(id Int32, n Int64)" + byID, chsink.Table{OnSchemaChange: chsink.SyncColumns}, valid, []string{"FullRefresh", "AddColumns"}},
		{"(id Int64)" + byID, chsink.Table{Unmanaged: true}, valid, []string{"IgnoreChanges"}},
		{"(id Int64, n Int64 MATERIALIZED 1)" + byID, chsink.Table{}, valid, []string{"IgnoreChanges"}},
		{"(id Int64 MATERIALIZED 1, n Int64)" + byID, chsink.Table{PrimaryKey: key}, valid, []string{"FullRefresh"}},
		{plain + "MergeTree ORDER BY id", chsink.Table{OnSchemaChange: chsink.FailOnChange}, null, []string{"AddColumns", "the column Nullable"}},
		{plain + "MergeTree ORDER BY id", chsink.Table{OnSchemaChange: chsink.FailOnChange, Unmanaged: true}, null, []string{"the column Nullable"}},
		{plain + "MergeTree ORDER BY n", chsink.Table{Unmanaged: true}, null, nil},
		{"(id Int64, n Int8)" + byID, chsink.Table{}, valid, []string{"widen the column"}},
		{"(id Int64, n Int8) ENGINE = MergeTree ORDER BY n", chsink.Table{}, valid, nil},
	}
	RunOnBothProtocols(t, func(e *Env) {
		for i, c := range cases {
			if Protocols[i%len(Protocols)] != e.Protocol { // the messages are the same on both protocols
				continue
			}
			loadWithAction := func(apply func(*Env, *chsink.Table)) error {
				e.Exec("DROP TABLE IF EXISTS t", "CREATE TABLE t "+c.definition)
				table := withFields(c.table, idField, NullableField("n", Int64))
				table.Name = "t"
				apply(e, &table)
				err := e.Sink.EnsureSchema(e.Context(), table)
				if err == nil {
					err = e.Write(table, c.rows)
				}
				if err != nil {
					require.NoError(e, e.Sink.Abort(e.Context()))
					return err
				}
				e.Commit()
				e.ExpectRows("SELECT id FROM t", "1")
				return nil
			}
			err := loadWithAction(func(*Env, *chsink.Table) {})
			require.Error(e, err, c.definition)
			hint := regexp.MustCompile(`; .*`).FindString(err.Error())
			var offered []string
			for _, action := range hintActions {
				if strings.Contains(hint, action.phrase) {
					offered = append(offered, action.phrase)
					assert.Contains(e, hint, action.lossPhrase)
					assert.NoError(e, loadWithAction(action.apply), "%s, after: %v", action.phrase, err)
				}
			}
			assert.Equal(e, c.offered, offered, err.Error())
		}
	})
}

func TestWarnNoDeduplicationHintForViewTarget(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		table := chsink.Table{Name: "t", Schema: NewSchema(idField)}
		e.Load(table)
		e.Exec("CREATE TABLE target (id Int64) ENGINE = MergeTree ORDER BY id", "CREATE MATERIALIZED VIEW view TO target AS SELECT * FROM t")
		e.Exec(regexp.MustCompile(`ALTER .*`).FindString(JoinMessages(e.Load(table).Warnings, chsink.WarnNoDeduplication)))
		assert.Empty(e, e.Load(table).Warnings)
	})
}

package writers_test

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

func TestCommitConflictsWithConcurrentRename(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		for _, mode := range []chsink.Mode{chsink.Merge{}, chsink.Append{Atomic: true}} {
			resetTable(e)
			e.Exec("ALTER TABLE t ADD COLUMN mail Nullable(String)")
			table := newTable(mode)
			table.Schema = NewSchema(append(itemSchema.Fields(), NullableField("mail", String))...)
			e.Declare(table, `[{"p":1,"id":1,"v":1,"mail":"a"}]`)
			e.Exec("ALTER TABLE t RENAME COLUMN mail TO email")
			_, err := e.Sink.Commit(e.Context())
			require.ErrorIs(e, err, chsink.ErrConflict)
			require.ErrorContains(e, err, `may have renamed it to "email"`)
			require.NoError(e, e.Sink.Abort(e.Context()))
			e.ExpectRows("SELECT * FROM t ORDER BY id", `1|1|0|\N`, `2|2|0|\N`)
		}
	})
}

func TestWidenColumnsNeverRoundsConcurrentValue(t *testing.T) {
	const inexact = 9007199254740993
	modes := []chsink.Mode{chsink.Append{}, chsink.Append{Atomic: true}}
	RunOnBothProtocols(t, func(direct *Env) {
		widening := newTable(splitByProtocol(direct, modes)[0])
		widening.OnSchemaChange = chsink.WidenColumns
		widening.Schema = NewSchema(RequiredField("p", Int64), RequiredField("id", Int64), RequiredField("v", arrow.PrimitiveTypes.Float64))
		for _, mode := range modes {
			if mode == widening.Mode && mode == modes[1] { // the lock serializes these runs
				continue
			}
			for _, step := range []string{"`t` DROP CONSTRAINT", "`t` MODIFY COLUMN"} {
				resetTable(direct)
				e, proxy := direct.OpenProxiedSink()
				var otherErr error
				proxy.RunBefore(step, func() { otherErr = loadItems(e.Context(), direct.Sink, newTable(mode), item{1, 3, inexact}) })
				err := loadItems(e.Context(), e.Sink, widening, item{1, 4, 4})
				require.NotEqual(e, err == nil, otherErr == nil, "exactly one run must fail: %v; %v", err, otherErr)
				if err != nil {
					require.ErrorIs(e, err, chsink.ErrSchemaMismatch)
					e.ExpectRows("SELECT v FROM t WHERE id > 2", "9007199254740993")
				} else {
					e.ExpectRows("SELECT v, toTypeName(v) FROM t WHERE id > 2", "4|Float64")
				}
				require.NotContains(e, e.Exec("SHOW CREATE TABLE t"), "CONSTRAINT")
			}
		}
	})
}

func TestAtomicAppendRebuildsAfterRefusedAttach(t *testing.T) {
	RunOnBothProtocols(t, func(direct *Env) {
		resetTable(direct)
		e, proxy := direct.OpenProxiedSink()
		proxy.RunBefore(attachSQL, func() {
			e.Exec("ALTER TABLE t ADD COLUMN extra Nullable(UInt8)", "INSERT INTO t (p, id, v) VALUES (1, 3, 0)", "DELETE FROM t WHERE id = 1")
		})
		e.Load(atomicAppendTable, formatRows(item{1, 4, 1}))
		e.ExpectRows(rowsQuery, "1|3|0", "1|4|1", "2|2|0")
	})
}

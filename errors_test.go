package chsink_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/internal/testing/e2e"
)

func getError[T any](_ T, err error) error { return err }

func assertSafeToRetry(t assert.TestingT, expected bool, errsByCall map[string]error) {
	for call, err := range errsByCall {
		assert.Error(t, err, call)
		assert.Equal(t, expected, chsink.SafeToRetry(err), "%s: %v", call, err)
	}
}

func TestSafeToRetryWithoutSink(t *testing.T) {
	assertSafeToRetry(t, true, map[string]error{
		"Open":               getError(chsink.Open(t.Context(), "invalid")),
		"Ping":               chsink.Ping(t.Context(), "invalid"),
		"CheckDSN":           chsink.CheckDSN("invalid"),
		"Validate":           chsink.Table{}.Validate(),
		"ColumnType":         getError(chsink.ColumnType(e2e.RequiredField("untyped", nil))),
		"ParseMode name":     getError(chsink.ParseMode("invalid", nil)),
		"ParseMode argument": getError(chsink.ParseMode("append", modeArgs{"invalid": ""})),
		"UnmarshalText":      new(chsink.SchemaPolicy).UnmarshalText([]byte("invalid")),
	})
}

func TestSafeToRetryDependsOnRunNotOnMethod(t *testing.T) {
	e2e.RunOnOneProtocol(t, func(e *e2e.Env) {
		ctx, sink := e.Context(), e.Sink
		table := chsink.Table{Name: "t", Schema: e2e.NewSchema(e2e.RequiredField("id", e2e.Int64))}
		e.Load(table, `[{"id": 1}]`)
		callWithInvalidArguments := func() map[string]error {
			_, _, cursorErr := chsink.Cursor[time.Time](ctx, sink, "t", "id")
			return map[string]error{
				"EnsureSchema":   sink.EnsureSchema(ctx, chsink.Table{}),
				"Plan":           getError(sink.Plan(ctx, chsink.Table{})),
				"Write":          sink.Write(ctx, "t", nil),
				"CreateView":     sink.CreateView(ctx, "v", "invalid"),
				"CreateFunction": getError(sink.CreateFunction(ctx, "", nil, "1")),
				"From":           getError(sink.From(ctx, "missing")),
				"History":        getError(sink.History(ctx, "t", 1)),
				"Cursor":         cursorErr,
			}
		}
		assertSafeToRetry(e, true, callWithInvalidArguments())

		e.Declare(table, `[{"id": 2}]`)
		require.NoError(e, sink.Flush(ctx))
		assertSafeToRetry(e, false, callWithInvalidArguments())

		// These calls do not belong to the open run, so its stored row does not affect them.
		assertSafeToRetry(e, true, map[string]error{
			"Load":        getError(sink.Load(ctx, table, nil)),
			"Materialize": getError(sink.Materialize(ctx, chsink.Table{}, "SELECT 1")),
			"Clone":       sink.Clone(ctx, "missing", "copy"),
			"Delete":      getError(sink.Delete(ctx, "t", "id = ?")),
			"Stream":      getError(sink.Stream(ctx, "s", table, table)),
		})
	})
}

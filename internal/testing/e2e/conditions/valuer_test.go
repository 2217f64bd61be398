package conditions_test

import (
	"database/sql/driver"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	. "github.com/chsink/chsink/internal/testing/e2e"
)

type priceInCents int64

func (c priceInCents) Value() (driver.Value, error) { return fmt.Sprintf("%d.%02d", c/100, c%100), nil }

func TestDeleteAmbiguousValuerError(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		e.Exec("CREATE TABLE t (cents UInt32, price Decimal(9, 2)) ENGINE = MergeTree ORDER BY cents", "INSERT INTO t VALUES (20, 0.2), (2000, 20)")
		_, err := e.Sink.Delete(e.Context(), "t", "cents = ?", priceInCents(2000))
		require.ErrorContains(e, err, "int64(x)")
		_, err = e.Sink.Delete(e.Context(), "t", "price = ?", priceInCents(2000))
		require.NoError(e, err)
		e.ExpectRows("SELECT cents FROM t", "20")
	})
}

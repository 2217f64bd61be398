package usertest

import (
	"errors"
	"testing"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/chtest"
)

func TestSavePrices(t *testing.T) {
	db := chtest.Start(t) // a new database, dropped when the test ends

	for _, cents := range []map[string]int64{{"tea": 300, "cake": 450}, {"tea": 320}} {
		if err := SavePrices(t.Context(), db.NativeDSN, cents); err != nil {
			t.Fatal(err)
		}
	}
	err := SavePrices(t.Context(), db.NativeDSN, map[string]int64{"tea": 1, "cake": -1})
	if valueErr, ok := errors.AsType[*chsink.ValueError](err); !ok || valueErr.Column != "cents" {
		t.Errorf("a negative price returned %v, expected a ValueError for cents", err)
	}

	actual, err := db.Query(t.Context(), "SELECT product, cents FROM prices ORDER BY product")
	if expected := "cake\t450\ntea\t320"; err != nil || actual != expected {
		t.Errorf("got %q and %v, expected %q", actual, err, expected)
	}
}

package main

import (
	"testing"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/chtest"
)

func TestSaveStock(t *testing.T) {
	db := chtest.Start(t) // a new database, dropped when the test ends
	sink, err := chsink.Open(t.Context(), db.NativeDSN)
	if err != nil {
		t.Fatal(err)
	}
	defer sink.Close()

	if err := saveStock(t.Context(), sink, `[{"product": "tea", "units": 1}, {"product": "tea", "units": 2}]`); err != nil {
		t.Fatal(err)
	}
	actual, err := db.Query(t.Context(), "SELECT product, units FROM stock")
	if expected := "tea\t2"; err != nil || actual != expected {
		t.Errorf("got %q and %v, expected %q", actual, err, expected)
	}
}

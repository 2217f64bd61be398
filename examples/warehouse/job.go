package main

import (
	"context"
	"time"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/records"
)

type order struct {
	ID        int64  `ch:"id"`
	Customer  string `ch:"customer"`
	Cents     int64  `ch:"cents"`
	Cancelled bool   `ch:"cancelled"`
}

var orders = chsink.Table{
	Name:       "orders",
	PrimaryKey: []string{"id"},
	Mode:       chsink.Merge{Deleted: "cancelled"},
	Checks: []chsink.Check{
		{Name: "amounts are positive", Query: "SELECT id, cents FROM candidate WHERE cents <= 0"},
		{Name: "not empty", Query: "SELECT count() AS orders FROM candidate HAVING orders = 0"},
	},
}

func loadOrders(ctx context.Context, sink *chsink.Sink) (chsink.Result, error) {
	return loadRows(ctx, sink, orders, order{1, "a-17", 1200, false}, order{2, "b-42", 560, false}, order{3, "a-17", 990, false})
}

func mergeBadExport(ctx context.Context, sink *chsink.Sink) (chsink.Result, error) {
	return loadRows(ctx, sink, orders, order{2, "b-42", -650, false}, order{ID: 3, Cancelled: true}, order{4, "a-17", 300, false})
}

func mergeCorrectedExport(ctx context.Context, sink *chsink.Sink) (chsink.Result, error) {
	return loadRows(ctx, sink, orders, order{2, "b-42", 650, false}, order{ID: 3, Cancelled: true}, order{4, "a-17", 300, false})
}

func deriveTotals(ctx context.Context, sink *chsink.Sink) (chsink.Result, error) {
	totals := chsink.Table{Name: "totals", PrimaryKey: []string{"customer"}, Mode: chsink.Replace{}}
	return sink.Materialize(ctx, totals, "SELECT customer, sum(cents) AS total FROM orders GROUP BY customer")
}

type customerPlan struct {
	Customer   string    `ch:"customer"`
	Plan       string    `ch:"plan"`
	ObservedAt time.Time `ch:"seen"`
}

// backfillPlans builds history from three daily exports, in one run.
func backfillPlans(ctx context.Context, sink *chsink.Sink) (chsink.Result, error) {
	day := func(n int) time.Time { return time.Date(2026, time.March, n, 0, 0, 0, 0, time.UTC) }
	plans := chsink.Table{Name: "plans", PrimaryKey: []string{"customer"}, Mode: chsink.Snapshot{ObservedAt: "seen", CloseMissing: true}}
	return loadRows(ctx, sink, plans,
		customerPlan{"a-17", "free", day(1)}, customerPlan{"b-42", "free", day(1)},
		customerPlan{"a-17", "team", day(2)}, customerPlan{"b-42", "free", day(2)},
		customerPlan{"a-17", "team", day(3)})
}

func deleteCustomer(ctx context.Context, sink *chsink.Sink) (chsink.Result, error) {
	return sink.Delete(ctx, "orders", "customer = ?", "b-42")
}

func loadRows[T any](ctx context.Context, sink *chsink.Sink, table chsink.Table, rows ...T) (chsink.Result, error) {
	reader, err := records.Reader(func(yield func(T, error) bool) {
		for _, row := range rows {
			if !yield(row, nil) {
				return
			}
		}
	})
	if err != nil {
		return chsink.Result{}, err
	}
	defer reader.Release()
	return sink.Load(ctx, table, reader)
}

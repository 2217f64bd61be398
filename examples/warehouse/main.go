// Warehouse runs a complete nightly job on a temporary server: a load, a merge with checks, a derived table, a snapshot
// and a delete. It prints the result of each step.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/chtest"
)

func main() {
	if err := runJob(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

// step is one operation of the job, and a query that shows the effect of the operation.
type step struct {
	name        string
	run         func(context.Context, *chsink.Sink) (chsink.Result, error)
	resultQuery string
}

const ordersQuery = "SELECT id, customer, cents FROM orders ORDER BY id"

var jobSteps = []step{
	{"load", loadOrders, ordersQuery},
	{"merge a bad export", mergeBadExport, ordersQuery},
	{"merge the corrected export", mergeCorrectedExport, ordersQuery},
	{"derive", deriveTotals, "SELECT customer, total FROM totals ORDER BY customer"},
	{"backfill history", backfillPlans, "SELECT customer, plan, toDate(valid_from), toDate(valid_to) FROM plans ORDER BY customer, valid_from"},
	{"delete", deleteCustomer, ordersQuery},
}

func runJob(ctx context.Context, out io.Writer) error {
	server, err := chtest.NewServer(ctx, chtest.Config{})
	if err != nil {
		return err
	}
	defer func() { _ = server.Close() }()
	db := server.Database("default")

	sink, err := chsink.Open(ctx, db.NativeDSN) // or "clickhouse://user:password@host:9000/database"
	if err != nil {
		return err
	}
	defer sink.Close()

	for _, s := range jobSteps {
		outcome, err := formatResult(s.run(ctx, sink))
		if err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
		rows, err := db.Query(ctx, s.resultQuery)
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintf(out, "== %s\n%s\n%s\n\n", s.name, outcome, rows); err != nil {
			return err
		}
	}
	return nil
}

// formatResult returns the row counts of result as text. It returns ErrCheckFailed as text too, because the table is unchanged
// and the job can continue.
func formatResult(result chsink.Result, err error) (string, error) {
	if errors.Is(err, chsink.ErrCheckFailed) {
		return err.Error(), nil
	} else if err != nil {
		return "", err
	}
	t := result.Tables[0]
	return fmt.Sprintf("%s: %d inserted, %d updated, %d deleted", t.Name, t.Inserted, t.Updated, t.Deleted), nil
}

// Tutorial runs the steps of docs/tutorial.md on a temporary server, and prints the table after each step.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/chtest"
)

func main() {
	if err := runSteps(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func runSteps(ctx context.Context) error {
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

	for _, step := range []func(context.Context, *chsink.Sink) error{loadInitialStock, updateStock, writeBadRow, updateStockWithRetries} {
		if err := step(ctx, sink); err != nil {
			return err
		}
		rows, err := db.Query(ctx, "SELECT product, units FROM stock ORDER BY product FORMAT CSV")
		if err != nil {
			return err
		}
		fmt.Printf("%s\n\n", rows)
	}
	return nil
}

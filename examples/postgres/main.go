// Command postgres copies a table from PostgreSQL to ClickHouse: all rows on the first run, and later the rows that have
// changed. With -slot it follows PostgreSQL's write-ahead log (WAL) instead, until it is stopped. README.md has the rules and limits.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"time"

	"github.com/chsink/chsink"
)

func main() {
	var j job
	flag.StringVar(&j.sourceDSN, "from", "", "PostgreSQL's DSN (default: the PG* variables)")
	flag.StringVar(&j.destinationDSN, "to", "", "ClickHouse's DSN")
	flag.Func("table", "the table's exact `name`, in PostgreSQL's search path; the table needs a primary key; repeatable with -slot", func(name string) error {
		j.table, j.tableNames = name, append(j.tableNames, name)
		return nil
	})
	flag.StringVar(&j.cursorColumn, "cursor", "updated_at", "a timestamp column that every insert and update sets")
	flag.DurationVar(&j.overlap, "overlap", time.Minute, "how far before the cursor to start; must exceed the lag of the writers' clocks behind PostgreSQL's clock")
	flag.BoolVar(&j.forceFullCopy, "full", false, "copy all rows again, and replace the table atomically")
	flag.BoolVar(&j.clamp, "clamp", false, "store infinity, and a date or timestamp outside ClickHouse's range, as the nearest value in range, instead of stopping")
	flag.BoolVar(&j.bypassViews, "bypass-views", false, "accept that materialized views on a copy miss its full copies and, with -slot, all its changes")
	flag.StringVar(&j.cluster, "cluster", "", "the ClickHouse cluster to shard the tables over")
	flag.StringVar(&j.slotName, "slot", "", "follow the write-ahead log, and use this name for the replication slot, the publication and the stream")
	flag.DurationVar(&j.commitInterval, "interval", time.Second, "with -slot, the time between commits")
	flag.Parse()
	if j.destinationDSN == "" || j.table == "" || j.overlap < 0 || j.commitInterval <= 0 || flag.NArg() > 0 {
		fmt.Fprintln(os.Stderr, "postgres: -to and -table are required, -overlap must not be negative, -interval must be positive, and positional arguments are not accepted")
		flag.PrintDefaults()
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	run := j.copyByCursor
	if j.slotName != "" {
		run = j.replicateByWAL
	}
	if err := run(ctx, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "postgres:", err)
		os.Exit(1)
	}
}

type job struct {
	sourceDSN, destinationDSN, table, cursorColumn string
	overlap                                        time.Duration
	forceFullCopy, clamp, bypassViews              bool
	cluster                                        string

	slotName       string
	tableNames     []string
	commitInterval time.Duration
}

func printWarnings(out io.Writer, result chsink.Result) {
	for _, t := range result.Tables {
		for _, w := range t.Warnings {
			if w.Code != chsink.WarnWholeRewrite { // this warning would repeat at every commit
				fmt.Fprintf(out, "%s: %s (%d)\n", t.Name, w, w.Count)
			}
		}
	}
}

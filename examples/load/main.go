// Load copies CSV, JSON, Parquet and Arrow IPC files into ClickHouse, and prints each table's DDL, its
// first rows and the rate.
//
//	load [flags] [FILE...]
//
// Without -dsn it starts a temporary server. Without a file it loads sample rows. The file - is CSV
// or JSON on standard input. docs/loader.md has the flags and the rules.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/chtest"
)

const (
	exitFailed      = 1
	exitUsage       = 2
	exitInterrupted = 130
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the program at once
	os.Exit(runCommand(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

// runCommand runs the loader with the command-line arguments args, and returns the exit status.
func runCommand(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	opts, err := parseFlags(args, stdout)
	if errors.Is(err, flag.ErrHelp) {
		return 0
	}
	if err != nil {
		printLine(stderr, "load: %v\nRun load -h for the flags.", err)
		return exitUsage
	}
	switch err := loadAndReport(ctx, opts, stdout, stderr); {
	case err == nil:
		return 0
	case ctx.Err() != nil:
		printLine(stderr, "load: interrupted: %v", err)
		return exitInterrupted
	default:
		printLine(stderr, "load: %s", replaceOptionNames(err.Error()))
		return exitFailed
	}
}

func loadAndReport(ctx context.Context, opts options, stdout, stderr io.Writer) error {
	sources, err := prepareSources(ctx, opts)
	if err != nil {
		return err
	}
	if opts.dsn == "" {
		server, err := chtest.NewServer(ctx, chtest.Config{Log: stderr})
		if err != nil {
			return fmt.Errorf("-dsn is not set, and a temporary server did not start: %w", err)
		}
		defer func() { _ = server.Close() }()
		opts.dsn = server.Database("default").NativeDSN
		printLine(stderr, "Using a temporary ClickHouse, deleted at exit. Pass -dsn to keep the rows.")
	}

	sinkOptions := opts.valuePolicies.buildSinkOptions()
	if opts.cluster != "" {
		sinkOptions = append(sinkOptions, chsink.WithCluster(opts.cluster))
	}
	sink, err := chsink.Open(ctx, opts.dsn, sinkOptions...)
	if err != nil {
		return err
	}
	defer func() { _ = sink.Close() }()
	if opts.planOnly {
		return printPlans(ctx, stdout, sink, opts, sources)
	}

	var rejects *rejectFile
	if opts.rejectsPath != "" {
		if rejects, err = openRejectFile(opts.rejectsPath); err != nil {
			return err
		}
		defer func() { _ = rejects.Close() }()
	}
	start := time.Now()
	stopProgress := showProgress(stderr, sink)
	result, err := loadSources(ctx, sink, opts, sources, rejects)
	stopProgress()
	if err != nil {
		return err
	}
	elapsed := time.Since(start)

	// The rows are committed: a non-zero exit status would make the caller load them twice.
	if err := printTables(ctx, stdout, sink, opts.dsn, result); err != nil {
		printLine(stderr, "load: the rows are stored, but cannot be shown: %v", err)
	}
	for _, table := range result.Tables {
		for _, warning := range table.Warnings {
			printLine(stderr, "warning: %s: %s (%s, count %d)", table.Name, replaceOptionNames(warning.Message), warning.Code, warning.Count)
		}
	}
	if rejects != nil && rejects.rowCount > 0 {
		printLine(stderr, "warning: %s", rejects.formatSummary())
	}
	for _, table := range result.Tables {
		if table.Inserted+table.Updated+table.Deleted > 0 {
			printLine(stdout, "%s: %d inserted, %d updated, %d deleted", table.Name, table.Inserted, table.Updated, table.Deleted)
		}
	}
	printLine(stdout, "Loaded %s", formatThroughput(result, elapsed))
	return nil
}

// printLine writes a formatted line to w, and ignores write errors.
func printLine(w io.Writer, format string, args ...any) {
	_, _ = fmt.Fprintf(w, format+"\n", args...)
}

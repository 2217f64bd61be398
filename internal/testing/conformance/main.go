// Command conformance checks the sink against any ClickHouse, in a separate database, and prints the results. compose.yaml starts two
// replicas for the command.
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
)

// The exit statuses.
const (
	exitOK         = 0
	exitFailed     = 1 // a check FAILED
	exitIncomplete = 2 // no check failed, but the command could not start, finish or clean up
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second Ctrl-C does not wait for the clean-up
	os.Exit(run(ctx, os.Args[1:], os.Getenv("CHSINK_DSN"), os.Stdout, os.Stderr))
}

func run(ctx context.Context, args []string, defaultDSN string, stdout, stderr io.Writer) int {
	c, err := parseConfig(args, defaultDSN, stderr)
	if errors.Is(err, flag.ErrHelp) {
		return exitOK
	}
	table := &report{out: stdout, passwords: c.passwords, counts: map[checkStatus]int{}}
	if err == nil {
		err = runChecks(ctx, c, table)
	}
	if err != nil {
		fmt.Fprintln(stderr, "conformance:", c.passwords.redact(err.Error()))
	}
	switch {
	case table.counts[failed] > 0:
		return exitFailed
	case err != nil:
		return exitIncomplete
	}
	return exitOK
}

func runChecks(ctx context.Context, c config, table *report) (err error) {
	db := &database{config: c}
	defer func() { err = errors.Join(err, db.close(ctx)) }()
	if err := db.open(ctx); err != nil {
		return err
	}
	s := &suite{database: db}
	defer s.closeSinks()
	if err := s.openSinks(ctx); err != nil {
		return err
	}
	table.printHeader(db)
	for _, check := range c.checks {
		result := s.runCheck(ctx, check)
		if ctx.Err() != nil {
			return fmt.Errorf("interrupted in the check %q", check.name)
		}
		table.addResult(check.name, result)
	}
	table.printSummary()
	return nil
}

//go:build unix

// Bench measures the sink against the other ways to load ClickHouse from Go, and prints the tables of
// docs/performance.md. Run it on an idle machine.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"regexp"
	"runtime/pprof"

	"github.com/chsink/chsink/chtest"
)

// bench holds the flags and the server of one invocation.
type bench struct {
	db           *chtest.Database
	out          io.Writer
	rowCount     int
	roundCount   int
	chartFile    string
	allowMerges  bool
	wireWorkload string         // the only workload of the wire suite, or empty for all
	skip         *regexp.Regexp // matches the methods to skip; may be nil
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Args[1:], os.Stdout)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, out io.Writer) error {
	b := &bench{out: out}
	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	flags.IntVar(&b.rowCount, "rows", 2_000_000, "rows in each load")
	flags.IntVar(&b.roundCount, "rounds", 5, "repetitions of each method")
	flags.StringVar(&b.chartFile, "chart", "", "write the chart of the orders suite to this SVG `file`")
	flags.BoolVar(&b.allowMerges, "merges", true, "let the server merge parts during a load")
	flags.StringVar(&b.wireWorkload, "workload", "", "run the wire suite only on the workload with this `name`")
	profile := flags.String("cpuprofile", "", "write a CPU profile, with each method as a tag, to this `file`")
	only := flags.String("run", "", "run only the suites that match this `regexp`: orders, narrow, wide, logs, nested, modes, batches, remote, wire, trips, memory, concurrency, materialize, changes, successive, streams, commits, structs")
	flags.Func("skip", "skip the methods that match this `regexp`", func(pattern string) (err error) {
		b.skip, err = regexp.Compile(pattern)
		return err
	})
	_ = flags.Parse(args)
	suiteFilter, err := regexp.Compile(*only)
	if err != nil {
		return err
	}
	if *profile != "" {
		file, err := os.Create(*profile)
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	server, err := chtest.NewServer(ctx, chtest.Config{})
	if err != nil {
		return err
	}
	defer func() { _ = server.Close() }()
	b.db = server.Database("default")
	for _, s := range suites {
		if suiteFilter.MatchString(s.name) {
			fmt.Fprintf(out, "\n### %s\n\n", s.name)
			if err := s.run(b, ctx); err != nil {
				return fmt.Errorf("%s: %w", s.name, err)
			}
		}
	}
	return nil
}

func (b *bench) exec(ctx context.Context, statements ...string) error {
	for _, sql := range statements {
		if _, err := b.db.Query(ctx, sql); err != nil {
			return err
		}
	}
	return nil
}

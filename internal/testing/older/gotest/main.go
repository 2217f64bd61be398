//go:build linux || darwin

// Gotest runs `go test` against ClickHouse 26.5, over HTTP only:
//
//	go run ./internal/testing/older/gotest [-compatibility 25.8] PACKAGE... [TEST FLAG...]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/chsink/chsink/internal/testing/older"
)

func main() {
	compatibility := flag.String("compatibility", "", "the release whose default settings the server takes, such as 25.8")
	flag.Parse()
	if err := run(*compatibility, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "gotest:", err)
		os.Exit(1)
	}
}

func run(compatibility string, args []string) error {
	server, err := older.Start(context.Background(), compatibility)
	if err != nil {
		return err
	}
	dsn := server.Database("").HTTPDSN
	test := exec.Command("go", append([]string{"test", "-count=1"}, args...)...)
	test.Stdout, test.Stderr = os.Stdout, os.Stderr
	// With a single DSN, chtest would query the server for its native port. No test uses the second DSN.
	test.Env = append(os.Environ(), "CHTEST_DSN="+dsn+" "+strings.Replace(dsn, "http", "clickhouse", 1), "CHTEST_BACKEND=", "CHSINK_OLDER=1")
	return errors.Join(test.Run(), server.Close())
}

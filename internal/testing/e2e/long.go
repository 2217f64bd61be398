package e2e

import (
	"flag"
	"os"
	"strings"
	"testing"
)

// inLongRun is true in CI, which has more time than a plain `go test`.
var inLongRun = os.Getenv("CHSINK_LONG") != ""

// InLongRun reports whether CHSINK_LONG is set.
func InLongRun() bool { return inLongRun }

// SkipUnlessLong skips a slow test in the short run. Passing -run, or a flag that the test's package defines, enables the test.
func SkipUnlessLong(t testing.TB) {
	t.Helper()
	requested := inLongRun
	flag.Visit(func(f *flag.Flag) {
		requested = requested || f.Name == "test.run" || !strings.HasPrefix(f.Name, "test.")
	})
	if !requested {
		t.Skip("a long test: set CHSINK_LONG=1, or name it with -run")
	}
}

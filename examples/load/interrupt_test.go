//go:build linux || darwin

package main

import (
	"bufio"
	"context"
	"io"
	"os"
	"os/exec"
	"regexp"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink/chtest"
)

// runAndInterrupt starts a very long replace on a pseudo-terminal, and sends Ctrl-C once progress shows rows.
func runAndInterrupt(t *testing.T, args ...string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, os.Args[0], append(args, "-mode", "replace", "-rows", "2000000000")...)
	cmd.Env = append(os.Environ(), runMainVariable+"=1")
	terminal, err := pty.Start(cmd)
	require.NoError(t, err)
	defer func() { _ = terminal.Close() }()

	output := bufio.NewReader(terminal)
	require.True(t, regexp.MustCompile(`[1-9]\d* rows .* rows/s`).MatchReader(output), "no progress was shown")
	_, err = io.WriteString(terminal, "\x03")
	require.NoError(t, err)
	rest, _ := io.ReadAll(output) // reading a closed pseudo-terminal returns an error, not EOF
	require.Error(t, cmd.Wait())
	require.Equal(t, exitInterrupted, cmd.ProcessState.ExitCode(), string(rest))
	require.Contains(t, string(rest), "The run is aborted")
	require.NotContains(t, string(rest), "refused")
}

func TestMainInterruptLeavesTableUnchanged(t *testing.T) {
	db := chtest.Start(t)
	requireSuccess(t, "-dsn", db.NativeDSN, "-rows", "3")
	runAndInterrupt(t, "-dsn", db.NativeDSN)
	require.Equal(t, "sample", runQuery(t, db, "SHOW TABLES"))
	require.Equal(t, "3", runQuery(t, db, "SELECT count() FROM sample"))
}

func TestMainInterruptDeletesTemporaryServer(t *testing.T) {
	tmp := t.TempDir()
	t.Setenv("TMPDIR", tmp)
	runAndInterrupt(t)
	entries, err := os.ReadDir(tmp)
	require.NoError(t, err)
	require.Empty(t, entries)
}

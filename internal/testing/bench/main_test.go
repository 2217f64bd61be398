//go:build unix

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Every load is checked against the server's own Arrow reader, so a run without an error shows that the methods agree.
func TestRunMethodsStoreSameRows(t *testing.T) {
	var out strings.Builder
	file := filepath.Join(t.TempDir(), "chart.svg")
	require.NoError(t, run(t.Context(), []string{"-rows", "2000", "-rounds", "1", "-run", "orders|nested|remote|wire|structs", "-workload", "events", "-chart", file}, &out))
	require.Equal(t, 2, strings.Count(out.String(), "| clickhouse-go, row Append |"))
	require.Contains(t, out.String(), "| slow link, HTTP, zstd |")
	require.Contains(t, out.String(), "| clickhouse-go, AppendStruct |")
	require.Contains(t, out.String(), "| events | 2000 |")
	svg, err := os.ReadFile(file)
	require.NoError(t, err)
	require.Equal(t, 2, strings.Count(string(svg), "#1f6feb"))
}

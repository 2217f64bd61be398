package chsink_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Users copy the examples into other modules, which cannot import an internal package.
func TestExamplesImportNoInternalPackage(t *testing.T) {
	t.Parallel()
	importCount := 0
	require.NoError(t, filepath.WalkDir("examples", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".go" {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, importSpec := range file.Imports {
			importCount++
			assert.NotContains(t, strings.Split(strings.Trim(importSpec.Path.Value, "\"`"), "/"), "internal", path)
		}
		return nil
	}))
	require.NotZero(t, importCount)
}

// listOTelDependencies returns the OpenTelemetry packages among the transitive imports of packages.
func listOTelDependencies(t *testing.T, packages ...string) []string {
	list := exec.CommandContext(t.Context(), "go", append([]string{"list", "-deps"}, packages...)...)
	list.Stderr = t.Output()
	out, err := list.Output()
	require.NoError(t, err)
	return slices.DeleteFunc(strings.Fields(string(out)), func(name string) bool { return !strings.HasPrefix(name, "go.opentelemetry.io/") })
}

func TestOpenTelemetryImportedOnlyByChotel(t *testing.T) {
	t.Parallel()
	const driver = "github.com/ClickHouse/clickhouse-go/v2"
	// The driver and testcontainers import parts of the OpenTelemetry API themselves.
	assert.Subset(t, listOTelDependencies(t, driver), listOTelDependencies(t, "."))
	assert.Subset(t, listOTelDependencies(t, driver, "github.com/testcontainers/testcontainers-go"), listOTelDependencies(t, "./chtest"))
	assert.Empty(t, listOTelDependencies(t, "./records"))

	all := listOTelDependencies(t, ".", "./records", "./chtest", "./chotel")
	require.Contains(t, all, "go.opentelemetry.io/otel/metric")
	for _, name := range all {
		assert.NotContains(t, name, "go.opentelemetry.io/otel/sdk")
	}
}

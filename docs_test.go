package chsink_test

import (
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// snippetImports and snippetVariables list what a snippet in the docs may use without declaring it.
var snippetImports = []string{
	"context", "errors", "fmt", "log", "log/slog", "os", "strings", "testing", "time", "crypto/tls", "sync/atomic",
	"database/sql/driver", "go.opentelemetry.io/otel/trace",
	"github.com/ClickHouse/clickhouse-go/v2",
	"github.com/apache/arrow-go/v18/arrow", "github.com/apache/arrow-go/v18/arrow/array", "github.com/apache/arrow-go/v18/arrow/memory",
	"github.com/chsink/chsink", "github.com/chsink/chsink/chtest", "github.com/chsink/chsink/records",
	"github.com/chsink/chsink/chotel", "github.com/shopspring/decimal", "github.com/stretchr/testify/require",
}

const snippetVariables = `var (
	ctx     context.Context
	dsn     string
	err     error
	sink    *chsink.Sink
	table   chsink.Table
	schema  *arrow.Schema
	batch   arrow.RecordBatch
	reader  array.RecordReader
	readDay func(time.Time) array.RecordReader
)`

var goBlockPattern = regexp.MustCompile("(?ms)^[ \t]*```go[ \t]*\r?\n(.*?)^[ \t]*```")

func TestDocsSnippetsCompile(t *testing.T) {
	t.Parallel()
	checker := newSnippetChecker(t)
	require.Len(t, checker.checkSnippet("page.md", 7, "_, _ = sink.Commit()\n"), 1, "an invalid call must be reported")

	docs, _ := filepath.Glob("docs/*.md")
	examples, _ := filepath.Glob("examples/*/*.md")
	snippets := 0
	for _, page := range slices.Concat([]string{"README.md"}, docs, examples) {
		content, err := os.ReadFile(page)
		require.NoError(t, err)
		text := string(content)
		for _, match := range goBlockPattern.FindAllStringSubmatchIndex(text, -1) {
			snippets++
			for _, err := range checker.checkSnippet(page, 1+strings.Count(text[:match[2]], "\n"), text[match[2]:match[3]]) {
				t.Error(err)
			}
		}
	}
	require.NotZero(t, snippets)
}

type snippetChecker struct {
	fileSet  *token.FileSet
	importer types.Importer
}

// newSnippetChecker imports the export data that this test's build has cached, so no package is compiled again.
func newSnippetChecker(t *testing.T) snippetChecker {
	build, _ := debug.ReadBuildInfo()
	race := slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	args := []string{"list", "-export", "-race=" + strconv.FormatBool(race), "-f", "{{.Export}}"}
	list := exec.CommandContext(t.Context(), "go", append(args, snippetImports...)...)
	list.Stderr = t.Output()
	out, err := list.Output()
	require.NoError(t, err)
	exports, files := strings.Split(string(out), "\n"), token.NewFileSet()
	return snippetChecker{files, importer.ForCompiler(files, "gc", func(path string) (io.ReadCloser, error) {
		if i := slices.Index(snippetImports, path); i >= 0 {
			return os.Open(exports[i])
		}
		return nil, fmt.Errorf("add %s to snippetImports", path)
	})}
}

// checkSnippet type-checks snippet as top-level declarations or, if that does not parse, as the body of a function that returns an error.
// Unused variables and imports are allowed.
func (c snippetChecker) checkSnippet(page string, line int, snippet string) (errs []error) {
	header := `package snippet; import ("` + strings.Join(snippetImports, `"; "`) + `"); ` + snippetVariables + "\n"
	snippet = fmt.Sprintf("\n//line %s:%d:1\n%s", page, line, snippet)
	file, err := parser.ParseFile(c.fileSet, "", header+snippet, 0)
	if err != nil {
		if file, err = parser.ParseFile(c.fileSet, "", header+"func _() error {"+snippet+"return nil\n}", 0); err != nil {
			return []error{err}
		}
	}
	config := types.Config{Importer: c.importer, Error: func(err error) {
		if text := err.Error(); !strings.Contains(text, " and not used") {
			errs = append(errs, err)
		}
	}}
	_, _ = config.Check("snippet", c.fileSet, []*ast.File{file}, nil) // config.Error collects every error in errs
	return errs
}

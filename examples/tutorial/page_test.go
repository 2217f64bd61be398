package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const repositoryRoot = "../.."

var (
	goBlockPattern   = regexp.MustCompile("(?ms)^```go *(.*?)\n(.*?)^```")
	textBlockPattern = regexp.MustCompile("(?ms)^```text\n(.*?)^```")
	indentPattern    = regexp.MustCompile(`(?m)^\t+`)
)

func readFile(t *testing.T, path ...string) string {
	text, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return string(text)
}

// The opening fence of each Go block names the file that the block quotes.
func TestTutorialPageGoBlocksMatchSource(t *testing.T) {
	blocks := goBlockPattern.FindAllStringSubmatch(readFile(t, repositoryRoot, "docs/tutorial.md"), -1)
	require.NotEmpty(t, blocks)
	for _, block := range blocks {
		file, code := block[1], block[2]
		require.NotEmpty(t, file, "this block names no file:\n%s", code)
		require.Contains(t, indentPattern.ReplaceAllString(readFile(t, repositoryRoot, file), ""), "\n"+indentPattern.ReplaceAllString(code, ""), file)
	}
}

func TestRunStepsOutputMatchesPage(t *testing.T) {
	out, err := os.Create(filepath.Join(t.TempDir(), "out"))
	require.NoError(t, err)
	defer func(stdout *os.File) { os.Stdout = stdout; _ = out.Close() }(os.Stdout)
	os.Stdout = out
	require.NoError(t, runSteps(t.Context()))

	var expected strings.Builder
	for _, block := range textBlockPattern.FindAllStringSubmatch(readFile(t, repositoryRoot, "docs/tutorial.md"), -1) {
		expected.WriteString(block[1] + "\n")
	}
	require.Equal(t, expected.String(), readFile(t, out.Name()))
}

package chsink

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// The root package repeats the internal values so that go doc shows them.
func TestPublicConstantsMatchInternalValues(t *testing.T) {
	readConstants := func(pattern string, files ...string) map[string]string {
		found := map[string]string{}
		for _, file := range files {
			source, err := os.ReadFile(file)
			require.NoError(t, err)
			for _, match := range regexp.MustCompile(`(?m)^\t(`+pattern+`) += ("\w+")`).FindAllStringSubmatch(string(source), -1) {
				found[strings.TrimPrefix(match[1], "Outcome")] = match[2]
			}
		}
		return found
	}
	public := readConstants(`(?:Warn|Outcome)\w+`, "result.go")
	require.Equal(t, `"view_bypassed"`, public["WarnViewBypassed"])
	require.Equal(t, readConstants(`[A-Z]\w+`, "internal/report/warning.go", "internal/history/history.go"), public)
}

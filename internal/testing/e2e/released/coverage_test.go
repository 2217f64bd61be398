package released_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
)

const (
	moduleRoot    = "../../../.."
	recordingHint = "add a scenario that uses it, and record it as docs/developing.md describes"
)

var (
	recordLiteral = regexp.MustCompile(`'(\[\{"name":.*?\}\])'\)`)
	codeSpan      = regexp.MustCompile("`(\\w+)`")
)

// readFixtureRecords returns the object of each table in the records of all pending commits.
func readFixtureRecords(t *testing.T) (records []map[string]any) {
	for _, s := range scenarios {
		for _, r := range listReleases(t, s.dumpFile(0)) {
			for _, match := range recordLiteral.FindAllStringSubmatch(r.readFixture(t, s.dumpFile(0)), -1) {
				var tables []map[string]any
				require.NoError(t, json.Unmarshal([]byte(match[1]), &tables))
				records = append(records, tables...)
			}
		}
	}
	return records
}

// collectValues adds to values the non-zero values in node, by path. A path omits list indexes and partition ids.
func collectValues(values map[string][]any, path string, node any) {
	switch node := node.(type) {
	case map[string]any:
		for member, value := range node {
			if strings.HasSuffix(path, ".before") {
				collectValues(values, path+"[]", value)
			} else {
				collectValues(values, strings.TrimSuffix(path, "[]")+"."+member, value)
			}
		}
	case []any:
		for _, element := range node {
			collectValues(values, path, element)
		}
	default:
		if node != nil && !reflect.ValueOf(node).IsZero() {
			values[path] = append(values[path], node)
		}
	}
}

func TestFixturesCoverRecord(t *testing.T) {
	t.Parallel()
	values, argumentsByMode := map[string][]any{}, map[any]map[string][]any{}
	for _, record := range readFixtureRecords(t) {
		if argumentsByMode[record["mode"]] == nil {
			argumentsByMode[record["mode"]] = map[string][]any{}
		}
		collectValues(argumentsByMode[record["mode"]], "", record["arguments"])
		record["arguments"] = true // the members of arguments depend on the mode
		collectValues(values, "", record)
	}
	manual, err := os.ReadFile(filepath.Join(moduleRoot, "docs", "formats.md"))
	require.NoError(t, err)

	t.Run("members", func(t *testing.T) {
		members := map[string]bool{}
		for path := range values {
			for member := range strings.SplitSeq(path[1:], ".") {
				members[member] = true
				require.Contains(t, string(manual), "`"+member+"`", "docs/formats.md lacks the member %s", path)
			}
		}
		table := regexp.MustCompile("(?m)^\\| `name`.*\n(\\|.*\n)*").Find(manual)
		require.NotNil(t, table, "docs/formats.md has no table that starts with the member name")
		for row := range strings.Lines(string(table)) {
			for _, match := range codeSpan.FindAllStringSubmatch(strings.Split(row, "|")[1], -1) {
				require.Contains(t, members, match[1], recordingHint)
			}
		}
	})
	t.Run("actions", func(t *testing.T) {
		row := regexp.MustCompile("(?m)^\\| `action`.*?\\|(.*)").FindSubmatch(manual)
		require.NotNil(t, row, "docs/formats.md has no table row for the member action")
		actions := codeSpan.FindAllStringSubmatch(string(row[1]), -1)
		require.NotEmpty(t, actions)
		for _, action := range actions {
			require.Contains(t, values[".shards.action"], action[1], recordingHint)
		}
	})
	t.Run("arguments", func(t *testing.T) {
		for _, name := range chsink.Modes() {
			if name == "replace" || name == "window" { // a stream cannot have these modes
				continue
			}
			require.Contains(t, argumentsByMode, name, recordingHint)
			mode, err := chsink.ParseMode(name, nil)
			require.NoError(t, err)
			for field := range reflect.TypeOf(mode).Fields() {
				require.Contains(t, argumentsByMode[name], "."+field.Name, "mode %s: %s", name, recordingHint)
			}
		}
	})
}

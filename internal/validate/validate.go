// Package validate checks a table's engine, version and keys against a mode's requirements. It uses no network.
// Each check returns a message for each problem.
package validate

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/chsink/chsink/internal/chtype"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/sqltext"
)

// IsReplaceable reports whether the engine stores its rows locally, so that a local table can replace the table.
func IsReplaceable(s ddl.Storage) bool {
	return s.IsMergeTree() || slices.Contains([]string{"Memory", "Log", "TinyLog", "StripeLog", "Null"}, s.Engine)
}

func IsInsertable(s ddl.Storage) bool {
	return !slices.Contains([]string{"View", "Dictionary", "Merge"}, s.Engine)
}

func CheckEngine(s ddl.Storage, family string, hints ...string) []string {
	if s.EngineFamily() == family {
		return nil
	}
	return []string{fmt.Sprintf("the engine is %s, and the declaration needs %s; %s", s.Engine, family, report.JoinHints(hints...))}
}

// CheckUpsertTable checks that the table keeps the newest row of each key. args are the declared version and deleted columns.
func CheckUpsertTable(columns ddl.Columns, s ddl.Storage, key, args []string, hasServerVersion bool, hints ...string) []string {
	problems := slices.Concat(CheckEngine(s, ddl.ReplacingMergeTree, hints...), CheckSortingKeyEquivalent(columns, s, key, hints...))
	if actualArgs := unquoteColumnNames(s.EngineArgs()); s.EngineFamily() == ddl.ReplacingMergeTree && !slices.Equal(actualArgs, args) && !hasServerVersion {
		problems = append(problems, fmt.Sprintf("the engine is ReplacingMergeTree(%s), and Version and Deleted need ReplacingMergeTree(%s); %s",
			strings.Join(actualArgs, ", "), strings.Join(args, ", "), report.JoinHints(append([]string{"declare the engine's arguments as Version and Deleted",
				report.HintIf(len(args) == 0 && len(actualArgs) == 1, "omit the version from the schema and give its column an increasing DEFAULT, such as now64()")}, hints...)...)))
	}
	if len(args) == 0 && !KeyDeterminesPartition(s, key) {
		problems = append(problems, fmt.Sprintf("PARTITION BY %s uses a column outside the PrimaryKey, so without a Version an older row "+
			"can replace a newer row; use Merge, or set Version when the table is created", s.PartitionBy))
	}
	return problems
}

// CheckRewritable checks that no column shadows a virtual column that a rewrite reads.
func CheckRewritable(columns ddl.Columns) []string {
	var problems []string
	for _, c := range columns {
		if slices.Contains([]string{"_partition_id", "_part", "_part_offset"}, c.Name) {
			problems = append(problems, fmt.Sprintf("column %q shadows a virtual column that this mode reads; rename it", c.Name))
		}
	}
	return problems
}

func KeyDeterminesPartition(s ddl.Storage, key []string) bool {
	return DependsOnlyOn(s.PartitionBy, key)
}

// DependsOnlyOn reports whether expr references only columns in key.
func DependsOnlyOn(expr string, key []string) bool {
	tokens, _ := sqltext.Tokenize(expr)
	return !slices.ContainsFunc(sqltext.ListColumnNames(expr), func(name string) bool {
		quoted := slices.ContainsFunc(tokens, func(t sqltext.Token) bool { return t.Kind == sqltext.Name && t.Text == name })
		return !slices.Contains(key, name) && (quoted || strings.Trim(name, "0123456789") != "") // `2024` is a column, and 2024 a number
	})
}

// IsVolatile reports whether expr can return different values when it is evaluated again on the same block.
func IsVolatile(expr string) bool { return volatileCall.MatchString(expr) }

var (
	volatileCall   = regexp.MustCompile(`(?i)\b(rand\w*|generate\w*|now\w*|today|yesterday|current_?\w+|uptime|(initial_?)?query_?id|blockNumber|rowNumberInAllBlocks)\s*\(`)
	positionalCall = regexp.MustCompile(`\b(rowNumberInBlock|blockSize|hostName|serverUUID)\s*\(`)
)

// CheckShardingKey checks that the sharding key expr routes all rows with the same key to the same shard.
func CheckShardingKey(expr string, key []string, hint string) []string {
	if DependsOnlyOn(expr, key) && !IsVolatile(expr) && !positionalCall.MatchString(expr) {
		return nil
	}
	return []string{fmt.Sprintf("the sharding key %s does not depend on the PrimaryKey (%s) alone, so a key could miss its older rows; %s",
		expr, strings.Join(key, ", "), hint)}
}

// FindNestedGroups returns each group of two or more Array columns that the server treats as one Nested column.
func FindNestedGroups(columns ddl.Columns, s ddl.Storage) []ddl.Columns {
	if s.Settings["share_nested_offsets"] == "0" {
		return nil
	}
	var groups []ddl.Columns
	index := map[string]int{}
	for _, c := range columns {
		prefix, rest, _ := strings.Cut(c.Name, ".")
		if prefix == "" || rest == "" || c.Type.Kind != chtype.Array {
			continue
		}
		if _, ok := index[prefix]; !ok {
			index[prefix], groups = len(groups), append(groups, nil)
		}
		groups[index[prefix]] = append(groups[index[prefix]], c)
	}
	return slices.DeleteFunc(groups, func(members ddl.Columns) bool { return len(members) < 2 })
}

// CheckNestedNames reports the columns of FindNestedGroups, whose arrays would need equal lengths.
func CheckNestedNames(columns ddl.Columns, s ddl.Storage) []string {
	var problems []string
	for _, members := range FindNestedGroups(columns, s) {
		for i, member := range members[1:] {
			problems = append(problems, fmt.Sprintf("ClickHouse treats list columns %q and %q as one Nested column and requires equal lengths; "+
				"rename them or, when the table is created, set share_nested_offsets to 0 in Layout.Settings if the server supports it", members[i].Name, member.Name))
		}
	}
	return problems
}

// CheckNullableKeys reports the sorting key's columns that contain a Nullable type.
func CheckNullableKeys(columns ddl.Columns, s ddl.Storage) []string {
	var problems []string
	sortingColumns, allowsNullableKey := unquoteColumnNames(sqltext.SplitList(s.OrderBy)), strings.Trim(s.Settings["allow_nullable_key"], "'") == "1"
	for _, c := range columns {
		if !allowsNullableKey && slices.Contains(sortingColumns, c.Name) && c.Type.Contains(chtype.Nullable) {
			problems = append(problems, fmt.Sprintf("key column %q would be %s, which ClickHouse does not allow in a sorting key; "+
				"give it a Type without Nullable in Columns, or set allow_nullable_key to 1 in Layout.Settings", c.Name, c.Type))
		}
	}
	return problems
}

// CheckNameLength checks that t fits in a file name. The server escapes each byte other than a letter, digit or _ as three bytes.
func CheckNameLength(t sqltext.TableName) []string {
	const maxLength = 213
	name := t.Database + t.Name
	if length := len(name) + 2*len(unescapedBytes.ReplaceAllString(name, "")); length > maxLength {
		return []string{fmt.Sprintf("the names of the database and the table take %d bytes as a file name, and the server allows %d; shorten them", length, maxLength)}
	}
	return nil
}

var unescapedBytes = regexp.MustCompile(`\w+`)

// unquoteColumnNames returns expressions with each plain column name unquoted.
func unquoteColumnNames(expressions []string) []string {
	names := slices.Clone(expressions)
	for i, expr := range names {
		if name, ok := sqltext.ParseColumnName(expr); ok {
			names[i] = name
		}
	}
	return names
}

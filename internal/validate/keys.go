package validate

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/sqltext"
)

// CheckSortingKeyEquivalent checks that the sorting key contains every column of key, and otherwise only expressions that key determines.
func CheckSortingKeyEquivalent(columns ddl.Columns, s ddl.Storage, key []string, hints ...string) []string {
	if slices.ContainsFunc(sqltext.SplitList(s.FormatSortingKey()), func(expr string) bool { return !isDeterminedByKey(key, expr, columns.IndexByName()) }) {
		return formatKeyMismatch(s, key, hints)
	}
	return CheckSortingKeyContains(s, key, hints...)
}

// CheckSortingKeyContains checks that the sorting key contains every column of key, so that the engine never merges distinct keys.
func CheckSortingKeyContains(s ddl.Storage, key []string, hints ...string) []string {
	sortingColumns := s.ListSortingColumns()
	if slices.ContainsFunc(key, func(name string) bool { return !slices.Contains(sortingColumns, name) }) {
		return formatKeyMismatch(s, key, hints)
	}
	return nil
}

func formatKeyMismatch(s ddl.Storage, key, hints []string) []string {
	expressions := sqltext.SplitList(s.OrderBy)
	hasOnlyColumns := len(expressions) > 0 && len(s.ListSortingColumns()) == len(expressions)
	return []string{fmt.Sprintf("the sorting key is (%s), and the PrimaryKey is (%s); %s", strings.Join(unquoteColumnNames(expressions), ", "), strings.Join(key, ", "),
		report.JoinHints(append([]string{report.HintIf(hasOnlyColumns, "declare the sorting key as the PrimaryKey")}, hints...)...))}
}

// The server rejects these calls in a sorting key, but allows them in a MATERIALIZED column that the key references.
var (
	lookupCall = regexp.MustCompile(`(?i)\b(dict\w+|joinGet\w*|get\w+|file\w*|has\w*InTable|catboost\w+|naiveBayes\w+|timeSeries\w+)\s*\(`)
	randomCall = regexp.MustCompile(`(?i)\b(rand\w*|generateUUIDv4|generateRandom\w*|dateTimeToUUIDv7|fuzzBits|array\w*(Shuffle|RandomSample|Partial\w*Sort)|` +
		`(initial_?)?query_?id|uptime|block(Number|SerializedSize)|rowNumberInAllBlocks|running\w+|neighbor|lowCardinality(Keys|Indices))\s*\(`)
	// A call without arguments, such as user() or version(), depends on the time, the session or the server.
	nullaryCall  = regexp.MustCompile(`\w+\s*\(\s*\)`)
	constantCall = regexp.MustCompile(`^(pi|e|tuple|array|map|emptyArray\w+)\b`)
)

var hashCall = regexp.MustCompile(`(?i)\b(\w*(hash|fingerprint)\w*|xxh3\w*|crc\d+\w*|(half)?md\d|sha\d\w*|blake3)\s*\(`)

func isNondeterministic(expr string) bool {
	return IsVolatile(expr) || positionalCall.MatchString(expr) || lookupCall.MatchString(expr) || randomCall.MatchString(expr) ||
		slices.ContainsFunc(nullaryCall.FindAllString(expr, -1), func(call string) bool { return !constantCall.MatchString(call) })
}

// isDeterminedByKey reports whether the columns of key determine expr, directly or through MATERIALIZED columns.
func isDeterminedByKey(key []string, expr string, columns map[string]ddl.Column) bool {
	if isNondeterministic(expr) {
		return false
	}
	determined := slices.Clone(key)
	for _, name := range sqltext.ListColumnNames(expr) {
		if column := columns[name]; column.IsComputed() {
			delete(columns, name) // prevents infinite recursion through a lambda parameter with the same name
			if isDeterminedByKey(key, column.Default, columns) {
				determined = append(determined, name)
			}
			columns[name] = column
		}
	}
	return DependsOnlyOn(expr, determined)
}

// HasServerVersion reports whether defaults fill the arguments of a ReplacingMergeTree safely: the version with a value that is
// neither random nor a hash, and the deleted flag with 0. columns are the columns that have no field in the schema.
func HasServerVersion(columns ddl.Columns, s ddl.Storage) bool {
	args, byName := unquoteColumnNames(s.EngineArgs()), columns.IndexByName()
	if s.EngineFamily() != ddl.ReplacingMergeTree || len(args) == 0 {
		return false
	}
	return byName[args[0]].Default != "" && !isRandomlyOrdered(args[0], columns.IndexByName()) &&
		(len(args) == 1 || slices.Contains([]string{"0", "false"}, byName[args[1]].Default))
}

// isRandomlyOrdered reports whether the default of the column name, or of a dependency, has no meaningful order. It deletes from columns.
func isRandomlyOrdered(name string, columns map[string]ddl.Column) bool {
	expr := columns[name].Default
	delete(columns, name)
	return randomCall.MatchString(expr) || positionalCall.MatchString(expr) || hashCall.MatchString(expr) ||
		slices.ContainsFunc(sqltext.ListColumnNames(expr), func(dependency string) bool { return isRandomlyOrdered(dependency, columns) })
}

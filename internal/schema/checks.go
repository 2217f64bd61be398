package schema

import (
	"fmt"
	"slices"
	"strings"

	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/sqltext"
)

// Check is a caller's query that must return no row before a commit publishes.
type Check struct{ Name, Query string }

// FormatFromExpression returns Query as a FROM expression in which candidate reads from source. It lists columns, since * omits computed columns.
func (c Check) FormatFromExpression(source string, columns ddl.Columns) string {
	return fmt.Sprintf("(WITH candidate AS (SELECT %s FROM %s) SELECT * FROM %s)", sqltext.QuoteIdents(columns.FilterNames(ddl.Column.IsReadable)), source, sqltext.FormatSubquery(c.Query))
}

func (d *Declaration) validateChecks(problems *report.Problems) {
	if len(d.Checks) > 0 && !d.IsStaged() {
		stagedMode := "Append{Atomic: true}"
		if d.Traits.UsesReplacingEngine {
			stagedMode = "Merge"
		}
		problems.Addf("mode %s makes rows visible during the run, before Checks are evaluated; use %s%s, or a stream",
			d.Mode.Name(), stagedMode, report.HintIf(d.Unmanaged, " without Unmanaged"))
	}
	for i, check := range d.Checks {
		switch {
		case check.Name == "":
			problems.Addf("Checks[%d] has no Name", i)
		case slices.ContainsFunc(d.Checks[:i], func(other Check) bool { return other.Name == check.Name }):
			problems.Addf("two Checks are named %q", check.Name)
		}
		if strings.TrimSpace(check.Query) == "" {
			problems.Addf("Checks[%d] has no Query; set a SELECT from candidate that returns the invalid rows", i)
		}
	}
}

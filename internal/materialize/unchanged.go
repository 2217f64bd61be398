package materialize

import (
	"fmt"

	"github.com/chsink/chsink/internal/chtype"
	"github.com/chsink/chsink/internal/convert"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/sqlcast"
	"github.com/chsink/chsink/internal/sqltext"
)

// A row's list of unchanged fields is validated as in Write. The values of the listed fields are neither checked nor cast.

const itemParameter = ddl.ReservedPrefix + "item"

func formatIsUnchanged(list *convert.UnchangedSpec, field string) string {
	return "has(" + sqltext.QuoteIdent(list.Field) + ", " + sqltext.QuoteLiteral(field) + ")"
}

// excludeUnchangedFields restricts each of checks to the rows in which its target is present.
func excludeUnchangedFields(list *convert.UnchangedSpec, checks []valueCheck) []valueCheck {
	if list != nil {
		for i, check := range checks {
			checks[i].predicate = "(" + check.predicate + ") AND NOT " + formatIsUnchanged(list, check.target.Name)
		}
	}
	return checks
}

// buildUnchangedListChecks finds lists that contain NULL, a disallowed field, or only some members of a Nested column.
func buildUnchangedListChecks(encoding convert.Spec) []valueCheck {
	list := encoding.Unchanged
	if list == nil {
		return nil
	}
	target, field := convert.Target{Name: list.Field}, sqltext.QuoteIdent(list.Field)
	disallowed := fmt.Sprintf("arrayFilter(%[1]s -> NOT has([%[2]s], %[1]s), %[3]s)", itemParameter, sqltext.QuoteLiterals(list.AllowedNames), field)
	checks := []valueCheck{
		{target: target, predicate: "has(" + field + ", NULL)", cause: convert.ErrNullName},
		{target: target, predicate: "notEmpty(" + disallowed + ")", detailExpression: disallowed + "[1]", newError: list.NewNameError},
	}
	for _, members := range encoding.NestedGroups {
		for i := 1; i < len(members); i++ {
			checks = append(checks, valueCheck{
				target: target, predicate: formatIsUnchanged(list, members[0]) + " != " + formatIsUnchanged(list, members[i]), cause: convert.NewPartialNestedError(members[0], members[i]),
			})
		}
	}
	return checks
}

// formatValue returns the cast of target's value in a validated row.
func (r *Result) formatValue(target convert.Target, list *convert.UnchangedSpec) string {
	value, from := sqltext.QuoteIdent(target.Name), r.columns[target.Name].Type
	if list == nil || chtype.IsLosslessCast(target.Type, from.WithoutNullable()) {
		return sqlcast.FormatCast(value, from, target.Type)
	}
	// With if(), the server might evaluate the cast for every row, and the cast can throw.
	return fmt.Sprintf("arrayPushBack(arrayMap(%[1]s -> %[2]s, arrayFilter(%[1]s -> NOT %[3]s, [%[4]s])), defaultValueOfTypeName(%[5]s))[1]",
		itemParameter, sqlcast.FormatCast(itemParameter, from, target.Type), formatIsUnchanged(list, target.Name), value, target.Type.FormatLiteral())
}

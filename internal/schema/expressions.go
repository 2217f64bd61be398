package schema

import (
	"errors"
	"slices"

	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/sqltext"
)

// HandlesNull reports whether expr contains NULL or a function that handles NULL. This is a lexical heuristic.
func HandlesNull(expr string) bool {
	return sqltext.ContainsWord(expr, "ifNull", "coalesce", "assumeNotNull", "isNull", "isNotNull", "NULL")
}

func referencesColumn(expr, column string) bool {
	return slices.Contains(sqltext.ListColumnNames(expr), column)
}

func isUsedInKeyOrTTL(s ddl.Storage, column string) bool {
	return s.UsesInKey(column) || referencesColumn(s.TTL, column)
}

func checkSingleExpression(expr string) error {
	if err := sqltext.CheckExpression(expr); err != nil {
		return err
	}
	if len(sqltext.SplitList("0, "+expr)) > 2 {
		return errors.New("expected one expression, found a list")
	}
	return nil
}

// splitConjuncts splits condition at its top-level ANDs. The server prints parentheses around each operand that has an operator.
func splitConjuncts(condition string) []string {
	if items := sqltext.SplitList(condition); len(items) == 1 {
		condition = items[0]
	}
	tokens, _ := sqltext.Tokenize(condition)
	depth := 0
	for _, t := range tokens {
		if depth += t.DepthChange(); depth == 0 && t.Is("AND") {
			return append(splitConjuncts(condition[:t.Start]), splitConjuncts(condition[t.End:])...)
		}
	}
	return []string{condition}
}

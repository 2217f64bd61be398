package sqlcast

import (
	"fmt"
	"strings"

	"github.com/chsink/chsink/internal/chtype"
	"github.com/chsink/chsink/internal/sqltext"
)

const (
	longIntegerPattern = `[\[,]\s*-?(\d{16,})\s*[\],]` // an array element that Float64 may not represent exactly
	dottedKeyPattern   = `^"(?:[^\\]|\\.)*(?:\.|\\u002[eE]).*"\s*:$`
	// jsonTokenPattern matches numbers and keys. It also consumes string values, so that their contents are not matched.
	jsonTokenPattern = `"(?:[^"\\]|\\.)*"(?:\s*:)?|-?\d[\d.eE+-]*`
)

// filterTokens returns SQL for the array of the tokens in the JSON text that match pattern.
func filterTokens(text, pattern string) string {
	return fmt.Sprintf("arrayFilter(__chsink_token -> match(__chsink_token, %s), extractAll(%s, %s))",
		sqltext.QuoteLiteral(pattern), text, sqltext.QuoteLiteral(jsonTokenPattern))
}

// formatExactFloatsPredicate tests that Float64, as which the server parses every non-integer in text, keeps all significant digits.
func formatExactFloatsPredicate(text string) string {
	extractDigits := func(number string) string {
		return "trim(BOTH '0' FROM replaceRegexpAll(" + number + ", '[eE].*|[-.]', ''))"
	}
	return fmt.Sprintf("arrayAll(__chsink_number -> %s = %s, %s)",
		extractDigits("__chsink_number"), extractDigits("toString(toFloat64OrZero(__chsink_number))"), filterTokens(text, `^-?\d+[.eE]`))
}

// formatJSONPredicate tests that text parses as the JSON type to, and that to's typed and skipped paths lose no value.
func formatJSONPredicate(text string, to chtype.Type) (string, error) {
	paths, err := to.ParseJSONPaths()
	if err != nil {
		return "", err
	}
	text = "CAST(" + text + ", 'String')" // removes LowCardinality
	serializeJSON := func(json string) string { return "ifNull(toString(" + json + "), '{}')" }
	stored := formatCastOrNull(text, to)
	storedText := serializeJSON(stored)
	predicates := []string{
		stored + " IS NOT NULL",
		// Commas are doubled, because a comma both ends a match and starts the next.
		fmt.Sprintf(`hasAll(extractAll(%s, '\\d{16,}'), extractAll(replaceAll(%s, ',', ',,'), %s))`, storedText, text, sqltext.QuoteLiteral(longIntegerPattern)),
		formatExactFloatsPredicate(text),
		// The server splits a dotted key into nested objects, except in a path of type Map.
		fmt.Sprintf("length(%s) = length(%s)", filterTokens(text, dottedKeyPattern), filterTokens(storedText, dottedKeyPattern)),
	}
	// Parsing both texts as plain JSON normalizes their key order and number format.
	original, result := formatCastOrNull(text, chtype.Of(chtype.JSON)), formatCastOrNull(storedText, chtype.Of(chtype.JSON))
	if len(paths.Typed)+len(paths.SkippedPaths)+len(paths.SkipPatterns) > 0 {
		predicates = append(predicates, fmt.Sprintf("hasAll(JSONAllPaths(assumeNotNull(%s)), JSONAllPaths(assumeNotNull(%s)))", result, original))
	}
	for _, path := range paths.Typed {
		extractPath := func(json string) string {
			return fmt.Sprintf(`replaceAll(JSONExtractRaw(%s, %s), '"', '')`, serializeJSON(json), sqltext.QuoteLiterals(strings.Split(path.Name, ".")))
		}
		equality := extractPath(original) + " = " + extractPath(result)
		if t := path.Type.Base(); t.IsTimestamp() { // a timestamp has many text formats
			zone := "timezone()"
			if t.Zone != "" {
				zone = sqltext.QuoteLiteral(t.Zone)
			}
			equality += fmt.Sprintf(" OR parseDateTime64BestEffortOrNull(%s, 9, %[3]s) = parseDateTime64BestEffortOrNull(%[2]s, 9, %[3]s)",
				extractPath(original), extractPath(result), zone)
		}
		predicates = append(predicates, "ifNull("+extractPath(original)+" = '' OR "+equality+", 0)")
	}
	// AND would short-circuit and cast only some rows of a block, and the rounding of a row's integers depends on the other rows.
	return "least(" + strings.Join(predicates, ", ") + ")", nil
}

package condition_test

import (
	"database/sql"
	"database/sql/driver"
	"errors"
	"math/big"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/chsink/chsink/internal/chtype"
	"github.com/chsink/chsink/internal/condition"
)

// parseAndBind binds where with every operand as an Int8, and returns the expressions whose type Bind queried.
func parseAndBind(where string, args ...any) (sql string, described []string, err error) {
	parsed, err := condition.Parse(where, args)
	if err != nil {
		return "", nil, err
	}
	sql, err = parsed.Bind(condition.Table{
		ColumnTypes: map[string]chtype.Type{"s": chtype.Of(chtype.String)},
		DescribeExpression: func(expression string) (string, error) {
			described = append(described, strings.Join(strings.Fields(expression), " "))
			return "Int8", nil
		},
	})
	return sql, described, err
}

func TestBindReplacesOnlyPlaceholders(t *testing.T) {
	bound, described, err := parseAndBind("`?`='?''?'/*?*/AND s IN?AND 1-? OR s=?--?'", []any{1, nil, "?'", sql.NullString{}}, -1, (*int)(nil))
	require.NoError(t, err)
	require.Equal(t, "`?`='?''?' AND (in(s, CAST(['1', '?\\''], 'Array(Nullable(String))'))) AND 1- -1  OR (equals(s, NULL))", bound)
	require.Empty(t, described)
}

func TestBindFindsTheOperand(t *testing.T) {
	for where, operand := range map[string]string{
		"x AND NOT a + f(b, c > 1) * 2 <= ? OR y": "a + f(b, c > 1) * 2",
		"? <> a[1].b MOD 2 AND y":                 "a[1].b MOD 2",
		"if(x, a - INTERVAL 1 DAY == ?, y)":       "a - INTERVAL 1 DAY",
		"x BETWEEN 1 AND 2 AND a NOT IN (?)":      "a",
		"CASE WHEN x THEN a END = ?":              "CASE WHEN x THEN a END",
		"CASE WHEN x THEN 1 ELSE end = ? END":     "end",
		"t.limit + left + `case` + case = ?":      "t.limit + left + `case` + case",
		"CAST(a AS Int8) IS NOT DISTINCT FROM ?":  "CAST(a AS Int8)",
		"x = 1. AND a + .5 GLOBAL NOT IN ?":       "a + .5",
		"a * 1. IN (?)":                           "a * 1.",
		"position(? IN s) OR NOT less(a, 1)":      "",
	} {
		_, described, err := parseAndBind(where, 1)
		require.NoError(t, err, where)
		require.Equal(t, operand, strings.Join(described, "; "), where)
	}
}

type level uint8

type upperCase string

func (s *upperCase) Value() (driver.Value, error) { return strings.ToUpper(string(*s)), nil }

func TestBindKeepsAnUntypedValue(t *testing.T) {
	for expected, arg := range map[string]any{
		"[49]": []level{49}, "NULL": []byte(nil), "['A']": []upperCase{"a"}, "toDecimal256('1.015', 3)": new(decimal.NewNullDecimal(decimal.New(1015, -3))),
	} {
		bound, _, err := parseAndBind("?", arg)
		require.NoError(t, err)
		require.Equal(t, expected, bound)
	}
}

func TestParseInvalidConditions(t *testing.T) {
	for where, phrase := range map[string]string{
		"-- ?": "empty", "a = '?": "not closed", "(a = ?": "not closed", "a) OR (b = ?": "did not open", "a = ?; b": "semicolon",
		"a = $$?$$": "dollar", "a = ‘?’": "curly", "a /* /* */ ? */": "0 placeholders", "a /* ?": "not closed", "a$b = ?": "dollar",
		"a ? b : ?": "if(a, b, c)", "a": "0 placeholders but args has 1", "a = ? = b": "chains", "with = ?": "lacks an operand", strings.Repeat("(", 2000): "nested too deeply",
	} {
		_, err := condition.Parse(where, []any{1})
		require.ErrorContains(t, err, phrase, where)
	}
}

type maskedText string

func (maskedText) String() string { return "***" }

type failingValuer struct{}

var errValue = errors.New("no value")

func (failingValuer) Value() (driver.Value, error) { return nil, errValue }

func TestBindInvalidArguments(t *testing.T) {
	cyclic := []any{nil}
	cyclic[0] = cyclic
	for phrase, arg := range map[string]any{
		"clamp": time.Time{}, "256 bits": new(big.Int).Lsh(big.NewInt(1), 256), "76 digits": decimal.New(1, 1<<30),
		"no SQL representation": map[string]int{}, "nested": cyclic, "not a valid IP": netip.Addr{}, "other text": maskedText("a"),
		"panicked": struct{ driver.Valuer }{},
	} {
		_, _, err := parseAndBind("f(?)", arg)
		require.ErrorContains(t, err, phrase)
		require.ErrorContains(t, err, "argument 1")
	}
	_, _, err := parseAndBind("f(?)", failingValuer{})
	require.ErrorIs(t, err, errValue)
}

func TestBindLeavesNoPlaceholderInAnyTokenSequence(t *testing.T) {
	words := strings.Fields("? ? ? ( ( ) ) [ ] , a 1 = < :: -> . IN NOT AND BETWEEN AS SELECT WHERE CASE WHEN THEN END has( equals( toDate( CAST( tuple( arrayJoin(")
	rapid.Check(t, func(t *rapid.T) {
		for range 50 {
			where := strings.Join(rapid.SliceOfN(rapid.SampledFrom(words), 1, 10).Draw(t, "tokens"), " ")
			args := make([]any, strings.Count(where, "?"))
			for i := range args {
				args[i] = 7
			}
			bound, _, _ := parseAndBind(where, args...)
			require.NotContains(t, bound, "?", where)
			require.NotContains(t, bound, "NULL", where)
		}
	})
}

package chtype

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/chsink/chsink/internal/sqltext"
)

// Limits of a type.
const (
	MaxDepth     = 200 // levels of parentheses
	MaxPrecision = 76  // digits of a Decimal
)

// Parse parses one type in any spacing and case, including the server's aliases. An unknown name becomes Other, which the server validates.
// Additional text, such as a DEFAULT clause or a comment, is an error.
func Parse(text string) (Type, error) {
	t, err := parseText(text)
	if err != nil {
		return Type{}, fmt.Errorf("%.200q is not a ClickHouse type: %w", text, err)
	}
	return t, nil
}

func parseText(text string) (Type, error) {
	tokens, err := sqltext.Tokenize(text)
	if err != nil {
		return Type{}, err
	}
	if err := tokenList(tokens).checkSyntax(); err != nil {
		return Type{}, err
	}
	return parseType(tokens)
}

func parseType(tokens tokenList) (Type, error) {
	if len(tokens) == 0 {
		return Type{}, errors.New("a type name is missing")
	}
	if tokens[0].Kind != sqltext.Word || !unquotedIdentifier.MatchString(tokens[0].Text) {
		return Type{}, fmt.Errorf("expected a type name, found %.40q", tokens[0].Text)
	}
	t, wordCount := lookupTypeName(tokens)
	args, rest := tokens[wordCount:].splitArguments()
	if len(rest) > 0 {
		return Type{}, fmt.Errorf("unexpected %.40q after %s; specify only the type", rest[0].Text, tokens[0].Text)
	}
	var err error
	switch t.Kind {
	case AggregateFunction, JSON, Dynamic, Other:
		t.SourceText = cmp.Or(kindInfo[t.Kind].name, tokens[0].Text)
		if len(args) > 0 {
			t.SourceText += tokens[1:].String()
		}
	case Nullable, LowCardinality, Array, Map, Tuple, Nested, Variant, SimpleAggregateFunction:
		err = t.readElems(args)
	case Enum:
		err = t.readLabels(args)
	default:
		err = t.readParameters(args)
	}
	return t, err
}

// lookupTypeName returns the type for the longest known name at the start of tokens, and the name's word count.
func lookupTypeName(tokens tokenList) (t Type, wordCount int) {
	t, wordCount = Of(Other), 1
	var name strings.Builder
	for i := 0; i < min(len(tokens), maxNameWords) && tokens[i].Kind == sqltext.Word; i++ {
		name.WriteString(" " + strings.ToUpper(tokens[i].Text))
		if known, ok := typesByName[name.String()[1:]]; ok {
			t, wordCount = known, i+1
		}
	}
	return t, wordCount
}

// readParameters sets the size, precision, scale and time zone of a scalar type from args.
func (t *Type) readParameters(args []tokenList) error {
	var err error
	const required = -1
	readInteger := func(parameter string, low, high, fallback int) int {
		if len(args) == 0 && fallback != required {
			return fallback
		}
		if len(args) > 0 {
			n, ok := args[0].parseInteger()
			if args = args[1:]; ok && n >= low && n <= high {
				return n
			}
		}
		err = cmp.Or(err, fmt.Errorf("%s needs a %s from %d to %d", kindInfo[t.Kind].name, parameter, low, high))
		return 0
	}
	switch t.Kind {
	case Int, UInt, Float, String: // the server ignores the sizes in INT(11), DOUBLE(8, 2) and VARCHAR(255)
		readInteger("size", 0, math.MaxInt32, 0)
		if t.Kind == Float {
			readInteger("scale", 0, math.MaxInt32, 0)
		}
	case Decimal:
		fallback := required
		if t.Precision == 0 {
			t.Precision, fallback = readInteger("precision", 1, MaxPrecision, 10), 0
		}
		t.Scale = readInteger("scale", 0, t.Precision, fallback)
	case FixedString:
		t.SizeBytes = readInteger("length", 1, 1<<24-1, required)
	case DateTime64, Time64:
		t.Scale = readInteger("precision", 0, 9, 3)
	case DateTime, Time:
		if len(args) > 0 && !args[0].isString() {
			t.Scale = readInteger("precision", 0, 9, 0)
			if t.Scale > 0 {
				t.Kind = map[Kind]Kind{DateTime: DateTime64, Time: Time64}[t.Kind]
			}
		}
	}
	if (t.Kind == DateTime || t.Kind == DateTime64) && len(args) > 0 {
		if !args[0].isString() {
			return cmp.Or(err, errors.New("a time zone must be in single quotes, like 'UTC'"))
		}
		t.Zone, args = args[0][0].Text, args[1:]
	}
	if err == nil && len(args) > 0 {
		return fmt.Errorf("%s has too many arguments", t)
	}
	return err
}

func (t *Type) readLabels(args []tokenList) error {
	if len(args) == 0 {
		return errors.New("an enum needs labels, like Enum('a' = 1)")
	}
	seen := make(map[string]bool, len(args))
	value := 0
	for _, arg := range args {
		value++
		ok := len(arg) == 1
		if len(arg) > 2 && arg[1].Is("=") {
			value, ok = arg[2:].parseInteger()
		}
		if !ok || !arg[:1].isString() {
			return fmt.Errorf("expected an enum label like 'a' = 1, found %.40q", arg)
		}
		if seen[arg[0].Text] {
			return fmt.Errorf("the enum has the label %.40q twice", arg[0].Text)
		}
		seen[arg[0].Text] = true
		t.Labels = append(t.Labels, Label{Name: arg[0].Text, Value: value})
	}
	slices.SortFunc(t.Labels, func(a, b Label) int { return cmp.Compare(a.Value, b.Value) })
	low, high := t.Labels[0].Value, t.Labels[len(t.Labels)-1].Value
	if low < math.MinInt8 || high > math.MaxInt8 {
		t.SizeBytes = cmp.Or(t.SizeBytes, 2)
	}
	t.SizeBytes = cmp.Or(t.SizeBytes, 1)
	if limit := 1 << (8*t.SizeBytes - 1); low < -limit || high >= limit {
		return fmt.Errorf("the values of Enum%d must be from %d to %d", 8*t.SizeBytes, -limit, limit-1)
	}
	for i, label := range t.Labels[1:] {
		if label.Value == t.Labels[i].Value {
			return fmt.Errorf("the enum has the value %d twice", label.Value)
		}
	}
	return nil
}

// readElems sets the element types and member names from args.
func (t *Type) readElems(args []tokenList) error {
	if t.Kind == SimpleAggregateFunction {
		if len(args) != 2 || len(args[0]) == 0 {
			return errors.New("SimpleAggregateFunction takes a function and a type")
		}
		t.SourceText, args = args[0].String(), args[1:]
	}
	for _, arg := range args {
		if (t.Kind == Tuple || t.Kind == Nested) && startsWithMemberName(arg) {
			t.MemberNames, arg = append(t.MemberNames, arg[0].Text), arg[1:]
		}
		elem, err := parseType(arg)
		if err != nil {
			return err
		}
		t.Elems = append(t.Elems, elem)
	}
	if t.Kind == Variant {
		slices.SortFunc(t.Elems, func(a, b Type) int { return cmp.Compare(a.String(), b.String()) })
	}
	return t.checkElems()
}

func startsWithMemberName(tokens tokenList) bool {
	return len(tokens) > 1 && tokens[1].Kind == sqltext.Word && (tokens[0].Kind == sqltext.Word || tokens[0].Kind == sqltext.Name)
}

func (t *Type) checkElems() error {
	name := kindInfo[t.Kind].name
	switch t.Kind {
	case Tuple, Nested:
		if len(t.MemberNames) != len(t.Elems) && (len(t.MemberNames) > 0 || t.Kind == Nested) {
			return fmt.Errorf("every member of this %s needs a name", name)
		}
		return CheckMemberNames(t.MemberNames)
	case Variant:
		if len(t.Elems) == 0 {
			return errors.New("a Variant takes at least one type")
		}
	case Map:
		if len(t.Elems) != 2 {
			return errors.New("a Map takes a key type and a value type")
		}
		if t.Elems[0].IsNullable() {
			return errors.New("the key of a Map cannot be Nullable")
		}
	default:
		if len(t.Elems) != 1 {
			return fmt.Errorf("%s takes one type", name)
		}
	}
	if t.Kind == Nullable {
		switch elem := t.Elems[0]; elem.Kind {
		case LowCardinality:
			return errors.New("write LowCardinality(Nullable(T)), with Nullable inside")
		case Nullable, Array, Map, Nested, Variant, Dynamic:
			return fmt.Errorf("%s cannot be inside Nullable", kindInfo[elem.Kind].name)
		}
	}
	return nil
}

// CheckMemberNames returns an error if names are invalid as the member names of a Tuple.
func CheckMemberNames(names []string) error {
	seen := make(map[string]bool, len(names))
	for _, name := range names {
		switch {
		case name == "" || name == "null":
			return fmt.Errorf("a Tuple member cannot be named %q; rename it", name)
		case seen[name]:
			return fmt.Errorf("two Tuple members are named %q; rename one", name)
		}
		seen[name] = true
	}
	return nil
}

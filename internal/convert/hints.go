package convert

import "strings"

// hintKind is what a hint advises the user to change.
type hintKind uint8

const (
	changeInput hintKind = iota // the value, the Arrow field or an option
	changeColumn
	storeNull
)

type hint struct {
	kind hintKind
	text string
}

var (
	hintCorrectValue     = hint{changeInput, "correct the value"}
	hintRounding         = hint{changeInput, "use WithRounding"}
	hintCastToString     = hint{changeInput, "cast the field to a string if it holds text"}
	hintDropTime         = hint{changeInput, "remove the time of day"}
	hintDateTime64Column = hint{changeColumn, "make the column a DateTime64"}
	hintStringColumn     = hint{changeColumn, "make the column String"}
	hintNull             = hint{storeNull, "store NULL"}

	outOfRangeHints    = []hint{hintCorrectValue, {changeColumn, "widen the column"}}
	precisionLossHints = []hint{hintCorrectValue, {changeColumn, "increase the column's precision"}, hintRounding}
)

// diagnostic explains why a value cannot be stored exactly. cause continues a sentence that starts with the value; hints are alternatives.
type diagnostic struct {
	cause string
	hints []hint
}

func newDiagnostic(cause string, hints ...hint) *diagnostic { return &diagnostic{cause, hints} }

// formatMessage omits the changeColumn and storeNull hints if isKey: ClickHouse cannot alter a key column, and a key cannot be NULL.
func (d *diagnostic) formatMessage(isKey bool) string {
	var texts []string
	for _, h := range d.hints {
		if !isKey || h.kind == changeInput {
			texts = append(texts, h.text)
		}
	}
	if len(texts) == 0 {
		texts = append(texts, hintCorrectValue.text)
	} else if len(texts) > 1 {
		texts[len(texts)-1] = "or " + texts[len(texts)-1]
	}
	return d.cause + "; " + strings.Join(texts, ", ")
}

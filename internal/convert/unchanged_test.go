package convert

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"
)

func newEncoderWithUnchanged(t *testing.T, schema *arrow.Schema) (*Encoder, error) {
	return NewEncoder(schema, Spec{
		Targets: []Target{newTarget(t, "n", "Int8")}, Policy: Policy{StrictNullContainers: true},
		Unchanged: &UnchangedSpec{Field: "same", Column: "list", AllowedNames: []string{"n", "unwritten"}},
	})
}

func TestEncodeUnchangedListLayouts(t *testing.T) {
	text, n := arrow.BinaryTypes.String, arrow.Field{Name: "n", Type: arrow.PrimitiveTypes.Int64, Nullable: true}
	const rows = `[{"n":999,"same":["x"]},{"n":999,"same":["n"]},{"n":null,"same":["n"]},{"n":1,"same":["unwritten"]},{"n":2,"same":null}]`
	for _, list := range []arrow.DataType{
		arrow.ListOf(text), arrow.LargeListOf(arrow.BinaryTypes.LargeString), arrow.ListViewOf(arrow.BinaryTypes.StringView), arrow.LargeListViewOf(text),
		arrow.FixedSizeListOf(1, text), arrow.ListOf(&arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: text}),
	} {
		t.Run(list.String(), func(t *testing.T) {
			b := parseJSONBatch(t, rows, n, arrow.Field{Name: "same", Type: list, Nullable: true})
			e, err := newEncoderWithUnchanged(t, b.Schema())
			require.NoError(t, err)
			chunk, err := e.Encode(b, 1, 5)
			require.NoError(t, err)
			defer chunk.Release()
			require.Equal(t, "\x01n\x01n\x09unwritten", string(chunk.getStream(2)))
			require.Equal(t, []byte{0, 0, 1, 2}, chunk.getStream(3))
			require.Empty(t, chunk.changes)

			invalid := requireInvalidValues(t, e, b, 0)
			require.Len(t, invalid, 1)
			require.Equal(t, "same", invalid[0].Column, "the invalid name is reported instead of the value that it should have masked")
		})
	}
}

func TestNewEncoderUnchangedFieldNotList(t *testing.T) {
	_, err := newEncoderWithUnchanged(t, arrow.NewSchema([]arrow.Field{{Name: "same", Type: arrow.BinaryTypes.String}}, nil))
	require.ErrorContains(t, err, `field "same": the type is utf8, but must be a list of text`)
}

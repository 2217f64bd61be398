package mode

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// The JSON texts are a stored format.
func TestRestoreStoredFormat(t *testing.T) {
	for text, m := range map[string]Mode{
		`{"Atomic":true}`:               Append{Atomic: true},
		`{"Version":"v","Deleted":"d"}`: Upsert{Version: "v", Deleted: "d"},
		`{}`:                            DeleteInsert{},
		`{"Keep":["k"],"Version":"v","Deleted":"d","Unchanged":"u"}`:                                      Merge{Keep: []string{"k"}, Version: "v", Deleted: "d", Unchanged: "u"},
		`{"UpdatedAt":"u","Check":["c"],"CloseMissing":true,"ValidFrom":"f","ValidTo":"t"}`:               Snapshot{UpdatedAt: "u", Check: []string{"c"}, CloseMissing: true, ValidFrom: "f", ValidTo: "t"},
		`{"UpdatedAt":"","Check":null,"CloseMissing":false,"ValidFrom":"","ValidTo":"","ObservedAt":"o"}`: Snapshot{ObservedAt: "o"},
	} {
		require.JSONEq(t, text, string(MarshalArguments(m)))
		restored, err := UnmarshalMode(m.Name(), []byte(text))
		require.NoError(t, err)
		require.Equal(t, m, restored)
	}
	_, err := UnmarshalMode("merge", []byte(`{"Later":true}`))
	require.ErrorContains(t, err, "Later")
	_, err = UnmarshalMode("later", []byte(`{}`))
	require.ErrorContains(t, err, "unknown")
}

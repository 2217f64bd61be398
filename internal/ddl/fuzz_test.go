package ddl_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/sqltext"
)

func FuzzParseStorage(f *testing.F) {
	for _, seed := range []string{
		"MergeTree ORDER BY tuple()", "Null", "ReplacingMergeTree(v, gone) PARTITION BY toYYYYMM(at) PRIMARY KEY a ORDER BY (a, TTL) SETTINGS x = 1, y = 'a,b'",
		"ReplicatedMergeTree('/p', '{replica}') ORDER BY SETTINGS SAMPLE BY a TTL at + toIntervalDay(1)", "M ORDER BY ", "M ORDER BY TTL x", "`",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		s := ddl.ParseStorage(text)
		for _, part := range append(s.EngineArgs(), s.PartitionBy, s.PrimaryKey, s.OrderBy, s.SampleBy, s.TTL) {
			require.Contains(t, text, part)
		}

		// Quoted text is only an identifier or a literal in every clause.
		name, value := sqltext.QuoteIdent(text), sqltext.QuoteLiteral(text)
		expected := ddl.Storage{
			Engine: ddl.ReplacingMergeTree, Args: []string{name, value}, PartitionBy: "f(" + value + ")", PrimaryKey: name,
			OrderBy: ddl.FormatKey([]string{name, "b"}), SampleBy: name, TTL: name + " + 1", Settings: map[string]string{"a": value, "b": "1"},
		}
		require.Equal(t, expected, ddl.ParseStorage(expected.String()))
		require.True(t, expected.UsesInKey(text))
	})
}

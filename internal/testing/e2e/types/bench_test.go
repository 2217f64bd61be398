package types_test

import (
	"fmt"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/chtest"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

// BenchmarkLowCardinality loads 100 distinct strings into a LowCardinality column, as plain values and as a dictionary.
func BenchmarkLowCardinality(b *testing.B) {
	const batches = 200
	rows := make([]string, chsink.PreferredBatchRows)
	for i := range rows {
		rows[i] = fmt.Sprintf(`{"v":"category %d"}`, i*7919%100)
	}
	sink, err := chsink.Open(b.Context(), chtest.Start(b).NativeDSN)
	require.NoError(b, err)
	defer func() { require.NoError(b, sink.Close()) }()
	for _, source := range []arrow.DataType{String, newDictionaryType(String)} {
		b.Run(source.Name(), func(b *testing.B) {
			batch := parseJSONBatch(b, NewSchema(RequiredField("v", source)), joinEnclosed("[", rows, "]"))
			table := chsink.Table{Name: source.Name(), Schema: batch.Schema(), Columns: map[string]chsink.Column{"v": {Type: "LowCardinality(String)"}}}
			for b.Loop() {
				require.NoError(b, sink.EnsureSchema(b.Context(), table))
				for range batches {
					require.NoError(b, sink.Write(b.Context(), table.Name, batch))
				}
				_, err := sink.Commit(b.Context())
				require.NoError(b, err)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*batches*len(rows)), "ns/row")
		})
	}
}

package rewrite_test

import (
	"fmt"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/chtest"
)

const (
	partitionRows = 50_000
	mergedRows    = 10_000
)

// BenchmarkMergeIntoOnePartition times whole runs that replace every fifth row of one partition.
func BenchmarkMergeIntoOnePartition(b *testing.B) {
	for _, layout := range []struct {
		name        string
		key         []string
		interleaved bool // every partition has ids from the whole range, so no index prunes a partition
	}{
		{"key includes partition", []string{"p", "id"}, true},
		{"ids grow with partition", []string{"id"}, false},
		{"ids in every partition", []string{"id"}, true},
	} {
		for _, partitions := range []int{20, 200} {
			b.Run(fmt.Sprintf("%s/%d", layout.name, partitions), func(b *testing.B) {
				ctx, db := b.Context(), chtest.Start(b)
				sink, err := chsink.Open(ctx, db.NativeDSN)
				require.NoError(b, err)
				defer func() { require.NoError(b, sink.Close()) }()
				t := newTable(chsink.Merge{})
				t.PrimaryKey = layout.key
				loadRows := func(batches ...arrow.RecordBatch) {
					require.NoError(b, sink.EnsureSchema(ctx, t))
					for _, batch := range batches {
						require.NoError(b, sink.Write(ctx, t.Name, batch))
					}
					_, err := sink.Commit(ctx)
					require.NoError(b, err)
				}
				loadRows()
				perRow, perPartition := 1, partitionRows
				if layout.interleaved {
					perRow, perPartition = partitions, 1
				}
				_, err = db.Query(ctx, fmt.Sprintf("INSERT INTO t SELECT number %% %[1]d * %[2]d + p * %[3]d, intDiv(number, %[1]d) AS p, toString(number) FROM numbers(%[4]d)",
					partitionRows, perRow, perPartition, partitions*partitionRows))
				require.NoError(b, err)

				batch := newEveryFifthRowBatch(7, perRow, perPartition)
				defer batch.Release()
				for b.Loop() {
					loadRows(batch)
				}
				counts, err := db.Query(ctx, "SELECT count(), countIf(v = 'new') FROM t")
				require.NoError(b, err)
				require.Equal(b, fmt.Sprint(partitions*partitionRows, "\t", mergedRows), counts)
			})
		}
	}
}

func newEveryFifthRowBatch(partition, perRow, perPartition int) arrow.RecordBatch {
	builder := array.NewRecordBuilder(memory.DefaultAllocator, itemSchema)
	defer builder.Release()
	for row := 0; row < partitionRows; row += partitionRows / mergedRows {
		builder.Field(0).(*array.Int64Builder).Append(int64(row*perRow + partition*perPartition))
		builder.Field(1).(*array.Int64Builder).Append(int64(partition))
		builder.Field(2).(*array.StringBuilder).Append("new")
	}
	return builder.NewRecordBatch()
}

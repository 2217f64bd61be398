package types_test

import (
	"flag"
	"log"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"go.uber.org/goleak"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

func TestMain(m *testing.M) {
	// These values are only defaults, because the command line is parsed later.
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "20", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			log.Fatal(err)
		}
	}
	goleak.VerifyTestMain(m)
}

// withRowField prepends the field row, by which results are ordered, to schema.
func withRowField(schema *arrow.Schema) *arrow.Schema {
	return NewSchema(append([]arrow.Field{RequiredField("row", Int64)}, schema.Fields()...)...)
}

// addRowNumbers prepends the field row to b, counting from first.
func addRowNumbers(b arrow.RecordBatch, first int) arrow.RecordBatch {
	rows := array.NewInt64Builder(memory.DefaultAllocator)
	for i := range b.NumRows() {
		rows.Append(int64(first) + i)
	}
	return array.NewRecordBatch(withRowField(b.Schema()), append([]arrow.Array{rows.NewArray()}, b.Columns()...), b.NumRows())
}

// sumWarningCounts sums the counts of the warnings that have code.
func sumWarningCounts(result chsink.TableResult, code string) (n int) {
	for _, w := range result.Warnings {
		if w.Code == code {
			n += int(w.Count)
		}
	}
	return n
}

func joinEnclosed(open string, parts []string, end string) string {
	return open + strings.Join(parts, ",") + end
}

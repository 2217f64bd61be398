package convert

import (
	"bytes"
	"encoding/binary"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink/internal/chtype"
)

var wideDatePolicy = Policy{WideDates: true, ServerZone: "Asia/Kolkata"}

func newTarget(t testing.TB, name, columnType string) Target {
	t.Helper()
	typ, err := chtype.Parse(columnType)
	require.NoError(t, err)
	return Target{Name: name, Type: typ}
}

func mustNewEncoder(t testing.TB, schema *arrow.Schema, targets ...Target) *Encoder {
	t.Helper()
	e, err := NewEncoder(schema, Spec{Targets: targets, Policy: wideDatePolicy})
	require.NoError(t, err)
	return e
}

func newArrayData(dt arrow.DataType, length int, buffers ...[]byte) *array.Data {
	wrapped := make([]*memory.Buffer, len(buffers))
	for i, b := range buffers {
		if b != nil {
			wrapped[i] = memory.NewBufferBytes(b)
		}
	}
	nulls := 0
	if buffers[0] != nil {
		nulls = array.UnknownNullCount
	}
	return array.NewData(dt, length, wrapped, nil, nulls, 0)
}

// newRawArray builds the buffers directly from bytes, because a builder would zero the null slots.
func newRawArray(f arrow.Field, values []string, isNull func(int) bool) arrow.Array {
	valid, bits := make([]byte, len(values)/8+1), make([]byte, len(values)/8+1)
	data, views, offsets32, offsets64 := []byte{}, []byte{}, make([]byte, 4), make([]byte, 8)
	for i, v := range values {
		bitutil.SetBitTo(valid, i, !isNull(i))
		bitutil.SetBitTo(bits, i, v != "\x00")
		view := make([]byte, viewSize)
		binary.LittleEndian.PutUint32(view, uint32(len(v)))
		if copy(view[4:], v); isNull(i) {
			view = bytes.Repeat([]byte{0x7f}, viewSize)
		} else if len(v) > maxInlineViewBytes {
			binary.LittleEndian.PutUint64(view[8:], uint64(len(data))<<32)
		}
		data, views = append(data, v...), append(views, view...)
		offsets32 = binary.LittleEndian.AppendUint32(offsets32, uint32(len(data)))
		offsets64 = binary.LittleEndian.AppendUint64(offsets64, uint64(len(data)))
	}
	buffers := [][]byte{valid, data}
	switch newSource(f).getTypeID() {
	case arrow.BOOL:
		buffers = [][]byte{valid, bits}
	case arrow.STRING, arrow.BINARY:
		buffers = [][]byte{valid, offsets32, data}
	case arrow.LARGE_STRING, arrow.LARGE_BINARY:
		buffers = [][]byte{valid, offsets64, data}
	case arrow.STRING_VIEW, arrow.BINARY_VIEW:
		buffers = [][]byte{valid, views, data}
	}
	return array.MakeFromData(newArrayData(f.Type, len(values), buffers...))
}

func isNeverNull(int) bool { return false }

// newSingleFieldBatch names the field v.
func newSingleFieldBatch(f arrow.Field, a arrow.Array) arrow.RecordBatch {
	f.Name = "v"
	return array.NewRecordBatch(arrow.NewSchema([]arrow.Field{f}, nil), []arrow.Array{a}, int64(a.Len()))
}

func parseJSONBatch(t testing.TB, rows string, fields ...arrow.Field) arrow.RecordBatch {
	t.Helper()
	b, _, err := array.RecordFromJSON(memory.DefaultAllocator, arrow.NewSchema(fields, nil), strings.NewReader(rows))
	require.NoError(t, err)
	return b
}

// mustEncode returns the streams of rows [from, to), and returns a garbage-filled buffer to the pool for the next call.
func mustEncode(t *testing.T, e *Encoder, b arrow.RecordBatch, from, to int) string {
	t.Helper()
	c, err := e.Encode(b, from, to)
	require.NoError(t, err)
	defer c.Release()
	require.Len(t, c.streamEnds, len(e.layout.streams))
	require.Equal(t, to-from, c.RowCount())
	require.GreaterOrEqual(t, e.EstimateBytes(b, from, to), c.CountEncodedBytes())
	require.LessOrEqual(t, c.CountMemoryBytes(), c.CountEncodedBytes()*5/4+512)
	defer fillRepeated(c.data.bytes[:cap(c.data.bytes)], []byte{0xaa})
	return string(c.data.bytes)
}

func requireInvalidValues(t *testing.T, e *Encoder, b arrow.RecordBatch, from int) []InvalidValue {
	t.Helper()
	c, err := e.Encode(b, from, int(b.NumRows()))
	require.Nil(t, c)
	var invalidErr *InvalidValuesError
	require.ErrorAs(t, err, &invalidErr)
	return invalidErr.Values
}

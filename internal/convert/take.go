package convert

import (
	"encoding/binary"
	"fmt"
	"sort"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// arrow-go's Take and Concatenate each lack some layouts, so this file implements take for all layouts.

// SplitBatch returns the valid and the invalid rows of b, each in order. The caller releases both batches.
// They share b's dictionaries and the values behind its views and dense unions; everything else is copied.
func (r *InvalidValuesError) SplitBatch(b arrow.RecordBatch) (valid, invalid arrow.RecordBatch, err error) {
	var validRows, invalidRows extents
	next := 0
	for _, value := range r.Values {
		validRows, invalidRows, next = validRows.appendRange(next, value.Row), invalidRows.appendRange(value.Row, value.Row+1), value.Row+1
	}
	if valid, err = takeBatch(b, validRows.appendRange(next, int(b.NumRows()))); err != nil {
		return nil, nil, err
	}
	if invalid, err = takeBatch(b, invalidRows); err != nil {
		valid.Release()
		return nil, nil, err
	}
	return valid, invalid, nil
}

type extent struct{ from, to int }

// extents are ranges of rows or of bytes.
type extents []extent

func (s extents) appendRange(from, to int) extents {
	switch {
	case from == to:
		return s
	case len(s) > 0 && s[len(s)-1].to == from:
		s[len(s)-1].to = to
		return s
	}
	return append(s, extent{from, to})
}

func (s extents) getTotalLength() (n int) {
	for _, r := range s {
		n += r.to - r.from
	}
	return n
}

// scaleRanges maps row ranges to value ranges, for an array that starts at offset and has size values per row.
func (s extents) scaleRanges(offset, size int) extents {
	out := make(extents, len(s))
	for i, r := range s {
		out[i] = extent{(offset + r.from) * size, (offset + r.to) * size}
	}
	return out
}

// mustBeWithin panics if an extent exceeds n values, so that malformed offsets cause no allocation.
func (s extents) mustBeWithin(n int) extents {
	for _, r := range s {
		if r.from < 0 || r.from > r.to || r.to > n {
			panic(fmt.Sprintf("the range [%d, %d) exceeds %d values", r.from, r.to, n))
		}
	}
	return s
}

func takeBatch(b arrow.RecordBatch, rows extents) (taken arrow.RecordBatch, err error) {
	var columns []arrow.Array
	defer func() {
		// No encoder has validated the fields that are not written.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("split off the invalid rows: %w: %v", errMalformed, cause)
		}
		for _, column := range columns {
			column.Release()
		}
	}()
	for _, column := range b.Columns() {
		data := takeRows(column.Data(), rows)
		defer data.Release()
		columns = append(columns, array.MakeFromData(data))
	}
	return array.NewRecordBatch(b.Schema(), columns, int64(rows.getTotalLength())), nil
}

// takeRows copies rows of a. It panics if a is malformed.
func takeRows(a arrow.ArrayData, rows extents) arrow.ArrayData {
	n, storage := rows.mustBeWithin(a.Len()).getTotalLength(), a.DataType()
	for storage.ID() == arrow.EXTENSION {
		storage = storage.(arrow.ExtensionType).StorageType()
	}
	buffers, nulls := []*memory.Buffer{nil}, 0
	if len(getBuffer(a, 0)) > 0 {
		buffers[0] = takeBits(a, 0, rows)
		nulls = n - bitutil.CountSetBits(buffers[0].Bytes(), 0, n)
	}
	slots := func(i, width int) *memory.Buffer {
		return takeBytes(getBuffer(a, i), rows.scaleRanges(a.Offset(), width))
	}
	var children []arrow.ArrayData
	defer func() {
		for _, child := range children {
			child.Release()
		}
	}()
	takeChildren := func(rows extents) {
		for _, child := range a.Children() {
			children = append(children, takeRows(child, rows))
		}
	}
	switch layout := storage.Layout().Buffers; storage.ID() {
	case arrow.NULL:
		nulls = n
	case arrow.BOOL:
		buffers = append(buffers, takeBits(a, 1, rows))
	case arrow.DICTIONARY:
		buffers = append(buffers, slots(1, layout[1].ByteWidth))
		return array.NewDataWithDictionary(a.DataType(), n, buffers, nulls, 0, a.Dictionary().(*array.Data))
	case arrow.STRING, arrow.BINARY, arrow.LARGE_STRING, arrow.LARGE_BINARY:
		offsets, values := takeOffsets(a, layout[1].ByteWidth, rows)
		buffers = append(buffers, offsets, takeBytes(getBuffer(a, 2), values))
	case arrow.STRING_VIEW, arrow.BINARY_VIEW:
		buffers = append(append(buffers, slots(1, arrow.ViewHeaderSizeBytes)), a.Buffers()[2:]...)
	case arrow.LIST, arrow.LARGE_LIST, arrow.MAP:
		offsets, values := takeOffsets(a, layout[1].ByteWidth, rows)
		buffers = append(buffers, offsets)
		takeChildren(values)
	case arrow.DENSE_UNION:
		return array.NewData(a.DataType(), n, append(buffers, slots(1, 1), slots(2, 4)), a.Children(), nulls, 0)
	case arrow.LIST_VIEW, arrow.LARGE_LIST_VIEW:
		buffers = append(buffers, slots(1, layout[1].ByteWidth), slots(2, layout[2].ByteWidth))
		return array.NewData(a.DataType(), n, buffers, a.Children(), nulls, 0)
	case arrow.FIXED_SIZE_LIST:
		takeChildren(rows.scaleRanges(a.Offset(), int(storage.(*arrow.FixedSizeListType).Len())))
	case arrow.STRUCT:
		takeChildren(rows.scaleRanges(a.Offset(), 1))
	case arrow.SPARSE_UNION:
		buffers = append(buffers, slots(1, 1))
		takeChildren(rows.scaleRanges(a.Offset(), 1))
	case arrow.RUN_END_ENCODED:
		ends, runs := takeRunEnds(a.Children()[0], rows.scaleRanges(a.Offset(), 1))
		children = append(children, ends, takeRows(a.Children()[1], runs))
	default:
		buffers = append(buffers, slots(1, storage.(arrow.FixedWidthDataType).Bytes()))
	}
	return array.NewData(a.DataType(), n, buffers, children, nulls, 0)
}

func takeBytes(from []byte, ranges extents) *memory.Buffer {
	out := make([]byte, 0, ranges.mustBeWithin(len(from)).getTotalLength())
	for _, r := range ranges {
		out = append(out, from[r.from:r.to]...)
	}
	return memory.NewBufferBytes(out)
}

func takeBits(a arrow.ArrayData, buffer int, rows extents) *memory.Buffer {
	from, out, bitIndex := bitmap{bits: getBuffer(a, buffer), offset: a.Offset()}, make([]byte, rows.getTotalLength()/8+1), 0
	for _, r := range rows {
		for row := r.from; row < r.to; row, bitIndex = row+1, bitIndex+1 {
			out[bitIndex/8] |= from.getBit(row) << (bitIndex % 8)
		}
	}
	return memory.NewBufferBytes(out)
}

// takeOffsets returns the new offsets of rows, and the ranges of their values in a.
func takeOffsets(a arrow.ArrayData, width int, rows extents) (_ *memory.Buffer, values extents) {
	offsets, total := intBuffer{bytes: getBuffer(a, 1), width: width}, 0
	out := make([]byte, width, (rows.getTotalLength()+1)*width+8)
	for _, r := range rows {
		first, last := int(offsets.getInt(a.Offset()+r.from)), int(offsets.getInt(a.Offset()+r.to))
		for row := r.from; row < r.to; row++ {
			out = appendInteger(out, width, total+int(offsets.getInt(a.Offset()+row+1))-first)
		}
		values, total = values.appendRange(first, last), total+last-first
	}
	return memory.NewBufferBytes(out), values
}

// takeRunEnds returns the new run ends of rows, and the ranges of their runs in a.
func takeRunEnds(a arrow.ArrayData, rows extents) (_ arrow.ArrayData, runs extents) {
	width := a.DataType().(arrow.FixedWidthDataType).Bytes()
	ends := intBuffer{bytes: getBuffer(a, 1)[a.Offset()*width:][:a.Len()*width], width: width}
	var out []byte
	run, taken, total := 0, -1, 0
	if len(rows) > 0 {
		run = sort.Search(a.Len(), func(i int) bool { return int(ends.getInt(i)) > rows[0].from })
	}
	for _, r := range rows {
		for row := r.from; row < r.to; {
			for int(ends.getInt(run)) <= row {
				run++
			}
			if run == taken { // the run continues after the omitted rows
				out = out[:len(out)-width]
			} else {
				runs, taken = runs.appendRange(run, run+1), run
			}
			end := min(int(ends.getInt(run)), r.to)
			total, row = total+end-row, end
			out = appendInteger(out, width, total)
		}
	}
	return array.NewData(a.DataType(), len(out)/width, []*memory.Buffer{nil, memory.NewBufferBytes(out)}, nil, 0, 0), runs
}

func appendInteger(to []byte, width, value int) []byte {
	return binary.LittleEndian.AppendUint64(to, uint64(value))[:len(to)+width]
}

package convert

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
)

const (
	// MaxDepth limits the nesting of containers and encodings in a field, so that its column type stays within chtype.MaxDepth.
	MaxDepth = 64
	// MaxValueBytes limits the estimated size of one expanded value, which is about 1% too high. It is the server's limit for a string.
	MaxValueBytes = 1 << 30

	// maxEstimate caps estimates, because shared elements let a small array represent any amount of data.
	maxEstimate = MaxValueBytes + MaxValueBytes/2
)

var (
	errTooDeep  = fmt.Errorf("the type is nested more than %d deep; flatten the field", MaxDepth)
	errTooLarge = fmt.Errorf("the value is larger than the limit of %d bytes; split the value over several rows", MaxValueBytes)
)

// multiplyCapped returns size*count, capped at maxEstimate.
func multiplyCapped(size, count int) int {
	return int(min(int64(min(size, maxEstimate))*int64(min(count, maxEstimate)), maxEstimate))
}

// validateValueSizes returns an *InvalidValuesError if any of rows has a value over MaxValueBytes. It encodes nothing.
func (e *Encoder) validateValueSizes(b arrow.RecordBatch, rows selection) error {
	var collector errorCollector
	for _, c := range e.columns {
		var rowErrors []rowError
		for _, row := range findOversizedRows(c.root, c.getArray(b), rows.startRow, rows.startRow+rows.rowCount) {
			rowErrors = append(rowErrors, rowError{rowIndex: row - rows.startRow, err: errTooLarge})
		}
		collector.addErrors(c.name, rowErrors, rows)
	}
	if len(collector.values) == 0 {
		return nil
	}
	return collector.buildError()
}

func findOversizedRows(n node, a arrow.ArrayData, from, to int) []int {
	if a == nil || from == to || n.estimateSize(a, from, to) <= MaxValueBytes {
		return nil
	}
	if middle := from + (to-from)/2; middle > from {
		return slices.Concat(findOversizedRows(n, a, from, middle), findOversizedRows(n, a, middle, to))
	}
	if readValidity(a).isNull(from) {
		return nil
	}
	return []int{from}
}

package convert

import (
	"encoding/binary"
	"math"
	"math/big"

	"github.com/apache/arrow-go/v18/arrow"
)

// Bounds restricts the values of an integer, date or timestamp column of at most 64 bits that is not LowCardinality.
type Bounds struct {
	From, To *big.Int // From <= value < To, in the integers that the column stores
	Err      error    // reported for a value outside the range
}

// boundsCheckNode checks the last stream that node wrote. XOR with signBit lets signed values compare as unsigned.
type boundsCheckNode struct {
	node
	width              int
	signBit            uint64
	minValue, maxValue uint64
	err                error
}

func wrapWithBounds(n node, target Target) node {
	if target.Bounds == nil {
		return n
	}
	t := target.Type.Base()
	b := boundsCheckNode{node: n, width: t.Width(), minValue: 1, err: target.Bounds.Err}
	if t.IsSigned() {
		b.signBit = 1 << (8*b.width - 1)
	}
	shift := new(big.Int).SetUint64(b.signBit)
	from, last := new(big.Int).Add(target.Bounds.From, shift), new(big.Int).Add(target.Bounds.To, shift)
	if last.Sub(last, big.NewInt(1)); last.Sign() >= 0 && (from.Sign() < 0 || from.IsUint64()) {
		b.minValue, b.maxValue = 0, math.MaxUint64
		if from.IsUint64() {
			b.minValue = from.Uint64()
		}
		if last.IsUint64() {
			b.maxValue = last.Uint64()
		}
	}
	return b
}

func (b boundsCheckNode) encodeRows(j *encodeJob, a arrow.ArrayData, rows selection) error {
	if err := b.node.encodeRows(j, a, rows); err != nil {
		return err
	}
	values := j.out.bytes[len(j.out.bytes)-rows.rowCount*b.width:]
	for i := range rows.rowCount {
		var word [8]byte
		copy(word[:], values[i*b.width:][:b.width])
		if v := binary.LittleEndian.Uint64(word[:]) ^ b.signBit; v < b.minValue || v > b.maxValue {
			j.rowErrors = append(j.rowErrors, rowError{rowIndex: i, err: b.err})
		}
	}
	return nil
}

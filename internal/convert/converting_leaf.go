package convert

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
)

// lossKind is the reason why a value cannot be stored exactly. The constants are ordered by severity.
type lossKind uint8

const (
	noLoss              lossKind = iota
	leadingZerosLoss             // the output is the number without the leading zeros of its text
	dottedKeyLoss                // the output is a JSON object with a key that the server splits at its dots
	precisionLoss                // the output is the rounded value
	outOfRange                   // the output is the nearest bound of the range
	outOfRangeUnordered          // out of range without a nearest bound, such as NaN
	invalidInput
	emptyText // represents NULL
)

// conversionStatus is the result of converting one value. diagnostic is set for every loss that can become an error, except emptyText.
type conversionStatus struct {
	loss       lossKind
	diagnostic *diagnostic
}

func newInvalidStatus(cause string, hints ...hint) conversionStatus {
	return conversionStatus{invalidInput, newDiagnostic(cause, hints...)}
}

// convertFunc appends the converted value to dst. A string is appended without its length prefix.
type convertFunc func(dst, value []byte) ([]byte, conversionStatus)

func composeConverter[T any](read func([]byte) (T, conversionStatus), write func([]byte, T) ([]byte, conversionStatus)) convertFunc {
	return func(dst, value []byte) ([]byte, conversionStatus) {
		intermediate, v := read(value)
		if v.loss != noLoss {
			return dst, v
		}
		return write(dst, intermediate)
	}
}

// convertingLeaf converts one value at a time. It is the only leaf that applies the Policy.
type convertingLeaf struct {
	src       source
	convert   convertFunc
	width     int    // the size of an output value; 0 for a string
	nullBytes []byte // the output for a null row
	policy    Policy
	isKey     bool
}

func (c convertingLeaf) encodeRows(j *encodeJob, a arrow.ArrayData, rows selection) error {
	values, from, err := c.openValues(j, a, rows)
	if err != nil {
		return err
	}
	converted := j.allocScratch(256)
	for i := range rows.rowCount {
		if rows.isNull(i) {
			j.commitBytes(copy(j.reserveBytes(len(c.nullBytes)), c.nullBytes))
			continue
		}
		value, err := values.getValue(from.getRow(i))
		if err != nil {
			return err
		}
		var v conversionStatus
		switch converted, v = c.convert(converted[:0], value); {
		case v.loss != noLoss && !c.applyPolicy(j, i, value, v):
			j.commitBytes(copy(j.reserveBytes(len(c.nullBytes)), c.nullBytes))
		case c.width > 0:
			j.commitBytes(copy(j.reserveBytes(c.width), converted))
		default:
			j.commitBytes(putString(j.reserveBytes(binary.MaxVarintLen64+len(converted)), converted))
		}
	}
	j.endStream()
	return nil
}

// openValues returns a reader of a's values and the selection that corresponds to rows in that reader.
func (c convertingLeaf) openValues(j *encodeJob, a arrow.ArrayData, rows selection) (byteStringReader, selection, error) {
	if c.src.isBool() {
		mask, err := boolLeaf{isBitPacked: c.src.getTypeID() == arrow.BOOL}.readMask(j, a, rows, j.allocScratch)
		return byteStringReader{width: 1, data: mask}, selection{rowCount: rows.rowCount}, err
	}
	values, err := openByteStrings(c.src, a)
	return values, rows, err
}

// allowsLoss returns the change that loss is counted as, and whether p lets the value be stored.
func (p Policy) allowsLoss(loss lossKind) (ValueChange, bool) {
	switch loss {
	case leadingZerosLoss:
		return LeadingZeros, true
	case dottedKeyLoss:
		return DottedKeys, p.SplitJSONKeys
	case precisionLoss:
		return Rounded, p.Round
	case outOfRange:
		return Clamped, p.OutOfRange == Clamp
	default:
		return 0, false
	}
}

// applyPolicy reports whether the policy allows status.loss. It counts an allowed loss, and records a rowError at position i otherwise.
func (c convertingLeaf) applyPolicy(j *encodeJob, i int, value []byte, status conversionStatus) bool {
	switch change, allowed := c.policy.allowsLoss(status.loss); {
	case allowed:
		j.countChange(change, 1)
		return true
	case status.loss == emptyText:
		j.rowErrors = append(j.rowErrors, rowError{rowIndex: i, err: errEmptyText})
	default:
		j.rowErrors = append(j.rowErrors, rowError{rowIndex: i, err: &valueError{
			src: c.src, value: bytes.Clone(value[:min(len(value), maxQuotedBytes+1)]), diagnostic: status.diagnostic, isKey: c.isKey,
			storesNull: c.policy.OutOfRange == Null && (status.loss == outOfRange || status.loss == outOfRangeUnordered),
		}})
	}
	return false
}

func (c convertingLeaf) estimateSize(a arrow.ArrayData, from, to int) int {
	switch {
	case c.width > 0:
		return (to - from) * c.width
	case c.src.isBytes():
		return stringLeaf{c.src}.estimateSize(a, from, to) + (to-from)*len(c.nullBytes)
	}
	return (to - from) * (8 + 3*c.src.getByteWidth())
}

var errEmptyText = fmt.Errorf("the text is empty, and %w here; provide a value", ErrNull)

const maxQuotedBytes = 80

// valueError formats its message lazily, because a batch can have a million invalid values.
type valueError struct {
	src        source
	value      []byte
	diagnostic *diagnostic
	isKey      bool
	storesNull bool
}

func (e *valueError) Error() string {
	return formatValue(e.src, e.value) + " " + e.diagnostic.formatMessage(e.isKey)
}

// convertErrorsToNulls removes the row errors from index first on that represent NULL: empty text, and values that the policy sets to NULL.
// nullMap is nil for a type without a null map. Empty text is not an Arrow null, so Target.NotNull does not forbid it.
func (n nullableNode) convertErrorsToNulls(j *encodeJob, first int, nullMap []byte, rows selection) {
	kept := j.rowErrors[:first]
	for _, f := range j.rowErrors[first:] {
		invalid, _ := errors.AsType[*valueError](f.err)
		switch isEmpty := errors.Is(f.err, errEmptyText); {
		case invalid != nil && invalid.storesNull && n.hasNullMap && n.onNull == nil:
			j.countChange(Nulled, 1)
		case isEmpty && (n.hasNullMap && !n.isIdentity || rows.allowsNull(f.rowIndex)):
		default:
			kept = append(kept, f)
			continue
		}
		if nullMap != nil {
			nullMap[f.rowIndex] = 1
		}
	}
	j.rowErrors = kept
}

// fastPathEncoder tries fast, which only detects inexact values, and encodes the selection again with fallback if fast detects any.
type fastPathEncoder struct{ fast, fallback node }

func (s fastPathEncoder) encodeRows(j *encodeJob, a arrow.ArrayData, rows selection) error {
	used, streams := len(j.out.bytes), len(j.streamEnds)
	j.needsFallback = false
	if err := s.fast.encodeRows(j, a, rows); err != nil || !j.needsFallback {
		return err
	}
	j.out.bytes, j.streamEnds = j.out.bytes[:used], j.streamEnds[:streams]
	return s.fallback.encodeRows(j, a, rows)
}

func (s fastPathEncoder) estimateSize(a arrow.ArrayData, from, to int) int {
	return s.fast.estimateSize(a, from, to)
}

// requestFallback makes fastPathEncoder use its fallback leaf, unless the row at position i is null.
func (r fallbackRequester) requestFallback(i int) {
	if r.nullMask == nil || r.nullMask[i] == 0 {
		r.job.needsFallback = true
	}
}

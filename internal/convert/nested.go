package convert

import (
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/chsink/chsink/internal/chtype"
)

func isContainer(t chtype.Type) bool {
	return t.Base().Is(chtype.Array, chtype.Map, chtype.Nested, chtype.Tuple) && !t.IsNullable()
}

// buildNullError extends buildScalarNullError to containers, whose NULL is stored as an empty value unless forbidden.
// A Tuple is empty only if every member is, because a zero would be read as a value.
func (p planner) buildNullError(target Target) error {
	switch {
	case !isContainer(target.Type) || target.NotNull || target.IsIdentity:
		return buildScalarNullError(target)
	case !target.Type.Base().DefaultRepresentsNull():
		hint := "provide a value, or make the column a Tuple with Nullable members"
		if target.IsKey {
			hint = "provide a value, or omit the row"
		}
		return fmt.Errorf("%w in %s, which would store zeros instead; %s", ErrNull, target.Type, hint)
	case p.StrictNullContainers:
		return fmt.Errorf("%w in %s, which is not nullable; provide a value, or remove WithStrictNulls to store an empty value", ErrNull, target.Type)
	}
	return nil
}

// planComposite plans the pairs that need more than a leaf. Other pairs return nil, nil.
func (p planner) planComposite(src source, t chtype.Type, onNull error) (n node, err error) {
	p.depth++
	if p.depth > MaxDepth+1 {
		return nil, errTooDeep
	}
	switch base := t.Base(); {
	case src.getTypeID() == arrow.NULL && isContainer(t):
		allNull, err := planAllNull(t, onNull)
		allNull.countsContainers = true
		return allNull, err
	case src.getTypeID() == arrow.NULL:
		return nil, nil
	case t.Kind == chtype.LowCardinality:
		n, err = p.planLowCardinality(src, t, onNull)
	case src.getTypeID() == arrow.DICTIONARY:
		n, err = p.planDictionary(src, t, onNull)
	case src.getTypeID() == arrow.RUN_END_ENCODED:
		n, err = p.planRunEnds(src, t, onNull)
	case t.Kind == chtype.Variant, t.Kind == chtype.Dynamic:
		n, err = p.planVariant(src, t, onNull)
	case base.Kind == chtype.Tuple:
		n, err = p.planTuple(src, base)
		n = containerNode{values: n, hasNullMap: t.IsNullable(), onNull: onNull}
	case isContainer(t):
		n, err = p.planList(src, t)
		n = containerNode{values: n, onNull: onNull}
	default:
		return nil, nil
	}
	return emptySelectionGuard{node: n, streamCount: len(listStreams(t))}, err
}

// planChild plans a value inside a container. location prefixes its errors.
func (p planner) planChild(location string, src source, t chtype.Type) (node, error) {
	if src.storage == nil {
		return nil, fmt.Errorf("%s: %w", location, errNoType)
	}
	n, err := p.planNode(src, t, p.buildNullError(Target{Type: t, IsKey: p.isKey}))
	switch {
	case err == nil, errors.Is(err, errTooDeep):
		return n, err
	case errors.Is(err, errNoConversion):
		return nil, fmt.Errorf("%s: %s does not convert to %s; cast the field", location, src, t)
	}
	return nil, fmt.Errorf("%s: %w", location, err)
}

// emptySelectionGuard skips node for an empty selection, for which an array may lack buffers and children.
type emptySelectionGuard struct {
	node
	streamCount int
}

func (n emptySelectionGuard) encodeRows(j *encodeJob, a arrow.ArrayData, rows selection) error {
	if rows.rowCount > 0 {
		return n.node.encodeRows(j, a, rows)
	}
	for range n.streamCount {
		j.endStream()
	}
	return nil
}

func (n emptySelectionGuard) estimateSize(a arrow.ArrayData, from, to int) int {
	if from == to {
		return 0
	}
	return min(n.node.estimateSize(a, from, to), maxEstimate)
}

// containerNode handles the NULLs of lists and structs, as nullableNode does for scalars.
type containerNode struct{ nullableNode }

func (n containerNode) encodeRows(j *encodeJob, a arrow.ArrayData, rows selection) error {
	rows, err := j.applyValidity(a, rows)
	if err != nil {
		return err
	}
	if n.hasNullMap {
		j.reportNulls(rows, n.onNull)
		nullMap := j.addStream(rows.rowCount)
		clear(nullMap[copy(nullMap, rows.nullMask):])
	} else {
		j.recordNullContainers(rows, n.onNull)
	}
	rows.nullAllowedMask = j.mergeMasks(rows.nullAllowedMask, rows.nullMask)
	return n.values.encodeRows(j, a, rows)
}

// recordNullContainers reports onNull for the null rows, or counts them if onNull is nil. Rows under a null parent are skipped.
func (j *encodeJob) recordNullContainers(rows selection, onNull error) {
	if onNull != nil {
		j.reportNulls(rows, onNull)
		return
	}
	for i := range iterateMask(rows.nullMask) {
		if !rows.allowsNull(i) {
			j.countChange(NullContainer, 1)
		}
	}
}

func (j *encodeJob) mergeMasks(a, b []byte) []byte {
	if a == nil {
		return b
	}
	if b == nil {
		return a
	}
	mask := j.allocScratch(len(a))
	for i := range mask {
		mask[i] = a[i] | b[i]
	}
	return mask
}

// allocIndices returns n uninitialized scratch integers.
func (j *encodeJob) allocIndices(n int) []int {
	return castSlice[int](j.allocScratch(n * sizeOf[int]()))
}

// getChild returns child i of a, which must have the planned type and at least rowCount rows.
func getChild(a arrow.ArrayData, i int, planned source, rowCount int) (arrow.ArrayData, error) {
	if i >= len(a.Children()) {
		return nil, fmt.Errorf("%w: child %d is missing", errMalformed, i)
	}
	return checkChild(a.Children()[i], planned, rowCount)
}

func checkChild(child arrow.ArrayData, planned source, rowCount int) (arrow.ArrayData, error) {
	if data, ok := child.(*array.Data); child == nil || ok && data == nil {
		return nil, fmt.Errorf("%w: the child array of %s is missing", errMalformed, planned)
	}
	found := newSource(arrow.Field{Type: child.DataType()})
	if found.storage == nil || found.getTypeID() != planned.getTypeID() || !arrow.IsNested(found.getTypeID()) && found.getTypeID() != arrow.DICTIONARY &&
		found.storage != planned.storage && !arrow.TypeEqual(found.storage, planned.storage) {
		return nil, fmt.Errorf("%w: a child has type %s, expected %s", errMalformed, found, planned)
	}
	if rowCount < 0 || child.Len() < rowCount || child.Offset() < 0 || child.Offset()+child.Len() < 0 {
		return nil, fmt.Errorf("%w: a child has %d rows at offset %d, expected at least %d", errMalformed, child.Len(), child.Offset(), rowCount)
	}
	return child, nil
}

// readValidity treats an unreadable validity bitmap as all valid, which suffices for estimates.
func readValidity(a arrow.ArrayData) bitmap {
	if len(getBuffer(a, 0)) > 0 {
		if valid, err := openBitmap(a, 0); err == nil {
			return valid
		}
	}
	return bitmap{}
}

func (b bitmap) isNull(row int) bool { return b.bits != nil && b.getBit(row) == 0 }

// computeNullSize returns the encoded size of one null row of t, excluding the header of a LowCardinality segment.
func computeNullSize(t chtype.Type) (size int) {
	streams, _ := buildNullStreams(t)
	for _, f := range streams {
		size += len(f.value)
	}
	return size
}

// nestedError is an error inside a container. It has no Unwrap method, because ErrNull refers only to top-level values.
type nestedError struct {
	location     string
	elementIndex int // printed after location unless negative
	cause        error
}

func (e *nestedError) Error() string {
	if e.elementIndex < 0 {
		return fmt.Sprintf("%s: %v", e.location, e.cause)
	}
	return fmt.Sprintf("%s %d: %v", e.location, e.elementIndex, e.cause)
}

package convert

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chsink/chsink/internal/chtype"
)

// UnchangedListType is the column type for lists of unchanged fields. NULL elements are never stored; Nullable lets the encoder detect them.
var UnchangedListType = chtype.Of(chtype.Array, chtype.Of(chtype.Nullable, chtype.Type{Kind: chtype.String}))

// ErrNullName is reported for a list of unchanged fields that contains a NULL.
var ErrNullName = errors.New("the list has NULL in place of a field name; remove that element")

// UnchangedSpec describes a field that lists, per row, the fields for which the row has no value. Their values are not read.
type UnchangedSpec struct {
	Field, Column   string           // the list is read from Field and written to Column
	AllowedNames    []string         // the names that the list may contain
	DisallowedNames map[string]error // the other known names, each with its error
}

func (u *UnchangedSpec) NewNameError(name string) error {
	if reason := u.DisallowedNames[name]; reason != nil {
		return reason
	}
	return fmt.Errorf("the list names %.100q, which is not a field of the schema; correct the name, or declare the field", name)
}

// NewPartialNestedError returns the error for a list that names only one of two members of a Nested column.
func NewPartialNestedError(member, other string) error {
	return fmt.Errorf("the list names only one of %q and %q, but the members of a Nested column must have equal lengths; name all members or none", member, other)
}

// unchangedList describes the list of unchanged fields, which is the encoder's first column.
type unchangedList struct {
	*UnchangedSpec
	columnIndices map[string]int // maps each allowed name to its index in Encoder.columns, or to -1 if it is not written
}

func planUnchangedColumn(schema *arrow.Schema, field string) (plannedColumn, error) {
	in, err := findInputField(schema, field)
	if err != nil {
		return plannedColumn{}, err
	}
	root, err := planner{name: field}.planNode(in.source, UnchangedListType, nil)
	if err != nil {
		return plannedColumn{}, fmt.Errorf("the type is %s, but must be a list of text to name unchanged fields", in.source)
	}
	return plannedColumn{inputField: in, name: field, root: root}, nil
}

func planUnchanged(declared *UnchangedSpec, columns []plannedColumn) *unchangedList {
	if declared == nil {
		return nil
	}
	u := &unchangedList{UnchangedSpec: declared, columnIndices: map[string]int{}}
	for _, name := range declared.AllowedNames {
		u.columnIndices[name] = slices.IndexFunc(columns, func(c plannedColumn) bool { return c.name == name })
	}
	return u
}

// encodeUnchanged writes the list, and returns for each column the mask of the rows that name the column, or nil.
// It reads the names back from the output, whose layout is independent of the Arrow type.
func (e *Encoder) encodeUnchanged(j *encodeJob, b arrow.RecordBatch, rows selection) ([][]byte, error) {
	list := e.columns[0]
	rows.nullAllowedMask = j.allocScratch(rows.rowCount) // a null list is treated as empty, without a warning
	fillRepeated(rows.nullAllowedMask, []byte{1})
	if err := list.root.encodeRows(j, list.getArray(b), rows); err != nil {
		return nil, err
	}
	out := j.out.bytes
	offsets, isNull, names := castSlice[uint64](out[:j.streamEnds[0]]), out[j.streamEnds[0]:j.streamEnds[1]], out[j.streamEnds[1]:]
	masks, element := make([][]byte, len(e.columns)), uint64(0)
	for i, end := range offsets {
		for ; element < end; element++ {
			length, n := binary.Uvarint(names)
			name := names[n:][:length]
			names = names[n+len(name):]
			switch index, allowed := e.unchanged.columnIndices[string(name)]; {
			case isNull[element] != 0:
				j.rowErrors = append(j.rowErrors, rowError{rowIndex: i, err: ErrNullName})
			case !allowed:
				j.rowErrors = append(j.rowErrors, rowError{rowIndex: i, err: e.unchanged.NewNameError(string(name))})
			case index >= 0:
				if masks[index] == nil {
					masks[index] = j.allocScratch(rows.rowCount)
					clear(masks[index])
				}
				masks[index][i] = 1
			}
		}
	}
	e.validateUnchangedNested(j, masks, rows.rowCount)
	return masks, nil
}

func (e *Encoder) validateUnchangedNested(j *encodeJob, masks [][]byte, rowCount int) {
	for _, members := range e.nestedGroups {
		for _, member := range members[1:] {
			first, other := selection{nullMask: masks[members[0]]}, selection{nullMask: masks[member]}
			for i := range rowCount {
				if first.isNull(i) != other.isNull(i) {
					j.rowErrors = append(j.rowErrors, rowError{rowIndex: i, err: NewPartialNestedError(e.columns[members[0]].name, e.columns[member].name)})
				}
			}
		}
	}
}

package convert

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chsink/chsink/internal/chtype"
)

var errIndex = fmt.Errorf("%w: a dictionary index is out of range", errMalformed)

// encodedValues describes the value array of a dictionary or run-end array.
type encodedValues struct {
	src    source
	values node
	// nullSize is the encoded size of a NULL and, if isFixedSize, of every value.
	nullSize    int
	isFixedSize bool
}

// getValueSource returns the source of a dictionary's or run-end array's values, which inherit an extension named only in field metadata.
func (s source) getValueSource() source {
	var values source
	switch dt := s.storage.(type) {
	case *arrow.DictionaryType:
		values = newSource(arrow.Field{Type: dt.ValueType})
	case *arrow.RunEndEncodedType:
		values = newSource(arrow.Field{Type: dt.Encoded()})
	}
	if values.extensionName == "" {
		values.extensionName = s.extensionName
	}
	return values
}

func (s source) toField(nullable bool) arrow.Field {
	return arrow.Field{Type: s.storage, Nullable: nullable, Metadata: arrow.NewMetadata([]string{"ARROW:extension:name"}, []string{s.extensionName})}
}

func (p planner) planEncodedValues(src source, t chtype.Type, onNull error) (v encodedValues, err error) {
	v = encodedValues{src: src.getValueSource(), nullSize: computeNullSize(t), isFixedSize: t.Base().Width() > 0}
	if v.src.storage == nil {
		return v, errNoType
	}
	v.values, err = p.planNode(v.src, t, onNull)
	return v, err
}

// dictionaryNode encodes the dictionary entry of each row. Unused entries are never read.
type dictionaryNode struct {
	encodedValues
	indexWidth int
	isUnsigned bool
}

func (p planner) planDictionary(src source, t chtype.Type, onNull error) (n dictionaryNode, err error) {
	if n, err = newDictionaryNode(src); err == nil {
		n.encodedValues, err = p.planEncodedValues(src, t, onNull)
	}
	return n, err
}

// newDictionaryNode validates the index type and leaves encodedValues unset.
func newDictionaryNode(src source) (n dictionaryNode, err error) {
	index := source{storage: src.storage.(*arrow.DictionaryType).IndexType}
	if index.storage == nil || !arrow.IsInteger(index.getTypeID()) {
		return n, fmt.Errorf("dictionary indices must be integers, not %s", index)
	}
	return dictionaryNode{indexWidth: index.getByteWidth(), isUnsigned: arrow.IsUnsignedInteger(index.getTypeID())}, nil
}

func (n dictionaryNode) openDictionary(a arrow.ArrayData) (entries arrow.ArrayData, indices intBuffer, err error) {
	if entries, err = checkChild(a.Dictionary(), n.src, 0); err == nil {
		indices, err = openIntBuffer(a, 1, n.indexWidth, a.Len())
	}
	indices.isUnsigned = n.isUnsigned
	return entries, indices, err
}

// resolveRows returns the dictionary and the selection of its entries that corresponds to rows. The caller may modify the selection's indices.
func (n dictionaryNode) resolveRows(j *encodeJob, a arrow.ArrayData, rows selection) (arrow.ArrayData, selection, error) {
	entries, indices, err := n.openDictionary(a)
	if err == nil {
		rows, err = j.applyValidity(a, rows)
	}
	if err != nil {
		return nil, rows, err
	}
	index, count := j.allocIndices(rows.rowCount), uint64(entries.Len())
	for i := range index {
		if index[i] = 0; !rows.isNull(i) {
			entry := indices.getInt(rows.getRow(i))
			if uint64(entry) >= count {
				return nil, rows, errIndex
			}
			index[i] = int(entry)
		}
	}
	rows.startRow, rows.indices = 0, index
	return entries, rows, nil
}

func (n dictionaryNode) encodeRows(j *encodeJob, a arrow.ArrayData, rows selection) error {
	entries, rows, err := n.resolveRows(j, a, rows)
	if err != nil {
		return err
	}
	return n.values.encodeRows(j, entries, rows)
}

func (n dictionaryNode) estimateSize(a arrow.ArrayData, from, to int) (size int) {
	entries, indices, err := n.openDictionary(a)
	if err != nil || n.isFixedSize {
		return multiplyCapped(n.nullSize, to-from)
	}
	// A small dictionary is measured once per entry, a large dictionary once per row.
	var sizes []int
	if entries.Len() <= to-from {
		memo := newBuffer(entries.Len() * sizeOf[int]())
		defer memo.release()
		sizes = castSlice[int](memo.bytes[:entries.Len()*sizeOf[int]()])
		clear(sizes)
	}
	valid, count := readValidity(a), uint64(entries.Len())
	for row := from; row < to && size < maxEstimate; row++ {
		entry := int(indices.getInt(row))
		switch {
		case valid.isNull(row) || uint64(entry) >= count:
			size += n.nullSize
		case sizes == nil:
			size += n.values.estimateSize(entries, entry, entry+1)
		default:
			if sizes[entry] == 0 {
				sizes[entry] = n.values.estimateSize(entries, entry, entry+1)
			}
			size += sizes[entry]
		}
	}
	return size
}

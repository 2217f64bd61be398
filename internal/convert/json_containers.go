package convert

import (
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
)

var errInvalidObjectKey = errors.New("the map key is NULL or a container, but a JSON object key must be text; correct the key, or make the column a Map")

// planFieldPrinters returns a function that opens the children of a struct or a union, each of which must have at least rowCount rows.
func (p planner) planFieldPrinters(fields []arrow.Field) (func(a arrow.ArrayData, rowCount int) ([]rowPrinter, error), error) {
	printers, sources := make([]printer, len(fields)), make([]source, len(fields))
	for i, f := range fields {
		var err error
		sources[i] = newSource(f)
		if printers[i], err = p.planPrinter(sources[i]); err != nil {
			return nil, fmt.Errorf("member %q: %w", f.Name, err)
		}
	}
	return func(a arrow.ArrayData, rowCount int) ([]rowPrinter, error) {
		opened := make([]rowPrinter, len(printers))
		for i, open := range printers {
			child, err := getChild(a, i, sources[i], rowCount)
			if err == nil {
				opened[i], err = open(child)
			}
			if err != nil {
				return nil, err
			}
		}
		return opened, nil
	}, nil
}

// planStructPrinter prints an object, or an array if the members have no names.
func (p planner) planStructPrinter(dt *arrow.StructType) (printer, error) {
	fields, opening, closing := dt.Fields(), "{", "}"
	prefixes := make([]string, len(fields))
	for i, f := range fields {
		if i > 0 {
			prefixes[i] = ","
		}
		if f.Name == "" {
			opening, closing = "[", "]"
		} else {
			prefixes[i] += string(appendJSONString(nil, []byte(f.Name))) + ":"
		}
	}
	open, err := p.planFieldPrinters(fields)
	return func(a arrow.ArrayData) (rowPrinter, error) {
		offset := a.Offset()
		members, err := open(a, offset+a.Len())
		return func(w *jsonWriter, row int) {
			w.writeString(opening)
			for i, print := range members {
				w.writeString(prefixes[i])
				if print(w, offset+row); w.hasError() {
					w.addErrorLocation(fmt.Sprintf("member %q", fields[i].Name), -1)
					return
				}
			}
			w.writeString(closing)
		}, err
	}, err
}

func (w *jsonWriter) addErrorLocation(location string, element int) {
	if w.valueErr != nil {
		w.valueErr = &nestedError{location: location, elementIndex: element, cause: w.valueErr}
	}
}

// planListPrinter prints a list as an array and a map as an object.
func (p planner) planListPrinter(src source, dt arrow.ListLikeType) (_ printer, err error) {
	n := listNode{src: src, elementSource: newSource(dt.ElemField()), location: "element"}
	opening, closing := "[", "]"
	var open printer
	if entries, ok := dt.(*arrow.MapType); ok {
		n.location, opening, closing = "entry", "{", "}"
		open, err = p.planEntryPrinter(entries)
	} else {
		open, err = p.planPrinter(n.elementSource)
	}
	return func(a arrow.ArrayData) (rowPrinter, error) {
		s, err := n.openList(a)
		if err != nil {
			return nil, err
		}
		print, err := open(s.child)
		return func(w *jsonWriter, row int) {
			start, end, ok := s.getRange(row)
			if !ok {
				w.malformedErr = errOffsets
				return
			}
			w.writeString(opening)
			for index := start; index < end; index++ {
				if index > start {
					w.writeString(",")
				}
				if print(w, index); len(w.bytes) > MaxValueBytes {
					w.valueErr = errTooLarge
				}
				if w.hasError() {
					w.addErrorLocation(n.location, index-start)
					return
				}
			}
			w.writeString(closing)
		}, err
	}, err
}

func (p planner) planEntryPrinter(dt *arrow.MapType) (printer, error) {
	open, err := p.planFieldPrinters([]arrow.Field{dt.KeyField(), dt.ItemField()})
	return func(a arrow.ArrayData) (rowPrinter, error) {
		if a.Len() == 0 {
			return printNull, nil
		}
		valid, offset := readValidity(a), a.Offset()
		parts, err := open(a, offset+a.Len())
		return func(w *jsonWriter, row int) {
			if valid.isNull(row) {
				w.valueErr = errNullEntry
				return
			}
			start := len(w.bytes)
			if parts[0](w, offset+row); w.hasError() {
				return
			}
			switch key := w.bytes[start:]; key[0] {
			case '"':
			case 'n', '[', '{':
				w.valueErr = errInvalidObjectKey
				return
			default:
				w.scratch = append(w.scratch[:0], key...)
				w.bytes = appendJSONString(w.bytes[:start], w.scratch)
			}
			w.writeString(":")
			parts[1](w, offset+row)
		}, err
	}, err
}

func (p planner) planUnionPrinter(dt arrow.UnionType) (printer, error) {
	n := newUnionNode(dt, nil, 0)
	open, err := p.planFieldPrinters(dt.Fields())
	return func(a arrow.ArrayData) (rowPrinter, error) {
		c, err := n.openUnion(a)
		if err != nil {
			return nil, err
		}
		members, err := open(a, 0)
		return func(w *jsonWriter, row int) {
			if field, index := c.locateValue(row); field < 0 || index < 0 || index >= a.Children()[field].Len() {
				w.malformedErr = errUnion
			} else {
				members[field](w, index)
			}
		}, err
	}, err
}

func (p planner) planDictionaryPrinter(src source) (printer, error) {
	n, err := newDictionaryNode(src)
	if err != nil {
		return nil, err
	}
	n.src = src.getValueSource()
	open, err := p.planPrinter(n.src)
	return func(a arrow.ArrayData) (rowPrinter, error) {
		entries, indices, err := n.openDictionary(a)
		if err != nil {
			return nil, err
		}
		print, err := open(entries)
		return func(w *jsonWriter, row int) {
			if entry := indices.getInt(row); uint64(entry) >= uint64(entries.Len()) {
				w.malformedErr = errIndex
			} else {
				print(w, int(entry))
			}
		}, err
	}, err
}

func (p planner) planRunEndPrinter(src source) (printer, error) {
	n, err := newRunEndNode(src)
	if err != nil {
		return nil, err
	}
	n.src = src.getValueSource()
	open, err := p.planPrinter(n.src)
	return func(a arrow.ArrayData) (rowPrinter, error) {
		r, err := n.openRuns(a)
		if err != nil {
			return nil, err
		}
		print, err := open(r.values)
		return func(w *jsonWriter, row int) {
			if (int64(row) < r.startRow || int64(row) >= r.endRow) && !r.seekRow(row) {
				w.malformedErr = errRunEnds
			} else {
				print(w, r.runIndex)
			}
		}, err
	}, err
}

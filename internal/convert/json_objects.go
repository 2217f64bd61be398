package convert

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chsink/chsink/internal/chtype"
)

// jsonObjectLeaf encodes a struct or a map as JSON: it prints each row and converts the result like JSON text.
type jsonObjectLeaf struct {
	textLeaf    convertingLeaf
	printer     printer
	defaultNode node // encodes the source as its default column type; used only for estimates
	keyBytes    int  // the size of the member names in one row
}

func (p planner) planJSONObject(src source, t chtype.Type) (node, error) {
	text := source{storage: arrow.BinaryTypes.String}
	convert, err := p.newJSONConverter(text, t)
	if err != nil {
		return nil, err
	}
	defaultType, err := mapFieldType(src.toField(true), 0)
	if err != nil {
		return nil, err
	}
	if defaultType.Kind == chtype.Tuple && len(defaultType.MemberNames) < len(defaultType.Elems) {
		return nil, errors.New("the struct members are unnamed, but a JSON object requires keys; name the members")
	}
	n := jsonObjectLeaf{textLeaf: convertingLeaf{src: text, convert: convert, nullBytes: appendString(nil, "{}"), policy: p.Policy, isKey: p.isKey}, keyBytes: countKeyBytes(defaultType)}
	n.defaultNode, err = (planner{Policy: p.Policy}).planNode(src, defaultType, nil)
	if err == nil {
		n.printer, err = p.planPrinter(src)
	}
	return n, err
}

func (n jsonObjectLeaf) encodeRows(j *encodeJob, a arrow.ArrayData, rows selection) error {
	if rows.rowCount == 0 {
		j.endStream()
		return nil
	}
	print, err := n.printer(a)
	if err != nil {
		return err
	}
	w, converted := &jsonWriter{bytes: j.allocScratch(1024)}, j.allocScratch(1024)
	for i := range rows.rowCount {
		stored := false
		if !rows.isNull(i) {
			*w = jsonWriter{bytes: w.bytes[:0], scratch: w.scratch}
			if print(w, rows.getRow(i)); w.malformedErr != nil {
				return w.malformedErr
			}
			if w.valueErr != nil {
				j.rowErrors = append(j.rowErrors, rowError{rowIndex: i, err: w.valueErr})
			} else {
				var v conversionStatus
				converted, v = n.textLeaf.convert(converted[:0], w.bytes)
				v.loss = max(v.loss, w.worstLoss)
				stored = v.loss == noLoss || n.textLeaf.applyPolicy(j, i, w.bytes, v)
			}
		}
		if stored {
			j.commitBytes(putString(j.reserveBytes(binary.MaxVarintLen64+len(converted)), converted))
		} else {
			j.commitBytes(copy(j.reserveBytes(len(n.textLeaf.nullBytes)), n.textLeaf.nullBytes))
		}
	}
	j.endStream()
	return nil
}

// estimateSize triples the Tuple's size, because digits are longer than binary values.
func (n jsonObjectLeaf) estimateSize(a arrow.ArrayData, from, to int) int {
	return multiplyCapped(3, n.defaultNode.estimateSize(a, from, to)) + multiplyCapped(n.keyBytes, to-from)
}

func countKeyBytes(t chtype.Type) int {
	size := len(`"":,`)
	for _, name := range t.MemberNames {
		size += len(name)
	}
	for _, elem := range t.Elems {
		size += countKeyBytes(elem)
	}
	return size
}

type jsonWriter struct {
	bytes, scratch         []byte
	worstLoss              lossKind // the most severe loss that the policy allowed
	valueErr, malformedErr error
}

func (w *jsonWriter) hasError() bool       { return w.valueErr != nil || w.malformedErr != nil }
func (w *jsonWriter) writeString(s string) { w.bytes = append(w.bytes, s...) }

// A printer opens an array and returns a function that prints any row of the array.
type (
	printer    func(a arrow.ArrayData) (rowPrinter, error)
	rowPrinter func(w *jsonWriter, row int)
)

func printNull(w *jsonWriter, _ int) { w.writeString("null") }

// planPrinter handles NULLs too. mapFieldType has already limited the depth of src.
func (p planner) planPrinter(src source) (_ printer, err error) {
	var open printer
	switch dt := src.storage.(type) {
	case *arrow.NullType:
		return func(arrow.ArrayData) (rowPrinter, error) { return printNull, nil }, nil
	case *arrow.StructType:
		open, err = p.planStructPrinter(dt)
	case arrow.ListLikeType:
		open, err = p.planListPrinter(src, dt)
	case arrow.UnionType:
		open, err = p.planUnionPrinter(dt)
	case *arrow.DictionaryType:
		open, err = p.planDictionaryPrinter(src)
	case *arrow.RunEndEncodedType:
		open, err = p.planRunEndPrinter(src)
	default:
		open, err = p.planScalarPrinter(src)
	}
	return func(a arrow.ArrayData) (rowPrinter, error) {
		if a.Len() == 0 { // an empty array may lack buffers, and no row refers to it
			return printNull, nil
		}
		print, err := open(a)
		if err != nil || len(getBuffer(a, 0)) == 0 && a.NullN() <= 0 {
			return print, err
		}
		valid, err := openBitmap(a, 0)
		return func(w *jsonWriter, row int) {
			if valid.isNull(row) {
				printNull(w, row)
			} else {
				print(w, row)
			}
		}, err
	}, err
}

func (p planner) planScalarPrinter(src source) (printer, error) {
	format := findBinaryConverter(chtype.Of(chtype.String))
	var err error
	switch {
	case src.hasMixedTypes:
		return nil, errMixedJSON
	case arrow.IsFloating(src.getTypeID()):
		format = formatJSONFloat
	case src.extensionName == "arrow.json" && src.isText():
		format = copyEmbeddedJSON
	case !src.isBytes():
		if format, err = newTextConverter(src); err != nil {
			return nil, fmt.Errorf("%s has no JSON representation; cast the field", src)
		}
	}
	// A decimal is quoted, because the server would read it as a float.
	isUnquoted := src.isInteger() || arrow.IsFloating(src.getTypeID()) || src.extensionName == "arrow.json" && src.isText()
	return func(a arrow.ArrayData) (rowPrinter, error) {
		if src.getTypeID() == arrow.BOOL {
			bits, err := openBitmap(a, 1)
			return func(w *jsonWriter, row int) { w.writeString([...]string{"false", "true"}[bits.getBit(row)]) }, err
		}
		values, err := openByteStrings(src, a)
		return func(w *jsonWriter, row int) {
			value, err := values.getValue(row)
			if err != nil {
				w.malformedErr = err
				return
			}
			var v conversionStatus
			w.scratch, v = format(w.scratch[:0], value)
			if _, allowed := p.allowsLoss(v.loss); v.loss != noLoss && !allowed {
				w.valueErr = &valueError{src: src, value: bytes.Clone(value[:min(len(value), maxQuotedBytes+1)]), diagnostic: v.diagnostic, isKey: p.isKey}
			}
			w.worstLoss = max(w.worstLoss, v.loss)
			if isUnquoted {
				w.bytes = append(w.bytes, w.scratch...)
			} else {
				w.bytes = appendJSONString(w.bytes, w.scratch)
			}
		}, err
	}, nil
}

// formatJSONFloat always writes a point or an exponent, so that the server infers a float.
func formatJSONFloat(dst, value []byte) ([]byte, conversionStatus) {
	if f := decodeFloat(value); math.IsNaN(f) || math.IsInf(f, 0) {
		return dst, newInvalidStatus("is not a valid JSON number", hintNull, hint{changeColumn, "make the column a Tuple or a Map"})
	}
	text := appendFloat(dst, value)
	if !bytes.ContainsAny(text[len(dst):], ".e") {
		text = append(text, ".0"...)
	}
	return text, conversionStatus{}
}

func copyEmbeddedJSON(dst, value []byte) ([]byte, conversionStatus) {
	if !json.Valid(value) {
		return dst, newInvalidStatus("is not valid JSON", hintCorrectValue)
	}
	return append(dst, value...), conversionStatus{}
}

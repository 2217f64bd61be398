package convert

import (
	"bytes"
	"cmp"
	"encoding/json"
	"encoding/json/jsontext"
	"fmt"
	"hash/maphash"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/chsink/chsink/internal/chtype"
)

// maxJSONDepth is slightly below the nesting limit of the server's parser.
const maxJSONDepth = 1000

// newJSONConverter forwards the text of an object. Values that the server would alter, or that would fail the whole block, are invalid.
func (p planner) newJSONConverter(src source, t chtype.Type) (convertFunc, error) {
	if !src.isBytes() {
		return nil, errNoConversion
	}
	paths, err := p.planJSONPaths(t)
	if err != nil {
		return nil, err
	}
	hasTypeLimit := strings.Contains(t.SourceText, "max_dynamic_types")
	return func(dst, text []byte) ([]byte, conversionStatus) {
		switch text = trimText(text); {
		case len(text) == 0:
			return dst, conversionStatus{loss: emptyText}
		case !utf8.Valid(text) || !json.Valid(text):
			return dst, newInvalidStatus("is not valid JSON in UTF-8", jsonHints...)
		case text[0] != '{':
			return dst, newInvalidStatus("is not an object, as a JSON column requires", jsonHints...)
		}
		w := jsonScannerPool.Get().(*jsonScanner) //nolint:forcetypeassert // the pool holds nothing else
		defer w.release()
		w.remaining, w.uncopied, w.output, w.policy, w.hasTypeLimit = text, text, dst, p.Policy, hasTypeLimit
		w.path = append(w.path, p.name...)
		w.scanObject(paths.newScope(w), 0, 1)
		if slices.Sort(w.pathHashes); len(slices.Compact(w.pathHashes)) < len(w.pathHashes) {
			w.reportError(`has the same path twice ("a.b" is the same as "b" within "a")`, jsonHints...)
		}
		if w.diagnostic == nil && !p.numbers.tryRecord(w.numberUses) {
			w.reportError("mixes floats and integers of more than 53 bits at one path, alone or with the run's earlier rows, "+
				"and ClickHouse would round the integers", hint{changeInput, "quote the integers"}, hintStringColumn)
		}
		if w.diagnostic != nil {
			return dst, conversionStatus{invalidInput, w.diagnostic}
		}
		return append(w.output, w.uncopied...), conversionStatus{loss: w.worstLoss}
	}, nil
}

var (
	jsonHints       = []hint{hintCorrectValue, hintStringColumn}
	hintQuoteNumber = hint{changeInput, "quote the number"}
)

// jsonScanner traverses valid JSON without the allocations of a json.Decoder.
type jsonScanner struct {
	remaining  []byte
	diagnostic *diagnostic // the first error, which ends the scan
	// pathHashes has a hash for each object key, and for the dotted path of each non-object value. Paths restart in each array element.
	pathHashes []uint64
	lastString []byte // the unescaped text of the last scanned string
	path       []byte // the column name, followed by a dot and a key for each open object

	numberUses   []numberUse
	hasTypeLimit bool // the column type sets max_dynamic_types

	// The values of typed paths are rewritten.
	output, uncopied []byte // the output so far, and the input not yet copied to the output
	nativeValue      []byte // the Native encoding of the last typed value
	policy           Policy
	worstLoss        lossKind // the most severe loss that the policy allowed
}

var (
	jsonScannerPool = sync.Pool{New: func() any { return new(jsonScanner) }}
	jsonSeed        = maphash.MakeSeed()
)

func (w *jsonScanner) release() {
	*w = jsonScanner{pathHashes: w.pathHashes[:0], lastString: w.lastString, path: w.path[:0], numberUses: w.numberUses[:0], nativeValue: w.nativeValue}
	jsonScannerPool.Put(w)
}

func (w *jsonScanner) reportError(cause string, hints ...hint) {
	w.diagnostic = cmp.Or(w.diagnostic, newDiagnostic(cause, hints...))
}

// allowLoss reports whether the policy allows loss, and records loss if so.
func (w *jsonScanner) allowLoss(loss lossKind) bool {
	_, allowed := w.policy.allowsLoss(loss)
	if allowed {
		w.worstLoss = max(w.worstLoss, loss)
	}
	return allowed
}

// peekToken skips separators and returns the first byte of the next token, or 0 after an error.
func (w *jsonScanner) peekToken() byte {
	w.remaining = bytes.TrimLeft(w.remaining, " \t\r\n,:")
	if w.diagnostic != nil {
		return 0
	}
	return w.remaining[0]
}

// hasNextElement reports whether the open object or array continues, and consumes its closing bracket otherwise.
func (w *jsonScanner) hasNextElement() bool {
	c := w.peekToken()
	if c == '}' || c == ']' {
		w.remaining = w.remaining[1:]
		return false
	}
	return c != 0
}

func extendHash(hash uint64, name []byte) uint64 {
	return maphash.Comparable(jsonSeed, [2]uint64{hash, maphash.Bytes(jsonSeed, name)})
}

func (w *jsonScanner) enterContainer(depth int) {
	w.remaining = w.remaining[1:]
	if depth > maxJSONDepth {
		w.reportError("is nested more than "+strconv.Itoa(maxJSONDepth)+" deep", jsonHints...)
	}
}

func (w *jsonScanner) scanObject(scope jsonScope, pathHash uint64, depth int) {
	object, outer := ^w.getPositionID(), len(w.path)
	for w.enterContainer(depth); w.hasNextElement(); w.path = w.path[:outer] {
		if w.readString(); bytes.IndexByte(w.lastString, '.') >= 0 && !w.allowLoss(dottedKeyLoss) {
			w.reportError(fmt.Sprintf("has the key %.80q, which ClickHouse splits at each dot into nested objects", w.lastString),
				hint{changeInput, "rename the key"}, hintStringColumn, hint{changeInput, "use WithDottedJSONKeys"})
		}
		w.pathHashes, w.path = append(w.pathHashes, extendHash(object, w.lastString)), append(append(w.path, '.'), w.lastString...)
		member := pathHash
		for name := range bytes.SplitSeq(w.lastString, []byte(".")) {
			member = extendHash(member, name)
		}
		c := w.peekToken()
		typed := scope.findPathType(w, c)
		if c != '{' || typed != nil {
			w.pathHashes = append(w.pathHashes, member)
		}
		switch {
		case w.diagnostic != nil:
		case typed != nil:
			w.scanTyped(typed, depth+1)
		case c == '{':
			w.scanObject(scope, member, depth+1)
		case c == '[' || w.hasTypeLimit:
			w.scanDynamic(depth + 1)
		default: // the server stores each scalar type separately while the path is below its type limit
			w.scanUntyped(depth + 1)
		}
	}
}

// valueSummary describes a value and its nested arrays. Each mask has one bit per nesting level.
type valueSummary struct {
	nullLevels, arrayLevels, otherValueLevels uint64
	numberKinds                               numberKinds
}

// scanDynamic scans a value whose type the server infers, preferring the types of earlier values at the same path.
func (w *jsonScanner) scanDynamic(depth int) {
	if kinds := w.scanUntyped(depth).numberKinds; kinds != 0 {
		w.numberUses = append(w.numberUses, numberUse{pathHash: maphash.Bytes(jsonSeed, w.path), kinds: kinds})
	}
}

func (w *jsonScanner) scanUntyped(depth int) valueSummary {
	switch w.peekToken() {
	case 0:
	case '"':
		w.readString()
	case '{':
		w.scanObject(jsonScope{}, w.getPositionID(), depth)
	case '[':
		return w.scanArray(depth)
	case 'n':
		w.readLiteral()
		return valueSummary{nullLevels: 1}
	default:
		return valueSummary{otherValueLevels: 1, numberKinds: w.checkNumber(w.readLiteral())}
	}
	return valueSummary{otherValueLevels: 1}
}

func (w *jsonScanner) scanArray(depth int) valueSummary {
	all := valueSummary{arrayLevels: 1}
	for w.enterContainer(depth); w.hasNextElement(); {
		c := w.scanUntyped(depth + 1)
		all = valueSummary{all.nullLevels | c.nullLevels<<1, all.arrayLevels | c.arrayLevels<<1, all.otherValueLevels | c.otherValueLevels<<1, all.numberKinds | c.numberKinds}
	}
	if all.nullLevels&all.arrayLevels&^all.otherValueLevels != 0 {
		w.reportError("has null among arrays, and ClickHouse has no NULL array", hint{changeInput, "replace null with []"}, hintStringColumn)
	}
	return all
}

// getPositionID returns a non-zero number that is unique to the current position in the text.
func (w *jsonScanner) getPositionID() uint64 { return uint64(len(w.remaining)) }

func (w *jsonScanner) readString() {
	end := 1 + bytes.IndexAny(w.remaining[1:], `"\`)
	if w.remaining[end] == '"' { // without escapes, the string need not be validated again
		w.lastString, w.remaining = append(w.lastString[:0], w.remaining[1:end]...), w.remaining[end+1:]
		return
	}
	for w.remaining[end] == '\\' {
		end += 2 + bytes.IndexAny(w.remaining[end+2:], `"\`)
	}
	var err error
	w.lastString, err = jsontext.AppendUnquote(w.lastString[:0], w.remaining[:end+1])
	if err != nil { // json.Valid excludes any other error
		w.reportError("has an unpaired surrogate", jsonHints...)
	}
	w.remaining = w.remaining[end+1:]
}

func (w *jsonScanner) readLiteral() []byte {
	end := bytes.IndexAny(w.remaining, " \t\r\n,]}")
	literal := w.remaining[:end]
	w.remaining = w.remaining[end:]
	return literal
}

// checkNumber validates literal if it is a number, and returns its kind.
func (w *jsonScanner) checkNumber(literal []byte) numberKinds {
	var err error
	var size uint64
	switch {
	case literal[0] != '-' && !isDigit(literal[0]):
	case bytes.ContainsAny(literal, ".eE"):
		w.checkFloat(literal)
		return floatKind
	case literal[0] == '-':
		var n int64
		n, err = strconv.ParseInt(string(literal), 10, 64)
		size = -uint64(n)
	default:
		size, err = strconv.ParseUint(string(literal), 10, 64)
	}
	if err != nil {
		w.reportError(causeOver64Bits, hintQuoteNumber, hintStringColumn)
	}
	if bits.Len64(size)-bits.TrailingZeros64(size) > 53 {
		return longIntegerKind
	}
	return 0
}

const causeOver64Bits = "has a number that does not fit in 64 bits"

// checkFloat applies the rules of a Float64 column to literal, because the server stores a number with a point or an exponent as Float64.
func (w *jsonScanner) checkFloat(literal []byte) {
	if len(literal) <= float64Digits && !bytes.ContainsAny(literal, "eE") {
		return
	}
	n, _ := parseNumber(literal)
	column := floatFormats[8]
	var v conversionStatus
	w.nativeValue, v = column.writeDecimal(w.nativeValue[:0], n)
	switch {
	case v.loss == outOfRange:
		w.reportError(causeOver64Bits, hintQuoteNumber, hintStringColumn)
	case v.loss == precisionLoss && !w.allowLoss(precisionLoss):
		w.reportError(fmt.Sprintf("has the number %.80s at %s, which ClickHouse would round to a Float64", literal, w.path),
			hintQuoteNumber, hintStringColumn, hintRounding)
	}
}

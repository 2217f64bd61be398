package convert

import (
	"cmp"
	"slices"
	"sync"
)

// numberKinds is a bit set. The server reads an array as the type of an earlier array at the same path and block if possible, so after
// [0.5], 9007199254740993 becomes a float and loses its last digit. No setting prevents that. The same applies to a scalar at a path that
// is Dynamic or has reached its type limit.

type numberKinds uint8

const (
	floatKind       numberKinds = 1 << iota
	longIntegerKind             // an integer with more digits than a Float64 keeps
)

type numberUse struct {
	pathHash uint64
	kinds    numberKinds
}

// maxNumberPaths limits the size of JSONNumbers. Further paths are assumed to hold floats.
const maxNumberPaths = 1 << 16

// JSONNumbers records the first kind of number at each path of a table's JSON columns. The zero value is ready for use.
type JSONNumbers struct {
	mu          sync.Mutex
	kindsByPath map[uint64]numberKinds
}

// tryRecord records uses and returns true, unless a path would then have both kinds.
func (n *JSONNumbers) tryRecord(uses []numberUse) bool {
	if len(uses) == 0 {
		return true
	}
	slices.SortFunc(uses, func(a, b numberUse) int { return cmp.Compare(a.pathHash, b.pathHash) })
	n.mu.Lock()
	defer n.mu.Unlock()
	hasCapacity := len(n.kindsByPath) < maxNumberPaths
	for i, use := range uses {
		recordedKinds, known := n.kindsByPath[use.pathHash]
		if !known && !hasCapacity {
			recordedKinds = floatKind
		}
		if i > 0 && uses[i-1].pathHash == use.pathHash {
			recordedKinds |= uses[i-1].kinds
		}
		if recordedKinds|use.kinds == floatKind|longIntegerKind {
			return false
		}
	}
	if n.kindsByPath == nil {
		n.kindsByPath = map[uint64]numberKinds{}
	}
	for i := 0; i < len(uses) && hasCapacity; i++ {
		n.kindsByPath[uses[i].pathHash] = uses[i].kinds
	}
	return true
}

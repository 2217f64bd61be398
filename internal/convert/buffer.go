package convert

import (
	"math/bits"
	"sync"
)

// There are eight size classes per power of two, so at most an eighth of a buffer is unused.
const (
	sizeClassBits  = 3
	minBufferBytes = 64
)

var bufferPools [bits.UintSize << sizeClassBits]sync.Pool

// buffer is pooled memory. The bytes beyond its length are not zeroed.
type buffer struct{ bytes []byte }

// findSizeClass returns the pool index for n bytes and the capacity of that pool's buffers.
func findSizeClass(n int) (class, size int) {
	last := max(n, minBufferBytes) - 1
	shift := bits.Len(uint(last)) - 1 - sizeClassBits
	return shift<<sizeClassBits + last>>shift, (last>>shift + 1) << shift
}

func newBuffer(n int) *buffer {
	class, size := findSizeClass(n)
	if b, ok := bufferPools[class].Get().(*buffer); ok {
		return b
	}
	return &buffer{bytes: make([]byte, 0, size)}
}

// resizeCapacity returns a copy with capacity for n bytes, and releases b.
func (b *buffer) resizeCapacity(n int) *buffer {
	next := newBuffer(n)
	next.bytes = append(next.bytes, b.bytes...)
	b.release()
	return next
}

func (b *buffer) release() {
	b.bytes = b.bytes[:0]
	class, _ := findSizeClass(cap(b.bytes))
	bufferPools[class].Put(b)
}

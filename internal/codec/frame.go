// Package codec compresses the columns of a Native block in ways that a ClickHouse server decodes automatically: frames in its column
// codecs, and dictionaries for repetitive strings. It uses no network.
//
//   - A frame decodes to exactly its input for any value width. A wrong width only increases the size.
//   - Every frame has the method Multiple, because the server fails an HTTP body whose frames differ in method.
//     The codec chain inside a frame may vary, and always ends in LZ4.
//   - The output is deterministic.
//
// The host's byte order must be little-endian.
package codec

import (
	"encoding/binary"
	"io"
	"slices"

	"github.com/go-faster/city"
	"github.com/pierrec/lz4/v4"
)

// FrameSplitter is a writer whose frame boundaries can be aligned with columns.
type FrameSplitter interface {
	io.Writer
	// SplitFrame ends the current frame and sets the width of the following values: 1, 2, 4 or 8 bytes, or 0 for unstructured bytes.
	SplitFrame(width int)
}

// minRunBytes is the minimum size at which a separate frame saves more than its headers cost.
const minRunBytes = 1024

// BeginValues tells w, if w is a FrameSplitter, that size bytes of values of the given width follow.
func BeginValues(w io.Writer, width, size int) {
	splitter, ok := w.(FrameSplitter)
	switch {
	case !ok:
	case size >= minRunBytes && width > 0 && width%8 == 0:
		splitter.SplitFrame(8)
	case size >= minRunBytes && (width == 1 || width == 2 || width == 4):
		splitter.SplitFrame(width)
	default:
		splitter.SplitFrame(0)
	}
}

// The server's codec method bytes.
const (
	methodLZ4      = 0x82
	methodMultiple = 0x91
	methodDelta    = 0x92
	methodT64      = 0x93
)

const (
	checksumBytes = 16
	headerBytes   = 9 // the header of one codec: method, output size including this header, input size
	trialBytes    = 16 << 10
)

// codecChain lists the codecs of a frame in the order of application.
type codecChain []byte

var (
	lz4Chain   = codecChain{methodLZ4}
	t64Chain   = codecChain{methodT64, methodLZ4}
	deltaChain = codecChain{methodDelta, methodT64, methodLZ4}
)

// Encoder compresses frames. The zero value is ready for use. It is not safe for concurrent use.
type Encoder struct {
	lz4                                 lz4.Compressor
	deltaBuffer, t64Buffer, trialBuffer []byte
}

// AppendFrames appends to dst frames that decode to plain. width is as for FrameSplitter.SplitFrame.
func (e *Encoder) AppendFrames(dst, plain []byte, width int) []byte {
	return e.appendChain(dst, plain, width, e.chooseChain(plain, width))
}

// chooseChain tries each chain on a sample from the middle of plain. LZ4 alone finds more matches in a whole frame than in a sample,
// so another chain must be 20% smaller.
func (e *Encoder) chooseChain(plain []byte, width int) codecChain {
	if width == 0 || len(plain) < minRunBytes || len(plain)%width != 0 {
		return lz4Chain
	}
	size := min(len(plain), max(len(plain)/16&^511, trialBytes/4), trialBytes)
	sample := plain[(len(plain)-size)/2&^7:][:size]
	measureChain := func(c codecChain) int {
		e.trialBuffer = e.appendChain(e.trialBuffer[:0], sample, width, c)
		return len(e.trialBuffer)
	}
	best, minSize := lz4Chain, measureChain(lz4Chain)*4/5
	for _, c := range []codecChain{t64Chain, deltaChain} {
		if n := measureChain(c); n < minSize {
			best, minSize = c, n*9/10 // a longer chain costs more CPU time on the client and the server
		}
	}
	return best
}

func (e *Encoder) appendChain(dst, plain []byte, width int, c codecChain) []byte {
	if c[0] == methodDelta {
		// T64 accepts only whole values, and Delta prepends a header. A separate frame takes the leading bytes, which restores the alignment.
		prefixBytes := deltaHeaderBytes % width
		if prefixBytes > 0 {
			dst, plain = e.appendChain(dst, plain[:prefixBytes], 0, lz4Chain), plain[prefixBytes:]
		}
	}
	start := len(dst)
	dst = append(append(append(dst, make([]byte, checksumBytes+headerBytes)...), byte(len(c))), c...)
	input := plain
	for _, method := range c {
		switch method {
		case methodDelta:
			e.deltaBuffer = encodeDelta(e.deltaBuffer, input, width)
			input = e.deltaBuffer
		case methodT64:
			e.t64Buffer = encodeT64(e.t64Buffer, input, width)
			input = e.t64Buffer
		case methodLZ4:
			dst = e.appendLZ4(dst, input)
		}
	}
	frame := dst[start+checksumBytes:]
	putHeader(frame, methodMultiple, len(plain))
	sum := city.CH128(frame)
	binary.LittleEndian.PutUint64(dst[start:], sum.Low)
	binary.LittleEndian.PutUint64(dst[start+8:], sum.High)
	return dst
}

func (e *Encoder) appendLZ4(dst, input []byte) []byte {
	start, maxSize := len(dst), headerBytes+lz4.CompressBlockBound(len(input))
	dst = slices.Grow(dst, maxSize)[:start+maxSize]
	n, _ := e.lz4.CompressBlock(input, dst[start+headerBytes:]) // fails only if dst is too small
	dst = dst[:start+headerBytes+n]
	putHeader(dst[start:], methodLZ4, len(input))
	return dst
}

// putHeader fills in the header of output, the complete result of one codec for inputBytes bytes.
func putHeader(output []byte, method byte, inputBytes int) {
	output[0] = method
	binary.LittleEndian.PutUint32(output[1:], uint32(len(output)))
	binary.LittleEndian.PutUint32(output[5:], uint32(inputBytes))
}

package convert

import (
	"slices"
	"unsafe"
)

// Chunk holds the streams of a range of encoded rows, in order, in one pooled buffer.
type Chunk struct {
	data       *buffer
	streamEnds []int
	rowCount   int
	changes    []ChangeCount
}

// chunkOverhead is the memory of a chunk's structs and of its entry in Block.chunks.
const chunkOverhead = int(unsafe.Sizeof(Chunk{}) + unsafe.Sizeof(buffer{}) + 2*unsafe.Sizeof(&Chunk{}))

func (c *Chunk) RowCount() int { return c.rowCount }

// CountEncodedBytes returns the encoded size in bytes.
func (c *Chunk) CountEncodedBytes() int {
	if c.data == nil {
		return 0
	}
	return len(c.data.bytes)
}

// CountMemoryBytes returns the allocated memory in bytes, including overhead.
func (c *Chunk) CountMemoryBytes() int {
	if c.data == nil {
		return 0
	}
	return cap(c.data.bytes) + cap(c.streamEnds)*int(unsafe.Sizeof(0)) + chunkOverhead
}

// Release returns the buffer to the pool and empties the chunk. It is idempotent.
func (c *Chunk) Release() {
	if c.data != nil {
		c.data.release()
	}
	*c = Chunk{}
}

func (c *Chunk) getStream(i int) []byte {
	if i == 0 {
		return c.data.bytes[:c.streamEnds[0]]
	}
	return c.data.bytes[c.streamEnds[i-1]:c.streamEnds[i]]
}

// Block joins chunks into one Native block without copying them. Add and Release require exclusive access.
type Block struct {
	layout                              *layout
	chunks                              []*Chunk
	lastOffsets                         []uint64 // the last offset of each offset stream
	rowCount, memoryBytes, encodedBytes int
}

// NewBlock returns an empty block for the chunks of any encoder that passes AcceptsEncoder.
func (e *Encoder) NewBlock() *Block {
	return &Block{layout: &e.layout, lastOffsets: make([]uint64, len(e.layout.streams))}
}

// AcceptsEncoder reports whether chunks of e, which has the block's targets, can be added. A block lists each Dynamic's types only once.
func (b *Block) AcceptsEncoder(e *Encoder) bool {
	return b.layout.dynamicTypes == e.layout.dynamicTypes
}

// AddChunk appends the rows of c and takes ownership of c.
func (b *Block) AddChunk(c *Chunk) {
	if c.rowCount == 0 {
		c.Release()
		return
	}
	for i, kind := range b.layout.streams {
		if kind == offsetStream {
			b.lastOffsets[i] = rebaseOffsets(castSlice[uint64](c.getStream(i)), b.lastOffsets[i])
		}
	}
	b.chunks = append(b.chunks, c)
	b.rowCount += c.RowCount()
	b.memoryBytes += c.CountMemoryBytes()
	b.encodedBytes += c.CountEncodedBytes()
}

// rebaseOffsets adds base to each offset and returns the new element count.
func rebaseOffsets(offsets []uint64, base uint64) uint64 {
	if len(offsets) == 0 {
		return base
	}
	for n := range offsets {
		offsets[n] += base
	}
	return offsets[len(offsets)-1]
}

func (b *Block) Rows() int { return b.rowCount }

func (b *Block) MemoryBytes() int { return b.memoryBytes }

func (b *Block) Len() int { return b.encodedBytes }

func (b *Block) Columns() []string { return slices.Clone(b.layout.columnNames) }

// HasJSON reports whether the server has to parse any of the columns as JSON.
func (b *Block) HasJSON() bool { return b.layout.hasJSON }

func (b *Block) Release() {
	for _, c := range b.chunks {
		c.Release()
	}
	clear(b.lastOffsets)
	*b = Block{layout: b.layout, lastOffsets: b.lastOffsets}
}

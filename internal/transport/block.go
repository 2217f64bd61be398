package transport

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/ClickHouse/ch-go/proto"

	"github.com/chsink/chsink/internal/codec"
)

// Block is the data of an INSERT. WriteColumns must write the same rows on every call, and w may be a codec.FrameSplitter.
type Block interface {
	Rows() int
	Len() int // the approximate encoded size in bytes
	Columns() []string
	WriteColumns(w io.Writer, customSerializationByte bool) error
}

type Rows [][]string

// DecodeResult appends a block of String columns.
func (r *Rows) DecodeResult(reader *proto.Reader, revision int, block proto.Block) error {
	firstRow := len(*r)
	for range block.Columns {
		name, err := readString(reader)
		if err != nil {
			return err
		}
		typeName, err := readString(reader)
		if err != nil {
			return err
		}
		if proto.FeatureCustomSerialization.In(revision) {
			if _, err := reader.Bool(); err != nil {
				return err
			}
		}
		if typeName == "Nullable(String)" { // some profiles make results Nullable; NULL is read as ""
			_, err = reader.ReadRaw(block.Rows)
		} else if block.Rows > 0 && typeName != "String" {
			return permanentError{fmt.Errorf("result column %q is %s, not String", name, typeName)}
		}
		if err != nil {
			return err
		}
		for i := firstRow; i < firstRow+block.Rows; i++ {
			cell, err := readString(reader)
			if err != nil {
				return err
			}
			if i == len(*r) {
				*r = append(*r, nil)
			}
			(*r)[i] = append((*r)[i], cell)
		}
	}
	return nil
}

// readString is like reader.Str, but allocates only as bytes arrive: a peer that is not ClickHouse can claim any length.
func readString(reader *proto.Reader) (string, error) {
	length, err := reader.StrLen()
	if err != nil {
		return "", err
	}
	var text strings.Builder
	for text.Len() < length {
		chunk, err := reader.ReadRaw(min(length-text.Len(), 1<<20))
		if err != nil {
			return "", err
		}
		text.Write(chunk)
	}
	return text.String(), nil
}

var writeBuffers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 32<<10) }}

// writeBlock writes prefix and block. A nil block is written as the empty block that ends native data.
func writeBlock(w io.Writer, prefix []byte, block Block, revision int) error {
	header := proto.Buffer{Buf: prefix}
	if proto.FeatureBlockInfo.In(revision) {
		proto.BlockInfo{BucketNum: -1}.Encode(&header)
	}
	if block == nil {
		_, err := w.Write(append(header.Buf, 0, 0))
		return err
	}
	header.PutInt(len(block.Columns()))
	header.PutInt(block.Rows())
	write := func(w io.Writer) error {
		if _, err := w.Write(header.Buf); err != nil {
			return err
		}
		return block.WriteColumns(w, proto.FeatureCustomSerialization.In(revision))
	}
	if _, splitsFrames := w.(codec.FrameSplitter); splitsFrames {
		return write(w)
	}
	return writeBuffered(w, write)
}

func writeBuffered(w io.Writer, write func(io.Writer) error) error {
	buffered, _ := writeBuffers.Get().(*bufio.Writer)
	buffered.Reset(w)
	defer func() {
		buffered.Reset(nil)
		writeBuffers.Put(buffered)
	}()
	if err := write(buffered); err != nil {
		return err
	}
	return buffered.Flush()
}

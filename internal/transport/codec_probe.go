package transport

import (
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/ClickHouse/ch-go/proto"

	"github.com/chsink/chsink/internal/codec"
)

// ClickHouse does not document that a server reads column codecs in a request, or a dictionary for a String column. Therefore:
//   - A host gets plain LZ4 until it has decoded a codec-encoded sample to the expected bytes.
//   - Only an insert can test dictionary support without a grant. If that insert fails it has stored nothing, and is resent as LZ4.
//   - After a lost connection another server may respond at the address, so the probe is repeated.
//   - A host that fails to decode a block gets LZ4 permanently. That error is transient, so the block may be resent.
//   - Both encodings hold the same rows in one block under one token, so the attempts of a block may differ in encoding.

const (
	minCodecBlockBytes = 64 << 10 // codecs save almost nothing on a smaller block
	probeAfterBytes    = 8 << 20  // from about this total, the bytes saved outweigh the probe's round trip
	probeTimeout       = 5 * time.Second
	maxProbeAttempts   = 3
)

// decodeErrorCodes are the errors for a frame that the server cannot decode. A view that reads a corrupted table raises
// them too, after the block is stored.
var decodeErrorCodes = []int{
	89,  // UNKNOWN_COMPRESSION_METHOD
	246, // CORRUPTED_DATA
	271, // CANNOT_DECOMPRESS
	432, // UNKNOWN_CODEC
}

// codecProbe records whether a host supports column codecs.
type codecProbe struct {
	totalBytes             atomic.Int64 // of the blocks of at least minCodecBlockBytes
	supported, unsupported atomic.Bool
	lock                   chan struct{} // held by the insert that runs the probe
	failureCount           int           // consecutive transient failures; guarded by lock
}

// sendBlock sends an insert in the smallest encoding that the host is known to support.
func (h *host) sendBlock(ctx context.Context, r Request, settings Settings) (Rows, error) {
	r.useCodecs = h.supportsCodecs(ctx, r)
	rows, err := h.send(ctx, r, settings)
	f, failed := errors.AsType[*requestError](err)
	switch code := GetErrorCode(err); {
	case !failed || !r.useCodecs:
	case code == CodeTypeMismatch && strings.Contains(err.Error(), "LowCardinality("): // dictionaries are unsupported, or the column has changed
		r.useCodecs = false
		if rows, err = h.send(ctx, r, settings); err == nil {
			h.codecProbe.unsupported.Store(true)
		}
	case slices.Contains(decodeErrorCodes, code):
		f.codecFailed = true
		h.codecProbe.unsupported.Store(true)
	case code == 0 && ctx.Err() == nil:
		h.codecProbe.supported.Store(false)
	}
	return rows, err
}

func (h *host) supportsCodecs(ctx context.Context, insert Request) bool {
	p, size := h.codecProbe, int64(insert.Block.Len())
	if p == nil || size < minCodecBlockBytes || p.totalBytes.Add(size) < probeAfterBytes {
		return false
	}
	select {
	case p.lock <- struct{}{}:
		defer func() { <-p.lock }()
	case <-ctx.Done():
		return false
	}
	if !p.supported.Load() && !p.unsupported.Load() {
		h.probeCodecs(ctx, insert)
	}
	return p.supported.Load() && !p.unsupported.Load()
}

func (h *host) probeCodecs(ctx context.Context, insert Request) {
	probeCtx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	sum := crc32.NewIEEE()
	_ = codec.WriteSample(sum)
	expected := []string{strconv.FormatUint(uint64(sum.Sum32()), 10)}
	rows, err := h.sendWithSettings(probeCtx, Request{
		SQL: codecProbeQuery, ID: insert.ID + "-codecs", Flags: SystemQuery, Database: insert.Database, withSample: true, useCodecs: true,
	})
	switch p := h.codecProbe; {
	case err == nil && len(rows) == 1 && slices.Equal(rows[0], expected):
		p.failureCount = 0
		p.supported.Store(true)
	case ctx.Err() != nil: // a canceled probe is inconclusive
	case IsTransient(err) && p.failureCount < maxProbeAttempts-1:
		p.failureCount++
	default:
		p.unsupported.Store(true)
	}
}

// codecProbeQuery needs no grant and no table. Each protocol appends a one-row source whose column sample is codec-encoded.
const codecProbeQuery = "SELECT toString(CRC32(sample)) FROM "

// writeWithSample writes sql with the sample as a literal, because over HTTP only the body is sent in compression frames.
func writeWithSample(w io.Writer, sql string) error {
	if _, err := io.WriteString(w, sql+"(SELECT $sample$"); err != nil {
		return err
	}
	if err := codec.WriteSample(w); err != nil {
		return err
	}
	_, err := io.WriteString(w, "$sample$ AS sample)")
	return err
}

// sampleTable is the name under which the native protocol sends sampleBlock with the query.
const sampleTable = "_chsink_sample"

type sampleBlock struct{}

func (sampleBlock) Rows() int         { return 1 }
func (sampleBlock) Len() int          { return codec.SampleBytes }
func (sampleBlock) Columns() []string { return []string{"sample"} }

func (sampleBlock) WriteColumns(w io.Writer, customSerializationByte bool) error {
	var header proto.Buffer
	header.PutString("sample")
	header.PutString("String")
	if customSerializationByte {
		header.PutBool(false)
	}
	if _, err := w.Write(binary.AppendUvarint(header.Buf, codec.SampleBytes)); err != nil {
		return err
	}
	return codec.WriteSample(w)
}

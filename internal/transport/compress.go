package transport

import (
	"cmp"
	"compress/gzip"
	"compress/zlib"
	"io"
	"runtime"
	"sync"

	"github.com/ClickHouse/ch-go/compress"
	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/andybalholm/brotli"

	"github.com/chsink/chsink/internal/codec"
)

// contentEncodings has the methods that HTTP applies to a whole body. Other methods use ClickHouse's compression frames.
var contentEncodings = map[clickhouse.CompressionMethod]func(w io.Writer, level int) (io.WriteCloser, error){
	clickhouse.CompressionGZIP:    func(w io.Writer, level int) (io.WriteCloser, error) { return gzip.NewWriterLevel(w, level) },
	clickhouse.CompressionDeflate: func(w io.Writer, level int) (io.WriteCloser, error) { return zlib.NewWriterLevel(w, level) },
	clickhouse.CompressionBrotli:  func(w io.Writer, level int) (io.WriteCloser, error) { return brotli.NewWriterLevel(w, level), nil },
}

const (
	frameBytes          = 256 << 10
	maxConcurrentFrames = 4
	defaultHTTPLevel    = 3
)

type compressor struct {
	clickhouse.Compression
	framePool sync.Pool
}

func (c *compressor) usesFrames() bool {
	return c.Method != clickhouse.CompressionNone && contentEncodings[c.Method] == nil
}

// compressTo compresses the output of write into w. With useCodecs, write receives a codec.FrameSplitter.
func (c *compressor) compressTo(w io.Writer, useCodecs bool, write func(io.Writer) error) error {
	if useCodecs {
		return writeBuffered(w, func(w io.Writer) error { // the frames between the columns are tiny
			frames := columnFrameWriter{&frameWriter{compressor: c, out: w, useCodecs: true}}
			return cmp.Or(write(frames), frames.Close())
		})
	}
	if c.Method == clickhouse.CompressionNone {
		return write(w)
	}
	var compressed io.WriteCloser = &frameWriter{compressor: c, out: w}
	if encoding := contentEncodings[c.Method]; encoding != nil {
		var err error
		if compressed, err = encoding(w, cmp.Or(c.Level, defaultHTTPLevel)); err != nil {
			return permanentError{err}
		}
	}
	return cmp.Or(write(compressed), compressed.Close())
}

type frame struct {
	uncompressed []byte
	done         chan error
	compressed   []byte
	writer       *compress.Writer
	codecs       *codec.Encoder
}

// frameWriter splits a stream into frames, compresses several concurrently, and writes them in order.
type frameWriter struct {
	*compressor
	out           io.Writer
	useCodecs     bool
	valueWidth    int // in bytes; 0 if the current values have no fixed width
	openFrame     *frame
	pendingFrames []*frame
	err           error
}

func (w *frameWriter) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0 && w.err == nil; {
		if w.openFrame == nil {
			w.openFrame = w.newFrame()
		}
		n := min(len(rest), frameBytes-len(w.openFrame.uncompressed))
		w.openFrame.uncompressed, rest = append(w.openFrame.uncompressed, rest[:n]...), rest[n:]
		if len(w.openFrame.uncompressed) == frameBytes {
			w.startFrame()
		}
	}
	return len(p), w.err
}

func (w *frameWriter) Close() error {
	if w.openFrame != nil {
		w.startFrame()
	}
	for len(w.pendingFrames) > 0 {
		w.writeOldestFrame()
	}
	return w.err
}

func (w *frameWriter) newFrame() *frame {
	if f, ok := w.framePool.Get().(*frame); ok {
		f.uncompressed = f.uncompressed[:0]
		return f
	}
	return &frame{done: make(chan error, 1)}
}

func (w *frameWriter) startFrame() {
	f, width := w.openFrame, w.valueWidth
	w.openFrame, w.pendingFrames = nil, append(w.pendingFrames, f)
	go func() { f.done <- w.compressFrame(f, width) }()
	if len(w.pendingFrames) > min(runtime.GOMAXPROCS(0), maxConcurrentFrames) {
		w.writeOldestFrame()
	}
}

func (w *frameWriter) compressFrame(f *frame, width int) error {
	if w.useCodecs {
		if f.codecs == nil {
			f.codecs = new(codec.Encoder)
		}
		f.compressed = f.codecs.AppendFrames(f.compressed[:0], f.uncompressed, width)
		return nil
	}
	if f.writer == nil {
		f.writer = compress.NewWriter(compress.Level(max(w.Level, 0)), compress.Method(w.Method))
	}
	err := f.writer.Compress(f.uncompressed)
	f.compressed = f.writer.Data
	return err
}

func (w *frameWriter) writeOldestFrame() {
	f := w.pendingFrames[0]
	w.pendingFrames = w.pendingFrames[1:]
	w.err = cmp.Or(w.err, <-f.done)
	if w.err == nil {
		_, w.err = w.out.Write(f.compressed)
	}
	w.framePool.Put(f)
}

// columnFrameWriter is a frameWriter whose frames end at column boundaries.
type columnFrameWriter struct{ *frameWriter }

// SplitFrame implements codec.FrameSplitter. Consecutive data of width 0 shares a frame.
func (w columnFrameWriter) SplitFrame(width int) {
	if w.openFrame != nil && (width != 0 || w.valueWidth != 0) {
		w.startFrame()
	}
	w.valueWidth = width
}

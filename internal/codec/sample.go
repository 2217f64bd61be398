package codec

import (
	"encoding/binary"
	"io"
	"math/rand/v2"
)

const sampleRunBytes = 2000 // not a whole number of T64 groups at any width

const SampleBytes = 4 * 4 * sampleRunBytes

// WriteSample writes values for which an Encoder uses every chain at every width, to probe a server's codec support.
func WriteSample(w io.Writer) error {
	random := rand.New(rand.NewPCG(1, 1))
	for _, width := range []int{1, 2, 4, 8} {
		bits, increasing := 8*width, int64(0)
		for _, next := range []func() int64{
			func() int64 { return -3 },
			func() int64 { return random.Int64() << 1 >> (64 - bits/2 + 1) },
			func() int64 { return 5<<(bits-4) | random.Int64N(1<<(bits/2-1)) },
			func() int64 { increasing += 77 + random.Int64N(8)/7; return increasing },
		} {
			var run []byte
			for len(run) < sampleRunBytes {
				run = binary.LittleEndian.AppendUint64(run, uint64(next()))[:len(run)+width]
			}
			BeginValues(w, width, len(run))
			if _, err := w.Write(run); err != nil {
				return err
			}
		}
	}
	BeginValues(w, 0, 0)
	return nil
}

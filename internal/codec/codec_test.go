package codec

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

// Only a server can verify that frames and dictionaries decode correctly; see internal/testing/e2e/wire.

func TestChooseChainByValuePattern(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for name, c := range map[string]struct {
		value    func(row int64) int64
		expected codecChain
	}{
		"random":     {func(int64) int64 { return int64(r.Uint64()) }, lz4Chain},
		"small":      {func(int64) int64 { return r.Int64N(20) }, t64Chain},
		"about zero": {func(int64) int64 { return r.Int64N(20) - 10 }, t64Chain},
		"rising":     {func(row int64) int64 { return 1<<50 + row*1_000_003 }, deltaChain},
	} {
		var plain []byte
		for row := range int64(10_000) {
			plain = binary.LittleEndian.AppendUint64(plain, uint64(c.value(row)))
		}
		require.Equal(t, c.expected, new(Encoder).chooseChain(plain, 8), name)
		require.Equal(t, lz4Chain, new(Encoder).chooseChain(plain[1:], 8), "%s, cut within a value", name)
	}
}

// chainRecorder records the chain that is chosen for each run of values.
type chainRecorder struct {
	width        int
	chosenChains map[string]bool
}

func (c *chainRecorder) SplitFrame(width int) { c.width = width }

func (c *chainRecorder) Write(p []byte) (int, error) {
	c.chosenChains[fmt.Sprintf("%d %x", c.width, new(Encoder).chooseChain(p, c.width))] = true
	return len(p), nil
}

func TestWriteSampleCoversAllChainsAndWidths(t *testing.T) {
	c := &chainRecorder{chosenChains: map[string]bool{}}
	require.NoError(t, WriteSample(c))
	for _, width := range []int{1, 2, 4, 8} {
		for _, expected := range []codecChain{lz4Chain, t64Chain, deltaChain} {
			require.Contains(t, c.chosenChains, fmt.Sprintf("%d %x", width, expected))
		}
	}
}

func TestIsRepetitiveByValuePattern(t *testing.T) {
	isRepetitive := func(value func(row int) int) bool {
		return IsRepetitive(func(yield func([]byte) bool) {
			for row := 0; row < 4000 && yield([]byte(strconv.Itoa(value(row)))); row++ {
			}
		})
	}
	require.True(t, isRepetitive(func(row int) int { return row % 50 }))
	require.False(t, isRepetitive(func(row int) int { return row }), "distinct")
	require.False(t, isRepetitive(func(row int) int { return row / 20 }), "sorted")
	require.False(t, isRepetitive(func(int) int { return 0 }), "constant")
}

package transport

import (
	"context"
	"testing"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/stretchr/testify/require"
)

// typeMismatchProtocol returns TYPE_MISMATCH for a codec-encoded block, or for every block.
type typeMismatchProtocol struct {
	protocol
	failsAlways bool
	usedCodecs  []bool
}

func (m *typeMismatchProtocol) sendRequest(_ context.Context, r Request, _ Settings) (Rows, bool, error) {
	m.usedCodecs = append(m.usedCodecs, r.useCodecs)
	if r.useCodecs || m.failsAlways {
		return nil, true, &clickhouse.Exception{Code: CodeTypeMismatch, Message: "Cannot convert: LowCardinality(String) to String"}
	}
	return nil, true, nil
}

type largeBlock struct{ Block }

func (largeBlock) Len() int { return probeAfterBytes }

func TestHostSendBlockDisablesCodecsOnlyForDictionaryError(t *testing.T) {
	for failsAlways, expected := range map[bool][]bool{false: {true, false, false}, true: {true, false, true, false}} {
		server := &typeMismatchProtocol{failsAlways: failsAlways}
		h := &host{protocol: server, codecProbe: &codecProbe{lock: make(chan struct{}, 1)}}
		h.codecProbe.supported.Store(true)
		for range 2 {
			_, err := h.sendBlock(t.Context(), Request{Block: largeBlock{}}, nil)
			require.Equal(t, failsAlways, GetErrorCode(err) == CodeTypeMismatch)
			require.False(t, MayHaveRun(err))
		}
		require.Equal(t, expected, server.usedCodecs)
	}
}

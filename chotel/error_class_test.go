package chotel

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"testing"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/stretchr/testify/assert"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/metric/noop"

	"github.com/chsink/chsink"
)

func TestClassifyErrorTypes(t *testing.T) {
	for err, expected := range map[error]string{
		errors.Join(&clickhouse.Exception{Code: 159}, chsink.ErrConflict, chsink.ErrOutcomeUnknown): "outcome_unknown: TIMEOUT_EXCEEDED",

		&clickhouse.Exception{Code: 99999}:        "99999",
		context.Canceled:                          "canceled",
		chsink.ErrCheckFailed:                     "check_failed",
		context.DeadlineExceeded:                  "timeout",
		&net.OpError{Err: os.ErrDeadlineExceeded}: "timeout",
		&net.OpError{Err: net.ErrClosed}:          "network",
		io.ErrUnexpectedEOF:                       "network",
		errors.New("hunter2"):                     "_OTHER",
	} {
		assert.Equal(t, expected, classifyError(fmt.Errorf("wrapped: %w", err)).String())
	}
}

type failingMeter struct{ noop.Meter }

func (failingMeter) Int64Counter(string, ...metric.Int64CounterOption) (metric.Int64Counter, error) {
	return nil, errors.New("instrument creation failed")
}

func TestNewMetricsFallsBackToNoop(t *testing.T) {
	assert.Equal(t, noop.Int64Counter{}, newMetrics(failingMeter{}).retries)
}
